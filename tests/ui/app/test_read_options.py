"""The conversion between the Data tab's controls and the options of `read_source`."""

import pytest

from bayes_core import InputError
from bayes_core.data.tables import read_source
from bayes_core.data.tables.options import ReadOptions
from bayes_core.data.tables.reader import read_layout
from bayes_core.runtime.progress import silent
from bayes_ui.app.data import read_options
from bayes_ui.app.data.reading_panel import render_rows
from bayes_ui.app.data.summary import build_columns_table
from bayes_ui.app.data.uploads import Upload
from tests.support.workbooks import build_workbook


def build_controls(content, source, options):
    grid, _ = read_layout(content, "file", ReadOptions(**options), silent)
    controls = [*read_options.build_file_controls(grid, source, options), read_options.build_role_control(4)]
    controls += [control for name in "abcde" for control in read_options.build_column_controls(name, None)]
    return {control.key: control for control in controls}


def test_controls_are_private_and_their_defaults_convert_to_no_options():
    content = b"a,b\n1,x\n2,y\n"
    controls = build_controls(content, read_source(content, "file"), {}).values()
    assert all(control.private for control in controls)
    assert (
        read_options.convert_to_options({control.key: control.validate(control.default) for control in controls}) == {}
    )


def test_every_control_value_is_passed_to_read_source():
    content = "a;b;c;d;e\n1,234;1;5;01/02/2024;é\n2;2;-9;03/04/2024;7\n5;5;5;5;5\n".encode("mac-roman")
    settings = {
        "separator": ";",
        "encoding": "mac-roman",
        "header": 1,
        "header_rows": 1,
        "keep_all_rows": True,
        "decimal": ",",
        "day_first": False,
        "missing": "refused",
        "logs": ("a",),
        "rows/4": "note",
        "formats/type/b": "category",
        "formats/missing/c": "-9; -8",
        "formats/type/e": "number",
    }
    options = read_options.convert_to_options(settings)
    source = read_source(content, "file", **options)
    controls = build_controls(content, source, options)
    assert {key: controls[key].validate(value) for key, value in settings.items()} == settings
    assert build_columns_table(source).frame.drop(columns="Format").to_numpy().tolist() == [
        ["a", "Numbers", 0, "1.234"],
        ["log(a)", "Numbers", 0, "0.210260925483"],
        ["b", "Categories", 0, "1"],
        ["c", "Whole numbers", 1, "5"],
        ["d", "Dates", 0, "2024-01-02"],
        ["e", "Whole numbers", 1, "7"],
    ]


def test_remedies_accumulate_and_each_correction_can_be_undone():
    upload = Upload({"file": b""})
    upload.apply_options({"rows": {3: "note"}, "formats": {"a/b": {"missing": ["9"]}}, "dash": "zero"})
    upload.apply_options({"rows": {7: "data"}, "formats": {"a/b": {"missing": ["8"], "keep_markers": False}}})
    formats = {"a/b": {"missing": ["9", "8"], "keep_markers": False}}
    assert upload.options == {"rows": {3: "note", 7: "data"}, "formats": formats, "dash": "zero"}
    for note in list(read_options.list_corrections(upload.options)):
        upload.apply_options(note.remedies[0].settings["read_options"])
    assert upload.options == {}


def test_log_column_that_caused_an_error_can_be_deselected():
    content, options = b"a,b\n0,1\n2,3\n", {"logs": ["a"]}
    with pytest.raises(InputError):
        read_source(content, "file", **options)
    assert "a" in build_controls(content, None, options)["logs"].options


def test_workbook_has_a_sheet_control_and_no_separator_control():
    controls = build_controls(build_workbook(First=[["x"]], Second=[]), None, {})
    assert list(controls["sheet"].options) == ["", "First", "Second"]
    assert "separator" not in controls


def test_render_rows_shows_roles_and_escapes_html():
    content = b"<b>Report</b>\nx,y\n" + b"1,2\n" * 50 + b"Total,100\n"
    html = render_rows(*read_layout(content, "file", ReadOptions(), silent), 29)
    assert all(part in html for part in ("<td>Title</td><td>&lt;b&gt;Report", "<td>30</td>", "<td>53</td><td>Total"))
    assert "<td>20</td>" not in html
