import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linprog
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from bayes_core import SVM, InputError, diagnose, limits, sweep

METHODS = ["qp", "smo"]
KERNELS = ["linear", "rbf", "poly"]
MOONS = make_moons(120, noise=0.25, random_state=0)


@parametrize_with_checks([SVM("smo"), SVM("qp"), SVM("qp", kernel="linear")])
def test_sklearn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_rows", [4, 20_000])
def test_linear_hard_margin_on_xor_raises_before_first_state(method, n_rows):
    X = np.resize([[1, 1], [-1, -1], [1, -1], [-1, 1]], (n_rows, 2)) + np.random.default_rng(0).random((n_rows, 2)) / 9
    with pytest.raises(InputError, match="no straight boundary") as exc_info:
        SVM(method, C=np.inf, kernel="linear").iterate(X, X[:, 0] * X[:, 1] > 0)
    assert np.isfinite(exc_info.value.remedy.settings["C"])


def test_separability_check_matches_linear_program():
    is_separable = []
    for seed in range(120):
        n_rows, n_features = [(12, 2), (30, 12), (500, 3)][seed % 3]
        X, y = make_blobs(n_rows, n_features, centers=2, center_box=(0, [4, 0.3, 9][seed % 3]), random_state=seed)
        constraints = (1 - 2 * y)[:, None] * np.column_stack([X, np.ones(n_rows)])
        is_separable.append(
            linprog(np.zeros(n_features + 1), constraints, -np.ones(n_rows), bounds=(None, None)).success
        )
        if is_separable[-1]:
            assert SVM("qp", C=np.inf, kernel="linear").fit(X, y).score(X, y) == 1
        else:
            with pytest.raises(InputError, match="impossible"):
                SVM("qp", C=np.inf, kernel="linear").iterate(X, y)
    assert 30 < sum(is_separable) < 90


def test_separability_check_detects_single_mislabelled_row():
    X, y = make_blobs(10_000, centers=[[-9, 0], [9, 0]], random_state=0)
    assert SVM("smo", C=np.inf, kernel="linear").fit(X, y).score(X, y) == 1
    X[0] = X[y != y[0]].mean(axis=0)
    with pytest.raises(InputError, match="hard margin is impossible"):
        SVM("smo", C=np.inf, kernel="linear").iterate(X, y)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", METHODS)
def test_duplicate_rows_with_opposite_labels_require_soft_margin(method, kernel):
    X, y = [[0.0, 1], [-0.0, 1], [2, 3], [5, 1]], [0, 1, 0, 1]
    with pytest.raises(InputError, match="same features but different classes") as exc_info:
        SVM(method, C=np.inf, kernel=kernel).iterate(X, y)
    assert SVM(method, kernel=kernel, **exc_info.value.remedy.settings).fit(X, y).converged_


@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", METHODS)
def test_duplicating_rows_is_equivalent_to_scaling_c(method, kernel, C):
    X, y = make_blobs(12, centers=[[-3, 0], [3, 0]], random_state=0)
    repeated = SVM(method, C=C, kernel=kernel).fit(np.tile(X, (30, 1)), np.tile(y, 30))
    unique = SVM("qp", C=30 * C, kernel=kernel).fit(X, y)
    assert repeated.converged_
    assert repeated.dual_ == pytest.approx(unique.dual_, rel=1e-3)


@pytest.mark.parametrize("gamma", ["scale", 1.0])
@pytest.mark.parametrize("method", METHODS)
def test_poly_kernel_on_unscaled_features_terminates_and_reports_convergence(method, gamma):
    X, y = MOONS[0] * [1, 99_999] + [1, 99_999], MOONS[1]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = SVM(method, kernel="poly", gamma=gamma, max_iter=150).fit(X, y)
    assert np.isfinite(fit.decision_function(X)).all()
    assert [warning.category for warning in caught] == ([] if fit.converged_ else [ConvergenceWarning])
    assert fit.check_fit((), X, y)[0].healthy == fit.converged_ == (gamma == "scale")


def test_kernel_qp_raises_above_row_limit():
    X, y = make_moons(limits.KERNEL_QP_ROWS.maximum + 1, noise=0.2, random_state=0)
    with pytest.raises(InputError, match="limit is 2,000"):
        SVM("qp").fit(X, y)
    assert SVM("qp", kernel="linear").fit(X, y).converged_


@pytest.mark.parametrize(
    "parameters",
    [{"C": 0}, {"C": np.nan}, {"gamma": "wide"}, {"kernel": "cubic"}, {"degree": 2.5}, {"coef0": -1}],
    ids=str,
)
def test_invalid_parameter_error_names_parameter(parameters):
    with pytest.raises(InputError, match=f"{next(iter(parameters))} must be"):
        SVM(**parameters).fit(*MOONS)


@pytest.mark.parametrize("method", METHODS)
def test_unconverged_fit_warns_and_can_resume(method):
    with pytest.warns(ConvergenceWarning):
        fit = SVM(method, max_iter=3).fit(*MOONS)
    assert not diagnose(fit, *MOONS).converged
    fit = fit.copy_for_resume()
    list(fit.resume(*MOONS, n_iter=200))
    np.testing.assert_array_equal(fit.dual_coef_, SVM(method).fit(*MOONS).dual_coef_)
    assert diagnose(fit, *MOONS).converged


@pytest.mark.parametrize("method", METHODS)
def test_regularisation_path_matches_separate_fits(method):
    fit = SVM(method, C=10, sweep_C=True)
    states = list(fit.iterate(*MOONS))
    assert (states[0].C, states[-1].C, len(states)) == (0.001, 10, fit.planned_iterations + 1)
    for state in states[::4]:
        np.testing.assert_array_equal(state.intercept, SVM(method, C=state.C).fit(*MOONS).intercept_)
    assert fit.converged_


def test_grid_search_selects_large_gamma_on_moons():
    X, y = make_moons(400, noise=0.1, random_state=0)
    assert sweep(SVM(), X, y, C=[0.1, 10], gamma=[0.01, 3]).best_params["gamma"] == 3


@pytest.mark.parametrize("kernel", KERNELS)
def test_snapshot_and_pickle_preserve_predictions(kernel):
    X, y = load_iris(return_X_y=True)
    fit = SVM(kernel=kernel)
    *_, last = fit.iterate(X, np.array(["a", "b", "水"], dtype=object)[y])
    assert all(array.dtype != object for array in fit.snapshot().values())
    for restored in (SVM(kernel=kernel).restore(fit.snapshot()), pickle.loads(pickle.dumps(fit))):
        assert restored.row_results(X + 0.2).equals(fit.row_results(X + 0.2))
        assert restored.check_fit((), X, y) == fit.check_fit((), X, y)
    labels = fit.classes_[y]
    np.testing.assert_array_equal(fit.score_state(last, X + 0.2, labels), fit.held_out_scores(X + 0.2, labels))


FEATURE_VALUES = st.one_of(st.sampled_from([0.0, 1.0, 99_999.0, 1e-9]), st.floats(-1e6, 1e6))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.integers(1, 9).flatmap(
        lambda n: st.tuples(arrays(float, (n, 2), elements=FEATURE_VALUES), arrays(int, n, elements=st.integers(0, 2)))
    ),
    st.sampled_from(METHODS),
    st.sampled_from(KERNELS),
    st.sampled_from([0.001, 1.0, np.inf]),
)
def test_small_inputs_give_finite_fit_or_input_error(data, method, kernel, C):
    fit = SVM(method, C=C, kernel=kernel, max_iter=60)
    try:
        list(fit.iterate(*data))
    except InputError:
        return
    assert np.isfinite(fit.decision_function(data[0])).all()
    assert np.isfinite([fit.dual_, fit.kkt_violation_]).all()
