"""The estimators' API, defaults, edge cases and checks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from bayes_core import CountRegression, InputError, LinearRegression, diagnose, sweep
from bayes_core.models.regression.warm_up import warm_up
from bayes_core.predictive import judge_check

MODELS = [
    *(LinearRegression(method, random_state=0) for method in ("gibbs", "vi", "exact")),
    *(LinearRegression(method, noise="student-t", random_state=0) for method in ("gibbs", "vi")),
    *(CountRegression(method, random_state=0) for method in ("gibbs", "vi")),
    *(CountRegression(method, family="poisson", random_state=0) for method in ("gibbs", "vi")),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def make_counts(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, rng.poisson(np.exp(1.5 + X @ [0.4, -0.3, 0]) * rng.gamma(4, 0.25, n_rows))


def list_failed_checks(model, X, y):
    checks = model.fit(X, y).run_predictive_checks(X, y, list("abcdef")[: X.shape[1]], np.random.default_rng(0))
    return {check.statistic: check.advice for check in checks if not judge_check(check).healthy}


def test_warm_up_runs():
    warm_up()


@pytest.mark.parametrize("method", ["gibbs", "vi", "exact"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_sklearn_estimator_checks_pass(method):
    check_estimator(LinearRegression(method, max_iter=20))


def test_default_fit_converges(model):
    assert diagnose(model, *make_counts()).converged


def test_default_prior_is_invariant_to_the_units_of_the_columns(model):
    (X, y), scales, shifts = make_counts(), np.array([1e6, 1e-6, 1.0]), np.array([0, 0, 1e6])
    variant = clone(model).fit(X * scales + shifts, y)
    np.testing.assert_allclose(variant.coef_ * scales, model.fit(X, y).coef_, atol=1e-4)


def test_iterate_resume_pickle_and_snapshot_do_not_change_results(model):
    X, y = make_counts()
    reference = clone(model).set_params(max_iter=300, features="polynomial", degree=2).fit(X, y)
    iterated = clone(reference)
    states = list(iterated.iterate(X, y, updates=True))
    variants = [iterated, pickle.loads(pickle.dumps(reference)), clone(reference).restore(reference.snapshot())]
    if model.method != "exact":
        variants.append(clone(reference).set_params(max_iter=1).fit(X, y))
        list(variants[-1].resume(X, y, n_iter=299))
    for variant in variants:
        pd.testing.assert_frame_equal(variant.row_results(X), reference.row_results(X), check_exact=True)
        np.testing.assert_array_equal(variant.coef_, reference.coef_)
    expected = ["weights"] if getattr(model, "family", "") == "poisson" else ["weights", "precision"]
    updates = [state.update for state in states if state.iteration == 1]
    assert updates == (["observe"] if model.method == "exact" else expected)


def test_degenerate_columns_and_extreme_outcomes_give_finite_results(model):
    X, y = make_counts(40)
    datasets = [
        (np.column_stack([X, X[:, 0], np.full(40, 0.1)]), y),
        (X[:4, :1], [2, 3, 4, 100_000]),
        (X, np.zeros(40)),
        (X[:1], y[:1]),
        (np.random.default_rng(0).normal(size=(10, 30)), y[:10]),
        (np.vstack([X[1:], [1e6, 0, 0]]), y),
        (X, y * 10**9),
        (np.column_stack([y, y]), y),
    ]
    for data in datasets:
        fit = clone(model).set_params(max_iter=200).fit(*data)
        results = fit.row_results(data[0]).to_numpy()
        assert np.isfinite(results).all() and np.isfinite(fit.held_out_scores(*data)).all()
        assert (results[:, 1] <= results[:, 2]).all() and np.isfinite(fit.objective_).all()


@pytest.mark.parametrize("model", MODELS[:5], indirect=True, ids=repr)
def test_tiny_noise_is_recovered_beside_a_large_signal(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    model.fit(X, 1e9 + X @ [1e6, -1e6] + rng.normal(size=100))
    assert 0.7 < model.noise_sd_ < 1.2
    np.testing.assert_allclose(model.coef_, [1e6, -1e6], atol=0.4)


@pytest.mark.parametrize("method", ["gibbs", "vi"])
@pytest.mark.parametrize("outlier", [30, 1e6])
def test_student_t_noise_ignores_outliers_that_bend_a_gaussian_fit(method, outlier):
    x = np.linspace(0, 1, 60)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.1, 60)
    y[-3:] -= outlier
    robust = LinearRegression(method, noise="student-t", random_state=0).fit(x[:, None], y)
    assert robust.coef_[0] == pytest.approx(2, abs=0.15) and robust.noise_sd_ < 0.15
    assert LinearRegression(method, random_state=0).fit(x[:, None], y).coef_[0] < 0


@pytest.mark.parametrize("method", ["gibbs", "vi"])
def test_a_known_student_t_scale_stays_fixed(method):
    X, y = make_counts()
    inferred = LinearRegression(method, noise="student-t", random_state=0).fit(X, y)
    known = clone(inferred).set_params(noise_sd=inferred.noise_sd_).fit(X, y)
    np.testing.assert_allclose(known.posterior()["noise_sd"], inferred.noise_sd_)
    assert (abs(known.coef_ - inferred.coef_) < 0.2 * inferred.posterior()["coef"].std(axis=0)).all()


def test_a_rare_category_without_counts_mixes_and_gets_a_low_rate():
    X, y = make_counts(400)
    X[:, 2], y[:8] = np.arange(400) < 8, 0
    diagnosis = diagnose(CountRegression(random_state=0), X, y)
    assert diagnosis.converged and -12 < diagnosis.best.coef_[2] < -3


def test_exposure_is_named_in_a_data_frame_and_scales_predictions():
    X, y = make_counts()
    frame = pd.DataFrame(X, columns=["a", "years", "c"]).assign(years=2.0)
    model = CountRegression("vi", exposure_column="years").fit(frame, y)
    np.testing.assert_allclose(model.predict(frame.assign(years=6.0)), 3 * model.predict(frame))
    assert model.get_term_names(list(frame)) == ["a", "c"]
    with pytest.raises(InputError, match="exposure is 0 in row 1"):
        model.predict(frame.assign(years=0.0))


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (CountRegression(), [1, -2, 3], "-2 in row 2"),
        (CountRegression(), [1, 2, 3.5], "3.5 in row 3"),
        (CountRegression(family="binomial"), [1, 2, 3], "family must be one of"),
        (CountRegression(exposure_column=2), [1, 2, 3], "exposure_column must be"),
        (LinearRegression(), [1, np.nan, 3], "NaN"),
        (LinearRegression(), ["a", "b", "c"], "float"),
        (LinearRegression(noise_sd=0), [1, 2, 3], "noise_sd must be"),
        (LinearRegression(noise_prior=(1, -1)), [1, 2, 3], "noise_prior must be"),
        (LinearRegression(degree=0), [1, 2, 3], "degree must be"),
        (LinearRegression("exact", noise="student-t"), [1, 2, 3], "no exact posterior"),
    ],
)
def test_invalid_input_is_named(estimator, y, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(np.arange(1.0, 7).reshape(3, 2), y)


def test_a_damaged_snapshot_is_rejected():
    model = CountRegression("vi").fit(*make_counts())
    arrays = model.snapshot()
    for damage in {"draws": arrays["draws"][:, 1:]}, {"n_columns": np.array(4)}, {"mean": arrays["mean"] * np.nan}:
        with pytest.raises(InputError, match="damaged"):
            clone(model).restore(arrays | damage)


def test_exact_method_uses_every_row_whatever_max_iter():
    X, y = make_counts(500)
    short, full = (LinearRegression("exact", max_iter=max_iter).fit(X, y) for max_iter in (3, None))
    assert short.converged_ and short.n_iter_ == 3 and 50 < full.n_iter_ < 70
    np.testing.assert_array_equal(short.coef_, full.coef_)
    assert diagnose(full, X, y).verdict.headline == "This is the exact posterior."
    states = full.iterate(X, y)
    assert [next(states).n_rows for _ in range(3)] == [0, 1, 2]
    states.close()
    assert not diagnose(full, X, y).converged


@pytest.mark.parametrize("estimator", [LinearRegression, CountRegression])
def test_a_missed_curve_and_interaction_fail_the_check_and_additive_terms_find_them(estimator):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1_000, 4))
    eta = 1 + np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2]
    y = rng.poisson(np.exp(eta)) if estimator is CountRegression else rng.normal(eta, 0.5)
    failures = list_failed_checks(estimator("vi", random_state=0), X, y)
    assert "“a”" in failures["Curve left in the errors"]
    assert "“b” and “c”" in failures["Interaction left in the errors"]
    additive = estimator("vi", features="additive", random_state=0)
    assert not list_failed_checks(additive, X, y)
    assert 0 in additive.terms_.basis.curved_columns and (1, 2) in additive.terms_.basis.interacting_columns
    search = sweep(additive, X, y, flexibility=["straight", "curves", "interactions"])
    assert search.best_params == {"flexibility": "interactions"}


def test_checks_notice_the_wrong_noise_and_pass_the_right_one():
    (X, counts), rng = make_counts(800), np.random.default_rng(1)
    assert "Spread around the predictions" in list_failed_checks(CountRegression("vi", family="poisson"), X, counts)
    assert not list_failed_checks(CountRegression("vi", random_state=0), X, counts)
    heavy_tailed = X[:, 0] + rng.standard_t(4, 800)
    assert "Largest errors against typical ones" in list_failed_checks(LinearRegression("vi"), X, heavy_tailed)
    assert not list_failed_checks(LinearRegression("vi", noise="student-t", random_state=0), X, heavy_tailed)
    failures = list_failed_checks(LinearRegression("vi"), X, np.exp(0.5 * X[:, 0] + rng.normal(0, 0.5, 800)))
    assert {"Skew of the errors", "Errors of high predictions against low ones"} <= set(failures)
