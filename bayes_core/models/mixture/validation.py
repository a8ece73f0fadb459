"""Validation of a mixture's data and hyperparameters."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np

from bayes_core import limits
from bayes_core.errors import InputError
from bayes_core.i18n import format_quoted_list, quote_text, tr
from bayes_core.models.mixture.tiled_matrix import standardize_columns, subsample_rows

MAX_VALUE = 1e100  # its square, summed over millions of rows, must stay finite
MAX_COUNT = 1e12


def check_values(X: np.ndarray, columns: Sequence[str], discrete: bool) -> None:
    """Raise `InputError` with the column and row of the first invalid value. With `discrete`, require counts."""
    for is_invalid, message in _generate_value_checks(X, discrete):
        if is_invalid.any():
            row, column = divmod(int(is_invalid.argmax()), X.shape[1])
            location = tr(t"{quote_text(columns[column])} has {X[row, column]:.15g} in row {row + 1:,}")
            raise InputError(message.format(location))


def _generate_value_checks(X: np.ndarray, discrete: bool) -> Iterator[tuple[np.ndarray, str]]:
    if not (X.min() >= -MAX_VALUE and X.max() <= MAX_VALUE):
        yield np.isinf(X), tr("Column {}. Correct the rows with infinity, or make those values missing (NaN).")
        yield np.abs(X) > MAX_VALUE, tr("Column {}, which is too large to work with. Change its units, or take logs.")
    if discrete:
        advice = " " + tr("Choose a column of counts, or use the Gaussian mixture.")
        yield X < 0, tr("Negative values in data cannot be counts: column {}.") + advice
        yield np.floor(X) < X, tr("Fractions in data cannot be counts: column {}.") + advice
        yield X > MAX_COUNT, tr("Column {}, which is too large a count.") + advice


def validate_positive(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 1e-100 <= float(value) <= MAX_VALUE:
        raise InputError(tr(t"{name} must be a positive number, not {value!r}."))
    return float(value)


def _validate_array(value: Any, name: str) -> np.ndarray:
    try:
        array = np.array(value, dtype=float, order="C")
    except TypeError, ValueError:
        raise InputError(tr(t"{name} must hold numbers, not {value!r}.")) from None
    if not np.isfinite(array).all():
        raise InputError(tr(t"{name} must hold finite numbers."))
    return array


def validate_vector(value: Any, size: int, name: str, positive: bool = True) -> np.ndarray:
    """Return `value` broadcast to shape (size,)."""
    array = _validate_array(value, name)
    if array.shape not in ((), (size,)):
        raise InputError(tr(t"{name} must be one number, or one for each of the {size} columns."))
    if positive and array.min() <= 0:
        raise InputError(tr(t"{name} must be positive, not {array.min():g}."))
    return np.full(size, array)


def validate_covariance(value: Any, size: int, name: str) -> np.ndarray:
    """Return a matrix of shape (size, size). A scalar or vector `value` is its diagonal."""
    matrix = _validate_array(value, name)
    if matrix.ndim < 2:
        return np.diag(validate_vector(matrix, size, name))
    if matrix.shape == (size, size) and np.diag(matrix).min() > 0:
        sds = np.sqrt(np.diag(matrix))
        correlations = matrix / sds / sds[:, None]
        if np.allclose(correlations, correlations.T) and np.linalg.eigvalsh(correlations)[0] > 0:
            return matrix
    raise InputError(tr(t"{name} must be a symmetric, positive definite {size} × {size} matrix."))


def validate_labels(value: Any, n_rows: int, K: int) -> np.ndarray:
    labels = _validate_array(value, "init_params")
    if labels.shape != (n_rows,) or not np.isin(labels, np.arange(-1, K)).all() or labels.max() < 0:
        raise InputError(tr(t"init_params must give each of the {n_rows:,} rows a cluster from 0 to {K - 1}, or -1."))
    return labels.astype(np.int16)


def validate_frequencies(value: Any, n_rows: int) -> np.ndarray:
    """Return `sample_weight` as the number of copies of each row."""
    weights = _validate_array(value, "sample_weight")
    if weights.shape != (n_rows,) or weights.min() < 0 or (weights != np.floor(weights)).any():
        raise InputError(
            tr(t"sample_weight must give each of the {n_rows:,} rows a frequency: a whole number from 0 up.")
        )
    if not weights.any():
        raise InputError(tr("Every sample_weight is zero. Give at least one row a frequency above zero."))
    limits.ROWS.check(weights.sum(), tr("With each row repeated as sample_weight says, the data"))
    return weights.astype(np.intp)


class DegenerateColumns:
    """The indices of the constant, binary and collinear columns of X. It stores no data."""

    def __init__(self, X: np.ndarray, discrete: bool) -> None:
        sample = subsample_rows(X, 1_000, np.random.default_rng(0))
        n_distinct = 1 + (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
        counts = {int(d): _count_distinct_values(X[:, d]) for d in np.flatnonzero(n_distinct < 3)}
        self.constant = [d for d, count in counts.items() if count == 1]
        self.binary = [d for d, count in counts.items() if count == 2 and len(X) > 2 and not discrete]
        self.collinear: dict[int, np.ndarray] = {}  # the columns that determine each one
        varying = np.flatnonzero(n_distinct > 1)
        if 1 < len(varying) < len(sample) - 1:
            points = standardize_columns(sample[:, varying])
            factor = np.linalg.cholesky(points.T @ points / len(points) + 1e-12 * np.eye(len(varying)))
            for i in np.flatnonzero(np.diag(factor) < 1e-5)[:10]:
                coefficients = np.linalg.solve(factor[:i, :i].T, factor[i, :i])
                self.collinear[int(varying[i])] = varying[:i][np.abs(coefficients) > 1e-3]

    def describe(self, columns: Sequence[str]) -> list[str]:
        names = [quote_text(column) for column in columns]
        notes = [tr(t"{names[d]} has one value throughout, so it cannot tell clusters apart.") for d in self.constant]
        notes += [tr(t"{names[d]} has only two values, so clusters may split on it alone.") for d in self.binary]
        for d, predictors in self.collinear.items():
            predictor_names = format_quoted_list(columns[predictor] for predictor in predictors)
            notes.append(tr(t"{names[d]} follows exactly from {predictor_names}, so it adds nothing."))
        return [tr(t"{note} The fit is usually better without it.") for note in notes] if len(columns) > 1 else notes


def _count_distinct_values(column: np.ndarray) -> int:
    """Return the number of distinct values, capped at 3."""
    others = column[column != column[0]]
    return 1 if not len(others) else 2 if (others == others[0]).all() else 3
