"""Date parsing."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from bayes_core.data.cell_patterns import CHARACTER_REPLACEMENTS

_FORMATS = {
    None: (
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y-%m", "%Y/%m", "%Y年%m月"),
        *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %Y", "%B %Y"),
    ),
    True: ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"),
    False: ("%m/%d/%Y", "%m-%d-%Y"),
}
_TIMES = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")


def parse_dates(text: pa.ChunkedArray, day_first: bool | None, is_forced: bool) -> dict[bool | None, pd.Series]:
    """Return each distinct parse of the column, keyed by `day_first`.

    If `is_forced`, unparsable cells become missing, and only the formats with the fewest of them are returned.
    """
    for timestamp_type in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:30].cast(timestamp_type)  # fail fast: a failing cast scans the whole column
            return {None: text.cast(timestamp_type).to_pandas()}
    encoded = text.combine_chunks().dictionary_encode()
    cells = pd.Series([cell.translate(CHARACTER_REPLACEMENTS) for cell in encoded.dictionary.to_pylist()], dtype="str")
    orders = _FORMATS if day_first is None else (None, day_first)
    formats = [(order, format) for order in orders for format in _FORMATS[order]]
    if day_first is not None:  # with two digits, the year could also come first
        formats += [(day_first, format.replace("%Y", "%y")) for format in _FORMATS[day_first]]
    if is_forced:
        formats.append((None, "%Y%m%d"))
    elif all(_is_season(cell) for cell in cells):
        return {}
    formats = [(order, format) for order, format in formats if _parse_format(cells[:5], format).notna().any()]
    parsed = [(order, _parse_format(cells, format)) for order, format in formats]
    if is_forced and cells.str.fullmatch(r"[0-9]{5}(\.[0-9]+)?").all():
        parsed = [(None, (_SPREADSHEET_EPOCH + pd.to_timedelta(cells.astype(float), unit="D")).dt.round("s"))]
    min_missing = min((dates.isna().sum() for _, dates in parsed), default=0) if is_forced else 0
    best = [(order, dates) for order, dates in parsed if dates.isna().sum() == min_missing]
    if best and all(dates.equals(best[0][1]) for _, dates in best):
        best = [(best[0][0] if len(best) == 1 else None, best[0][1])]
    indices = encoded.indices.fill_null(-1).to_numpy()
    return {order: pd.Series(dates.array.take(indices, allow_fill=True)) for order, dates in best}


def _is_season(cell: str) -> bool:
    """Return whether `cell` names two consecutive years, as 2010-11 does."""
    return len(cell) == 7 and cell[:4].isdecimal() and cell[5:] == f"{(int(cell[:4]) + 1) % 100:02d}"


def _parse_format(cells: pd.Series, format: str) -> pd.Series:
    dates = pd.to_datetime(cells, format=format, errors="coerce").astype("datetime64[us]")
    for time_format in _TIMES:
        if (is_unparsed := dates.isna() & cells.str.contains(":", regex=False)).any():
            dates[is_unparsed] = pd.to_datetime(cells[is_unparsed], format=format + time_format, errors="coerce")
    return dates
