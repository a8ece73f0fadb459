"""Each fit on ten times the rows, against ten times its own cost on the smaller data. A ratio of 1 is linear growth."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bayes_core import LDA, SVM, BinomialBetaPoisson, GaussianMixture, LogisticRegression, PoissonMixture
from bayes_core.data.successes import thinned_counts
from benchmarks.lda import generate_long_documents
from benchmarks.mixture import generate_gaussian, generate_poisson
from benchmarks.support.measure import Row, measure_peak_megabytes, measure_time
from benchmarks.svm import generate_overlapping

SMALL_N_ROWS, LARGE_N_ROWS = 20_000, 200_000


def run_benchmarks() -> Iterator[Row]:
    for method in ("gibbs", "cgs", "vi"):
        parameters: dict[str, Any] = {"method": method, "max_iter": 100, "random_state": 0}
        yield _measure_growth(
            f"Gaussian {method}", GaussianMixture(4, **parameters), lambda n: [generate_gaussian(n, 4, 5)]
        )
        yield _measure_growth(f"Poisson {method}", PoissonMixture(3, **parameters), lambda n: [generate_poisson(n, 3)])
        yield _measure_growth(
            f"LDA {method}", LDA(20, **parameters | {"max_iter": 20}), lambda n: [generate_long_documents(n, 20, 2_000)]
        )
        yield _measure_growth(f"Binomial-Beta-Poisson {method}", BinomialBetaPoisson(**parameters), _generate_counts)
    for method in ("vi", "vi-full", "gibbs"):
        yield _measure_growth(
            f"Logistic {method}", LogisticRegression(method, max_iter=100, random_state=0), _generate_classes
        )
    for method, kernel in (("qp", "linear"), ("smo", "linear"), ("smo", "rbf")):
        yield _measure_growth(f"SVM {method}, {kernel}", SVM(method, kernel=kernel), _generate_classes)


def _generate_counts(n_rows: int) -> list[Any]:
    return [thinned_counts(n_rows).frame.to_numpy()]


def _generate_classes(n_rows: int) -> list[Any]:
    return [array[:n_rows] for array in generate_overlapping(n_rows, 20)]


def _measure_growth(job: str, model: Any, generate: Callable[[int], list[Any]]) -> Row:
    model.fit(*generate(SMALL_N_ROWS))
    seconds, megabytes, n_vectors = [], [], []
    for n_rows in (SMALL_N_ROWS, LARGE_N_ROWS):
        fit = partial(model.fit, *generate(n_rows))
        megabytes.append(measure_peak_megabytes(fit))
        seconds.append(measure_time(fit)[0])
        n_vectors.append(len(getattr(model, "support_", ())))
    quality = f"{n_vectors[1] / n_vectors[0]:.1f} times the support vectors" if n_vectors[0] else ""
    memory = "{:.0f} MB, from {:.1f}".format(*reversed(megabytes))
    return Row(
        f"{job}, {LARGE_N_ROWS:,} rows",
        f"ten fits of {SMALL_N_ROWS:,}",
        seconds[1],
        10 * seconds[0],
        "s",
        None,
        quality,
        memory,
    )
