"""The sidebar's data source controls."""

from functools import partial

import streamlit as st

from bayes_core.data.tables import read_source
from bayes_core.errors import InputError
from bayes_core.i18n import tr
from bayes_ui.app import plan
from bayes_ui.app.context import PageContext
from bayes_ui.app.data.read_options import FILE_TYPES
from bayes_ui.app.data.uploads import SourceSpec, Upload, get_upload_manager
from bayes_ui.rendering.blocks import Paragraph


class AwaitingUpload(InputError):
    """No file has been uploaded yet. It is shown as a prompt, not as an error."""


def select_source_spec(context: PageContext) -> SourceSpec:
    form, sketch = context.form, context.page.data.sketch
    kind = plan.select_source_kind(context.page, form)
    if kind == "upload":
        return _select_upload(context)
    if kind == "draw" and sketch:
        form.use_data(kind, sketch.defaults, public=False)
        hint = tr("Draw on the chart. A drawing stays in this tab, and is not part of a link.")
        context.renderer.show(Paragraph(hint, "aside"))
        points = tuple(sketch.initial_points) if context.state.points is None else context.state.points
        return SourceSpec(sketch.load, {"points": points})
    loader = plan.select_loader(context.page, form)
    form.render_controls(loader.controls, tr("More about the data"))
    return SourceSpec(loader.load, plan.get_loader_arguments(loader, form.values))


def _select_upload(context: PageContext) -> SourceSpec:
    data, uploads = context.page.data, get_upload_manager()
    build_spec = partial(Upload.build_source_spec, read_table=read_source, read_texts=data.read_texts, slot="upload")
    label = tr("A table, or several .txt files") if data.read_texts else tr("A CSV, Excel, SPSS, Stata or Parquet file")
    uploads.show_uploader(label, FILE_TYPES, f"files-{context.page.url_path}", multiple=bool(data.read_texts))
    with st.container():  # keeps its position, with or without a progress bar
        upload = uploads.resolve_upload(context.form.form_state, build_spec)
        uploads.show_status("upload")
    context.form.use_data(upload.token if upload else "no file", {}, public=False)
    context.form.add_defaults(data.upload_defaults)  # unlike a loader's, they never reset what a link or the user chose
    if upload is None:
        context.form.has_data = False
        hint = tr("It stays on this server and is not kept in the URL, so after a reload it has to be chosen again.")
        raise AwaitingUpload(tr(t"Choose a file in the sidebar. {hint}"))
    return build_spec(upload)
