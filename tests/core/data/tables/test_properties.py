"""Property tests: tables round-trip in every dialect, and arbitrary input parses or raises `InputError`."""

import contextlib
import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bayes_core import InputError, read_table
from bayes_core.data import columns
from bayes_core.data.dataset import Dataset
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.outcome_guess import guess_outcome, suggest_predictors
from bayes_core.data.tables import read_source
from bayes_core.export.rows import build_rows_workbook, rows_csv
from bayes_ui.app.data.summary import build_columns_table
from tests.support.workbooks import build_workbook

SEEDED = settings(max_examples=100, deadline=None, derandomize=True, database=None)
CELLS = [
    *("", "", " ", "1", "2", "0", "007", "2.5", "1,5", "1,234", "1.234", "-3", "1e999", "５", "٣", "5%", "$4", "(2)"),
    *("NA", "-", "x", "name", "two words", "Total", "Source: us", "# a note", "TRUE", "身長", "=A1", '"', "\n", "\r"),
    *("2021", "2022", "2024-01-31", "01/02/2024", "9:30", "(kg)", "```"),
]
rows = st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=9)
options = st.fixed_dictionaries(
    {},
    optional={
        "header": st.integers(0, 3),
        "header_rows": st.integers(1, 3),
        "decimal": st.sampled_from(".,"),
        "day_first": st.booleans(),
        "missing": st.just(["1", "x"]),
        "types": st.dictionaries(
            st.sampled_from(["x", "name", "Column 1", "Column 2"]),
            st.sampled_from(["number", "date", "text", "category"]),
        ),
        "logs": st.just(["Column 1"]),
    },
)


def check_invariants(content, **options):
    """Return whether `content` parses. If so, assert the invariants of the source and its exports."""
    try:
        source = read_source(content, "file", **options)
    except InputError:
        return False
    assert source.frame.columns.is_unique
    assert len(source.frame) == len(source.row_numbers) > 0
    pd.testing.assert_frame_equal(read_table(content, **source.read_options), source.frame)
    assert len(build_columns_table(source).frame) == source.frame.shape[1]
    suggest_predictors(source, guess_outcome(source, "class").name)
    with contextlib.suppress(InputError):
        assert np.isfinite(NumericRecipe(columns.suggest_numeric_columns(source)).prepare(source).X).all()

    indices = np.arange(len(source.frame))
    dataset = Dataset(source, NumericRecipe(()), None, (), indices, indices < 0)
    results = pd.DataFrame({"line": source.row_numbers})
    exported = list(csv.DictReader(io.StringIO(rows_csv(dataset, results).decode("utf-8-sig"), newline="")))
    assert [int(row["line"]) for row in exported if row["line"]] == source.row_numbers.tolist()
    build_rows_workbook(dataset, results, {})
    return True


def test_arbitrary_text_parses_or_raises_input_error():
    outcomes = []

    @SEEDED
    @given(rows, st.sampled_from(",;\t "), st.booleans(), options | st.just({}))
    def check_text(rows, separator, is_quoted, options):
        output = io.StringIO()
        csv.writer(output, delimiter=separator).writerows(rows)
        text = output.getvalue() if is_quoted else "\n".join(map(separator.join, rows))
        outcomes.append(check_invariants(text.encode(), **options))

    check_text()
    assert np.mean(outcomes) > 0.2


def test_arbitrary_sheet_parses_or_raises_input_error():
    outcomes = []

    @SEEDED
    @given(st.lists(st.lists(st.sampled_from([*CELLS, 1, 2.5, 0, True, None]), max_size=4), max_size=9), options)
    def check_sheet(rows, options):
        outcomes.append(check_invariants(build_workbook(Data=rows), **options))

    check_sheet()
    assert np.mean(outcomes) > 0.2


@SEEDED
@given(st.binary(max_size=60))
def test_arbitrary_bytes_in_cell_do_not_affect_other_rows(noise):
    check_invariants(noise)
    content = b'n,note\n1,a\n2,"' + noise.translate(None, bytes(range(32)) + b'"') + b'"\n3,c\n'
    assert read_table(content, encoding="utf-8")["n"].tolist() == [1, 2, 3]


@SEEDED
@given(st.sampled_from(["clinic.xls", "clinic.ods"]), st.floats(0.05, 1))
def test_truncated_workbook_raises_or_parses_completely(name, fraction):
    content = (Path(__file__).parent / "files" / name).read_bytes()
    part = content[: int(fraction * len(content))]
    assert check_invariants(content)
    assert not check_invariants(part) or read_table(part).equals(read_table(content))


@settings(SEEDED, max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["oak", "red elm", "杉", "Total", "a, b"]), st.integers(0, 99_999), st.integers(-9999, 9999)
        ),
        min_size=3,
        max_size=12,
        unique_by=lambda row: row[1],
    ),
    st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|.", "sheet"]),
    st.sampled_from([[], [["Forest survey"]], [["Forest survey"], []], [["", "Forest survey", ""]]]),
    st.sampled_from([[], [["Source: the rangers"]], [[], ["Figures are provisional, and may change."]]]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_table_round_trips_in_every_dialect(values, dialect, above, below, encoding):
    expected = {
        "tree": [row[0] for row in values],
        "age": [row[1] for row in values],
        "lean": [row[2] / 100 for row in values],
    }
    # Exclude tables with a row that would be detected as a total.
    assume(
        not any(tree == "Total" for tree in (expected["tree"][0], expected["tree"][-1]))
        and expected["tree"].count("Total") < 2
    )
    assume(
        all(
            2 * max(map(abs, expected[name])) != pytest.approx(abs(sum(expected[name])), rel=0.01)
            for name in ("age", "lean")
        )
    )
    body = [list(row) for row in zip(*expected.values(), strict=True)]
    if dialect == "sheet":
        content = build_workbook(Data=[*above, list(expected), *body, *below])
    else:
        output = io.StringIO()
        body = [[tree, age, f"{lean:.2f}".replace(".", dialect[1])] for tree, age, lean in body]
        csv.writer(output, delimiter=dialect[0]).writerows([*above, list(expected), *body, *below])
        content = output.getvalue().encode(encoding)
    assert read_table(content).to_dict("list") == expected
    assert check_invariants(content)


@SEEDED
@given(st.lists(st.tuples(st.floats(-1e12, 1e12), st.integers(-999, 999)), min_size=1, max_size=5))
def test_pandas_csv_round_trips(values):
    frame = pd.DataFrame(values, columns=["a", "b"])
    np.testing.assert_array_equal(read_table(frame.to_csv(index=False).encode()), frame)
