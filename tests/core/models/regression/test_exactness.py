"""Each algorithm against closed forms, brute-force quadrature and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from arviz_stats.base import array_stats
from scipy import special, stats
from sklearn.base import clone
from statsmodels.miscmodels.tmodel import TLinearModel

from bayes_core import CountRegression, LinearRegression

PRIOR_VARIANCE, NOISE_PRIOR = 1.5, (2.0, 1.0)
X_SMALL = np.array([-1.2, -0.7, -0.1, 0.3, 0.4, 0.9, 1.3, 1.8, 2.0, 2.4])
EXPOSURES = np.array([1, 2, 0.5, 1, 3, 1, 0.5, 2, 1, 1])
NUMBERS = np.array([-0.9, -0.2, 0.4, 0.1, 4.5, 1.2, 0.9, 2.1, 1.7, 2.6])
COUNTS = np.array([0, 1, 0, 0, 9, 1, 4, 3, 14, 6.0])
TEXTBOOK = {"prior_variance": PRIOR_VARIANCE, "standardize": False, "random_state": 0}
LIKELIHOODS = ["gaussian", "student-t", "poisson", "negative-binomial"]


def fit_small(likelihood, method, **parameters):
    if likelihood in ("gaussian", "student-t"):
        model = LinearRegression(method, noise=likelihood, noise_prior=NOISE_PRIOR, **TEXTBOOK, **parameters)
        data = X_SMALL[:, None], NUMBERS
    else:
        model = CountRegression(method, family=likelihood, exposure_column=1, **TEXTBOOK, **parameters)
        data = np.column_stack([X_SMALL, EXPOSURES]), COUNTS
    return model.fit(*data), data


def compute_log_likelihoods(likelihood, parameters):
    """Return SciPy's log density of each row, shape (n_points, n_rows), for (slope, intercept, φ) triples."""
    eta, phi = parameters[:, :1] * X_SMALL + parameters[:, 1:2], parameters[:, 2:]
    if likelihood == "gaussian":
        return stats.norm.logpdf(NUMBERS, eta, np.exp(-phi / 2))
    if likelihood == "student-t":
        return stats.t.logpdf(NUMBERS, 4, eta, np.exp(-phi / 2))
    means = EXPOSURES * np.exp(eta)
    if likelihood == "poisson":
        return stats.poisson.logpmf(COUNTS, means)
    return stats.nbinom.logpmf(COUNTS, np.exp(phi), 1 / (1 + means * np.exp(-phi)))


def compute_log_joint(likelihood, parameters):
    log_prior, phi = stats.norm.logpdf(parameters[:, :2], 0, PRIOR_VARIANCE**0.5).sum(axis=1), parameters[:, 2]
    if likelihood == "negative-binomial":
        log_prior += stats.norm.logpdf(-phi, -1, 2.5)
    elif likelihood != "poisson":
        log_prior += stats.gamma.logpdf(np.exp(phi), NOISE_PRIOR[0], scale=1 / NOISE_PRIOR[1]) + phi
    return log_prior + compute_log_likelihoods(likelihood, parameters).sum(axis=1)


@pytest.fixture(scope="module", params=LIKELIHOODS)
def quadrature(request):
    """Return the likelihood, grid points, their posterior masses and the log evidence."""
    likelihood, axis = request.param, np.linspace(-3.5, 3.5, 71)
    phis = {"poisson": np.zeros(1), "negative-binomial": np.linspace(-5, 13, 46)}.get(
        likelihood, np.linspace(-4, 4, 41)
    )
    points = np.stack(np.meshgrid(axis + 0.7, axis, phis), axis=-1).reshape(-1, 3)
    log_masses = compute_log_joint(likelihood, points) + np.log(0.1**2 * (np.diff(phis)[0] if len(phis) > 1 else 1))
    return likelihood, points, special.softmax(log_masses), special.logsumexp(log_masses)


def test_gibbs_moments_log_joint_and_scores_match_quadrature(quadrature):
    likelihood, points, masses, _ = quadrature
    model, data = fit_small(likelihood, "gibbs", max_iter=20_000)
    draws, size = model.get_parameter_draws(20_000), 2 if likelihood == "poisson" else 3
    for power in 1, 2:
        values = draws[:, :size] ** power
        errors = values.std(axis=0) / np.sqrt(array_stats.ess(values.T[:, None], method="mean"))
        assert (abs(values.mean(axis=0) - masses @ points[:, :size] ** power) < 4 * errors).all()
    np.testing.assert_allclose(model.objective_[-50:], compute_log_joint(likelihood, draws[-50:]), atol=1e-8)
    densities = np.exp(compute_log_likelihoods(likelihood, points))
    expected = masses @ densities
    errors = np.sqrt((masses @ densities**2 - expected**2) / 1_000)
    assert (abs(np.exp(model.held_out_scores(*data)) - expected) < 4 * errors).all()


def test_elbo_rises_to_a_close_lower_bound_of_the_evidence(quadrature):
    likelihood, points, masses, log_evidence = quadrature
    model, _ = fit_small(likelihood, "vi")
    assert model.converged_ and (np.diff(model.elbo_) > -1e-9).all()
    assert log_evidence - 1 < model.elbo_[-1] < log_evidence
    means = masses @ points[:, :2]
    assert (abs([*model.coef_, model.intercept_] - means) < 0.2 * np.sqrt(masses @ points[:, :2] ** 2 - means**2)).all()


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_elbo_equals_its_monte_carlo_estimate(likelihood):
    q = (model := fit_small(likelihood, "vi")[0]).q_
    draws, factor = q.transform_noise(np.random.default_rng(0).standard_normal((50_000, 3))), q.log_precision
    log_q = stats.multivariate_normal.logpdf(draws[:, :2], q.weights, q.covariance)
    if likelihood == "gaussian":
        log_q += stats.gamma.logpdf(np.exp(draws[:, 2]), factor.shape, scale=1 / factor.rate) + draws[:, 2]
    elif likelihood != "poisson":
        log_q += stats.norm.logpdf(draws[:, 2], factor.mean, factor.sd)
    terms = compute_log_joint(likelihood, draws) - log_q
    assert model.elbo_[-1] == pytest.approx(terms.mean(), abs=4 * stats.sem(terms))


@pytest.mark.parametrize("quadrature", ["gaussian"], indirect=True)
def test_exact_posterior_matches_quadrature(quadrature):
    _, points, masses, log_evidence = quadrature
    model, _ = fit_small("gaussian", "exact")
    assert model.objective_[-1] == pytest.approx(log_evidence, abs=1e-4)
    np.testing.assert_allclose(model.q_.mean, masses @ points, atol=1e-4)
    np.testing.assert_allclose(model.q_.covariance, np.cov(points[:, :2].T, aweights=masses, ddof=0), atol=1e-4)
    draws = model.get_parameter_draws(40_000)
    np.testing.assert_allclose(draws.std(axis=0) ** 2, masses @ points**2 - (masses @ points) ** 2, rtol=0.05)


def test_known_noise_gives_the_textbook_posterior_after_every_row():
    design, sd = np.column_stack([X_SMALL, np.ones(10)]), 0.7
    model = LinearRegression("exact", noise_sd=sd, **TEXTBOOK)
    states = list(model.iterate(X_SMALL[:, None], NUMBERS))
    assert [state.n_rows for state in states] == list(range(11))
    for n, state in enumerate(states):
        covariance = np.linalg.inv(design[:n].T @ design[:n] / sd**2 + np.eye(2) / PRIOR_VARIANCE)
        mean = covariance @ design[:n].T @ NUMBERS[:n] / sd**2
        np.testing.assert_allclose(state.q.covariance, covariance, atol=1e-12)
        np.testing.assert_allclose(state.parameters[:2], mean, atol=1e-12)
        if n:
            marginal = PRIOR_VARIANCE * design[:n] @ design[:n].T + sd**2 * np.eye(n)
            assert state.objective == pytest.approx(stats.multivariate_normal.logpdf(NUMBERS[:n], cov=marginal))
    variational = clone(model).set_params(method="vi").fit(X_SMALL[:, None], NUMBERS)
    assert variational.elbo_[-1] == pytest.approx(model.objective_[-1])
    chain = clone(model).set_params(method="gibbs").fit(X_SMALL[:, None], NUMBERS).get_parameter_draws(2_000)
    assert (abs(chain[:, :2].mean(axis=0) - mean) < 4 * np.sqrt(np.diag(covariance) / len(chain))).all()
    np.testing.assert_allclose(chain[:, :2].var(axis=0), np.diag(covariance), rtol=4 * np.sqrt(2 / len(chain)))


def make_columns(n_rows, rng):
    standard = rng.normal(size=(n_rows, 3)) + rng.normal(size=(n_rows, 1))
    return standard, standard * [1, 1e3, 1e-3] + [5, 1e6, 0]


def assert_matches(model, estimates, errors):
    """Compare the intercept and coefficients with maximum likelihood. 1,000 draws give errors of about 0.04 sd."""
    draws = model.posterior()
    assert (abs([model.intercept_, *model.coef_] - estimates) < 0.2 * errors).all()
    np.testing.assert_allclose([draws["intercept"].std(), *draws["coef"].std(axis=0)], errors, rtol=0.13)


@pytest.mark.parametrize("method", ["gibbs", "vi", "exact"])
def test_linear_regression_matches_least_squares_and_its_prediction_intervals(method):
    rng = np.random.default_rng(0)
    standard, X = make_columns(60, rng)
    y = 1e4 + 50 * (standard @ [1, -0.5, 0] + rng.normal(size=60))
    model, ols = LinearRegression(method, random_state=0).fit(X, y), sm.OLS(y, sm.add_constant(X)).fit(method="qr")
    assert_matches(model, ols.params, ols.bse)
    assert model.noise_sd_ == pytest.approx(ols.scale**0.5, rel=0.03)
    new_rows = make_columns(20, rng)[1]
    expected = ols.get_prediction(sm.add_constant(new_rows)).conf_int(obs=True)
    np.testing.assert_allclose(model.predict_interval(new_rows), expected, atol=0.02 * np.diff(expected).mean())


@pytest.mark.parametrize("method", ["gibbs", "vi"])
def test_student_t_regression_matches_statsmodels(method):
    rng = np.random.default_rng(0)
    X = make_columns(1_000, rng)[0]
    y = 2 + X @ [1, -0.5, 0] + rng.standard_t(4, 1_000)
    reference = TLinearModel(y, sm.add_constant(X), fix_df=4).fit(method="bfgs", disp=False)
    model = LinearRegression(method, noise="student-t", random_state=0).fit(X, y)
    assert_matches(model, reference.params[:4], reference.bse[:4])
    assert model.noise_sd_ == pytest.approx(reference.params[-1], abs=0.25 * reference.bse[-1])


@pytest.mark.parametrize("method", ["gibbs", "vi"])
@pytest.mark.parametrize("family", ["poisson", "negative-binomial"])
def test_count_regression_with_an_exposure_matches_statsmodels(family, method):
    rng = np.random.default_rng(1)
    X, exposures = make_columns(1_500, rng)[0], rng.uniform(10, 500, 1_500)
    means = exposures * np.exp(-4 + X @ [0.4, -0.3, 0])
    y = rng.poisson(means * (1 if family == "poisson" else rng.gamma(2, 0.5, 1_500)))
    peer = sm.Poisson if family == "poisson" else sm.NegativeBinomial
    reference = peer(y, sm.add_constant(X), exposure=exposures).fit(maxiter=200, disp=False)
    data = np.column_stack([X, exposures])
    model = CountRegression(method, family=family, exposure_column=-1, random_state=0).fit(data, y)
    assert_matches(model, reference.params[:4], reference.bse[:4])
    np.testing.assert_allclose(model.predict(data), reference.predict(), rtol=0.02)
    if family == "poisson":
        assert model.dispersion_ == 0
    else:
        assert model.dispersion_ == pytest.approx(reference.params[-1], abs=0.3 * reference.bse[-1])
        assert model.posterior()["dispersion"].std() == pytest.approx(reference.bse[-1], rel=0.13)
        size = 1 / reference.params[-1]
        expected = stats.nbinom.ppf([[0.025], [0.975]], size, size / (size + reference.predict())).T
        np.testing.assert_allclose(model.predict_interval(data), expected, rtol=0.03, atol=1)
