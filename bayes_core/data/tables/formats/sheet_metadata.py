"""Sheet metadata that calamine lacks: dimensions before loading, zero-padded number formats, and ODS merges."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

import xlrd

from bayes_core import limits
from bayes_core.data.tables.grid import Merge
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress

_BLOCK_BYTES = 1 << 20
_FORMATTED_ROWS = 2_000  # reading formats is slow, so only the first rows are sampled
_XLSX_RANGE = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_XLSX_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)><(?!/)')
_XLS_RANGE = re.compile(rb"\x00\x02\x0e\x00..\x00\x00(..[\x00\x01]\x00).\x00(.[\x00\x01])\x00\x00", re.DOTALL)
_XLS_FORMAT_OF_ZEROS = re.compile(rb"\x1e\x04.{5,7}0\x00?0\x00?0", re.DOTALL)
_ROW, _FORMAT, _STYLE, _RANGE, _SHEET, _CELL_STYLES, _NUMBERS = 0, 44, 47, 148, 156, 617, (2, 5, 9)  # XLSB records


@dataclass
class SheetMetadata:
    height: int = 0
    width: int = 0
    filled_count: int = 0  # upper bound on the number of non-empty cells; 0 if unknown
    merges: list[Merge] = field(default_factory=list)
    formats: set[tuple[int, str]] = field(default_factory=set)  # a column, and the format of a number in it


def count_xls_cells(content: bytes) -> int:
    return sum(int.from_bytes(a, "little") * int.from_bytes(b, "little") for a, b in _XLS_RANGE.findall(content))


def scan_xls(content: bytes, sheet: str) -> SheetMetadata:
    metadata = SheetMetadata(filled_count=len(content) // 6)
    if _XLS_FORMAT_OF_ZEROS.search(content):  # xlrd is slow, and stricter than calamine
        options = dict.fromkeys(("formatting_info", "on_demand", "ragged_rows", "ignore_workbook_corruption"), True)
        with xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options) as book:
            codes = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
            cells = (item for row in book.sheet_by_name(sheet).get_rows() for item in enumerate(row))
            metadata.formats = {(i, codes[cell.xf_index]) for i, cell in cells if cell.ctype == xlrd.XL_CELL_NUMBER}
    return metadata


def scan_xlsx(archive: ZipFile, sheet: str, progress: Progress) -> SheetMetadata:
    sheets = ElementTree.parse(_open_member(archive, "xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet_id = next(v for node in sheets if node.get("name") == sheet for k, v in node.items() if k.endswith("}id"))
    metadata, overlap = SheetMetadata(), b""
    with _open_member(archive, path := _resolve_relationship(archive, "workbook.xml", sheet_id)) as file:
        size = archive.getinfo(file.name).file_size
        # Use the declared range only if it is consistent with the sheet's size, as formatting can inflate it.
        if size > _BLOCK_BYTES // 5 and (corner := _XLSX_RANGE.search(file.read(_BLOCK_BYTES))):
            metadata = SheetMetadata(int(corner[2]), _parse_column(corner[1]))
    if not 15 * metadata.height * metadata.width <= size < 200 * metadata.height * metadata.width:
        metadata = SheetMetadata()
        for block in _read_blocks(archive, path, progress):
            if cells := _XLSX_FILLED_CELL.findall(overlap + block):  # double counting is harmless
                letters, rows = map(set, zip(*cells, strict=True))
                metadata.height = max(metadata.height, *map(int, rows))
                metadata.width = max(metadata.width, *map(_parse_column, letters))
                metadata.filled_count += len(cells)
            overlap = block[-200:]
            if metadata.width > limits.COLUMNS.maximum:
                return metadata  # already over the limit
    if "xl/styles.xml" in archive.NameToInfo and b'formatCode="000' in archive.read("xl/styles.xml"):
        from openpyxl import load_workbook

        first = load_workbook(archive.fp, read_only=True, data_only=True)[sheet].iter_rows(max_row=_FORMATTED_ROWS)
        numbers = (cell for row in first for cell in row if cell.value and cell.data_type == "n")
        metadata.formats = {(cell.column - 1, cell.number_format) for cell in numbers}
    return metadata


def scan_xlsb(archive: ZipFile, sheet: str) -> SheetMetadata:
    codes, metadata = {}, SheetMetadata()
    styles: list[str] = []
    for kind, body in _read_records(archive, "xl/styles.bin") if "xl/styles.bin" in archive.NameToInfo else ():
        if kind == _FORMAT:
            codes[body[:2]] = next(_read_texts(body[2:]), "")
        elif kind == _CELL_STYLES:  # those before it are named styles, which cells do not refer to
            styles = []
        elif kind == _STYLE:
            styles.append(codes.get(body[2:4], ""))
    sheets = (_read_texts(body[8:]) for kind, body in _read_records(archive, "xl/workbook.bin") if kind == _SHEET)
    relationship_id = {title: relationship_id for relationship_id, title in sheets}[sheet]
    for kind, body in _read_records(archive, _resolve_relationship(archive, "workbook.bin", relationship_id)):
        if kind == _RANGE:
            metadata.height, metadata.width = (last + 1 for last in struct.unpack_from("<4xI4xI", body))
        elif kind == _ROW and (not codes or struct.unpack_from("<I", body)[0] > _FORMATTED_ROWS):
            break
        elif kind in _NUMBERS:
            column, style = struct.unpack_from("<IH", body)
            metadata.formats.add((column, styles[style]))
    return metadata


def scan_ods(archive: ZipFile, progress: Progress) -> dict[str, SheetMetadata]:
    """Return the metadata of each sheet by name, expanding repeated rows and cells."""
    metadata_by_name: dict[str, SheetMetadata] = {}
    sheet, is_number = SheetMetadata(), False
    top = bottom = left = right = 0

    def enter_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, is_number, top, bottom, left, right
        if tag == "table:table":
            sheet, bottom = metadata_by_name.setdefault(attributes.get("table:name", ""), SheetMetadata()), 0
        elif tag == "table:table-row":
            top, bottom, right = bottom, bottom + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            left, right = right, right + int(attributes.get("table:number-columns-repeated", 1))
            is_number = attributes.get("office:value-type") == "float"
            if "office:value-type" in attributes or "table:formula" in attributes:
                sheet.height, sheet.width = bottom, max(sheet.width, right)
                sheet.filled_count += (bottom - top) * (right - left)
                if rows := attributes.get("table:number-rows-spanned"):
                    columns = int(attributes.get("table:number-columns-spanned", 1))
                    sheet.merges.append(((top, left), (top + int(rows) - 1, left + columns - 1)))

    def read_text(text: str) -> None:
        if is_number and text[0] == "0":
            sheet.formats.add((left, re.sub(r"\d", "0", text)))

    parser = expat.ParserCreate()
    parser.buffer_text, parser.StartElementHandler, parser.CharacterDataHandler = True, enter_element, read_text
    for block in _read_blocks(archive, "content.xml", progress):
        parser.Parse(block)
        if sheet.width > limits.COLUMNS.maximum:
            break
    return metadata_by_name


def _open_member(archive: ZipFile, path: str) -> IO[bytes]:
    """Open `path` case-insensitively, as Excel does."""
    return archive.open({name.lower().replace("\\", "/"): name for name in archive.namelist()}[path.lower()])


def _resolve_relationship(archive: ZipFile, source: str, relationship_id: str) -> str:
    relationships = ElementTree.parse(_open_member(archive, f"xl/_rels/{source}.rels")).getroot()
    targets = {node.get("Id"): node.attrib["Target"] for node in relationships}
    return "xl/" + targets[relationship_id].removeprefix("/").removeprefix("xl/")


def _parse_column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _read_blocks(archive: ZipFile, path: str, progress: Progress) -> Iterator[bytes]:
    with _open_member(archive, path) as file:
        while block := file.read(_BLOCK_BYTES):
            progress(file.tell() / archive.getinfo(file.name).file_size, tr("Measuring the sheet"))
            yield block


def _read_records(archive: ZipFile, path: str) -> Iterator[tuple[int, bytes]]:
    def read_varint() -> int:  # unsigned LEB128
        byte = file.read(1)[0]
        return byte if byte < 0x80 else byte & 0x7F | read_varint() << 7

    with _open_member(archive, path) as file:
        while file.tell() < archive.getinfo(file.name).file_size:
            yield read_varint(), file.read(read_varint())


def _read_texts(body: bytes) -> Iterator[str]:
    while body:
        end = 4 + 2 * int.from_bytes(body[:4], "little")
        yield body[4:end].decode("utf-16-le", "replace")
        body = body[end:]
