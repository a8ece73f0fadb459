"""The likelihoods under which terms are selected, as functions of K linear predictors of shape (K, n_rows)."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, log_softmax


class Derivatives(NamedTuple):
    """A log likelihood up to a constant, with its gradient and Fisher information in each linear predictor."""

    log_likelihood: float
    gradient: np.ndarray  # (K, n_rows)
    information: np.ndarray  # (K, n_rows)


class Likelihood:
    """The outcome of the rows on which terms are selected."""

    n_predictors = 1
    unit = 1.0  # of the linear predictor, in the caller's units

    def differentiate(self, predictors: np.ndarray) -> Derivatives:
        raise NotImplementedError

    def update_dispersion(self, predictors: np.ndarray, n_parameters: float) -> None:
        """Estimate the noise around `predictors`, which have `n_parameters` effective parameters."""


class Bernoulli(Likelihood):
    def __init__(self, y: np.ndarray) -> None:
        self.y = y

    def differentiate(self, predictors: np.ndarray) -> Derivatives:
        p = expit(predictors)
        return Derivatives(float(np.sum(self.y * predictors - np.logaddexp(0, predictors))), self.y - p, p * (1 - p))


class Softmax(Likelihood):
    """One predictor for each class. The information between classes is ignored."""

    def __init__(self, y: np.ndarray, n_classes: int) -> None:
        self.one_hot, self.n_predictors = y == np.arange(n_classes)[:, None], n_classes

    def differentiate(self, predictors: np.ndarray) -> Derivatives:
        p = np.exp(log_p := log_softmax(predictors, axis=0))
        return Derivatives(float(log_p[self.one_hot].sum()), self.one_hot - p, p * (1 - p))


class Gaussian(Likelihood):
    """The outcome is standardised."""

    def __init__(self, y: np.ndarray) -> None:
        self.unit = float(y.std()) or 1.0
        self.y, self.variance = (y - y.mean()) / self.unit, 1.0

    def differentiate(self, predictors: np.ndarray) -> Derivatives:
        residuals, precision = self.y - predictors, 1 / self.variance
        information = np.full_like(residuals, precision)
        return Derivatives(float(-0.5 * precision * np.sum(residuals**2)), precision * residuals, information)

    def update_dispersion(self, predictors: np.ndarray, n_parameters: float) -> None:
        self.variance = max(float(np.sum((self.y - predictors) ** 2)) / max(len(self.y) - n_parameters, 1), 1e-6)


class NegativeBinomial(Likelihood):
    """A log link and the variance μ + μ²/shape, so that overdispersion is not mistaken for curves."""

    _SHAPES = np.geomspace(0.02, 1e4, 40)[:, None]

    def __init__(self, y: np.ndarray, offset: np.ndarray) -> None:
        self.y, self.shape = y, 1.0
        self.offset = offset + np.log((y.sum() + 0.5) / np.exp(offset).sum())

    def differentiate(self, predictors: np.ndarray) -> Derivatives:
        logits = predictors + self.offset - np.log(self.shape)
        p, total = expit(logits), self.y + self.shape
        log_likelihood = np.sum(self.y * logits - total * np.logaddexp(0, logits))
        return Derivatives(float(log_likelihood), self.y - total * p, self.shape * p)

    def update_dispersion(self, predictors: np.ndarray, n_parameters: float) -> None:
        shapes, logits = self._SHAPES, predictors + self.offset - np.log(self._SHAPES)
        values, counts = np.unique(self.y, return_counts=True)
        profile = (self.y * logits - (self.y + shapes) * np.logaddexp(0, logits)).sum(axis=1)
        self.shape = float(shapes[np.argmax(profile + (gammaln(values + shapes) - gammaln(shapes)) @ counts), 0])


def create_likelihood(outcome: str, y: np.ndarray, offset: np.ndarray) -> Likelihood:
    """Return the likelihood of `outcome`: "class" for class indices, "number" or "count". Only counts use `offset`."""
    if outcome == "class":
        return Bernoulli(y) if y.max() < 2 else Softmax(y, int(y.max()) + 1)
    return Gaussian(y) if outcome == "number" else NegativeBinomial(y, offset)
