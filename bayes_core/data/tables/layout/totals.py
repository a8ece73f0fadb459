"""Detection of summary rows. A label marks a candidate, whose values must then match within rounding error."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from bayes_core.data.cell_patterns import classify_cell
from bayes_core.data.tables.grid import Grid, has_match, match_cells
from bayes_core.data.tables.numbers import parse_cells

_LABEL_COLUMNS, _NUMBER_COLUMNS, _END_ROWS, _FOOTER_ROWS = 3, 20, 100, 12
_TOTAL = r"(?i)\b(?:sub)?tota+l[es]?\b|\bsum\b|summe\b|ergebnis\b|gesamt\b|[計计]\s*[:：]?\s*$|総\s*数|[소합]계|итого"
_OVERALL = r"(?i)^\s*(?:all\b|overall|全[体国]|tous|alle\b)"
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    r"mean|average|avg|mittelwert|durchschnitt|moyenne|media|média|promedio|平\s*均値?": np.mean,
    r"median|médiane|mediana|中央値": np.median,
    r"min(?:imum)?|最小値?": np.min,
    r"max(?:imum)?|最大値?": np.max,
    r"s\.?d|std(?:\.? ?dev)?|standard deviation|標準偏差": partial(np.std, ddof=1),
    r"stdev\.?p|標準偏差": np.std,
    r"n|count|件数": len,
}
_STATISTIC = rf"(?i)^\s*(?:{'|'.join(_STATISTICS)})[.:：]?\s*$"


@np.errstate(all="ignore")  # a sum that overflows matches nothing
def find_totals(grid: Grid, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return three subsets of `rows`: verified totals, labelled totals that do not match, and single-column sums."""
    if rows.size < 3 or len(grid.columns) < 2:
        return rows[:0], rows[:0], rows[:0]
    is_total, is_overall, is_statistic = (_match_labels(grid, rows, label) for label in (_TOTAL, _OVERALL, _STATISTIC))
    is_statistic[:-_FOOTER_ROWS] = False
    is_verified = np.zeros(rows.size, dtype=bool)
    if (labelled := is_total | (is_overall & (is_overall.sum() == 1))).any():
        parts = ~labelled & ~is_statistic
        for values in _iterate_numbers(grid, rows):
            is_verified[labelled] |= _match_sums(values, labelled, parts)
    sums = _count_matching_sums(grid, rows[~is_verified & ~is_statistic])
    is_verified |= np.isin(rows, [row for row, count in sums.items() if count > 1])
    # A row right below a total is a summary too, whatever its label, if it equals a statistic.
    is_statistic[-5:] |= np.maximum.accumulate(is_verified[-5:]) & ~is_verified[-5:] & (is_verified.sum() == 1)
    if is_statistic.any():
        is_verified[is_statistic] = _match_statistics(grid, rows, is_statistic, ~is_verified & ~is_statistic)
    is_mislabelled = is_total & ~is_verified & (is_total.sum() == 1)
    is_mislabelled[1:-5] = False
    coincident = np.array([row for row, count in sums.items() if count == 1], dtype=int)
    return rows[is_verified], rows[is_mislabelled], coincident


def _match_labels(grid: Grid, rows: np.ndarray, pattern: str) -> np.ndarray:
    """Return a mask of the `rows` that match `pattern`. A column is scanned only if its first or last rows match."""
    matches = np.zeros(rows.size, dtype=bool)
    for column in range(len(grid.columns))[:_LABEL_COLUMNS]:
        ends = (grid.get_cells(column, part) for part in (rows[:1], rows[-_END_ROWS:]))
        if any(cells.is_text and has_match(cells.values, pattern) for cells in ends):
            matches |= match_cells(grid.get_cells(column, rows).text, pattern)
    return matches


def _iterate_numbers(grid: Grid, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each numeric column as an array of shape (n_marks, n_rows), with one row per possible decimal mark."""
    for column in range(len(grid.columns))[:_NUMBER_COLUMNS]:
        sample = grid.get_cells(column, rows[-_END_ROWS:]).text.drop_null().to_pylist()
        if any(classify_cell(cell.strip()) == "number" for cell in sample):
            # Parsed separately, so that a trailing label or note does not disable the fast path.
            body, footer = (parse_cells(grid.get_cells(column, part)) for part in np.split(rows, [-_FOOTER_ROWS]))
            marks = body.inferred_mark or footer.inferred_mark or ".,"
            yield np.array([np.append(body.by_mark[mark], footer.by_mark[mark]) for mark in marks], dtype=float)


def _get_precision(values: np.ndarray) -> float:
    """Return the unit of the last decimal place that `values` use."""
    values = values[np.isfinite(values)]
    return next((10.0**-n for n in range(7) if np.allclose(values, values.round(n), rtol=1e-12, atol=0)), 0.0)


def _match_within_rounding(totals: np.ndarray, sums: ArrayLike, sizes: ArrayLike, precision: float) -> np.ndarray:
    rounding = np.minimum(0.5 * precision * np.add(sizes, 1), 0.005 * np.abs(totals))
    return np.asarray(np.abs(np.subtract(totals, sums)) <= rounding + 1e-9 * np.abs(totals))


def _match_sums(values_by_mark: np.ndarray, labelled: np.ndarray, is_part: np.ndarray) -> np.ndarray:
    """Return whether each labelled row is the sum of all parts, or of those between it and another labelled row."""
    is_verified, last = np.zeros(labelled.sum(), dtype=bool), np.flatnonzero(labelled)[-1]
    for values in values_by_mark:
        present, groups = is_part & np.isfinite(values), np.cumsum(labelled)
        sums, sizes = (np.bincount(groups, np.where(present, weights, 0)) for weights in (values, 1))
        totals, precision = values[labelled], _get_precision(values[:1000])
        is_grand = _match_within_rounding(totals, sums.sum(), sizes.sum(), precision) & (sizes.sum() > 1)
        above = np.nancumsum(values)[labelled] - totals  # a part can have such a label by chance: 設計, Max
        is_grand[-1] |= last > 2 and _match_within_rounding(totals[-1:], above[-1], last, precision)[0]
        is_grand &= totals != 0
        is_verified |= is_grand
        for side in (slice(-1), slice(1, None)):  # the group above each, or the group below
            matches_sum = _match_within_rounding(totals, sums[side], sizes[side], precision) & (sizes[side] > 0)
            is_significant = matches_sum & (sizes[side] > 1) & (totals != 0)
            if is_significant.sum() > 1 and (matches_sum | is_grand)[sizes[side] > 0].mean() >= 0.8:
                # A total of subtotals has no parts of its own beside it.
                bounds = np.cumsum(sums)[:-1]
                partial_sums = bounds - totals if side.start is None else bounds + totals
                is_nested = np.isin(partial_sums.round(6), np.append(np.cumsum(sums), 0).round(6))
                is_verified |= matches_sum | ((sizes[side] == 0) & is_nested)
    return is_verified


def _count_matching_sums(grid: Grid, rows: np.ndarray) -> dict[int, int]:
    """Return in how many columns the first row is the sum of the rest, or one of the last is the sum of those above."""
    if rows.size < 5 or not (tail := list(_iterate_numbers(grid, rows[-_END_ROWS:]))):
        return {}

    def is_dominant(columns: list[np.ndarray], index: int) -> bool:
        """Return whether row `index` is as large as its neighbours' sum, which justifies parsing whole columns."""
        sizes = [np.nan_to_num(np.abs(values)) for values in columns if np.isfinite(values[:, index]).any()]
        return 3 * sum(any(2.001 * size[:, index] > size.sum(axis=1)) for size in sizes) >= len(sizes) > 0

    candidates = [(rows, 0)] if is_dominant(list(_iterate_numbers(grid, rows[:_END_ROWS])), 0) else []
    for last in np.flatnonzero(np.isfinite(np.vstack(tail)).any(axis=0))[-3:]:
        if is_dominant([values[:, : last + 1] for values in tail], -1):
            candidates.append((rows[: rows.size - tail[0].shape[1] + last + 1], -1))
    counts = {}
    for part, index in candidates:
        columns = [values for values in _iterate_numbers(grid, part) if np.isfinite(values[:, index]).any()]
        count = sum(_is_sum(values, index) for values in columns)
        if count and 3 * count >= len(columns):
            is_only_blank = np.flatnonzero(grid.get_cells(0, part).is_blank()).tolist() == [index % part.size]
            counts[int(part[index])] = count + is_only_blank  # a missing label is evidence too
    return counts


def _is_sum(values_by_mark: np.ndarray, index: int) -> bool:
    totals, parts = values_by_mark[:, index], np.nan_to_num(np.delete(values_by_mark, index, axis=1))
    is_significant = (np.count_nonzero(parts, axis=1) > 2) & (np.abs(totals) > np.abs(parts).max(axis=1, initial=0))
    return bool((is_significant & ((totals / parts.sum(axis=1)).round(4) == 1)).any())


def _match_statistics(grid: Grid, rows: np.ndarray, candidates: np.ndarray, is_part: np.ndarray) -> np.ndarray:
    """Return whether each candidate equals one statistic of the parts in most of the columns that it fills."""
    match_counts, value_counts = np.zeros((len(_STATISTICS), candidates.sum())), np.zeros(candidates.sum())
    for values_by_mark in _iterate_numbers(grid, rows):
        matched = np.zeros(match_counts.shape, dtype=bool)
        for values in values_by_mark:
            if (parts := values[is_part & np.isfinite(values)]).size > 2:
                actual = values[candidates]
                rounding = np.array([0.5001 * _get_precision(value) for value in actual[:, None]])
                rounding = np.minimum(rounding, 0.1 * parts.std()) + 1e-9 * np.abs(actual)
                matched |= [np.abs(actual - statistic(parts)) <= rounding for statistic in _STATISTICS.values()]
        match_counts += matched
        value_counts += np.isfinite(values_by_mark[:, candidates]).any(axis=0)
    labels = [next(filter(None, row), "") for row in grid.get_rows(rows[candidates], _LABEL_COLUMNS)]
    patterns = [re.compile(f"(?i)(?:{name})[.:：]?") for name in _STATISTICS]
    is_named = np.array([[bool(pattern.fullmatch(label)) for label in labels] for pattern in patterns])
    is_named[1:] &= (~is_part).sum() > 1  # Max or N on its own is more likely a name
    is_named[0] |= ~is_named.any(axis=0)  # only a mean is taken without its label
    is_unique = np.array([labels.count(label) == 1 for label in labels])
    return (2 * match_counts * is_named > value_counts).any(axis=0) & is_unique
