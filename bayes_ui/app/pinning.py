"""The pinned run. Its method and settings are controls without widgets, so links and buttons can set them."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui.app import plan
from bayes_ui.app.page import ModelPage
from bayes_ui.forms.controls import Choice, Control, Settings
from bayes_ui.forms.form import Form

PINNED = "pinned"  # the key of its method, the prefix of its settings, and the name of its track


def resolve_pin(page: ModelPage, form: Form) -> None:
    """Add the pinned run's method and settings to `form.values`. A setting that a link omits is the current one."""
    options = {"": "", **{method: algorithm.label for method, algorithm in page.model.algorithms.items()}}
    if form.resolve_value(Choice(PINNED, tr("Pinned run"), "", options=options, omit_default=True)):
        for control in _list_controls(page):
            key, label = f"{PINNED}_{control.key}", tr(t"Pinned: {tr(control.label)}")
            form.resolve_fixed_value(replace(control, key=key, label=label, visible_if=None), form.values[control.key])


def get_pinned_settings(page: ModelPage, settings: Settings) -> Settings:
    """Return the pinned run's settings, by their unprefixed keys."""
    return {control.key: settings[f"{PINNED}_{control.key}"] for control in _list_controls(page)}


def to_pinned_changes(changes: Settings) -> Settings:
    """Convert `changes` of the current run's settings to the same changes of the pinned run's."""
    method = {PINNED: changes["methods"][0]} if "methods" in changes else {}
    return method | {f"{PINNED}_{key}": value for key, value in changes.items() if key != "methods"}


def describe_differences(page: ModelPage, settings: Settings) -> str:
    """Return ", LABEL VALUE" for each setting of the pinned run that differs from the current one."""
    pinned = get_pinned_settings(page, settings)
    controls = [each for each in _list_controls(page) if each.has_widget and pinned[each.key] != settings[each.key]]
    return "".join(f", {tr(control.label)} {control.format_value(pinned[control.key])}" for control in controls)


def show_pin_button(page: ModelPage, form: Form) -> None:
    if form.values[PINNED]:
        st.button(
            tr("Unpin"),
            "unpin",
            on_click=form.form_state.queue_changes,
            args=({PINNED: ""},),
            icon=":material/keep_off:",
        )
        return
    keys = ("methods", *(control.key for control in _list_controls(page)))
    changes = to_pinned_changes({key: form.values[key] for key in keys})
    help = tr("Keep this run, then change a setting to race the new run against it.")
    st.button(
        tr("Pin this run"), "pin", help, on_click=form.form_state.queue_changes, args=(changes,), icon=":material/keep:"
    )


def _list_controls(page: ModelPage) -> Sequence[Control]:
    return *page.model.controls, plan.SEED, plan.MAX_ITER
