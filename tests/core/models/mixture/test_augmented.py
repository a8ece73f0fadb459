"""Heavy tails, shared covariances, overdispersed counts and missing values, against SciPy, enumeration and Geweke."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import special, stats
from sklearn.base import clone

from bayes_core import GaussianMixture, InputError, PoissonMixture
from bayes_core.models.mixture.inference import augmented
from bayes_core.models.mixture.inference.sampling import Trace
from bayes_core.models.mixture.tiled_matrix import TiledMatrix
from benchmarks.calibrate.mixture_extensions import CountSimulator, RobustSimulator
from tests.core.models.mixture.oracles import (
    ALPHA,
    Gaussian,
    compute_log_assignment_prior,
    compute_z_scores,
    make_blobs,
    make_counts,
)

SIMULATORS = [RobustSimulator("pooled"), RobustSimulator("tied"), RobustSimulator("diag"), CountSimulator()]
N_ROWS, N_STEPS, MAX_Z_SCORE = 6, 8_000, 4.5


def hide_values(X, share=0.15):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


def summarize_draw(simulator, parameters):
    """Return bounded statistics, so that batch means estimate their error."""
    quantities = simulator.extract_quantities({name: values[None] for name, values in parameters.items()}, None)
    values = np.concatenate(list(quantities.values()))
    return np.concatenate([np.tanh(values / 3), np.tanh(values / 3) ** 2])


def compute_geweke_z_score(simulator, estimator):
    """Alternate a sweep with resimulated rows, and compare the parameters with draws from the prior."""
    rng = np.random.default_rng(0)
    forward = np.array([summarize_draw(simulator, simulator.sample_parameters(rng)) for _ in range(N_STEPS // 2)])
    X = simulator.sample_rows(simulator.sample_parameters(rng), N_ROWS, rng)
    *_, state = estimator.set_params(method="gibbs", max_iter=1, random_state=0).iterate(X)
    model, statistics, parameters = state.model, state.sufficient_statistics.copy(), state.packed_parameters.copy()
    buffers = model.allocate_statistics(1), model.allocate_parameters(1), np.empty(1), np.empty((1, 0), np.uint8)
    chain, watch = [], np.empty(0, np.intp)
    for _ in range(N_STEPS):
        X = simulator.sample_rows(model.unpack_parameters(parameters), N_ROWS, rng)
        rows = augmented._prepare_rows(model, TiledMatrix.from_rows(X))
        augmented._update_rows(model.family, rows, statistics, parameters, rng, True, False)
        for iteration in (33, 34):  # the second sweep uses the first's over-relaxed assignments
            trace = Trace(iteration, *buffers)
            augmented._sweep_rows(model.family, model.concentration, rows, statistics, parameters, watch, rng, trace)
        chain.append(summarize_draw(simulator, model.unpack_parameters(parameters)))
    errors = forward.std(axis=0) / len(forward) ** 0.5
    return np.abs(compute_z_scores(chain, forward.mean(axis=0), errors, n_batches=20)).max()


@pytest.mark.parametrize("simulator", SIMULATORS, ids=repr)
def test_sweeps_preserve_the_joint(simulator):
    assert compute_geweke_z_score(simulator, simulator.build_estimator()) < MAX_Z_SCORE


@pytest.mark.parametrize(
    ("simulator", "error"), [(RobustSimulator("diag"), {"nu": 3.0}), (CountSimulator(), {"shape": 4.0})]
)
def test_wrong_prior_is_detected(simulator, error):
    assert compute_geweke_z_score(simulator, replace(simulator, **error).build_estimator()) > MAX_Z_SCORE


@pytest.mark.parametrize("covariance_type", ["full", "pooled", "tied", "diag"])
@pytest.mark.parametrize("df", [None, 4.5])
def test_log_likelihood_is_the_density_of_the_observed_values(covariance_type, df):
    X = hide_values(make_blobs([[0, 0, 0, 0], [3, 1, 0, 2]], 1, [20, 20])[0] @ np.triu(np.ones((4, 4))), 0.3)
    estimator = GaussianMixture(method="gibbs", covariance_type=covariance_type, tail_degrees_of_freedom=df, max_iter=3)
    *_, state = estimator.set_params(random_state=0).iterate(X)
    covariances = state.covariances if covariance_type != "diag" else state.covariances[:, None] * np.eye(4)
    expected = 0.0
    for row in X[~np.isnan(X).all(axis=1)]:
        seen, terms = ~np.isnan(row), []
        for mean, covariance in zip(state.means[:, seen], covariances[:, seen][:, :, seen], strict=True):
            density = (
                stats.multivariate_t(mean, covariance * (1 - 2 / df), df)
                if df
                else stats.multivariate_normal(mean, covariance)
            )
            terms.append(density.logpdf(row[seen]))
        expected += special.logsumexp(terms, b=state.weights)
    assert state.objective == pytest.approx(
        expected, abs=0.01 if covariance_type != "full" else 1e-5
    )  # but for the floor


def test_count_log_likelihood_matches_scipy():
    simulator, rng = CountSimulator(), np.random.default_rng(3)
    X = simulator.sample_rows(simulator.sample_parameters(rng), 40, rng) * [1, 1, 7]
    *_, state = simulator.build_estimator().set_params(method="gibbs", max_iter=5, random_state=0).iterate(X)
    rates, r, psi = (state.parameters[key][:, None] for key in ("rates", "dispersions", "zero_inflations"))
    sizes = r * X[:, 2:] / 7
    masses = psi * (X[:, :2] == 0) + (1 - psi) * stats.nbinom.pmf(X[:, :2], sizes, sizes / (sizes + rates * X[:, 2:]))
    assert state.objective == pytest.approx(np.log(state.weights @ np.nanprod(masses, axis=2)).sum(), abs=1e-5)


def test_gibbs_with_exposure_and_missing_counts_matches_enumeration():
    X = np.array([[0, 4, 1], [3, np.nan, 0.5], [9, 1, 2], [np.nan, 7, 3], [2, 2, 1], [1, 0, 0.2]])
    counts, exposures = np.nan_to_num(X[:, :2]), X[:, 2:] * ~np.isnan(X[:, :2])
    assignments, log_joints = np.array(list(product(range(2), repeat=6))), []
    for members in np.eye(2)[assignments].mT:
        shapes, rates = 2 + members @ counts, 0.6 + members @ exposures
        log_joints.append(
            (special.gammaln(shapes) - shapes * np.log(rates)).sum() + compute_log_assignment_prior(members.sum(1))
        )
    priors = {"shape_prior": 2, "rate_prior": 0.6, "weight_concentration_prior": ALPHA}
    estimator = PoissonMixture(method="gibbs", exposure=2, max_iter=20_000, random_state=0, **priors)
    labels = np.array([state.labels for state in estimator.iterate(X, watch=np.arange(6))])
    expected = special.softmax(log_joints) @ (assignments[:, 1:] == assignments[:, :1])
    assert np.abs(compute_z_scores(labels[:, 1:] == labels[:, :1], expected)).max() < MAX_Z_SCORE


def test_negative_binomial_elbo_with_one_cluster_is_the_evidence_at_its_dispersion():
    x = np.random.default_rng(0).negative_binomial(2, 0.2, 50)
    fit = PoissonMixture(1, family="negative-binomial", shape_prior=2, rate_prior=0.3, tol=1e-10).fit(x[:, None])
    r, p = fit.dispersions_[0, 0], np.linspace(0, 1, 20_001)[1:-1]
    log_joints = stats.nbinom.logpmf(x[:, None], r, 1 - p).sum(axis=0) + stats.beta.logpdf(p, 2, 0.3 * r + 1)
    log_prior = -0.5 * np.log(r) - r**-0.5
    assert fit.elbo_[-1] == pytest.approx(special.logsumexp(log_joints) - np.log(20_000) + log_prior, abs=1e-5)


def test_row_without_values_leaves_the_conjugate_elbo_and_posterior():
    X, family = make_blobs([[0, 0]], 1, [30])[0], Gaussian(2)
    complete, padded = (family.build_estimator(1, tol=1e-12).fit(rows) for rows in (X, np.r_[X, [[np.nan] * 2]]))
    np.testing.assert_allclose(padded.means_, complete.means_, atol=1e-6)
    assert 0 < complete.elbo_[-1] - padded.elbo_[-1] < 0.1  # q(x) ignores its dependence on μ and Λ


def test_heavy_tail_limit_has_the_conjugate_elbo():
    X, labels = make_blobs([[0, 0], [3, 1]], 1, [40, 30])
    estimator = Gaussian(2).build_estimator(2, init_params=labels, tol=1e-9)
    limit = clone(estimator).set_params(tail_degrees_of_freedom=1e6).fit(X)
    assert limit.elbo_[-1] == pytest.approx(estimator.fit(X).elbo_[-1], abs=1e-3)


def test_missing_at_random_does_not_bias_the_mean():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 4_000)
    X[X[:, 0] > 0, 1] = np.nan  # the complete rows' mean is −0.72
    for method in ("vi", "gibbs"):
        fit = GaussianMixture(1, method=method, max_iter=400, random_state=0).fit(X)
        assert fit.means_[0, 1] == pytest.approx(0, abs=0.08)
        assert fit.covariances_[0, 0, 1] == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "estimator",
    [
        GaussianMixture(3, covariance_type=kind, tail_degrees_of_freedom=df)
        for kind in ("full", "pooled", "tied", "diag")
        for df in (None, 4)
    ]
    + [
        PoissonMixture(3, family=family, zero_inflated=zeros)
        for family in ("poisson", "negative-binomial")
        for zeros in (False, True)
    ],
    ids=repr,
)
def test_elbo_never_falls(estimator, seed):
    X = hide_values(make_counts([[1, 9, 4], [6, 2, 30]], [60, 40], seed)[0] * (np.arange(100) % 3)[:, None])
    elbo = clone(estimator).set_params(init_params="random", max_iter=60, tol=0, random_state=seed).fit(X).elbo_
    assert elbo[-1] > elbo[0]
    assert np.diff(elbo).min() > -1e-7


@pytest.mark.parametrize("mixture", [GaussianMixture, PoissonMixture])
def test_textbook_fit_scores_a_new_row_with_missing_values(mixture):
    X = make_counts([[3, 30], [30, 3]], [200, 200])[0]
    fit, marginal = (mixture(random_state=0).fit(rows) for rows in (X, X[:, :1]))
    assert fit.predict([[30, np.nan], [np.nan, 30]]).tolist() == [1, 0]
    np.testing.assert_allclose(fit.predict_proba([[np.nan, np.nan]]), 0.5, atol=0.01)
    assert fit.score([[28, np.nan]]) == pytest.approx(marginal.score([[28]]), abs=0.03)


@pytest.mark.parametrize(
    ("make_counts_from", "expected"),
    [
        (lambda rng, means: rng.poisson(means), ("poisson", False)),
        (lambda rng, means: rng.poisson(rng.gamma(2, means / 2)), ("negative-binomial", False)),
        (lambda rng, means: rng.poisson(means) * (rng.random(means.shape) > 0.25), ("poisson", True)),
    ],
)
def test_automatic_count_model_is_the_generating_one(make_counts_from, expected):
    X = make_counts_from(np.random.default_rng(0), np.repeat([[4.0, 40, 8], [30, 5, 8]], 400, axis=0))
    fit = PoissonMixture(family="auto", zero_inflated="auto", init_params="search", random_state=0).fit(X)
    assert (fit.family_, any(fit.zero_inflated_)) == expected
    np.testing.assert_allclose(fit.rates_, [[4, 40, 8], [30, 5, 8]], rtol=0.15)


@pytest.mark.parametrize(
    "estimator", [GaussianMixture(covariance_type="tied"), PoissonMixture(zero_inflated=True)], ids=repr
)
def test_collapsed_gibbs_says_that_it_does_not_apply(estimator):
    X = np.arange(12.0).reshape(6, 2)
    with pytest.raises(InputError, match="applies only to the textbook model") as error:
        clone(estimator).set_params(method="cgs").fit(X)
    assert error.value.remedy.settings.items() >= {"keep_missing": False}.items()
