"""The fitted attributes and predictions of a mixture estimator."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayes_core import limits
from bayes_core.base.estimator import Estimator
from bayes_core.base.protocols import Draws
from bayes_core.base.validation import validate_features
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.models.mixture import validation
from bayes_core.models.mixture.inference.predictive import compute_predictive, compute_responsibilities
from bayes_core.models.mixture.inference.states import MixtureState
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model
from bayes_core.models.mixture.posterior import Posterior
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

_N_STATE_SAMPLES = 16  # a race scores many states


class MixturePredictor(DensityMixin, Estimator[MixtureState]):
    """Holds the `Posterior` of a `Mixture`, and predicts from it."""

    discrete: ClassVar[bool]  # whether X holds counts
    prior_attributes: ClassVar[tuple[str, ...]]  # the fitted attributes for the family's first fields

    n_components: int
    weights_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's cluster probabilities: q(s) for VI, and the average over draws for a sampler.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_components)
        """
        self._get_posterior()
        return self._predict_probabilities(self._validate_rows(X))

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        posterior, data = self._posterior, self._tile_rows(X)
        model, draws = self._adapt_model(
            posterior.model, posterior.sufficient_statistics[posterior.predictive_indices], X
        )
        if posterior.packed_parameters is None:
            return compute_responsibilities(model, draws[0], data)
        return compute_predictive(model, draws, data, by_cluster=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable cluster.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.predict_proba(X).argmax(axis=1)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log posterior predictive density.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        posterior = self._get_posterior()
        return self._score_rows(posterior.model, posterior.sufficient_statistics[posterior.predictive_indices], X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean of `score_samples(X)`, weighted by the frequencies `sample_weight`. `y` is ignored."""
        scores = self.score_samples(X)
        weights = None if sample_weight is None else validation.validate_frequencies(sample_weight, len(scores))
        return float(np.average(scores, weights=weights))

    def held_out_scores(self, X: Any, y: Any = None) -> np.ndarray:
        return self.score_samples(X)

    def score_state(self, state: MixtureState, X: Any, y: Any = None) -> np.ndarray:
        return self._score_rows(state.model, state.sufficient_statistics[None], X, _N_STATE_SAMPLES)

    def predict_labels(self, X: Any) -> np.ndarray:
        return self.predict(X)

    def posterior(self, n_draws: int = 1_000) -> Draws:
        if not isinstance(n_draws, Integral) or n_draws < 1:
            raise InputError(tr(t"n_draws must be a whole number of at least 1, not {n_draws!r}."))
        model = self._get_posterior().model
        if not self.is_sampler:
            n_bytes = 32 * n_draws * model.n_components * model.family.parameter_size
            limits.check_memory(n_bytes, tr("Ask for fewer draws."))
        return model.unpack_parameters(self._posterior.sample_parameters(n_draws))

    def get_chain_draws(self) -> Draws:
        if (parameters := self._get_posterior().packed_parameters) is None:
            raise AttributeError("Variational inference has no chain. Use posterior() for draws from q.")
        return self._posterior.model.unpack_parameters(parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posterior")

    def _get_posterior(self) -> Posterior:
        check_is_fitted(self)
        return self._posterior

    def _set_model(self, model: Model[Any]) -> None:
        self._model, self.weight_concentration_prior_ = model, model.concentration
        self.__dict__.update(zip(self.prior_attributes, model.family, strict=False))

    def _set_posterior(self, posterior: Posterior) -> None:
        self._posterior, statistics = posterior, posterior.retained_statistics
        # Averaging each draw's conditional mean has less variance than averaging the draws.
        for name, means in posterior.model.compute_posterior_means(statistics).items():
            setattr(self, f"{name}_", means.mean(axis=0))
        self.sizes_, self.empty_ = statistics[..., 0].mean(axis=0), posterior.empty
        n_occupied = (statistics[..., 0] >= MIN_OCCUPIED_SIZE).sum(axis=1)
        self.n_occupied_ = np.bincount(n_occupied, minlength=posterior.model.n_components + 1) / len(statistics)

    def _get_column_names(self) -> Sequence[str]:
        return getattr(self, "feature_names_in_", [f"x{d}" for d in range(self.n_features_in_)])

    def _validate_rows(self, X: Any, reset: bool = False) -> np.ndarray:
        X = validate_features(self, X, reset=reset, finite=False)
        validation.check_values(X, self._get_column_names(), self.discrete)
        return X

    def _group_rows(self, X: np.ndarray) -> TiledMatrix | None:
        is_groupable = self.discrete and len(X) > 50 and (np.floor(X) == X).all()
        return TiledMatrix.from_unique_rows(X) if is_groupable else None

    def _tile_rows(self, X: np.ndarray) -> TiledMatrix:
        return self._group_rows(X) or TiledMatrix.from_rows(X)

    def _accept_missing_values(self, model: Model, draws: np.ndarray) -> tuple[Model, np.ndarray]:
        """Return the same posterior in a family that integrates missing values out."""
        return model, draws

    def _adapt_model(self, model: Model, draws: np.ndarray, X: np.ndarray) -> tuple[Model, np.ndarray]:
        is_accepted = model.is_augmented or not np.isnan(X).any()
        return (model, draws) if is_accepted else self._accept_missing_values(model, draws)

    def _score_rows(self, model: Model, draws: np.ndarray, X: Any, n_samples: int = 100) -> np.ndarray:
        X = self._validate_rows(X)
        if X.shape[1] != model.family.n_features:  # kernels do not check bounds
            raise InputError(tr("This state comes from a fit of other columns."))
        model, draws = self._adapt_model(model, draws, X)
        scores = compute_predictive(model, draws, self._tile_rows(X), n_samples=n_samples)
        return scores + model.family.compute_log_base_measure(X)
