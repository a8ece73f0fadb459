import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss

from bayes_core import LogisticRegression
from bayes_core.errors import InputError
from bayes_core.features import likelihoods, shrinkage
from bayes_core.features.selection import fit_additive_terms, fit_pilot_classifier
from bayes_core.features.shrinkage import Group, ShrinkageModel


def make_rows(n_rows=2_000, seed=0):
    """Column 0 has a curve, 1 a line, and 2 and 3 only an interaction. The others are noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + 1.5 * np.tanh(X[:, 2]) * np.tanh(X[:, 3]), rng


class KnownNoise(likelihoods.Gaussian):
    def update_dispersion(self, predictors, n_parameters):
        pass


def compute_log_marginal(y, *weighted_designs):
    covariance = np.eye(len(y)) + shrinkage._INTERCEPT_VARIANCE + sum(v * D.T @ D for v, D in weighted_designs)
    return stats.multivariate_normal(cov=covariance).logpdf(y)


def test_group_variance_maximises_the_exact_marginal_likelihood_with_its_prior():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(5, 80))
    likelihood = KnownNoise(rng.normal(size=5) @ design + rng.normal(size=80))
    model = ShrinkageModel(likelihood, 80)
    model.add_groups([Group(design, 0.25)])

    def compute_objective(log_variance):  # with the scaled inverse chi-squared prior, as a density of log τ²
        variance = np.exp(log_variance)
        return -compute_log_marginal(likelihood.y, (variance, design)) + 0.5 * (log_variance + 0.25**2 / variance)

    expected = np.exp(optimize.minimize_scalar(compute_objective, bounds=(-8, 3), method="bounded").x)
    assert model.variances[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("margin", "expected"), [(0.01, [0]), (-0.01, [])])
def test_a_group_is_selected_exactly_when_its_posterior_odds_exceed_one(margin, expected):
    rng = np.random.default_rng(0)
    present = rng.normal(size=(2, 60))
    candidate = rng.normal(size=(3, 60)) + present[0]
    likelihood = KnownNoise(present[0] + candidate[0] + rng.normal(size=60))
    model = ShrinkageModel(likelihood, 60)
    model.add_groups([Group(present, 0.25)])
    base = (model.variances[0], present)
    marginals = [compute_log_marginal(likelihood.y, base, (sd**2, candidate)) for sd in 0.5 * shrinkage._TRIAL_SDS]
    log_factor = np.log(np.mean(np.exp(marginals - compute_log_marginal(likelihood.y, base))))
    assert model.select_groups([Group(candidate, 0.5, margin - log_factor)], 1, 10) == expected


@pytest.mark.parametrize(("outcome", "n_values"), [("class", 2), ("class", 3), ("number", 9), ("count", 9)])
def test_likelihood_gradient_matches_finite_differences(outcome, n_values):
    rng = np.random.default_rng(0)
    likelihood = likelihoods.create_likelihood(outcome, np.arange(9) % n_values, rng.normal(size=9))
    point = rng.normal(size=(likelihood.n_predictors, 9))
    expected = optimize.approx_fprime(point.ravel(), lambda x: likelihood.differentiate(x.reshape(-1, 9))[0])
    np.testing.assert_allclose(likelihood.differentiate(point).gradient.ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["two classes", "three classes", "number", "count"])
def test_selection_finds_the_curve_and_the_interaction(kind):
    X, predictor, rng = make_rows()
    noisy, offset = predictor + rng.logistic(size=len(X)), rng.normal(size=len(X))
    outcome, y = {
        "two classes": ("class", (noisy > 0).astype(int)),
        "three classes": ("class", np.digitize(noisy, [-1, 1])),
        "number": ("number", 1e6 * noisy),
        "count": ("count", rng.poisson(np.exp(predictor + offset) * rng.gamma(2, 0.5, len(X))).astype(float)),
    }[kind]
    basis = fit_additive_terms(X, y, outcome, offset=offset).basis
    assert basis.curved_columns[0] == 0
    assert basis.interacting_columns[0] == (2, 3)
    assert fit_additive_terms(X, y, outcome, offset=offset, flexibility="curves").basis.interacting_columns == []
    assert fit_additive_terms(X, y, outcome, offset=offset, flexibility="straight").is_linear


def test_straight_data_rarely_gets_a_curve_or_an_interaction():
    added = 0
    for seed in range(10):
        X, _, rng = make_rows(1_000, seed)
        basis = fit_additive_terms(X, (X[:, 0] + rng.logistic(size=1_000) > 0).astype(int), "class").basis
        added += len(basis.curved_columns) + len(basis.interacting_columns) if basis else 0
    assert added <= 10  # 5% of the 210 candidates


@pytest.mark.parametrize("method", ["vi-full", "gibbs"])
def test_additive_model_nears_the_true_probabilities_in_any_units_and_after_restoring(method):
    X, predictor, rng = make_rows(3_000)
    y, truth = rng.random(3_000) < expit(predictor), expit(predictor[2_000:])
    model = LogisticRegression(method, features="additive", max_iter=300, random_state=0).fit(X[:2_000], y[:2_000])
    straight = LogisticRegression(random_state=0).fit(X[:2_000], y[:2_000])
    probabilities = model.predict_proba(X[2_000:])
    error, straight_error = (np.mean((each.predict_proba(X[2_000:])[:, 1] - truth) ** 2) for each in (model, straight))
    assert error < straight_error / 5
    np.testing.assert_array_equal(clone(model).restore(model.snapshot()).predict_proba(X[2_000:]), probabilities)
    if method == "vi-full":
        rescaled = clone(model).fit(1e6 * X[:2_000] + 5, y[:2_000])
        np.testing.assert_allclose(rescaled.predict_proba(1e6 * X[2_000:] + 5), probabilities, atol=1e-6)


def test_pilot_scores_match_the_full_fit_when_groups_are_out_of_column_order():
    X, predictor, rng = make_rows()
    y, groups = (predictor + rng.logistic(size=len(X)) > 0).astype(int), (5, 3, 4, 1, 0, 2)
    model = LogisticRegression(features="additive", column_groups=groups, random_state=0).fit(X, y)
    pilot_loss = -fit_pilot_classifier(X, y, groups).score_rows(X, y).mean()
    assert pilot_loss == pytest.approx(log_loss(y, model.predict_proba(X)), abs=0.002)


@pytest.mark.parametrize("n_rows", [2, 5, 200])
def test_constant_duplicate_and_separating_columns_give_a_finite_fit(n_rows):
    x = np.arange(n_rows, dtype=float)
    X, y = np.column_stack([x, x, np.ones(n_rows), x == 0]), x >= n_rows / 2
    model = LogisticRegression(features="additive", random_state=0).fit(X, y)
    assert model.predict_proba(X)[-1, 1] > model.predict_proba(X)[0, 1]


def test_invalid_parameters_and_damaged_curves_raise():
    X, predictor, _ = make_rows(300)
    for parameters in {"flexibility": "wavy"}, {"column_groups": (0, 1)}, {"threshold": 2}:
        with pytest.raises(InputError, match=next(iter(parameters))):
            LogisticRegression(features="additive", **parameters).fit(X, predictor > 0)
    model = LogisticRegression(features="additive").fit(X, predictor > 0)
    with pytest.raises(InputError, match="damaged"):
        clone(model).restore(model.snapshot() | {"terms_basis_factors": model.terms_.basis.factors + 6})
