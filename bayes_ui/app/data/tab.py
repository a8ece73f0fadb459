"""The Data tab."""

import streamlit as st

from bayes_core.data.dataset import Dataset, Source
from bayes_ui.app.context import PageContext
from bayes_ui.app.data.changes import list_changes, list_warnings
from bayes_ui.app.data.reading_panel import ReadingPanel
from bayes_ui.app.data.summary import build_columns_table, build_preview_table, build_summary_blocks
from bayes_ui.app.data.uploads import SourceSpec
from bayes_ui.rendering.blocks import Notice, Row

_MAX_COLUMNS_SIDE_BY_SIDE = 3


def show_data_tab(context: PageContext, spec: SourceSpec, source: Source | None, dataset: Dataset | None) -> None:
    if source:
        context.renderer.show(*list_warnings(source, dataset), *build_summary_blocks(source, dataset))
    above, middle, below = st.container(gap="xsmall"), st.container(), st.container(gap="xsmall")
    with below if dataset else above:  # after an error, the undo buttons come first
        context.renderer.show_all(build_changes(context, spec, source, dataset))
    if spec.upload:
        with middle:
            panel = ReadingPanel(spec, source)
            panel.show_file_controls()
            panel.show_rows()
            panel.show_column_controls()
    if source and len(source.frame):
        tables = [build_columns_table(source), build_preview_table(source)]
        context.renderer.show_all([Row(tables)] if source.frame.shape[1] <= _MAX_COLUMNS_SIDE_BY_SIDE else tables)
    if dataset is not None and context.page.preprocessing.build_preview:
        context.renderer.show_all(context.page.preprocessing.build_preview(dataset, context.settings))


def build_changes(
    context: PageContext, spec: SourceSpec, source: Source | None, dataset: Dataset | None
) -> list[Notice]:
    controls = context.page.preprocessing.build_controls(dataset.source) if dataset else ()
    return list_changes(source, dataset, spec.upload, controls, context.settings)
