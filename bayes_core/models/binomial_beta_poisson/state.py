"""The state that the algorithms yield."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from bayes_core.base.state import State
from bayes_core.models.binomial_beta_poisson.model import Model, compute_poisson_cdf, to_masses


@dataclass(frozen=True, kw_only=True, slots=True)
class ChainState(State):
    """A sampler's draw, or the means under q.

    Attributes
    ----------
    x, theta, n : float
        With observed counts, x and n are means over the rows.
    shapes : tuple of float
        The Beta parameters of θ's conditional, or of q(θ).
    histograms : tuple of ndarray
        A sampler's draws so far, counted in each of `Model.bins`. Empty for VI.
    history : tuple of tuple of float
        A sampler's (θ, x, n) after each of its latest updates. Empty for VI.
    """

    x: float
    theta: float
    n: float
    shapes: tuple[float, float]
    histograms: tuple[np.ndarray, ...] = ()
    history: tuple[tuple[float, float, float], ...] = ()

    @property
    def theta_sd(self) -> float:
        """For VI, the standard deviation of q(θ)."""
        return float(np.sqrt(self.theta * (1 - self.theta) / (sum(self.shapes) + 1)))

    def compute_masses(self, model: Model, min_draws: int = 1) -> dict[str, np.ndarray]:
        """Return each variable's approximate probabilities in `model.bins`.

        A histogram of fewer than `min_draws` draws is scaled down in proportion, so that it grows from 0 in a chart.
        """
        if self.histograms:
            scale = min((self.iteration + 1) / min_draws, 1)
            return {name: scale * (h / h.sum()) for name, h in zip(model.bins, self.histograms, strict=True)}
        masses = {"theta": to_masses(betainc(*self.shapes, model.bins["theta"].edges.clip(0, 1)))}
        means = {"x": self.x, "n": self.n} if model.is_joint else {}
        return masses | {name: to_masses(compute_poisson_cdf(model.bins[name].edges, means[name])) for name in means}

    def compute_distance(self, model: Model, name: str = "theta") -> float:
        """Return the total variation distance of variable `name` from its exact distribution, over `model.bins`."""
        return float(np.abs(self.compute_masses(model)[name] - model.exact_masses[name]).sum() / 2)
