"""Workbooks and Parquet, and the limits on every format."""

import bz2
import datetime
import decimal
import gzip
import io
import struct
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
from PIL import Image
from python_calamine import CalamineWorkbook

from bayes_core import InputError, limits, read_table
from bayes_core.data.tables import read_source
from bayes_core.data.tables.formats import workbooks
from bayes_core.errors import Cancelled
from tests.support.workbooks import build_workbook

FILES = Path(__file__).parent / "files"


def build_parquet(columns):
    output = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), output)
    return output.getvalue()


@pytest.mark.parametrize("name", ["clinic.xls", "clinic.ods"])
def test_xls_and_ods_are_read(name):
    frame = read_table(FILES / name)
    assert frame.to_dict("list") == {
        "id": ["007", "012", "130"],
        "day": list(pd.date_range("2024-01-31", periods=3)),
        "weight": [61.5, 70.25, 55],
        "visits": [3, 0, 12],
    }


@pytest.mark.parametrize("name", ["merged.xlsx", "merged.xlsm", "merged.xls", "merged.ods"])
def test_merged_cells_and_zero_padded_ids(name):
    assert read_table(FILES / name).to_dict("list") == {
        "area": ["North", "North", "South", "South"],
        "id": ["00123", "00007", "45678", "00090"],
        "weight before": [61.5, 70.25, 55, 80.75],
        "weight after": [60, 71, 54.5, 79],
        "visits": [3, 0, 12, 7],
    }


def test_xls_far_cell_error_names_the_cell(monkeypatch):
    monkeypatch.setattr(limits, "get_free_memory", lambda: 10**10)
    with pytest.raises(InputError, match=r"as far as I\w65\d+.*stray cell"):
        read_table(FILES / "far_cell.xls")


def test_only_zero_padded_formats_become_text():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        book.add_worksheet("Notes")
        sheet = book.add_worksheet()
        sheet.write_row("B1", ["postcode", "hour", "price"])
        for column, code in enumerate((r"000\-0000", "00", "#,##0.00"), 1):
            sheet.write_column(1, column, [600001, 7], book.add_format({"num_format": code}))
    frame = read_table(output.getvalue())
    assert frame.to_dict("list") == {"postcode": ["060-0001", "000-0007"], "hour": [600001, 7], "price": [600001, 7]}


def build_xlsb(names, rows, last_column=None, formats=()):
    """Return a minimal .xlsb file of BIFF12 records."""

    def encode_record(kind, body=b""):
        return bytes([kind & 0x7F | 0x80, kind >> 7] if kind > 0x7F else [kind]) + bytes([len(body)]) + body

    def encode_text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = (
        encode_record(129)
        + encode_record(148, struct.pack("<4I", 0, len(rows), 0, last_column or len(names) - 1))
        + encode_record(145)
    )
    for number, row in enumerate([names, *rows]):
        sheet += encode_record(0, struct.pack("<I13x", number))
        for column, cell in enumerate(row):
            cell_header = struct.pack("<II", column, column + 1 if formats else 0)
            sheet += (
                encode_record(6, cell_header + encode_text(cell))
                if number == 0
                else encode_record(5, cell_header + struct.pack("<d", cell))
            )
    book = (
        encode_record(131)
        + encode_record(143)
        + encode_record(156, struct.pack("<II", 0, 1) + encode_text("rId1") + encode_text("Data"))
    )
    styles = encode_record(615, struct.pack("<I", len(formats)))
    styles += b"".join(
        encode_record(44, struct.pack("<H", 164 + n) + encode_text(code)) for n, code in enumerate(formats)
    )
    styles += (
        encode_record(616)
        + encode_record(626, struct.pack("<I", 1))
        + encode_record(47, bytes(16))
        + encode_record(627)
    )
    styles += encode_record(617, struct.pack("<I", len(formats) + 1)) + encode_record(47, bytes(16))
    styles += b"".join(encode_record(47, struct.pack("<2xH12x", 164 + n)) for n in range(len(formats))) + encode_record(
        618
    )
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("_rels/.rels", link.format(kind, "officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/styles.bin", styles)
        archive.writestr("xl/workbook.bin", book + encode_record(144) + encode_record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", link.format(kind, "worksheet", "worksheets/sheet1.bin"))
        archive.writestr("xl/worksheets/sheet1.bin", sheet + encode_record(146) + encode_record(130))
    return output.getvalue()


def test_xlsb_is_read_after_size_check():
    table = ["weight", "visits"], [[61.5, 3], [70.25, 0]]
    assert read_table(build_xlsb(*table)).to_dict("list") == {"weight": [61.5, 70.25], "visits": [3, 0]}
    with pytest.raises(InputError, match="16,000 columns"):
        read_table(build_xlsb(*table, last_column=15_999))


def test_xlsb_zero_padded_ids_keep_zeros():
    content = build_xlsb(["weight", "id"], [[61, 123], [70, 45678]], formats=["0.00", "00000"])
    assert read_table(content).to_dict("list") == {"weight": [61, 70], "id": ["00123", "45678"]}


def test_duration_keeps_its_unit():
    durations = [datetime.timedelta(seconds=3), None, datetime.timedelta(hours=26)]
    frame = read_table(build_parquet({unit: pa.array(durations, pa.duration(unit)) for unit in ("s", "ns")}))
    for _, column in frame.items():
        assert column.fillna("missing").tolist() == ["0 days 00:00:03", "missing", "1 days 02:00:00"]


def zip_files(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"x\n1\n")[:-9], "damaged, unfinished"),
        (zip_files({"word/document.xml": "x\n1\n"}), "no table in it"),
        (zip_files({"xl/workbook.bin": "x\n1\n"}), "damaged"),
        (zip_files({"xl/workbook.xml": "x\n1\n"}), "damaged"),
        (zip_files({"content.xml": "x\n1\n"}), "damaged"),
    ],
    ids=["gzip", "zip", "broken xlsb", "broken xlsx", "broken ods"],
)
def test_unreadable_archive_raises(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


def test_sheet_with_titles_merged_cells_and_footnotes():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write("B1", "Table 2")
        sheet.merge_range("B2:E2", "Thefts by area")
        sheet.merge_range("B3:B4", "Area")
        sheet.merge_range("C3:C4", "Year")
        sheet.merge_range("D3:E3", "Thefts")
        sheet.write("E4", "Rate per\n1,000")
        sheet.merge_range("B5:B6", "North")
        sheet.merge_range("B7:B8", "South")
        for row, values in enumerate([(2023, 120, 1.5), (2024, 135, "*"), (2023, 80, 0.75), (2024, 95, 1)], 4):
            sheet.write_row(row, 2, values)
        sheet.write("B9", "1 Figures are provisional.")
        sheet.write("B10", "* Too few to publish.")
    source = read_source(output.getvalue(), "thefts.xlsx")
    assert list(source.frame.columns) == ["Area", "Year", "Thefts", "Thefts Rate per 1,000"]
    assert source.frame["Area"].tolist() == ["North", "North", "South", "South"]
    np.testing.assert_array_equal(source.frame.iloc[:, 3], [1.5, np.nan, 0.75, 1])
    assert source.row_numbers.tolist() == [5, 6, 7, 8]


def test_stored_numbers_ignore_decimal_mark_of_text_cells():
    frame = read_table(build_workbook(Data=[["x"], [1.234], ["2,5"], ["1.000,5"], [7]]))
    assert frame["x"].tolist() == [1.234, 2.5, 1000.5, 7]


def test_sheet_is_detected_and_can_be_overridden():
    content = build_workbook(Notes=[["About"], ["Made up"]], Data=[["x", "y"], [1, 2], [3, 4]])
    source = read_source(content, "book.xlsx")
    assert source.read_options["sheet"] == "Data"
    assert "“Notes”" in source.notes[0]
    assert list(read_table(content, sheet="Notes").columns) == ["About"]
    with pytest.raises(InputError, match=r"no sheet “Sheet9”.*“Notes” and “Data”"):
        read_table(content, sheet="Sheet9")


def test_empty_workbook_raises():
    with pytest.raises(InputError, match="is empty"):
        read_table(build_workbook(Data=[]))


def test_format_is_detected_from_content():
    assert read_source(b"x\ty\n1\t2\n", "export.xls").frame.shape == (1, 2)
    assert read_source(build_workbook(Data=[["x"], [1]]), "export.csv").frame.shape == (1, 1)


def test_parquet_types():
    frame = read_table(
        build_parquet(
            {
                "id": ["007", "010"],
                "big": [2**60 + 1, 2**60],
                "n": pa.array([1, None], pa.int16()),
                "price": [decimal.Decimal("1.250"), decimal.Decimal("20.000")],
                "kind": pa.array(["a", "b"]).dictionary_encode(),
                "day": [datetime.date(2024, 1, 31), None],
                "time": [datetime.time(9, 30), None],
                "tags": [[1, 2], None],
                "nothing": [None, None],
            }
        )
    )
    expected = ["007", str(2**60 + 1), 1, 1.25, "a", pd.Timestamp("2024-01-31"), "09:30:00.000000", "[1, 2]"]
    assert frame.iloc[0].tolist()[:-1] == expected
    assert frame.iloc[1].isna().tolist() == [False, False, True, False, False, True, True, True, True]


def test_row_and_column_limits_are_enforced():
    with pytest.raises(InputError, match="5,000,001 rows"):
        read_table(b"x\n" + b"1\n" * (limits.ROWS.maximum + 1))
    with pytest.raises(InputError, match="5,001 columns"):
        read_table(b"1," * limits.COLUMNS.maximum + b"1\n")
    with pytest.raises(InputError, match="5,000,001 rows"):
        read_table(build_parquet({"x": np.zeros(limits.ROWS.maximum + 1, dtype=np.int8)}))


def test_line_breaks_inside_cells_do_not_count_as_rows(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", replace(limits.ROWS, maximum=10))
    assert len(read_table(b"n,text\n" + b'1,"a\nb\nc"\n' * 10)) == 10
    with pytest.raises(InputError, match="11 rows"):
        read_table(b"n,text\n" + b'1,"a\nb\nc"\n' * 11)


def test_two_thousand_columns_are_allowed():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (20, 2000))).add_prefix("v")
    pd.testing.assert_frame_equal(read_table(frame.to_csv(index=False).encode()), frame)


def test_oversized_file_is_rejected_before_reading(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate((limits.FILE_MEGABYTES.maximum + 1) * 10**6)
    with pytest.raises(InputError, match=r"huge\.csv has 501 MB"):
        read_table(path)


def test_unpacked_size_is_checked_before_unpacking(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_MEGABYTES", replace(limits.UNPACKED_MEGABYTES, maximum=5))
    buffer = io.BytesIO(build_workbook(Data=[["x"], [1]]))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/image1.bmp", bytes(6_000_000))
    repetitive = pa.DictionaryArray.from_arrays(np.zeros(6000, dtype=np.int32), ["word " * 200])
    for content in (buffer.getvalue(), build_parquet({"text": repetitive})):
        with pytest.raises(InputError, match="when unpacked"):
            read_table(content)


def build_sparse_sheet(corner, value=1):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 1, 2, 3])
        sheet.write(corner, value, book.add_format({"bg_color": "red"}))
    return output.getvalue()


@pytest.fixture
def forbid_sheet_loading(monkeypatch):
    def open_metadata_only(file):
        assert b"xl/workbook.xml" in file.getvalue(), "the other formats load their sheets as they open"
        return SimpleNamespace(sheets_metadata=CalamineWorkbook.from_filelike(file).sheets_metadata)

    monkeypatch.setattr(workbooks, "CalamineWorkbook", SimpleNamespace(from_filelike=open_metadata_only))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_sparse_sheet("XFD1048576"), "as far as XFD1048576.*stray cell"),
        (build_sparse_sheet("CA1000000"), "as far as CA1000000.*stray cell"),
        ((FILES / "far_cell.ods").read_bytes(), "as far as CA1000000.*stray cell"),
        ((FILES / "far_cell.xls").read_bytes(), "of memory.*stray cell"),
        (build_workbook(Data=[range(limits.COLUMNS.maximum + 1)] * 3), "5,001 columns"),
    ],
    ids=["last cell", "far cell", "ods", "xls", "too wide"],
)
@pytest.mark.usefixtures("forbid_sheet_loading")
def test_oversized_sheet_is_rejected_before_loading(content, message, monkeypatch):
    monkeypatch.setattr(limits, "get_free_memory", lambda: 10**9)
    with pytest.raises(InputError, match=message):
        read_table(content)


@pytest.mark.usefixtures("forbid_sheet_loading")
def test_workbook_row_limit_is_checked_before_loading(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", replace(limits.ROWS, maximum=2))
    for content in (
        (FILES / "clinic.ods").read_bytes(),
        build_workbook(Data=[[1, 2]] * 4),
        build_workbook(Data=[[1, 2]] * 5_000),
    ):
        with pytest.raises(InputError, match="rows, and the limit is 2"):
            read_table(content)


@pytest.mark.parametrize("corner", ["XFD1048576", "CA1000000"])
def test_formatted_empty_far_cell_is_ignored(corner, monkeypatch):
    monkeypatch.setattr(limits, "get_free_memory", lambda: 10**9)
    assert read_table(build_sparse_sheet(corner, None))["x"].tolist() == [1, 2, 3]


def test_file_exceeding_free_memory_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "get_free_memory", lambda: 10**7)
    with pytest.raises(InputError, match="of memory"):
        read_table(b"x,y\n" + b"1,2\n" * 2_000_000)


@pytest.mark.parametrize(
    "content",
    [b"x,y\n1,2\n", build_workbook(Data=[["x"], [1]]), (FILES / "clinic.ods").read_bytes()],
    ids=["csv", "xlsx", "ods"],
)
def test_reading_reports_progress_and_can_be_cancelled(content):
    fractions = []
    read_source(content, "file", lambda fraction, _: fractions.append(fraction))
    assert fractions == sorted(fractions)

    def cancel(fraction, message):
        if message == "Reading the cells":
            raise Cancelled

    with pytest.raises(Cancelled):
        read_source(content, "file", cancel)


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, bz2.compress, lambda csv: zip_files({"README.txt": "About", "__MACOSX/._a.csv": "", "a.csv": csv})],
)
def test_compressed_table_is_read(compress):
    assert read_table(compress(b"x;y\n1,5;2\n")).to_dict("list") == {"x": [1.5], "y": [2]}


def test_archive_with_several_tables_requires_member():
    content = zip_files({"a.csv": "x\n1\n", "b.csv": "y\n2\n"})
    with pytest.raises(InputError, match=r"“a.csv” and “b.csv”.*option “member”"):
        read_table(content)
    assert list(read_table(content, member="b.csv")) == ["y"]


def test_decompressed_size_limit_is_enforced(monkeypatch):
    monkeypatch.setattr(limits, "FILE_MEGABYTES", replace(limits.FILE_MEGABYTES, maximum=1))
    with pytest.raises(InputError, match="unpacked so far has 17 MB"):
        read_table(gzip.compress(b"1\n" * 20_000_000))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"])
def test_image_with_csv_extension_is_identified(format):
    Image.new("RGB", (4, 4)).save(output := io.BytesIO(), format)
    with pytest.raises(InputError, match=r"data\.csv is a picture"):
        read_source(output.getvalue(), "data.csv")


def test_spss_value_labels_and_declared_missing_values(tmp_path):
    frame = pd.DataFrame({"sex": [1.0, 2, 9], "age": [31.0, 998, 45], "mood": [1.0, 3, 5], "id": ["007", "010", "3"]})
    labels = {"sex": {1: "Man", 2: "Woman", 9: "Refused"}, "mood": {1: "Low", 5: "High"}}
    missing = {"sex": [9], "age": [{"lo": 998, "hi": 999}]}
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels, missing_ranges=missing)
    assert read_table(path).astype(object).fillna("missing").to_dict("list") == {
        "sex": ["Man", "Woman", "missing"],
        "age": [31, "missing", 45],
        "mood": [1, 3, 5],
        "id": ["007", "010", "3"],
    }
    assert read_table(path, types={"sex": "number"})["sex"][:2].tolist() == [1, 2]
    with pytest.raises(InputError, match="damaged SPSS"):
        read_table(path.read_bytes()[:300])


@pytest.mark.parametrize("version", [114, 118])
def test_stata_value_labels_dates_and_missing_values(version):
    days = pd.to_datetime(["2024-01-31", "2024-02-01"])
    frame = pd.DataFrame({"kind": pd.Categorical(["oak", "elm"]), "size": [1.5, np.nan], "day": days})
    frame.to_stata(output := io.BytesIO(), write_index=False, version=version, convert_dates={"day": "td"})
    expected = {"kind": ["oak", "elm"], "size": [1.5, "missing"], "day": list(days)}
    assert read_table(output.getvalue()).astype(object).fillna("missing").to_dict("list") == expected
