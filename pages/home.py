"""The home page: a gallery of the models, and the list of lessons."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import batched

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui import startup
from bayes_ui.app.navigation import Model
from bayes_ui.lessons import load_lessons


def show_home(pages: Mapping[Model, st.Page]) -> None:
    st.title("Bayescope", anchor=False)
    st.write(tr("Watch Bayesian inference work on your own data. Open a model and it starts at once."))
    if startup.is_compiling:
        status = tr("The models are compiling for this machine in the background.")
        st.caption(tr(t"{status} It happens once; every page works meanwhile."))
    for models in batched(pages, 3, strict=False):
        for column, model in zip(st.columns(3), models, strict=False):
            with column.container(border=True, height="stretch", gap="xsmall", key=f"card-{model.url_path}"):
                st.html(_render_thumbnail(model.url_path))
                st.page_link(pages[model], label=f"**{tr(model.title)}**")
                st.write(tr(model.description))

    st.header(tr("Lessons"), anchor=False)
    st.write(tr("Each one sets up a page, and says what to watch and what to try next."))
    pages_by_path = {model.url_path: page for model, page in pages.items()}
    lessons, columns = load_lessons(), st.container(key="lessons").columns(2)
    for index, lesson in enumerate(lessons):
        column, label = columns[2 * index // len(lessons)], f"{lesson.number}\\. {tr(lesson.title)}"
        column.page_link(pages_by_path[lesson.page], label=label, query_params={"lesson": lesson.slug})


@cache
def _render_thumbnail(url_path: str) -> str:
    """Return an `<img>` element, which is empty for a new model until `make pictures` is run."""
    file = files("bayes_ui").joinpath("app/gallery", f"{url_path}.webp")
    content = b64encode(file.read_bytes()).decode() if file.is_file() else ""
    return f'<img class="bs-picture" alt="" src="data:image/webp;base64,{content}">'
