"""The layout of every model's page: the sidebar, the player and the tabs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import streamlit as st

from bayes_core.data.dataset import Dataset, Source
from bayes_core.errors import InputError
from bayes_core.i18n import format_list, quote_text, tr
from bayes_core.runtime.jobs import SCHEDULER
from bayes_ui.app import pinning, plan
from bayes_ui.app.context import PageContext, PageState, create_context
from bayes_ui.app.data.sources import AwaitingUpload, select_source_spec
from bayes_ui.app.data.tab import show_data_tab
from bayes_ui.app.data.uploads import SourceSpec, get_upload_manager
from bayes_ui.app.page import ModelPage
from bayes_ui.app.run_result import RunResult
from bayes_ui.app.tabs import show_tabs
from bayes_ui.diagnostics import grid_search_panel
from bayes_ui.lessons import Lesson
from bayes_ui.playback import player_view
from bayes_ui.playback.player.components import mount_resume
from bayes_ui.playback.session import PlaybackSession, RunTrack
from bayes_ui.rendering.blocks import Paragraph

_FIRST_FRAME_TIMEOUT_SECONDS = 3.0


@dataclass
class _Pipeline:
    """The outputs of the page's steps, up to the first that raised `error`."""

    source_spec: SourceSpec | None = None
    source: Source | None = None
    dataset: Dataset | None = None
    session: PlaybackSession | None = None
    error: Exception | None = None

    @contextmanager
    def capture_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = error

    def list_errors(self) -> list[Exception]:
        """Return the page's error, or the distinct errors of its runs so far."""
        if self.session is None:
            return [self.error] if self.error else []
        tracks_by_message: dict[str, list[RunTrack]] = {}
        for track in self.session.tracks:
            if error := track.run.job.error:
                tracks_by_message.setdefault(str(error), []).append(track)
        return [_merge_errors(tracks, len(self.session.tracks)) for tracks in tracks_by_message.values()]


def _merge_errors(failed: Sequence[RunTrack], track_count: int) -> InputError:
    """Return one error for tracks with the same error message, with a remedy that applies to all of them."""
    error = failed[0].run.job.error
    assert error is not None
    if remedy := error.remedy:
        changes: dict[str, Any] = {}
        for track in failed:
            changes |= pinning.to_pinned_changes(remedy.settings) if track.name == pinning.PINNED else remedy.settings
        remedy = replace(remedy, settings=changes)
    labels = format_list([quote_text(track.label, 200) for track in failed])
    return InputError(tr(t"{labels} failed. {error}") if len(failed) < track_count else str(error), remedy)


def show_page(page: ModelPage) -> None:
    context = create_context(page)
    renderer, form = context.renderer, context.form
    st.html(f'<h1 class="bs-page">{escape(tr(page.title))}</h1>')
    # These containers are unconditional, so an error never remounts the player.
    lesson_area, notices, search_area = st.container(), st.container(key="notices"), st.container()
    player_area = st.container(key="player-area")
    view_controls = st.container(key="view", horizontal=True, vertical_alignment="bottom")
    data_controls, model_controls = st.sidebar.container(), st.sidebar.container()

    pipeline = _Pipeline()
    with SCHEDULER.acquire_priority():
        with pipeline.capture_error():
            _load_dataset(context, pipeline, data_controls, notices, lesson_area)
        with model_controls:
            priors = _show_model_controls(context)
        if pipeline.dataset is not None and context.settings["methods"]:
            with view_controls, pipeline.capture_error():
                pipeline.session = player_view.start_playback(context, pipeline.dataset)
        if pipeline.session is None:
            context.jobs.drop_all(exclude=["upload", "source", "dataset"])
        with player_area:
            player_view.show_player(context, pipeline.session)
    if pipeline.session and not pipeline.list_errors() and not _wait_for_player(pipeline.session):
        # While a script runs, Streamlit's animated icon keeps a slow browser from ever replacing its placeholders.
        mount_resume(key="resume", data=time.monotonic(), on_ready_change=lambda: None)
        return
    if context.state.form_state.is_recovery_deferred:
        _finish_recovery(context, pipeline.session)

    is_drawing = context.settings["source"] == "draw"
    if is_drawing and context.state.points == ():
        return  # the empty chart prompts for a drawing
    errors, warning_count = pipeline.list_errors(), len(form.warnings)
    with notices:
        renderer.show_all(Paragraph(message, "warning") for message in form.warnings)
        if not context.settings["methods"]:
            renderer.show(Paragraph(tr("Tick an algorithm in the sidebar."), "info"))
    # Above the player, an error would shift the chart between two strokes.
    with view_controls if is_drawing else notices:
        _show_errors(context, errors)
    if pipeline.dataset is not None and page.model.build_prior_blocks and priors.open:
        with priors, renderer.report_errors():
            renderer.show_all(page.model.build_prior_blocks(pipeline.dataset, context.settings))

    if pipeline.error and pipeline.source_spec:
        with st.container(), renderer.report_errors():
            show_data_tab(context, pipeline.source_spec, pipeline.source, pipeline.dataset)
    elif pipeline.source_spec and pipeline.dataset is not None and pipeline.session:
        with search_area:
            grid_search_panel.render_search_panel(context, pipeline.dataset)
        show_tabs(context, pipeline.source_spec, pipeline.session)
        if len(pipeline.list_errors()) > len(errors) or len(form.warnings) > warning_count:
            st.rerun()  # to show the new message above the player


def _wait_for_player(session: PlaybackSession) -> bool:
    """Delay the tabs, which would compete with the first frame. Return False, once, if the player is not mounted."""
    is_ready = session.has_first_frame.wait(_FIRST_FRAME_TIMEOUT_SECONDS) or session.is_mounted.is_set()
    session.has_first_frame.set()
    return is_ready


def _finish_recovery(context: PageContext, session: PlaybackSession | None) -> None:
    """Attach restored names to the fit that they were entered for, before a restored change replaces that fit."""
    for index, track in enumerate(session.tracks if session else ()):
        if session and track.fingerprint in context.state.received_names:
            with st.container(), suppress(InputError):
                RunResult(context, session, index).compute_diagnosis()
    context.state.form_state.is_recovery_deferred = False
    st.rerun()


def _show_section_title(title: str) -> None:
    st.html(f'<h2 class="bs-section">{title}</h2>')


def _load_dataset(context: PageContext, pipeline: _Pipeline, controls: Any, notices: Any, lesson_area: Any) -> None:
    """Render the data controls, and set the `source_spec`, `source` and `dataset` of `pipeline`."""
    page, form, preprocessing = context.page, context.form, context.page.preprocessing
    with controls:
        _show_section_title(tr("Data"))
        pipeline.source_spec = select_source_spec(context)
    if lesson := context.lesson:
        with lesson_area:
            _show_lesson(context.state, lesson)
    with notices:
        if pipeline.source_spec.upload:
            get_upload_manager().show_rejection("upload-rejection")
        source = pipeline.source = pipeline.source_spec.load_cached()
    if page.data.get_source_defaults:
        form.add_defaults(page.data.get_source_defaults(source))
    with controls:
        if source.credit:
            context.renderer.show(Paragraph(source.credit, "aside"))
        form.render_controls(preprocessing.build_controls(source), preprocessing.advanced_label, about_data=True)
    recipe = preprocessing.build_recipe(source, context.settings)
    with notices:
        if preprocessing.build_notices:
            context.renderer.show_all(preprocessing.build_notices(source, context.settings))
        pipeline.dataset = context.jobs.compute(
            "dataset", (source, recipe), lambda progress: recipe.prepare(source, progress), tr("Preparing the data")
        )
    if page.model.get_dataset_defaults:
        form.add_defaults(page.model.get_dataset_defaults(pipeline.dataset))


def _show_model_controls(context: PageContext) -> Any:
    """Render the Model and Algorithms sections, and return the expander for the charts of the priors."""
    page, form = context.page, context.form
    _show_section_title(tr("Model"))
    label = tr("Priors and more") if page.model.build_prior_blocks else tr("More")
    basic_controls, priors = st.container(), st.expander(label, key=f"priors-{page.url_path}", on_change="rerun")
    with basic_controls:
        # The search is about the first control, such as K.
        form.render_controls(page.model.controls[:1], expander=priors)
        grid_search_panel.render_search_button(context)
        form.render_controls(page.model.controls[1:], expander=priors)
    _show_section_title(tr("Algorithms"))
    label = tr("Seed and iterations") if page.model.uses_seed else tr("Most iterations")
    form.render_controls(plan.build_algorithm_controls(page), label)
    pinning.resolve_pin(page, form)
    return priors


def _show_lesson(state: PageState, lesson: Lesson) -> None:
    title = escape(tr(t"Lesson {lesson.number}. {tr(lesson.title)}"))
    instructions = f"{escape(tr(lesson.watch))} <b>{tr('Try next:')}</b> {escape(tr(lesson.next))}"
    with st.container(key="lesson", border=True, horizontal=True, wrap=False, vertical_alignment="center"):
        st.html(f"<p><b>{title}</b> · {instructions}</p>")
        st.button(tr("Close"), "close-lesson", on_click=setattr, args=(state, "lesson", None), type="tertiary")


def _show_errors(context: PageContext, errors: list[Exception]) -> None:
    paste = context.page.data.paste if context.settings["source"] == "paste" else None
    for error in errors:
        if isinstance(error, AwaitingUpload):
            context.renderer.show(Paragraph(str(error), "info"))
        elif paste and not any(context.settings[control.key] for control in paste.controls):
            context.renderer.show(Paragraph(tr(t"{error} Then press Ctrl+Enter, or click outside the box."), "info"))
        else:
            context.renderer.show_error(error)
