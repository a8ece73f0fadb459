"""What the two samplers share: the chain's arrays, the parameter step, and the batching of sweeps."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayes_core.base.state import SweepBatch, serialize_draws
from bayes_core.compiled import inline_kernel
from bayes_core.compiled.simd import WIDTH
from bayes_core.models.mixture.families.protocols import ConjugateFamily
from bayes_core.models.mixture.inference.assignments import Buffers, allocate_buffers
from bayes_core.models.mixture.inference.states import MixtureState, Problem
from bayes_core.models.mixture.model import Model, compute_posteriors, sample_parameters

RECOMPUTE_INTERVAL = 256  # sweeps between recomputations of the statistics, so that rounding errors cannot accumulate
MIN_OVERRELAXED_ROWS = 3_000  # with fewer, the textbook sweep is fast enough, and is what a lesson should show
_ORDINARY_SWEEP_INTERVAL = 32


class Chain(NamedTuple):
    """The data and the mutable state of a sampler, as its kernel takes them."""

    n_rows: int
    tiles: np.ndarray
    statistics: np.ndarray  # (K, statistics_size)
    parameters: np.ndarray  # (K, parameter_size)
    assignments: np.ndarray  # tiled labels, or for grouped data each group's row counts by cluster
    watch: np.ndarray  # indices of the stored rows whose labels are recorded
    buffers: Buffers


class Trace(NamedTuple):
    """The output of one kernel call. Axis 0 of each array is the sweep."""

    first_iteration: int
    statistics: np.ndarray
    parameters: np.ndarray
    log_normalizers: np.ndarray
    labels: np.ndarray  # of the rows in `Chain.watch`


def create_chain(problem: Problem[Any], parameters: np.ndarray, assignments: np.ndarray) -> Chain:
    model, data, statistics = problem.model, problem.data, problem.initial_statistics.copy()
    watch = np.empty(0, dtype=np.intp) if problem.watch is None else problem.watch
    watch = watch if data.group_indices is None else data.group_indices[watch]
    buffers = allocate_buffers(model)
    return Chain(len(problem.initial_labels), data.tiles, statistics, parameters, assignments, watch, buffers)


def iterate_batches(
    problem: Problem[Any], run_sweeps: Callable[[Trace], None], collapsed: bool, max_length: int = 128
) -> Iterator[SweepBatch[MixtureState]]:
    """Call `run_sweeps` on traces that double in length: short ones lower latency, and long ones amortize the call."""
    model, n_watched = problem.model, 0 if problem.watch is None else len(problem.watch)
    max_by_memory = 500_000 // (model.draw_bytes + n_watched)
    max_length = max(1, min(max_length, max_by_memory, int(4e7 / model.estimate_cost(problem.data.n_rows))))

    def get_state(trace: Trace, objectives: list[float], step: int) -> MixtureState:
        return MixtureState(
            iteration=trace.first_iteration + step,
            objective=objectives[step],
            model=model,
            sufficient_statistics=trace.statistics[step],
            packed_parameters=trace.parameters[step],
            collapsed=collapsed,
            labels=None if problem.watch is None else trace.labels[step],
        )

    first, length = 1, 1
    while True:
        statistics, parameters = model.allocate_statistics(length), model.allocate_parameters(length)
        trace = Trace(first, statistics, parameters, np.empty(length), np.empty((length, n_watched), dtype=np.uint8))
        run_sweeps(trace)
        objectives = problem.compute_log_joint(trace.log_normalizers).tolist()
        draws = serialize_draws(np.concatenate([statistics, parameters], axis=-1))
        yield SweepBatch(first, objectives, draws, partial(get_state, trace, objectives))
        first, length = first + length, min(2 * length, max_length)


@inline_kernel
def is_overrelaxed(n_rows: int, iteration: int) -> bool:
    """The first sweeps and periodic later ones are ordinary, so that no initialization can trap the chain."""
    is_ordinary = iteration <= _ORDINARY_SWEEP_INTERVAL or iteration % _ORDINARY_SWEEP_INTERVAL == 0
    return n_rows >= MIN_OVERRELAXED_ROWS and not is_ordinary


@inline_kernel
def record_labels(chain: Chain, out: np.ndarray) -> None:
    for index in range(len(chain.watch)):
        out[index] = int(chain.assignments[chain.watch[index] // WIDTH, chain.watch[index] % WIDTH])


@inline_kernel
def copy_array(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]


@inline_kernel
def sample_and_record_parameters(
    model: Model[ConjugateFamily], chain: Chain, overrelaxation: float, rng: np.random.Generator, out: Trace, step: int
) -> None:
    """Sample θ and π given the assignments, and write the sweep's results to `out` at `step`."""
    previous = out.parameters[step]  # temporary storage, until it receives the new draw
    copy_array(chain.parameters, previous)
    out.log_normalizers[step] = compute_posteriors(model, chain.statistics, chain.parameters)
    sample_parameters(model, chain.statistics, chain.parameters, previous, overrelaxation, rng)
    copy_array(chain.statistics, out.statistics[step])
    copy_array(chain.parameters, out.parameters[step])
