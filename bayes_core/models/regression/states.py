"""The states of a regression fit, and the parametric posteriors that they hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import special

from bayes_core.base.state import State, StepIterator, SweepBatch, serialize_draws


class Posterior(Protocol):
    """A distribution over the M weights and φ."""

    @property
    def mean(self) -> np.ndarray:
        """The mean of the parameters, shape (M + 1,)."""

    @property
    def covariance(self) -> np.ndarray:
        """The covariance of the weights, shape (M, M)."""

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        """Map standard normal `noise` of shape (n_draws, M + 1) to draws of the same shape."""


@dataclass(frozen=True)
class NormalFactor:
    """A normal distribution of φ. With `sd=0`, φ is a known constant."""

    mean: float
    sd: float

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        return self.mean + self.sd * noise


@dataclass(frozen=True)
class GammaFactor:
    """The distribution of φ = log λ, where λ ~ Gam(shape, rate)."""

    shape: float
    rate: float

    @property
    def mean(self) -> float:
        return float(special.digamma(self.shape) - np.log(self.rate))

    @property
    def sd(self) -> float:
        return float(np.sqrt(special.zeta(2, self.shape)))

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        return np.log(special.gammaincinv(self.shape, special.ndtr(noise)) / self.rate)


@dataclass(frozen=True, eq=False)
class FactorizedPosterior:
    """The variational posterior q(w) q(φ), with q(w) = N(`weights`, `root` `root`ᵀ).

    Attributes
    ----------
    weights : ndarray of shape (M,)
    root : ndarray of shape (M, M)
    log_precision : NormalFactor or GammaFactor
    """

    weights: np.ndarray
    root: np.ndarray
    log_precision: NormalFactor | GammaFactor

    @property
    def mean(self) -> np.ndarray:
        return np.concatenate([self.weights, [self.log_precision.mean]])

    @cached_property
    def covariance(self) -> np.ndarray:
        return self.root @ self.root.T

    def transform_noise(self, noise: np.ndarray) -> np.ndarray:
        weights = self.weights + noise[:, :-1] @ self.root.T
        return np.column_stack([weights, self.log_precision.transform_noise(noise[:, -1])])


@dataclass(frozen=True, kw_only=True, slots=True)
class RegressionState(State):
    """One state of a regression fit.

    Attributes
    ----------
    parameters : ndarray of shape (M + 1,)
        The current draw, or the mean of `q`.
    q : Posterior or None
        None for a sampler.
    n_rows : int or None
        The number of leading rows that `q` is conditioned on. None means all rows.
    """

    parameters: np.ndarray
    q: Posterior | None = None
    n_rows: int | None = None


def sample_antithetic(q: Posterior, n_draws: int, seed: int) -> np.ndarray:
    """Return draws of shape (n_draws, M + 1) in antithetic pairs, which cancel most of the error of their mean."""
    noise = np.random.default_rng(seed).standard_normal(((n_draws + 1) // 2, len(q.mean)))
    return q.transform_noise(np.concatenate([noise, -noise])[:n_draws])


def iterate_sweeps(
    initial: np.ndarray, batches: Iterator[tuple[np.ndarray, np.ndarray]], updates: bool, infers_precision: bool
) -> StepIterator[RegressionState]:
    """Yield the states of a sampler that updates the weights, then φ.

    Parameters
    ----------
    initial : ndarray of shape (M + 1,)
    batches : iterator of tuple
        Draws of shape (n_sweeps, M + 1), and their log joints.
    updates : bool
        Whether to replay each sweep as one state for each update. It consumes no random numbers.
    infers_precision : bool
        If false, φ is constant and a sweep has one update.
    """
    state = RegressionState(iteration=0, objective=np.nan, parameters=initial)
    yield state
    first_iteration = 1
    for draws, log_joints in batches:
        batch = _build_batch(first_iteration, draws, log_joints.tolist())
        first_iteration += len(draws)
        if not updates:
            yield batch
            continue
        for successor in batch:
            if not infers_precision:
                yield replace(successor, update="weights")
                continue
            parameters = np.append(successor.parameters[:-1], state.parameters[-1])
            yield replace(successor, objective=np.nan, update="weights", partial=True, parameters=parameters)
            yield (state := replace(successor, update="precision"))


def _build_batch(first_iteration: int, draws: np.ndarray, log_joints: list[float]) -> SweepBatch[RegressionState]:
    def get_state(index: int) -> RegressionState:
        iteration, parameters = first_iteration + index, draws[index].copy()
        return RegressionState(iteration=iteration, objective=log_joints[index], parameters=parameters)

    return SweepBatch(first_iteration, log_joints, serialize_draws(draws), get_state)
