"""Column kinds, default column selection, and validation of the selected columns."""

import numpy as np
import pandas as pd
import pytest

from bayes_core import InputError
from bayes_core.data import columns
from bayes_core.data.dataset import Source
from bayes_core.data.frequencies import suggest_frequency
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.outcome_guess import guess_outcome, suggest_predictors
from bayes_core.data.tables import read_source


@pytest.fixture(scope="module")
def survey():
    rng, size = np.random.default_rng(0), 60
    frame = pd.DataFrame(
        {
            "": np.arange(size),
            "customerID": rng.choice(10**6, size, replace=False),
            "会員番号": rng.choice(10**6, size, replace=False),
            "branch": [f"{number:05d}" for number in range(size)],
            "year": rng.integers(2000, 2020, size),
            "joined": pd.date_range("2024-01-01", periods=size),
            "height": rng.normal(170, 9, size),
            "width": rng.normal(0, 1, size),
            "visits": rng.poisson(20, size),
            "smoker": rng.integers(0, 2, size),
            "wave": 1,
            "rarely": [1.5, 2.5, 4] + [None] * (size - 3),
            "species": rng.choice(["cat", "dog", "hen"], size),
            "region": rng.choice(["north", "south"], size),
            "remark": [f"A sentence that is long enough to be prose, number {number}" for number in range(size)],
        }
    )
    return read_source(frame.to_csv(index=False).encode(), "survey.csv")


def test_column_kinds_are_inferred(survey):
    kinds = " ".join(column.kind for column in columns.describe_columns(survey).values())
    assert kinds == "id id id id date date number number count count count number category category text"


def test_ids_dates_and_row_counters_are_not_suggested(survey):
    assert columns.suggest_numeric_columns(survey) == ("height", "width", "visits")
    assert columns.suggest_count_columns(survey) == ("visits",)
    assert guess_outcome(survey, "class").name == "species"
    assert suggest_predictors(survey, "species") == ("height", "width", "visits", "smoker", "region")
    assert columns.find_text_columns(survey)[0] == "remark"
    assert {"year", "smoker", "species", "region"} <= set(columns.find_category_columns(survey))
    assert "customerID" in columns.find_numeric_columns(survey)


@pytest.mark.parametrize("name", ["visits per year", "phone_calls", "paid", "y", "cases"])
def test_name_resembling_id_or_date_is_still_a_count(name):
    frame = pd.DataFrame(np.random.default_rng(0).poisson(3, (50, 2)), columns=["x", name])
    assert columns.suggest_count_columns(Source("t", frame)) == ("x", name)


@pytest.mark.parametrize("name", ["", "respondent"])
def test_unordered_ids_are_not_counts(name):
    text = f"{name},n\n" + "".join(f"{number},{number % 7}\n" for number in (907, 12, 455, 38, 76))
    assert columns.suggest_count_columns(read_source(text.encode(), "t.csv")) == ("n",)


def test_log_column_replaces_original_in_suggestions(survey):
    log_source = read_source(survey.content, survey.name, logs=["height"])
    assert columns.suggest_numeric_columns(log_source) == ("log(height)", "width", "visits")


def test_column_with_non_numeric_cell_is_suggested_and_raises():
    rows = [f"{number}.5,{number}.25" for number in range(20)]
    rows[7] = "7.5,tbc"
    source = read_source("\n".join(["Title", "", "x,y", *rows]).encode(), "t.csv")
    with pytest.raises(InputError, match="Column “y”, row 11: “tbc” is not a number"):
        NumericRecipe(columns.suggest_numeric_columns(source)).prepare(source)


def test_labels_are_strings():
    source = Source("t", pd.DataFrame({"class": [1.0, np.nan, 10.0, 2.5]}))
    assert columns.convert_to_labels(source, "class").fillna("missing").tolist() == ["1", "missing", "10", "2.5"]


def prepare_frame(frame, **options):
    return NumericRecipe(tuple(frame), **options).prepare(Source("t", pd.DataFrame(frame)))


def test_rows_with_missing_values_are_excluded_by_reason():
    dataset = prepare_frame({"a": [1, np.nan, 3, np.nan, 5], "b": [2, np.nan, np.nan, 1, 7]}, logs=("b",))
    np.testing.assert_allclose(dataset.X, [[1, np.log(2)], [5, np.log(7)]])
    assert dataset.columns == ("a", "log(b)")
    assert dataset.rows.tolist() == [0, 4]
    assert {reason: rows.tolist() for reason, rows in dataset.excluded_rows.items()} == {
        "No value in “a”": [1, 3],
        "No value in “b”": [2],
    }


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        ({"a": [1, np.inf]}, {}, "“a”, row 2: “inf” is infinite"),
        ({"a": [1, 1e200]}, {}, "row 2: .* too large"),
        ({"a": [1, -2, -3]}, {"counts": True}, r"row 2: “-2” is negative \(and 1 other row"),
        ({"a": [1, 2.5]}, {"counts": True}, "row 2: “2.5” is not a whole number"),
        ({"a": [1, 0]}, {"logs": ("a",)}, "row 2: “0” has no logarithm"),
        ({"a": ["x", "y"]}, {}, "row 1: “x” is not a number"),
        ({"a": pd.date_range("2024-01-01", periods=2)}, {}, "row 1: .* is not a number"),
        ({"a": [np.nan, np.nan]}, {}, "“a” has no values"),
        ({"a": [1, np.nan], "b": [np.nan, 1]}, {}, "Every row lacks a value"),
        ({}, {}, "No column of t was read as numbers"),
    ],
)
def test_invalid_value_error_names_column_and_row(frame, options, message):
    with pytest.raises(InputError, match=message):
        prepare_frame(frame, **options)


def test_absent_column_raises():
    with pytest.raises(InputError, match="new has no column “b”"):
        NumericRecipe(("b",)).prepare(Source("new", pd.DataFrame({"a": [1]})))


def test_degenerate_columns_are_reported():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    assert prepare_frame({"a": a, "b": b * 1e-9, "c": c + 1e9}).notes == ()
    notes = prepare_frame(
        {"a": a, "b": b, "c": c, "same": 3, "flag": a > 0, "sum": a + 2 * c, "age": [-999, *b[1:]]}
    ).notes
    assert len(notes) == 4
    assert "“age” has -999 in row 1" in notes[0]
    assert "same value of “same”" in notes[1]
    assert "two values of “flag”" in notes[2]
    assert "“sum” can be worked out from “a” and “c”" in notes[3]


def read_columns(**values):
    return read_source(pd.DataFrame(values).to_csv(index=False).encode(), "t.csv")


def test_every_usable_column_is_suggested():
    source = read_columns(
        **{f"x{n}": values for n, values in enumerate(np.random.default_rng(0).normal(size=(70, 30)))}
    )
    assert columns.suggest_numeric_columns(source) == suggest_predictors(source, "") == tuple(source.frame)


def test_kind_requires_matching_values_and_random_ids_are_detected():
    rng, size = np.random.default_rng(0), 200
    source = read_columns(
        **{
            "Why did you choose this phone": [f"Because its battery lasts for {n} hours or more" for n in range(size)],
            "hours on the phone": rng.poisson(4, size),
            "no": rng.poisson(30, size),
            "day": rng.poisson(300, size),
            "salary": rng.integers(25_000, 90_000, size),
            "card": rng.integers(10_000, 100_000, size),
            "member number": rng.integers(40_000, 60_000, size),
        }
    )
    assert [column.kind for column in columns.describe_columns(source).values()] == ["text", *["count"] * 4, "id", "id"]


def test_survey_metadata_is_not_suggested():
    latitude, longitude, answer = np.random.default_rng(0).normal(size=(3, 20))
    ids = [f"R_{n}" for n in range(20)]
    assert columns.suggest_numeric_columns(
        read_columns(ResponseId=ids, LocationLatitude=latitude, Progress=longitude, Q1=answer)
    ) == ("Q1",)
    assert (
        len(columns.suggest_numeric_columns(read_columns(LocationLatitude=latitude, Progress=longitude, Q1=answer)))
        == 3
    )


@pytest.mark.parametrize(
    ("valid", "suspects"),
    [
        (range(18, 80), [998, 998, 999]),
        (range(18, 80), [888888] * 8),
        (range(200, 900, 7), [998, 999, 999]),
        (range(0, 5000, 50), [-99]),
        ([1, 2, 3, 4, 5] * 8, [9, 9]),
        (range(20_000, 90_000, 1000), [99_999_999]),
        (range(150, 200), [17_250]),
        (range(18, 98), []),
        ([2**power for power in range(20)], []),
        ([*range(30), *range(9_000, 9_030)], []),
    ],
)
@pytest.mark.parametrize("recipe", [NumericRecipe(("x",)), LabelledRecipe("y", ("x",))], ids=["numeric", "labelled"])
def test_missing_value_codes_and_outliers_warn_with_remedy(valid, suspects, recipe):
    values = [*valid, *suspects]
    source = read_columns(x=values, y=["ab"[n % 2] for n in range(len(values))])
    warnings = [note for note in recipe.prepare(source).notes if getattr(note, "is_warning", False)]
    assert len(warnings) == bool(suspects)
    for warning in warnings:
        corrected = read_source(source.content, "t.csv", **warning.remedies[0].settings["read_options"])
        assert corrected.frame["x"].dropna().tolist() == list(valid)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"goals": range(6), "Frequency": [5, 9, 14, 20, 9, 7]}, "Frequency"),
        ({"claims": range(7), "policies": [90, 140, 80, 30, 9, 4, 1]}, "policies"),
        ({"sex": ["m", "m", "f", "f"], "won": ["y", "n", "y", "n"], "Freq": [9, 4, 7, 12]}, "Freq"),
        ({"recency": [3, 40, 9, 21, 5, 77], "frequency": [8, 1, 4, 2, 9, 1], "spend": [9, 3, 7, 2, 8, 1]}, ""),
        ({"day": range(7), "count": [90, 140, 80, 30, 9, 4, 1]}, ""),
        ({"step": range(7), "calls": [12, 9, 14, 11, 8, 13, 10]}, ""),
    ],
)
def test_frequency_tables_are_detected(values, expected):
    assert suggest_frequency(read_columns(**values)) == expected


def test_rows_are_repeated_by_frequency():
    dataset = NumericRecipe(("goals",), frequency="n").prepare(read_columns(goals=[0, 1, 2], n=[2, 0, 3]))
    assert dataset.X[:, 0].tolist() == [0, 0, 2, 2, 2]
    assert {reason: rows.tolist() for reason, rows in dataset.excluded_rows.items()} == {"“n” is 0": [1]}
