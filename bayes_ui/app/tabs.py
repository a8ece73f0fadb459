"""The tabs under the player. Only the open tab is computed."""

from functools import partial

import numpy as np
import streamlit as st

from bayes_core.i18n import tr
from bayes_ui.app.context import PageContext
from bayes_ui.app.data.changes import list_warnings, summarize_usage
from bayes_ui.app.data.tab import build_changes, show_data_tab
from bayes_ui.app.data.uploads import SourceSpec
from bayes_ui.app.naming import show_name_inputs
from bayes_ui.app.run_result import RunResult, get_track_settings, wait_for_fit
from bayes_ui.diagnostics import ComparisonEntry, build_compare_blocks, build_diagnostics_blocks, build_verdict_blocks
from bayes_ui.forms.controls import Choice
from bayes_ui.playback.session import PlaybackSession
from bayes_ui.rendering.blocks import Button, Heading, Maths, Paragraph
from bayes_ui.rendering.latex import format_display_math


def show_tabs(context: PageContext, source_spec: SourceSpec, session: PlaybackSession) -> None:
    dataset, state = session.tracks[0].fit.dataset, context.state
    contents = {
        "Results": (tr("Results"), partial(_show_results, context, session, source_spec)),
        "Compare": (tr("Compare"), partial(_show_comparison, context, session)),
        "Diagnostics": (tr("Diagnostics"), partial(_show_diagnostics, context, session)),
        "Maths": (tr("Maths"), partial(_show_maths, context, session)),
        "Data": (tr("Data"), partial(show_data_tab, context, source_spec, dataset.source, dataset)),
        "Export": (tr("Export"), partial(_show_export, context, session, source_spec)),
    }
    key, labels = f"tabs-{context.page.url_path}", {name: label for name, (label, _) in contents.items()}
    if key not in st.session_state:  # Streamlit discards the state of unmounted tabs, as they are before an upload
        # After session recovery, `open_tab` is the label that the browser reported.
        state.initial_tab = next((name for name in labels if state.open_tab in (name, labels[name])), "Results")
    tabs = st.tabs(list(labels.values()), default=labels[state.initial_tab], key=key, on_change="rerun")
    for tab, (name, (_, show_content)) in zip(tabs, contents.items(), strict=True):
        if tab.open:
            state.open_tab = name
            with tab, context.renderer.report_errors():
                show_content()


def _select_track(context: PageContext, session: PlaybackSession) -> int:
    if len(session.tracks) == 1:
        return 0
    options = dict(enumerate(track.label for track in session.tracks))
    default = next((index for index, track in enumerate(session.tracks) if not track.run.job.error), 0)
    return int(
        context.form.render_control(Choice("shown", tr("Algorithm shown"), default, options=options, hide_label=True))
    )


def _show_results(context: PageContext, session: PlaybackSession, source_spec: SourceSpec) -> None:
    dataset, renderer = session.tracks[0].fit.dataset, context.renderer
    warnings = list_warnings(dataset.source, dataset)
    with st.container(gap="xsmall"):
        if build_summary := context.page.preprocessing.build_summary:
            renderer.show_all(build_summary(dataset, context.settings))
        renderer.show_all([Paragraph(summarize_usage(dataset), "aside"), *warnings] if source_spec.upload else warnings)
    result = RunResult(context, session, _select_track(context, session))
    verdict_area, results_area, names_area = st.container(), st.container(), st.container()
    if changes := build_changes(context, source_spec, dataset.source, dataset):
        renderer.show(Heading(tr("How the data was read and used")))
        with st.container(gap="xsmall"):
            renderer.show_all(changes)

    def show_verdict() -> None:
        with verdict_area, renderer.report_errors():
            previous_estimator = result.improved_estimator
            diagnosis = result.compute_diagnosis()
            if result.improved_estimator is not previous_estimator:
                st.rerun()
            renderer.show_all(build_verdict_blocks(diagnosis, has_data_warnings=bool(warnings)))
            if diagnosis.verdict.needs_longer_run and diagnosis.can_run_longer and not diagnosis.verdict.remedy:
                st.button(tr("Run longer"), "verdict-run-longer", on_click=result.double_run_length)

    def show_blocks() -> None:
        with results_area, renderer.report_errors():
            result.show_stop_notice()
            renderer.show_all(result.build_notes())
            renderer.show_with_spinner(context.page.build_results(result.get_best_fit()))

    def show_names() -> None:
        if context.page.component:
            with names_area, renderer.report_errors():
                show_name_inputs(context, result.get_best_fit(), result.track.fingerprint)

    if result.doublings:  # the diagnosis computes the longer run, whose results were requested
        steps = show_verdict, show_blocks, show_names
    elif result.is_sampler:
        steps = show_blocks, show_names, show_verdict
    else:  # a better start would replace the components while a name is being entered
        steps = show_blocks, show_verdict, show_names
    for step in steps:
        step()


def _show_comparison(context: PageContext, session: PlaybackSession) -> None:
    if len(session.tracks) == 1:
        hint = tr("Tick a second algorithm in the sidebar, or pin this run and change a setting, to compare them here.")
        methods = tuple(context.page.model.algorithms)
        context.renderer.show(Paragraph(hint), Button(tr("Race all the algorithms"), {"methods": methods}))
        return
    entries = [
        ComparisonEntry(track.label, RunResult(context, session, index).get_played_fit(), np.array(track.run.seconds))
        for index, track in enumerate(session.tracks)
        if wait_for_fit(track)
    ]
    if unfitted := [track.label for track in session.tracks if not track.run.is_fitted]:
        context.renderer.show(Paragraph(tr(t"Left out, with no fit to compare: {'; '.join(unfitted)}."), "info"))
    if len(entries) > 1:
        context.renderer.show_with_spinner(build_compare_blocks(entries))


def _show_diagnostics(context: PageContext, session: PlaybackSession) -> None:
    result = RunResult(context, session, _select_track(context, session))
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    if result.is_sampler:
        with controls, st.container(width=260):
            context.form.render_control(result.burn_in_control)
    diagnosis = result.compute_diagnosis()
    if diagnosis.can_run_longer:
        help = tr("Continue every chain for as long again. The results follow.")
        controls.button(tr("Run longer"), "run-longer", help=help, on_click=result.double_run_length)
    context.renderer.show_with_spinner(build_diagnostics_blocks(result.get_best_fit(), diagnosis))


def _show_maths(context: PageContext, session: PlaybackSession) -> None:
    track = session.tracks[_select_track(context, session)]
    context.renderer.show_all(context.page.build_maths(track.fit.estimator.method, get_track_settings(context, track)))
    algorithm = context.page.model.algorithms[track.fit.estimator.method]
    if algorithm.updates:
        context.renderer.show(Heading(tr(t"{tr(algorithm.label)}: one iteration")))
    for update in algorithm.updates.values():
        context.renderer.show(Paragraph(tr(update.description)), Maths(format_display_math(update.equation)))


def _show_export(context: PageContext, session: PlaybackSession, source_spec: SourceSpec) -> None:
    from bayes_core.export.script import PostFitSteps
    from bayes_ui.export.exporter import AnalysisExporter
    from bayes_ui.export.tab import show_export_tab

    result = RunResult(context, session, _select_track(context, session))
    diagnosis = result.compute_diagnosis()
    steps = PostFitSteps(
        aligned_to=None if result.reference is result.track else result.reference.fit.estimator,
        uses_best_start=result.has_better_start,
        doublings=result.doublings,
        burn_in=result.get_burn_in_override(),
    )
    load, arguments = source_spec.load, source_spec.arguments
    fit, form_state = result.get_best_fit(), context.state.form_state
    exporter = AnalysisExporter(context.page, load, arguments, session, result.index, fit, diagnosis, steps, form_state)
    show_export_tab(context, exporter)
