import threading

import distributed
import pandas as pd
import pytest
from joblib import parallel_config

from bayes_core import GaussianMixture, InputError, diagnose, sweep
from bayes_core.errors import Cancelled
from bayes_core.runtime.parallel import SCHEDULER_VARIABLE, run_tasks
from tests.support.toy_model import Toy, generate_rows

X = generate_rows(means=(3, 3, 0))


def test_progress_is_reported_by_workers_from_zero_to_one():
    reports = []
    with parallel_config(n_jobs=2):
        diagnose(Toy(), X, progress=lambda fraction, message: reports.append((fraction, threading.get_ident())))
    assert (reports[0][0], reports[-1][0]) == (0, 1)
    assert {thread for _, thread in reports} - {threading.get_ident()}


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "run_fits", [diagnose, lambda *data, progress: sweep(*data, progress=progress, n_means=[1, 2, 3])]
)
def test_cancellation_aborts_fits_without_finalising_them(run_fits, n_jobs, monkeypatch):
    finalised = []
    monkeypatch.setattr(Toy, "_set_fitted_attributes", lambda self: finalised.append(self))

    def raise_cancelled(fraction, message):
        if fraction > 0:
            raise Cancelled

    with parallel_config(n_jobs=n_jobs), pytest.raises(Cancelled):
        run_fits(Toy(max_iter=1_000_000), X, progress=raise_cancelled)
    assert not finalised


def test_failure_aborts_the_running_tasks():
    started, aborted = threading.Event(), threading.Event()

    def run_task(report, should_fail):
        if should_fail:
            started.wait(60)
            raise InputError("No.")
        started.set()
        try:
            for _ in range(6_000):
                report(0.5)
                aborted.wait(0.01)
        except Exception:
            aborted.set()

    with parallel_config(n_jobs=2), pytest.raises(InputError):
        run_tasks(run_task, [(False,), (True,)], lambda fraction, message: None, "")
    assert aborted.wait(60)


def compute_summaries():
    chains = diagnose(Toy(max_iter=200).fit(X), X)
    mixture = diagnose(GaussianMixture(2, method="gibbs", max_iter=100, random_state=0), X)
    return (
        mixture.summary,
        mixture.run_longer().summary,
        chains.summary,
        chains.run_longer().summary,
        sweep(Toy(max_iter=100), X, n_means=[1, 2, 3, 9]).scores,
    )


def test_dask_cluster_gives_the_same_results_as_threads(monkeypatch):
    on_threads = compute_summaries()
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # its health page, on a free port
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, scheduler_kwargs=scheduler, **options) as cluster:
        monkeypatch.setenv(SCHEDULER_VARIABLE, cluster.scheduler_address)
        on_cluster = compute_summaries()
        assert cluster.scheduler.n_tasks >= 3 + 4 + 4 + 4 + 4
        with pytest.raises(InputError, match="more means than columns"):
            diagnose(Toy(9), X)
    for expected, actual in zip(on_threads, on_cluster, strict=True):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_unreachable_scheduler_error_names_the_variable(monkeypatch):
    def raise_timeout(*arguments, **options):
        raise OSError("Timed out")

    monkeypatch.setattr(distributed, "Client", raise_timeout)
    monkeypatch.setenv(SCHEDULER_VARIABLE, "a scheduler")
    with pytest.raises(InputError, match=f"{SCHEDULER_VARIABLE} names does not answer"):
        diagnose(Toy(), X)
