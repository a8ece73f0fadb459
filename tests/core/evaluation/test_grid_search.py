import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.base import RegressorMixin

from bayes_core import InputError, sweep
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.splitting import RandomSplitter
from bayes_core.evaluation.grid_search import GridSearchResult, Trial
from tests.support.toy_model import Toy, generate_rows

X = generate_rows(means=(3, 3, 0, 0, 0), n_rows=500)
VI = Toy(method="vi")


def test_selects_smallest_adequate_model():
    result = sweep(VI, pd.DataFrame(X), n_means=np.array([5, 4, 3, 2, 1]))
    assert result.best_params == {"n_means": 2}
    assert type(result.best_params["n_means"]) is int
    assert result.reason.startswith("n_means = 2 ")
    assert list(result.scores.n_means) == [1, 2, 3, 4, 5]


def test_scores_match_direct_fit_to_training_rows():
    held_out = np.arange(500) < 100
    expected = Toy(2, method="vi").fit(X[100:]).held_out_scores(X[:100])
    row = sweep(VI, X, held_out=held_out, n_means=[2]).scores.iloc[0]
    assert (row.score, row.standard_error) == pytest.approx((expected.mean(), expected.std(ddof=1) / 10))


def test_small_data_is_cross_validated_and_rare_class_is_never_held_out(monkeypatch):
    calls = []
    monkeypatch.setattr(Toy, "held_out_scores", lambda self, X, y: calls.append((X, y)) or np.zeros(len(X)))
    y = np.repeat(["common", "rare", "other"], [50, 2, 10])
    sweep(VI, np.arange(62.0)[:, None], y, n_means=[1])
    assert sorted(np.concatenate([X[:, 0] for X, _ in calls])) == [*range(50), *range(52, 62)]
    assert [list(y).count("other") for _, y in calls] == [2] * 5


def test_paired_differences_detect_gain_despite_row_variance():
    rng = np.random.default_rng(0)
    baseline = rng.normal(0, 100, size=100)
    gains = [0, 1, 1.001]
    trials = {(index,): Trial(baseline + gain) for index, gain in enumerate(gains)}
    result = GridSearchResult(VI, {"n_means": (1, 2, 3)}, trials)
    assert (result.max_score_index, result.best_params) == ((2,), {"n_means": 2})
    assert "within one standard error" in result.reason


def test_reason_reports_selection_at_grid_boundary():
    assert "end of the range" in sweep(VI, X, n_means=[1, 2]).reason


def test_on_score_receives_each_partial_result():
    partial_results = []
    result = sweep(VI, X, on_score=partial_results.append, n_means=[1, 2, 3], width=[1.0, 30.0])
    assert [len(update.scores) for update in partial_results] == [1, 2, 3, 4, 5, 6]
    assert [update.finished for update in partial_results] == [False] * 5 + [True]
    assert result.best_params == {"n_means": 2, "width": 1.0}


def test_invalid_combination_is_reported_without_aborting():
    result = sweep(VI, X, n_means=[2, 9])
    assert result.best_params == {"n_means": 2}
    assert list(result.scores.note) == ["", "There are more means than columns."]


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (X, {}, "Name a parameter"),
        (X, {"K": [1]}, "no parameter called 'K'"),
        (X, {"n_means": 3}, "needs a list"),
        (X, {"n_means": []}, "needs a list"),
        (X, {"n_means": [8, 9]}, "more means than columns"),
        (X, {"n_means": [1], "held_out": np.arange(500)}, "True or False"),
        (X, {"n_means": [1], "y": [0, 1]}, "y has 2"),
        (X[:4], {"n_means": [1]}, "too few rows"),
    ],
)
def test_invalid_arguments_raise(data, arguments, message):
    with pytest.raises(InputError, match=message):
        sweep(VI, data, **arguments)


class PolynomialRegressor(RegressorMixin, Toy):
    """Least squares on the first `n_means` powers of column 0, with noise of sd 1."""

    def _create_steps(self, X, y, rng, options):
        self.coef_ = np.polyfit(X[:, 0], y, self.n_means)
        return super()._create_steps(np.zeros((len(X), self.n_means)), y, rng, options)

    def held_out_scores(self, X, y):
        return norm.logpdf(y, np.polyval(self.coef_, X[:, 0]))


class OrderedSplitter:
    """Holds out only rows that are later than all training rows."""

    def create_held_out_mask(self, n_rows, y=None):
        return np.arange(n_rows) >= 0.9 * n_rows

    def create_folds(self, n_rows, y=None):
        blocks = 4 * np.arange(n_rows) // n_rows
        return [(blocks < block, blocks == block) for block in (1, 2, 3)]


def record_splits(monkeypatch, estimator, y, **arguments):
    """Return the training and held-out row indices of each fit."""
    training, held_out, iterate = [], [], Toy.iterate

    def record_training(self, X, y, **options):
        training.append(X[:, 0].tolist())
        return iterate(self, X, y, **options)

    monkeypatch.setattr(Toy, "iterate", record_training)
    monkeypatch.setattr(
        type(estimator), "held_out_scores", lambda _, X, y: held_out.append(X[:, 0].tolist()) or X[:, 0]
    )
    sweep(estimator, np.arange(float(len(y)))[:, None], y, n_means=[1], **arguments)
    return list(zip(training, held_out, strict=True))


@pytest.mark.parametrize("n_rows", [100, 600])
def test_selects_polynomial_degree_for_numeric_target(n_rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, n_rows)
    result = sweep(PolynomialRegressor(method="vi"), x[:, None], rng.normal(3 * x**2), n_means=[1, 2, 3])
    assert result.best_params == {"n_means": 2}


@pytest.mark.parametrize(
    ("estimator", "y"),
    [(PolynomialRegressor(method="vi"), np.arange(60) // 2), (VI, np.linspace(0, 1, 60))],
    ids=["regressor with counts", "floats"],
)
def test_numeric_target_is_not_stratified(monkeypatch, estimator, y):
    expected = [np.flatnonzero(mask).tolist() for _, mask in RandomSplitter().create_folds(60)]
    assert [held_out for _, held_out in record_splits(monkeypatch, estimator, y)] == expected


@pytest.mark.parametrize(("n_rows", "bounds"), [(40, [(10, 20), (20, 30), (30, 40)]), (500, [(450, 500)])])
def test_dataset_splitter_determines_training_and_held_out_rows(monkeypatch, n_rows, bounds):
    splitter, rows = OrderedSplitter(), np.arange(n_rows)
    source, mask = Source("series", pd.DataFrame(index=rows)), splitter.create_held_out_mask(n_rows)
    dataset = Dataset(source, None, rows[:, None], ("time",), rows, mask, np.sin(rows), splitter=splitter)
    splits = record_splits(monkeypatch, PolynomialRegressor(method="vi"), dataset.y, splitter=dataset.splitter)
    assert splits == [(list(range(start)), list(range(start, stop))) for start, stop in bounds]


def test_held_out_mask_overrides_splitter(monkeypatch):
    splits = record_splits(monkeypatch, VI, np.zeros(8), held_out=np.arange(8) < 2, splitter=OrderedSplitter())
    assert splits == [([2, 3, 4, 5, 6, 7], [0, 1])]
