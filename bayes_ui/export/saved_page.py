"""The page that opens a saved analysis, to view its results or score a new file."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

import streamlit as st

from bayes_core.errors import InputError
from bayes_core.export import saved
from bayes_core.i18n import tr
from bayes_ui.app import plan
from bayes_ui.app.context import enter_page
from bayes_ui.app.data.uploads import SourceSpec, Upload, UploadManager
from bayes_ui.app.job_cache import get_job_cache
from bayes_ui.app.page import Fit, ModelPage, build_name_control
from bayes_ui.export.scoring import show_scoring
from bayes_ui.forms.form import Form, FormState
from bayes_ui.forms.widgets import WidgetForm
from bayes_ui.rendering.blocks import Metrics, Paragraph, Table
from bayes_ui.rendering.markup import render_html
from bayes_ui.rendering.renderer import Renderer
from bayes_ui.startup import load_module

_CONTENTS = {"all rows": tr("All rows"), "some rows": tr("The rows that the model is made of"), "no rows": tr("None")}


def show_saved_page(modules: Mapping[str, str]) -> None:
    """Render the page. `modules` maps each model's URL path to the module that declares its page."""
    enter_page("saved")
    uploads: UploadManager = st.session_state.setdefault("saved uploads", UploadManager())
    st.html(f'<h1 class="bs-page">{tr("Open a saved analysis")}</h1>')
    st.html(render_html(Paragraph(tr("Look at a fitted model's results again, or apply the model to a new file."))))
    uploads.show_uploader(tr("A .bayescope file from a model's Export tab"), ["bayescope"], "saved-file")
    with st.container():
        upload = uploads.resolve_upload(FormState(), _build_source_spec)
        uploads.show_rejection("saved-rejection", can_correct=False)
        uploads.show_status("saved")
    if upload is None:
        get_job_cache().drop_all(exclude=["upload"])
        return
    # Each opened analysis keeps its settings and its files to score across navigation.
    states: WeakKeyDictionary[Upload, tuple[FormState, UploadManager]]
    states = st.session_state.setdefault("saved states", WeakKeyDictionary())
    form_state, scoring_uploads = states.setdefault(upload, (FormState(), UploadManager()))
    form = WidgetForm(form_state)
    renderer = Renderer(form)
    with renderer.report_errors():
        analysis = _build_source_spec(upload).load_cached()
        if analysis.page not in modules:
            raise InputError(tr("This analysis is of a model that this Bayescope does not have."))
        page: ModelPage = load_module(modules[analysis.page]).PAGE
        algorithm = page.model.algorithms[analysis.estimator.method].label
        metrics = {tr("Model"): tr(page.title), tr("Algorithm"): tr(algorithm), tr("Fitted to"): analysis.data_name}
        metrics[tr("Data inside")] = tr(_CONTENTS[analysis.contents])
        renderer.show(Metrics(metrics), Paragraph(analysis.verdict, "info"))
        results_tab, scoring_tab = st.tabs([tr("Results"), tr("Score a new file")])
        with results_tab, renderer.report_errors():
            if analysis.dataset is None:
                renderer.show_all(Table(title, frame) for title, frame in analysis.tables.items())
            else:
                fit = restore_fit(page, analysis, form)
                renderer.show_all(Paragraph(message, "warning") for message in form.warnings)
                renderer.show_all(page.build_results(fit))
        with scoring_tab, renderer.report_errors():
            show_scoring(page, analysis, scoring_uploads, form, renderer)


def _build_source_spec(upload: Upload) -> SourceSpec:
    return SourceSpec(saved.load, {"file": next(iter(upload.files.values()))}, "saved", upload)


def restore_fit(page: ModelPage, analysis: saved.Analysis, form: Form) -> Fit:
    """Return the fit of an `analysis` that was saved with its data. The page's controls validate its settings."""
    dataset = analysis.dataset
    assert dataset is not None
    if form.form_state.data_id is None:
        form.form_state.queue_changes(analysis.settings)
    form.use_data("saved", {}, public=False)
    form.values["source"] = "upload"
    controls = [*page.preprocessing.build_controls(dataset.source), *page.model.controls]
    names = [build_name_control(page.component, index) for index in range(len(analysis.names) if page.component else 0)]
    for control in (*controls, *plan.build_algorithm_controls(page), *names):
        form.resolve_value(control)
    for control in page.playback.build_view_controls(dataset, form.values) if page.playback.build_view_controls else ():
        form.resolve_value(control)
    return plan.build_fit(page, dataset, form.values, analysis.estimator, training_only=analysis.training_only)
