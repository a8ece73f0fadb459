"""Recognition of a table that has been saved as a .txt file."""

import codecs
import csv
import io
from contextlib import suppress

_SAMPLE_BYTES = 100_000  # below the csv module's field size limit


def is_tab_delimited(content: bytes) -> bool:
    """Return whether nearly all leading rows of `content` have the same number of tab-separated cells, above one."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    sample = content[:_SAMPLE_BYTES].decode("utf-16" if is_utf16 else "latin-1", "replace")
    for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_NONE:
        with suppress(csv.Error):
            rows = [row for row in csv.reader(io.StringIO(sample, newline=""), "excel-tab", quoting=quoting) if row]
            rows = rows[:-1] if len(content) > _SAMPLE_BYTES and len(rows) > 2 else rows  # the last may be cut
            width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
            # A leading or trailing tab is only an indent or padding.
            filled_count = sum(sum(bool(cell.strip()) for cell in row) > 1 for row in rows)
            if len(rows) > 1 and filled_count > len(rows) / 2 and [*map(len, rows)].count(width) >= 0.8 * len(rows):
                return True
    return False
