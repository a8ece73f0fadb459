"""The result of a finished run, with its diagnosis and the user's burn-in and run length applied."""

from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import streamlit as st

from bayes_core.errors import InputError
from bayes_core.i18n import format_count, tr
from bayes_ui.app import pinning, plan
from bayes_ui.app.context import PageContext
from bayes_ui.app.job_cache import wait_for_job
from bayes_ui.app.naming import attach_received_names, get_name_settings, get_names
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Number, Settings
from bayes_ui.playback.session import PlaybackSession, RunTrack, align_fits
from bayes_ui.rendering.blocks import Paragraph

if TYPE_CHECKING:
    from bayes_core.evaluation.diagnostics import Diagnosis


@dataclass
class _TrackCache:
    """The values derived from one track, which are valid until the runs change."""

    fit: Fit  # aligned to the reference track
    diagnosis: Diagnosis | None = None  # the latest to have finished


class RunResult:
    """The result of the track at `index`. The constructor waits for its run and for the reference track's."""

    def __init__(self, context: PageContext, session: PlaybackSession, index: int) -> None:
        self._context, self._session, self.index, self.track = context, session, index, session.tracks[index]
        self.reference = next((track for track in session.tracks[:index] if wait_for_fit(track)), self.track)
        if not wait_for_fit(self.track):
            if self.track.run.job.error:
                raise InputError(tr(t"{self.track.label} failed, so there is nothing to show here."))
            st.button(tr("Start again"), "run-to-end", on_click=self._restart_stopped_runs)
            raise InputError(tr(t"{self.track.label} was stopped before its first iteration."))
        tracks = [self.track] if self.reference is self.track else [self.reference, self.track]
        self._cache = context.jobs.get_or_create(
            f"about track {index}", None, lambda: _TrackCache(align_fits(tracks)[-1])
        )
        self._fit = replace(self._cache.fit, settings=get_track_settings(context, self.track))
        self._doublings_key = plan.build_doublings_control(self.track.name).key
        self.doublings: int = context.settings[self._doublings_key]
        self.is_sampler: bool = self._fit.estimator.is_sampler

    @property
    def has_better_start(self) -> bool:
        """Whether another start is known to be better than the one in the player."""
        return self._cache.diagnosis is not None and not self._cache.diagnosis.first_is_best

    @property
    def improved_estimator(self) -> Any:
        """The estimator of the longer chain, of the better start or with its repeats, or None until there is one."""
        diagnosis = self._cache.diagnosis
        if diagnosis is None or not (self.doublings or self.has_better_start or diagnosis.best not in diagnosis.fits):
            return None
        return diagnosis.best

    @property
    def burn_in_control(self) -> Number:
        label, default = tr("Burn-in (share of the run)"), self._fit.estimator.burn_in
        help = tr("The first part of each chain, which the results leave out.")
        return Number("burn_in", label, default, help, low=0.0, high=0.9, step=0.05)

    def get_burn_in_override(self) -> float | None:
        """Return the user's burn-in fraction, or None if it equals the estimator's."""
        if not self.is_sampler:
            return None
        burn_in: float = self._context.form.resolve_value(self.burn_in_control)
        return None if burn_in == self._fit.estimator.burn_in else burn_in

    def double_run_length(self) -> None:
        self._context.state.form_state.queue_changes({self._doublings_key: self.doublings + 1})

    def compute_diagnosis(self) -> Diagnosis:
        """Wait for the other chains or starts, and return the diagnosis."""
        from bayes_core.evaluation.diagnostics import diagnose

        fit, jobs, slot = self._fit, self._context.jobs, f"about diagnosis {self.index}"

        def diagnose_fit(progress: Any) -> Diagnosis:
            return diagnose(fit.estimator, *plan.get_fitted_data(fit), columns=fit.dataset.columns, progress=progress)

        message = tr("Checking the answer from other starts")
        diagnosis = self._cache.diagnosis = jobs.compute(slot, None, diagnose_fit, message, urgent=False)
        for doubling in range(self.doublings):
            diagnosis = self._cache.diagnosis = jobs.compute(
                f"{slot} {doubling}", None, diagnosis.run_longer, tr("Running the chains longer"), urgent=False
            )
        attach_received_names(self._context, self.get_best_fit(), self.track.fingerprint)
        if (burn_in := self.get_burn_in_override()) is None:
            return diagnosis
        return jobs.get_or_create(f"{slot} burn-in", (self.doublings, burn_in), lambda: diagnosis.with_burn_in(burn_in))

    def get_played_fit(self) -> Fit:
        return self._build_fit(self._fit.estimator, "played")

    def get_best_fit(self) -> Fit:
        """Return the fit that Results and Export use."""
        estimator = self.improved_estimator
        return self.get_played_fit() if estimator is None else self._build_fit(estimator, "best")

    def build_notes(self) -> Iterator[Paragraph]:
        fit, page = self._fit, self._context.page
        if self.has_better_start:
            note = tr("These results are from the best start, not from the poorer one in the player.")
            if page.component and get_names(self._context).entries:
                note += " " + tr(t"The player shows a name only where it found the same {tr(page.component).lower()}.")
            yield Paragraph(note, "info")
        if len(self._session.tracks) > 1 and not page.model.uses_held_out_split and fit.dataset.held_out.any():
            rows = tr(t"{len(fit.fitted_rows):,} of the {len(fit.dataset.held_out):,} rows")
            yield Paragraph(tr(t"A race fits {rows}, priors included, and holds out the rest to score it."), "aside")

    def show_stop_notice(self) -> None:
        if self._is_stopped(self.track):
            with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
                iterations = format_count(self._fit.estimator.n_iter_, "iteration")
                self._context.renderer.show(Paragraph(tr(t"You stopped this run after {iterations}."), "warning"))
                st.button(tr("Run to the end"), "run-to-end", on_click=self._restart_stopped_runs)

    def _is_stopped(self, track: RunTrack) -> bool:
        return bool(track.run.job.cancelled or self._context.settings[plan.build_stop_control(track.name).key])

    def _restart_stopped_runs(self) -> None:
        for track in filter(self._is_stopped, self._session.tracks):
            self._context.state.form_state.queue_changes({plan.build_stop_control(track.name).key: None})
            self._context.jobs.drop(f"run {track.name}")

    def _build_fit(self, estimator: Any, role: str) -> Fit:
        """Apply the user's burn-in to `estimator`, and add the names of its components to the settings."""
        fit = replace(self._fit, estimator=estimator)
        if (burn_in := self.get_burn_in_override()) is not None:
            slot, key = f"about {role} fit {self.index}", (estimator, burn_in)
            fit = replace(
                fit, estimator=self._context.jobs.get_or_create(slot, key, lambda: estimator.with_burn_in(burn_in))
            )
        settings: Any = fit.settings
        return replace(fit, settings=ChainMap(get_name_settings(self._context, fit), settings))


def get_judged_estimator(context: PageContext, index: int) -> Any:
    """Return the played estimator of the track at `index` as its diagnosis judged it, if that added any caveats."""
    cache = context.jobs.get_latest(f"about track {index}")
    diagnosis = cache.diagnosis if cache else None
    return diagnosis.best if diagnosis and diagnosis.first_is_best and diagnosis.best.get_component_caveats() else None


def get_track_settings(context: PageContext, track: RunTrack) -> Settings:
    """Return a live view of the form's values, so that blocks see the controls rendered before them in a tab."""
    if track.name == pinning.PINNED:
        return ChainMap(dict(pinning.get_pinned_settings(context.page, context.settings)), context.form.values)
    return context.form.values


def wait_for_fit(track: RunTrack) -> bool:
    """Wait until the run of `track` has ended, and return whether its estimator is fitted."""
    wait_for_job(track.run.job, tr(t"{track.label} is still running"))
    track.run.job.wait()
    return track.run.is_fitted
