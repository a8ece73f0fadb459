"""Detection of missing-value codes, isolated outliers, and new values outside the training range."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bayes_core.data.columns import get_logged_column
from bayes_core.data.dataset import Source
from bayes_core.data.schema import ColumnFormat, Schema, offer_format
from bayes_core.errors import Note, Remedy
from bayes_core.i18n import format_list, format_rows, quote_text, tr

_CODE = re.compile(r"-?(?:9+[5-9]|88|[89]{3,}|7{2,}|6{3,}|9{3,}0)(?:\.9+)?|-?[89]|-[1-7]|-1000*")
_MAX_SUSPECTS = 6  # distinct values at each end
_OUTLIER_RATIO = 10  # as a multiple of the range of the other values
_MAX_NOTES = 10


def find_suspect_values(values: np.ndarray) -> tuple[list[float], list[float]]:
    """Return the likely missing-value codes and the other outliers among finite `values`."""
    distinct, counts = np.unique(values, return_counts=True)
    codes: list[float] = []
    outliers: list[float] = []
    for step in (1, -1, 1):  # the high end again, once low codes no longer stretch the range
        for size in range(min(_MAX_SUSPECTS, distinct.size - 2), 0, -1):
            ordered, weights = distinct[::step], counts[::step]
            rest, tail = ordered[:-size], ordered[-size:]
            distance, span = abs(tail[0] - rest[-1]), abs(rest[-1] - rest[0])
            is_code = [bool(_CODE.fullmatch(f"{value:.15g}")) for value in tail]
            tail_count, rest_count = int(weights[-size:].sum()), int(weights[:-size].sum())
            if all(is_code) and _are_codes_separated(tail, rest, tail_count, rest_count):
                codes += tail.tolist()
            elif distance > _OUTLIER_RATIO * span and _is_minority(tail_count, rest.size, values.size, distance / span):
                codes += tail[is_code].tolist()
                outliers += tail[np.logical_not(is_code)].tolist()
            else:
                continue
            distinct, counts = rest[::step], weights[:-size][::step]
            break
    return sorted(codes), sorted(outliers)


def _is_minority(count: int, rest_size: int, total: int, relative_distance: float) -> bool:
    """Return whether `count` values are few enough to be outliers. The allowed fraction grows with distance."""
    return rest_size > 4 and count <= max(total / (5 if relative_distance > 10 * _OUTLIER_RATIO else 50), 1)


def _are_codes_separated(codes: np.ndarray, rest: np.ndarray, code_count: int, rest_count: int) -> bool:
    distance, span, is_single_digit = abs(codes[0] - rest[-1]), abs(rest[-1] - rest[0]), np.abs(codes).max() < 10
    if codes.max() < 0 <= rest.min():  # -1 or -99 in a column that is otherwise never negative
        is_detached = code_count > 1 and distance > 3 * np.median(np.abs(np.diff(rest)))
        return bool(is_detached or (not is_single_digit and distance > span / 20) or abs(codes[0]) in (99, 999, 9999))
    if is_single_digit:  # 8 or 9 on a scale up to 5
        is_scale = 0 <= rest.min() <= rest.max() <= 5 and not (rest % 1).any()
        return bool(is_scale and code_count > 1 and rest_count >= 20 and distance >= 3)
    # A heavy tail can end at 98 by chance, but rarely at both 998 and 999, or repeatedly at 999.
    is_repeated = code_count > 1 and abs(codes[0]) > 900 and rest.size > rest_count / 2
    return bool(rest_count >= 4 and distance > span * (0.02 if is_repeated else 1))


def offer_missing_codes(column: str, values: np.ndarray) -> list[Remedy]:
    """Return a remedy that reads `values` as missing, if they are few enough to be codes."""
    formatted = [f"{value:.15g}" for value in np.unique(values)[: _MAX_SUSPECTS + 1]]
    is_few = 0 < len(formatted) <= _MAX_SUSPECTS
    return [offer_format(tr(t"Read {format_list(formatted)} as missing"), column, missing=formatted)] if is_few else []


def check_values(
    source: Source, columns: Mapping[str, np.ndarray], rows: np.ndarray, trained: Schema
) -> Iterator[Note]:
    """Yield warnings on suspect values in `rows`. Columns in `trained` are checked against its bounds instead."""
    warnings: list[Note] = []
    for name, values in columns.items():
        if name in trained:
            warnings += _check_bounds(source, name, values[rows], rows, trained[name].bounds)
        else:
            warnings += _check_suspects(source, name, rows)
    yield from warnings[:_MAX_NOTES]
    if rest := warnings[_MAX_NOTES:]:
        message = tr(t"There are {len(rest):,} more such warnings, which show once these are dealt with.")
        yield Note(message, is_warning=True)


def _check_suspects(source: Source, column: str, rows: np.ndarray) -> Iterator[Note]:
    name = get_logged_column(source.schema, column) or column
    if source.truth or source.credit or source.frame[name].dtype.kind not in "iuf":
        return
    values, scale = source.frame[name].to_numpy(dtype=float)[rows], source.schema.get(name, ColumnFormat()).scale
    unscaled = (values / scale).round(9) if scale != 1 else values
    meanings = tr("likely a code for a missing value"), tr("far from all its other values")
    for suspects, meaning in zip(find_suspect_values(unscaled[~np.isnan(unscaled)]), meanings, strict=True):
        if suspects:
            formatted = [f"{value:.15g}" for value in suspects]
            location = format_rows(source.get_row_numbers(np.unique(rows[np.isin(unscaled, suspects)])))
            remedies = offer_missing_codes(name, np.array(suspects)) if source.content is not None else []
            message = tr(
                t"{quote_text(name)} has {format_list(formatted)} in {location}: {meaning}. "
                t"It is fitted, and can distort the results."
            )
            yield Note(message, *remedies, is_warning=True)


def _check_bounds(
    source: Source, name: str, values: np.ndarray, rows: np.ndarray, bounds: tuple[float, float] | None
) -> Iterator[Note]:
    if bounds and (outside := np.flatnonzero((values < bounds[0]) | (values > bounds[1]))).size:
        location = format_rows(source.get_row_numbers(np.unique(rows[outside])))
        message = tr(
            t"{quote_text(name)} is far outside its training range in {location}, with values such as "
            t"{values[outside[0]]:.6g}. Those results are unreliable: check the column's unit and decimal mark."
        )
        yield Note(message, is_warning=True)


def fit_schema(source: Source, numbers: Mapping[str, np.ndarray], rows: np.ndarray, *others: str) -> Schema:
    """Return the formats of the numeric and `others` columns that a model uses, with bounds from the fitted `rows`."""
    schema = {name: source.schema.get(name, ColumnFormat("text")) for name in others}
    for name, values in numbers.items():
        if original := get_logged_column(source.schema, name):
            schema.setdefault(original, source.schema[original])
        default = ColumnFormat("flag" if source.frame[name].dtype.kind == "b" else "number", unit="")
        schema[name] = replace(source.schema.get(name, default), bounds=compute_bounds(values[rows]))
    return schema


def compute_bounds(values: np.ndarray) -> tuple[float, float] | None:
    """Return the range of `values`, extended by its width at each end and rounded outwards to hide exact values."""
    low, high = float(np.fmin.reduce(values, initial=np.inf)), float(np.fmax.reduce(values, initial=-np.inf))
    if not high - low > 1e-200:
        return None
    step = 10.0 ** (np.floor(np.log10(high - low)) - 1)
    lower, upper = np.floor((2 * low - high) / step) * step, np.ceil((2 * high - low) / step) * step
    if low > high / 100 and (low >= 10 or low % 1):  # a value a thousand times too small is still above `lower`
        lower = max(lower, 10.0 ** np.floor(np.log10(low / 5)))
    return float(lower), float(upper)
