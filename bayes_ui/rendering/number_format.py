"""Numbers in tables: significant digits, and one notation for each column."""

import re

import numpy as np
import pandas as pd

_SIGNIFICANT_DIGITS, _MAX_SIGNIFICANT_DIGITS = 4, 15
_MAX_DECIMALS, _MAX_POSITIONAL = 12, 1e15
# Columns are identified by header, since the tables of a saved analysis have no other metadata.
# A proportion that rounds to 0 is negligible. Any other number could be small only because of its unit.
_PROPORTION_HEADER = re.compile(r"(Probability|Chance|Share|Weight)( |$)")
_LOWER_BOUND_HEADER = re.compile(r"(95% from|2\.5%\)?)$")  # between an estimate and its upper bound


def format_float_columns(frame: pd.DataFrame) -> dict[int, list[str]]:
    """Return the cells of each float column of `frame`, by column index."""
    columns = {
        index: frame.iloc[:, index].to_numpy(dtype=float, na_value=np.nan)
        for index, dtype in enumerate(frame.dtypes)
        if pd.api.types.is_float_dtype(dtype)
    }
    cells: dict[int, list[str]] = {}
    for index, values in columns.items():
        if index in cells:
            continue
        is_proportion = bool(_PROPORTION_HEADER.match(str(frame.columns[index])))
        if {index + 1, index + 2} <= columns.keys() and _LOWER_BOUND_HEADER.search(str(frame.columns[index + 1])):
            formatted = format_intervals(values, columns[index + 1], columns[index + 2], is_proportion=is_proportion)
        else:
            formatted = _format_columns(values[None], np.full(len(values), np.nan), is_proportion)
        cells |= dict(enumerate(formatted, index))
    return cells


def format_intervals(
    estimates: np.ndarray, low: np.ndarray, high: np.ndarray, *, is_proportion: bool = False
) -> list[list[str]]:
    """Format estimates and their bounds alike, with two significant digits of each interval's width.

    Parameters
    ----------
    estimates, low, high : ndarray of shape (n_values,)
    is_proportion : bool
        Whether small values may round to 0.

    Returns
    -------
    list of list of str
        The formatted estimates, lower bounds and upper bounds.
    """
    with np.errstate(invalid="ignore"):
        return _format_columns(np.array([estimates, low, high]), high - low, is_proportion)


def _format_columns(columns: np.ndarray, widths: np.ndarray, is_proportion: bool) -> list[list[str]]:
    """Format `columns` of shape (n_columns, n_rows). `widths` holds each row's interval width, or NaN."""
    finite = columns[np.isfinite(columns)]
    magnitudes = np.abs(finite[finite != 0])
    max_magnitude = magnitudes.max(initial=0)
    if np.allclose(finite, finite.round(), rtol=1e-14, atol=0) and max_magnitude < _MAX_POSITIONAL:
        return [[_format_number(value, ",.0f") for value in column] for column in columns]

    exponents = _get_exponents(columns)
    width_decimals = np.where(widths > 0, 1 - _get_exponents(widths), 0)
    digits = np.clip(width_decimals + exponents + 1, _SIGNIFICANT_DIGITS, _MAX_SIGNIFICANT_DIGITS).astype(int)
    decimals = np.maximum(digits - 1 - exponents, np.where(exponents < 12, 2, 0))
    shared_decimals = max(_SIGNIFICANT_DIGITS - 1 - _get_exponents(max_magnitude), 2)
    if is_proportion and 0.01 <= max_magnitude <= 1:
        decimals[:] = shared_decimals
    elif max_magnitude < 100 * magnitudes.min():  # a shared number of decimals aligns values of similar magnitude
        decimals[:] = np.minimum(np.maximum(shared_decimals, width_decimals), _MAX_SIGNIFICANT_DIGITS - 1 - exponents)
    if decimals.max() > _MAX_DECIMALS or max_magnitude >= _MAX_POSITIONAL:
        format_specs = [[f".{count - 1}e" for count in column] for column in np.where(widths > 0, digits, 4)]
    else:
        format_specs = [[f",.{count}f" for count in column] for column in decimals.clip(0)]
    return [list(map(_format_number, *pair, strict=True)) for pair in zip(columns, format_specs, strict=True)]


def _get_exponents(values: np.ndarray) -> np.ndarray:
    """Return each value's decimal exponent, or 0 where it has none."""
    return np.asarray(np.floor(np.log10(np.where(np.isfinite(values) & (values != 0), np.abs(values), 1))), dtype=int)


def _format_number(value: float, format_spec: str) -> str:
    return "" if np.isnan(value) else re.sub("^-", "−", format(value, f"z{format_spec}"))
