"""Linear and count regression against NumPyro: VI's time to the same ELBO, and Gibbs's ESS per second.

NumPyro's whole run is one compiled function, in its default single precision, and it gets the best of several settings.
SVI's guide has a full covariance, like ours, and its ELBO is estimated in double precision.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from sklearn.datasets import load_diabetes

from bayes_core.models.regression import CountRegression, LinearRegression
from bayes_core.models.regression.count.problem import LOG_SIZE_PRIOR
from benchmarks.support.measure import Row, compute_min_ess, measure_time

PRIOR_VARIANCE, NOISE_PRIOR, DEGREES_OF_FREEDOM = 1.0, (1.0, 1.0), 4.0
N_DRAWS, NUTS_WARM_UP = 1_800, 500
LEARNING_RATES = (0.3, 0.1, 0.03, 0.01)
MAX_SVI_STEPS, ELBO_DRAWS = 6_400, 200
ELBO_TOLERANCE = 0.5  # both runs are timed until they are this many nats below our final ELBO


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    likelihood: str
    X: np.ndarray  # standardised, with a last column of ones
    y: np.ndarray

    @property
    def title(self) -> str:
        return f"{self.likelihood}, {self.name}, {len(self.X):,} × {self.X.shape[1]}"

    @property
    def n_parameters(self) -> int:
        return self.X.shape[1] + (self.likelihood != "poisson")

    def fit(self, method: str, max_iter: int | None = None) -> Any:
        shared: dict[str, Any] = {"prior_variance": PRIOR_VARIANCE, "standardize": False, "fit_intercept": False}
        shared |= {"max_iter": max_iter, "random_state": 0}
        if self.likelihood in ("gaussian", "student-t"):
            return LinearRegression(method, noise=self.likelihood, noise_prior=NOISE_PRIOR, **shared).fit(
                self.X, self.y
            )
        return CountRegression(method, family=self.likelihood, **shared).fit(self.X, self.y)

    def define_model(self) -> None:
        """Declare the NumPyro model. Its sites sort as the weights, then the precision."""
        import jax.numpy as jnp
        import numpyro
        from numpyro import distributions

        prior = distributions.Normal(0, PRIOR_VARIANCE**0.5).expand(self.X.shape[1:]).to_event(1)
        eta = jnp.dot(self.X, numpyro.sample("coef", prior))
        if self.likelihood == "poisson":
            likelihood = distributions.Poisson(jnp.exp(eta))
        elif self.likelihood == "negative-binomial":
            size = numpyro.sample("precision", distributions.LogNormal(*LOG_SIZE_PRIOR))
            likelihood = distributions.NegativeBinomialLogits(size, eta - jnp.log(size))
        else:
            scale = numpyro.sample("precision", distributions.Gamma(*NOISE_PRIOR)) ** -0.5
            likelihood = distributions.Normal(eta, scale)
            if self.likelihood == "student-t":
                likelihood = distributions.StudentT(DEGREES_OF_FREEDOM, eta, scale)
        with numpyro.plate("rows", len(self.X)):
            numpyro.sample("y", likelihood, obs=self.y)

    def estimate_elbo(self, mean: np.ndarray, root: np.ndarray) -> float:
        """Return the ELBO of a Gaussian over the weights and any log precision, from SciPy's densities."""
        noise = np.random.default_rng(0).standard_normal((ELBO_DRAWS // 2, len(mean)))
        noise = noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise / len(noise))).T  # exact first two moments
        draws = mean + np.vstack([noise, -noise]) @ root.T
        weights, phi = draws[:, : self.X.shape[1]], draws[:, -1:]
        eta, terms = weights @ self.X.T, [stats.norm.logpdf(weights, 0, PRIOR_VARIANCE**0.5)]
        if self.likelihood == "poisson":
            terms.append(stats.poisson.logpmf(self.y, np.exp(eta)))
        elif self.likelihood == "negative-binomial":
            terms.append(stats.nbinom.logpmf(self.y, np.exp(phi), 1 / (1 + np.exp(eta - phi))))
            terms.append(stats.norm.logpdf(phi, *LOG_SIZE_PRIOR))
        else:
            errors = stats.norm() if self.likelihood == "gaussian" else stats.t(DEGREES_OF_FREEDOM)
            terms.append(errors.logpdf((self.y - eta) * np.exp(phi / 2)) + phi / 2)
            terms.append(stats.gamma.logpdf(np.exp(phi), NOISE_PRIOR[0], scale=1 / NOISE_PRIOR[1]) + phi)
        entropy = np.linalg.slogdet(root)[1] + len(mean) / 2 * (1 + np.log(2 * np.pi))
        return float(sum(term.sum() for term in terms) / ELBO_DRAWS + entropy)


def build_case(name: str, likelihood: str, X: np.ndarray, y: np.ndarray) -> Case:
    return Case(name, likelihood, np.column_stack([stats.zscore(X), np.ones(len(X))]), y)


def generate_case(likelihood: str, n_rows: int, n_columns: int) -> Case:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) + 0.6 * rng.normal(size=(n_rows, 1))
    eta = 1 + X @ rng.normal(0, 0.15, n_columns)
    outcomes = {
        "gaussian": rng.normal(eta),
        "student-t": eta + rng.standard_t(DEGREES_OF_FREEDOM, n_rows),
        "poisson": rng.poisson(np.exp(eta)),
        "negative-binomial": rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, n_rows)),
    }
    return build_case("generated", likelihood, X, outcomes[likelihood])


def list_cases() -> list[Case]:
    from statsmodels.datasets import randhie

    X, progression = load_diabetes(return_X_y=True)
    visits = randhie.load_pandas().data[::20]
    return [
        *(build_case("diabetes", noise, X, stats.zscore(progression)) for noise in ("gaussian", "student-t")),
        *(
            build_case("doctor visits", family, visits.drop(columns="mdvis").to_numpy(), visits["mdvis"].to_numpy())
            for family in ("poisson", "negative-binomial")
        ),
        generate_case("gaussian", 10_000, 20),
        generate_case("poisson", 5_000, 20),
    ]


def run_benchmarks() -> Iterator[Row]:
    for case in list_cases():
        yield benchmark_vi(case)
        yield benchmark_gibbs(case)


def benchmark_vi(case: Case) -> Row:
    import jax
    import numpyro
    from numpyro.infer import SVI, Trace_ELBO, init_to_value
    from numpyro.infer.autoguide import AutoMultivariateNormal

    elbos = case.fit("vi").elbo_
    target_elbo = elbos[-1] - ELBO_TOLERANCE
    seconds, model = measure_time(partial(case.fit, "vi", int(np.argmax(elbos > target_elbo)) + 1), repeats=9)

    def run_svi(rate: Any, n_steps: Any) -> Any:
        start = init_to_value(values={"coef": np.zeros(case.X.shape[1]), "precision": 1.0})
        guide = AutoMultivariateNormal(case.define_model, init_loc_fn=start)
        svi = SVI(case.define_model, guide, numpyro.optim.Adam(lambda step: rate / (1 + step / 50)), Trace_ELBO())
        state = jax.lax.fori_loop(0, n_steps, lambda _, state: svi.update(state)[0], svi.init(jax.random.key(0)))
        parameters = svi.get_params(state)
        return parameters["auto_loc"], parameters["auto_scale_tril"]

    def compute_peer_elbo(rate: float, n_steps: int) -> float:
        with np.errstate(all="ignore"):
            elbo = case.estimate_elbo(*(np.asarray(value, dtype=float) for value in compiled(rate, n_steps)))
        return elbo if np.isfinite(elbo) else -np.inf

    compiled = jax.jit(run_svi).lower(0.1, 1).compile()
    for n_steps in np.geomspace(50, MAX_SVI_STEPS, 15).astype(int).tolist():
        peer_elbo, rate = max((compute_peer_elbo(rate, n_steps), rate) for rate in LEARNING_RATES)
        if peer_elbo > target_elbo:
            break
    peer_seconds, _ = measure_time(lambda: jax.block_until_ready(compiled(rate, n_steps)), repeats=3)
    quality = f"ELBO {model.elbo_[-1]:.1f} in {model.n_iter_} steps "
    quality += f"against {peer_elbo:.1f} in {n_steps:,} at rate {rate}"
    return Row(f"Regression vi, {case.title}", "NumPyro SVI", seconds, peer_seconds, "s", 5, quality)


def benchmark_gibbs(case: Case) -> Row:
    case.fit("gibbs", 1)
    seconds, model = measure_time(partial(case.fit, "gibbs"), repeats=3)
    draws = model.get_parameter_draws(N_DRAWS)[:, : case.n_parameters]
    peer_seconds, peer_draws, mass = max(
        (_run_nuts(case, dense) for dense in (False, True)), key=lambda run: compute_min_ess(run[1])[0] / run[0]
    )
    (bulk, tail), (peer_bulk, peer_tail) = compute_min_ess(draws) / seconds, compute_min_ess(peer_draws) / peer_seconds
    max_mean_error = np.max(np.abs(draws.mean(axis=0) - peer_draws.mean(axis=0)) / peer_draws.std(axis=0))
    quality = f"least tail ESS/s {tail:,.0f} against {peer_tail:,.0f}; means within {max_mean_error:.2f} sd"
    return Row(f"Regression gibbs, {case.title}", f"NumPyro NUTS, {mass}", bulk, peer_bulk, "ESS/s", 2, quality)


def _run_nuts(case: Case, dense: bool) -> tuple[float, np.ndarray, str]:
    import jax
    from numpyro.infer import MCMC, NUTS

    def run_chain(key: Any) -> Any:
        sampler = NUTS(case.define_model, dense_mass=dense)
        chain = MCMC(sampler, num_warmup=NUTS_WARM_UP, num_samples=N_DRAWS, progress_bar=False)
        chain.run(key)
        return chain.get_samples()

    key = jax.random.key(0)
    compiled = jax.jit(run_chain).lower(key).compile()
    seconds, samples = measure_time(lambda: jax.block_until_ready(compiled(key)), repeats=2)
    draws = np.column_stack([samples["coef"], *([np.log(samples["precision"])] if "precision" in samples else [])])
    return seconds, draws, "dense mass" if dense else "diagonal mass"
