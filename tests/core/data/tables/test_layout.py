"""Detection of separators, encodings, headers and totals."""

import pandas as pd
import pytest

from bayes_core import InputError, read_table
from bayes_core.data.tables import read_source

HEADER = "name,weight,visits\n"
BODY = "Ann,61.5,3\nBo,70.25,0\nCy,55,12\nDi,80.75,7\n"
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {"name": ["Ann", "Bo", "Cy", "Di"], "weight": [61.5, 70.25, 55, 80.75], "visits": [3, 0, 12, 7]}
)
LAYOUTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "titles with commas over semicolons": "Clinic, north\nMarch, 2024\n\n" + CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "Japanese commas": CLEAN.replace(",", "，"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "commented header with spaces": "# " + CLEAN.replace(",", " "),
    "Markdown": "| name | weight | visits |\n|---|---:|---:|\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.splitlines()),
    "code fence": f"```csv\n{CLEAN}```\n",
    "space after separator": CLEAN.replace(",", ", "),
    "space before quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "declared separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "separator ends every row": CLEAN.replace("\n", ",\n"),
    "separator ends data rows": HEADER + BODY.replace("\n", ",\n"),
    "separator ends the header": HEADER.replace("\n", ",\n") + BODY,
    "title": "Clinic visits\n" + CLEAN,
    "title with a comma": "Clinic visits, March\n" + CLEAN,
    "padded title": "Clinic visits,,\n,,\n" + CLEAN,
    "details": "Exported,2024-01-31\nRows,4\n" + CLEAN,
    "padded details": "Exported,2024-01-31,\nRows,4,\n,,\n" + CLEAN,
    "comments": "# Source: the clinic\n# Exported: 2024-01-31\n" + CLEAN,
    "blank rows": "\n\n" + CLEAN.replace("Bo,", "\n,,\n   \nBo,") + "\n,,\n",
    "blank under the header": HEADER + "\n" + BODY,
    "two files joined": CLEAN.replace("Cy,", HEADER + "Cy,"),
    "footnotes": CLEAN + "\nProvisional.\nWeights are rounded\n",
    "marked footnote": CLEAN + "Source: the clinic, 2024, page 3, table 1\n",
    "footnote with commas": CLEAN + "\nWeights are rounded, as usual, to a quarter, or so\n",
    "Japanese footnote": CLEAN + "注）暫定値,,\n",
    "row count": CLEAN + "(4 rows)\n",
    "total": CLEAN + "Total,267.5,22\n",
    "total, mean and note": CLEAN + "合計,267.5,22\n平均,66.9,5.5\n※暫定値\n",
    "padded with NUL": CLEAN.replace("Ann", "Ann\0\0"),
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_give_the_same_table(text):
    source = read_source(text.encode(), "visits.csv")
    pd.testing.assert_frame_equal(source.frame, EXPECTED)
    pd.testing.assert_frame_equal(read_table(text.encode(), **source.read_options), EXPECTED)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["größe", "身長"]),
        ("utf-8-sig", ["größe", "身長"]),
        ("utf-16", ["größe", "身長"]),
        ("utf-16-le", ["size", "weight"]),
        ("cp1252", ["Données non publiées", "Côte"]),
        ("cp932", ["身長①", "髙さと体重"]),
        ("gb18030", ["年龄和城市", "收入水平"]),
        ("cp1251", ["Возраст", "Доход"]),
    ],
)
def test_encoding_is_detected_in_mostly_numeric_file(encoding, names):
    text = ",".join(names) + "\r\n" + "".join(f"{row}.5,{row % 7}\r\n" for row in range(3000))
    frame = read_table(text.encode(encoding))
    assert list(frame.columns) == names
    assert len(frame) == 3000


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp932", "はい"),
        ("cp932", "円"),
        ("cp932", "ﾔﾏﾀﾞ ﾀﾛｳ"),
        ("cp1252", "£"),
        ("cp1252", "Temperature (°C)"),
        ("cp949", "몸무게"),
        ("big5hkscs", "台北"),
        ("cp1250", "Wrocław"),
        ("mac-roman", "Données"),
    ],
)
def test_legacy_encoding_is_detected_or_offered_as_remedy(encoding, word):
    content = f"n,{word}\n1,100\n2,250\n".encode(encoding)
    source = read_source(content, "file")
    (note,) = (note for note in source.notes if "choose another encoding" in note)
    assert f"“n, {source.frame.columns[1]}”" in note
    alternatives = [read_table(content, **remedy.settings["read_options"]) for remedy in note.remedies]
    assert word in [frame.columns[1] for frame in (source.frame, *alternatives)]


@pytest.mark.parametrize("text", ["€", "−", "±", "★★★", "é", "🙂"])
def test_valid_utf8_is_always_read_as_utf8(text):
    assert read_table(f"n,note\n1,5 {text} x\n2,none\n".encode())["note"][0] == f"5 {text} x"


def test_ansi_escapes_do_not_affect_encoding():
    assert read_table(b"n,state\n1,\x1b[32mup\x1b[0m\n2,down\n")["n"].tolist() == [1, 2]


GROUPS = {"North": [(1200, 3), (950, 4), (40, 1)], "South": [(70, 2), (800, 9)], "West": [(15, 5)]}


@pytest.mark.parametrize("label", ["{} Total", "Subtotal", "Total", "小計"])
@pytest.mark.parametrize("comes_first", [False, True])
def test_subtotals_are_skipped(label, comes_first):
    lines = ["area,sales,staff"]
    for area, rows in GROUPS.items():
        total = f"{label.format(area)},{sum(row[0] for row in rows)},{sum(row[1] for row in rows)}"
        parts = [f"{area},{sales},{staff}" for sales, staff in rows]
        lines += [total, *parts] if comes_first else [*parts, total]
    source = read_source("\n".join([*lines, "Grand Total,3075,24"]).encode(), "sales.csv")
    assert source.frame["sales"].tolist() == [1200, 950, 40, 70, 800, 15]
    assert "a total of other rows" in source.notes[-1]


def test_category_named_total_is_kept():
    rows = [f"{brand},{10 + 7 * number % 13}" for number, brand in enumerate(["Esso", "Shell", "Total"] * 6)]
    assert len(read_table("\n".join(["brand,pumps", *rows]).encode())) == 18


def test_encoding_option_applies_and_decode_errors_name_the_line():
    content = "x,city\n1,Oslo\n2,Zürich\n".encode("mac-roman")
    assert read_table(content, encoding="mac-roman")["city"][1] == "Zürich"
    source = read_source(content, "file", encoding="utf-8")
    assert source.frame["city"].tolist() == ["Oslo", "Z\ufffdrich"]
    assert any(note.startswith("Line 3 of file has damaged") and note.is_warning for note in source.notes)


@pytest.mark.parametrize(
    ("text", "names", "row_count"),
    [
        (BODY, ["Column 1", "Column 2", "Column 3"], 4),
        ("Clinic visits\n\n" + BODY, ["Column 1", "Column 2", "Column 3"], 4),
        ("1.5\n2.5\n3.5\n", ["Column 1"], 3),
        ("0,1\n2,1\n3,0\n", ["Column 1", "Column 2"], 3),
        ("x\n1\n2\n", ["x"], 2),
        ("x,y\n1,2\n", ["x", "y"], 1),
        ("x,y,z\n1,2,a\n3,4,b\n", ["x", "y", "z"], 2),
        ("name,x\nAnn,1\nBo,2\n", ["name", "x"], 2),
        ("Deaths in London\n\ndeaths\n1\n2\n", ["deaths"], 2),
        ("Deaths in London\ndeaths\n1\n2\n", ["deaths"], 2),
        ("weight\n(kg)\n1\n2\n", ["weight (kg)"], 2),
        ("body weight\nabout 60\n61\n62\n63\n", ["body weight"], 4),
        ("weight\nabsent\n61\n62\n63\n", ["weight"], 4),
        ("name,score\nAnn,absent\nBo,1\nCy,2\nDi,3\n", ["name", "score"], 4),
        ("name,a,b\nAnn,absent,absent\nBo,1,2\nCy,2,3\nDi,3,4\n", ["name", "a", "b"], 4),
        ("a,b\nabsent,absent\n1,2\n2,3\n3,4\n4,4\n", ["a", "b"], 5),
        ("name,a,b\nAnn,,\nBo,NA,NA\nCy,2,3\nDi,3,4\nEd,,\n", ["name", "a", "b"], 5),
        ("a,b\n---,---\n1,2\n3,4\n", ["a", "b"], 2),
        ("a,b\n-,-\n0,0\n3,4\n", ["a", "b"], 3),
        ("a,a,a (2),\n1,2,3,4\n", ["a", "a (3)", "a (2)", "Column 4"], 1),
        (",a,b\n0,1.5,2\n1,2.5,3\n", ["Column 1", "a", "b"], 2),
        ('"a","b"\n"1",1.5,2\n"2",2.5,3\n', ["Column 1", "a", "b"], 2),
        ("sample,400,410,420\nA,0.5,0.25,1\nB,0.75,0.5,2\n", ["sample", "400", "410", "420"], 2),
        ("1,2,3,4\n2,2,5,1\n4,3,3,1\n", ["Column 1", "Column 2", "Column 3", "Column 4"], 3),
        ("x\r\r\n1\r\r\n2\r\r\n", ["x"], 2),
        ("0,1\n1.5,2.5\n3.5,4.5\n", ["0", "1"], 2),
        ("country,2021,2022\nPeru,15,18\nChad,7,9\nFiji,1,2\n", ["country", "2021", "2022"], 3),
        ("id,age,2021,2022,2023\n1,30,4,5,6\n2,40,7,8,9\n", ["id", "age", "2021", "2022", "2023"], 2),
        (",Sales,\ncountry,2021,2022\nPeru,15,18\nChad,7,9\nFiji,1,2\n", ["country", "2021", "2022"], 3),
        (HEADER + ",kg,per year\n" + BODY, ["name", "weight kg", "visits per year"], 4),
        (",Clinic,\n" + CLEAN, ["name", "weight", "visits"], 4),
        (
            "Taken at 10:42\n\n,Kobe,Kobe,Kobe\nday,sun,sun,wind\n,,,\n".replace("\n,,,", "\n,,quality,")
            + "2024/1/1,1.5,8,3\n2024/1/2,2.5,8,4\n",
            ["day", "Kobe sun", "Kobe sun quality", "Kobe wind"],
            2,
        ),
        ("label,text\nspam,Win now\nham,See you\n", ["label", "text"], 2),
        ("spam\tWin now\nham\tSee you\nspam\tFree\nspam\tCall\n", ["Column 1", "Column 2"], 4),
        ("comment\nGood, thanks\nBad, sorry\nFine, I suppose\n", ["comment"], 3),
        ("We met at noon, and talked.\nNobody came, so we left.\n", ["Column 1"], 2),
        ("text,party\nWe shall see,Red\nA long speech that nobody owned up to,\n", ["text", "party"], 2),
        ("stars,text\n1,good\n0,bad\n,Note: this review has no stars\n", ["stars", "text"], 3),
        ("感想\nはい、良い\nいいえ、悪い\n", ["感想"], 2),
        ("grade,n\ngood,1\naverage,2\npoor,3\naverage,4\n", ["grade", "n"], 4),
    ],
)
def test_header_is_detected_without_losing_rows(text, names, row_count):
    source = read_source(text.encode(), "table.csv")
    assert (list(source.frame.columns), len(source.frame)) == (names, row_count)
    pd.testing.assert_frame_equal(read_table(text.encode(), **source.read_options), source.frame)


def test_layout_options_override_detection():
    assert len(read_table(CLEAN.encode(), header=0)) == 5
    assert list(read_table(CLEAN.encode(), header=2).columns) == ["Ann", "61.5", "3"]
    assert list(read_table(CLEAN.encode(), header=1, header_rows=2).columns) == ["name Ann", "weight 61.5", "visits 3"]
    assert read_table(CLEAN.encode(), separator="none").shape == (4, 1)
    assert len(read_table(LAYOUTS["total"].encode(), keep_all_rows=True)) == 5


def test_row_numbers_match_spreadsheet_and_skipped_rows_are_reported():
    text = 'Visits\n\nname,n\n"Ann\nSmith",1\n\nBo\nCy,3\nDi,4\nTotal,8\n\nSource: us\n'
    source = read_source(text.encode(), "visits.csv")
    assert source.row_numbers.tolist() == [4, 6, 7, 8]
    assert source.frame["name"].tolist() == ["Ann\nSmith", "Bo", "Cy", "Di"]
    notes = " ".join(source.notes)
    assert all(
        part in notes for part in ("“Visits”", "Row 9 (“Total, 8”) is skipped as a total", "Row 11 (“Source: us”)")
    )


@pytest.mark.parametrize("position", [0, 8])
def test_total_is_detected_by_sums_regardless_of_label(position):
    rows = [f"Town {number},{1000 + 7 * number},{number}.5" for number in range(8)]
    rows.insert(position, "Nation,8196,32")
    frame = read_table("\n".join(["area,people,cases", *rows]).encode())
    assert frame["people"].sum() == 8196


def test_short_rows_are_padded_with_missing_values_and_reported():
    source = read_source(CLEAN.replace("70.25,0", "70.25").encode(), "visits.csv")
    assert source.frame["visits"].isna().tolist() == [False, True, False, False]
    assert any("Too few cells" in note and "row 3" in note for note in source.notes)


def test_unbalanced_quotes_in_tsv_are_literal():
    frame = read_table(b'stars\ttext\n5\t"Great" film\n1\t"Dull\n3\tfine\n')
    assert frame["text"].tolist() == ['"Great" film', '"Dull', "fine"]


def test_quotes_escaped_with_a_backslash():
    assert read_table(b'n,text\n1,"say \\"no\\", twice"\n2,ok\n')["text"].tolist() == ['say "no", twice', "ok"]


def test_row_longer_than_block_is_not_truncated():
    text = "word, " * 500_000
    assert read_table(f'n,text\n1,"{text}end"\n2,short\n'.encode())["text"].tolist() == [f"{text}end", "short"]


@pytest.mark.parametrize("last_cell", ["007", "0x1F", "12345678901234567"])
def test_late_non_numeric_cell_keeps_column_as_text(last_cell):
    frame = read_table(("n,code\n" + "10,20\n" * 20_000 + f"30,{last_cell}").encode())
    assert (frame["n"].dtype, frame["code"].iloc[-1]) == ("int64", last_cell)


def test_irregular_rows_beyond_head_are_handled():
    rows = [f"{row},{row}.25,{row}" for row in range(1, 2001)]
    rows[1500] = "01501,n/a,1501"
    rows[1700] = "1701,1.25"
    frame = read_table("\n".join(["code,x,n", *rows, "Source: us"]).encode())
    assert (len(frame), frame["code"][1500], frame["x"].isna().sum(), frame["n"].isna().sum()) == (2000, "01501", 1, 1)
    assert frame["n"][1701] == 1702


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n,,\n", "is empty"),
        (HEADER.encode(), "no rows of data"),
        (CLEAN.replace("70.25", "70,25").encode(), "Row 3 .* has 4 cells"),
        (b"a,b\n1,5,2\n2,5,3\n4,5,6\n", "Row 2 .* has 3 cells"),
        (CLEAN.replace("Bo", '"Bo').encode(), "Row 3 .* quotation mark"),
        (b"%PDF-1.7", "is a PDF"),
        (b"\x1f\x8b\x08\0", "damaged"),
        (b'[{"a": 1}]', "is JSON"),
        (b"<html><table>", "web page"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1\0 cut short", "damaged"),
        (bytes(range(256)) * 4, "not .* text"),
    ],
)
def test_unreadable_file_error_states_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ";"},
        {"header": -1},
        {"header": 50},
        {"header": "2"},
        {"separator": "ab"},
        {"encoding": "base64"},
        {"encoding": "nonsense"},
        {"types": {"name": "complex"}},
        {"missing": "-999"},
    ],
)
def test_invalid_options_raise(options):
    with pytest.raises(InputError):
        read_table(CLEAN.encode(), **options)
