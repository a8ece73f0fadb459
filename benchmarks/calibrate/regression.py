"""Simulation-based calibration and interval coverage of linear and count regression."""

from functools import partial
from typing import Any

import numpy as np

from bayes_core.base.protocols import Draws
from bayes_core.models.regression import CountRegression, LinearRegression
from bayes_core.models.regression.count.problem import LOG_SIZE_PRIOR
from benchmarks.calibrate.coverage import Study
from benchmarks.calibrate.ranks import Data, Experiment

_TITLES = {
    "gaussian": "Linear regression",
    "student-t": "Linear regression, Student-t",
    "poisson": "Count regression, Poisson",
    "negative-binomial": "Count regression, negative binomial",
}
_PRIOR_VARIANCE, _NOISE_PRIOR = 0.5, (2.0, 1.0)
_COLUMN_MIXING = np.array([[1, 0.6], [0, 0.8]])


def build_regression_experiments() -> dict[str, Experiment]:
    experiments = {}
    for likelihood, title in _TITLES.items():
        estimator = _build_estimator(likelihood, prior_variance=_PRIOR_VARIANCE, standardize=False, max_iter=300)
        if isinstance(estimator, LinearRegression):
            estimator.set_params(noise_prior=_NOISE_PRIOR)
        experiments[title] = Experiment(estimator, partial(_simulate_prior, likelihood), _extract_quantities)
    return experiments


def build_regression_studies() -> dict[str, Study]:
    return {
        title: Study(
            _build_estimator(likelihood),
            partial(_generate_data, likelihood),
            lambda draws, truth: draws,
            methods=None if likelihood == "gaussian" else ("gibbs", "vi"),
        )
        for likelihood, title in _TITLES.items()
    }


def _build_estimator(likelihood: str, **parameters: Any) -> LinearRegression | CountRegression:
    if likelihood in ("gaussian", "student-t"):
        return LinearRegression(noise=likelihood, **parameters)
    return CountRegression(family=likelihood, exposure_column=-1, **parameters)


def _simulate_prior(likelihood: str, rng: np.random.Generator) -> tuple[Draws, Data]:
    truth = {name: rng.normal(0, _PRIOR_VARIANCE**0.5, size) for name, size in (("coef", (2,)), ("intercept", ()))}
    if likelihood == "negative-binomial":
        truth["dispersion"] = np.exp(-rng.normal(*LOG_SIZE_PRIOR, ()))
    elif likelihood != "poisson":
        truth["noise_sd"] = rng.gamma(_NOISE_PRIOR[0], 1 / _NOISE_PRIOR[1], ()) ** -0.5
    return truth, _simulate_rows(likelihood, truth, 20, rng)


def _generate_data(likelihood: str, seed: int) -> tuple[Draws, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    truth = {"coef": rng.normal(0, 0.4, 2), "intercept": np.array(1.0)}
    if likelihood != "poisson":
        truth["dispersion" if likelihood == "negative-binomial" else "noise_sd"] = np.array(0.5)
    return truth, *_simulate_rows(likelihood, truth, 200, rng)


def _simulate_rows(likelihood: str, truth: Draws, n_rows: int, rng: np.random.Generator) -> Data:
    X = rng.standard_normal((n_rows, 2)) @ _COLUMN_MIXING
    eta = X @ truth["coef"] + truth["intercept"]
    if "noise_sd" in truth:
        noise = rng.standard_normal(n_rows) if likelihood == "gaussian" else rng.standard_t(4, n_rows)
        return X, eta + truth["noise_sd"] * noise
    exposures = rng.uniform(0.5, 2, n_rows)
    means = exposures * np.exp(eta)
    if "dispersion" in truth:
        means = rng.gamma(1 / truth["dispersion"], truth["dispersion"] * means)
    return np.column_stack([X, exposures]), rng.poisson(means)


def _extract_quantities(draws: Draws, data: Data) -> dict[str, np.ndarray]:
    quantities = {"Slope": draws["coef"][:, 0], "Intercept": draws["intercept"]}
    for key, title in {"noise_sd": "Noise sd", "dispersion": "Dispersion"}.items():
        if key in draws and draws[key].any():
            quantities[title] = draws[key]
    # It depends on the data too, so it detects a sampler that ignores some of them.
    X, y = data
    return quantities | {"Covariance with the outcome": draws["coef"] @ (X[:, :2].T @ (y - y.mean()) + 1e-9)}
