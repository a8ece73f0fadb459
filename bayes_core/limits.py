"""Input size limits, and their error messages."""

from dataclasses import dataclass

from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.memory import get_free_memory


@dataclass(frozen=True)
class Limit:
    """An inclusive upper bound, with the `unit` and `advice` of its error message."""

    maximum: int
    unit: str
    advice: str

    def check(self, amount: float, subject: str) -> None:
        """Raise an `InputError` that names `subject` if `amount` exceeds the limit."""
        if amount > self.maximum:
            raise InputError(
                tr(t"{subject} has {amount:,.0f} {tr(self.unit)}, and the limit is {self.maximum:,}. {tr(self.advice)}")
            )


FILE_MEGABYTES = Limit(500, "MB", tr("Remove the columns that you do not need, or save it as Parquet."))
UNPACKED_MEGABYTES = Limit(2_000, tr("MB when unpacked"), tr("Remove the sheets and columns that you do not need."))
ROWS = Limit(5_000_000, tr("rows"), tr("Use a random sample of the rows."))
COLUMNS = Limit(5_000, tr("columns"), tr("Remove the columns that you do not need."))
CATEGORIES = Limit(200, tr("categories"), tr("Merge the rare ones, or choose another column."))
CLASSES = Limit(50, tr("classes"), tr("Merge the rare ones, or choose another label column."))
VOCABULARY = Limit(200_000, tr("distinct words"), tr("Raise the least number of documents that a word must appear in."))
COMPONENTS = Limit(200, tr("clusters or topics"), tr("Ask for fewer."))
ITERATIONS = Limit(1_000_000, tr("iterations"), tr("Ask for fewer."))
JOINT_WEIGHTS = Limit(
    6_000, tr("weights to solve for together"), tr("Use fewer columns or classes, a lower degree, or radial features.")
)
KERNEL_QP_ROWS = Limit(2_000, tr("rows for QP with a kernel"), tr("Use SMO, which solves the same problem."))
WORKBOOK_CELLS = Limit(60_000_000, tr("cells"), tr("Use the CSV instead."))  # keeps a sheet under the format's 4 GB


def check_memory(n_bytes: float, advice: str) -> None:
    """Raise an `InputError` that ends with `advice` if fewer than `n_bytes` are free."""
    if n_bytes > 50e6 and n_bytes > (free := get_free_memory()):  # reading /proc is too slow for per-chunk checks
        raise InputError(
            tr(t"This needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {advice}")
        )
