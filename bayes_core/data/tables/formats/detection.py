"""Format detection from a file's bytes, because file extensions are unreliable."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from typing import Any

from bayes_core import limits
from bayes_core.data.tables.formats.delimited import read_delimited
from bayes_core.data.tables.formats.typed_files import read_parquet, read_statistics_file
from bayes_core.data.tables.formats.workbooks import detect_workbook, read_sheet
from bayes_core.data.tables.grid import Grid
from bayes_core.data.tables.options import ReadOptions
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import format_quoted_list, tr
from bayes_core.runtime.progress import Progress

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, OSError, EOFError, RuntimeError)
_TABLE_SUFFIX = re.compile(r"(?i)(?!__MACOSX/).*\.(csv|tsv|tab|txt|dat|data|xls[xmb]?|ods|parquet|z?sav|dta)")
_OTHER_FORMATS = {
    rb"%PDF": tr("a PDF"),
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0{4}|II\*\0|MM\0\*|\0...ftyp(hei|avi|mif)": tr(
        "a picture"
    ),
    rb"(?s)\x1f\x8b|PK\x03\x04|7z\xbc\xaf|Rar!\x1a|.{257}ustar": tr("an archive that has to be unpacked first"),
    rb"SQLite format 3": tr("a database"),
    rb"\{\\rtf": tr("a rich text document"),
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|svg|table[ >])": tr("a web page or XML"),
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?(\{\s*"[^"]*"\s*:|\[\s*\[)': "JSON",
}


def read_grid(content: bytes, name: str, options: ReadOptions, progress: Progress) -> Grid:
    """Return the untyped cells of `content`, decompressing it if necessary. `name` is for messages."""
    limits.FILE_MEGABYTES.check(len(content) / 1e6, name)
    progress(0, tr("Finding the table"))
    try:
        content = _decompress(content, name, options.member)
        is_workbook = detect_workbook(content)
    except _ARCHIVE_ERRORS as error:
        raise InputError(tr(t"{name} is damaged, unfinished or protected by a password. Save it again.")) from error
    if is_workbook:
        return read_sheet(content, name, options.sheet, progress)
    if content.startswith(b"PAR1") and b"\0" in content[:200]:
        return read_parquet(content, name)
    if re.match(rb"\$FL[23]@|<stata_dta>|[h-s][\x01\x02]\x01", content):
        return read_statistics_file(content, name, options)
    for signature, description in _OTHER_FORMATS.items():
        if re.match(signature, content[:1000]):
            raise InputError(tr(t"{name} is {description}, not a table. Save the table as CSV, Excel or Parquet."))
    return read_delimited(content, name, options, progress)


def _decompress(content: bytes, name: str, member: str | None) -> bytes:
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")) and not detect_workbook(content):
        archive = zipfile.ZipFile(io.BytesIO(content))
        members = list(filter(_TABLE_SUFFIX.fullmatch, archive.namelist()))
        tables = [member] if member in members else [m for m in members if not m.lower().endswith(".txt")] or members
        if not tables:
            raise InputError(tr(t"{name} is a ZIP archive or a document with no table in it. Save the table as CSV."))
        if len(tables) > 1:
            raise InputError(
                tr(t"{name} holds several tables: {format_quoted_list(tables)}. Choose one (option “member”)."),
                *(Remedy.from_read_options(tr(t"Read {table}"), member=table) for table in tables[:30]),
            )
        stream = archive.open(tables[0])
    elif opener := next((opener for start, opener in _DECOMPRESSORS.items() if re.match(start, content)), None):
        stream = opener(io.BytesIO(content))
    else:
        return content
    with stream, io.BytesIO() as output:
        while block := stream.read(1 << 24):
            output.write(block)
            limits.FILE_MEGABYTES.check(output.tell() / 1e6, tr(t"The part of {name} unpacked so far"))
            limits.check_memory(output.tell(), limits.FILE_MEGABYTES.advice)
        return output.getvalue()
