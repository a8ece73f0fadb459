"""A model with a closed-form posterior and configurable convergence failures."""

from dataclasses import dataclass
from itertools import count
from types import MappingProxyType

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import norm

from bayes_core.base.estimator import Estimator, select_evenly_spaced
from bayes_core.base.findings import PredictiveCheck
from bayes_core.base.quantity import Quantity
from bayes_core.base.state import State
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.splitting import RandomSplitter
from bayes_core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ToyState(State):
    means: np.ndarray


class Toy(Estimator):
    """Columns with sd 1. The first `n_means` have a mean with a flat prior, and the rest have mean 0.

    "gibbs" is an AR(1) process whose stationary distribution is the exact posterior, so its ESS is known. "vi" halves
    its error at each iteration, and reports `width` times the exact sd. An odd seed converges to a second mode,
    `mode_offset` sds away.
    """

    default_iterations = MappingProxyType({"gibbs": 1_000, "vi": 100})

    def __init__(
        self,
        n_means=1,
        *,
        method="gibbs",
        correlation=0.0,
        width=1.0,
        mode_offset=0.0,
        initial_error=20.0,
        max_iter=None,
        burn_in=0.2,
        tol=1e-6,
        random_state=0,
    ):
        self.n_means = n_means
        self.method = method
        self.correlation = correlation
        self.width = width
        self.mode_offset = mode_offset
        self.initial_error = initial_error
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state

    def _create_steps(self, X, y, rng, options):
        X = np.asarray(X)
        if self.n_means > X.shape[1]:
            raise InputError("There are more means than columns.")
        self.sd_ = len(X) ** -0.5
        return self._generate_states(X.mean(axis=0)[: self.n_means], rng)

    def _generate_states(self, centre, rng):
        mode = self.mode_offset * (self.random_state % 2)
        error = np.full(self.n_means, self.initial_error)
        for iteration in count():
            objective = -0.5 * (error @ error + mode**2)
            yield ToyState(iteration=iteration, objective=objective, means=centre + self.sd_ * (error + mode))
            if self.is_sampler:
                error = self.correlation * error + np.sqrt(1 - self.correlation**2) * rng.normal(size=self.n_means)
            else:
                error = error / 2

    def _set_fitted_attributes(self):
        self.means_ = self.posterior(10_000)["means"].mean(axis=0) if self.is_sampler else self._last_state.means

    def clone_with_seed(self, seed):
        """Use the opposite seed parity, so that the clone converges to the other mode."""
        return super().clone_with_seed(2 * seed + (self.random_state + 1) % 2)

    def get_chain_draws(self):
        return {"means": np.array([state.means for state in self._get_stored_draws()])}

    def posterior(self, n_draws=1_000):
        if self.is_sampler:
            draws = self.get_chain_draws()["means"][self.n_burn_in_draws :]
            return {"means": draws[select_evenly_spaced(len(draws), n_draws)]}
        noise = np.random.default_rng(1).normal(size=(n_draws, self.n_means))
        return {"means": self.means_ + self.width * self.sd_ * noise}

    def extract_quantities(self, draws, columns):
        pairs = zip(columns, draws["means"].T, strict=False)
        means = {Quantity("means", "Mean of {0}", columns=(column,)): values for column, values in pairs}
        return means | {Quantity("weights", "Weight"): np.ones(len(draws["means"]))}

    def held_out_scores(self, X, y=None):
        X, means = np.asarray(X), self.posterior(400)["means"]
        log_densities = norm.logpdf(X[:, None, : self.n_means], means).sum(axis=2)
        return logsumexp(log_densities, axis=1) - np.log(len(means)) + norm.logpdf(X[:, self.n_means :]).sum(axis=1)

    def predict_labels(self, X):
        return (X[:, 0] > self.means_[0]).astype(int)

    def compute_truth_errors(self, X, truth):
        return {"Error of the mean": float(abs(self.means_[0] - truth["means"][0]))}

    def run_predictive_checks(self, X, y, columns, rng):
        means = self.posterior(200)["means"][:, :1]
        replicates = rng.normal(means, size=(len(means), len(X)))
        return [PredictiveCheck(f"Sd of {columns[0]}", X[:, 0].std(), replicates.std(axis=1), "Let the sd vary.")]


def generate_rows(means=(3.0,), n_rows=200, sd=1.0, seed=0):
    return np.random.default_rng(seed).normal(means, sd, size=(n_rows, len(means)))


def make_dataset(X, y=None, truth=None, columns=None, split_seed=0):
    columns = columns or tuple(f"x{number + 1}" for number in range(X.shape[1]))
    source = Source("test", pd.DataFrame(index=range(X.shape[0])), truth=truth or {})
    return Dataset(
        source,
        None,
        X,
        columns,
        np.arange(X.shape[0]),
        RandomSplitter(stratify=True, seed=split_seed).create_held_out_mask(X.shape[0], y),
        y,
    )
