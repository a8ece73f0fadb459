"""The results of a model's health checks and posterior predictive checks."""

from dataclasses import dataclass, field

import numpy as np

from bayes_core.errors import Remedy


@dataclass(frozen=True)
class Finding:
    """The result of one check that contributes to a verdict.

    Attributes
    ----------
    healthy : bool
        Whether the check passed.
    sentence : str
        The user-facing description of the result.
    advice : str
        The recommended action if the check failed.
    title : str
        The label of `figures`.
    figures : dict of str to float
        Supporting metrics, keyed by `Quantity` or by label.
    headline : str
        If set, the verdict's headline when this is its first failure, or its first finding and nothing failed.
    remedy : Remedy or None
        The parameters that follow `advice`.
    aspect : str
        The user-facing label of the question that it answers, if that is not convergence.
    needs_longer_run : bool
        Whether `advice` is to run more iterations.
    """

    healthy: bool
    sentence: str
    advice: str = ""
    title: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    headline: str = ""
    remedy: Remedy | None = None
    aspect: str = ""
    needs_longer_run: bool = False


@dataclass(frozen=True)
class Assessment:
    """What a grid search knows about one candidate besides its held-out score.

    Attributes
    ----------
    metrics : dict of str to float
        Keyed by user-facing label.
    objection : str
        Why the candidate should not be recommended, or "".
    """

    metrics: dict[str, float] = field(default_factory=dict)
    objection: str = ""


@dataclass(frozen=True)
class PredictiveCheck:
    """A test statistic of the observed data and of data replicated from the posterior.

    Attributes
    ----------
    statistic : str
        The label of the statistic.
    observed : float
    replicated : ndarray of shape (n_replicates,)
    advice : str
        The interpretation of a mismatch, and the recommended action.
    is_discrepancy : bool
        Whether the statistic measures misfit, so that only a high value is a mismatch.
    """

    statistic: str
    observed: float
    replicated: np.ndarray
    advice: str
    is_discrepancy: bool = False
