"""User-facing latencies. Where the target is a duration, that duration is the peer."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from bayes_core.evaluation.diagnostics import diagnose
from bayes_core.export.rows import build_rows_workbook, rows_csv
from bayes_ui import startup
from bayes_ui.app import plan
from benchmarks.frames import PLAIN_APP_COMMAND
from benchmarks.support.app_driver import PAGES, AppDriver, launch_browser, plan_fits, run_server
from benchmarks.support.measure import Row, measure_time

LARGE_ROW_COUNT = 200_000
_MEASURE_RESTART_SCRIPT = """() => {
  const player = document.querySelector(".bayescope-player"), previousRun = player.dataset.run;
  window.timing = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("No new run appeared")), 90000);
    let start, first;
    document.addEventListener("keydown", () => (start = performance.now()), { capture: true, once: true });
    const observer = new MutationObserver(() => {
      if (player.dataset.run === previousRun) return;
      first ??= performance.now() - start;
      if (player.dataset.done !== "true" && window.untilDone) return;
      observer.disconnect();
      resolve([first / 1000, (performance.now() - start) / 1000]);
    });
    observer.observe(player, { attributes: true });
  });
}"""


def run_benchmarks() -> Iterator[Row]:
    startup.compile_all()
    yield from _benchmark_startup()
    with launch_browser() as browser, run_server() as (server_url, _):
        create_app = partial(AppDriver, browser, server_url)
        for page_path in PAGES:
            app = create_app().open_page(page_path).wait_until_idle()
            latencies = [_change_seed(app, seed)[0] for seed in range(1, 6)]
            yield _build_latency_row(f"Control to first frame, {page_path}", latencies, 0.3)
            app.close()
        for page_path in PAGES:
            yield _benchmark_large_upload(create_app(), page_path)
        for max_iter in (2_000, 10_000):
            yield _benchmark_page_overhead(create_app(), "gaussian-mixture", size=LARGE_ROW_COUNT, max_iter=max_iter)
        yield _benchmark_page_overhead(create_app(), "lda", source="example")
    yield from _benchmark_postprocessing("gaussian-mixture", size=LARGE_ROW_COUNT)
    yield from _benchmark_postprocessing(
        "logistic-regression", source="example", example="breast_cancer", methods=("gibbs",)
    )
    yield from _benchmark_postprocessing("svm", generator="moons", n_rows=50_000)
    yield from _benchmark_postprocessing("lda", source="example")


def _build_latency_row(job: str, latencies: list[float], target: float) -> Row:
    note = f"median of {len(latencies)}; worst {max(latencies):.2f} s"
    return Row(job, "the target", median(latencies), target, "s", 1, note)


def _change_seed(app: Any, seed: int, *, until_idle: bool = True, until_done: bool = False) -> list[float]:
    """Return the seconds from the key press to the new run's first frame, and to its end."""
    has_seed = "seed=" in app.page.url.replace("data_seed=", "")  # otherwise a new `max_iter` restarts the run
    field = app.page.get_by_role("spinbutton", name="Seed" if has_seed else "Iterations", exact=True)
    if not field.is_visible():
        app.click_text("Seed and iterations" if has_seed else "Most iterations")
    field.fill(str(seed if has_seed else 1_000 + seed))
    app.page.evaluate("flag => { window.untilDone = flag; }", until_done)
    app.page.evaluate(_MEASURE_RESTART_SCRIPT)
    field.press("Enter")
    seconds: list[float] = app.page.evaluate("window.timing")
    if until_idle:
        app.wait_until_idle()
    return seconds


def _build_large_csv(page_path: str) -> bytes:
    rng = np.random.default_rng(1)
    group = rng.integers(3, size=LARGE_ROW_COUNT)
    if page_path == "lda":
        words = np.array(
            [f"{a}{b}{c}" for a in "bdgkmpstvz" for b in ("ar", "ol", "un") for c in ("ta", "mo", "ki", "lu")]
        )
        documents = words[40 * group[:, None] + rng.integers(40, size=(LARGE_ROW_COUNT, 12))]
        columns: dict[str, Any] = {"text": [" ".join(row) for row in documents]}
    elif "poisson" in page_path:
        columns = {"visits": rng.poisson(2 + 3 * group**2)}
    else:
        columns = {f"measure {d}": rng.normal(3 * np.cos(2 * group + d), 1).round(3) for d in range(4)}
        columns["kind"] = np.array(["low", "middle", "high"])[group]
    return str(pd.DataFrame(columns).to_csv(index=False)).encode()


def _benchmark_large_upload(app: Any, page_path: str) -> Row:
    app.open_page(page_path)
    with app.expect_new_run():
        app.upload_files({"large.csv": _build_large_csv(page_path)})
    latencies = [_change_seed(app, seed, until_idle=False)[0] for seed in range(1, 4)]
    app.close()
    return _build_latency_row(f"Control to first frame, {page_path}, {LARGE_ROW_COUNT:,} uploaded rows", latencies, 1.5)


def _benchmark_page_overhead(app: Any, page_path: str, **settings: Any) -> Row:
    fit = next(iter(plan_fits(page_path, {**settings, "seed": 1}).values()))
    core_seconds = median(measure_time(partial(fit.estimator.fit, *plan.get_fitted_data(fit)))[0] for _ in range(3))
    app.open_page(page_path, **settings)
    page_seconds = median(_change_seed(app, seed, until_idle=False, until_done=True)[1] for seed in range(1, 4))
    app.close()
    job = f"A whole fit through the page, {page_path}, {fit.estimator.n_iter_:,} sweeps"
    return Row(job, "`bayes_core` alone", page_seconds, core_seconds, "s", 1 / 1.2, "median of 3 on each side")


def _benchmark_postprocessing(page_path: str, **settings: Any) -> Iterator[Row]:
    fit = next(iter(plan_fits(page_path, settings).values()))
    model, dataset, data = fit.estimator, fit.dataset, plan.get_fitted_data(fit)
    fit_seconds, _ = measure_time(partial(model.fit, *data))
    predict_seconds, results = measure_time(partial(model.row_results, dataset.X))
    diagnosis_seconds, diagnosis = measure_time(partial(diagnose, model, *data))
    durations = {
        "Predicting every row": predict_seconds,
        "CSV export": measure_time(partial(rows_csv, dataset, results))[0],
        "Workbook export": measure_time(partial(build_rows_workbook, dataset, results, {}))[0],
    }
    if model.is_sampler:
        durations["Diagnostics, given the chains"] = measure_time(lambda: diagnosis.with_burn_in(0.3).verdict)[0]
        durations["Diagnostics, with three more chains"] = diagnosis_seconds
    for job, seconds in durations.items():
        yield Row(f"{job}, {page_path}, {len(dataset.rows):,} rows", "the fit", seconds, fit_seconds, "s", 1, "")


def _measure_startup(browser: Any, page_path: str, selector: str, **server_options: Any) -> float:
    app = AppDriver(browser, "")
    start = time.perf_counter()
    with run_server(**server_options) as (app.server_url, _):
        app.open_page(page_path, wait=False).page.locator(selector).first.wait_for(state="attached")
        seconds = time.perf_counter() - start
        app.close()
    return seconds


def _benchmark_startup() -> Iterator[Row]:
    with launch_browser() as browser:
        measure = partial(_measure_startup, browser)
        plain_seconds = median(measure("", ".point", command=PLAIN_APP_COMMAND) for _ in range(3))
        warm_seconds = median(measure(PAGES[0], ".bayescope-player[data-run]") for _ in range(3))
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
            cold_seconds = measure("", ".bs-picture", env=os.environ | {"NUMBA_CACHE_DIR": cache})
    peer = "a bare app with one chart"
    yield Row("The command, to a moving chart", peer, warm_seconds, plain_seconds, "s", 1 / 1.5, "median of 3")
    yield Row("The first start, to Home", peer, cold_seconds, plain_seconds, "s", 1 / 1.5, "nothing compiled")
