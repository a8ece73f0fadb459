"""The numbers that the charts draw: exact joint densities, conditionals and confidence ellipses."""

import numpy as np
from scipy import stats

from bayes_core.models.binomial_beta_poisson import cgs
from bayes_core.models.binomial_beta_poisson.model import Model, compute_poisson_cdf
from bayes_core.models.binomial_beta_poisson.state import ChainState

_ANGLES = np.linspace(0, 2 * np.pi, 61)


def compute_joint_grid(model: Model, name: str) -> np.ndarray:
    """Return the prior joint of θ and `name` ("x" or "n"), of shape (90, n_bins), scaled to a maximum of 1."""
    edges = np.linspace(0, 1, 91)
    means = model.rate * (edges[:-1] + edges[1:])[:, None] / 2 if name == "x" else model.rate
    joint = np.diff(model.cdf(edges))[:, None] * np.diff(compute_poisson_cdf(model.bins[name].edges, means))
    return np.asarray(joint / joint.max())


def compute_count_masses(model: Model, state: ChainState, name: str, method: str, edges: np.ndarray) -> np.ndarray:
    """Return the distribution of `name` ("x" or "n") that `method` uses at `state`, with no observed counts.

    It is a sampler's conditional, or VI's factor, as probabilities of shape (len(edges) - 1,).
    """
    n = round(state.n)
    if method == "vi":
        return np.diff(compute_poisson_cdf(edges, getattr(state, name)))
    if method == "gibbs" and name == "x":
        return np.diff(stats.binom.cdf(np.floor(edges), n, state.theta))
    if method == "gibbs":
        return np.diff(compute_poisson_cdf(edges - state.x, model.rate * (1 - state.theta)))
    if name == "x":
        support = np.arange(n + 1)
        return np.histogram(support, edges, weights=stats.betabinom.pmf(support, n, model.a, model.b))[0]
    weights = cgs.allocate_weights(model.rate)
    start, end, z, total = cgs.compute_conditional(model.rate, model.a + state.x, model.b, weights)
    return np.histogram(state.x + z + np.arange(end - start), edges, weights=weights[start:end] / total)[0]


def compute_exact_ellipse(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the θ and mean-n coordinates of the exact posterior's two-sd ellipse."""
    theta = model.mean + 2 * model.sd * np.cos(_ANGLES)
    conditional_sd = np.sqrt(model.rate * (1 - model.mean) / model.n_rows)
    return theta, model.total / model.n_rows + model.rate * (1 - theta) + 2 * conditional_sd * np.sin(_ANGLES)


def compute_q_ellipse(model: Model, state: ChainState, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the θ and `name` ("x" or "n") coordinates of q's two-sd ellipse, which is axis-aligned."""
    mean = getattr(state, name)
    sd = np.sqrt(max(mean if model.is_joint else (state.n - state.x) / model.n_rows, 0))
    return state.theta + 2 * state.theta_sd * np.cos(_ANGLES), mean + 2 * sd * np.sin(_ANGLES)
