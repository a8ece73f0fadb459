"""The latent class model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import Tags

from bayes_core import limits
from bayes_core.base.findings import PredictiveCheck
from bayes_core.base.validation import validate_input
from bayes_core.errors import InputError
from bayes_core.i18n import quote_text, tr
from bayes_core.models.mixture import labels, validation
from bayes_core.models.mixture.base import Mixture
from bayes_core.models.mixture.export import check_entry, read_array
from bayes_core.models.mixture.families.column_product import CATEGORY, COUNT, NUMBER, ColumnProduct
from bayes_core.models.mixture.initialization import columns
from bayes_core.models.mixture.initialization.default_priors import estimate_normal_wishart, estimate_prior_rates
from bayes_core.models.mixture.tiled_matrix import standardize_columns, subsample_rows

COLUMN_TYPES = ("number", "count", "category")  # indexed by kind
_MAX_RATING_LEVELS = 7
_MAX_POISSON_DISPERSION = 4  # variance over mean; a wider count would dominate every other column
_MAX_CATEGORY_PRIOR_ROWS = 4.0
_MAX_EMBEDDED_CATEGORIES = 12
_N_REPLICATES = 100


def infer_column_type(values: pd.Series) -> str:
    """Return "category" for text, yes/no and ratings, "count" for small whole numbers, and otherwise "number"."""
    if types.is_bool_dtype(values) or not types.is_numeric_dtype(values):
        return "category"
    numbers = values.dropna().to_numpy(dtype=float)
    is_whole, n_distinct = (numbers == np.floor(numbers)).all(), len(np.unique(numbers))
    if n_distinct <= 2 or (is_whole and n_distinct <= _MAX_RATING_LEVELS):
        return "category"
    is_count = (
        is_whole and numbers.min() == 0 and numbers.mean() <= numbers.var() <= _MAX_POISSON_DISPERSION * numbers.mean()
    )
    return "count" if is_count else "number"


class LatentClassModel(Mixture):
    """A Bayesian mixture in which numbers, counts and categories are independent within each class.

    A number is Gaussian, a count is Poisson, and a category, rating or yes/no answer is categorical. Each has its
    conjugate prior. Missing values, and categories that the fit never saw, are integrated out.

    Parameters
    ----------
    n_components, method, search_effort, max_iter, burn_in, tol, random_state
        As for `GaussianMixture`.
    column_types : sequence of {"number", "count", "category"}, optional
        One for each column of X. By default they are inferred from the values.
    init_params : str or array-like of shape (n_rows,), default="search"
        As for `GaussianMixture`.
    weight_concentration_prior : float, optional
        α. The default is 1.
    category_prior : float, optional
        The Dirichlet parameter of each category. The default is 1, or 4 / C in a column of C > 4 categories.

    Attributes
    ----------
    weights_ : ndarray of shape (K,)
    means_, sds_, rates_ : ndarray of shape (K, n_number_columns), the same, and (K, n_count_columns)
    probabilities_ : ndarray of shape (K, n_categories)
        The categories of all categorical columns, in the order of `categories_`.
    column_types_ : tuple of str
    categories_ : list of ndarray
        Each column's sorted categories. It is empty for a number or a count.
    sizes_, empty_, n_occupied_, objective_
        As for `GaussianMixture`.
    """

    search_stops_early = True
    discrete = False
    prior_attributes = ()
    test_statistics = ()
    probabilities_: np.ndarray

    def __init__(
        self,
        n_components: int = 2,
        *,
        method: str = "vi",
        column_types: Sequence[str] | None = None,
        init_params: Any = "search",
        search_effort: float = 1.0,
        weight_concentration_prior: float | None = None,
        category_prior: float | None = None,
        max_iter: int | None = None,
        burn_in: float = 0.2,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.column_types = column_types
        self.init_params = init_params
        self.search_effort = search_effort
        self.weight_concentration_prior = weight_concentration_prior
        self.category_prior = category_prior
        self.max_iter = max_iter
        self.burn_in = burn_in
        self.tol = tol
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    @property
    def is_textbook(self) -> bool:
        return False

    @property
    def _kinds(self) -> np.ndarray:
        return np.array([COLUMN_TYPES.index(name) for name in self.column_types_])

    def _validate_rows(self, X: Any, reset: bool = False) -> np.ndarray:
        """Return X as floats, with each category's number from 1, or 0 if it is missing or new."""
        is_frame = isinstance(X, pd.DataFrame) and X.size > 0
        X = validate_input(self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False)
        series = [column for _, column in pd.DataFrame(X).infer_objects().items()]
        if reset:
            self._learn_columns(series)
        encoded, names = np.empty((len(X), len(series))), self._get_column_names()
        for d, (values, categories) in enumerate(zip(series, self.categories_, strict=True)):
            if self.column_types_[d] == "category":
                is_text = categories.dtype.kind == "U"
                values = values.astype("str") if is_text else pd.to_numeric(values, errors="coerce").astype(float)
                encoded[:, d] = pd.Index(categories).get_indexer(values) + 1
                continue
            numbers = pd.to_numeric(values, errors="coerce")
            if (invalid := np.flatnonzero(numbers.isna() & values.notna())).size:
                location = tr(
                    t"{quote_text(names[d])} has {quote_text(str(values.iloc[invalid[0]]))} in row {invalid[0] + 1:,}"
                )
                raise InputError(tr(t"Column {location}, which is not a number. Correct it, or make it a category."))
            encoded[:, d] = numbers.to_numpy(dtype=float, na_value=np.nan)
            validation.check_values(encoded[:, [d]], [names[d]], self.column_types_[d] == "count")
        return encoded

    def _learn_columns(self, series: list[pd.Series]) -> None:
        given = self.column_types
        self.column_types_ = tuple(map(infer_column_type, series) if given is None else np.ravel(given).tolist())
        if len(self.column_types_) != len(series) or not set(self.column_types_) <= set(COLUMN_TYPES):
            expected = ", ".join(COLUMN_TYPES)
            raise InputError(tr(t"column_types must be one of {expected} for each of the {len(series)} columns."))
        self.categories_: list[np.ndarray] = []
        for name, values, column_type in zip(self._get_column_names(), series, self.column_types_, strict=True):
            distinct = values.dropna().drop_duplicates() if column_type == "category" else pd.Series(dtype=float)
            limits.CATEGORIES.check(len(distinct), tr(t"Column {quote_text(name)}"))
            is_numeric = types.is_numeric_dtype(distinct)
            self.categories_.append(np.unique(distinct.to_numpy(dtype=float if is_numeric else str)))

    def _estimate_cluster_bytes(self, n_features: int) -> int:
        return 8 * sum(3 + len(categories) for categories in self.categories_)

    def _find_degenerate_columns(self, X: np.ndarray) -> None:
        return None

    def _build_prior(self, X: np.ndarray) -> ColumnProduct:
        kinds, priors = self._kinds, np.zeros((X.shape[1], 4))
        category_counts = np.array([max(len(categories), 1) for categories in self.categories_])
        priors[:, 0] = np.minimum(1.0, _MAX_CATEGORY_PRIOR_ROWS / category_counts)
        if self.category_prior is not None:
            priors[:, 0] = validation.validate_positive(self.category_prior, "category_prior")
        if (kinds == COUNT).any():
            priors[kinds == COUNT, 0], priors[kinds == COUNT, 1] = 1.0, 1 / estimate_prior_rates(X[:, kinds == COUNT])
        if (numbers := X[:, kinds == NUMBER]).size:
            joint = estimate_normal_wishart(columns.fill_missing(numbers))
            variances = np.diag(joint.scale) / (joint.degrees_of_freedom - numbers.shape[1] - 1)
            # The second term is the scatter that an average class would have at the variance floor.
            scatters = 2 * variances + len(X) / self.n_components * columns.compute_min_variances(numbers)
            priors[kinds == NUMBER] = np.stack(
                np.broadcast_arrays(2.0, scatters / 2, joint.mean_precision, joint.mean), 1
            )
        return ColumnProduct.from_columns(kinds, category_counts, priors)

    def _embed_rows(self, sample: np.ndarray) -> list[np.ndarray]:
        """Return the standardized numbers and root counts beside indicators of the commonest categories."""
        parts = []
        for kind, column in zip(self._kinds, sample.T, strict=True):
            if kind == CATEGORY:
                counts = np.bincount(column.astype(np.intp), minlength=2)[1:]
                codes = np.argsort(-counts, kind="stable")[:_MAX_EMBEDDED_CATEGORIES]
                shares = counts[codes] / max(int(counts.sum()), 1)
                parts.append(np.sqrt(2) * np.where(column[:, None] > 0, (column[:, None] == codes + 1) - shares, 0.0))
            else:
                values = columns.clip_outliers((np.sqrt(column) if kind == COUNT else column)[:, None])
                parts.append(standardize_columns(values).clip(-3, 3))
        return [np.hstack(parts)]

    def _describe_indices(self, name: str, indices: tuple[int, ...], names: Sequence[str]) -> tuple[str, ...]:
        if name != "probabilities":
            return super()._describe_indices(name, indices, names)
        return names[indices[0]], str(indices[1] + 1)

    def run_predictive_checks(
        self, X: Any, y: Any, columns: Sequence[str], rng: np.random.Generator
    ) -> list[PredictiveCheck]:
        """Check that the classes explain the associations between columns, which is the model's assumption."""
        sample = subsample_rows(self._validate_rows(X), 1_000, rng)
        if sample.shape[1] < 2:
            return []
        is_missing = np.where(self._kinds == CATEGORY, sample == 0, np.isnan(sample))
        draws = self._get_posterior().sample_parameters(_N_REPLICATES)
        tables = [self._simulate_table(draws[index % len(draws)], sample, rng) for index in range(_N_REPLICATES)]
        correlations = np.array([_correlate_observed(table, is_missing) for table in (sample, *tables)])
        residuals = np.abs(correlations - correlations[1:].mean(axis=0))
        pair = np.array(np.triu_indices(sample.shape[1], 1))[:, residuals[0].argmax()]
        (name, advice), largest = labels.describe_association_check(*(columns[d] for d in pair)), residuals.max(axis=1)
        return [PredictiveCheck(name, float(largest[0]), largest[1:], advice, is_discrepancy=True)]

    def snapshot(self) -> dict[str, np.ndarray]:
        return super().snapshot() | {f"categories_{d}": values for d, values in enumerate(self.categories_)}

    def _restore_prior(self, arrays: Mapping[str, np.ndarray]) -> ColumnProduct:
        kinds = read_array(arrays, "prior_kinds", None)
        priors = read_array(arrays, "prior_priors", len(kinds), 4)
        check_entry(np.isin(kinds, (NUMBER, COUNT, CATEGORY)).all(), "prior_kinds")
        is_positive = (priors[:, :3] > 0) | (np.arange(3) > 2 - kinds[:, None])
        check_entry(is_positive.all() and not priors[kinds != NUMBER, 3].any(), "prior_priors")
        self.column_types_ = tuple(COLUMN_TYPES[int(kind)] for kind in kinds)
        self.categories_ = [np.asarray(arrays.get(f"categories_{d}")) for d in range(len(kinds))]
        for d, values in enumerate(self.categories_):
            check_entry(
                values.ndim == 1 and values.dtype.kind in "fU" and pd.Index(values).is_unique, f"categories_{d}"
            )
        return ColumnProduct.from_columns(
            self._kinds, np.array([max(len(each), 1) for each in self.categories_]), priors
        )


def _correlate_observed(table: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
    """Return the correlation of each pair of columns, with missing values at their column's mean."""
    values = np.where(is_missing, 0.0, table)
    means = values.sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
    points = standardize_columns(np.where(is_missing, means, table))
    return np.asarray((points.T @ points)[np.triu_indices(table.shape[1], 1)] / len(table))
