"""Blocks as HTML, for the app and the report. All user text is escaped here."""

import re
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from bayes_core.i18n import tr
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Heading, Metrics, Paragraph, Quote, Table
from bayes_ui.rendering.number_format import format_float_columns

BLOCKS_CSS = files("bayes_ui").joinpath("rendering/blocks.css").read_text(encoding="utf-8")
_MAX_CELLS, _MAX_UNSCROLLED_ROWS = 12_000, 32
_ICONS = {"info": "i", "good": "✓", "warning": "!", "error": "✕"}
# Streamlit substitutes these even when they are escaped: emoji and icon codes, arrows, dashes and autolinks.
_SUBSTITUTED_SYNTAX = re.compile(r":(?=[\w+/-]+:|//)|-(?=[->])|[<>~](?=[-=])|www(?=\.)|@", re.IGNORECASE)
# Escaping is minimal, since screen readers receive a label's backslashes.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>#|~$&]|:(?=\S)|^[-+=]|(?<=\d)[.)](?= )")


def escape_markdown(text: str) -> str:
    """Escape `text` so that Streamlit's Markdown renders it literally, on one line."""
    text = _SUBSTITUTED_SYNTAX.sub(lambda match: match[0] + "\N{WORD JOINER}", " ".join(text.split()))
    return _MARKDOWN_SYNTAX.sub(lambda match: "\\" + match[0], text)


def render_html(block: Heading | Paragraph | Metrics | Table | Quote) -> str:
    match block:
        case Heading(text):
            return f'<h3 class="bs-heading">{escape(text)}</h3>'
        case Paragraph(text, tone):
            icon = f'<b aria-hidden="true">{_ICONS[tone]}</b>' if tone in _ICONS else ""
            role = ' role="alert"' if tone == "error" else ""
            return f'<p class="bs-{tone}"{role}>{icon}<span>{escape(text)}</span></p>'
        case Metrics(values):
            pairs = (f"<div><dt>{escape(label)}</dt><dd>{escape(value)}</dd></div>" for label, value in values.items())
            return f'<dl class="bs-figures">{"".join(pairs)}</dl>'
        case Table(title, frame, caption):
            return render_title(title) + _render_table(title, frame) + render_caption(caption)
        case Quote(title, text):
            spans = "".join(map(_render_span, text.pieces, map(int, text.colours), strict=True))
            return f'{render_title(title)}<blockquote class="bs-quote" tabindex="0">{spans}</blockquote>'


def render_title(title: str) -> str:
    return f'<p class="bs-title">{escape(title)}</p>' if title else ""


def render_caption(caption: str) -> str:
    return render_html(Paragraph(caption, "aside")) if caption else ""


def _render_span(text: str, colour: int) -> str:
    if colour < 0:
        return escape(text)
    return f'<span title="{colour + 1}" style="background:{palette.get_colour(colour, 0.35)}">{escape(text)}</span>'


def _format_cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.4g}"
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def _render_table(title: str, frame: pd.DataFrame) -> str:
    total_count, frame = len(frame), frame.iloc[: max(_MAX_CELLS // max(frame.shape[1], 1), 1)]
    classes = [' class="number"' if pd.api.types.is_numeric_dtype(dtype) else "" for dtype in frame.dtypes]
    head = "".join(f"<th{css}>{escape(str(name))}</th>" for name, css in zip(frame.columns, classes, strict=True))
    floats = format_float_columns(frame)
    columns = [
        [f"<td{css}>{escape(cell)}</td>" for cell in floats.get(index) or map(_format_cell, frame.iloc[:, index])]
        for index, css in enumerate(classes)
    ]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    table = f'<table aria-label="{escape(title)}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    is_scrollable = len(frame) > _MAX_UNSCROLLED_ROWS
    caption = tr(t"Scroll for all {len(frame):,} rows.") if is_scrollable else ""
    if len(frame) < total_count:
        caption = tr(t"The first {len(frame):,} of {total_count:,} rows. The workbook has all.")
    return f'<div class="bs-table{" long" * is_scrollable}" tabindex="0">{table}</div>{render_caption(caption)}'
