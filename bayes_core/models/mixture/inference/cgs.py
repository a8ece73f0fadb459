"""Collapsed Gibbs sampling. With θ and π integrated out, each sweep draws the assignments one row at a time:

    p(s_n = k | the other rows) ∝ (α + N_k) p(x_n | the rows of cluster k), both without row n.

A row that keeps its label changes no posterior, so the sixteen rows of a tile are sampled speculatively at once. After
a row moves, a later row's draw remains valid if its slack exceeds the bound on the move's effect. Otherwise the
remaining rows are resampled with the same uniform variates. The result equals that of the sequential sweep.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayes_core.base.state import StepIterator, SweepBatch
from bayes_core.compiled import inline_kernel, no_alloc_kernel, simd
from bayes_core.compiled.random_streams import generate_uniforms, sample_stream_key
from bayes_core.compiled.simd import WIDTH, Vector, load, select_if_equal, store, to_float64
from bayes_core.models.mixture.families.protocols import CollapsedFamily, ConjugateFamily
from bayes_core.models.mixture.inference import sampling
from bayes_core.models.mixture.inference.assignments import sample_assignments
from bayes_core.models.mixture.inference.sampling import RECOMPUTE_INTERVAL, Chain, Trace, is_overrelaxed
from bayes_core.models.mixture.inference.states import MixtureState, Problem
from bayes_core.models.mixture.model import Model, compute_posteriors, recompute_statistics

_STALE_LOG_PROBS, _STALE_POSTERIOR = 1, 2  # the second implies the first


class _Cache(NamedTuple):
    prior_statistics: np.ndarray  # of an empty cluster
    prior_parameters: np.ndarray
    size_terms: np.ndarray  # by cluster size N: log(α + N) plus the family's size term
    staleness: np.ndarray  # (K,): what a move has invalidated in each cluster, or 0


def run_cgs(problem: Problem[CollapsedFamily], rng: np.random.Generator) -> StepIterator[MixtureState]:
    """Sample from p(S | X), and draw θ and π after each sweep for the results.

    Parameters
    ----------
    problem : Problem
        Its data must not be grouped.
    rng : numpy.random.Generator

    Yields
    ------
    MixtureState or SweepBatch
        The initial state, then batches of sweeps without end. With `problem.updates`, a state per watched row.
    """
    model, data = problem.model, problem.data
    state = problem.create_initial_state()
    yield state

    prior_statistics, prior_parameters = model.allocate_statistics(), model.allocate_parameters()
    compute_posteriors(model, prior_statistics, prior_parameters)
    sizes = np.arange(data.n_rows + 1.0)
    size_terms = np.log(model.concentration + sizes) + model.family.compute_log_size_term(sizes)
    cache = _Cache(prior_statistics[0], prior_parameters[0], size_terms, np.zeros(model.n_components, np.uint8))
    chain = sampling.create_chain(problem, model.allocate_parameters(), data.tile_labels(problem.initial_labels))
    run_sweeps = partial(_sweep_rows, model, chain, cache, rng)
    if problem.updates:
        batches = sampling.iterate_batches(problem, run_sweeps, collapsed=True, max_length=1)
        yield from _replay_sweeps(problem, state, batches, chain.assignments)
    else:
        yield from sampling.iterate_batches(problem, run_sweeps, collapsed=True)


@no_alloc_kernel
def _sweep_rows(
    model: Model[CollapsedFamily], chain: Chain, cache: _Cache, rng: np.random.Generator, trace: Trace
) -> None:
    """Fill `trace` with sweeps."""
    n_rows, tiles, statistics, posteriors, labels, _, buffers = chain
    staleness = cache.staleness
    for step in range(len(trace.labels)):
        key, overrelax = sample_stream_key(rng), is_overrelaxed(n_rows, trace.first_iteration + step)
        if (trace.first_iteration + step) % RECOMPUTE_INTERVAL == 0:
            recompute_statistics(model.family, tiles, labels, statistics)
        compute_posteriors(model, statistics, posteriors)
        for t in range(len(tiles)):
            uniforms, is_new_tile = generate_uniforms(key, t * WIDTH), True
            pending = (1 << min(WIDTH, n_rows - t * WIDTH)) - 1  # a bit mask of the lanes without a final draw
            while pending:
                for k in range(len(posteriors)):
                    if staleness[k] == _STALE_POSTERIOR:
                        model.family.compute_posterior(statistics[k], posteriors[k])
                    if is_new_tile or staleness[k]:
                        store(buffers.log_probs, k, _compute_log_conditional(model.family, chain, cache, t, k))
                    staleness[k] = 0
                drawn, slack = sample_assignments(buffers, load(labels, t), uniforms, overrelax)
                pending, is_new_tile = _commit_draws(model, chain, cache, t, drawn, slack, pending), False
        sampling.record_labels(chain, trace.labels[step])
        sampling.sample_and_record_parameters(model, chain, 0.0, rng, trace, step)


@inline_kernel
def _compute_log_conditional(family: CollapsedFamily, chain: Chain, cache: _Cache, t: int, k: int) -> Vector:
    """Return the unnormalized log p(s_n = k | the other rows) for each row of tile `t`."""
    prior_statistics, prior_parameters, size_terms, _ = cache
    size, tile, workspace = int(chain.statistics[k, 0]), chain.tiles[t], chain.buffers.workspace
    member = select_if_equal(to_float64(load(chain.assignments, t)), k, 1.0, 0.0)
    log_predictive = family.compute_log_predictive(chain.statistics[k], chain.parameters[k], tile, member, workspace)
    if size == 1:  # removing a cluster's only row would cancel every digit of a vague prior
        log_prior = family.compute_log_predictive(prior_statistics, prior_parameters, tile, to_float64(0.0), workspace)
        log_predictive = select_if_equal(member, 1.0, log_prior, log_predictive)
    return log_predictive + select_if_equal(member, 1.0, size_terms[max(size - 1, 0)], size_terms[size])


@inline_kernel
def _commit_draws(
    model: Model[CollapsedFamily], chain: Chain, cache: _Cache, t: int, drawn: Vector, slack: Vector, pending: int
) -> int:
    """Apply the labels `drawn` for tile `t` in order, up to the first invalidated one. Return the new `pending`."""
    _, tiles, statistics, posteriors, labels, _, buffers = chain
    family, staleness, tile = model.family, cache.staleness, tiles[t]
    moved, invalid = simd.compare_not_equal(drawn, load(labels, t)), 0
    while (moved | invalid) & pending:
        lane = simd.find_first_lane((moved | invalid) & pending)
        if invalid >> lane & 1:
            return pending & (-1 << lane)
        pending &= -2 << lane
        source, target = int(labels[t, lane]), int(simd.extract_lane(drawn, lane))
        labels[t, lane] = target
        is_accurate = family.add_row(statistics[source], tile, lane, -1.0)
        source_change = family.bound_predictive_change(statistics[source], tile, lane)
        slack -= source_change + family.bound_predictive_change(statistics[target], tile, lane)
        family.add_row(statistics[target], tile, lane, 1.0)
        for k, sign in ((source, -1.0), (target, 1.0)):
            size = statistics[k, 0]
            can_update = staleness[k] != _STALE_POSTERIOR and size >= 2.0
            updated = can_update and family.update_posterior(size, posteriors[k], tile, lane, sign, buffers.workspace)
            staleness[k] = _STALE_LOG_PROBS if updated else _STALE_POSTERIOR
        if not is_accurate:
            recompute_statistics(family, tiles, labels, statistics)
            compute_posteriors(model, statistics, posteriors)
            return pending
        invalid = ~simd.compare_less(0.0, slack)
    return 0


def _replay_sweeps(
    problem: Problem[CollapsedFamily], state: MixtureState, batches: Iterator[SweepBatch[MixtureState]], new: np.ndarray
) -> Iterator[MixtureState]:
    """Replay each completed sweep as per-row states, without consuming random numbers.

    `state` precedes the first batch. Each batch is one sweep, which leaves its tiled labels in `new`.
    """
    data, watch, last_row = problem.data, problem.watch, problem.data.n_rows - 1
    labels = data.tile_labels(problem.initial_labels)
    watch_indices = {} if watch is None else {row: index for index, row in enumerate(watch.tolist())}
    rows = range(last_row) if watch is None else sorted(watch_indices.keys() - {last_row})
    for (sweep,) in batches:
        statistics, watched_labels = state.sufficient_statistics, state.labels
        moved, start = np.flatnonzero(new != labels), 0
        for row, stop in zip(rows, np.searchsorted(moved, rows, "right").tolist(), strict=True):
            if stop > start:
                statistics = statistics.copy()
                _move_rows(problem.model.family, data.tiles, moved[start:stop], labels, new, statistics)
                watched_labels, start = None if watch is None else labels.reshape(-1)[watch].astype(np.uint8), stop
            yield MixtureState(
                iteration=sweep.iteration,
                objective=np.nan,
                update="point",
                partial=True,
                model=problem.model,
                sufficient_statistics=statistics,
                labels=watched_labels,
                point=row,
                watch_index=watch_indices.get(row),
            )
        labels[:], state = new, sweep
        yield replace(sweep, update="point", point=last_row, watch_index=watch_indices.get(last_row))


@no_alloc_kernel
def _move_rows(
    family: ConjugateFamily, tiles: np.ndarray, rows: np.ndarray, labels: np.ndarray, new: np.ndarray, out: np.ndarray
) -> None:
    """Copy the labels of `rows` from `new` to `labels`, and update the statistics `out`."""
    for index in range(len(rows)):
        t, lane = divmod(rows[index], WIDTH)
        is_accurate = family.add_row(out[int(labels[t, lane])], tiles[t], lane, -1.0)
        labels[t, lane] = new[t, lane]
        family.add_row(out[int(labels[t, lane])], tiles[t], lane, 1.0)
        if not is_accurate:
            recompute_statistics(family, tiles, labels, out)
