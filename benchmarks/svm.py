"""SMO and linear QP against LIBSVM (scikit-learn's `SVC`), with LIBLINEAR beside them.

Both sides get the same standardised rows, C, γ and tolerance, and their own default cache. Each side runs in a new
process, because only the resident set size shows what a C library allocates. The time is the minimum of two fits,
because first-touch page faults in a virtual machine can take longer than a fit.
"""

import multiprocessing
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import psutil
from sklearn import datasets
from sklearn.preprocessing import scale

from bayes_core.models.svm import SVM
from bayes_core.models.svm.kernels import Kernel
from benchmarks.support.measure import Row, measure_time

_TEST_ROWS = 2_000
type Data = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Case:
    name: str
    load: Callable[[], Data]
    kernel: str
    C: float
    target: float | None
    is_small: bool = False  # timed five times in this process; its memory is too small for RSS to measure


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    objective: str
    accuracy: float


def generate_overlapping(n_rows: int, n_features: int, separation: float = 1.0) -> Data:
    X, y = datasets.make_classification(
        n_rows + _TEST_ROWS, n_features, n_informative=n_features // 2, class_sep=separation, random_state=0
    )
    return scale(X), y


def generate_moons(n_rows: int) -> Data:
    X, y = datasets.make_moons(n_rows + _TEST_ROWS, noise=0.2, random_state=0)
    return scale(X), y


def load_odd_digits() -> Data:
    X, digit = datasets.load_digits(return_X_y=True)
    return X / 16, digit % 2


def load_flower_pixels(n_rows: int) -> Data:
    """Return the colours of pixels and two neighbours each, labelled by whether they are in the image's upper half."""
    image = datasets.load_sample_image("flower.jpg").astype(float)
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(0, size - 1, n_rows + _TEST_ROWS) for size in image.shape[:2])
    X = np.hstack([image[rows, columns], image[rows + 1, columns], image[rows, columns + 1]])
    return scale(X), (rows < len(image) / 2).astype(int)


CASES = (
    Case("5k × 20", partial(generate_overlapping, 5_000, 20), "rbf", 1, 5),
    Case("5k × 100, C = 10", partial(generate_overlapping, 5_000, 100), "rbf", 10, 5),
    Case("20k × 20", partial(generate_overlapping, 20_000, 20), "rbf", 1, 5),
    Case("moons, 50k × 2", partial(generate_moons, 50_000), "rbf", 1, 5),
    Case("photograph pixels, 10k × 9", partial(load_flower_pixels, 10_000), "rbf", 1, 5),
    Case("digits, odd or even, 1.4k × 64", load_odd_digits, "rbf", 1, None, is_small=True),
    Case("20k × 20", partial(generate_overlapping, 20_000, 20), "linear", 1, 10),
)


def run_benchmarks() -> Iterator[Row]:
    for case in CASES:
        method = "qp" if case.kernel == "linear" else "smo"
        ours = _measure_isolated(case, method)
        for peer in ("LIBSVM", "LIBLINEAR") if case.kernel == "linear" else ("LIBSVM",):
            theirs = _measure_isolated(case, peer)
            yield Row(
                f"SVM {method}, {case.kernel}, {case.name}",
                peer,
                ours.seconds,
                theirs.seconds,
                "s",
                case.target if peer == "LIBSVM" else None,
                f"{ours.objective} against {theirs.objective}; "
                f"accuracy {ours.accuracy:.1%} against {theirs.accuracy:.1%}",
                "" if case.is_small else f"{ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB",
            )


def _measure_isolated(case: Case, solver: str) -> Measurement:
    if case.is_small:
        return _measure_fit(case, solver)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_fit, case, solver).result()


def _measure_fit(case: Case, solver: str) -> Measurement:
    X, y = case.load()
    split = len(y) - (len(y) // 5 if case.is_small else _TEST_ROWS)
    (X, X_test), (y, y_test) = np.split(X, [split]), np.split(y, [split])
    kernel = Kernel(case.kernel, SVM.compute_scale_gamma(X))
    _build_model(solver, kernel, case.C).fit(X[:300], y[:300])
    model = _build_model(solver, kernel, case.C)
    seconds, megabytes = _measure_peak_rss(lambda: measure_time(lambda: model.fit(X, y), 5 if case.is_small else 2)[0])
    return Measurement(seconds, megabytes, _format_objective(model, kernel, X, y), model.score(X_test, y_test))


def _build_model(solver: str, kernel: Kernel, C: float) -> Any:
    from sklearn.svm import SVC, LinearSVC

    if solver == "LIBLINEAR":  # with the same loss; it also penalises the intercept
        return LinearSVC(C=C, loss="hinge", max_iter=100_000, random_state=0)
    if solver == "LIBSVM":
        return SVC(C=C, kernel=kernel.name, gamma=kernel.gamma)
    return SVM(solver, C=C, kernel=kernel.name, gamma=kernel.gamma)


def _format_objective(model: Any, kernel: Kernel, X: np.ndarray, y: np.ndarray) -> str:
    """Recompute the objective identically for both sides. LIBLINEAR stores no α, so linear fits report the primal."""
    if kernel.name == "linear":
        w = model.coef_[0]
        slack = np.maximum(1 - (2 * y - 1) * (X @ w + model.intercept_), 0)
        return f"primal {w @ w / 2 + model.C * slack.sum():.7g}"
    beta, vectors = model.dual_coef_[0], model.support_vectors_
    return f"dual {np.abs(beta).sum() - beta @ kernel.compute_expansion(vectors, vectors, beta) / 2:.7g}"


def _measure_peak_rss(work: Callable[[], float]) -> tuple[float, float]:
    """Return the result of `work`, and the peak increase in resident set size during it, in MB."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def poll_rss() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=poll_rss, daemon=True).start()
    try:
        return work(), (max(sizes) - sizes[0]) / 1e6
    finally:
        done.set()
