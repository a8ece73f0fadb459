"""The persistent state of a model's page, and the context of one rerun."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui.app.job_cache import SessionJobCache, get_job_cache
from bayes_ui.app.names import ComponentNames
from bayes_ui.app.page import ModelPage
from bayes_ui.forms.controls import Settings
from bayes_ui.forms.form import FormState
from bayes_ui.forms.widgets import WidgetForm
from bayes_ui.lessons import Lesson, find_lesson
from bayes_ui.rendering.renderer import Renderer

LINKED_RUN = ""  # placeholder for the fingerprint of a link's first run, until that is computed


@dataclass
class PageState:
    """The user's input on one page. It persists across runs, widgets, navigation and reconnections."""

    form_state: FormState = field(default_factory=FormState)
    query: str = ""  # the query string that the page last wrote
    points: tuple[tuple[float, float, int], ...] | None = None  # the drawing
    lesson: Lesson | None = None
    names: dict[Hashable, ComponentNames] = field(default_factory=dict)  # by `FormState.data_id`
    received_names: dict[str, Settings] = field(default_factory=dict)  # by run fingerprint
    displayed_names: tuple[str, Settings] = ("", {})  # a run's fingerprint, and its names as Results numbers them
    run_fingerprints: dict[str, str] = field(default_factory=dict)  # by track: the run that Stop and Run longer affect
    search_request: object | None = None  # the "Choose for me" request, while its panel is open
    open_tab: str = "Results"
    initial_tab: str = "Results"  # `open_tab` when the tabs were last mounted


@dataclass(frozen=True)
class PageContext:
    """The objects that one rerun of a model's page uses.

    Attributes
    ----------
    page : ModelPage
    state : PageState
    form : WidgetForm
        The controls resolved so far in this rerun.
    jobs : SessionJobCache
    renderer : Renderer
    """

    page: ModelPage
    state: PageState
    form: WidgetForm
    jobs: SessionJobCache
    renderer: Renderer

    @property
    def settings(self) -> Settings:
        return self.form.values

    @property
    def lesson(self) -> Lesson | None:
        """The open lesson, while its data source is selected."""
        lesson = self.state.lesson
        return lesson if lesson and lesson.matches_source(self.settings) else None


def create_context(page: ModelPage) -> PageContext:
    """Start a rerun of `page`. The URL is read only on navigation to the page, which writes it afterwards."""
    states: dict[str, PageState] = st.session_state.setdefault("pages", {})
    query = st.query_params.to_dict() if enter_page(page.url_path) else {}
    state = states.get(page.url_path)
    # The Back button restores the URL that the page wrote, which holds only part of the state.
    if state is None or query not in ({}, dict(parse_qsl(state.query, keep_blank_values=True))):
        state = states[page.url_path] = _create_state(page, query)
    if settings := st.session_state.pop("linked settings", None):  # from a `PageLink`
        state.form_state.queue_changes(settings)
    form = WidgetForm(state.form_state)
    if "reopened" in query:
        detail = tr("Your file was lost.") if query.get("source") == "upload" else ""
        form.warnings.append(tr(t"The server lost track of this page, so it was opened again from its URL. {detail}"))
    return PageContext(page, state, form, get_job_cache(), Renderer(form))


def _create_state(page: ModelPage, query: Mapping[str, str]) -> PageState:
    state = PageState(lesson=find_lesson(query.get("lesson", ""), page.url_path))
    settings = {key: text for key, text in query.items() if key not in ("lesson", "reopened")}
    state.received_names[LINKED_RUN] = {key: settings.pop(key) for key in query if key.startswith("name_")}
    state.form_state.load_query(page.upgrade_query(settings))
    if state.lesson and not settings:
        state.form_state.queue_changes(state.lesson.settings)
    return state


def enter_page(url_path: str) -> bool:
    """Set the current page, and return whether it changed. A change cancels the previous page's jobs."""
    if st.session_state.get("page") == url_path:
        return False
    st.session_state["page"] = url_path
    get_job_cache().drop_all(exclude=["upload"])
    return True
