"""The controls for parsing an uploaded file, and their conversion to and from the options of `read_source`.

A control's key is the path of its option: "header", "rows/12", "formats/decimal/weight" or "rename/weight".
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bayes_core.data.columns import describe_columns, get_logged_column
from bayes_core.data.dataset import Source
from bayes_core.data.decoding import ENCODINGS
from bayes_core.data.tables.grid import Grid
from bayes_core.data.tables.options import MAX_HEADER_ROW_NUMBER, MAX_HEADER_ROWS, ONE_COLUMN, SEPARATORS
from bayes_core.errors import Note, Remedy
from bayes_core.i18n import format_count, format_rows, quote_text, tr
from bayes_ui.forms.controls import Choice, Choices, Control, Flag, Number, Settings, Text, to_options

FILE_TYPES = (
    *("csv", "tsv", "tab", "txt", "dat", "data", "xlsx", "xlsm", "xlsb", "xls", "ods", "parquet"),
    *("sav", "zsav", "dta", "gz", "zip", "bz2", "xz", "zst"),
)
ROLE_LABELS = {
    "data": tr("Data"),
    "title": tr("Title"),
    "header": tr("Header"),
    "total": tr("Total"),
    "note": tr("Note"),
}

_AUTOMATIC = ""
_VALUE_LABELS: dict[str, Mapping[Any, str]] = {
    "separator": {separator: name.capitalize() for separator, name in SEPARATORS.items()} | {ONE_COLUMN: tr("None")},
    "encoding": ENCODINGS,
    "type": {
        "number": tr("Numbers"),
        "category": tr("Categories"),
        "text": tr("Text, as written"),
        "date": tr("Dates"),
    },
    "decimal": {".": tr("Point: 1,234.5"), ",": tr("Comma: 1.234,5")},
    "dash": {"zero": tr("Zero"), "missing": tr("A missing value")},
    "day_first": {True: tr("Day first"), False: tr("Month first")},
}
# The label and help of each field that can be set both for the file and for a column.
_FORMAT_FIELDS = {
    "decimal": (tr("Decimal mark"), tr("The other mark groups thousands.")),
    "dash": (tr("A dash means"), tr("For “-” or “none” among numbers.")),
    "day_first": (tr("Order of dates"), tr("For dates such as 01/02/2024.")),
}
_MISSING_HELP = tr("Your own codes for no value, with semicolons between them: -999; refused")
# It is no option of `read_source`, and `convert_to_options` skips the keys under "view/".
SPLIT_CONTROL = Choice(
    "view/split",
    tr("A document is"),
    _AUTOMATIC,
    tr("Automatic splits fewer than 20 files into paragraphs."),
    options={
        _AUTOMATIC: tr("Automatic"),
        "file": tr("Each file"),
        "paragraph": tr("The text between blank lines"),
        "line": tr("Each line"),
    },
    private=True,
)


def build_file_controls(grid: Grid | None, source: Source | None, options: Mapping[str, Any]) -> Iterator[Control]:
    """Yield the controls for the whole file. `grid` and `source` are None if parsing failed before they were built."""
    if grid and len(grid.sheets) > 1:
        yield _build_choice("sheet", tr("Sheet"), tr("Which sheet holds the table."), to_options(grid.sheets))
    if grid is None or "separator" in grid.options:
        help = tr("What stands between one cell and the next.")
        yield _build_choice("separator", tr("Separator"), help, _VALUE_LABELS["separator"])
        yield build_encoding_control()
    if grid is None or grid.names is None:
        help = tr("The row of names, counted from 1; 0 if there is none.")
        yield Number(
            "header", tr("Header row"), None, help, low=0, high=MAX_HEADER_ROW_NUMBER, number_input=True, private=True
        )
        label, help = tr("Rows in the header"), tr("More than one if names are stacked.")
        yield Number("header_rows", label, None, help, low=1, high=MAX_HEADER_ROWS, number_input=True, private=True)
        yield Flag("keep_all_rows", tr("Keep totals and footnotes"), False, tr("Reads them as data."), private=True)
    yield from (_build_choice(key, label, help, _VALUE_LABELS[key]) for key, (label, help) in _FORMAT_FIELDS.items())
    yield Text("missing", tr("Missing values"), "", _MISSING_HELP, max_length=500, private=True)
    names = []
    if source and not source.is_read_for_scoring:
        positive = (column.name for column in describe_columns(source).values() if column.is_positive)
        names = [name for name in positive if not get_logged_column(source.schema, name)]
    if log_options := to_options([*names, *options.get("logs", ())]):  # a selected column can always be deselected
        help = tr("Adds a column of natural logs, for skewed values. Only columns above zero have them.")
        yield Choices("logs", tr("Take logs of"), (), help, options=log_options, private=True)


def build_encoding_control() -> Control:
    return _build_choice("encoding", tr("Encoding"), tr("Change this if accents or Japanese look garbled."), ENCODINGS)


def build_role_control(row_number: int) -> Control:
    help = tr("Only rows of data are fitted. Make a row a note to skip it.")
    return _build_choice(f"rows/{row_number}", tr(t"Role of row {row_number:,}"), help, ROLE_LABELS)


def build_column_controls(name: str, column_type: str | None) -> Iterator[Control]:
    """Yield the format controls that apply to `column_type`, or all of them if it is None."""
    help = tr("Cells that do not fit become missing values.")
    yield _build_choice(f"formats/type/{name}", tr("Read as"), help, _VALUE_LABELS["type"])
    for key, (label, help) in _FORMAT_FIELDS.items():
        if column_type is None or (column_type == "number") != (key == "day_first"):
            yield _build_choice(f"formats/{key}/{name}", tr(t"{tr(label)}, here"), help, _VALUE_LABELS[key])
    yield Text(f"formats/missing/{name}", tr("Missing values, here"), "", _MISSING_HELP, max_length=500, private=True)


def build_rename_control(expected: str, candidates: Sequence[str]) -> Control:
    help = tr("The column of this file that holds it.")
    return _build_choice(f"rename/{expected}", tr(t"Column for {quote_text(expected)}"), help, to_options(candidates))


def _build_choice(key: str, label: str, help: str, options: Mapping[Any, str]) -> Choice:
    return Choice(key, label, _AUTOMATIC, help, options={_AUTOMATIC: tr("Automatic"), **options}, private=True)


def convert_to_options(settings: Settings) -> dict[str, Any]:
    """Return keyword arguments for `read_source`: only those that the user has set."""
    options: dict[str, Any] = {}
    for key, value in settings.items():
        if value in (None, _AUTOMATIC, ()) or (key, value) == ("keep_all_rows", False):
            continue
        option, _, subpath = key.partition("/")
        field, _, column = subpath.partition("/") if option == "formats" else (option, "", "")
        if field == "missing":
            value = [code.strip() for code in value.split(";") if code.strip()]
        if option == "formats":
            options.setdefault(option, {}).setdefault(column, {})[field] = value
        elif option == "rows":
            options.setdefault(option, {})[int(subpath)] = value
        elif option == "rename":
            options.setdefault(option, {})[value] = subpath
        elif option != "view":
            options[option] = value
    return options


def convert_to_settings(options: Mapping[str, Any], current: Settings) -> dict[str, Any]:
    """Return the settings that add `options` to `current`. A value of None resets its option."""
    settings = {key: value for key, value in options.items() if key not in ("rows", "formats", "rename")}
    settings |= {f"rows/{number}": role for number, role in options.get("rows", {}).items()}
    settings |= {f"rename/{new}": old for old, new in options.get("rename", {}).items()}
    for column, fields in options.get("formats", {}).items():
        for field, value in fields.items():
            key, is_appended = f"formats/{field}/{column}", field == "missing" and value
            settings[key] = "; ".join(filter(None, [current.get(key), *value])) if is_appended else value
    return settings


def list_corrections(options: Mapping[str, Any]) -> Iterator[Note]:
    """Yield a note for each of the user's `options`, with a remedy that resets it."""
    rows_by_role, columns_by_field = defaultdict(list), defaultdict(list)
    for number, role in sorted(options.get("rows", {}).items()):
        rows_by_role[role].append(number)
    for column, fields in options.get("formats", {}).items():
        for field, value in fields.items():
            columns_by_field[field, _describe_option(field, value)].append(column)
    resets: dict[str, dict[str, Any]] = {}
    for role, numbers in rows_by_role.items():
        resets[tr(t"{format_rows(np.array(numbers))} to the role “{role}”")] = {"rows": dict.fromkeys(numbers)}
    for (field, description), names in columns_by_field.items():
        subject = quote_text(names[0]) if len(names) == 1 else format_count(len(names), "column")
        resets[tr(t"{description}, for {subject}")] = {"formats": {name: {field: None} for name in names}}
    for option, value in options.items():
        if option not in ("rows", "formats", "rename", "logs"):
            resets[_describe_option(option, value)] = {option: None}
    for description, reset in resets.items():
        yield Note(tr(t"You set {description}."), Remedy.from_read_options(tr("Undo"), **reset))


def _describe_option(key: str, value: Any) -> str:
    if key == "keep_markers":
        return tr("“NA” to be a value") if value else tr("“NA” to be missing")
    if key == "missing":
        return tr(t"{quote_text('; '.join(value))} to be missing")
    subjects = {"dash": tr("a dash"), "day_first": tr("the order of dates"), "decimal": tr("the decimal mark")}
    subjects |= {"header": tr("the header row"), "header_rows": tr("the header's row count")}
    subjects |= {"member": tr("the file"), "keep_all_rows": tr("keeping totals")}
    labels = _VALUE_LABELS.get(key, {True: tr("on")} if isinstance(value, bool) else {})
    text = tr(labels[value]) if value in labels else f"{value:g}" if isinstance(value, float) else value
    return tr(t"{subjects.get(key) or tr(t'the {key}')} to {quote_text(text)}")
