"""Logistic regression against NumPyro: VI's time to the same ELBO, and Gibbs's ESS per second.

NumPyro's whole run is one compiled function, in its default single precision, and it gets the best of several settings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import helmert
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from bayes_core.models.logistic import LogisticRegression
from bayes_core.models.logistic.posteriors import MeanFieldGaussian
from bayes_core.models.logistic.problem import Problem, to_blocks
from bayes_core.models.logistic.vi import estimate_elbo, generate_elbo_noise
from benchmarks.support.measure import Row, compute_min_ess, measure_peak_megabytes, measure_time

PRIOR_VARIANCE = 0.5
N_DRAWS, NUTS_WARM_UP = 1_800, 500
LEARNING_RATES = (0.3, 0.1, 0.03)
MAX_SVI_STEPS = 6_000
ELBO_TOLERANCE = 0.5  # both runs are timed until they are this many nats below the best ELBO


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    X: np.ndarray  # standardised, with a last column of ones
    y: np.ndarray

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def fit(self, method: str, max_iter: int | None = None) -> LogisticRegression:
        model = LogisticRegression(
            method, prior_variance=PRIOR_VARIANCE, fit_intercept=False, max_iter=max_iter, random_state=0
        )
        return model.fit(self.X, self.y)


def build_case(name: str, X: np.ndarray, y: np.ndarray) -> Case:
    design = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(len(X))])
    return Case(f"{name}, {len(X):,} × {design.shape[1]}", design, y)


def generate_case(n_rows: int, n_columns: int, seed: int = 0, name: str = "generated") -> Case:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + 0.6 * rng.normal(size=(n_rows, 1))
    y = X @ rng.normal(0, 0.3, n_columns) - 1 + rng.logistic(size=n_rows) > 0
    return build_case(name, X, y.astype(int))


def run_benchmarks() -> Iterator[Row]:
    real_cases = (
        build_case("iris", *load_iris(return_X_y=True)),
        build_case("breast cancer", *load_breast_cancer(return_X_y=True)),
    )
    pixels, digits = load_digits(return_X_y=True)
    digits_case = build_case("digits, odd or even, not tuned to", pixels[:, pixels.std(axis=0) > 2], digits % 2)
    for case in (
        *real_cases,
        generate_case(1_000, 24),
        generate_case(20_000, 15),
        digits_case,
        generate_case(8_000, 9, 7, "generated, not tuned to"),
    ):
        yield benchmark_vi(case)
        yield benchmark_gibbs(case)


def benchmark_vi(case: Case) -> Row:
    import jax
    import numpyro
    from numpyro.infer import SVI, Trace_ELBO, init_to_value
    from numpyro.infer.autoguide import AutoNormal

    problem = Problem.from_data(to_blocks(case.X), case.y, case.n_classes, PRIOR_VARIANCE)
    elbos = case.fit("vi").elbo_
    target_elbo = elbos[-1] - ELBO_TOLERANCE
    seconds, model = measure_time(partial(case.fit, "vi", int(np.argmax(elbos > target_elbo)) + 1), repeats=5)

    def define_model() -> None:
        prior = numpyro.distributions.Normal(0, PRIOR_VARIANCE**0.5).expand(problem.shape).to_event(2)
        weights = numpyro.sample("weights", prior)
        _observe_labels(case, weights[1:] - weights[0])

    def run_svi(rate: Any, n_steps: Any) -> Any:
        guide = AutoNormal(define_model, init_loc_fn=init_to_value(values={"weights": np.zeros(problem.shape)}))
        svi = SVI(define_model, guide, numpyro.optim.Adam(lambda step: rate / (1 + step / 50)), Trace_ELBO())
        state = jax.lax.fori_loop(0, n_steps, lambda _, state: svi.update(state)[0], svi.init(jax.random.key(0)))
        return svi.get_params(state)

    def compute_peer_elbo(rate: float, n_steps: int) -> float:
        """Return `estimate_elbo` of the result of SVI."""
        parameters = {name: np.asarray(value, dtype=float) for name, value in compiled(rate, n_steps).items()}
        q = MeanFieldGaussian(parameters["weights_auto_loc"], parameters["weights_auto_scale"] ** -2, PRIOR_VARIANCE)
        return estimate_elbo(q, problem, generate_elbo_noise(problem)).elbo

    compiled = jax.jit(run_svi).lower(0.1, 1).compile()
    for n_steps in np.geomspace(25, MAX_SVI_STEPS, 26).astype(int).tolist():
        peer_elbo, rate = max((compute_peer_elbo(rate, n_steps), rate) for rate in LEARNING_RATES)
        if peer_elbo > target_elbo:
            break
    peer_seconds, _ = measure_time(lambda: jax.block_until_ready(compiled(rate, n_steps)), repeats=3)
    quality = f"ELBO {model.elbo_[-1]:.1f} in {model.n_iter_} steps "
    quality += f"against {peer_elbo:.1f} in {n_steps:,} at rate {rate}"
    memory = _describe_memory(case, "vi", compiled)
    return Row(f"Logistic vi, {case.name}", "NumPyro SVI", seconds, peer_seconds, "s", 5, quality, memory)


def benchmark_gibbs(case: Case) -> Row:
    case.fit("gibbs", 1)
    seconds, model = measure_time(partial(case.fit, "gibbs"), repeats=3 if len(case.X) < 5_000 else 1)
    coef = model.posterior(N_DRAWS)["coef"]
    draws = (coef[:, 1:] - coef[:, :1]).reshape(len(coef), -1)
    peer_seconds, peer_draws, compiled, mass = max(
        (_run_nuts(case, dense) for dense in (False, True)), key=lambda run: compute_min_ess(run[1])[0] / run[0]
    )
    (bulk, tail), (peer_bulk, peer_tail) = compute_min_ess(draws) / seconds, compute_min_ess(peer_draws) / peer_seconds
    max_mean_error = np.max(np.abs(draws.mean(axis=0) - peer_draws.mean(axis=0)) / peer_draws.std(axis=0))
    quality = f"least tail ESS/s {tail:,.0f} against {peer_tail:,.0f}; means within {max_mean_error:.2f} sd"
    memory = _describe_memory(case, "gibbs", compiled)
    return Row(f"Logistic gibbs, {case.name}", f"NumPyro NUTS, {mass}", bulk, peer_bulk, "ESS/s", 2, quality, memory)


def _run_nuts(case: Case, dense: bool) -> tuple[float, np.ndarray, Any, str]:
    """Run NUTS on orthonormal contrasts: the same posterior, without the common shift that would slow its mixing."""
    import jax
    import numpyro
    from numpyro.infer import MCMC, NUTS

    contrasts = helmert(case.n_classes).T
    to_differences = contrasts[1:] - contrasts[0]

    def define_model() -> None:
        prior = numpyro.distributions.Normal(0, PRIOR_VARIANCE**0.5).expand((case.n_classes - 1, case.X.shape[1]))
        _observe_labels(case, jax.numpy.dot(to_differences, numpyro.sample("contrasts", prior.to_event(2))))

    def run_chain(key: Any) -> Any:
        chain = MCMC(
            NUTS(define_model, dense_mass=dense), num_warmup=NUTS_WARM_UP, num_samples=N_DRAWS, progress_bar=False
        )
        chain.run(key)
        return chain.get_samples()["contrasts"]

    key = jax.random.key(0)
    compiled = jax.jit(run_chain).lower(key).compile()
    seconds, draws = measure_time(lambda: np.asarray(compiled(key)), repeats=3 if len(case.X) < 5_000 else 1)
    return seconds, (to_differences @ draws).reshape(N_DRAWS, -1), compiled, "dense mass" if dense else "diagonal mass"


def _observe_labels(case: Case, differences: Any) -> None:
    import jax.numpy as jnp
    import numpyro
    from numpyro.distributions import Bernoulli, Categorical

    if case.n_classes == 2:
        likelihood = Bernoulli(logits=jnp.dot(case.X, differences[0]))
    else:
        likelihood = Categorical(logits=jnp.pad(jnp.dot(case.X, differences.T), ((0, 0), (1, 0))))
    with numpyro.plate("rows", len(case.X)):
        numpyro.sample("y", likelihood, obs=case.y)


def _describe_memory(case: Case, method: str, compiled: Any) -> str:
    buffers = compiled.memory_analysis()
    peer_megabytes = (buffers.temp_size_in_bytes + buffers.output_size_in_bytes + 4 * case.X.size) / 1e6
    megabytes = measure_peak_megabytes(partial(case.fit, method))
    return f"{megabytes:.1f} MB against {peer_megabytes:.1f} MB in XLA's buffers alone"
