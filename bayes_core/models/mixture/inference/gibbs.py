"""Gibbs sampling. Each sweep draws

1. every assignment, with p(s_n = k) ∝ π_k p(x_n | θ_k);
2. θ and π from their conjugate posterior, given the assignments.

Overlapping clusters make successive draws strongly correlated. On large data both steps are therefore over-relaxed,
which preserves the posterior and multiplies the effective sample size.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from bayes_core.base.state import StepIterator
from bayes_core.compiled import inline_kernel, no_alloc_kernel, simd
from bayes_core.compiled.random_streams import generate_uniforms, sample_stream_key
from bayes_core.compiled.simd import WIDTH, compress_store, load, store
from bayes_core.models.mixture.families.protocols import ConjugateFamily
from bayes_core.models.mixture.families.special import sample_binomial
from bayes_core.models.mixture.inference import sampling
from bayes_core.models.mixture.inference.assignments import compute_log_probs, compute_odds, sample_assignments
from bayes_core.models.mixture.inference.sampling import RECOMPUTE_INTERVAL, Chain, Trace, is_overrelaxed
from bayes_core.models.mixture.inference.states import MixtureState, Problem
from bayes_core.models.mixture.model import Model, fill_zeros, recompute_statistics

OVERRELAXATION = -0.75  # nearer to −1, the effective sample size rises little for means and falls steeply for tails
_BLOCK_TILES = 128  # tiles whose moves are listed before any is applied, which keeps branches out of the sampling loop


def run_gibbs(problem: Problem[ConjugateFamily], rng: np.random.Generator) -> StepIterator[MixtureState]:
    """Sample from p(S, θ, π | X).

    Parameters
    ----------
    problem : Problem
    rng : numpy.random.Generator

    Yields
    ------
    MixtureState or SweepBatch
        The initial state, then batches of sweeps without end. With `problem.updates`, two states per sweep.
    """
    model, data = problem.model, problem.data
    state = problem.create_initial_state()
    yield state

    parameters = model.sample_posterior(problem.initial_statistics, 1, rng)[0]
    state = replace(state, packed_parameters=parameters.copy())
    if data.group_indices is None:
        chain = sampling.create_chain(problem, parameters, data.tile_labels(problem.initial_labels))
        moves = simd.allocate_aligned((2, _BLOCK_TILES * WIDTH), np.float32)
        run_sweeps = partial(_sweep_rows, model, chain, moves, rng)
    else:
        counts = np.zeros((data.n_rows + 1, model.n_components + 1), dtype=np.int64)
        run_sweeps = partial(
            _sweep_groups, model, sampling.create_chain(problem, parameters, counts), data.weights, rng
        )

    for batch in sampling.iterate_batches(problem, run_sweeps, collapsed=False):
        if not problem.updates:
            yield batch
            continue
        for sweep in batch:
            half_step = replace(state, iteration=sweep.iteration, labels=sweep.labels, objective=np.nan)
            yield replace(half_step, update="assignments", partial=True)
            yield (state := replace(sweep, update="parameters"))


@no_alloc_kernel
def _sweep_rows(
    model: Model[ConjugateFamily], chain: Chain, moves: np.ndarray, rng: np.random.Generator, trace: Trace
) -> None:
    """Fill `trace` with sweeps over ungrouped rows. Only the rows that change cluster update the statistics."""
    n_rows, tiles, statistics, parameters, labels, _, buffers = chain
    family, moved_rows, old_labels = model.family, moves[0], moves[1]
    for step in range(len(trace.labels)):
        key, overrelax = sample_stream_key(rng), is_overrelaxed(n_rows, trace.first_iteration + step)
        is_accurate = (trace.first_iteration + step) % RECOMPUTE_INTERVAL != 0
        for block_start in range(0, len(tiles), _BLOCK_TILES):
            n_moved = 0
            for t in range(block_start, min(block_start + _BLOCK_TILES, len(tiles))):
                compute_log_probs(family, parameters, tiles[t], buffers)
                old = load(labels, t)
                new = sample_assignments(buffers, old, generate_uniforms(key, t * WIDTH), overrelax)[0]
                new = simd.select_if_less(old, 0.0, old, new)  # padding keeps the label -1
                store(labels, t, new)
                compress_store(old_labels, n_moved, old, simd.compare_not_equal(old, new))
                n_moved += compress_store(moved_rows, n_moved, simd.iota(t * WIDTH), simd.compare_not_equal(old, new))
            for move in range(n_moved):
                t, lane = divmod(int(moved_rows[move]), WIDTH)
                is_accurate &= family.add_row(statistics[np.uintp(old_labels[move])], tiles[t], lane, -1.0)
                family.add_row(statistics[np.uintp(labels[t, lane])], tiles[t], lane, 1.0)
        if not is_accurate:
            recompute_statistics(family, tiles, labels, statistics)
        sampling.record_labels(chain, trace.labels[step])
        sampling.sample_and_record_parameters(model, chain, OVERRELAXATION * overrelax, rng, trace, step)


@no_alloc_kernel
def _sweep_groups(
    model: Model[ConjugateFamily], chain: Chain, group_sizes: np.ndarray, rng: np.random.Generator, trace: Trace
) -> None:
    """Fill `trace` with sweeps in which duplicate rows share multinomial draws.

    Row g of `chain.assignments` holds group g's row count in each cluster, then their sum. The last row is temporary.
    """
    n_rows, tiles, statistics, parameters, group_counts, watch, buffers = chain
    K, n_groups, cdf, old_counts = len(parameters), len(group_counts) - 1, buffers.odds, group_counts[-1]
    for step in range(len(trace.labels)):
        key, overrelax = sample_stream_key(rng), is_overrelaxed(n_rows, trace.first_iteration + step)
        fill_zeros(statistics)
        for t in range(len(tiles)):
            compute_log_probs(model.family, parameters, tiles[t], buffers)
            compute_odds(buffers)
            for k in range(1, K):
                store(cdf, k, load(cdf, k - 1) + load(cdf, k))
            for lane in range(min(WIDTH, n_groups - t * WIDTH)):
                counts, odds_sum = group_counts[t * WIDTH + lane], cdf[K - 1, lane]
                for k in range(K):
                    old_counts[k], counts[k] = counts[k], 0
                counts[K] = group_sizes[t, lane]
                if overrelax:  # each cluster's rows move to the opposite arc, as in `sample_assignments`
                    for k in range(K):
                        low, high = cdf[k - 1, lane] if k else 0.0, cdf[k, lane]
                        _sample_arc(old_counts[k], low + odds_sum / 2, high + odds_sum / 2, cdf, lane, counts, rng)
                else:
                    _sample_arc(counts[K], 0.0, odds_sum, cdf, lane, counts, rng)
                for k in range(K):
                    if counts[k]:
                        model.family.add_row(statistics[k], tiles[t], lane, float(counts[k]))
        _sample_watched_labels(group_counts, watch, key, trace.labels[step])
        sampling.sample_and_record_parameters(model, chain, OVERRELAXATION * overrelax, rng, trace, step)


@inline_kernel
def _sample_arc(
    n_rows: int, low: float, high: float, cdf: np.ndarray, lane: int, counts: np.ndarray, rng: np.random.Generator
) -> None:
    """Add to `counts` the clusters of `n_rows` uniform points between `low` and `high` on the circular `cdf`."""
    k, offset = 0, 0.0
    while n_rows:
        end = offset + cdf[k, lane]
        if not end <= low:
            count = sample_binomial(rng, n_rows, (end - low) / (high - low)) if end < high else n_rows
            counts[k], n_rows, low = counts[k] + count, n_rows - count, end
        k, offset = (k + 1, offset) if k + 1 < len(cdf) else (0, end)


@inline_kernel
def _sample_watched_labels(group_counts: np.ndarray, watch: np.ndarray, key: int, labels: np.ndarray) -> None:
    """Sample the label of each watched row from its group's counts, without replacement."""
    K = group_counts.shape[1] - 1
    for index in range(len(watch)):
        counts, k = group_counts[watch[index]], 0
        rank = int(simd.extract_lane(generate_uniforms(key, index), 0) * counts[K])
        while k < K - 1 and rank >= counts[k]:
            rank -= counts[k]
            k += 1
        counts[k] -= 1
        counts[K] -= 1
        labels[index] = k
    for index in range(len(watch)):
        group_counts[watch[index], labels[index]] += 1
