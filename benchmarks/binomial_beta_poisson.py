"""Both samplers against NumPyro's NUTS, in effective draws of θ per second, with burn-in included.

NUTS gets the model with n summed out, x ~ Poi(λθ), once row by row and once through the counts' sum.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_core.data.successes import horse_kicks, thinned_counts
from bayes_core.models.binomial_beta_poisson import BinomialBetaPoisson
from bayes_core.models.binomial_beta_poisson.model import Model
from benchmarks.support.measure import Row, measure_peak_megabytes, measure_time

_N_WARM_UP, _N_DRAWS = 500, 4_000


def _measure_nuts(model: Model, counts: np.ndarray, rows_per_count: int) -> tuple[float, np.ndarray]:
    import jax
    import numpyro
    from numpyro import distributions
    from numpyro.infer import MCMC, NUTS

    def sample_marginal() -> None:
        theta = numpyro.sample("theta", distributions.Beta(model.a, model.b))
        numpyro.sample("x", distributions.Poisson(rows_per_count * model.rate * theta), obs=counts)

    def run_chain(key: Any) -> Any:
        chain = MCMC(NUTS(sample_marginal), num_warmup=_N_WARM_UP, num_samples=_N_DRAWS, progress_bar=False)
        chain.run(key)
        return chain.get_samples()["theta"]

    key = jax.random.key(0)
    compiled = jax.jit(run_chain).lower(key).compile()
    seconds, draws = measure_time(lambda: jax.block_until_ready(compiled(key)), repeats=2)
    return seconds, np.asarray(draws, dtype=float)


def _measure_sampler(method: str, model: Model, counts: np.ndarray) -> tuple[float, np.ndarray, float]:
    total = _N_WARM_UP + _N_DRAWS
    fit = BinomialBetaPoisson(model.rate, method=method, max_iter=total, burn_in=_N_WARM_UP / total, random_state=0)
    BinomialBetaPoisson(method=method, max_iter=1).fit([1])
    seconds = measure_time(lambda: fit.fit(counts), repeats=2)[0]
    return seconds, fit.get_theta_values(), measure_peak_megabytes(lambda: fit.fit(counts))


def compare_samplers(name: str, counts: np.ndarray, rate: float) -> Iterator[Row]:
    from arviz_stats.base import array_stats

    prior = BinomialBetaPoisson(rate)
    exact = Model.from_counts(rate, prior.a, prior.b, counts)
    peers = {
        "NumPyro NUTS": _measure_nuts(exact, counts, 1),
        "NumPyro NUTS, given the sum": _measure_nuts(exact, counts.sum(), len(counts)),
    }
    for method in ("gibbs", "cgs"):
        seconds, draws, megabytes = _measure_sampler(method, exact, counts)
        for peer, (peer_seconds, peer_draws) in peers.items():
            errors = [abs(values.mean() - exact.mean) / exact.sd for values in (draws, peer_draws)]
            yield Row(
                f"Binomial-Beta-Poisson {method}, {name}",
                peer,
                float(array_stats.ess(draws[None])) / seconds,
                float(array_stats.ess(peer_draws[None])) / peer_seconds,
                "ESS/s",
                None,
                f"mean off by {errors[0]:.2f} exact sds against {errors[1]:.2f}",
                f"{megabytes:.1f} MB",
            )


def run_benchmarks() -> Iterator[Row]:
    yield from compare_samplers("horse kicks", horse_kicks().frame.to_numpy()[:, 0], 2.0)
    yield from compare_samplers("5,000 counts", thinned_counts(5_000).frame.to_numpy()[:, 0], 16.0)
