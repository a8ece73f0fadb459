"""The “Choose for me” panel, which runs a grid search, shows partial results and applies the best parameters."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from bayes_core.data.dataset import Dataset
from bayes_core.errors import SEARCH_SETTING
from bayes_core.evaluation.grid_search import GridSearchResult, sweep
from bayes_core.i18n import tr
from bayes_core.runtime.jobs import Job
from bayes_core.runtime.progress import Progress
from bayes_ui.app import plan
from bayes_ui.app.context import PageContext
from bayes_ui.app.job_cache import wait_for_job
from bayes_ui.diagnostics.grid_search import build_grid_search_blocks
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Paragraph


@dataclass(eq=False)
class _Request:
    """A pending or running grid search. `settings` are captured once the page has a dataset and an algorithm."""

    settings: Settings = field(default_factory=dict)
    dataset_id: int | None = None
    result: GridSearchResult | None = None  # partial until the job is done
    is_applied: bool = False


def render_search_button(context: PageContext) -> None:
    """Render the button that requests a grid search, if the model has a search grid."""
    if context.page.model.build_search_grid:

        def request_search() -> None:
            context.state.search_request = _Request()

        if context.state.form_state.pending.pop(SEARCH_SETTING, None):  # from a verdict's button
            request_search()
        hint = tr("Try many values, and keep the simplest that predicts held-out rows as well as the best.")
        st.button(tr("Choose for me"), "choose", hint, on_click=request_search, icon=":material/auto_fix_high:")


def render_search_panel(context: PageContext, dataset: Dataset) -> None:
    """Run and render the requested grid search, or discard it if `dataset` has changed."""
    request = context.state.search_request
    if not isinstance(request, _Request) or request.dataset_id not in (None, id(dataset)):
        _close_panel(context)
        return
    if request.dataset_id is None:
        request.dataset_id, request.settings = id(dataset), dict(context.settings)
    job = context.jobs.get_or_create("sweep", request, lambda: Job(partial(_run_search, context, dataset, request)))
    labels = {control.key: control.label for control in context.page.model.controls}
    with st.container(border=True):
        placeholder, rendered = st.empty(), None

        def render_result() -> None:
            nonlocal rendered
            if request.result is not None and request.result is not rendered:
                rendered = request.result
                with placeholder.container():
                    context.renderer.show_all(build_grid_search_blocks(rendered, labels))

        wait_for_job(job, tr("Fitting each value to the training rows"), render_result)
        with context.renderer.report_errors():
            if job.cancelled:
                context.renderer.show(
                    Paragraph(tr("You cancelled the search, so the settings have not changed."), "info")
                )
            else:
                request.result = job.result()
                if not request.is_applied:
                    request.is_applied = True
                    model = context.page.model
                    record = model.record_search(dataset, job.result()) if model.record_search else {}
                    context.state.form_state.queue_changes(
                        {**model.search_settings, **job.result().best_params, **record}
                    )
                    st.rerun()
            render_result()
        st.button(tr("Close"), on_click=_close_panel, args=(context,))


def _run_search(context: PageContext, dataset: Dataset, request: _Request, progress: Progress) -> GridSearchResult:
    page = context.page
    assert page.model.build_search_grid
    settings = {**request.settings, **page.model.search_settings}
    fit = plan.plan_fit(
        page, dataset, settings, page.model.screening_parameters.get("method", settings["methods"][0]), racing=False
    )
    X, y = plan.get_fitted_data(fit)  # excludes a classifier's held-out rows, which evaluate the final model
    store_result = partial(setattr, request, "result")
    grid: dict[str, Any] = dict(page.model.build_search_grid(fit))
    options: dict[str, Any] = {"splitter": dataset.splitter, "refine": page.model.refines_search}
    if page.model.screening_parameters:
        fit.estimator.set_params(**page.model.screening_parameters)
        options["confirm"] = page.model.build_estimator(dataset, settings, settings["methods"][0])
    return sweep(fit.estimator, X, y, progress=progress, on_score=store_result, **options, **grid)


def _close_panel(context: PageContext) -> None:
    context.state.search_request = None
    context.jobs.drop("sweep")
