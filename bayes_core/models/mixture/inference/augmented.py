"""Gibbs sampling and variational inference for an `AugmentedFamily`. Each iteration updates

1. the shared hyperparameters, then θ and π, given the statistics of the completed rows;
2. each assignment, with the row's latent variables integrated out, and then those variables.

Gibbs draws each of these. VI sets q(θ, π) and q(S, latent variables), and maximizes over the hyperparameters.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayes_core.base.state import StepIterator
from bayes_core.compiled import kernel, no_alloc_kernel
from bayes_core.compiled.random_streams import generate_uniforms, sample_stream_key
from bayes_core.compiled.simd import WIDTH, allocate_vectors, load, reduce_sum, select_if_equal, store, to_float64
from bayes_core.compiled.special_functions import log
from bayes_core.models.mixture.augmented_model import compute_expected_parameters, sample_parameters
from bayes_core.models.mixture.families.protocols import AugmentedFamily
from bayes_core.models.mixture.inference import assignments, sampling
from bayes_core.models.mixture.inference.assignments import Buffers, allocate_buffers
from bayes_core.models.mixture.inference.sampling import Trace
from bayes_core.models.mixture.inference.states import MixtureState, Problem
from bayes_core.models.mixture.model import Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

_BLOCK_TILES = 16  # tiles whose statistics are accumulated together, from the L1 cache
_UNUSED_RNG = np.random.default_rng(0)  # VI shares its kernels with Gibbs, but draws nothing


class _Rows(NamedTuple):
    """The data and the temporary arrays of a pass over it."""

    tiles: np.ndarray
    weights: np.ndarray
    summary: np.ndarray  # from `family.summarize_data`
    labels: np.ndarray  # tiled, for Gibbs
    responsibilities: np.ndarray  # (K, _BLOCK_TILES, WIDTH)
    buffers: Buffers
    local_size: int


def _prepare_rows(model: Model[Any], data: TiledMatrix) -> _Rows:
    summary, labels = model.family.summarize_data(data.tiles, data.weights), data.tile_labels(np.zeros(data.n_rows))
    responsibilities, buffers = (
        allocate_vectors(model.n_components, _BLOCK_TILES),
        allocate_buffers(model, _BLOCK_TILES),
    )
    return _Rows(data.tiles, data.weights, summary, labels, responsibilities, buffers, model.local_size)


def run_augmented_gibbs(problem: Problem[Any], rng: np.random.Generator) -> StepIterator[MixtureState]:
    """Sample from the posterior of θ, π, the hyperparameters, the assignments and the rows' latent variables.

    Parameters
    ----------
    problem : Problem
    rng : numpy.random.Generator

    Yields
    ------
    MixtureState or SweepBatch
        The initial state, then batches of sweeps without end. With `problem.updates`, two states per sweep. The
        objective is the log likelihood of the drawn parameters.
    """
    model, state = problem.model, problem.create_initial_state()
    yield state

    statistics, watch = (
        problem.initial_statistics.copy(),
        np.empty(0, np.intp) if problem.watch is None else problem.watch,
    )
    parameters, rows = model.sample_posterior(statistics, 1, rng)[0], _prepare_rows(model, problem.data)
    run_sweeps = partial(_sweep_rows, model.family, model.concentration, rows, statistics, parameters, watch, rng)
    for batch in sampling.iterate_batches(problem, run_sweeps, collapsed=False):
        if not problem.updates:
            yield batch
            continue
        for sweep in batch:
            yield replace(sweep, labels=state.labels, objective=np.nan, update="parameters", partial=True)
            yield (state := replace(sweep, update="assignments"))


class AugmentedAscent:
    """Runs VI on `data` from any initial statistics, as `CoordinateAscent` does."""

    def __init__(self, model: Model[Any], data: TiledMatrix) -> None:
        self._arguments = model.family, model.concentration, _prepare_rows(model, data), model.allocate_parameters()

    def maximize_elbo(self, statistics: np.ndarray, max_iter: int = 1, tol: float = 0.0) -> tuple[np.ndarray, float]:
        """Return the statistics, and the ELBO before the last update of q(θ, π), without the log base measure."""
        statistics = statistics.copy()
        return statistics, _maximize_elbo(*self._arguments, statistics, max_iter, tol, _UNUSED_RNG)


@no_alloc_kernel
def _update_rows(
    family: AugmentedFamily,
    rows: _Rows,
    statistics: np.ndarray,
    parameters: np.ndarray,
    rng: np.random.Generator,
    is_sampling: bool,
    overrelax: bool,
) -> float:
    """Recompute the rows' part of `statistics`, and return the sum of their log densities."""
    tiles, weights, _, labels, responsibilities, buffers, local_size = rows
    K, key, log_density = len(statistics), sample_stream_key(rng) if is_sampling else 0, to_float64(0.0)
    for k in range(K):
        for index in range(local_size):
            statistics[k, index] = 0.0
    for start in range(0, len(tiles), _BLOCK_TILES):
        block = tiles[start : start + _BLOCK_TILES]
        for t in range(len(block)):
            assignments.compute_log_probs(family, parameters, block[t], buffers)
            max_log_prob, odds_sum = assignments.compute_odds(buffers)
            weight, drawn = load(weights, start + t), load(labels, start + t)
            log_density += weight * (max_log_prob + log(odds_sum))
            if is_sampling:
                uniforms = generate_uniforms(key, (start + t) * WIDTH)
                drawn = assignments.sample_assignments(buffers, drawn, uniforms, overrelax)[0]
                store(labels, start + t, drawn)
            for k in range(K):
                share = (
                    select_if_equal(to_float64(drawn), k, 1.0, 0.0) if is_sampling else load(buffers.odds, k) / odds_sum
                )
                store(responsibilities[k], t, weight * share)
        for k in range(K):
            sizes = to_float64(0.0)
            for t in range(len(block)):
                sizes += load(responsibilities[k], t)
            if reduce_sum(sizes) > 0.0:
                statistics[k, 0] += reduce_sum(sizes)
                workspace = buffers.workspace
                family.accumulate_rows(
                    statistics[k], parameters[k], block, responsibilities[k], workspace, rng, is_sampling
                )
    for k in range(K):
        family.finalize_sums(statistics[k], parameters[k])
    return float(reduce_sum(log_density))


@kernel
def _sweep_rows(
    family: AugmentedFamily,
    alpha: float,
    rows: _Rows,
    statistics: np.ndarray,
    parameters: np.ndarray,
    watch: np.ndarray,
    rng: np.random.Generator,
    trace: Trace,
) -> None:
    """Fill `trace` with sweeps."""
    is_sampling: Any = np.bool_(True)  # a literal would compile the shared kernels again
    for step in range(len(trace.labels)):
        shared_term = family.update_hyperparameters(statistics, parameters, rows.summary, rng, is_sampling)
        sample_parameters(family, alpha, statistics, parameters, rng)
        overrelax = sampling.is_overrelaxed(sampling.MIN_OVERRELAXED_ROWS, trace.first_iteration + step)
        log_likelihood = _update_rows(family, rows, statistics, parameters, rng, is_sampling, overrelax)
        trace.log_normalizers[step] = shared_term + log_likelihood
        sampling.copy_array(statistics, trace.statistics[step])
        sampling.copy_array(parameters, trace.parameters[step])
        for index in range(len(watch)):
            trace.labels[step, index] = int(rows.labels[watch[index] // WIDTH, watch[index] % WIDTH])


@kernel
def _maximize_elbo(
    family: AugmentedFamily,
    alpha: float,
    rows: _Rows,
    parameters: np.ndarray,
    statistics: np.ndarray,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> float:
    is_sampling: Any = np.bool_(False)
    elbo = -np.inf
    for _ in range(max_iter):
        family.update_hyperparameters(statistics, parameters, rows.summary, rng, is_sampling)
        previous_elbo, elbo = elbo, compute_expected_parameters(family, alpha, statistics, parameters, rows.summary)
        elbo += _update_rows(family, rows, statistics, parameters, rng, is_sampling, is_sampling)
        if elbo - previous_elbo < tol:
            break
    return elbo
