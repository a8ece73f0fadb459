"""Number parsing: decimal marks, thousands separators, signs, percentages, currencies and units."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_core.data.cell_patterns import CHARACTER_REPLACEMENTS, NUMBER
from bayes_core.data.tables.grid import TEXT, Cells, match_cells, replace_cells, sample_cells, to_mask

OTHER_MARK = {".": ",", ",": "."}
_POINT_CURRENCIES = ("$", "£", "¥", "元", "₩", "₹")
_SYNONYMS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥", "\\": "¥", "원": "₩", "℃": "°C"}
_SYNONYMS |= {"才": "歳", "名": "人", "lbs": "lb", "years": "year", "days": "day", "hours": "hour", "mL": "ml"}
_PLAIN_MISSING = ("", "NA", "NaN", "nan")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_AMBIGUOUS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


@dataclass(frozen=True)
class ParsedNumbers:
    """A column's unscaled values under each decimal mark, with NaN for missing or invalid cells."""

    by_mark: dict[str, np.ndarray]
    inferred_mark: str | None = None  # the mark that parses more cells, or that the currency implies
    unit: str = ""

    def get_values(self) -> np.ndarray:
        return self.by_mark[self.inferred_mark or "."]

    def find_ambiguous(self) -> np.ndarray:
        """Return the indices of cells such as 1,234, whose value depends on the mark."""
        point, comma = self.by_mark["."], self.by_mark[","]
        return np.flatnonzero([] if point is comma else (point != comma) & ~np.isnan(point) & ~np.isnan(comma))


def parse_cells(cells: Cells) -> ParsedNumbers:
    """Parse the cells that have no unit or the most frequent unit."""
    if pa.types.is_integer(cells.values.type) or pa.types.is_floating(cells.values.type):
        return ParsedNumbers(dict.fromkeys(OTHER_MARK, _cast_to_floats(cells.values)))
    if cells.mixed is None and (plain := parse_plain(cells.text)):
        return plain
    return parse_text(Cells(pc.utf8_trim_whitespace(cells.text), cells.mixed), None)


def parse_plain(text: pa.ChunkedArray) -> ParsedNumbers | None:
    """Fast path for machine-formatted numbers. Return None for possible codes or an ambiguous decimal mark."""
    sample = [cell for cell in sample_cells(text, 10) if cell not in _PLAIN_MISSING]
    fractions = [cell for cell in sample if "." in cell]
    ambiguous_count = sum(bool(_AMBIGUOUS.fullmatch(cell)) for cell in fractions)
    if not sample or not all(map(_PLAIN_NUMBER.fullmatch, sample)) or 0 < ambiguous_count > len(fractions) - 2:
        return None
    is_irregular = False
    for chunk in filter(len, text.chunks):  # Arrow's string kernels would cost several times the parsing
        offsets = np.frombuffer(chunk.buffers()[1], np.int64)[chunk.offset : chunk.offset + len(chunk) + 1]
        data, lengths = np.frombuffer(chunk.buffers()[2] or b"", np.uint8)[: offsets[-1]], np.diff(offsets)
        is_irregular |= bool(lengths.min() == 0 or data[offsets[0] :].max() > ord("9"))
        starts = offsets[:-1] if lengths.min() > 1 else offsets[:-1][lengths > 1]
        is_padded = (data[starts[data.take(starts) == ord("0")] + 1] != ord(".")).any()
        if is_padded or (not fractions and (lengths.max() > 15 or (data[offsets[0] :] == ord(".")).any())):
            return None
    with suppress(pa.ArrowInvalid):
        if fractions or is_irregular or text.null_count:
            numbers = _cast_to_floats(replace_cells(text, _PLAIN_MISSING) if is_irregular else text)
        else:
            numbers = text.cast(pa.int64()).to_numpy()
        return ParsedNumbers(dict.fromkeys(OTHER_MARK, numbers), "." if fractions else None)
    return None


def parse_text(cells: Cells, unit: str | None) -> ParsedNumbers:
    distinct = cells.values.combine_chunks().dictionary_encode()
    distinct_cells = normalize_characters(distinct.dictionary)
    matches = pc.extract_regex(distinct_cells, NUMBER)
    groups = {field.name: pc.struct_field(matches, field.name).cast(TEXT).fill_null("") for field in matches.type}
    bracketed, closed = to_mask(pc.equal(groups["open"], "(")), to_mask(pc.equal(groups["close"], ")"))
    minus_count = bracketed.astype(int) + to_mask(pc.is_in(groups["sign"], pa.array(["-", "△", "▲"], TEXT)))
    minus_count += to_mask(pc.equal(groups["minus"], "-"))
    signs = np.where((bracketed != closed) | (minus_count > 1), np.nan, 1 - 2.0 * minus_count)

    indices = distinct.indices.fill_null(len(distinct_cells)).to_numpy()
    unit_text = pc.binary_join_element_wise(groups["before"], groups["inside"], groups["after"], pa.scalar("", TEXT))
    encoded_units = pc.utf8_trim_whitespace(unit_text).dictionary_encode()
    units = np.array([_SYNONYMS.get(name, name) for name in encoded_units.dictionary.to_pylist()], dtype=str)
    units = units[encoded_units.indices.to_numpy()]
    cell_counts = np.bincount(indices, minlength=len(distinct_cells) + 1)[:-1] * to_mask(matches.is_valid())
    counts = {str(name): cell_counts[units == name].sum() for name in np.unique(units)}
    if not (unit and counts.get(unit)):
        if counts.get("%", 0) < counts.pop("", 0):
            counts.pop("%", None)
        unit = max(counts, key=lambda name: counts[name], default="")
    # In a percentage column, a bare 12 is ambiguous: 12% or 1,200%.
    signs[(units != unit) & ((units != "") | ((unit == "%") & ~to_mask(pc.equal(groups["digits"], "0"))))] = np.nan
    infinite = match_cells(distinct_cells, r"(?i)^[-+]?(inf|infinity|∞)$")

    by_mark = {}
    is_stored = np.array([type(cell) in (int, float) for cell in cells.mixed] if cells.mixed is not None else False)
    for mark in OTHER_MARK:
        values = signs * _parse_digits(groups["digits"], mark)
        values[infinite] = np.where(to_mask(pc.starts_with(distinct_cells, "-"))[infinite], -np.inf, np.inf)
        by_mark[mark] = np.append(values, np.nan)[indices]
        if cells.mixed is not None:  # a workbook stores 12% as 0.12
            stored = is_stored & (indices < len(distinct_cells))
            by_mark[mark][stored] = cells.mixed[stored] * (100 if unit == "%" else 1)
    point_margin = np.isnan(by_mark[","]).sum() - np.isnan(by_mark["."]).sum()
    inferred = "," if point_margin < 0 else "." if point_margin or unit in _POINT_CURRENCIES else None
    return ParsedNumbers(by_mark, inferred, unit)


def normalize_characters(text: pa.Array) -> pa.Array:
    is_non_ascii = pc.invert(pc.string_is_ascii(text))
    if not pc.any(is_non_ascii).as_py():
        return text
    normalized = [cell.translate(CHARACTER_REPLACEMENTS) for cell in text.filter(is_non_ascii).to_pylist()]
    return pc.replace_with_mask(text, is_non_ascii, pa.array(normalized, TEXT))


def _cast_to_floats(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _parse_digits(digits: pa.Array, mark: str) -> np.ndarray:
    other = OTHER_MARK[mark]
    thousands = rf"[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    pattern = rf"^(?:(?:\d+|{thousands}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    valid = pc.if_else(pc.match_substring_regex(digits, pattern), digits, pa.scalar(None, TEXT))
    for separator in (other, " ", "'"):
        valid = pc.replace_substring(valid, separator, "")
    return _cast_to_floats(pc.replace_substring(valid, ",", ".") if mark == "," else valid)
