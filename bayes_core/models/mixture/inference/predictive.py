"""Responsibilities and posterior predictive densities of any rows, given the clusters' sufficient statistics."""

from typing import Any

import numpy as np

from bayes_core.compiled import no_alloc_kernel
from bayes_core.compiled.random_streams import generate_uniforms
from bayes_core.compiled.simd import WIDTH, allocate_vectors, load, maximum, store, to_float64
from bayes_core.compiled.special_functions import log
from bayes_core.models.mixture.families.protocols import Likelihood, PredictiveFamily, VariationalFamily
from bayes_core.models.mixture.inference import assignments
from bayes_core.models.mixture.inference.assignments import Buffers, allocate_buffers, exp_or_zero
from bayes_core.models.mixture.model import Model, fill_zeros
from bayes_core.models.mixture.tiled_matrix import TiledMatrix


def compute_responsibilities[F: VariationalFamily](model: Model[F], q: np.ndarray, data: TiledMatrix) -> np.ndarray:
    """Return q(S), shape (n_rows, K), given the sufficient statistics `q` of q(θ, π)."""
    responsibilities = allocate_vectors(len(data.tiles), model.n_components)
    _fill_responsibilities(model.family, *_prepare_assignment(model, q), data.tiles, responsibilities)
    return data.untile(responsibilities)


def sample_labels[F: VariationalFamily](
    model: Model[F], q: np.ndarray, data: TiledMatrix, rng: np.random.Generator
) -> np.ndarray:
    """Return a draw from q(S), shape (n_rows,), without storing the responsibilities."""
    labels = allocate_vectors(len(data.tiles), dtype=np.float32)
    _fill_labels(model.family, *_prepare_assignment(model, q), data.tiles, int(rng.integers(2**62)), labels)
    return data.untile(labels.astype(np.uint8))


def compute_predictive[F: PredictiveFamily](
    model: Model[F], draws: np.ndarray, data: TiledMatrix, by_cluster: bool = False, n_samples: int = 100
) -> np.ndarray:
    """Average the posterior predictive density over `draws` of the statistics, shape (n_draws, K, statistics_size).

    Return its log without the base measure, shape (n_rows,), or with `by_cluster` each cluster's fraction of it, shape
    (n_rows, K). Where the density has no closed form, it is averaged over at least `n_samples` parameters.
    """
    model = model._replace(n_components=draws.shape[1])
    inputs = *model.prepare_predictive(np.ascontiguousarray(draws), n_samples), data.tiles, allocate_buffers(model)
    scores = allocate_vectors(len(data.tiles))
    fractions = allocate_vectors(len(data.tiles) if by_cluster else 0, model.n_components)
    _average_predictive(model.family, inputs, scores, fractions)
    return data.untile(fractions if by_cluster else scores)


def _prepare_assignment[F: VariationalFamily](model: Model[F], statistics: np.ndarray) -> tuple[np.ndarray, Buffers]:
    return model.compute_expected_parameters(statistics), allocate_buffers(model)


@no_alloc_kernel
def _fill_responsibilities(
    family: Likelihood, parameters: np.ndarray, buffers: Buffers, tiles: np.ndarray, out: np.ndarray
) -> None:
    for t in range(len(tiles)):
        assignments.compute_log_probs(family, parameters, tiles[t], buffers)
        odds_sum = assignments.compute_odds(buffers)[1]
        for k in range(len(parameters)):
            store(out[t], k, load(buffers.odds, k) / odds_sum)


@no_alloc_kernel
def _fill_labels(
    family: Likelihood, parameters: np.ndarray, buffers: Buffers, tiles: np.ndarray, key: int, out: np.ndarray
) -> None:
    for t in range(len(tiles)):
        assignments.compute_log_probs(family, parameters, tiles[t], buffers)
        uniforms = generate_uniforms(key, t * WIDTH)
        store(out, t, assignments.sample_assignments(buffers, load(out, t), uniforms, False)[0])


@no_alloc_kernel
def _average_predictive(
    family: PredictiveFamily, inputs: tuple[Any, ...], scores: np.ndarray, fractions: np.ndarray
) -> None:
    draws, posteriors, tiles, (log_probs, sums, _, workspace) = inputs
    zero = to_float64(0.0)
    for t in range(len(tiles)):
        shift = to_float64(-1e300)  # the running maximum of a streaming log-sum-exp; `sums` are relative to it
        fill_zeros(sums)
        for draw in range(len(draws)):
            previous_shift = shift
            for k in range(len(sums)):
                value = family.compute_log_predictive(draws[draw, k], posteriors[draw, k], tiles[t], zero, workspace)
                store(log_probs, k, value + posteriors[draw, k, 0])
                shift = maximum(load(log_probs, k), shift)
            rescaling = exp_or_zero(previous_shift - shift)
            for k in range(len(sums)):
                store(sums, k, load(sums, k) * rescaling + exp_or_zero(load(log_probs, k) - shift))
        density = zero
        for k in range(len(sums)):
            density += load(sums, k)
        store(scores, t, shift + log(density))
        for k in range(len(sums) if len(fractions) else 0):
            store(fractions[t], k, load(sums, k) / density)
