"""Success counts with a latent number of trials: generators, an example and the recipe."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.schema import Schema
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress, silent

_COLUMN = "Successes"


def no_counts() -> Source:
    """Return a source with no rows, for sampling from the joint prior."""
    return Source(tr("No counts"), pd.DataFrame({_COLUMN: np.zeros(0, dtype=np.int64)}))


def thinned_counts(size: int = 30, true_theta: float = 0.6, true_rate: float = 16.0, data_seed: int = 3) -> Source:
    """Sample successes from Binomial(n, `true_theta`), with n ~ Poisson(`true_rate`) for each row.

    Parameters
    ----------
    size : int
        Number of rows.
    true_theta : float
        Success probability, in [0, 1].
    true_rate : float
        Mean number of trials.
    data_seed : int

    Returns
    -------
    Source
        With `frame` of shape (size, 1). `truth` has "theta" and "rate".
    """
    limits.ROWS.check(size, tr("The generated data"))
    if size < 1 or not 0 <= true_theta <= 1 or true_rate <= 0:
        raise InputError(tr("Ask for at least one row, a chance from 0 to 1, and a positive number of trials."))
    rng = np.random.default_rng(data_seed)
    frame = pd.DataFrame({_COLUMN: rng.binomial(rng.poisson(true_rate, size), true_theta)})
    return Source(tr("Generated counts"), frame, truth={"theta": np.array(true_theta), "rate": np.array(true_rate)})


def horse_kicks() -> Source:
    """Load Bortkiewicz's 200 annual counts of deaths by horse kick."""
    return Source(
        tr("Horse kicks"),
        pd.DataFrame({"Deaths": np.repeat(np.arange(5), [109, 65, 22, 3, 1])}),
        credit=tr("Deaths by horse kick in ten Prussian army corps, in each of twenty years. Bortkiewicz (1898)."),
        notes=(tr("Read n as a year's serious kicks, which nobody counted, and θ as the chance that one is fatal."),),
    )


@dataclass(frozen=True)
class SuccessRecipe:
    """Select one count column. Unlike `NumericRecipe`, this accepts a generated source with no rows.

    Parameters
    ----------
    column : str
        Name of the count column.
    frequency : str
        Name of a column of row frequencies, or "".

    Attributes
    ----------
    schema : Schema
        Format and bounds of the column. Empty until fitted.
    """

    column: str
    frequency: str = ""
    schema: Schema = field(default_factory=dict, compare=False, repr=False)

    def prepare(self, source: Source, progress: Progress = silent) -> Dataset:
        if source.frame.empty and source.content is None:
            no_rows = np.zeros(0, dtype=np.intp)
            return Dataset(source, self, np.zeros((0, 1)), (self.column,), no_rows, no_rows.astype(bool))
        columns = (self.column,) if self.column else ()
        dataset = NumericRecipe(columns, (), True, self.frequency, self.schema).prepare(source, progress)
        return replace(dataset, recipe=replace(self, schema=dataset.recipe.schema))
