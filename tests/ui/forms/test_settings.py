import json
import struct
from gettext import NullTranslations
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest

from bayes_core.i18n import TRANSLATIONS
from bayes_ui.forms.controls import Choice, Choices, Flag, Number, Text
from bayes_ui.forms.form import Form, FormState
from bayes_ui.playback.serialization import serialize_message
from bayes_ui.rendering.blocks import Table
from bayes_ui.rendering.marks import Dots
from bayes_ui.rendering.markup import render_html
from bayes_ui.rendering.number_format import format_float_columns

CONTROLS = {
    Number("k", "K", 3, low=1, high=9): 5,
    Number("alpha", "Alpha", None, low=0.0, high=1.0, number_input=True): 0.1 + 0.2,
    Flag("half", "Half", False): True,
    Text("words", "Words", ""): "a&b=c 水",
}
COST = Choice("C", "C", 1.0, options={1.0: "1", float("inf"): "Hard"})
COLUMNS = Choices("columns", "Columns", ("a",), options={"a": "a", "b, c": "b, c", "[d]": "[d]"})


def resolve_controls(form_state, controls, *, public=True):
    form = Form(form_state)
    form.use_data("data", {}, public=public)
    for control in controls:
        form.resolve_value(control, about_data=control is COLUMNS)
    return form


@pytest.mark.parametrize("columns", [(), ("b, c", "a"), ("[d]",)])
def test_settings_round_trip_through_the_query_string(columns):
    controls, form_state, restored = [*CONTROLS, COST, COLUMNS], FormState(), FormState()
    expected = {control.key: value for control, value in CONTROLS.items()} | {"C": float("inf"), "columns": columns}
    form_state.queue_changes(expected)
    restored.load_query(dict(parse_qsl(resolve_controls(form_state, controls).build_query(), keep_blank_values=True)))
    assert resolve_controls(restored, controls).values == expected


@pytest.mark.parametrize(
    "query", [{"k": "10"}, {"k": "2.5"}, {"k": "nan"}, {"k": "auto"}, {"half": "1"}, {"columns": "[1"}]
)
def test_invalid_query_value_is_reported_and_replaced_by_the_default(query):
    controls, form_state = [*CONTROLS, COLUMNS], FormState()
    form_state.load_query(query)
    form = resolve_controls(form_state, controls)
    assert len(form.warnings) == 1
    assert form.values == {control.key: control.default for control in controls}


def test_private_data_settings_are_stored_per_dataset_and_omitted_from_the_query():
    form_state = FormState()
    form_state.queue_changes({"columns": ("b, c",)})
    assert resolve_controls(form_state, [COST, COLUMNS], public=False).build_query() == "C=1.0"
    example_form = Form(form_state)
    example_form.use_data("an example", {}, public=True)
    assert example_form.resolve_value(COLUMNS, about_data=True) == ("a",)
    assert resolve_controls(form_state, [COLUMNS], public=False).values["columns"] == ("b, c",)


def test_serialization_preserves_the_precision_of_points_with_a_large_offset():
    x = 1e9 + np.linspace(0, 1, 100)
    message = serialize_message([Dots(x, x), Dots(x, x)])
    length = struct.unpack_from("<I", message)[0]
    first = json.loads(message[4 : 4 + length])[0]["x"]
    np.testing.assert_array_equal(np.frombuffer(message, first["dtype"], 100, 4 + length + first["offset"]), x)
    assert len(message) == 4 + length + x.nbytes


@pytest.mark.parametrize("values", [[1000.04, 1000.12], [1.2e-12, 3.4e-12], [2.5e6, 0.00125], [1e9 + 0.25, 1e9 + 0.75]])
def test_table_formats_distinct_values_distinctly(values):
    cells = render_html(Table("", pd.DataFrame({"x": values}))).split('<td class="number">')[1:]
    parsed = [float(cell.split("<")[0].replace(",", "")) for cell in cells]
    assert parsed == pytest.approx(values, rel=1e-3, abs=0)
    assert parsed[0] != parsed[1]


def test_query_includes_controls_that_are_resolved_after_it_is_built():
    burn_in, form_state = Number("burn_in", "Burn-in", 0.2, low=0.0, high=0.9), FormState()
    form_state.load_query({"burn_in": "0.5"})
    for _ in range(2):
        form = resolve_controls(form_state, [COST])
        assert form.build_query() == "C=1.0&burn_in=0.5"
        assert form.resolve_value(burn_in) == 0.5
    assert resolve_controls(form_state, [COST]).build_query() == "C=1.0&burn_in=0.5"


@pytest.mark.parametrize(("public", "expected"), [(True, "columns=%5B%22b,+c%22%5D"), (False, "")])
def test_late_data_control_is_in_the_query_only_for_public_data(public, expected):
    form_state = FormState()
    form_state.queue_changes({"columns": ("b, c",)})
    form = resolve_controls(form_state, [], public=public)
    form.build_query()
    form.resolve_value(COLUMNS, about_data=True)
    assert resolve_controls(form_state, [], public=public).build_query() == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Sd": [6.6e-06, 0.31]}, [["0.000006600", "0.3100"]]),
        ({"Sd": [6.6e-16, 0.31, np.nan]}, [["6.600e-16", "3.100e-01", ""]]),
        ({"Probability of A": [6.6e-16, 0.31]}, [["0.0000", "0.3100"]]),
        (
            {"Odds ratio": [1.00004], "Odds ratio 2.5%": [1.00003], "Odds ratio 97.5%": [1.00005]},
            [["1.000040"], ["1.000030"], ["1.000050"]],
        ),
    ],
)
def test_a_column_has_significant_digits_and_one_notation(columns, expected):
    assert list(format_float_columns(pd.DataFrame(columns)).values()) == expected


def test_option_labels_are_translated_and_column_names_are_not():
    class UppercaseCatalog(NullTranslations):
        def gettext(self, message):
            return message.upper()

    with TRANSLATIONS.set(UppercaseCatalog()):
        assert COST.format_value(float("inf")) == "HARD"
        assert COLUMNS.format_value(("a", "[d]")) == "a, [d]"
