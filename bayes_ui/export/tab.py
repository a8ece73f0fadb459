"""The Export tab."""

from functools import partial

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui.app.context import PageContext
from bayes_ui.export.downloads import DownloadManager
from bayes_ui.export.exporter import AnalysisExporter
from bayes_ui.export.report import build_methods_paragraph, build_report
from bayes_ui.forms.controls import Flag
from bayes_ui.rendering.blocks import Heading, Paragraph

_MAX_DISPLAYED_SCRIPT_LENGTH = 5_000


def show_export_tab(context: PageContext, exporter: AnalysisExporter) -> None:
    show, stem = context.renderer.show, f"bayescope-{exporter.page.url_path}"
    downloads = DownloadManager(context.renderer, stem, exporter.cache_key, exporter.fit.dataset)
    left, right = st.columns(2, gap="large")
    with left:
        show(Heading(tr("Your rows, with their results")))
        downloads.add_row_files(exporter.build_csv, exporter.build_workbook)
        show(Heading(tr("Report")))
        show(Paragraph(tr("One page that works offline: results, verdict, settings and the run to play.")))
        downloads.add_file(tr("the report"), "html", partial(build_report, exporter))
        show(
            Heading(tr("Charts")),
            Paragraph(tr("Point at any chart: the buttons at its top right save it as PNG or SVG.")),
        )
    with right:
        _show_save_section(context, exporter, downloads)
        show(Heading(tr("Methods")), Paragraph(build_methods_paragraph(exporter)))
    show(Heading(tr("Python script")), Paragraph(tr("It reproduces these results, and writes the same CSV.")))
    script = exporter.build_script()
    downloads.add_file(tr("the script"), "py", lambda _: script)
    if len(script) < _MAX_DISPLAYED_SCRIPT_LENGTH:
        st.code(script, "python", wrap_lines=True)
    downloads.show_buttons()


def _show_save_section(context: PageContext, exporter: AnalysisExporter, downloads: DownloadManager) -> None:
    show = context.renderer.show
    show(Heading(tr("Save this analysis")))
    show(Paragraph(tr("Open it later under “Open saved”, to look at it or score a new file.")))
    label, help = tr("Put the data in the saved file"), tr("With the data, it opens with every chart.")
    with_data = context.form.render_control(Flag("with_data", label, True, help, private=True))
    if not with_data:
        contents = tr("It then holds the model, its tables, and the names of columns, classes, categories or words.")
        show(Paragraph(contents, "aside"))
        if exporter.fit.estimator.snapshot_holds_rows:
            rows = tr("support vectors, radial centres, or the rows of a very small cluster or sample")
            show(
                Paragraph(tr(t"This model is made of some of your rows ({rows}), so the file holds those."), "warning")
            )
    downloads.add_file(
        tr("the analysis file"), "bayescope", partial(exporter.build_saved_file, with_data=with_data), with_data
    )
