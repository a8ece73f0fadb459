"""The Poisson mixture."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from bayes_core.base.validation import validate_features
from bayes_core.errors import InputError
from bayes_core.i18n import quote_text, tr
from bayes_core.models.mixture import validation
from bayes_core.models.mixture.augmented_model import create_model
from bayes_core.models.mixture.base import Mixture
from bayes_core.models.mixture.export import check_entry, read_array
from bayes_core.models.mixture.families.gamma import Gamma
from bayes_core.models.mixture.families.negative_binomial import NegativeBinomial
from bayes_core.models.mixture.initialization.columns import fill_missing
from bayes_core.models.mixture.initialization.default_priors import estimate_prior_rates
from bayes_core.models.mixture.model import Model
from bayes_core.models.mixture.tiled_matrix import standardize_columns
from bayes_core.models.mixture.validation import validate_vector

FAMILIES = ("poisson", "negative-binomial", "auto")
_MAX_SHARE_OF_ONES = 0.15  # among a column's positive counts, for its zeros to stand apart


def _find_separate_zeros(counts: np.ndarray) -> np.ndarray:
    zeros, ones, positive = (mask.sum(axis=0) for mask in (counts == 0, counts == 1, counts > 0))
    return np.asarray((zeros > ones) & (ones < _MAX_SHARE_OF_ONES * positive))


class PoissonMixture(Mixture):
    """A Bayesian mixture of independent Poisson or negative binomial counts. Missing values are integrated out.

    π ~ Dir(α), λ_kd ~ Gam(a, b) with b a rate, s_n ~ Cat(π), x_nd ~ Poi(λ_kd) for k = s_n.

    Parameters
    ----------
    n_components, method, init_params, search_effort, max_iter, burn_in, tol, random_state
        As for `GaussianMixture`. "cgs" requires the defaults of the next three parameters, and complete rows.
    family : {"poisson", "negative-binomial", "auto"}, default="poisson"
        A negative binomial count has the variance λ + λ² / r, with one r for each column. "auto" chooses by the ELBO.
    zero_inflated : bool, tuple of bool or "auto", default=False
        Whether a share ψ of each column's counts is 0 in every cluster. "auto" considers only the columns whose zeros
        stand apart from their other values, because elsewhere ψ is barely identified.
    exposure : str or int, optional
        The name or index of the column of X that multiplies each row's rates, such as years or population.
    weight_concentration_prior : float, optional
        α. The default is 2 / K for the textbook model, and otherwise 1.
    shape_prior : float or array-like of shape (D,), optional
        a. The default is 1.
    rate_prior : float or array-like of shape (D,), optional
        b. The default is a over the larger of the column's mean and a quarter of its maximum.

    Attributes
    ----------
    weights_, rates_ : ndarray of shape (K,), (K, D)
        The posterior means of π and λ. D excludes the exposure.
    family_, zero_inflated_ : str, tuple of bool
        The model that was fitted.
    dispersions_, zero_inflations_ : ndarray of shape (K, D)
        r and ψ, if the model has them. Every row is the same.
    sizes_, empty_, n_occupied_, objective_
        As for `GaussianMixture`.
    weight_concentration_prior_, shape_prior_, rate_prior_
        The hyperparameters that were used.
    """

    total_concentration = 2.0  # Poisson clusters overlap more, and a sparser prior would empty real ones
    textbook_parameters: ClassVar[Mapping[str, Any]] = {"family": "poisson", "zero_inflated": False, "exposure": None}
    discrete = True
    prior_attributes = ("shape_prior_", "rate_prior_")
    test_statistics = ("dispersion", "zero_fraction", "max")
    rates_: np.ndarray

    def __init__(
        self,
        n_components: int = 2,
        *,
        method: str = "vi",
        family: str = "poisson",
        zero_inflated: bool | tuple[bool, ...] | str = False,
        exposure: str | int | None = None,
        init_params: Any = "k-means++",
        search_effort: float = 1.0,
        weight_concentration_prior: float | None = None,
        shape_prior: Any = None,
        rate_prior: Any = None,
        max_iter: int | None = None,
        burn_in: float = 0.2,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.family = family
        self.zero_inflated = zero_inflated
        self.exposure = exposure
        self.init_params = init_params
        self.search_effort = search_effort
        self.weight_concentration_prior = weight_concentration_prior
        self.shape_prior = shape_prior
        self.rate_prior = rate_prior
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # scikit-learn has no tag for integer input
        return tags

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if self.family not in FAMILIES:
            raise InputError(tr(t"family must be one of {', '.join(FAMILIES)}, not {self.family!r}."))
        if np.asarray(self.zero_inflated).dtype != bool and str(self.zero_inflated) != "auto":
            raise InputError(tr(t"zero_inflated must be False, True or 'auto', not {self.zero_inflated!r}."))

    def _get_column_order(self) -> list[int]:
        """Return the indices of the counts, then of the exposure."""
        indices, names = list(range(self.n_features_in_)), list(getattr(self, "feature_names_in_", ()))
        if self.exposure is None:
            return indices
        index = names.index(self.exposure) if self.exposure in names else self.exposure
        if len(indices) < 2 or not isinstance(index, Integral) or not -len(indices) <= int(index) < len(indices):
            raise InputError(tr(t"exposure must name a column of X beside the counts, not {self.exposure!r}."))
        indices.append(indices.pop(int(index)))
        return indices

    def _validate_rows(self, X: Any, reset: bool = False) -> np.ndarray:
        if self.exposure is None:
            return super()._validate_rows(X, reset)
        X = validate_features(self, X, reset=reset, finite=False)[:, self._get_column_order()]
        names = [self._get_column_names()[d] for d in self._get_column_order()]
        validation.check_values(X[:, :-1], names, discrete=True)
        if (invalid := np.flatnonzero(~((X[:, -1] > 1e-100) & (X[:, -1] < validation.MAX_VALUE)))).size:
            location = tr(t"{quote_text(names[-1])} has {X[invalid[0], -1]:g} in row {invalid[0] + 1:,}")
            raise InputError(tr(t"An exposure must be above zero, but column {location}. Correct or drop that row."))
        return X

    def _describe_indices(self, name: str, indices: tuple[int, ...], names: Sequence[str]) -> tuple[str, ...]:
        return tuple(names[self._get_column_order()[d]] for d in indices)

    def _find_degenerate_columns(self, X: np.ndarray) -> validation.DegenerateColumns | None:
        return super()._find_degenerate_columns(X[:, np.argsort(self._get_column_order())])

    def _convert_to_rates(self, X: np.ndarray) -> np.ndarray:
        """Return the counts at the mean exposure."""
        return X if self.exposure is None else X[:, :-1] / X[:, -1:] * X[:, -1].mean()

    def _build_prior(self, X: np.ndarray) -> Gamma | NegativeBinomial:
        counts, mean_exposure = self._convert_to_rates(X), 1.0 if self.exposure is None else float(X[:, -1].mean())
        shape = validate_vector(1.0 if self.shape_prior is None else self.shape_prior, counts.shape[1], "shape_prior")
        rate = shape * mean_exposure / estimate_prior_rates(counts) if self.rate_prior is None else self.rate_prior
        prior = Gamma(shape, validate_vector(rate, counts.shape[1], "rate_prior"))
        if self.is_textbook and not np.isnan(X).any():
            return prior
        flags = _find_separate_zeros(X[:, : len(shape)]) if str(self.zero_inflated) == "auto" else self.zero_inflated
        inflated = validate_vector(flags, len(shape), "zero_inflated", positive=False).astype(np.intp)
        is_overdispersed, has_exposure = int(self.family != "poisson"), int(self.exposure is not None)
        return NegativeBinomial(*prior, is_overdispersed, inflated, has_exposure, mean_exposure)

    def _list_variants(self, family: Any) -> list[Any]:
        variants = [family]
        if str(self.zero_inflated) == "auto" and family.is_zero_inflated.any():
            variants.insert(0, family._replace(is_zero_inflated=0 * family.is_zero_inflated))
        return [each._replace(is_overdispersed=0) for each in variants if self.family == "auto"] + variants

    def _set_model(self, model: Model[Any]) -> None:
        super()._set_model(model)
        self.family_ = "negative-binomial" if getattr(model.family, "is_overdispersed", 0) else "poisson"
        self.zero_inflated_ = tuple(map(bool, getattr(model.family, "is_zero_inflated", 0 * model.family.shape)))
        for name in ("dispersions_", "zero_inflations_"):  # those of an earlier fit
            self.__dict__.pop(name, None)

    def _accept_missing_values(self, model: Model[Any], draws: np.ndarray) -> tuple[Model[Any], np.ndarray]:
        model = create_model(NegativeBinomial.from_gamma(model.family), *model[1:])
        sizes = np.broadcast_to(draws[..., :1], draws[..., 1:].shape)
        return model, np.concatenate([draws, sizes, 0 * sizes, sizes, np.ones(sizes.shape)], axis=-1)

    def _simulate_rows(self, parameters: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.exposure is None:
            return super()._simulate_rows(parameters, rows, rng)
        return np.asarray(self._model.family.sample_counts(parameters, rows[:, -1:], rng))

    def _restore_prior(self, arrays: Mapping[str, np.ndarray]) -> Gamma | NegativeBinomial:
        shape = read_array(arrays, "prior_shape", None)
        rate = read_array(arrays, "prior_rate", len(shape))
        check_entry(min(shape.min(), rate.min()) > 0, "prior_shape")
        if "prior_mean_exposure" not in arrays:
            check_entry(self.exposure is None, "prior_mean_exposure")
            return Gamma(shape, rate)
        is_overdispersed = int(read_array(arrays, "prior_is_overdispersed") > 0)
        inflated = (read_array(arrays, "prior_is_zero_inflated", len(shape)) > 0).astype(np.intp)
        check_entry((mean_exposure := float(read_array(arrays, "prior_mean_exposure"))) > 0, "prior_mean_exposure")
        return NegativeBinomial(shape, rate, is_overdispersed, inflated, int(self.exposure is not None), mean_exposure)

    def _embed_rows(self, sample: np.ndarray) -> list[np.ndarray]:
        """Apply Anscombe's variance-stabilizing transform, and for a thorough search also the logarithm."""
        counts = fill_missing(self._convert_to_rates(sample))
        roots = [np.sqrt(counts + 0.375)]
        return [*roots, standardize_columns(np.log1p(counts))] if self.is_searched or not self.is_textbook else roots
