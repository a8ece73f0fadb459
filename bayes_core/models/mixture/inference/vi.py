"""Coordinate ascent variational inference with q(S) q(θ, π). Each iteration sets

1. the responsibilities, r_nk ∝ exp E[log π_k + log p(x_n | θ_k)];
2. q(θ, π) to the conjugate posterior of the statistics weighted by r.

The ELBO, which neither step lowers, is the entropy of q(S) plus the log ratio of the normalizers of q(θ, π) and the
prior.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_core.compiled import no_alloc_kernel
from bayes_core.compiled.simd import allocate_vectors, load, reduce_sum, store, to_float64
from bayes_core.compiled.special_functions import log
from bayes_core.models.mixture.families.protocols import VariationalFamily
from bayes_core.models.mixture.inference.assignments import allocate_buffers, compute_log_probs, compute_odds
from bayes_core.models.mixture.inference.augmented import AugmentedAscent
from bayes_core.models.mixture.inference.states import MixtureState, Problem
from bayes_core.models.mixture.model import Model, compute_expectations, compute_posteriors, fill_zeros
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

_BLOCK_TILES = 16  # tiles whose statistics are accumulated together, from the L1 cache


def run_vi(problem: Problem[VariationalFamily], rng: np.random.Generator) -> Iterator[MixtureState]:
    """Maximize the ELBO.

    Parameters
    ----------
    problem : Problem
    rng : numpy.random.Generator
        Unused, because the updates are deterministic.

    Yields
    ------
    MixtureState
        The initial state, then one per iteration without end. With `problem.updates`, two per iteration.
    """
    state = problem.create_initial_state()
    yield state

    ascent = create_ascent(problem.model, problem.data)
    while True:
        previous = state.sufficient_statistics
        statistics, elbo = ascent.maximize_elbo(previous)
        state = MixtureState(
            iteration=state.iteration + 1,
            objective=elbo + problem.objective_offset,
            update="parameters" if problem.updates else "",
            model=problem.model,
            sufficient_statistics=statistics,
            previous_statistics=previous,
            tracked_rows=problem.tracked_rows,
        )
        if problem.updates:
            yield replace(state, objective=np.nan, update="assignments", partial=True, sufficient_statistics=previous)
        yield state


def create_ascent(model: Model[Any], data: TiledMatrix) -> CoordinateAscent[Any] | AugmentedAscent:
    return AugmentedAscent(model, data) if model.is_augmented else CoordinateAscent(model, data)


class CoordinateAscent[F: VariationalFamily]:
    """Runs VI on `data` from any initial statistics, and reuses its buffers."""

    def __init__(self, model: Model[F], data: TiledMatrix) -> None:
        buffers = allocate_buffers(model, _BLOCK_TILES)
        responsibilities = allocate_vectors(model.n_components, _BLOCK_TILES)
        self._model = model
        self._arrays = data.tiles, data.weights, model.allocate_parameters(), responsibilities, buffers

    def maximize_elbo(self, statistics: np.ndarray, max_iter: int = 1, tol: float = 0.0) -> tuple[np.ndarray, float]:
        """Return the statistics and the ELBO up to a constant, after `max_iter` iterations or a gain below `tol`."""
        statistics = statistics.copy()
        return statistics, _maximize_elbo(self._model, self._arrays, statistics, max_iter, tol)


@no_alloc_kernel
def _maximize_elbo(
    model: Model[VariationalFamily], arrays: tuple[Any, ...], statistics: np.ndarray, max_iter: int, tol: float
) -> float:
    tiles, row_weights, parameters, responsibilities, buffers = arrays
    family, elbo = model.family, -np.inf
    compute_posteriors(model, statistics, parameters)
    for _ in range(max_iter):
        compute_expectations(model, statistics, parameters)
        fill_zeros(statistics)
        entropy = to_float64(0.0)
        for start in range(0, len(tiles), _BLOCK_TILES):
            block = tiles[start : start + _BLOCK_TILES]
            for t in range(len(block)):  # step 1
                compute_log_probs(family, parameters, block[t], buffers)
                max_log_prob, odds_sum = compute_odds(buffers)
                weight = load(row_weights, start + t)
                entropy += weight * log(odds_sum)
                weight /= odds_sum
                for k in range(len(parameters)):
                    responsibility = load(buffers.odds, k) * weight
                    store(responsibilities[k], t, responsibility)
                    entropy -= responsibility * (load(buffers.log_probs, k) - max_log_prob)
            for k in range(len(parameters)):  # step 2
                lane_sizes = to_float64(0.0)
                for t in range(len(block)):
                    lane_sizes += load(responsibilities[k], t)
                size = reduce_sum(lane_sizes)
                if size > 0.0:
                    statistics[k, 0] += size
                    family.accumulate_sums(statistics[k], parameters[k], block, responsibilities[k], buffers.workspace)
        for k in range(len(parameters)):
            family.finalize_sums(statistics[k], parameters[k])
        previous_elbo, elbo = elbo, reduce_sum(entropy) + compute_posteriors(model, statistics, parameters)
        if elbo - previous_elbo < tol:
            break
    return elbo
