"""Detection of a text file's separator and quoting convention."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from bayes_core.data.cell_patterns import VALUE_KINDS, classify_cell
from bayes_core.data.decoding import wrap_bytes
from bayes_core.data.tables.options import ONE_COLUMN
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress

NO_SEPARATOR = "\x1f"  # the parsers require a delimiter, and this does not occur in text
WIDE_COMMAS = "，、"  # of tables typed in Japanese
_SAMPLED_ROWS = 100

csv.field_size_limit(2**31 - 1)  # a cell can hold a whole document


def read_records(text: str, separator: str, quoted: bool = True, **dialect: Any) -> Any:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, quoting=quoting, **dialect)


def detect_separator(head: str) -> str:
    """Return the separator that gives the most consistent row lengths and the most typed cells, or `ONE_COLUMN`."""
    if declared := re.match(r'"?sep=([ -!#-~\t])"?\s*[\r\n]', head):
        return declared[1]
    for candidates in ("\t;|,", WIDE_COMMAS + " "):  # the second group also occurs in prose
        scores = {separator: _score_separator(head, separator) for separator in candidates if separator in head}
        if any(scores.values()):
            return max(scores, key=lambda separator: scores[separator])
    return ONE_COLUMN


def _score_separator(head: str, separator: str) -> float:
    text = _strip_lines(head[:100_000]) if separator == " " else head
    records = read_records(text, separator, skipinitialspace=separator != "\t")
    rows = list(islice((row for row in records if any(map(str.strip, row))), _SAMPLED_ROWS))
    if not (split := [row for row in rows if len(row) > 1]):
        return float(not rows)  # nothing but separators
    width, count = Counter(map(len, split)).most_common(1)[0]
    body = [row for row in split if len(row) == width]
    # Under a lone name, 1,5 or 1 234 or a date and time is one value.
    is_one_value = [classify_cell(separator.join(row).strip()) in VALUE_KINDS for row in body]
    is_named = len(rows[0]) == 1 and classify_cell(rows[0][0].strip()) == "word"
    is_datetime = separator == " " and classify_cell(" ".join(body[0])) == "date"
    if is_datetime or (is_named and is_one_value[0] and sum(is_one_value) >= 0.8 * len(body)):
        return 0
    kinds = [classify_cell(cell.strip()) for row in body[1:] or body for cell in row[:20]]
    consistency, value_fraction = count / len(rows), 1 - kinds.count("word") / len(kinds)
    if separator not in "\t;|,":
        min_fraction = 0.2 if separator != " " else 0.6 if is_named else 0.5
        return consistency + value_fraction if consistency >= 0.7 and value_fraction >= min_fraction else 0
    is_name = [len(cell.split()) <= 3 and not cell.endswith((".", "!", "。")) for cell in rows[0]]
    has_names = len(is_name) > 1 and all(is_name)
    if separator in ",;" and not value_fraction and not (has_names and consistency >= 0.9):
        following = [cell for row in islice(read_records(head, separator), _SAMPLED_ROWS) for cell in row[1:]]
        if sum(cell.startswith(" ") for cell in following) > 0.9 * len(following):
            return 0  # the commas of prose
    is_table = len(split) > len(rows) / 2 or (count > 1 and value_fraction > 0.5 and len(rows[-1]) == width)
    return consistency + value_fraction if is_table or has_names else 0


def _strip_lines(text: str) -> str:
    return "\n".join(line.strip().removeprefix("# ") for line in text.replace("\t", " ").split("\n"))


def normalize_quotes(content: bytes, separator: str, name: str, progress: Progress) -> tuple[bytes, bool]:
    """Return `content` with RFC 4180 quoting, and whether quotes delimit cells rather than being literal."""
    if separator == " ":
        return _rewrite_records(_strip_lines(content.decode()), separator, name, progress, skipinitialspace=True), True
    if b'"' not in content:
        return content, False
    is_padded = separator != "\t" and f'{separator} "'.encode() in content[:100_000]
    if is_padded and _has_valid_quotes(content, separator, padding=" *"):
        return _rewrite_records(content.decode(), separator, name, progress, skipinitialspace=True, strict=False), True
    if _has_valid_quotes(content, separator):
        return content, True
    if separator in ("\t", NO_SEPARATOR):  # prose, unless cells are plainly quoted
        has_quoted_cells = f'"{separator}"'.encode() in content[:100_000]
        return content, has_quoted_cells and _has_valid_quotes(content, separator, trailing=True)
    # A title such as "Report" 2024 has text after a quote, which is harmless where the quote closes on its own line.
    if b'\\"' not in content and _has_valid_quotes(content, separator, trailing=True):
        return content, True
    escape = "\\" if b'\\"' in content else None
    return _rewrite_records(content.decode(), separator, name, progress, escapechar=escape), True


def _has_valid_quotes(content: bytes, separator: str, padding: str = "", trailing: bool = False) -> bool:
    """Validate quoting by regex, because the parsers silently consume all rows after an unclosed quote."""
    end = rf"\x{ord(separator):02x}\r\n"
    followed = rf'|"[^"\r\n]*" [^{end}]*' if trailing else ""
    cell = rf'{padding}(?:"(?:[^"]|"")*" *|(?:[^"{padding[:1]}{end}][^{end}]*)?{followed})'
    quoted_part = wrap_bytes(memoryview(content)[: content.find(b"\n", content.rfind(b'"')) + 1 or len(content)])
    return bool(pc.match_substring_regex(quoted_part, rf"\A{cell}(?:[{end}]{cell})*\z")[0].as_py())


def _rewrite_records(
    text: str, separator: str, name: str, progress: Progress, strict: bool = True, **dialect: Any
) -> bytes:
    output, number = io.StringIO(), 0
    writer = csv.writer(output, delimiter=separator)
    try:
        for number, row in enumerate(read_records(text, separator, strict=strict, **dialect), 1):
            writer.writerow(row)
            if not number % 10_000:
                progress(min(output.tell() / len(text), 1), tr("Tidying the quotes and spaces"))
    except csv.Error as error:
        raise InputError(
            tr(
                t"Row {number + 1:,} of {name} has a quotation mark that does not enclose a whole cell, so it is "
                t'unclear where the cell ends. Close or remove it; inside a quoted cell, write it twice ("").'
            )
        ) from error
    return output.getvalue().encode()
