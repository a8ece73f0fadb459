"""The contract of a mixture estimator with playback, diagnostics and scikit-learn."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from bayes_core import GaussianMixture, InputError, LatentClassModel, PoissonMixture
from bayes_core.base.state import SweepBatch
from bayes_core.models.mixture import base
from bayes_core.models.mixture.families.gamma import Gamma
from bayes_core.models.mixture.warm_up import warm_up
from tests.core.models.mixture.oracles import METHODS, SAMPLERS, make_blobs, make_counts

DATA = {
    "gaussian": (GaussianMixture, *make_blobs([[0, 0], [4, 1], [8, -2]], 1, [30, 50, 21])),
    "poisson": (PoissonMixture, *make_counts([[2, 9], [12, 3], [30, 9]], [30, 50, 21])),
    "grouped": (PoissonMixture, *make_counts([1, 8, 22], [600, 500, 400])),
}
WATCH = np.array([40, 3, 99, 17, 100])


@pytest.fixture(params=[(kind, method) for kind in DATA for method in METHODS], ids="-".join)
def case(request):
    mixture, X, _ = DATA[request.param[0]]
    return mixture(3, method=request.param[1], max_iter=30, tol=0, random_state=0), X


def get_centres(fit):
    return fit.means_ if hasattr(fit, "means_") else fit.rates_


def assert_same_fit(fit, other, X):
    np.testing.assert_array_equal(fit.objective_, other.objective_)
    np.testing.assert_array_equal(fit.score_samples(X), other.score_samples(X))
    np.testing.assert_equal(fit.posterior(20), other.posterior(20))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("mixture", [GaussianMixture, PoissonMixture, LatentClassModel])
@pytest.mark.parametrize("method", METHODS)
def test_scikit_learn_checks(mixture, method):
    inapplicable = {}
    if mixture is PoissonMixture:
        inapplicable["check_sample_weight_equivalence_on_dense_data"] = "Its X holds fractions, which are not counts."
    if mixture is LatentClassModel:
        inapplicable["check_sample_weight_equivalence_on_dense_data"] = "It shuffles the rows, which changes the start."
    if method == "cgs" and mixture is not LatentClassModel:
        inapplicable["check_estimators_pickle"] = "It fits NaN, which collapsed Gibbs can score but not fit."
    estimator = mixture(method=method, init_params="k-means++", max_iter=20)
    check_estimator(estimator, expected_failed_checks=inapplicable)


def test_iterating_with_updates_equals_fit(case):
    estimator, X = case
    watched = clone(estimator)
    states = list(watched.iterate(X, updates=True, watch=WATCH))
    assert_same_fit(estimator.fit(X), watched, X)
    assert [state.iteration for state in states if not state.partial] == list(range(31))
    assert all(state.responsibilities.shape == (5, 3) for state in states)
    names = ["point"] * 2 if estimator.method == "cgs" else ["assignments", "parameters"]
    assert [state.update for state in states[1:3]] == names


def test_yielded_states_are_not_mutated(case):
    estimator, X = case
    states = estimator.set_params(init_params="random").iterate(X, updates=True, watch=WATCH)
    recorded = [(state, pickle.dumps((state.parameters, state.responsibilities))) for state in states]
    assert all(pickle.dumps((state.parameters, state.responsibilities)) == original for state, original in recorded)


def test_responsibilities_sum_to_sizes(case):
    estimator, X = case
    for state in estimator.set_params(init_params="random").iterate(X, watch=np.arange(len(X))):
        np.testing.assert_allclose(state.responsibilities.sum(axis=0), state.sizes)


@pytest.mark.parametrize("method", ["gibbs", "vi"])
def test_half_step_updates_only_its_own_variables(method):
    estimator = GaussianMixture(3, method=method, init_params="random", max_iter=3, random_state=0)
    states = list(estimator.iterate(DATA["gaussian"][1], updates=True, watch=np.arange(101)))
    before, assigned, after = states[2:5]
    np.testing.assert_equal(assigned.parameters, before.parameters)
    np.testing.assert_array_equal(assigned.responsibilities, after.responsibilities)
    assert (assigned.responsibilities != before.responsibilities).any()
    assert (after.means != assigned.means).all()


def test_collapsed_update_changes_one_row():
    X = DATA["gaussian"][1]
    estimator = GaussianMixture(3, method="cgs", init_params="random", max_iter=2, random_state=0)
    states = list(estimator.iterate(X, updates=True, watch=np.arange(101)))
    assert [state.point for state in states[1:]] == list(range(101)) * 2
    for before, after in pairwise(states):
        assert set(np.flatnonzero(before.labels != after.labels)) <= {after.point}
        np.testing.assert_allclose(after.sufficient_statistics[0, 1:3], X[after.labels == 0].mean(axis=0))


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("init_params", ["k-means++", "random", "dispersed", "search"])
def test_initial_state_is_independent_of_method(kind, init_params):
    mixture, X, _ = DATA[kind]
    initial_states = [
        next(mixture(3, method=m, init_params=init_params, random_state=4).iterate(X, watch=WATCH)) for m in METHODS
    ]
    for first in initial_states[1:]:
        np.testing.assert_equal(
            (first.parameters, first.labels), (initial_states[0].parameters, initial_states[0].labels)
        )


def test_resume_equals_longer_fit_after_pickling(case):
    estimator, X = case
    short = clone(estimator).set_params(max_iter=11).fit(X)
    unpickled = pickle.loads(pickle.dumps(short))
    for fit in (short, unpickled):
        list(fit.resume(X, n_iter=19))
        assert_same_fit(fit, estimator.fit(X), X)


def test_concurrent_fits_are_deterministic(case):
    estimator, X = case
    with ThreadPoolExecutor(3) as pool:
        for fit in pool.map(lambda _: clone(estimator).fit(X), range(3)):
            assert_same_fit(fit, clone(estimator).fit(X), X)


def test_clusters_are_sorted_by_first_column(case):
    estimator, X = case
    labels = estimator.fit_predict(X)
    reversed_fit = clone(estimator).set_params(init_params=2 - labels)
    last = list(reversed_fit.iterate(X, watch=WATCH))[-1]
    assert (np.diff(get_centres(reversed_fit)[:, 0]) > 0).all()
    assert reversed_fit.get_label_permutation(last).tolist() == [2, 1, 0]
    order = np.array([1, 2, 0])
    np.testing.assert_allclose(last.relabel(order).responsibilities, last.responsibilities[:, order])
    np.testing.assert_allclose(last.relabel(order).weights, last.weights[order])


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("method", SAMPLERS)
def test_switched_labels_are_aligned_before_averaging(kind, method, monkeypatch):
    mixture, X, _ = DATA[kind]
    baseline = mixture(3, method=method, max_iter=100, random_state=0).fit(X)
    sampler, shuffle = base.ALGORITHMS[method], np.random.default_rng(0).permutation

    def run_with_shuffled_labels(*arguments):
        for step in sampler(*arguments):
            yield from (state.relabel(shuffle(3)) for state in (step if isinstance(step, SweepBatch) else [step]))

    monkeypatch.setitem(base.ALGORITHMS, method, run_with_shuffled_labels)
    switching = clone(baseline).fit(X)
    np.testing.assert_allclose(get_centres(switching), get_centres(baseline))
    np.testing.assert_equal(switching.get_chain_draws(), baseline.get_chain_draws())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_components", [3, 4, 6])
def test_aligned_to_matches_reference_labels(method, n_components):
    X, _ = make_blobs([[0, 0], [0, 10], [0, 20], [0, 30]], 1, 60, seed=1)
    reference = GaussianMixture(4, random_state=0).fit(X)
    other, _ = make_blobs([[0, 0], [0, 10], [0, 20], [0, 30]][:n_components], 1, 60, seed=5)
    fit = GaussianMixture(n_components, method=method, max_iter=100, random_state=0).fit(other)
    before = fit.means_.copy()
    aligned, reference_labels = fit.aligned_to(reference), reference.predict(other)
    shared = reference_labels < n_components
    assert (fit.predict(other)[shared] != reference_labels[shared]).any()
    assert (aligned.predict(other)[shared] == reference_labels[shared]).mean() > 0.98
    np.testing.assert_array_equal(fit.means_, before)


def test_snapshot_round_trips_and_rejects_corruption(case):
    estimator, X = case
    arrays = estimator.fit(X).snapshot()
    restored = clone(estimator).restore(arrays)
    assert_same_fit(restored, estimator, X)
    assert restored.row_results(X).equals(estimator.row_results(X))
    for name, array in arrays.items():
        for corrupted in (np.full(array.shape, np.nan), array[..., None], array.astype(str)):
            with pytest.raises(InputError):
                clone(estimator).restore(arrays | {name: corrupted})
    with pytest.raises(InputError, match="summaries"):
        clone(estimator).restore(arrays | {"summaries": arrays["summaries"][..., :-1]})


def test_row_results_and_quantities_are_labelled():
    X, _ = make_blobs([[0, 0], [9, 0]], 1, 40)
    fit = GaussianMixture(3, random_state=0).fit(X)
    table = fit.row_results(X, ["1. Low", "Cluster 2", "Cluster 3"])
    assert table.iloc[0, :3].tolist() == [1, "1. Low", pytest.approx(1)]
    assert list(table)[:3] == ["Cluster", "Cluster name", "Probability of 1. Low"]
    quantities = fit.extract_quantities(fit.posterior(200), ["a", "b"])
    assert len(quantities) == 12  # none for the empty cluster
    assert quantities["Cluster 2: mean of a"].mean() == pytest.approx(X[40:, 0].mean(), abs=0.1)
    fields = {key: (key.parameter, key.component, key.columns) for key in quantities}
    assert fields["Cluster 1: weight"] == ("weights", 0, ())
    assert fields["Cluster 2: correlation of a and b"] == ("correlations", 1, ("a", "b"))


def test_method_that_the_family_does_not_support_is_rejected(monkeypatch):
    monkeypatch.setattr(Gamma, "supported_methods", ("gibbs", "vi"))
    with pytest.raises(InputError, match="applies only to the textbook model"):
        PoissonMixture(method="cgs").fit(DATA["poisson"][1])


def test_truth_errors_match_known_values():
    X, labels = make_blobs([[0, 0], [9, 0]], 1, [300, 100])
    truth = {"labels": 1 - labels, "weights": np.array([0.5, 0.5]), "means": np.array([[9.0, 2], [0, 2]])}
    errors = GaussianMixture(2, random_state=0).fit(X).compute_truth_errors(X, truth)
    assert list(errors.values()) == pytest.approx([1, 2**0.5, 0.25], abs=0.06)


def find_failed_checks(fit, X):
    checks = fit.fit(X).run_predictive_checks(X, None, ["x"], np.random.default_rng(0))
    return [c.statistic for c in checks if not c.replicated.min() <= c.observed <= c.replicated.max()]


@pytest.mark.parametrize("method", METHODS)
def test_predictive_checks_detect_too_few_clusters(method):
    settings = {"method": method, "max_iter": 300, "random_state": 0}
    X, _ = make_counts([2, 9], 200)
    assert "Variance over mean of x" in find_failed_checks(PoissonMixture(1, **settings), X)
    assert not find_failed_checks(PoissonMixture(2, **settings), X)
    X, _ = make_blobs([0, 5], 1, 200)
    assert "Tail weight (kurtosis) of x" in find_failed_checks(GaussianMixture(1, **settings), X)
    assert not find_failed_checks(GaussianMixture(2, **settings), X)


def test_peak_memory_is_below_twice_the_data():
    warm_up()
    X, _ = make_blobs(6 * np.eye(10), 1, 20_000)
    tracemalloc.start()
    GaussianMixture(10, max_iter=2, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes
