"""Mixtures against their peers: VI's iterations against scikit-learn, and effective draws against NumPyro's NUTS.

Both sides get the same priors and start from the same clusters. NUTS has the assignments summed out, runs as one
compiled function in its default single precision, and spends the same fifth of its run warming up. Our time includes
finding the default priors and the start, and aligning the draws.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_sample_image

from bayes_core.data.examples import doctor_visits, old_faithful
from bayes_core.data.mixture_data import gaussian_clusters, poisson_clusters
from bayes_core.models.mixture import GaussianMixture, Mixture, PoissonMixture
from bayes_core.models.mixture.warm_up import warm_up
from benchmarks.support.measure import Row, compute_min_ess, measure_peak_megabytes, measure_time

SWEEPS = 4_000
NUTS_WARM_UP, NUTS_DRAWS = 250, 1_000
type Draws = dict[str, np.ndarray]


def generate_gaussian(size: int, clusters: int, dimensions: int, overlap: float = 0.3) -> np.ndarray:
    return gaussian_clusters(size, clusters, overlap, dimensions=dimensions).frame.to_numpy(float)


def generate_poisson(size: int, clusters: int) -> np.ndarray:
    return poisson_clusters(size, clusters, overlap=0.3).frame.to_numpy(float)


def sample_pixels(size: int) -> np.ndarray:
    """Return colours from a photograph, with uniform noise that undoes their quantization."""
    rng = np.random.default_rng(0)
    return np.asarray(rng.choice(load_sample_image("china.jpg").reshape(-1, 3), size) + rng.random((size, 3))) / 256


def run_benchmarks() -> Iterator[Row]:
    warm_up()
    faithful = old_faithful().frame.to_numpy(float)
    yield benchmark_vi("Old Faithful", faithful, 2, None, n_iter=200)
    yield benchmark_vi("generated", generate_gaussian(100_000, 8, 2), 8, 15)
    yield benchmark_vi("generated", generate_gaussian(100_000, 10, 10), 10, 10)
    yield benchmark_vi("generated", generate_gaussian(20_000, 5, 50), 5, 3)
    yield from benchmark_samplers("generated", generate_poisson(5_000, 3), PoissonMixture(3))
    yield from benchmark_samplers(
        "doctor visits", doctor_visits().frame[["Doctor visits"]].to_numpy(float), PoissonMixture(2)
    )
    yield from benchmark_samplers("Old Faithful", faithful, GaussianMixture(2))
    yield from benchmark_samplers("generated", generate_gaussian(20_000, 2, 1), GaussianMixture(2))
    yield from benchmark_samplers("generated", generate_gaussian(5_000, 4, 2), GaussianMixture(4))
    visits = doctor_visits().frame.iloc[:8_000, :2].to_numpy(float)
    yield from benchmark_samplers("two kinds of visit", visits, PoissonMixture(3))
    yield from benchmark_samplers("photograph pixels, not tuned to", sample_pixels(6_000), GaussianMixture(3))
    yield from benchmark_samplers("generated, not tuned to", generate_gaussian(12_000, 3, 3, 0.2), GaussianMixture(3))
    yield benchmark_memory(2_000_000)


def _format_job(name: str, X: np.ndarray, n_components: int) -> str:
    return f"{name}, {len(X):,} × {X.shape[1]}, K = {n_components}"


def benchmark_vi(name: str, X: np.ndarray, n_components: int, target: float | None, n_iter: int = 10) -> Row:
    """Time `n_iter` iterations of each implementation as the difference between a longer and a shorter fit."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import BayesianGaussianMixture

    ours = GaussianMixture(n_components, tol=0, max_iter=n_iter + 1, random_state=0)
    initial = next(ours.iterate(X, watch=np.arange(len(X)))).responsibilities
    assert initial is not None
    names = ("weight_concentration", "mean", "mean_precision", "degrees_of_freedom", "covariance")
    priors = {f"{name}_prior": getattr(ours, f"{name}_prior_") for name in names}
    ours.set_params(init_params=initial.argmax(axis=1), **priors)

    class PreinitializedMixture(BayesianGaussianMixture):
        def _initialize_parameters(self, X: np.ndarray, *_: Any, **__: Any) -> None:
            self._initialize(X, initial)

    theirs = PreinitializedMixture(n_components=n_components, tol=0, reg_covar=0, **priors)
    theirs.set_params(weight_concentration_prior_type="dirichlet_distribution")

    def measure_iteration_ms(estimator: Any, count: int) -> float:
        short, long = (
            measure_time(partial(estimator.set_params(max_iter=n).fit, X), repeats=2)[0] for n in (1, count + 1)
        )
        return 1e3 * (long - short) / count

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        our_time, their_time = measure_iteration_ms(ours, 10 * n_iter), measure_iteration_ms(theirs, n_iter)
        means = ours.set_params(max_iter=n_iter + 1).fit(X).means_
        difference = np.abs((_sort_by_first_column(means) - _sort_by_first_column(theirs.means_)) / X.std(axis=0))
        memory = [measure_peak_megabytes(partial(each.set_params(max_iter=2).fit, X)) for each in (ours, theirs)]
    return Row(
        f"Gaussian vi, per iteration, {_format_job(name, X, n_components)}",
        "scikit-learn BayesianGaussianMixture",
        our_time,
        their_time,
        "ms",
        target,
        f"the same means after {n_iter + 1} iterations, to {difference.max():.0e} sd",
        "{:.1f} MB against {:.1f} MB".format(*memory),
    )


def _sort_by_first_column(means: np.ndarray) -> np.ndarray:
    return means[means[:, 0].argsort()]


def benchmark_memory(n_rows: int) -> Row:
    X = generate_gaussian(n_rows, 10, 10)
    fit = GaussianMixture(10, max_iter=5, random_state=0)
    peak = X.nbytes / 1e6 + measure_peak_megabytes(lambda: fit.fit(X).predict(X))
    job = f"Gaussian vi and predict, peak memory with the data, {_format_job('generated', X, 10)}"
    return Row(job, "the limit", peak, 1_500, "MB", 1, f"{np.count_nonzero(~fit.empty_)} of 10 clusters found")


def benchmark_samplers(name: str, X: np.ndarray, mixture: Mixture) -> Iterator[Row]:
    is_poisson, is_large = isinstance(mixture, PoissonMixture), len(X) >= 5_000
    initial = clone(mixture).set_params(random_state=0).fit(X)
    build = _build_poisson_model if is_poisson else _build_gaussian_model
    peers = {"NumPyro NUTS": _run_nuts(*build(initial, X, np.ones(len(X))), X.size)}
    if is_poisson:
        values, repeats = np.unique(X, axis=0, return_counts=True)
        peers["NumPyro NUTS on grouped counts"] = _run_nuts(*build(initial, values, repeats), values.size)
    targets = {"gibbs": (50, 2) if is_poisson else (20,), "cgs": (2,)}

    for method in targets:
        estimator = clone(mixture).set_params(method=method, max_iter=SWEEPS, random_state=0)
        seconds, _ = measure_time(partial(estimator.fit, X), repeats=2 if method == "gibbs" else 1)
        ours, megabytes = _flatten_draws(estimator.posterior(SWEEPS)), measure_peak_megabytes(partial(estimator.fit, X))
        for target, (peer, (peer_seconds, draws, peer_megabytes)) in zip(targets[method], peers.items(), strict=False):
            theirs = _flatten_draws(_align_nuts_draws(draws))
            (bulk, tail), (peer_bulk, peer_tail) = (
                compute_min_ess(ours) / seconds,
                compute_min_ess(theirs) / peer_seconds,
            )
            difference = np.max(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0))
            yield Row(
                f"{'Poisson' if is_poisson else 'Gaussian'} {method}, {_format_job(name, X, mixture.n_components)}",
                peer,
                bulk,
                peer_bulk,
                "ESS/s",
                target if is_large else None,
                f"least tail ESS/s {tail:,.0f} against {peer_tail:,.0f}; means within {difference:.2f} sd",
                f"{megabytes:.1f} MB against {peer_megabytes:.1f} MB in XLA's buffers alone",
            )


type Peer = tuple[Callable[[], None], Draws]  # a NumPyro model, and its initial values


def _build_poisson_model(initial: Any, X: np.ndarray, repeats: np.ndarray) -> Peer:
    import jax.numpy as jnp
    import numpyro
    from numpyro.distributions import Gamma

    def model() -> None:
        prior = Gamma(initial.shape_prior_, initial.rate_prior_).expand(initial.rates_.shape).to_event(2)
        rates = numpyro.sample("rates", prior)
        _add_likelihood(initial, jnp.log(rates) @ X.T - rates.sum(axis=1, keepdims=True), repeats)

    return model, {"weights": initial.weights_, "rates": initial.rates_}


def _build_gaussian_model(initial: Any, X: np.ndarray, repeats: np.ndarray) -> Peer:
    import jax.numpy as jnp
    import numpyro
    from numpyro.distributions import ImproperUniform, WishartCholesky, constraints

    count, size = initial.means_.shape

    def model() -> None:
        prior = WishartCholesky(initial.degrees_of_freedom_prior_, rate_matrix=initial.covariance_prior_)
        roots = numpyro.sample("roots", prior.expand([count]).to_event(1))
        means = numpyro.sample("means", ImproperUniform(constraints.real, (), (count, size)))
        log_roots = jnp.log(jnp.diagonal(roots, axis1=1, axis2=2)).sum(axis=1, keepdims=True)

        def compute_distances(columns: np.ndarray) -> Any:
            """Written out by column, which XLA fuses far better than batched products of tiny matrices."""
            offsets = [columns[i] - means[:, i, None] for i in range(size)]
            return sum(sum(offsets[i] * roots[:, i, j, None] for i in range(j, size)) ** 2 for j in range(size))

        prior_distances = initial.mean_precision_prior_ * compute_distances(initial.mean_prior_[:, None])
        numpyro.factor("prior of the means", (log_roots - prior_distances / 2).sum())
        _add_likelihood(initial, log_roots - compute_distances(X.T) / 2, repeats)

    roots = np.linalg.cholesky(np.linalg.inv(initial.covariances_))
    return model, {"weights": initial.weights_, "means": initial.means_, "roots": roots}


def _add_likelihood(initial: Any, log_densities: Any, repeats: np.ndarray) -> None:
    import jax
    import numpyro

    prior = numpyro.distributions.Dirichlet(np.full(initial.n_components, initial.weight_concentration_prior_))
    scores = jax.nn.logsumexp(jax.numpy.log(numpyro.sample("weights", prior))[:, None] + log_densities, axis=0)
    numpyro.factor("rows", (scores * repeats).sum())


def _run_nuts(model: Callable[[], None], initial: Draws, n_values: int) -> tuple[float, Draws, float]:
    """Return the seconds, draws and megabytes of one chain."""
    import jax
    from numpyro.infer import MCMC, NUTS, init_to_value

    def run_chain(key: Any) -> Any:
        kernel = NUTS(model, init_strategy=init_to_value(values=jax.tree.map(jax.numpy.asarray, initial)))
        chain = MCMC(kernel, num_warmup=NUTS_WARM_UP, num_samples=NUTS_DRAWS, progress_bar=False)
        chain.run_chain(key)
        return chain.get_samples()

    key = jax.random.key(0)
    compiled = jax.jit(run_chain).lower(key).compile()
    seconds, draws = measure_time(lambda: jax.block_until_ready(compiled(key)), repeats=3 if n_values < 1_000 else 1)
    buffers: Any = compiled.memory_analysis()
    megabytes = (buffers.temp_size_in_bytes + buffers.output_size_in_bytes + 4 * n_values) / 1e6
    return seconds, {name: np.asarray(value, dtype=float) for name, value in draws.items()}, megabytes


def _align_nuts_draws(draws: Draws) -> Draws:
    """Return `draws` with the keys and cluster order of `posterior()`."""
    if "roots" in draws:
        draws = draws | {"covariances": np.linalg.inv(draws["roots"] @ draws["roots"].swapaxes(-1, -2))}
    order = draws["rates" if "rates" in draws else "means"][..., 0].mean(axis=0).argsort()
    return {name: value[:, order] for name, value in draws.items() if name != "roots"}


def _flatten_draws(draws: Draws) -> np.ndarray:
    return np.hstack([draws[name].reshape(len(draws[name]), -1) for name in sorted(draws)])
