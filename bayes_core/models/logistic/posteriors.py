"""Representations of the posterior over the (C, M) weights: a set of draws, or a Gaussian."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from bayes_core.base.state import State
from bayes_core.models.logistic.kernels.gaussian_logits import add_mean_field_covariances, average_over_gaussians
from bayes_core.models.logistic.kernels.softmax import average_over_draws
from bayes_core.models.logistic.noise import Noise, generate_matched_noise
from bayes_core.models.logistic.problem import Problem, centre_weights, compute_difference_precision, from_differences

_MAX_CHUNK_SIZE = 2**18  # elements in the largest temporary array
_PREDICTIVE_PAIRS = 64
type Posterior = EmpiricalPosterior | GaussianPosterior


@dataclass(frozen=True, eq=False)
class EmpiricalPosterior:
    """A posterior represented by draws.

    Attributes
    ----------
    draws : ndarray of shape (n_draws, C, M)
    """

    draws: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return centre_weights(self.draws.mean(axis=0))

    def predict_proba(self, blocks: np.ndarray) -> np.ndarray:
        """Return the predictive probabilities of the rows in `blocks`, shape (n_blocks, C, block_size)."""
        probabilities = np.zeros((len(blocks), self.draws.shape[1], blocks.shape[2]))
        average_over_draws(blocks, self.draws - self.draws[:, :1], probabilities)
        return probabilities


@dataclass(frozen=True, eq=False)
class GaussianPosterior:
    """A variational posterior q. A row's logits are Gaussian under q, so expectations sample only those.

    Attributes
    ----------
    mean : ndarray of shape (C, M)
        Centred over the classes.
    precision : ndarray
        Its shape depends on the subclass, which raises `LinAlgError` unless it is positive definite.
    prior_variance : float
    """

    mean: np.ndarray
    precision: np.ndarray
    prior_variance: float

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        """Reparameterise standard normal `noise` of shape (n_draws, C, M) as draws from q, of the same shape."""
        raise NotImplementedError

    def compute_target_precision(self, curvature: np.ndarray, prior_precision: np.ndarray) -> np.ndarray:
        """Return the precision that maximises the ELBO for a fixed `curvature`. Both arguments are (KM, KM)."""
        raise NotImplementedError

    def compute_kl_divergence(self) -> float:
        """Return KL(q ‖ prior)."""
        raise NotImplementedError

    def compute_precision_slope(self, target: np.ndarray, trial: Self) -> float:
        """Return the ELBO's secant slope along `target − precision`, between this q and `trial`."""
        raise NotImplementedError

    def compute_logit_covariances(self, blocks: np.ndarray) -> np.ndarray:
        """Return the lower triangle of each row's logit covariance, shape (n_blocks, K, K, block_size)."""
        raise NotImplementedError

    def predict_proba(self, blocks: np.ndarray) -> np.ndarray:
        """Return the predictive probabilities of the rows in `blocks`, shape (n_blocks, C, block_size).

        All rows share one set of draws, so a row's result does not depend on its position.
        """
        n_logits = len(self.mean) - 1
        row_noise = generate_matched_noise(max(_PREDICTIVE_PAIRS, 2 * n_logits), n_logits, 1)
        noise = Noise(*(array.repeat(blocks.shape[2], axis=-1) for array in row_noise))
        chunks = self.iterate_expectations(blocks, noise, np.zeros((0, 0)), np.zeros((0,) * 5))
        return np.concatenate([probabilities for _, probabilities in chunks])

    def iterate_expectations(
        self, blocks: np.ndarray, noise: Noise, gradient: np.ndarray, curvatures: np.ndarray
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the summed log normaliser and the probabilities from `average_over_gaussians`, by chunk of blocks."""
        n_classes, n_terms = self.mean.shape
        block_size, differences = blocks.shape[2], self.mean - self.mean[0]
        step = max(_MAX_CHUNK_SIZE // (block_size * n_classes * max(n_terms, n_classes)), 1)
        for start in range(0, len(blocks), step):
            chunk = blocks[start : start + step]
            means, covariances = np.zeros((len(chunk), n_classes, block_size)), self.compute_logit_covariances(chunk)
            yield average_over_gaussians(chunk, differences, covariances, *noise, means, gradient, curvatures), means


class MeanFieldGaussian(GaussianPosterior):
    """An independent Gaussian for each weight. `precision` has shape (C, M)."""

    def __init__(self, mean: np.ndarray, precision: np.ndarray, prior_variance: float) -> None:
        if not (precision > 0).all():
            raise np.linalg.LinAlgError(f"precision must be positive, but its minimum is {precision.min()}.")
        super().__init__(mean, precision, prior_variance)

    @classmethod
    def initialize(cls, mean: np.ndarray, problem: Problem) -> Self:
        return cls(mean, np.ones_like(mean) / problem.initial_variances, problem.prior_variance)

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        return self.mean + noise / np.sqrt(self.precision)

    def compute_target_precision(self, curvature: np.ndarray, prior_precision: np.ndarray) -> np.ndarray:
        by_term = np.einsum("kmjm->kjm", curvature.reshape(2 * self.mean[1:].shape))
        # The first class's weight enters every difference.
        return np.vstack([by_term.sum(axis=(0, 1)), np.einsum("kkm->km", by_term)]) + 1 / self.prior_variance

    def compute_kl_divergence(self) -> float:
        shrinkage = self.precision * self.prior_variance
        return float(0.5 * np.sum(self.mean**2 / self.prior_variance + 1 / shrinkage - 1 + np.log(shrinkage)))

    def compute_precision_slope(self, target: np.ndarray, trial: Self) -> float:
        step = target - self.precision
        return float(0.5 * np.vdot(step / self.precision, step / trial.precision))

    def compute_logit_covariances(self, blocks: np.ndarray) -> np.ndarray:
        covariances = np.zeros((len(blocks), len(self.mean) - 1, len(self.mean) - 1, blocks.shape[2]))
        add_mean_field_covariances(blocks, self.precision, covariances)
        return covariances


class FullRankGaussian(GaussianPosterior):
    """A joint Gaussian for the flattened differences. The common shift keeps its prior.

    Attributes
    ----------
    precision, covariance : ndarray of shape (KM, KM)
    scale, inverse_scale : ndarray of shape (KM, KM)
        Upper triangular, with covariance = scale scaleᵀ.
    """

    def __init__(self, mean: np.ndarray, precision: np.ndarray, prior_variance: float) -> None:
        super().__init__(mean, precision, prior_variance)
        self.inverse_scale = np.ascontiguousarray(np.linalg.cholesky(precision).T)
        self.scale = np.ascontiguousarray(lapack.dtrtri(self.inverse_scale)[0])
        self.covariance = self.scale @ self.scale.T

    @classmethod
    def initialize(cls, mean: np.ndarray, problem: Problem) -> Self:
        return cls(mean, compute_difference_precision(len(mean), 1 / problem.initial_variances), problem.prior_variance)

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        differences = (noise[:, 1:].reshape(len(noise), -1) @ self.scale.T).reshape(noise[:, 1:].shape)
        return self.mean + from_differences(differences) + np.sqrt(self.prior_variance / len(self.mean)) * noise[:, :1]

    def compute_target_precision(self, curvature: np.ndarray, prior_precision: np.ndarray) -> np.ndarray:
        return curvature + prior_precision

    def compute_kl_divergence(self) -> float:
        (n_classes, n_terms), variance = self.mean.shape, self.prior_variance
        by_class = np.einsum("kmjm->kj", self.covariance.reshape(2 * (n_classes - 1, n_terms)))
        second_moment = np.sum(self.mean**2) + np.trace(by_class) - by_class.sum() / n_classes
        log_det_ratio = np.log(variance * np.diag(self.inverse_scale) ** 2).sum() + n_terms * np.log(n_classes)
        return float(0.5 * (second_moment / variance - len(self.scale) + log_det_ratio))

    def compute_precision_slope(self, target: np.ndarray, trial: Self) -> float:
        return float(0.5 * np.sum((self.scale.T @ (target - self.precision) @ trial.scale) ** 2))

    def compute_logit_covariances(self, blocks: np.ndarray) -> np.ndarray:
        (n_blocks, n_terms, block_size), n_logits = blocks.shape, len(self.mean) - 1
        covariances = np.zeros((n_blocks, n_logits, n_logits, block_size))
        for k in range(n_logits):
            products = self.covariance[: (k + 1) * n_terms, k * n_terms : (k + 1) * n_terms] @ blocks
            products = products.reshape(n_blocks, -1, n_terms, block_size)
            covariances[:, k, : k + 1] = np.einsum("bjmn,bmn->bjn", products, blocks)
        return covariances


VARIATIONAL_FAMILIES: dict[str, type[MeanFieldGaussian | FullRankGaussian]]
VARIATIONAL_FAMILIES = {"vi": MeanFieldGaussian, "vi-full": FullRankGaussian}


@dataclass(frozen=True, kw_only=True, slots=True)
class LogisticState(State):
    """One state of a logistic regression fit.

    Attributes
    ----------
    weights : ndarray of shape (C, M)
        The current draw or the mean of `q`, on the estimator's `terms_`.
    q : GaussianPosterior or None
        None for the sampler.
    omegas : ndarray of shape (n_tracked_rows,) or None
        The Pólya-Gamma variables of the tracked rows, after an "omega" update.
    """

    weights: np.ndarray
    q: GaussianPosterior | None = None
    omegas: np.ndarray | None = None
