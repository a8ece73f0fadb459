"""The text inputs for component names, and the names received from a link or a reload."""

from functools import partial

import streamlit as st

from bayes_core.i18n import format_list, quote_text, tr
from bayes_ui.app.context import PageContext
from bayes_ui.app.names import ComponentNames, to_settings
from bayes_ui.app.page import Fit, build_name_control
from bayes_ui.playback.player.components import mount_backup
from bayes_ui.rendering.blocks import Paragraph


def get_names(context: PageContext) -> ComponentNames:
    """Return the component names for the selected data."""
    return context.state.names.get(context.state.form_state.data_id, ComponentNames())


def get_name_settings(context: PageContext, fit: Fit) -> dict[str, str]:
    return to_settings(get_names(context).get_texts(fit), fit.estimator.n_components) if context.page.component else {}


def attach_received_names(context: PageContext, fit: Fit, fingerprint: str) -> None:
    """Attach to `fit` the names that were received by index for the run with `fingerprint`."""
    received = context.state.received_names.pop(fingerprint, None)
    if not received or not context.page.component:
        return
    for index in range(fit.estimator.n_components):
        control = build_name_control(context.page.component, index)
        try:
            if text := control.validate(received.get(control.key, "")):
                _set_name(context, fit, fingerprint, index, text)
        except ValueError as error:
            context.form.report_invalid_value(control, error)
    st.rerun()  # the player was mounted without the names


def show_name_inputs(context: PageContext, fit: Fit, fingerprint: str) -> None:
    """Show an input for each component of `fit`, which is the fit in Results of the run with `fingerprint`."""
    component, names = context.page.component, get_names(context)
    texts, count, noun = names.get_texts(fit), fit.estimator.n_components, tr(component).lower()
    with st.container():  # unconditional, so that the inputs keep their position and focus
        if unmatched := [quote_text(text) for text in names.list_unmatched(fit)]:
            notice = tr(t"No {noun} of this fit is like the one that you called {format_list(unmatched, 20)}.")
            context.renderer.show(Paragraph(tr(t"{notice} A name comes back when its {noun} does."), "info"))
    with st.expander(tr(t"Name the {noun}s")), st.container(horizontal=True):
        for index in range(count):
            with st.container(width=170):
                set_name = partial(_set_name, context, fit, fingerprint, index)
                context.form.show_widget(build_name_control(component, index), texts.get(index, ""), set_name)
    if names.entries:
        mount_backup(key="backup", data={"fingerprint": fingerprint, "names": to_settings(texts, count)})
    if _update_displayed_names(context, fit, fingerprint):
        st.rerun()  # the URL was written before this fit ended


def _set_name(context: PageContext, fit: Fit, fingerprint: str, index: int, text: str) -> None:
    context.state.names[context.state.form_state.data_id] = get_names(context).rename(fit, index, text)
    _update_displayed_names(context, fit, fingerprint)


def _update_displayed_names(context: PageContext, fit: Fit, fingerprint: str) -> bool:
    """Store the names of `fit` for the URL, and return whether that changes the URL."""
    names = {key: text for key, text in get_name_settings(context, fit).items() if text}
    previous, context.state.displayed_names = context.state.displayed_names, (fingerprint, names)
    return bool(names) and previous != (fingerprint, names)
