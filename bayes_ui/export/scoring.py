"""Scoring a new table or new documents with a saved analysis."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from bayes_core.data.dataset import Dataset
from bayes_core.export import rows, saved
from bayes_core.i18n import tr
from bayes_ui.app.data.changes import list_changes, list_warnings
from bayes_ui.app.data.read_options import FILE_TYPES
from bayes_ui.app.data.reading_panel import ReadingPanel
from bayes_ui.app.data.summary import build_summary_blocks, format_cell
from bayes_ui.app.data.uploads import SourceSpec, Upload, UploadManager
from bayes_ui.app.job_cache import get_job_cache
from bayes_ui.app.page import DataSpec, ModelPage
from bayes_ui.export.downloads import DownloadManager
from bayes_ui.forms.controls import Choice, Flag
from bayes_ui.forms.form import Form
from bayes_ui.rendering.blocks import Heading, Table
from bayes_ui.rendering.renderer import Renderer

_PREVIEW_ROWS, _PREVIEW_INPUTS = 20, 12
_SLOT = "saved source"
_SOURCE_OPTIONS = {"upload": tr("Upload"), "paste": tr("Paste")}
_SOURCE_CONTROL = Choice("new_source", tr("New documents"), "upload", options=_SOURCE_OPTIONS, hide_label=True)


def show_scoring(
    page: ModelPage, analysis: saved.Analysis, uploads: UploadManager, form: Form, renderer: Renderer
) -> None:
    if (spec := _select_source_spec(page.data, analysis, uploads, form)) is None:
        return
    source, dataset, downloads = None, None, None
    results_area, parsing_area = st.container(), st.container()
    with results_area, renderer.report_errors():
        source = spec.load_cached()
        score = partial(analysis.score, source)
        dataset, results = get_job_cache().compute("saved scores", source, score, tr("Scoring the rows"))
        renderer.show(*list_warnings(source, dataset), *build_summary_blocks(source, dataset))
        downloads = DownloadManager(renderer, f"bayescope-{page.url_path}-scored", dataset, dataset)
        tables = saved.summarize_scores(analysis, dataset, results)
        build_workbook = partial(rows.build_rows_workbook, dataset, results, tables)
        downloads.add_row_files(partial(rows.rows_csv, dataset, results), build_workbook)
        renderer.show(build_preview(analysis, dataset, results))
    with parsing_area:
        if changes := list_changes(source, dataset, spec.upload):
            renderer.show(Heading(tr("How the file was read")), *changes)
        if spec.upload:
            panel = ReadingPanel(spec, source)
            panel.show_rename_controls(analysis.input_columns)
            panel.show_file_controls()
            with st.expander(tr("Rows and columns")):
                panel.show_rows()
                panel.show_column_controls()
    if downloads:
        downloads.show_buttons()


def _select_source_spec(
    data: DataSpec, analysis: saved.Analysis, uploads: UploadManager, form: Form
) -> SourceSpec | None:
    if data.paste and form.render_control(_SOURCE_CONTROL) == "paste":
        arguments = {
            each.key: form.render_control(replace(each, key=f"new_{each.key}")) for each in data.paste.controls
        }
        return SourceSpec(data.paste.load, arguments, _SLOT) if any(arguments.values()) else None
    table_label = tr("A table with the columns that the model was fitted to")
    label = tr("A table, or .txt files of documents") if data.read_texts else table_label
    uploads.show_uploader(label, FILE_TYPES, f"new-rows-{id(uploads)}", multiple=bool(data.read_texts))
    fitted_split, help = analysis.read_options.get("split", True), tr("Otherwise each .txt file is one document.")
    split_label = tr("Score each line") if fitted_split == "line" else tr("Score each paragraph")
    split = Flag("new_split", split_label, bool(fitted_split), help, private=True)

    def build_spec(upload: Upload) -> SourceSpec:
        spec = upload.build_source_spec(analysis.read, data.read_texts, _SLOT)
        options = {"split": form.resolve_value(split) and (fitted_split or True)} if "files" in spec.arguments else {}
        return replace(spec, arguments={**options, **spec.arguments})

    with st.container():
        upload = uploads.resolve_upload(form.form_state, build_spec)
        uploads.show_rejection("new-rows-rejection")
        uploads.show_status("new-rows")
        if upload and data.read_texts and upload.is_text_only:
            form.render_control(split)
    return build_spec(upload) if upload else None


def build_preview(analysis: saved.Analysis, dataset: Dataset, results: pd.DataFrame) -> Table:
    """Return a table of the first rows' inputs, beside their `results` or the reason for their exclusion."""
    source = dataset.source
    indices, names = np.arange(min(len(source.frame), _PREVIEW_ROWS)), analysis.input_columns or list(source.frame)
    inputs = source.frame.loc[indices, names[:_PREVIEW_INPUTS]].astype(object).map(format_cell)
    inputs.insert(0, tr("Row"), source.get_row_numbers(indices), allow_duplicates=True)
    outputs = results.set_axis(dataset.rows).reindex(indices)
    reasons = {row: reason for reason, group in dataset.excluded_rows.items() for row in group[:_PREVIEW_ROWS].tolist()}
    if reasons.keys() & set(indices.tolist()):
        outputs[rows.REASON_COLUMN] = [reasons.get(row, "") for row in indices]
    title = tr(t"Results for the first {len(indices)} of {len(source.frame):,} rows")
    caption = tr(t"{_PREVIEW_INPUTS} of the {len(names):,} input columns are shown.")
    return Table(title, pd.concat([inputs, outputs], axis=1), caption if len(names) > _PREVIEW_INPUTS else "")
