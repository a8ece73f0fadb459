"""The rows, columns and values that preprocessing dropped or changed, each with a button that undoes the change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bayes_core.data.columns import describe_columns, explain_unused_column
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.row_filter import MISSING_REASON
from bayes_core.errors import Note, Remedy
from bayes_core.i18n import format_count, format_quoted_list, format_rows, quote_text, tr
from bayes_ui.app.data.read_options import list_corrections
from bayes_ui.app.data.summary import count_used_rows
from bayes_ui.app.data.uploads import Upload
from bayes_ui.forms.controls import Choice, Choices, Control, Settings
from bayes_ui.rendering.blocks import Button, Notice, Paragraph

_COLUMN_CONTROL_KEYS = ("columns", "features", "column")  # the controls that select the fitted columns
_MAX_BUTTONS, _MAX_REASONS = 6, 12


def list_warnings(source: Source, dataset: Dataset | None) -> list[Notice]:
    return _build_notices((*source.notes, *(dataset.notes if dataset else ())), is_warning=True)


def list_changes(
    source: Source | None,
    dataset: Dataset | None,
    upload: Upload | None = None,
    controls: Sequence[Control] = (),
    settings: Settings | None = None,
) -> list[Notice]:
    """Return the notices other than warnings. Unused columns are listed only given `controls` and `settings`."""
    notes = list(source.notes if source else ())
    if dataset:
        control = next((each for each in controls if each.key in _COLUMN_CONTROL_KEYS), None) if upload else None
        selected = settings[control.key] if control and settings else ()
        notes += [*_describe_excluded_rows(dataset, control, selected), *dataset.notes]
        if frequency := getattr(dataset.recipe, "frequency", ""):
            cases = format_count(len(dataset.rows), "case")
            text = tr(t"Each row counts as often as {quote_text(frequency)} says: {cases} in all.")
            notes.append(Note(text, Remedy(tr("Count each row once"), {"frequency": ""})))
        if isinstance(control, Choice | Choices):
            notes += _describe_unused_columns(dataset, control, selected)
    return _build_notices([*notes, *list_corrections(upload.options if upload else {})], is_warning=False)


def summarize_usage(dataset: Dataset) -> str:
    row_count, column_count = dataset.source.frame.shape
    rows = tr(t"{count_used_rows(dataset):,} of its {format_count(row_count, 'row')}")
    columns = tr(t"{column_count - len(_find_unused_columns(dataset)):,} of its {format_count(column_count, 'column')}")
    return tr(t"From {dataset.source.name}: {rows} of data, and {columns}. The last section gives the details.")


def _build_notices(texts: Iterable[str], *, is_warning: bool) -> list[Notice]:
    """Convert the distinct notes among `texts` whose `is_warning` flag has the given value."""
    notes = (text if isinstance(text, Note) else Note(text) for text in texts if text)
    tone = "warning" if is_warning else "aside"
    return [
        Notice(Paragraph(str(note), tone), [Button(remedy.label, remedy.settings) for remedy in note.remedies])
        for note in dict.fromkeys(note for note in notes if note.is_warning == is_warning)
    ]


def _describe_excluded_rows(dataset: Dataset, control: Control | None, selected: Any) -> Iterator[Note]:
    is_removable = isinstance(control, Choices) and len(selected) > 1
    columns_by_reason = {MISSING_REASON.format(name): name for name in selected} if is_removable else {}
    groups = sorted(dataset.excluded_rows.items(), key=lambda group: -len(group[1]))
    for reason, rows in groups[:_MAX_REASONS]:
        remedy = None
        if control and (column := columns_by_reason.get(reason)) is not None:
            others = tuple(name for name in selected if name != column)
            remedy = Remedy(tr(t"Fit without {quote_text(column, 30)}"), {control.key: others})
        row_numbers = format_rows(dataset.source.get_row_numbers(rows))
        yield Note(tr(t"{reason}: {format_count(len(rows), 'row')} left out ({row_numbers})."), remedy)
    if remaining_count := sum(len(rows) for _, rows in groups[_MAX_REASONS:]):
        remaining = format_count(remaining_count, "more row")
        yield Note(tr(t"Left out for other reasons, which the export gives: {remaining}."))


def _find_unused_columns(dataset: Dataset) -> list[str]:
    used = {*dataset.recipe.schema, getattr(dataset.recipe, "label", ""), getattr(dataset.recipe, "frequency", "")}
    return [name for name in dataset.source.frame if name not in used]


def _describe_unused_columns(dataset: Dataset, control: Choice | Choices, selected: Any) -> Iterator[Note]:
    names_by_reason, columns, key = defaultdict(list), describe_columns(dataset.source), control.key
    for name in _find_unused_columns(dataset):
        names_by_reason[explain_unused_column(dataset.source, name)].append(name)
    for reason, names in names_by_reason.items():
        usable = [name for name in names if name in control.options and columns[name].kind != "empty"]
        if isinstance(control, Choices):
            remedies = [Remedy(tr(t"Use {quote_text(name, 30)}"), {key: (*selected, name)}) for name in usable]
            if len(usable) > _MAX_BUTTONS:
                remedies[_MAX_BUTTONS - 1 :] = [Remedy(tr(t"Use all {len(usable):,}"), {key: (*selected, *usable)})]
        else:
            remedies = [Remedy(tr(t"Use {quote_text(name, 30)} instead"), {key: name}) for name in usable]
        yield Note(tr(t"Not used ({reason}): {format_quoted_list(names, 30)}."), *remedies[:_MAX_BUTTONS])
