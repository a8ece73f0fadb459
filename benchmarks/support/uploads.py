"""The fit that a page plans for an uploaded table, without a browser."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from bayes_core.data.dataset import Source
from bayes_ui.app import plan
from bayes_ui.app.page import Fit
from bayes_ui.forms.form import Form, FormState


def plan_upload(module: str, source: Source, **settings: Any) -> Fit:
    """Return the unfitted fit of the page in `pages.<module>`, with every control but `settings` at its default."""
    page, form = import_module(f"pages.{module}").PAGE, Form(FormState(pending=settings))
    form.values["source"], source = "upload", replace(source, content=source.content or b"")
    for control in page.preprocessing.build_controls(source):
        form.resolve_value(control)
    dataset = page.preprocessing.build_recipe(source, form.values).prepare(source)
    form.add_defaults(page.model.get_dataset_defaults(dataset) if page.model.get_dataset_defaults else {})
    for control in (*page.model.controls, *plan.build_algorithm_controls(page)):
        form.resolve_value(control)
    if form.warnings or form.form_state.pending:
        raise ValueError(f"Unused settings: {form.warnings or list(form.form_state.pending)}")
    return plan.plan_fit(page, dataset, form.values, form.values["methods"][0], racing=False)
