"""Posterior and prior summaries for the tables and charts of a logistic regression."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayes_core.evaluation.ellipses import compute_ellipses
from bayes_core.models.logistic.estimator import LogisticRegression
from bayes_core.models.logistic.posteriors import FullRankGaussian, GaussianPosterior

_MAX_DRAWS, _MAX_DRAW_VALUES = 10_000, 1e7
_MAX_CANDIDATE_WEIGHTS = 200
_MAX_ODDS_RATIO = 1e6


class Effects:
    """Posterior summaries of the log odds against a reference class.

    Parameters
    ----------
    draws : ndarray of shape (n_draws, C, M)
    reference : int
        The index of the reference class.

    Attributes
    ----------
    classes : list of int
        The indices of the K other classes.
    log_odds : ndarray of shape (n_draws, K, M)
    mean, sd, low, high, probability_positive : ndarray of shape (K, M)
        `low` and `high` bound the central 95% interval.
    """

    def __init__(self, draws: np.ndarray, reference: int) -> None:
        self.reference, self.classes = reference, [c for c in range(draws.shape[1]) if c != reference]
        self.log_odds = log_odds = draws[:, self.classes] - draws[:, [reference]]
        self.mean, self.sd = log_odds.mean(axis=0), log_odds.std(axis=0)
        self.low, self.high = np.quantile(log_odds, [0.025, 0.975], axis=0)
        self.probability_positive = (log_odds > 0).mean(axis=0)

    def compute_odds_ratios(self, steps: np.ndarray) -> np.ndarray:
        """Return exp(`steps` × (`mean`, `low`, `high`)), shape (3, K, M), with NaN beyond a million either way."""
        logarithms = steps * np.array([self.mean, self.low, self.high])
        return np.exp(np.where(np.abs(logarithms) <= np.log(_MAX_ODDS_RATIO), logarithms, np.nan))


def get_summary_draws(model: LogisticRegression) -> np.ndarray:
    """Return weight draws of shape (n_draws, C, M). Draws from q are antithetic, so that their mean is exact."""
    mean = model.posterior_.mean
    draws = model.get_weight_draws(int(np.clip(_MAX_DRAW_VALUES // mean.size, 500, _MAX_DRAWS)))
    return draws if model.is_sampler else np.concatenate([draws, 2 * mean - draws])


def to_original_units(model: LogisticRegression, draws: np.ndarray, centres: Any, scales: Any) -> np.ndarray:
    """Convert weight `draws` to coefficients, with the intercept last, where X is (value − centre) / scale."""
    coef, intercept = model.terms_.convert_units(*model.terms_.to_coefficients(draws), *np.array([centres, scales]))
    return np.concatenate([coef, intercept[..., None]], axis=-1)


def compute_difference_sd(prior_variance: float) -> float:
    """Return the prior sd of the difference between two classes' weights."""
    return float(np.sqrt(2 * prior_variance))


def sample_prior_curves(prior_variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of one standardised feature, shape (121,), and prior draws of P(class | x), shape (30, 121)."""
    x = np.linspace(-3, 3, 121)
    slopes, intercepts = np.random.default_rng(0).normal(0, compute_difference_sd(prior_variance), (2, 30, 1))
    return x, 0.5 + 0.5 * np.tanh(0.5 * (slopes * x + intercepts))


@dataclass(frozen=True, eq=False)
class WeightPair:
    """A projection of the weights onto two of their differences from the first class.

    Attributes
    ----------
    classes, terms : ndarray of shape (2,)
        The indices of the two weights.
    """

    classes: np.ndarray
    terms: np.ndarray

    @classmethod
    def find_most_correlated(cls, draws: np.ndarray) -> Self:
        """Select the most correlated pair in `draws` of shape (n_draws, C, M), within one class if possible."""
        differences = (draws[:, 1:] - draws[:, :1]).reshape(len(draws), -1)[:, :_MAX_CANDIDATE_WEIGHTS]
        classes, terms = np.divmod(np.arange(differences.shape[1]), draws.shape[2])
        scores = np.abs(np.atleast_2d(np.corrcoef(differences.T))) + (classes[:, None] == classes)
        np.fill_diagonal(scores, -1)
        pair = np.sort(np.unravel_index(np.argmax(scores), scores.shape))
        return cls(classes[pair] + 1, terms[pair])

    def project_weights(self, weights: np.ndarray) -> np.ndarray:
        """Project `weights` of shape (..., C, M) to shape (..., 2)."""
        return weights[..., self.classes, self.terms] - weights[..., 0, self.terms]

    def compute_ellipse(self, q: GaussianPosterior) -> np.ndarray:
        """Return the outline of the 95% region of the projected `q`, shape (2, n_points)."""
        if isinstance(q, FullRankGaussian):
            indices = (self.classes - 1) * q.mean.shape[1] + self.terms
            covariance = q.covariance[np.ix_(indices, indices)]
        else:
            reference_covariance = (self.terms[:, None] == self.terms) / q.precision[0, self.terms]
            covariance = reference_covariance + np.diag(1 / q.precision[self.classes, self.terms])
        return compute_ellipses(self.project_weights(q.mean)[None], covariance[None])[0]
