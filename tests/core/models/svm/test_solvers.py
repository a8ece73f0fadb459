import tracemalloc

import numpy as np
import pytest
from cvxopt import matrix, solvers
from sklearn.datasets import load_breast_cancer, load_wine, make_classification, make_moons
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from bayes_core import SVM
from bayes_core.models.svm import qp, smo
from bayes_core.models.svm.dual import DualProblem
from bayes_core.models.svm.kernels import Kernel

pytestmark = pytest.mark.filterwarnings("error")
METHODS = ["qp", "smo"]
KERNELS = ["linear", "rbf", "poly"]
CANCER = scale(load_breast_cancer().data), load_breast_cancer().target
MOONS = make_moons(150, noise=0.25, random_state=0)


def compute_gram(fit, X):
    parameters = {"gamma": fit.gamma_, "degree": fit.degree, "coef0": fit.coef0}
    return pairwise_kernels(X, metric=fit.kernel, filter_params=True, **parameters)


def fit_libsvm(fit, X, y):
    return SVC(C=fit.C, kernel=fit.kernel, gamma=fit.gamma_, coef0=fit.coef0, tol=1e-8, break_ties=True).fit(X, y)


@pytest.mark.parametrize("method", METHODS)
def test_three_points_match_analytic_solution(method):
    fit = SVM(method, C=np.inf, kernel="linear", tol=1e-8).fit([[1, 1], [3, 3], [4, 3]], [-1, 1, 1])
    assert fit.support_.tolist() == [0, 1]
    np.testing.assert_allclose(fit.dual_coef_, [[-0.25, 0.25]], atol=1e-7)
    np.testing.assert_allclose([*fit.coef_[0], *fit.intercept_, *fit.margin_], [0.5, 0.5, -2, 2**0.5], atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_xor_with_quadratic_kernel_matches_analytic_solution(method):
    X, y = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), [1, 1, -1, -1]
    fit = SVM(method, C=np.inf, kernel="poly", degree=2, gamma=1, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(np.abs(fit.dual_coef_), np.full((1, 4), 1 / 8), atol=1e-7)
    assert fit.decision_function([[2, 3]]) == pytest.approx(6, abs=1e-5)


@pytest.mark.parametrize("data", [CANCER, MOONS], ids=["cancer", "moons"])
@pytest.mark.parametrize("C", [0.05, 30])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("method", METHODS)
def test_kkt_conditions_and_reported_objectives(method, kernel, C, data):
    X, y = data
    fit = SVM(method, C=C, kernel=kernel).fit(X, y)
    t, beta, K = 2 * y - 1, np.zeros(len(y)), compute_gram(fit, X)
    beta[fit.support_] = fit.dual_coef_[0]
    alpha, margins = beta * t, t * (K @ beta + fit.intercept_)
    assert alpha.min() >= 0
    assert alpha.max() <= C
    assert beta.sum() == pytest.approx(0, abs=1e-9)
    assert margins[alpha < C].min() > 1 - fit.tol
    assert margins[alpha > 0].max() < 1 + fit.tol
    assert fit.dual_ == pytest.approx(alpha.sum() - beta @ K @ beta / 2, rel=1e-6)
    assert fit.primal_ <= (beta @ K @ beta / 2 + C * np.maximum(1 - margins, 0).sum()) * (1 + 1e-5)
    assert fit.dual_ * (1 - 1e-12) <= fit.primal_ <= fit.dual_ / (1 - fit.tol)
    np.testing.assert_allclose(fit.decision_function(X), t * margins, atol=1e-8)


@pytest.mark.parametrize("data", [CANCER, (scale(load_wine().data), load_wine().target)], ids=["two", "three"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_both_methods_match_libsvm(kernel, data):
    X, y = data
    fits = [SVM("qp", kernel=kernel).fit(X, y), SVM("smo", kernel=kernel, tol=1e-7).fit(X, y)]
    reference = fit_libsvm(fits[0], X, y)
    for fit in fits:
        np.testing.assert_array_equal(fit.support_, reference.support_)
        np.testing.assert_allclose(fit.dual_coef_, reference.dual_coef_, atol=1e-3)
        np.testing.assert_allclose(fit.intercept_, reference.intercept_, atol=1e-4)
        np.testing.assert_allclose(fit.decision_function(X + 0.1), reference.decision_function(X + 0.1), atol=1e-4)
        np.testing.assert_array_equal(fit.predict(X + 0.1), reference.predict(X + 0.1))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_single_steps_match_iterates_of_one_cvxopt_call(kernel):
    X, y = MOONS
    problem = DualProblem(X, 2.0 * y - 1, Kernel(kernel), 1.0)
    K, t = problem.kernel.compute_matrix(problem.X, problem.X) / problem.kernel_scale, problem.t
    program = qp.QuadraticProgram(problem)
    G, A = matrix(np.vstack([np.diag(-t), np.diag(t)])), matrix(1.0, (1, len(t)))
    matrices = (matrix(K), matrix(-t), G, program.h, A, matrix(0.0))
    iterates = list(qp.solve_dual(problem, 1e-3))
    for n_steps in (1, 3, 6):
        options = {"maxiters": n_steps, "show_progress": False}
        expected = solvers.qp(*matrices, initvals=program.build_initial_point(), options=options)
        np.testing.assert_allclose(iterates[n_steps].beta * problem.kernel_scale, np.ravel(expected["x"]), atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_dual_and_primal_bound_optimum_at_every_iteration(method):
    fit = SVM(method, C=5)
    states = list(fit.iterate(*MOONS))
    reference = fit_libsvm(fit, *MOONS)
    beta = reference.dual_coef_[0]
    optimum = np.abs(beta).sum() - beta @ compute_gram(fit, reference.support_vectors_) @ beta / 2
    assert [state.iteration for state in states] == list(range(fit.n_iter_ + 1))
    assert all(state.objective - 1e-6 <= optimum <= state.primal + 1e-6 for state in states)


def test_smo_starts_with_one_pair_per_iteration_and_dual_increases():
    states = list(SVM("smo").iterate(*MOONS))
    assert [state.n_steps for state in states[:15]] == list(range(15))
    assert sorted(states[1].last_pair) == states[1].support.tolist()
    assert (np.diff([state.objective for state in states]) > 0).all()


@pytest.mark.parametrize(("offset", "factor"), [(0, 1), (1e7, 1), (0, 1e5)], ids=["unchanged", "offset", "scaled"])
def test_single_precision_meets_tolerance(offset, factor):
    X, y = make_classification(1_200, 6, flip_y=0.1, random_state=0)
    X = X * [factor, 1, 1, 1, 1, 1] + offset
    fit = SVM("smo").fit(X, y)
    assert (
        smo.create_solver(DualProblem(X, 2.0 * y - 1, Kernel("rbf", fit.gamma_), 1), 1e-3, 0).points.dtype == np.float32
    )
    margins = (2 * y - 1) * fit.decision_function(X)
    on_margin = fit.support_[~fit.inside_margin_]
    assert np.abs(margins[on_margin] - 1).max() < fit.tol
    assert np.delete(margins, fit.support_).min() > 1 - fit.tol
    assert fit.dual_ == pytest.approx(SVM("qp").fit(X, y).dual_, rel=1e-6)


def measure_peak_bytes(fit, X, y):
    fit.fit(X[:300], y[:300])
    tracemalloc.start()
    fit.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_cache_size_bounds_memory_without_changing_result():
    X, y = make_classification(3_000, 10, random_state=1)
    small, large = SVM("smo", C=10, cache_size=0.5), SVM("smo", C=10)
    assert measure_peak_bytes(small, X, y) < 3e6  # the full kernel matrix would take 36 MB
    np.testing.assert_array_equal(small.dual_coef_, large.fit(X, y).dual_coef_)


@pytest.mark.parametrize("weights", [None, [0.98]], ids=["balanced", "rare class"])
@pytest.mark.parametrize("n_rows", [257, 600, 12_000])
def test_linear_smo_converges_on_rows_sorted_by_class(n_rows, weights):
    X, y = make_classification(n_rows, 8, weights=weights, flip_y=0.05, random_state=3)
    X, y = X[np.argsort(y)], np.sort(y)
    fit = SVM("smo", kernel="linear")
    duals = [state.objective for state in fit.iterate(X, y)]
    assert np.diff(duals).min() > -1e-9
    assert fit.converged_
    assert fit.dual_ == pytest.approx(SVM("qp", kernel="linear").fit(X, y).dual_, rel=1e-4)


def test_linear_smo_makes_fewer_data_passes_than_working_sets(monkeypatch):
    X, y = make_classification(30_000, 20, n_informative=10, random_state=0)
    passes, evaluate_point = [], DualProblem.evaluate_point
    monkeypatch.setattr(DualProblem, "evaluate_point", lambda *args: passes.append(1) or evaluate_point(*args))
    fit = SVM("smo", kernel="linear").fit(scale(X), y)
    assert fit.converged_
    assert len(fit.support_) > 10_000
    assert len(passes) < 200  # max-violation selection would need about one pass per 12 support vectors


def test_linear_qp_allocates_no_gram_matrix():
    X, y = make_classification(10_000, 8, random_state=2)
    assert measure_peak_bytes(SVM("qp", kernel="linear"), X, y) < 10e6  # the Gram matrix would take 800 MB


def test_linear_qp_with_more_features_than_rows():
    X, y = make_classification(40, 300, random_state=3)
    fit = SVM("qp", kernel="linear").fit(X, y)
    np.testing.assert_allclose(fit.coef_, fit_libsvm(fit, X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("C", [1, 30, 1000])
def test_linear_qp_closes_duality_gap_on_unscaled_features(C):
    X, y = load_breast_cancer(return_X_y=True)
    fit = SVM("qp", kernel="linear", C=C).fit(X, y)
    w, beta = fit.coef_[0], fit.dual_coef_[0]
    primal = w @ w / 2 + C * np.maximum(1 - (2 * y - 1) * (X @ w + fit.intercept_), 0).sum()
    assert primal == pytest.approx(np.abs(beta).sum() - np.square(beta @ fit.support_vectors_).sum() / 2, rel=1e-3)
