"""Routing to the home page, the models' pages and saved analyses. Heavy imports are deferred until a page opens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from uuid import uuid4

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui.app import recovery
from bayes_ui.playback import routes
from bayes_ui.startup import COMPONENTS_MODULE, load_module

_CSS = "".join(files("bayes_ui").joinpath(name).read_text("utf-8") for name in ("app/app.css", "rendering/blocks.css"))


@dataclass(frozen=True)
class Model:
    """A model's entry in the navigation bar and the gallery.

    Attributes
    ----------
    module : str
        The dotted name of the module that declares `PAGE`. Its last part determines the URL path.
    title, description : str
    """

    module: str
    title: str
    description: str

    @property
    def url_path(self) -> str:
        return self.module.rpartition(".")[2].replace("_", "-")


def run_navigation(models: Sequence[Model], show_home: Callable[[dict[Model, st.Page]], None]) -> None:
    """Run the page that the URL selects. `show_home` receives the page of each of `models`."""
    st.set_page_config("Bayescope", "🔭", layout="wide", initial_sidebar_state=300)
    st.html(f"<style>{_CSS}</style>")
    if "session" not in st.session_state:
        st.session_state["session"] = {"id": uuid4().hex, "clientState": recovery.read_client_state()}
    pages = {each: st.Page(partial(_show_model, each), title=tr(each.title), url_path=each.url_path) for each in models}
    st.session_state["model pages"] = {each.url_path: page for each, page in pages.items()}
    home = st.Page(partial(_enter_home, show_home, pages), title=tr("Home"), default=True)
    saved = st.Page(partial(_show_saved, models), title=tr("Open saved"), url_path="saved")
    page = st.navigation([home, *pages.values(), saved], position="top")
    data = {"plotly": routes.get_plotly_url(), "session": st.session_state["session"]}
    load_module(COMPONENTS_MODULE).mount_preload(key="preload", data=data)
    page.run()


def _show_model(model: Model) -> None:
    with st.spinner(tr("Loading…")):
        shell, page = load_module("bayes_ui.app.shell"), load_module(model.module).PAGE
    shell.show_page(page)


def _enter_home(show_home: Callable[[dict[Model, st.Page]], None], pages: dict[Model, st.Page]) -> None:
    if st.session_state.get("page"):
        load_module("bayes_ui.app.context").enter_page("")
    show_home(pages)


def _show_saved(models: Sequence[Model]) -> None:
    with st.spinner(tr("Loading…")):
        saved_page = load_module("bayes_ui.export.saved_page")
    saved_page.show_saved_page({model.url_path: model.module for model in models})
