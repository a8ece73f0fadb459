"""Diagnostics, comparisons and grid searches on the real models, through the estimator protocols."""

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import clone

import bayes_core
from bayes_core import GaussianMixture, PoissonMixture, diagnose, sweep
from bayes_core.data.examples import death_notices
from bayes_core.data.mixture_data import gaussian_clusters, poisson_clusters
from bayes_core.predictive import judge_check
from bayes_ui.diagnostics import build_compare_blocks, build_diagnostics_blocks
from bayes_ui.rendering.blocks import Paragraph
from benchmarks.calibrate.choices import DATA_GENERATORS, passes_verdict, selects_true_k
from tests.support.blocks import index_by_title, make_entry, make_fit
from tests.support.toy_model import make_dataset

rng = np.random.default_rng(0)
POINTS = gaussian_clusters(150, 2, overlap=0.5)
COUNTS = poisson_clusters(150, 2)
LABELLED = make_dataset(POINTS.frame.to_numpy(), POINTS.truth["labels"])
DOCUMENTS = rng.multinomial(30, rng.dirichlet([0.3] * 3, 60) @ np.kron(np.eye(3), np.full(4, 0.25)))
MODELS = {
    "GaussianMixture": ({"n_components": 2}, make_dataset(POINTS.frame.to_numpy(), truth=POINTS.truth)),
    "PoissonMixture": ({"n_components": 2}, make_dataset(COUNTS.frame.to_numpy(), truth=COUNTS.truth)),
    "LDA": ({"n_components": 3}, make_dataset(DOCUMENTS)),
    "LogisticRegression": ({}, LABELLED),
    "SVM": ({"kernel": "rbf"}, LABELLED),
    "BinomialBetaPoisson": ({}, make_dataset(rng.poisson(5, (30, 1)))),
}


def make_estimators(model, **options):
    estimator_class = getattr(bayes_core, model)
    return [
        estimator_class(method=method, random_state=0, **MODELS[model][0], **options)
        for method in estimator_class.default_iterations
    ]


@pytest.mark.parametrize("model", MODELS)
def test_every_method_renders_the_diagnostics_and_compare_tabs(model):
    dataset = MODELS[model][1]
    entries = []
    for estimator in make_estimators(model, max_iter=200):
        fit = make_fit(estimator, dataset)
        diagnosis = diagnose(estimator, *dataset.training, columns=dataset.columns)
        blocks = index_by_title(build_diagnostics_blocks(fit, diagnosis))
        assert ("Ranks" in blocks) == estimator.is_sampler
        assert bool(diagnosis.checks) == estimator.bayesian
        aligned = estimator.aligned_to(entries[0].fit.estimator) if entries else estimator
        entries.append(make_entry(estimator.method, aligned, dataset))
    blocks = index_by_title(build_compare_blocks(entries))
    table = blocks["Side by side"].frame
    assert np.ptp(table["Held-out score"]) < table["Standard error"].min()
    assert ("Posteriors overlaid" in blocks) == estimator.bayesian


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", MODELS)
def test_run_longer_equals_a_longer_run(model):
    dataset = MODELS[model][1]
    for estimator in make_estimators(model, max_iter=2):
        longer = diagnose(estimator, *dataset.training).run_longer().fits[0]
        direct = clone(estimator).set_params(max_iter=22).fit(*dataset.training)
        assert longer.objective_ == pytest.approx(direct.objective_)
        assert longer.snapshot().keys() == direct.snapshot().keys()
        for name, values in direct.snapshot().items():
            np.testing.assert_array_equal(longer.snapshot()[name], values, err_msg=f"{estimator.method}: {name}")


@pytest.mark.parametrize("model", MODELS)
def test_results_are_independent_of_the_thread_count(model):
    for estimator in make_estimators(model, max_iter=40):
        results = []
        for n_jobs in (1, 4):
            with parallel_config(n_jobs=n_jobs):
                results.append(diagnose(estimator, *MODELS[model][1].training))
        np.testing.assert_array_equal(results[0].objectives, results[1].objectives)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("model", ["GaussianMixture", "PoissonMixture", "LDA"])
@pytest.mark.parametrize(
    ("X", "k"),
    [(np.ones((12, 2)), 1), (np.tile([[0, 1], [5, 9]], (20, 1)), 5), (np.array([[2], [3], [4], [100_000]]), 2)],
    ids=["constant", "two points", "nothing held out"],
)
def test_degenerate_data_has_a_verdict_and_a_comparison(model, X, k):
    dataset, entries = make_dataset(X), []
    for estimator in make_estimators(model, max_iter=30):
        entries.append(make_entry(estimator.method, estimator.set_params(n_components=k), dataset))
        diagnosis = diagnose(estimator, *dataset.training)
        assert index_by_title(build_diagnostics_blocks(entries[-1].fit, diagnosis))
        assert "nan" not in str(diagnosis.verdict)
    assert not any("nan" in block.text for block in build_compare_blocks(entries) if isinstance(block, Paragraph))


@pytest.mark.parametrize("family", DATA_GENERATORS)
@pytest.mark.parametrize("method", ["gibbs", "cgs", "vi"])
def test_default_runs_on_well_separated_data_converge(family, method):
    assert sum(passes_verdict(family, method, seed) for seed in range(7)) >= 6


@pytest.mark.parametrize("family", DATA_GENERATORS)
def test_grid_search_finds_the_true_number_of_clusters(family):
    assert sum(selects_true_k(family, "vi", seed) for seed in range(10)) >= 9


@pytest.mark.parametrize("method", ["gibbs", "cgs", "vi"])
def test_initialisation_in_a_local_optimum_is_flagged(method):
    """Two clusters share one group of rows, and the third spans two groups."""
    X = np.repeat([0.0, 100.0, 130.0], 2_000)[:, None] + np.random.default_rng(0).normal(size=(6_000, 1))
    initial_labels = np.repeat([0, 1, 2], [1_000, 1_000, 4_000])
    result = diagnose(GaussianMixture(3, method=method, init_params=initial_labels, max_iter=100, random_state=0), X)
    assert not result.converged
    assert result.objectives.max() - result.objectives[0] > 100
    assert ("local optimum" if method == "vi" else "different answers") in result.verdict.reasons


def test_verdict_reports_slow_mixing_on_the_death_notices():
    result = diagnose(PoissonMixture(2, method="gibbs", random_state=0), death_notices().frame)
    assert not result.converged
    assert "very slowly" in result.verdict.advice


def test_predictive_checks_detect_overdispersion():
    def passes_checks(counts):
        result = diagnose(PoissonMixture(1, random_state=0), counts[:, None])
        assert result.converged
        return all(judge_check(check).healthy for check in result.checks)

    rng = np.random.default_rng(0)
    assert passes_checks(rng.poisson(4, 300))
    assert not passes_checks(rng.negative_binomial(4, 0.5, 300))


def test_svm_grid_search_selects_a_nonlinear_boundary_for_a_ring():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.hypot(*X.T) > 1.2
    result = sweep(bayes_core.SVM(kernel="rbf"), X, y, C=[0.01, 10.0], gamma=[0.0001, 1.0])
    assert result.best_params == {"C": 10.0, "gamma": 1.0}
