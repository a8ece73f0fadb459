import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from bayes_core.evaluation.classification import compute_wilson_interval, evaluate_classifier


def make_train_test_split(n_classes, n_rows=600):
    X, y = make_classification(n_rows, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=0)
    return X[::2], 5 * y[::2], X[1::2], 5 * y[1::2]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_metrics_match_sklearn(n_classes):
    X_train, y_train, X, y = make_train_test_split(n_classes)
    model = LogisticRegression().fit(X_train, y_train)
    result, probabilities = evaluate_classifier(model, X, y, y_train), model.predict_proba(X)
    np.testing.assert_array_equal(result.confusion_matrix, metrics.confusion_matrix(y, model.predict(X)))
    assert result.accuracy == pytest.approx(model.score(X, y))
    assert result.log_loss == pytest.approx(metrics.log_loss(y, probabilities))
    expected_auc = metrics.roc_auc_score(y, probabilities[:, 1] if n_classes == 2 else probabilities, multi_class="ovr")
    assert np.mean([curve.auc for curve in result.roc_curves]) == pytest.approx(expected_auc)


def test_classifier_without_predict_proba_has_no_log_loss_or_calibration():
    X_train, y_train, X, y = make_train_test_split(2)
    model = RidgeClassifier().fit(X_train, y_train)
    result = evaluate_classifier(model, X, y, y_train)
    assert result.log_loss is result.calibration is None
    assert result.roc_curves[0].auc == pytest.approx(metrics.roc_auc_score(y, model.decision_function(X)))


def test_baselines_use_training_labels_and_absent_classes_have_no_roc_curve():
    y_train = np.array([0, 1, 1, 1, 2])
    model = LogisticRegression().fit(y_train[:, None], y_train)
    result = evaluate_classifier(model, np.array([[0], [0], [0], [1]]), np.array([0, 0, 0, 1]), y_train)
    assert result.baseline_accuracy == 0.25
    assert result.baseline_log_loss == pytest.approx(-np.log([0.2, 0.2, 0.2, 0.6]).mean())
    assert [curve.class_index for curve in result.roc_curves] == [0, 1]


def test_calibration_shows_overconfidence():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000, 1))
    y = (X[:, 0] + rng.logistic(size=len(X)) > 0).astype(int)
    model = LogisticRegression().fit(X, y)
    calibrated, overconfident = (evaluate_classifier(model, factor * X, y, y).calibration for factor in (1, 3))
    assert ((calibrated.low < calibrated.predicted) & (calibrated.predicted < calibrated.high)).sum() >= 8
    assert overconfident.predicted[-1] > overconfident.high[-1] and overconfident.predicted[0] < overconfident.low[0]


@pytest.mark.parametrize("successes", [0, 7, 20])
def test_wilson_interval_matches_scipy(successes):
    expected = stats.binomtest(successes, 20).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, 20) == pytest.approx(tuple(expected), abs=1e-6)
