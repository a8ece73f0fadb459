"""The rows of an uploaded file with their roles, and the controls that override how a row or column is parsed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from html import escape

import numpy as np
import streamlit as st

from bayes_core.data.dataset import Source
from bayes_core.data.tables.formats.detection import read_grid
from bayes_core.data.tables.grid import Grid
from bayes_core.data.tables.layout.roles import BLANK, DATA, HEADER, Layout, find_layout
from bayes_core.data.tables.options import ROLES, ReadOptions, parse_options
from bayes_core.data.tables.reader import get_column_names
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_ui.app.data import read_options
from bayes_ui.app.data.summary import format_cell
from bayes_ui.app.data.uploads import SourceSpec
from bayes_ui.app.job_cache import get_job_cache
from bayes_ui.forms.controls import Choice, Control, Number, to_options
from bayes_ui.forms.widgets import WidgetForm
from bayes_ui.rendering.markup import render_caption, render_title

_MAX_COLUMNS, _MAX_CELL_LENGTH, _MAX_SKIPPED_ROWS = 30, 40, 30
_TITLE = tr("The file, row by row")


class ReadingPanel:
    """The parsing controls of an upload. If parsing failed, `source` is None and the completed steps are shown."""

    def __init__(self, source_spec: SourceSpec, source: Source | None) -> None:
        assert source_spec.upload is not None
        self._source, self._form = source, WidgetForm(source_spec.upload.form_state)
        self._is_table, self._options = "content" in source_spec.arguments, source_spec.upload.options
        self._grid: Grid | None = None
        self._layout: Layout | None = None
        if self._is_table:
            content, name = source_spec.arguments["content"], source_spec.arguments["name"]
            jobs, options = get_job_cache(), parse_options(self._options)
            key = content, options.member, options.sheet, options.encoding, options.separator
            with suppress(InputError):  # loading the source has already shown this error
                read = partial(read_grid, content, name, options)
                grid = self._grid = jobs.compute("file cells", key, read, tr("Reading the file"))
                self._layout = jobs.get_or_create(
                    "file layout", (key, options), lambda: find_layout(grid, name, options)
                )

    def show_file_controls(self) -> None:
        controls = read_options.build_file_controls(self._grid, self._source, self._options)
        with st.expander(tr("How the file is read"), expanded=self._source is None):
            text_controls = [read_options.SPLIT_CONTROL, read_options.build_encoding_control()]
            self._show_controls(controls if self._is_table else text_controls)

    def show_rename_controls(self, expected: Sequence[str]) -> None:
        """Show a column selector for each name in `expected` that the file does not have."""
        if self._layout:
            actual = get_column_names(self._layout, ReadOptions())
            extra = [name for name in actual if name not in expected]
            missing = [name for name in expected if name not in actual][:_MAX_COLUMNS]
            self._show_controls(read_options.build_rename_control(name, extra) for name in missing if extra)

    def show_rows(self) -> None:
        if not (self._grid and self._layout):
            return
        st.html(render_title(tr(_TITLE)))
        help = tr("The table shows the rows around it.")
        row_control = Number(
            "view/row", tr("Row"), 1, help, low=1, high=self._grid.row_count, number_input=True, private=True
        )
        with st.container(horizontal=True):
            with st.container(width=160):
                row_number = self._form.render_control(row_control)
            with st.container(width=220):
                self._form.render_control(read_options.build_role_control(row_number))
        st.html(render_rows(self._grid, self._layout, row_number - 1))

    def show_column_controls(self) -> None:
        if not (self._layout and self._layout.names):
            return
        names = get_column_names(self._layout, parse_options(self._options))
        column = Choice("view/column", tr("Column to correct"), names[0], options=to_options(names), private=True)
        name = self._form.resolve_value(column)
        format = self._source.schema.get(name) if self._source else None
        self._show_controls([column, *read_options.build_column_controls(name, format.type if format else None)])

    def _show_controls(self, controls: Iterable[Control]) -> None:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for control in controls:
                with st.container(width=220):
                    self._form.render_control(control)


def render_rows(grid: Grid, layout: Layout, selected_index: int) -> str:
    """Return an HTML table of the first, last and skipped rows of `grid`, and those around `selected_index`."""
    roles, column_count = layout.roles, max(layout.names, default=0) + 1
    skipped = np.flatnonzero((roles != DATA) & (roles != BLANK))
    ranges = [skipped[:_MAX_SKIPPED_ROWS], skipped[-_MAX_SKIPPED_ROWS:], np.argmax(roles == DATA) + np.arange(5)]
    ranges += [layout.data_rows[-3:], selected_index + np.arange(-2, 3)]
    rows, width = np.unique(np.concatenate(ranges).clip(0, grid.row_count - 1)), min(column_count, _MAX_COLUMNS)
    names = grid.names[:width] if grid.names is not None else [str(number) for number in range(1, width + 1)]
    header = "".join(f"<th>{escape(name)}</th>" for name in (tr("Row"), tr("Role"), *names))
    lines = [f"<thead><tr>{header}</tr></thead>"]
    for row, previous, cells in zip(rows, [-1, *rows], grid.get_rows(rows, width), strict=False):
        if row > previous + 1:
            lines.append(f"<tr><td>⋮</td>{'<td></td>' * (width + 1)}</tr>")
        role = tr("Blank") if roles[row] == BLANK else tr(read_options.ROLE_LABELS[ROLES[roles[row]]])
        css_class = "header" if roles[row] == HEADER else "" if roles[row] == DATA else "skipped"
        texts = [format_cell(cell, _MAX_CELL_LENGTH) for cell in cells] + [""] * (width - len(cells))
        body = "".join(f"<td>{escape(text)}</td>" for text in (f"{row + 1:,}", role, *texts))
        lines.append(f'<tr class="{css_class}{" chosen" * int(row == selected_index)}">{body}</tr>')
    caption = render_caption(tr(t"The first {width} columns.") if column_count > width else "")
    table = f'<table aria-label="{tr(_TITLE)}">{"".join(lines)}</table>'
    return f'<div class="bs-table long bs-file" tabindex="0">{table}</div>{caption}'
