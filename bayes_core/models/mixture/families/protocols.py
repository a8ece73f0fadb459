"""What the mixture algorithms require of a family, split by need.

A family is a named tuple of its prior's hyperparameters. Numba compiles each algorithm once per family, and inlines
the `@compiled` methods. Those operate on three kinds of array:

- `statistics`, shape (statistics_size,): one cluster's sufficient statistics. Entry 0 is its number of rows.
- `parameters`, shape (parameter_size,): one cluster's packed parameters, laid out for evaluation. Entry 0 is the log
  weight, which the algorithms set.
- `tile`, shape (D, WIDTH): sixteen rows, stored by column. `lane` indexes one of them.

Log densities and log normalizers omit the log base measure, which is the same for every cluster.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numba import types
from numba.extending import overload_method

from bayes_core.compiled import INLINE_OPTIONS
from bayes_core.compiled.simd import Vector

type ScalarDraws = dict[tuple[str, tuple[int, ...]], np.ndarray]  # keyed by parameter name and column indices


def compiled[Method: Callable[..., Any]](method: Method) -> Method:
    """Make `method` callable on any family from within a kernel. It is inlined, and must not allocate."""
    return _register_method(method, INLINE_OPTIONS)


def compiled_allocating[Method: Callable[..., Any]](method: Method) -> Method:
    """Make `method` callable on any family from within a kernel that may allocate."""
    return _register_method(method, {"error_model": "numpy"})


def _register_method[Method: Callable[..., Any]](method: Method, jit_options: dict[str, Any]) -> Method:
    @functools.wraps(method)
    def resolve_method(family: Any, *arguments: Any) -> Any:
        return getattr(family.instance_class, method.__name__, None)

    options: dict[str, Any] = {"jit_options": jit_options, "strict": False}
    for tuple_type in (types.NamedTuple, types.NamedUniTuple):
        overload_method(tuple_type, method.__name__, **options)(resolve_method)
    return method


class Likelihood(Protocol):
    """The density p(x | θ) of one cluster."""

    @property
    def n_features(self) -> int: ...

    @property
    def parameter_size(self) -> int: ...

    @compiled
    def compute_log_density(self, parameters: np.ndarray, tile: np.ndarray, workspace: np.ndarray) -> Vector:
        """Return each row's log density under sampled `parameters`, or its expectation under expected ones."""

    def compute_log_base_measure(self, X: np.ndarray) -> np.ndarray:
        """Return the term of each row's log density that does not depend on θ, shape (n_rows,)."""

    def unpack_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        """Return sampled `parameters` of shape (..., parameter_size) as named arrays."""

    def sample_rows(self, parameters: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        """Return draws from p(x | θ), shape (n_rows, D)."""


class ConjugateFamily(Likelihood, Protocol):
    """The conjugate update from sufficient statistics to p(θ | X). Gibbs sampling requires nothing more."""

    @property
    def statistics_size(self) -> int: ...

    @compiled
    def add_row(self, statistics: np.ndarray, tile: np.ndarray, lane: int, weight: float) -> bool:
        """Add a row `weight` times; -1 removes it. Return False if cancellation requires recomputing `statistics`."""

    @compiled
    def compute_posterior(self, statistics: np.ndarray, parameters: np.ndarray) -> float:
        """Write the posterior into `parameters`, and return its log normalizer."""

    @compiled
    def sample_posterior(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        previous: np.ndarray,
        overrelaxation: float,
        rng: np.random.Generator,
    ) -> None:
        """Replace the posterior in `parameters` by a draw with coefficient `overrelaxation`. Overwrites `previous`."""

    def pool_statistics(self, statistics: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the statistics of the weighted union of the clusters along axis 0."""

    def compute_posterior_means(self, statistics: np.ndarray) -> dict[str, np.ndarray]:
        """Return the posterior means, keyed like `unpack_parameters`."""


class VariationalFamily(ConjugateFamily, Protocol):
    """The expectations and weighted statistics that variational inference requires."""

    @compiled
    def compute_expectations(self, statistics: np.ndarray, parameters: np.ndarray) -> None:
        """Replace the posterior in `parameters` by the coefficients of the expected log density."""

    @compiled
    def accumulate_sums(
        self, sums: np.ndarray, parameters: np.ndarray, tiles: np.ndarray, weights: np.ndarray, workspace: np.ndarray
    ) -> None:
        """Add the weighted rows of `tiles` to `sums`, which may be centred on the mean in `parameters`."""

    @compiled
    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None:
        """Convert `sums` to sufficient statistics in place."""


class PredictiveFamily(ConjugateFamily, Protocol):
    """The posterior predictive density, which scoring requires."""

    @compiled
    def compute_log_predictive(
        self, statistics: np.ndarray, posterior: np.ndarray, tile: np.ndarray, member: Vector, workspace: np.ndarray
    ) -> Vector:
        """Return each row's log predictive without the size term. A row with `member` 1 is left out of the cluster."""

    def compute_log_size_term(self, sizes: np.ndarray) -> np.ndarray:
        """Return the term of the log predictive that depends only on the cluster's size."""


class CollapsedFamily(PredictiveFamily, Protocol):
    """The single-row updates that collapsed Gibbs sampling requires."""

    @compiled
    def update_posterior(
        self, size: float, posterior: np.ndarray, tile: np.ndarray, lane: int, sign: float, workspace: np.ndarray
    ) -> bool:
        """Add or remove one row, which leaves `size` rows. Return False to request `compute_posterior` instead."""

    @compiled
    def bound_predictive_change(self, statistics: np.ndarray, tile: np.ndarray, lane: int) -> Vector:
        """Bound the change in every other row's log weight plus log predictive when the row at `lane` is added."""


class AugmentedFamily(Likelihood, Protocol):
    """A family that is conjugate given each row's latent variables, and hyperparameters that the clusters share.

    It supports Gibbs sampling and VI. A cluster's statistics are `local_size` sums over its completed rows, then a
    copy of the hyperparameters. `add_row` only initializes them, and `compute_log_predictive` is the density under
    drawn parameters. The allocating methods take the arrays of all clusters, with shapes (K, ...).
    """

    @property
    def local_size(self) -> int: ...

    def allocate_workspace(self, n_tiles: int) -> Any:
        """Return the `workspace` for blocks of `n_tiles` tiles."""

    def summarize_data(self, tiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the `summary`: what the hyperparameters' update needs of the data, besides the statistics."""

    def initialize_hyperparameters(self, statistics: np.ndarray) -> None: ...

    @compiled
    def accumulate_rows(
        self,
        sums: np.ndarray,
        parameters: np.ndarray,
        tiles: np.ndarray,
        weights: np.ndarray,
        workspace: Any,
        rng: np.random.Generator,
        is_sampling: bool,
    ) -> None:
        """Add the weighted rows of `tiles` to `sums`, with their latent variables drawn or in expectation."""

    def finalize_sums(self, sums: np.ndarray, parameters: np.ndarray) -> None: ...

    @compiled_allocating
    def compute_expected_parameters(self, statistics: np.ndarray, parameters: np.ndarray, summary: np.ndarray) -> float:
        """Write the coefficients of the expected log density, and return the ELBO's terms that involve no row."""

    @compiled_allocating
    def sample_parameters(self, statistics: np.ndarray, parameters: np.ndarray, rng: np.random.Generator) -> None:
        """Draw θ given the statistics and the hyperparameters."""

    @compiled_allocating
    def update_hyperparameters(
        self,
        statistics: np.ndarray,
        parameters: np.ndarray,
        summary: np.ndarray,
        rng: np.random.Generator,
        is_sampling: bool,
    ) -> float:
        """Draw or optimize the hyperparameters. Return the log likelihood's terms that depend on them alone."""


class ReportingFamily(Protocol):
    """What label alignment and diagnostics require."""

    def compute_centres(self, statistics: np.ndarray) -> np.ndarray:
        """Return the posterior mean of each cluster's mean, shape (..., D)."""

    def compute_cross_log_likelihood(self, statistics: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Return the log likelihood of cluster k's rows at the posterior mean of `reference[j]`, shape (..., K, J)."""

    def extract_scalars(self, draws: dict[str, np.ndarray]) -> ScalarDraws:
        """Return the scalars in one cluster's `draws`, each of shape (n_draws,)."""


class Family(VariationalFamily, PredictiveFamily, ReportingFamily, Protocol):
    """What an estimator requires under any method: it initializes by VI, and scores by the predictive."""

    @property
    def supported_methods(self) -> tuple[str, ...]:
        """The values of `method` that the family supports. "cgs" requires `CollapsedFamily`."""
