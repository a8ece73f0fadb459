"""Fits built from settings as in the app, without a browser."""

from importlib import import_module

from bayes_ui import lessons
from bayes_ui.app import plan
from bayes_ui.forms.form import Form, FormState


def load_page(url_path):
    return import_module(f"pages.{url_path.replace('-', '_')}").PAGE


def plan_fits(url_path, settings):
    """Return a page's unfitted fits, by method. Every key of `settings` must belong to one of its controls."""
    page, form_state = load_page(url_path), FormState()
    form_state.queue_changes(settings)
    form = Form(form_state)
    plan.select_source_kind(page, form)
    loader = plan.select_loader(page, form)
    for control in loader.controls:
        form.resolve_value(control)
    source = loader.load(**plan.get_loader_arguments(loader, form.values))
    for control in page.preprocessing.build_controls(source):
        form.resolve_value(control, about_data=True)
    dataset = page.preprocessing.build_recipe(source, form.values).prepare(source)
    for control in (
        *page.model.controls,
        *plan.build_algorithm_controls(page),
        plan.CLOCK,
        plan.HALF_STEPS,
        plan.RAW_LABELS,
    ):
        form.resolve_value(control)
    for control in page.playback.build_view_controls(dataset, form.values) if page.playback.build_view_controls else ():
        form.resolve_value(control, about_data=True)
    assert not form.warnings
    assert not form_state.pending, f"unknown settings: {list(form_state.pending)}"
    methods = form.values["methods"]
    return {method: plan.plan_fit(page, dataset, form.values, method, racing=len(methods) > 1) for method in methods}


def fit_page(url_path, **settings):
    fits = plan_fits(url_path, settings)
    for fit in fits.values():
        fit.estimator.fit(*plan.get_fitted_data(fit))
    return fits


def fit_lesson(slug, **changes):
    """Return a lesson's fits, with `changes` applied to its settings. `slug` may include the number prefix."""
    lesson = next(each for each in lessons.load_lessons() if slug in (each.slug, f"{each.number:02}-{each.slug}"))
    return fit_page(lesson.page, **{**lesson.settings, **changes})
