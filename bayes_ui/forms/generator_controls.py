"""The controls that all data generators share."""

from collections.abc import Sequence

from bayes_core.i18n import tr
from bayes_ui.forms.controls import Choice, Number


def build_size_control(key: str, label: str, default: int, sizes: Sequence[int]) -> Choice:
    """Return a slider over `sizes`. `label` is a plural noun, such as "Rows"."""
    options = {size: f"{size:,}" for size in sizes}
    return Choice(key, label, default, tr(t"How many {label.lower()} to generate."), options=options, slider=True)


def build_seed_control(default: int = 0) -> Number:
    """Return the control for a generator's `data_seed` argument."""
    help = tr("Another seed gives other data.")
    return Number("data_seed", tr("Data seed"), default, help, low=0, high=10**9, number_input=True, advanced=True)
