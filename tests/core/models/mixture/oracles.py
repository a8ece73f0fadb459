"""Reference formulas in SciPy that share no code with the models, and their fixed priors."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special, stats

from bayes_core import GaussianMixture, PoissonMixture

METHODS = ("gibbs", "cgs", "vi")
SAMPLERS = ("gibbs", "cgs")
ALPHA = 0.8


@dataclass(frozen=True)
class Gaussian:
    n_features: int
    beta = 0.4

    @property
    def mean(self):
        return np.linspace(0.5, -1, self.n_features)

    @property
    def nu(self):
        return self.n_features + 3.5

    @property
    def scale(self):
        return np.diag(np.linspace(1, 2, self.n_features)) + 0.6

    def build_estimator(self, n_components, **settings):
        priors = {"mean_prior": self.mean, "mean_precision_prior": self.beta, "covariance_prior": self.scale}
        priors |= {"degrees_of_freedom_prior": self.nu, "weight_concentration_prior": ALPHA}
        return GaussianMixture(n_components, **(priors | settings))

    def compute_posterior(self, X):
        beta = self.beta + len(X)
        mean = (self.beta * self.mean + X.sum(axis=0)) / beta
        scale = self.scale + X.T @ X + self.beta * np.outer(self.mean, self.mean) - beta * np.outer(mean, mean)
        return mean, beta, self.nu + len(X), scale

    def compute_log_predictive(self, x, cluster_rows):
        mean, beta, nu, scale = self.compute_posterior(cluster_rows)
        df = nu + 1 - self.n_features
        return stats.multivariate_t(mean, scale * (beta + 1) / (beta * df), df=df).logpdf(x)

    def sample_prior(self, rng):
        covariance = np.atleast_2d(stats.invwishart.rvs(self.nu, self.scale, random_state=rng))
        return {"means": rng.multivariate_normal(self.mean, covariance / self.beta), "covariances": covariance}

    def simulate(self, parameters, labels, rng):
        roots = np.linalg.cholesky(parameters["covariances"])[labels]
        return parameters["means"][labels] + (roots @ rng.standard_normal((len(labels), self.n_features, 1)))[..., 0]


@dataclass(frozen=True)
class Poisson:
    n_features: int
    shape: float = 2.0
    rate: float = 0.6

    def build_estimator(self, n_components, **settings):
        priors = {"shape_prior": self.shape, "rate_prior": self.rate, "weight_concentration_prior": ALPHA}
        return PoissonMixture(n_components, **(priors | settings))

    def compute_log_predictive(self, x, cluster_rows):
        rate = self.rate + len(cluster_rows)
        return stats.nbinom.logpmf(x, self.shape + cluster_rows.sum(axis=0), rate / (rate + 1)).sum(axis=-1)

    def sample_prior(self, rng):
        return {"rates": rng.gamma(self.shape, 1 / self.rate, self.n_features)}

    def simulate(self, parameters, labels, rng):
        return rng.poisson(parameters["rates"][labels]).astype(float)


def sample_joint(family, n_components, n_rows, rng):
    """Return parameters, labels and rows from the generative model."""
    clusters = [family.sample_prior(rng) for _ in range(n_components)]
    parameters = {name: np.array([cluster[name] for cluster in clusters]) for name in clusters[0]}
    parameters["weights"] = rng.dirichlet([ALPHA] * n_components)
    labels = rng.choice(n_components, n_rows, p=parameters["weights"])
    return parameters, labels, family.simulate(parameters, labels, rng)


def compute_log_evidence(family, X):
    """Return log p(X) for one cluster, by the chain rule."""
    return sum(float(family.compute_log_predictive(X[n], X[:n])) for n in range(len(X)))


def compute_log_assignment_prior(sizes):
    count = len(sizes)
    log_rising_factorials = special.gammaln(ALPHA + sizes) - special.gammaln(ALPHA)
    return log_rising_factorials.sum() + special.gammaln(ALPHA * count) - special.gammaln(ALPHA * count + sizes.sum())


def compute_log_joint(family, X, labels, n_components):
    prior = compute_log_assignment_prior(np.bincount(labels, minlength=n_components))
    return prior + sum(compute_log_evidence(family, X[labels == k]) for k in range(n_components))


def enumerate_assignments(family, X, n_components):
    """Return every assignment, and its log joint."""
    assignments = np.array(list(product(range(n_components), repeat=len(X))))
    bits = 1 << np.arange(len(X))
    evidences = np.array([compute_log_evidence(family, X[subset & bits > 0]) for subset in range(2 ** len(X))])
    priors = [compute_log_assignment_prior(np.bincount(labels, minlength=n_components)) for labels in assignments]
    return assignments, priors + sum(evidences[(assignments == k) @ bits] for k in range(n_components))


def compute_z_scores(series, expected, expected_error=0.0, n_batches=40):
    """Return the distance of each column's mean from `expected`, in batch-means standard errors."""
    series = np.asarray(series, dtype=float)
    batches = series[: len(series) // n_batches * n_batches].reshape(n_batches, -1, *series.shape[1:]).mean(axis=1)
    return (batches.mean(axis=0) - expected) / np.hypot(batches.std(axis=0, ddof=1) / n_batches**0.5, expected_error)


def make_blobs(centres, sds, sizes, seed=0):
    centres = np.array(centres, dtype=float).reshape(len(centres), -1)
    labels = np.repeat(np.arange(len(centres)), sizes)
    sds = np.broadcast_to(np.reshape(sds, (-1, 1)), centres.shape)
    noise = np.random.default_rng(seed).standard_normal((len(labels), centres.shape[1]))
    return centres[labels] + sds[labels] * noise, labels


def make_counts(rates, sizes, seed=0):
    labels = np.repeat(np.arange(len(rates)), sizes)
    return np.random.default_rng(seed).poisson(np.reshape(rates, (len(rates), -1))[labels]).astype(float), labels
