"""Blocks as Streamlit elements."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count

import streamlit as st

from bayes_core.i18n import tr
from bayes_core.runtime.jobs import to_input_error
from bayes_ui.forms.controls import Choice, Control, to_options
from bayes_ui.forms.form import Form
from bayes_ui.playback.player.components import mount_static_chart
from bayes_ui.rendering.blocks import Block, Button, Chart, Maths, Notice, PageLink, Paragraph, Row, Sections, Shortcut
from bayes_ui.rendering.charts import to_json
from bayes_ui.rendering.markup import escape_markdown, render_caption, render_html, render_title

_CHOICE_WIDTH, _SHORTCUT_WIDTH = 420, 240


class Renderer:
    """Draws blocks in the current Streamlit container.

    Parameters
    ----------
    form : Form
        Renders the controls among the blocks, and receives the settings of clicked buttons.
    """

    def __init__(self, form: Form) -> None:
        self._form, self._element_ids = form, count()

    def show(self, *blocks: Block) -> None:
        self.show_all(blocks)

    def show_all(self, blocks: Iterable[Block]) -> None:
        """Draw each block before requesting the next, so that a generator sees the values of its controls."""
        for block in blocks:
            self._show_block(block)

    def show_with_spinner(self, blocks: Iterable[Block]) -> None:
        container = st.container()
        with st.spinner(tr("Working this out…")), container:
            self.show_all(blocks)

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch and show any exception, so that the rest of the page is still rendered."""
        try:
            yield
        except Exception as error:
            self.show_error(error)

    def show_error(self, error: Exception) -> None:
        input_error = to_input_error(error)
        self.show(Paragraph(str(input_error), "error"))
        if input_error.remedies:
            self.show(Row([Button(remedy.label, remedy.settings) for remedy in input_error.remedies]))

    def _show_block(self, block: Block) -> None:
        match block:
            case Choice(hide_label=False):
                with st.container(width=_CHOICE_WIDTH):
                    self._form.render_control(block, about_data=True)
            case Control():
                self._form.render_control(block, about_data=True)
            case Maths(markdown):
                st.markdown(markdown)
            case Chart(title, figure, caption):
                with st.container(gap=None):
                    if title:
                        st.html(render_title(title))
                    mount_static_chart(
                        key=f"chart-static-{next(self._element_ids)}", data={"figure": to_json(figure), "title": title}
                    )
                    if caption:
                        st.html(render_caption(caption))
            case Button(label, settings):
                key = f"button-{label}-{next(self._element_ids)}"
                st.button(escape_markdown(label), key, on_click=self._form.form_state.queue_changes, args=(settings,))
            case PageLink(label, url_path, settings):
                if st.button(escape_markdown(label), f"link-{url_path}-{next(self._element_ids)}"):
                    st.session_state["linked settings"] = {"source": "upload", **settings}
                    st.switch_page(st.session_state["model pages"][url_path])
            case Shortcut(control):
                with st.container(key=f"shortcut-{control.key}", width=_SHORTCUT_WIDTH):
                    self._form.render_shortcut(control)
            case Notice(paragraph, buttons):
                key = f"notice-{next(self._element_ids)}"
                with st.container(key=key, horizontal=True, vertical_alignment="center", gap="xsmall"):
                    st.html(render_html(paragraph), width="content")
                    self.show_all(buttons)
            case Row(children) if all(isinstance(child, Button) for child in children):
                with st.container(horizontal=True, gap="xsmall"):
                    self.show_all(children)
            case Row(children):
                for column, child in zip(st.columns(len(children)), children, strict=True):
                    with column:
                        self._show_block(child)
            case Sections(key, builders):
                options, default = to_options(builders), next(iter(builders))
                choice = Choice(f"section_{key}", tr("Section"), default, options=options, hide_label=True)
                self.show_all(builders[self._form.render_control(choice, about_data=True)]())
            case _:
                st.html(render_html(block))
