"""How a mixture estimator fits: validation, priors, and the choice of model and algorithm."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.base.protocols import Draws
from bayes_core.base.state import (
    IterationOptions,
    IterationSelector,
    StepIterator,
    deserialize_draws,
    select_every_state,
)
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import tr
from bayes_core.models.mixture import alignment, validation
from bayes_core.models.mixture.augmented_model import create_model
from bayes_core.models.mixture.export import MixtureExportMixin
from bayes_core.models.mixture.inference.augmented import run_augmented_gibbs
from bayes_core.models.mixture.inference.cgs import run_cgs
from bayes_core.models.mixture.inference.gibbs import run_gibbs
from bayes_core.models.mixture.inference.states import MixtureState, Problem
from bayes_core.models.mixture.inference.vi import run_vi
from bayes_core.models.mixture.initialization.columns import fill_missing
from bayes_core.models.mixture.model import Model
from bayes_core.models.mixture.posterior import Posterior
from bayes_core.models.mixture.starts import INIT_METHODS, MixtureStartsMixin
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

ALGORITHMS: dict[str, Callable[..., StepIterator[MixtureState]]] = {"gibbs": run_gibbs, "cgs": run_cgs, "vi": run_vi}
AUGMENTED_ALGORITHMS = ALGORITHMS | {"gibbs": run_augmented_gibbs}
MIN_MEAN_GROUP_SIZE = {"gibbs": 25, "cgs": np.inf, "vi": 2}  # from which grouping duplicate rows is faster
MAX_CHAIN_BYTES = 100e6  # of a chain's stored draws, unless that allows fewer than `MIN_STORED_DRAWS`
MIN_STORED_DRAWS = 50
_TEXTBOOK_SETTINGS = {"keep_missing": False, "exposure": ""}  # the page's controls of the data


class Mixture(MixtureStartsMixin, MixtureExportMixin):
    """The base class of mixture estimators. See `GaussianMixture` for the common parameters and attributes.

    A subclass sets the class variables, and implements `is_textbook`, `_build_prior`, `_restore_prior` and
    `_embed_rows`.
    """

    default_iterations: ClassVar[Mapping[str, int]] = {"gibbs": 1_000, "cgs": 1_000, "vi": 500}
    total_concentration: ClassVar[float]  # a textbook model's default Kα, so that surplus clusters stay small for any K
    textbook_parameters: ClassVar[Mapping[str, Any]] = {}

    weight_concentration_prior: float | None

    @property
    def is_textbook(self) -> bool:
        """Whether the parameters select the textbook's conjugate model."""
        return all(np.array_equal(getattr(self, name), value) for name, value in self.textbook_parameters.items())

    @property
    def objective_name(self) -> str:
        is_augmented = self._model.is_augmented if hasattr(self, "_model") else "cgs" not in self._list_methods()
        return tr("Log likelihood") if self.is_sampler and is_augmented else super().objective_name

    def _list_methods(self) -> tuple[str, ...]:
        return ("gibbs", "cgs", "vi") if self.is_textbook or not self.textbook_parameters else ("gibbs", "vi")

    def _build_prior(self, X: np.ndarray) -> Any:
        """Return the family, with defaults from X for the hyperparameters that are None."""
        raise NotImplementedError

    def _list_variants(self, family: Any) -> list[Any]:
        """Return the families among which the data decides. The first supplies the clusters that compare them."""
        return [family]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Run the algorithm until it converges or reaches `max_iter`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            NaN is a missing value.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            The number of cases that each row stands for.

        Returns
        -------
        self
        """
        if sample_weight is None:
            return super().fit(X)
        frequencies = validation.validate_frequencies(sample_weight, len(copy.copy(self)._validate_rows(X, reset=True)))
        super().fit(_repeat_rows(X, frequencies))
        self._frequencies: np.ndarray = frequencies
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit the model to X, and return `predict(X)`."""
        return self.fit(X, y, sample_weight).predict(X)

    def expand_rows(self, X: Any) -> Any:
        frequencies = getattr(self, "_frequencies", None)
        return X if frequencies is None or len(frequencies) != len(X) else _repeat_rows(X, frequencies)

    def resume(
        self, X: Any, y: Any = None, *, n_iter: int, wanted: IterationSelector = select_every_state
    ) -> Iterator[MixtureState]:
        return super().resume(self.expand_rows(X), y, n_iter=n_iter, wanted=wanted)

    def prior_for(self, X: Any) -> Any:
        """Return the prior on each cluster's parameters that a fit of X would use.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        named tuple
            The hyperparameters. Those that the model learns have their initial values.
        """
        other = copy.copy(self)
        return other._build_prior(other._validate_rows(X, reset=True))

    def sample_prior(self, X: Any, n_draws: int = 1_000) -> Draws:
        """Return `n_draws` draws from the prior that a fit of X would use, keyed like `posterior()`."""
        self._validate_parameters()
        model, rng = self._build_model(self.prior_for(X)), np.random.default_rng(0)
        return model.unpack_parameters(model.sample_posterior(model.compute_prior_statistics(), n_draws, rng))

    def notes(self, columns: Sequence[str] | None = None) -> list[str]:
        """Describe the constant, binary and collinear columns of the fitted data.

        Parameters
        ----------
        columns : sequence of str, optional
            The column names. The default is `feature_names_in_`.

        Returns
        -------
        list of str
        """
        degenerate = getattr(self, "_degenerate_columns", None)
        return degenerate.describe(self._get_column_names() if columns is None else columns) if degenerate else []

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if not isinstance(self.n_components, Integral) or self.n_components < 1:
            raise InputError(tr(t"n_components must be a whole number of at least 1, not {self.n_components!r}."))
        limits.COMPONENTS.check(self.n_components, tr("The model"))
        if isinstance(init := self.init_params, str) and init not in INIT_METHODS:
            raise InputError(tr(t"init_params must be {', '.join(INIT_METHODS)} or each row's cluster, not {init!r}."))
        if not isinstance(self.search_effort, Real) or not 0.1 <= self.search_effort <= 100:
            raise InputError(tr(t"search_effort must be a number from 0.1 to 100, not {self.search_effort!r}."))
        if not isinstance(self.tol, Real) or not self.tol >= 0:
            raise InputError(tr(t"tol must be a number of at least 0, not {self.tol!r}."))

    def _build_model(self, family: Any) -> Model:
        if self.method not in family.supported_methods:
            raise InputError(
                tr(
                    "Collapsed Gibbs (method cgs) applies only to the textbook model on complete rows, because the "
                    "parameters of this one cannot be integrated out. Use Gibbs sampling or variational inference."
                ),
                Remedy(tr("Use the textbook model"), {**self.textbook_parameters, **_TEXTBOOK_SETTINGS}),
            )
        if (alpha := self.weight_concentration_prior) is None:
            alpha = self.total_concentration / self.n_components if self.is_textbook else 1.0
        alpha = validation.validate_positive(alpha, "weight_concentration_prior")
        return create_model(family, alpha, int(self.n_components))

    def _estimate_cluster_bytes(self, n_features: int) -> int:
        """Return about the size of one cluster's statistics."""
        return 8 * n_features

    def _check_limits(self, n_rows: int, n_features: int) -> None:
        limits.ROWS.check(n_rows, tr("The data"))
        limits.COLUMNS.check(n_features, tr("The data"))
        state_bytes = 2 * self.n_components * self._estimate_cluster_bytes(n_features)
        n_draws = min(self.planned_iterations, max(MIN_STORED_DRAWS, MAX_CHAIN_BYTES / state_bytes)) * self.is_sampler
        n_bytes = 16 * n_rows * (n_features + 3) + state_bytes * (30 + 4 * n_draws)
        limits.check_memory(n_bytes, tr("Use fewer columns, clusters or rows."))

    def _find_degenerate_columns(self, X: np.ndarray) -> validation.DegenerateColumns | None:
        return validation.DegenerateColumns(fill_missing(X), self.discrete)

    def _create_steps(
        self, X: Any, y: Any, rng: np.random.Generator, options: IterationOptions
    ) -> StepIterator[MixtureState]:
        for name in ("_posterior", "_frequencies"):  # they may not match the new data
            self.__dict__.pop(name, None)
        X = self._validate_rows(X, reset=True)
        self._check_limits(*X.shape)
        models = [self._build_model(family) for family in self._list_variants(self._build_prior(X))]
        self._degenerate_columns = self._find_degenerate_columns(X)
        self._n_rows, self._seed = len(X), int(rng.integers(2**32))

        mode = self._select_model_and_mode(models, X, rng)
        model, data, grouped = self._model, TiledMatrix.from_rows(X), self._group_rows(X)
        labels, statistics = self._initialize_clusters(X, data, grouped, mode, rng)
        can_group = not (model.is_augmented and self.is_sampler)
        if grouped and can_group and grouped.n_rows * MIN_MEAN_GROUP_SIZE[self.method] <= len(X):
            data = grouped
        offset = model.compute_objective_offset(X)
        watch = None if options.watch is None else np.arange(len(X))[options.watch]
        tracked = TiledMatrix.from_rows(X[watch]) if watch is not None and len(watch) and not self.is_sampler else None
        problem = Problem(model, data, labels, statistics, offset, options.updates, watch, tracked)
        return (AUGMENTED_ALGORITHMS if model.is_augmented else ALGORITHMS)[self.method](problem, rng)

    def _has_converged(self, state: MixtureState) -> bool:
        tolerance = self.tol * max(1.0, self._n_rows / 1_000)
        return self._last_state is not None and abs(state.objective - self._last_state.objective) < tolerance

    def _extract_draw(self, state: MixtureState) -> Any:
        assert state.packed_parameters is not None
        return np.hstack([state.sufficient_statistics, state.packed_parameters]).tobytes()

    def _get_draw_capacity(self) -> int:
        return int(np.clip(MAX_CHAIN_BYTES / self._model.draw_bytes, MIN_STORED_DRAWS, 4_000))

    def _set_fitted_attributes(self) -> None:
        assert self._last_state is not None
        model, statistics = self._model, self._last_state.sufficient_statistics
        if self.is_sampler:
            n_burn_in, draws = self.n_burn_in_draws, deserialize_draws(self._get_stored_draws(), model.n_components, -1)
            # The pivot has the median log joint, because the maximum belongs to a draw with a nearly empty cluster.
            ranking = self.objective_[self.draw_iterations[n_burn_in:] - 1].argsort()
            posterior = Posterior.from_chain(model, draws, n_burn_in, n_burn_in + int(ranking[len(ranking) // 2]))
        else:
            posterior = Posterior(model, statistics[None], None, 0, statistics, self._seed)
        self._set_posterior(posterior.relabel(alignment.sort_clusters(model, posterior.reference, posterior.empty)))


def _repeat_rows(X: Any, frequencies: np.ndarray) -> Any:
    indices = np.arange(len(frequencies)).repeat(frequencies)
    return X.iloc[indices] if isinstance(X, pd.DataFrame) else np.asarray(X)[indices]
