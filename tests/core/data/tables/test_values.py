"""Parsing of cells into typed values."""

import numpy as np
import pandas as pd
import pytest

from bayes_core import InputError, read_table
from bayes_core.data.row_filter import RowFilter
from bayes_core.data.tables import read_source


def build_table(cells, separator="\t", **others):
    frame = pd.DataFrame({"key": [f"k{row}" for row in range(len(cells))], "v": cells, **others})
    return frame.to_csv(sep=separator, index=False).encode()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (["1,234.5", "12,345,678", "7"], [1234.5, 12345678, 7]),
        (["1.234,5", "12.345.678", "7"], [1234.5, 12345678, 7]),
        (["1\u00a0234,5", "12\u202f345", "7"], [1234.5, 12345, 7]),
        (["1'234.5", "12’345"], [1234.5, 12345]),
        (["1,23,456", "1,234"], [123456, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.234", "0.500"], [1.234, 0.5]),
        (["12%", "0.5 %", "0", "-３％"], [0.12, 0.005, 0, -0.03]),
        (["$1,200", "-$5", "$-6", "($7)", "8"], [1200, -5, -6, -7, 8]),
        (["1.200,50 €", "3,00 €"], [1200.5, 3]),
        (["￥1,200", "¥30"], [1200, 30]),
        (["1,200円", "△30円"], [1200, -30]),
        (["１２３", "－４．５", "6"], [123, -4.5, 6]),
        (["−1.5", "2.5-", "(3.5)", "+4.5", "▲5"], [-1.5, -2.5, -3.5, 4.5, -5]),
        (["1e3", "2.5E-1", ".5", "5."], [1000, 0.25, 0.5, 5]),
        (["1,5E+03", "2,5"], [1500, 2.5]),
        (["61 kg", "70.5kg"], [61, 70.5]),
        (["0", "0", "0.5"], [0, 0, 0.5]),
        (["1.5", "inf", "-Infinity"], [1.5, np.inf, -np.inf]),
    ],
)
def test_number_formats(cells, expected):
    np.testing.assert_allclose(read_table(build_table(cells))["v"].to_numpy(dtype=float), expected, rtol=1e-15)


@pytest.mark.parametrize(
    "marker", ["", " ", "NA", "n/a", "N.A.", "NULL", "None", "nan", "-", "—", ".", "?", "#DIV/0!", "欠測"]
)
def test_missing_value_markers(marker):
    np.testing.assert_array_equal(read_table(build_table(["1.5", marker, "3"]))["v"], [1.5, np.nan, 3])


@pytest.mark.parametrize("invalid", ["about 5", "12²", "<5", "1,5", "€5", "5%", "0x1F", "1.2.3", "(5", "3万"])
def test_invalid_cell_is_reported_and_not_coerced(invalid):
    source = read_source(build_table(["$1.25", "$2.5", invalid, "$4.5", "$5.5", "$6.5"]), "prices.tsv")
    assert any("row 4" in note for note in source.notes)
    with pytest.raises(InputError, match="Column “v”, row 4"):
        RowFilter(source).read_numbers("v")


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        (build_table(["1,234", "987"]), 1234, 1.234),
        (build_table(["1.234", "987"], ";"), 1.234, 1234),
        (build_table(["1.230", "987"]), 1.23, 1230),
        (build_table(["1.234", "12.345", "987"]), 1.234, 1234),
        (build_table(["1.234", "2.500"]), 1.234, 1234),
        (build_table(["1,234", "987"], ",", w=["61,5", "2"]), 1234, 1.234),
        (build_table(["1.234", "2.345", "3.456", "2.5"], ";", w=["61,5", "2", "3", "4"]), 1.234, None),
    ],
)
def test_ambiguous_number_raises_until_decimal_is_set(content, point, comma):
    with pytest.raises(InputError, match=r"Column “v”, row 2: .* could mean .* decimal mark"):
        read_table(content)
    assert read_table(content, decimal=".")["v"][0] == point
    assert comma is None or read_table(content, decimal=",")["v"][0] == comma


@pytest.mark.parametrize("separator", [";", "\t"])
def test_other_columns_determine_decimal_mark(separator):
    assert read_table(build_table(["1.234", "987"], separator, w=["1,5", "2"]))["v"].tolist() == [1234, 987]
    assert read_table(build_table(["1,234", "987"], separator, w=["1.5", "2"]))["v"].tolist() == [1234, 987]
    assert read_table(build_table(["1,234", "987"], separator, w=["1,5", "2"]))["v"].tolist() == [1.234, 987]


def test_one_column_of_decimal_commas_is_not_split():
    assert read_table(b"x\n1,5\n2,25\n3,75\n")["x"].tolist() == [1.5, 2.25, 3.75]


def test_two_columns_below_comments_are_not_decimal_commas():
    rows = "".join(f"3.{row + 100},{row}\n" for row in range(30))
    assert list(read_table(f"# Exported: today\nx,y\n{rows}".encode()).columns) == ["x", "y"]


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "12345"],
        ["9007199254740993", "9007199254740992"],
        ["A1", "007"],
        ["+81312345678", "+81312345679"],
        ["2310009E13", "1700011E24"],
        ["NA", "Europe", "Asia"],
        ["02134", "-1"],
        ["008.45", "250.00"],
        ["1234567890123456789", "-1"],
        ["2009-10", "2010-11"],
        ["1", "X"],
        ["1,2", "2,3"],
        ["1,2,4", "3"],
    ],
)
def test_identifiers_stay_text(cells):
    assert read_table(build_table(cells))["v"].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024/2/1"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024", "2/1/2024"],
        ["31.01.2024", "01.02.2024"],
        ["31 Jan 2024", "1 Feb 2024"],
        ["2024年1月31日", "２０２４年２月１日"],
        ["2024/01/31 0:00", "2024/02/01 00:00:00"],
    ],
)
def test_date_formats(cells):
    assert read_table(build_table(cells))["v"].tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]


def test_ambiguous_dates_stay_text_until_day_first_is_set():
    content = build_table(["01/02/2024", "03/04/2024"])
    source = read_source(content, "days.tsv")
    assert source.frame["v"][0] == "01/02/2024"
    assert any("day or the month first" in note for note in source.notes)
    assert read_table(content, day_first=True)["v"][0] == pd.Timestamp("2024-02-01")
    assert read_table(content, day_first=False)["v"][0] == pd.Timestamp("2024-01-02")


def test_invalid_date_stays_text():
    assert read_table(build_table(["2024-02-30", "2024-03-01"]))["v"][0] == "2024-02-30"


def test_numeric_missing_markers_are_values_in_text_columns():
    assert read_table(build_table(["None", "Mild", "-", "N/A"]))["v"].isna().tolist() == [False, False, False, True]
    assert read_table(build_table(["NA", "EU", "AS"]))["v"].tolist() == ["NA", "EU", "AS"]
    assert read_table(build_table(["なし"] * 150 + ["あり"] + ["なし"] * 900))["v"].notna().all()


def test_boolean_columns():
    flags = read_table(build_table(["TRUE", "false", ""]))["v"]
    assert (flags.dtype, flags[0], flags[1], flags.isna()[2]) == ("boolean", True, False, True)


def test_category_variants_are_merged_with_note_unless_type_is_text():
    content = build_table(["Red"] * 5 + ["RED", "Red.", "Ｒｅｄ", "Cafe\u0301"] + ["Café"] * 5)
    source = read_source(content, "votes.tsv")
    assert set(source.frame["v"]) == {"Red", "Café"}
    assert any("“RED” as “Red”" in note for note in source.notes)
    assert read_table(content, types={"v": "text"})["v"].nunique() == 5
    assert read_table(build_table(["AA", "Aa", "aa"] * 4))["v"].nunique() == 3


def test_types_option_overrides_inference():
    content = build_table(["010", "2", "many"], w=["1.50", "2.50", "1.50"], d=["45322", "45323", "45324"])
    source = read_source(content, "t.tsv", types={"v": "number", "w": "category", "d": "date"})
    np.testing.assert_array_equal(source.frame["v"], [10, 2, np.nan])
    assert list(source.frame["w"].cat.categories) == ["1.50", "2.50"]
    assert source.frame["d"][0] == pd.Timestamp("2024-01-31")
    assert any("“many” in row 4" in note for note in source.notes)


def test_custom_missing_value_codes():
    frame = read_table(build_table(["1.5", "-999.0", "refused", "4"]), missing=["-999", "refused"])
    assert frame["v"].isna().tolist() == [False, True, True, False]


def test_logs_option_adds_column_and_applies_to_new_files():
    source = read_source(build_table(["1", "", "100"], w=[1, 2, 3]), "old.tsv", logs=["v"])
    assert list(source.frame.columns) == ["key", "v", "log(v)", "w"]
    np.testing.assert_allclose(source.frame["log(v)"], np.log([1, np.nan, 100]))
    assert read_source(b"Title\n\nv;w\n2,5;1\n", "new.csv", trained=source.schema).frame["log(v)"][0] == np.log(2.5)
    with pytest.raises(InputError, match="Column “v”, row 3: “0” has no logarithm"):
        read_table(build_table(["1", "0"]), logs=["v"])


def test_frame_is_writable():
    frame = read_table(b"a,b\n1.5,1\n2.5,2\n")
    frame.loc[0, ["a", "b"]] = 9
    assert frame.sum().tolist() == [11.5, 11]


def test_choice_lists_do_not_imply_decimal_comma():
    frame = read_table(build_table(["23,400", "9,150"], ",", w=["1,3", "2,4"]))
    assert frame[["v", "w"]].to_numpy().tolist() == [[23400, "1,3"], [9150, "2,4"]]


def test_na_among_codes_is_a_value_unless_overridden():
    content = build_table(["NA", "LATAM", "EMEA", "NA"])
    assert read_table(content)["v"].tolist() == ["NA", "LATAM", "EMEA", "NA"]
    assert read_table(content, formats={"v": {"keep_markers": False}})["v"].isna().sum() == 2


@pytest.mark.parametrize("dash", ["-", "―", "none"])
def test_dash_among_counts_without_zero_raises_until_set(dash):
    content = build_table(["3", dash, "1"])
    with pytest.raises(InputError, match=r"“v” has counts but no 0.*option “dash”"):
        read_table(content)
    assert read_table(content, dash="zero")["v"].tolist() == [3, 0, 1]
    assert read_table(content, dash="missing")["v"].isna().tolist() == [False, True, False]
    assert read_table(build_table(["3", dash, "0"]))["v"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12%", "5%"], [12, 5]),
        (["5 kg", "7 kg"], ["5 kg", "7 kg"]),
        (["007", "012"], [7, 12]),
        (["1.5", "-", "2"], [1.5, 0, 2]),
        (["(5)", "7"], ["(5)", "7"]),
        (["oak", "N/A", "elm"], ["oak", "N/A", "elm"]),
        (["Oak"] * 4 + ["OAK"], ["Oak"] * 4 + ["OAK"]),
        (["31/01/2024", "01/02/2024"], ["31/01/2024", "01/02/2024"]),
    ],
)
def test_each_reinterpretation_has_a_reverting_remedy(cells, expected):
    _, note = read_source(build_table(cells), "file").notes
    assert "“v”" in note
    assert read_table(build_table(cells), **note.remedies[0].settings["read_options"])["v"].tolist() == expected


def test_format_override_applies_to_one_column():
    frame = read_table(
        build_table(["1,250", "99"], w=["2,500", "99"]), decimal=".", formats={"v": {"decimal": ",", "missing": ["99"]}}
    )
    np.testing.assert_array_equal(frame[["v", "w"]], [[1.25, 2500], [np.nan, 99]])
