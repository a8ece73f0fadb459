"""The input and the output of the mixture algorithms."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayes_core.base.state import State
from bayes_core.models.mixture.families.protocols import ConjugateFamily
from bayes_core.models.mixture.inference.predictive import compute_responsibilities
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix


@dataclass(frozen=True, kw_only=True, eq=False)
class MixtureState(State):
    """One iteration or update of a mixture's fit.

    Attributes
    ----------
    weights, means, covariances, rates : ndarray of shape (K,), (K, D), (K, D, D), (K, D)
        The draw for "gibbs", and the posterior mean otherwise. Only the family's own parameters exist.
    sufficient_statistics : ndarray of shape (K, statistics_size)
        With the prior, they define q(θ, π), or p(θ, π | X, S) for a sampler.
    packed_parameters : ndarray of shape (K, parameter_size) or None
        A sampler's draw from that conditional distribution.
    labels : ndarray of shape (n_watched,) or None
        The cluster of each row in `watch`, if assignments are hard.
    point, watch_index : int or None
        The row that collapsed Gibbs has just updated, and its index in `watch`.
    """

    model: Model[Any]
    sufficient_statistics: np.ndarray
    packed_parameters: np.ndarray | None = None
    collapsed: bool = False  # the draw only serves the results, so `parameters` is the conditional mean
    labels: np.ndarray | None = None
    previous_statistics: np.ndarray | None = None  # under VI, those from which q(S) was computed
    tracked_rows: TiledMatrix | None = None
    point: int | None = None
    watch_index: int | None = None

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        if self.packed_parameters is None or self.collapsed:
            return self.model.compute_posterior_means(self.sufficient_statistics)
        return self.model.unpack_parameters(self.packed_parameters)

    weights = property(lambda self: self.parameters["weights"])
    means = property(lambda self: self.parameters["means"])
    covariances = property(lambda self: self.parameters["covariances"])
    rates = property(lambda self: self.parameters["rates"])

    @property
    def rate_posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The shape and rate of each Poisson rate's Gamma distribution, each of shape (K, D)."""
        return self.model.family.compute_hyperparameters(self.sufficient_statistics)

    @property
    def sizes(self) -> np.ndarray:
        return self.sufficient_statistics[:, 0]

    @property
    def empty(self) -> np.ndarray:
        return self.sizes < MIN_OCCUPIED_SIZE

    @property
    def responsibilities(self) -> np.ndarray | None:
        """The cluster probabilities of the rows in `watch`, shape (n_watched, K)."""
        if self.labels is not None:
            return np.eye(self.model.n_components)[self.labels]
        if self.tracked_rows is None or self.previous_statistics is None:
            return None
        return compute_responsibilities(self.model, self.previous_statistics, self.tracked_rows)

    def relabel(self, order: np.ndarray) -> Self:
        names = "sufficient_statistics", "packed_parameters", "previous_statistics"
        changes: dict[str, Any] = {name: array[order] for name in names if (array := getattr(self, name)) is not None}
        if self.labels is not None:
            changes["labels"] = np.argsort(order).astype(np.uint8)[self.labels]
        return replace(self, **changes)


@dataclass(frozen=True, eq=False)
class Problem[F: ConjugateFamily]:
    """A model, its data, and the initial assignments that every method shares."""

    model: Model[F]
    data: TiledMatrix
    initial_labels: np.ndarray  # (n_rows,), even if `data` is grouped
    initial_statistics: np.ndarray
    objective_offset: float  # the log base measure minus the prior's log normalizer
    updates: bool  # yield after each update, not only after each iteration
    watch: np.ndarray | None  # indices of the rows whose assignments the states carry
    tracked_rows: TiledMatrix | None  # those rows, for VI

    def compute_log_joint(self, log_normalizer: Any) -> Any:
        # Rounded, because R-hat would rank last-digit differences between equal assignments in two chains.
        return np.round(log_normalizer + self.objective_offset, 6)

    def create_initial_state(self) -> MixtureState:
        return MixtureState(
            iteration=0,
            objective=float(self.compute_log_joint(self.model.compute_log_normalizer(self.initial_statistics))),
            model=self.model,
            sufficient_statistics=self.initial_statistics,
            labels=None if self.watch is None else self.initial_labels[self.watch],
        )
