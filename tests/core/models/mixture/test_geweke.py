"""Geweke's joint test: alternating a sweep with resimulated data must preserve the prior."""

from dataclasses import replace

import numpy as np
import pytest

from bayes_core.models.mixture import base
from tests.core.models.mixture.oracles import SAMPLERS, Gaussian, Poisson, compute_z_scores, sample_joint

N_ROWS, N_STEPS = 4, 5_000
MAX_Z_SCORE = 4.5
FAMILIES = [Gaussian(2), Poisson(1)]


def compute_statistics(parameters, labels, X):
    """Return statistics that are bounded or light-tailed, and invariant to relabelling."""
    cluster = {name: value[labels[0]] for name, value in parameters.items()}
    if "rates" in cluster:
        family_statistics = [
            cluster["rates"][0],
            np.log(cluster["rates"][0]),
            np.abs(X[0, 0] - cluster["rates"][0]) ** 0.5,
        ]
    else:
        covariance, offset = cluster["covariances"], X[0] - cluster["means"]
        family_statistics = [
            *np.tanh(cluster["means"]),
            np.tanh(cluster["means"][0]) ** 2,
            np.linalg.slogdet(covariance)[1],
        ]
        family_statistics += [covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])]
        family_statistics += [offset @ np.linalg.solve(covariance, offset)]
    return [
        cluster["weights"],
        parameters["weights"].max(),
        labels[0] == labels[1],
        len(set(labels)),
        *family_statistics,
    ]


@pytest.fixture(scope="module", params=FAMILIES, ids=repr)
def family_and_prior(request):
    rng = np.random.default_rng(0)
    forward = [compute_statistics(*sample_joint(request.param, 2, N_ROWS, rng)) for _ in range(N_STEPS)]
    return request.param, np.array(forward)


def compute_max_z_score(family, forward, method):
    rng = np.random.default_rng(1)
    _, labels, X = sample_joint(family, 2, N_ROWS, rng)
    estimator, chain = family.build_estimator(2, method=method, random_state=rng), []
    for _ in range(N_STEPS):
        estimator.init_params = labels
        states = estimator.iterate(X, watch=np.arange(N_ROWS))
        _, state = next(states), next(states)
        parameters, labels = state.model.unpack_parameters(state.packed_parameters), state.labels
        chain.append(compute_statistics(parameters, labels, X))
        X = family.simulate(parameters, labels, rng)
    return np.abs(compute_z_scores(chain, forward.mean(axis=0), forward.std(axis=0) / N_STEPS**0.5, n_batches=25)).max()


@pytest.mark.parametrize("method", SAMPLERS)
def test_sweeps_preserve_the_joint(family_and_prior, method):
    assert compute_max_z_score(*family_and_prior, method) < MAX_Z_SCORE


@pytest.mark.parametrize("method", SAMPLERS)
def test_injected_bug_is_detected(family_and_prior, method, monkeypatch):
    """The sampler's ν, or its Gamma shape, is too large by 1."""
    sampler = base.ALGORITHMS[method]

    def run_with_wrong_prior(problem, rng):
        prior = problem.model.family
        field = "shape" if hasattr(prior, "shape") else "degrees_of_freedom"
        wrong = prior._replace(**{field: getattr(prior, field) + 1})
        return sampler(replace(problem, model=problem.model._replace(family=wrong)), rng)

    monkeypatch.setitem(base.ALGORITHMS, method, run_with_wrong_prior)
    assert compute_max_z_score(*family_and_prior, method) > MAX_Z_SCORE
