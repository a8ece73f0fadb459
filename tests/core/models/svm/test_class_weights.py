import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from bayes_core import SVM
from bayes_core.errors import InputError


def make_rows(n_classes):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(n_classes), [370, 30, 60][:n_classes])
    return rng.normal(size=(len(y), 3)) + np.eye(3)[y] * 0.7, y


@pytest.mark.parametrize("method", ["qp", "smo"])
@pytest.mark.parametrize(
    ("kernel", "n_classes", "weights"), [("linear", 2, "balanced"), ("rbf", 3, "balanced"), ("rbf", 2, {1: 5.0})]
)
def test_weighted_fit_matches_libsvm(method, kernel, n_classes, weights):
    X, y = make_rows(n_classes)
    parameters = {"kernel": kernel, "gamma": 0.3, "class_weight": weights, "tol": 1e-6}
    model, peer = SVM(method, **parameters).fit(X, y), SVC(**parameters).fit(X, y)
    assert model.converged_
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-3)
    at_bound = np.isclose(np.abs(peer.dual_coef_), peer.class_weight_[y[peer.support_]]).any(axis=0)
    assert set(model.support_[model.inside_margin_]) == set(peer.support_[at_bound])


def test_balanced_weights_find_the_rare_class_and_score_by_balanced_accuracy():
    X, y = make_rows(2)
    assert not SVM("qp", kernel="linear").fit(X, y).predict(X).any()
    model = SVM("qp", kernel="linear", class_weight="balanced").fit(X, y)
    restored = clone(model).restore(model.snapshot_for_scoring())
    assert restored.predict(X)[y == 1].mean() > 0.5
    assert restored.held_out_scores(X, y).mean() == pytest.approx(balanced_accuracy_score(y, model.predict(X)))


@pytest.mark.parametrize("parameters", [{"class_weight": "equal"}, {"class_weight": {0: 0}}, {"threshold": 0.5}])
def test_invalid_parameters_raise(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        SVM(**parameters).fit(*make_rows(3))
