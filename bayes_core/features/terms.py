"""The feature map from the columns of X to the model's terms, and the conversion of weights to coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import combinations_with_replacement
from math import comb
from typing import Any, Self

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.errors import InputError
from bayes_core.features.additive import AdditiveBasis
from bayes_core.i18n import tr

FEATURE_KINDS = ("linear", "polynomial", "radial", "additive")
MAX_DEGREE = 10
_MAX_MAGNITUDE = 1e100  # sums of squares cannot overflow below this
_MAX_CENTRE_CANDIDATES = 2_000
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def count_features(kind: str, n_columns: int, degree: int, n_centres: int) -> int:
    """Return an upper bound on the number of features that `Terms.fit` creates, without the intercept.

    For "additive" it is the number of columns, to which selection adds at most `selection.MAX_ADDED_WEIGHTS`.
    """
    if kind == "polynomial":
        return comb(n_columns + degree, degree) - 1
    return n_centres if kind == "radial" else n_columns


def check_magnitude(X: np.ndarray) -> None:
    """Raise `InputError` if a value of X is so large that a sum of squares could overflow."""
    if max(X.max(), -X.min()) > _MAX_MAGNITUDE:
        row, column = np.argwhere(np.abs(X) > _MAX_MAGNITUDE)[0] + 1
        raise InputError(tr(t"Column {column} has a value beyond {_MAX_MAGNITUDE:g} in row {row}. Change its units."))


@dataclass(frozen=True, eq=False)
class Terms:
    """A fitted feature map. The field names are part of the saved analysis format.

    A feature is a column of X, a monomial or Gaussian radial basis function of the standardised columns, or a function
    of an `AdditiveBasis`.

    Attributes
    ----------
    column_means, column_scales : ndarray of shape (n_columns,)
        They standardise the columns for non-linear features.
    powers : ndarray of shape (n_features or 0, n_columns)
        The exponents of polynomial features.
    centres : ndarray of shape (n_features or 0, n_columns)
        The centres of radial features.
    width : float
        The length scale of radial features.
    offsets, scales : ndarray of shape (n_features,)
        Each term is (feature − offset) / scale. All weights share one prior, so `scales` also hold any shrinkage.
    intercept : bool
        Whether a last term of ones follows.
    basis : AdditiveBasis or None
        The curves and interactions that follow the columns, from `selection.fit_additive_terms`.
    """

    column_means: np.ndarray
    column_scales: np.ndarray
    powers: np.ndarray
    centres: np.ndarray
    width: float
    offsets: np.ndarray
    scales: np.ndarray
    intercept: bool
    basis: AdditiveBasis | None = None

    @classmethod
    def fit(cls, X: np.ndarray, kind: str, degree: int, n_centres: int, intercept: bool, standardize: bool) -> Self:
        """Fit the map deterministically, so that all chains share it. `standardize` applies to linear features."""
        n_columns = X.shape[1]
        powers, centres, width = np.zeros((0, n_columns), dtype=np.int64), np.zeros((0, n_columns)), 1.0
        means, sds = (np.zeros(n_columns), np.ones(n_columns)) if kind == "linear" else fit_scaler(X, True)
        if kind == "polynomial":
            powers = _enumerate_monomials(X, degree)
        elif kind == "radial":
            candidates = X[select_evenly_spaced(len(X), _MAX_CENTRE_CANDIDATES)]
            centres, width = _fit_radial_basis((candidates - means) / sds, n_centres)
        n_features = len(powers) or len(centres) or n_columns
        terms = cls(means, sds, powers, centres, width, np.zeros(n_features), np.ones(n_features), intercept)
        if kind == "polynomial" or (kind == "linear" and standardize):
            offsets, scales = fit_scaler(terms.compute_features(X), intercept)
            return replace(terms, offsets=offsets, scales=scales)
        return terms

    @property
    def is_linear(self) -> bool:
        return not (len(self.powers) or len(self.centres) or self.basis)

    @property
    def n_features(self) -> int:
        """The number of features that the map defines, without the intercept."""
        n_added = len(self.basis.factors) if self.basis else 0
        return len(self.powers) or len(self.centres) or len(self.column_means) + n_added

    def build_design(self, X: np.ndarray) -> np.ndarray:
        """Return the design matrix of X, shape (n_rows, M)."""
        design = np.ones((len(X), len(self.scales) + self.intercept))
        design[:, : len(self.scales)] = (self.compute_features(X) - self.offsets) / self.scales
        return design

    def to_coefficients(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert (..., C, M) `weights` to the features' coefficients (..., C, n_features) and intercepts (..., C)."""
        coef = weights[..., : len(self.scales)] / self.scales
        return coef, weights[..., -1] - coef @ self.offsets if self.intercept else np.zeros(weights.shape[:-1])

    def convert_units(
        self, coef: np.ndarray, intercept: np.ndarray, centres: np.ndarray, scales: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Convert linear `coef` and `intercept` to the original units, where X is (value − centre) / scale."""
        if len(self.powers) or len(self.centres):
            return coef, intercept
        n_added = coef.shape[-1] - len(scales)  # curves and interactions have no units
        coef = coef / np.append(scales, np.ones(n_added))
        return coef, intercept - coef[..., : len(centres)] @ centres

    def names(self, columns: Sequence[str]) -> list[str]:
        """Return the English name of each feature.

        Parameters
        ----------
        columns : sequence of str of length n_columns

        Returns
        -------
        list of str of length n_features
            In the order of the columns of `coef_`.
        """
        if self.is_linear:
            return list(columns)
        if self.basis:
            return [*columns, *self.basis.format_names(columns)]
        monomials = [
            " × ".join(_format_power(name, power) for name, power in zip(columns, row, strict=True) if power)
            for row in self.powers
        ]
        return monomials or [f"bump {number}" for number in range(1, len(self.centres) + 1)]

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {f"terms_{field.name}": getattr(self, field.name) for field in fields(self)[:-1]}
        values |= {f"terms_basis_{name}": value for name, value in asdict(self.basis).items()} if self.basis else {}
        return {name: np.asarray(value) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        values: list[Any] = [arrays[f"terms_{field.name}"] for field in fields(cls)[:-1]]
        terms = cls(*(value if value.ndim else value.item() for value in values))
        if "terms_basis_factors" not in arrays:
            return terms
        basis = AdditiveBasis(*(arrays[f"terms_basis_{field.name}"] for field in fields(AdditiveBasis)))
        basis.validate(len(terms.column_means))
        return replace(terms, basis=basis)

    def compute_features(self, X: np.ndarray) -> np.ndarray:
        """Return the features of X before `offsets` and `scales` are applied, shape (n_rows, n_features)."""
        if self.is_linear:
            return X
        if self.basis:
            return np.hstack([X, self.basis.compute_features(X)])
        standardized = (X - self.column_means) / self.column_scales
        if len(self.centres):
            return np.exp(-0.5 / self.width**2 * _compute_squared_distances(standardized, self.centres))
        features = np.ones((len(self.powers), len(X)))
        for feature, column in zip(*np.nonzero(self.powers), strict=True):
            for _ in range(self.powers[feature, column]):
                features[feature] *= standardized[:, column]
        return features.T


def fit_scaler(X: np.ndarray, with_mean: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and sd or, if `with_mean` is false, zero and its root mean square."""
    means = np.einsum("nm->m", X) / len(X) if with_mean else np.zeros(X.shape[1])
    deviations = X - means
    scales = np.sqrt(np.einsum("nm,nm->m", deviations, deviations) / len(X))
    is_constant = with_mean and (deviations == deviations[0]).all(axis=0)
    # Map a constant column to exact zeros. Scaling would amplify the rounding error of its mean.
    return np.where(is_constant, X[0], means), np.where(is_constant | (scales == 0), 1.0, scales)


def _enumerate_monomials(X: np.ndarray, degree: int) -> np.ndarray:
    """Return the exponents of all monomials up to `degree`, without the redundant powers of binary columns."""
    is_binary = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    by_degree = (combinations_with_replacement(range(X.shape[1]), order) for order in range(1, degree + 1))
    powers = np.array([np.bincount(factors, minlength=X.shape[1]) for group in by_degree for factors in group])
    return powers[(powers[:, is_binary] <= 1).all(axis=1)]


def _fit_radial_basis(X: np.ndarray, n_centres: int) -> tuple[np.ndarray, float]:
    """Return k-means++ centres, and their median nearest-neighbour distance as the width."""
    from sklearn.cluster import kmeans_plusplus

    X = np.unique(X, axis=0)
    centres = kmeans_plusplus(X, min(n_centres, len(X)), random_state=0)[0]
    if len(centres) == 1:
        return centres, 1.0
    nearest = np.partition(_compute_squared_distances(centres, centres), 1, axis=1)[:, 1]
    return centres, float(np.sqrt(np.median(nearest))) or 1.0


def _compute_squared_distances(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squared_norms = np.einsum("nm,nm->n", X, X)[:, None] + np.einsum("km,km->k", centres, centres)
    return np.maximum(squared_norms - 2 * X @ centres.T, 0.0)


def _format_power(name: str, power: int) -> str:
    return name if power == 1 else name + str(power).translate(_SUPERSCRIPTS)
