"""Exported rows preserve the original cells and are aligned with their results."""

import csv
import datetime
import io
import itertools

import numpy as np
import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from bayes_core import InputError, limits, read_table
from bayes_core.data.dataset import Source
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.tables import read_source
from bayes_core.export.rows import build_rows_workbook, rows_csv
from tests.support.workbooks import build_workbook

IRREGULAR_CSV = """Données du mois

id;x;prix;=note;Cluster
00123;1,50;5 €;=1+1;a
00124;n/a;6 €; é "bis" ;b

00125;-2,5;-7 €;"@a;b
c";c
00126;1.234,5;8 €;-x<&_x0041_\x0b;d
Total;1233,5;12 €;;
Source: nous
"""


def prepare_export(content, **options):
    dataset = NumericRecipe(("x",)).prepare(read_source(content, "file", **options))
    return dataset, pd.DataFrame({"Cluster": [f"Of {x:g}" for x in dataset.X[:, 0]], "Probability": 0.25})


def read_csv_rows(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def read_sheet_rows(content, title="Rows"):
    sheet = openpyxl.load_workbook(io.BytesIO(content))[title]
    assert not any(cell.data_type == "f" for row in sheet for cell in row)
    return [[cell.value for cell in row] for row in sheet]


def test_csv_preserves_text_and_escapes_formulas():
    assert read_csv_rows(rows_csv(*prepare_export(IRREGULAR_CSV.encode("cp1252"), encoding="cp1252"))) == [
        ["id", "x", "prix", "'=note", "Cluster", "Cluster (2)", "Probability", "Left out because"],
        ["00123", "1,50", "5 €", "'=1+1", "a", "Of 1.5", "0.25", ""],
        ["00124", "n/a", "6 €", ' é "bis" ', "b", "", "", "No value in “x”"],
        ["00125", "-2,5", "-7 €", "'@a;b\nc", "c", "Of -2.5", "0.25", ""],
        ["00126", "1.234,5", "8 €", "'-x<&_x0041_\x0b", "d", "Of 1234.5", "0.25", ""],
        ["Total", "1233,5", "12 €", "", "", "", "", "It sums up other rows"],
    ]


def test_workbook_stores_plain_numbers_as_numbers():
    content = build_rows_workbook(*prepare_export(IRREGULAR_CSV.encode()), {})
    rows = read_sheet_rows(content)
    assert rows[0][:4] == ["id", "x", "prix", "=note"]
    assert rows[1] == ["00123", 1.5, "5 €", "=1+1", "a", "Of 1.5", 0.25, None]
    assert rows[2] == ["00124", "n/a", "6 €", ' é "bis" ', "b", None, None, "No value in “x”"]
    assert rows[4][1] == 1234.5
    assert read_table(content)["=note"][3] == "-x<&_x0041_"


def test_decimal_text_is_preserved_and_log_columns_are_omitted():
    dataset, results = prepare_export(b"row,x\n1,1.50\n2,2.5e0\n", logs=["x"])
    assert [row[:3] for row in read_csv_rows(rows_csv(dataset, results))[1:]] == [
        ["1", "1.50", "Of 1.5"],
        ["2", "2.5e0", "Of 2.5"],
    ]
    assert read_sheet_rows(build_rows_workbook(dataset, results, {}))[1] == ["1", 1.5, "Of 1.5", 0.25]


def test_workbook_cell_types_are_preserved():
    day, timestamp = datetime.datetime(2024, 1, 31), datetime.datetime(2024, 1, 31, 9, 30)
    rows = [["x", "day", "flag", "any"], [1.5, day, True, "007"], [2, day, False, 0.1], ["3", timestamp, True, day]]
    dataset, results = prepare_export(build_workbook(Data=rows))
    assert [row[:4] for row in read_sheet_rows(build_rows_workbook(dataset, results, {}))] == rows
    assert read_csv_rows(rows_csv(dataset, results))[2][:4] == ["2", "2024-01-31", "FALSE", "0.1"]


def test_mixed_type_columns_round_trip():
    cells = [datetime.datetime(2024, 1, 31), 5, "007", True, datetime.datetime(2024, 1, 31, 9, 30), 0.1, None]
    columns = [*itertools.permutations(cells, 3)]
    rows = [["x", *(f"c{number}" for number in range(len(columns)))], *zip([1, 2, 3], *columns, strict=True)]
    exported = read_sheet_rows(
        build_rows_workbook(*prepare_export(build_workbook(Data=rows), header=1, header_rows=1), {})
    )
    assert [[(type(cell) is bool, cell) for cell in row[: len(rows[0])]] for row in exported] == [
        [(type(cell) is bool, cell) for cell in row] for row in rows
    ]


def test_duplicate_names_and_edge_case_datetimes_are_preserved():
    assert read_sheet_rows(build_rows_workbook(*prepare_export(b"x,a,a\n1,p,q\n2,r,s\n"), {}))[0][:3] == ["x", "a", "a"]
    times = [datetime.datetime(2024, 1, 31, 9, 30, 1, 250_000), datetime.datetime(1850, 5, 1), None]
    dataset = NumericRecipe(("x",)).prepare(Source("log", pd.DataFrame({"x": [1.0, 2, 3], "at": times})))
    exported = read_sheet_rows(build_rows_workbook(dataset, pd.DataFrame({"Cluster": [1, 1, 2]}), {}))
    assert [row[1] for row in exported[1:]] == [times[0], "1850-05-01", None]


def test_generated_source_is_exported():
    frame = pd.DataFrame({"x": [0.1 + 0.2, np.nan], "kind": pd.Categorical(["+a", None]), "n": [2**60, 1]})
    dataset = NumericRecipe(("x",)).prepare(Source("generated", frame))
    results = pd.DataFrame({"Cluster": [1]}, index=["ignored"])
    assert read_csv_rows(rows_csv(dataset, results))[1] == ["0.30000000000000004", "'+a", str(2**60), "1", ""]
    assert read_sheet_rows(build_rows_workbook(dataset, results, {}))[1:] == [
        [0.1 + 0.2, "+a", str(2**60), 1, None],
        [None, None, 1, None, "No value in “x”"],
    ]


def test_sheet_titles_are_sanitized():
    table = pd.DataFrame({"mean": [1.5, np.inf]}, index=pd.Index(["=a", "b"], name="Cluster"))
    tables = {"rows": table, 'Means [95%] of "a/b" & <c>, at great length': table, "Empty": pd.DataFrame()}
    tables["🙂" * 20] = table
    content = build_rows_workbook(*prepare_export(b"x\n1\n2\n"), tables)
    titles = openpyxl.load_workbook(io.BytesIO(content)).sheetnames
    assert titles == ["Rows", "rows (2)", 'Means 95% of "a b" & <c>, at gr', "Empty", "🙂" * 15]
    assert read_sheet_rows(content, "rows (2)") == [["Cluster", "mean"], ["=a", 1.5], ["b", "inf"]]


def test_row_order_is_preserved_across_batches():
    content = "x,y\n" + "".join(f"{'' if row % 1000 == 5 else row},a{row}\n" for row in range(70_000))
    dataset = NumericRecipe(("x",)).prepare(read_source(content.encode(), "big.csv"))
    results = pd.DataFrame({"Twice": 2 * dataset.X[:, 0]})
    for exported in (rows_csv(dataset, results), build_rows_workbook(dataset, results, {})):
        frame = read_table(exported)
        np.testing.assert_array_equal(frame["Twice"], 2 * dataset.source.frame["x"])
        assert frame["y"].equals(dataset.source.frame["y"])
        assert frame["Left out because"].notna().sum() == 70


def test_workbook_over_cell_or_memory_limit_raises(monkeypatch):
    dataset = NumericRecipe(("x",)).prepare(Source("tall", pd.DataFrame({"x": np.zeros(1_000_000)})))
    with pytest.raises(InputError, match=r"61,000,000 cells.*CSV"):
        build_rows_workbook(dataset, pd.DataFrame(np.zeros((1_000_000, 60), bool)), {})
    monkeypatch.setattr(limits, "get_free_memory", lambda: 10**7)
    with pytest.raises(InputError, match=r"of memory.*CSV"):
        build_rows_workbook(dataset, pd.DataFrame({"Cluster": dataset.X[:, 0]}), {})


def test_excel_limit_errors_suggest_csv():
    tall = NumericRecipe(("x",)).prepare(Source("tall", pd.DataFrame({"x": np.zeros(1_048_576)})))
    with pytest.raises(InputError, match=r"1,048,575 rows.*CSV"):
        build_rows_workbook(tall, pd.DataFrame({"Cluster": tall.X[:, 0]}), {})
    with pytest.raises(InputError, match=r"“text” has a cell of 40,000 characters.*CSV"):
        build_rows_workbook(*prepare_export(b"x,text\n1," + b"a" * 40_000), {})


@pytest.mark.parametrize("text", ["<r>a & b</r>", "<r></r>", "_x0041_", "{=1+1}", " padded ", "https://example.com"])
def test_markup_like_text_is_preserved(text):
    dataset = NumericRecipe(("x",)).prepare(read_source(b"x\n1\n2\n", "a.csv"))
    content = build_rows_workbook(dataset, pd.DataFrame({"Name": [text, "b"]}), {})
    assert (
        CalamineWorkbook.from_filelike(io.BytesIO(content))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()[1][1]
        == text
    )


def test_cell_length_is_measured_in_utf16_units():
    def export_cell(cell):
        dataset = NumericRecipe(("x",)).prepare(Source("long", pd.DataFrame({"x": [1.0], "text": [cell]})))
        return build_rows_workbook(dataset, pd.DataFrame({"Cluster": [1]}), {})

    longest = "🙂" * 16_383 + "あ"
    assert read_sheet_rows(export_cell(longest), "Rows")[1][1] == longest
    with pytest.raises(InputError, match=r"“text” has a cell of 32,768 characters.*CSV"):
        export_cell("🙂" * 16_384)
