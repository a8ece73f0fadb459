import threading
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from bayes_core import BinomialBetaPoisson, GaussianMixture, InputError, LogisticRegression, PoissonMixture
from bayes_core.base.estimator import Estimator
from bayes_core.base.state import State, ThinningBuffer
from bayes_core.errors import Cancelled
from bayes_core.runtime import jobs
from bayes_core.runtime.jobs import Job
from bayes_core.runtime.run import MAX_UPDATE_FRAMES, Run
from bayes_core.runtime.scheduler import TimeSliceScheduler


@dataclass(frozen=True, kw_only=True, slots=True)
class CounterState(State):
    value: float


class Counter(Estimator):
    """Its draw at iteration i is i, and so is that draw's predictive density."""

    default_iterations = {"gibbs": 10}  # noqa: RUF012

    def __init__(self, method="gibbs", max_iter=None, random_state=0, burn_in=0.5):
        self.method, self.max_iter, self.random_state, self.burn_in = method, max_iter, random_state, burn_in

    def _create_steps(self, X, y, rng, options):
        iteration = 0
        while True:
            if options.updates and iteration:
                yield CounterState(iteration=iteration, objective=np.nan, value=0, update="first", partial=True)
            yield CounterState(iteration=iteration, objective=iteration, value=iteration)
            iteration += 1

    def _set_fitted_attributes(self):
        self.mean_ = np.mean([state.value for state in self._get_stored_draws()[self.n_burn_in_draws :]])

    def score_state(self, state, X, y=None):
        return np.full(len(X), np.log(state.value + 1))


def wait_for_run(run):
    run.job.result()
    return run


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 40), st.integers(1, 600))
def test_thinning_buffer_is_evenly_spaced_and_bounded(capacity, count):
    buffer = ThinningBuffer(capacity)
    for item in range(count):
        buffer.add(item)
    assert buffer.items == list(range(0, count, buffer.stride))
    assert min(count, capacity // 2) <= len(buffer.items) <= capacity


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 40), st.lists(st.integers(0, 70), max_size=12))
def test_thinning_buffer_extend_equals_repeated_add(capacity, lengths):
    itemwise, batched, items = ThinningBuffer(capacity), ThinningBuffer(capacity), iter(range(1_000))
    for length in lengths:
        batch = [next(items) for _ in range(length)]
        batched.extend(batch)
        for item in batch:
            itemwise.add(item)
    assert (batched.items, batched.stride) == (itemwise.items, itemwise.stride)


@pytest.mark.parametrize("model", [GaussianMixture, PoissonMixture, LogisticRegression, BinomialBetaPoisson])
def test_skipping_states_does_not_change_the_fit(model):
    """Includes a chain that is resumed in the middle of a batch, and one that is thinned."""
    rng = np.random.default_rng(0)
    X, y = rng.poisson(4, (3_000, 1)).astype(float), rng.integers(2, size=3_000)
    unskipped = model(method="gibbs", max_iter=4_300, random_state=0)
    resumed, run = clone(unskipped).set_params(max_iter=77).fit(X, y), wait_for_run(Run(clone(unskipped), X, y))
    objectives = [state.objective for state in unskipped.iterate(X, y)]
    assert [state.iteration for state in resumed.resume(X, y, n_iter=4_223)] == list(range(78, 4_301))
    for other in (clone(unskipped).fit(X, y), resumed, run.estimator):
        assert other.objective_.tolist() == objectives[1:]
        np.testing.assert_equal(other.posterior(), unskipped.posterior())
    assert [frame.state.iteration for frame in run.frames[:60]] == list(range(60))
    assert all(frame.state.objective == objectives[frame.state.iteration] for frame in run.frames)
    assert len(run.seconds) == 4_300
    assert (np.diff(run.seconds) >= 0).all()


def test_cancelled_job_leaves_the_scheduler_queue(monkeypatch):
    monkeypatch.setattr(jobs, "SCHEDULER", scheduler := TimeSliceScheduler(max_workers=0))
    job = Job(lambda progress: progress(0, ""))
    while not scheduler._queue:
        job.wait(0.001)
    job.cancel()
    assert job.wait(30)
    assert not scheduler._queue


def test_history_is_bounded_and_includes_the_first_and_last_states():
    run = wait_for_run(Run(Counter(max_iter=200_000), None))
    iterations = [frame.state.iteration for frame in run.frames]
    assert iterations[:60] == list(range(60))
    assert iterations[-1] == 200_000
    assert iterations == sorted(set(iterations))
    assert len(iterations) < 500
    assert len(run.estimator.draw_iterations) <= 4_000


def test_update_frames_are_followed_by_contiguous_iteration_frames():
    run = wait_for_run(Run(Counter(max_iter=2_000), None, updates=True))
    states = [frame.state for frame in run.frames]
    assert [state.partial for state in states[:5]] == [False, True, False, True, False]
    assert states[MAX_UPDATE_FRAMES - 1].partial
    assert states[MAX_UPDATE_FRAMES].iteration == states[MAX_UPDATE_FRAMES - 1].iteration
    assert states[-1].iteration == 2_000


def test_held_out_score_averages_densities_and_not_log_densities():
    run = wait_for_run(Run(Counter(max_iter=9), None, testing=(np.zeros(3), None)))
    assert run.frames[-1].held_out == pytest.approx(np.log(np.mean([6, 7, 8, 9, 10])))


def test_cancelled_run_is_fitted_and_reproducible():
    run = Run(Counter(max_iter=1_000_000), None)
    while len(run.seconds) < 10:
        run.job.wait(0.001)
    run.cancel()
    estimator = wait_for_run(run).estimator
    assert run.is_fitted
    assert estimator.n_iter_ == run.frames[-1].state.iteration < 1_000_000
    assert Counter(**estimator.get_params()).fit(None).mean_ == estimator.mean_


@pytest.mark.parametrize("method", ["gibbs", "cgs", "vi"])
def test_run_equals_fit(method):
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [5]], 100, axis=0)
    model = GaussianMixture(n_components=2, method=method, max_iter=50, random_state=1)
    run = wait_for_run(
        Run(GaussianMixture(**model.get_params()), X, updates=True, watch=np.arange(20), testing=(X[:9], None))
    )
    np.testing.assert_array_equal(run.estimator.means_, model.fit(X).means_)


def test_job_converts_exceptions_and_can_be_cancelled():
    with pytest.raises(InputError, match="ZeroDivisionError"):
        Job(lambda progress: 1 / 0).result()

    def loop_forever(progress):
        while True:
            progress(0, "")

    job = Job(loop_forever)
    job.cancel()
    with pytest.raises(Cancelled):
        job.result()


def test_new_job_is_not_starved_by_busy_jobs():
    started = threading.Semaphore(0)

    def loop_forever(progress):
        progress(0, "")
        started.release()
        while True:
            progress(0, "")

    busy_jobs = [Job(loop_forever) for _ in range(12)]
    for _ in busy_jobs:
        started.acquire()
    assert wait_for_run(Run(Counter(max_iter=100), None)).estimator.n_iter_ == 100
    for job in busy_jobs:
        job.cancel()
    assert all(job.wait(60) for job in busy_jobs)
