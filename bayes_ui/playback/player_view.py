"""The player's part of a page: it starts the runs, mounts the player and handles the player's events."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from bayes_core.data.dataset import Dataset
from bayes_core.evaluation.fingerprints import fingerprint_fit
from bayes_core.i18n import tr
from bayes_core.runtime.run import Run
from bayes_ui.app import pinning, plan
from bayes_ui.app.context import LINKED_RUN, PageContext
from bayes_ui.app.naming import get_names
from bayes_ui.app.page import Fit
from bayes_ui.app.pinning import PINNED
from bayes_ui.app.run_result import get_judged_estimator
from bayes_ui.forms.controls import Settings
from bayes_ui.playback.player import build_strings
from bayes_ui.playback.player.components import mount_player
from bayes_ui.playback.routes import build_url
from bayes_ui.playback.session import PlaybackSession, RunTrack
from bayes_ui.rendering import palette

_MAX_DRAWN_POINTS = 5_000


def start_playback(context: PageContext, dataset: Dataset) -> PlaybackSession:
    """Show the view controls, and start each run that the settings require and that is not cached.

    Parameters
    ----------
    context : PageContext
        Its settings select at least one method.
    dataset : Dataset
        The data to fit.

    Returns
    -------
    PlaybackSession
        One track for each method, then one for the pinned run if there is one.
    """
    page, cache = context.page, context.jobs
    methods, pinned_method = context.settings["methods"], context.settings[PINNED]
    is_race = len(methods) > 1 or bool(pinned_method)
    _continue_previous_fit(context, dataset)
    _show_view_controls(context, dataset, is_race)

    settings = dict(context.settings)
    tracks = [_start_track(context, method, dataset, settings, method, is_race) for method in methods]
    if pinned_method:
        pinned_settings = {**settings, **pinning.get_pinned_settings(page, settings)}
        track = _start_track(context, PINNED, dataset, pinned_settings, pinned_method, is_race)
        tracks.append(replace(track, label=tr(t"Pinned: {track.label}{pinning.describe_differences(page, settings)}")))
    if linked_names := context.state.received_names.pop(LINKED_RUN, None):
        context.state.received_names[tracks[0].fingerprint] = linked_names
        context.state.displayed_names = tracks[0].fingerprint, linked_names  # keeps them in the URL until the fit ends
    cache.drop_all("run ", exclude=[f"run {track.name}" for track in tracks])
    runs, names = [track.run for track in tracks], get_names(context)
    cache.get_or_create("runs", runs, lambda: cache.drop_all("about "))
    judged = {track.name: get_judged_estimator(context, index) for index, track in enumerate(tracks)}
    return cache.get_or_create(
        "playback", (runs, settings, names, judged), lambda: PlaybackSession(page, tracks, names, judged)
    )


def _continue_previous_fit(context: PageContext, dataset: Dataset) -> None:
    """If the dataset has changed, apply the settings with which the model continues from the previous run."""
    model, previous = context.page.model, context.jobs.get_latest("playback")
    track = previous.tracks[0] if previous else None
    if model.continue_fit and track and track.fit.dataset is not dataset and track.run.frames:
        changes = model.continue_fit(track.fit, track.run.frames[-1].state, dataset, context.settings)
        context.state.form_state.pending.update(changes)
        for control in model.controls:
            if control.key in changes:
                context.form.resolve_value(control)


def _show_view_controls(context: PageContext, dataset: Dataset, is_race: bool) -> None:
    page, form, method = context.page, context.form, context.settings["methods"][0]
    if page.playback.build_view_controls:
        for control in page.playback.build_view_controls(dataset, context.settings):
            if form.is_visible(control):
                with st.container(width=190):
                    form.render_control(control, about_data=True)
            else:
                form.resolve_value(control, about_data=True)
    can_switch = bool(page.component) and page.model.build_estimator(dataset, context.settings, method).is_sampler
    form.render_control(replace(plan.CLOCK, visible_if=lambda _: is_race))
    form.render_control(
        replace(plan.HALF_STEPS, visible_if=lambda _: not is_race and bool(page.model.algorithms[method].updates))
    )
    form.render_control(replace(plan.RAW_LABELS, visible_if=lambda _: can_switch))
    pinning.show_pin_button(page, form)


def _start_track(
    context: PageContext, name: str, dataset: Dataset, settings: Settings, method: str, is_race: bool
) -> RunTrack:
    """Return the track `name`, reusing its cached run if the dataset and the fingerprint are unchanged."""
    page, form, state = context.page, context.form, context.state
    estimator = page.model.build_estimator(dataset, settings, method)
    # A pinned run can have another objective, so only a held-out score is comparable.
    is_scored = is_race and (not page.playback.ranks_by_curve or bool(settings[PINNED] and dataset.held_out.any()))
    half_steps = settings["half_steps"] and not is_race  # half steps have no compute time
    fingerprint = fingerprint_fit(estimator, dataset, is_race)
    stop_control, doublings_control = plan.build_stop_control(name), plan.build_doublings_control(name)
    if state.run_fingerprints.get(name, fingerprint) != fingerprint:
        for control in (stop_control, doublings_control):
            state.form_state.user_values.pop(form.get_storage_key(control, False), None)
    state.run_fingerprints[name] = fingerprint

    def start_run() -> _CachedRun:
        fit = plan.plan_fit(page, dataset, settings, method, racing=is_race)
        if (last_iteration := form.resolve_value(stop_control)) is not None:
            fit.estimator.set_params(max_iter=last_iteration)
        tracked = np.searchsorted(fit.fitted_rows, fit.tracked_rows) if page.playback.select_tracked_rows else None
        test_data = dataset.testing if is_scored else None
        X, y = plan.get_fitted_data(fit)
        return _CachedRun(fit, Run(fit.estimator, X, y, updates=half_steps, watch=tracked, testing=test_data))

    cached = context.jobs.get_or_create(f"run {name}", (dataset, fingerprint, is_scored, half_steps), start_run)
    if cached.run.job.cancelled and cached.run.is_fitted:
        state.form_state.user_values[form.get_storage_key(stop_control, False)] = cached.fit.estimator.max_iter
    form.resolve_value(stop_control)
    form.resolve_value(doublings_control)
    label = page.model.algorithms[estimator.method].label
    if estimator.method != method:
        label = tr(t"{label}, in place of {page.model.algorithms[method].label}")
    return RunTrack(label, cached.run, replace(cached.fit, settings=settings), name, fingerprint)


class _CachedRun:
    """An entry of the job cache, which calls `cancel` on eviction."""

    def __init__(self, fit: Fit, run: Run) -> None:
        self.fit, self.run, self.cancel = fit, run, run.cancel


def show_player(context: PageContext, session: PlaybackSession | None) -> None:
    """Mount the player.

    Parameters
    ----------
    context : PageContext
        Supplies the URL query and the drawing.
    session : PlaybackSession or None
        With None the player is still mounted, because it also writes the URL and holds the drawing.
    """
    page, state, lesson = context.page, context.state, context.lesson
    fingerprint, names = state.displayed_names
    names = names if session and session.tracks[0].fingerprint == fingerprint else {}
    state.query = (f"lesson={lesson.slug}&" if lesson else "") + context.form.build_query(names)
    data: dict[str, Any] = {
        "query": state.query,
        "hasDrawing": state.points is not None,
        "hasClickableWords": bool(page.playback.on_word_click),
        "strings": build_strings(),
    }
    if session:
        data["url"] = build_url(f"player/{session.token}")
        data["run"] = " ".join(track.run.name for track in session.tracks)
    if (sketch := page.data.sketch) and context.settings["source"] == "draw":
        data["sketch"] = {
            "x": asdict(sketch.x),
            "y": asdict(sketch.y),
            "classes": sketch.classes,
            "histogram": sketch.histogram,
            "points": sketch.initial_points if state.points is None else state.points,
            "maxPoints": _MAX_DRAWN_POINTS,
            "colours": palette.COLOURS[:10],
            "shapes": palette.SHAPES,
        }
    key = f"player-{page.url_path}"
    mount_player(key=key, data=data, on_event_change=partial(_handle_event, context, key))
    if session and context.settings["half_steps"]:
        with st.container(key="equations"):
            for update in page.model.algorithms[session.tracks[0].fit.estimator.method].updates.values():
                st.latex(update.equation)


def _handle_event(context: PageContext, key: str) -> None:
    event, page = st.session_state.get(key, {}).get("event") or {}, context.page
    if "isBackup" in event:
        _restore_backup(context, event)
    elif "word" in event and page.playback.on_word_click:
        context.state.form_state.queue_changes(page.playback.on_word_click(context.settings, str(event["word"])))
    if "points" in event and page.data.sketch:
        points = event["points"][:_MAX_DRAWN_POINTS]
        context.state.points = tuple((round(float(x), 3), round(float(y), 3), int(label)) for x, y, label in points)


def _restore_backup(context: PageContext, backup: dict[str, Any]) -> None:
    """Restore the state that the browser stored across a reload, including a change sent to an expired session."""
    page, state = context.page, context.state
    state.run_fingerprints.clear()  # so that the URL's Stop and Run longer values apply to the restored drawing
    context.form.recover_values(dict(backup.get("controls", {})))
    if "word" in backup and page.playback.on_word_click:
        settings = {**context.settings, **state.form_state.recovered}
        state.form_state.recovered |= page.playback.on_word_click(settings, str(backup["word"]))
    if "tab" in backup:
        state.open_tab = str(backup["tab"])
        st.session_state.pop(f"tabs-{page.url_path}", None)
    if "names" in backup:
        state.received_names[str(backup["fingerprint"])] = dict(backup["names"])
    state.form_state.is_recovery_deferred = bool(state.received_names)  # from the backup or from the URL
