"""Summaries of a source, for the Data tab and the report."""

from collections.abc import Iterator

import pandas as pd

from bayes_core.data.column_kinds import ColumnProfile
from bayes_core.data.columns import describe_columns
from bayes_core.data.dataset import Dataset, Source
from bayes_core.data.schema import ColumnFormat
from bayes_core.i18n import format_count, tr
from bayes_ui.rendering.blocks import Block, Metrics, Paragraph, Table

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 50, 40


def count_used_rows(dataset: Dataset) -> int:
    return len(dataset.source.frame) - sum(map(len, dataset.excluded_rows.values()))


def build_summary_blocks(source: Source, dataset: Dataset | None) -> Iterator[Block]:
    row_count, column_count = source.frame.shape
    metrics = {tr("Data"): source.name, tr("Rows"): f"{row_count:,}", tr("Columns"): f"{column_count:,}"}
    if dataset is not None:
        used_count = count_used_rows(dataset)
        metrics |= {tr("Rows used"): f"{used_count:,}", tr("Left out"): f"{row_count - used_count:,}"}
    yield Metrics(metrics)
    if source.credit:
        yield Paragraph(source.credit, "aside")


def build_preview_table(source: Source) -> Table:
    frame = source.frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS].astype(object).map(format_cell)  # text is not rounded
    frame.insert(0, tr("Row"), [str(source.get_row_number(row)) for row in range(len(frame))], allow_duplicates=True)
    columns = tr(t" and {_PREVIEW_COLUMNS} columns") if source.frame.shape[1] > _PREVIEW_COLUMNS else ""
    return Table(tr(t"The first {format_count(len(frame), 'row')}{columns}, as values"), frame)


def build_columns_table(source: Source) -> Table:
    """Return a table with each column's type, format, missing value count and first value."""
    rows = []
    for column in describe_columns(source).values():
        series, format = source.frame[column.name], _describe_format(source.schema.get(column.name))
        first_value = "" if (index := series.first_valid_index()) is None else format_cell(series[index])
        rows.append((column.name, _describe_type(column, series), format, column.missing, first_value))
    headers = [tr("Column"), tr("Read as"), tr("Format"), tr("Missing"), tr("First value")]
    return Table(tr("How each column is read"), pd.DataFrame(rows, columns=headers))


def _describe_type(column: ColumnProfile, series: pd.Series) -> str:
    if column.is_numeric and series.dtype == "str":
        return tr("Numbers, with some text")
    labels = {"number": tr("Numbers"), "count": tr("Whole numbers"), "category": tr("Categories"), "text": tr("Text")}
    labels |= {"id": tr("IDs"), "metadata": tr("Survey metadata"), "empty": tr("Empty")}
    labels |= {"date": tr("Years or months") if column.is_numeric else tr("Dates")}
    return labels[column.kind]


def _describe_format(format: ColumnFormat | None) -> str:
    if format is None:
        return ""
    date_order = tr("day first") if format.day_first else tr("month first")
    conditions = {
        tr("decimal comma"): format.decimal == ",",
        tr(t"unit {format.unit}"): format.unit,
        f"× {format.scale:g}": format.scale != 1,
        tr(t"dash is {format.dash}"): format.dash,
        date_order: format.type == "date" and format.day_first is not None,
        tr(t"missing: {'; '.join(format.missing)}"): format.missing,
    }
    return ", ".join(text for text, condition in conditions.items() if condition)


def format_cell(value: object, max_length: int = 120) -> str:
    text = "" if pd.isna(value) else f"{value:.12g}" if isinstance(value, float) else str(value)
    text = text.removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else text
    return text if len(text) <= max_length else text[:max_length] + "…"
