"""The server side of the player: it converts runs to layouts, timelines and frames on request."""

import math
import secrets
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

from bayes_core.comparison import find_burn_in_end
from bayes_core.i18n import TRANSLATIONS, tr
from bayes_core.runtime.jobs import SCHEDULER, to_input_error
from bayes_core.runtime.run import Frame, Run
from bayes_ui.app.names import ComponentNames, to_settings
from bayes_ui.app.page import Curve, Fit, ModelPage, Scene
from bayes_ui.playback.serialization import serialize_message
from bayes_ui.rendering import palette

type FrameIds = Sequence[tuple[int, int]]  # (track index, frame index) pairs

_STATE_CACHE_SIZE = 32
_PREFETCH_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class RunTrack:
    """One run of a playback session.

    Attributes
    ----------
    label : str
        The user-facing name.
    run : Run
        The background job and its frames.
    fit : Fit
        The dataset, settings and estimator of `run`.
    name : str
        The identifier: the method, or "pinned".
    fingerprint : str
        Equal for two runs that give the same fit.
    """

    label: str
    run: Run
    fit: Fit
    name: str
    fingerprint: str


def align_fits(tracks: Sequence[RunTrack]) -> list[Fit]:
    """Return the fit of each of the finished `tracks`, with its component labels aligned to the first fit."""
    first, *others = (track.fit for track in tracks)
    return [first, *(replace(fit, estimator=fit.estimator.aligned_to(first.estimator)) for fit in others)]


# By token, for the HTTP routes. An entry is removed when its browser session releases it.
SESSIONS: WeakValueDictionary[str, PlaybackSession] = WeakValueDictionary()


class PlaybackSession:
    """The runs that one player shows, with fixed view settings and component names.

    Parameters
    ----------
    page : ModelPage
        Supplies the scenes and the curve.
    tracks : sequence of RunTrack
        The runs. Two or more are shown as a race.
    names : Names
        The user's names for the components.
    judged : mapping, optional
        By track name, the aligned estimator whose components have caveats, or None.

    Attributes
    ----------
    token : str
        The key in `SESSIONS`. It grants access to the frames, so it is sent only to the browser that owns them.
    is_mounted : threading.Event
        Set by the player's first request.
    is_showing : threading.Event
        Set when the player has its first frame, or when there will be none.
    """

    def __init__(
        self,
        page: ModelPage,
        tracks: Sequence[RunTrack],
        names: ComponentNames,
        judged: Mapping[str, Any] | None = None,
    ) -> None:
        self.page, self.tracks, self._names = page, tracks, names
        self._judged = {} if tracks[0].fit.settings.get("raw_labels") else judged or {}
        self.token = secrets.token_urlsafe(24)
        self._settings = tracks[0].fit.settings
        self.is_mounted, self.has_first_frame, self._lock = threading.Event(), threading.Event(), threading.Lock()
        self.translations = TRANSLATIONS.get()  # the HTTP routes run outside the page's context
        SESSIONS[self.token] = self

    def build_response(self, timeline_lengths: Sequence[int], frame_ids: FrameIds, timeout: float = 0.025) -> bytes:
        """Serialize the status, the new timeline entries and the requested frames.

        Parameters
        ----------
        timeline_lengths : sequence of int
            The number of timeline entries that the player has for each track. If empty, the response also has the
            layout, and `frame_ids` defaults to the first frame of each track.
        frame_ids : sequence of (int, int)
            The track index and frame index of each requested frame.
        timeout : float
            Seconds after which the remaining frames are omitted. The player requests them again.

        Returns
        -------
        bytes
            The output of `serialize_message`. After an exception, the message has only an "error" field.
        """
        self.is_mounted.set()
        for track in self.tracks:
            if track.run.first_frame_event.wait(0.1) and not track.run.frames:
                track.run.job.wait()
        if timeline_lengths or not self._playable_tracks:
            self.has_first_frame.set()
        # The user is waiting for a first frame. Later frames are prefetched, so sessions build them one at a time.
        with _PREFETCH_LOCK if timeline_lengths else SCHEDULER.acquire_priority(), self._lock:
            try:
                return serialize_message(self._build_message(timeline_lengths, frame_ids, timeout))
            except Exception as error:
                return serialize_message({"error": str(to_input_error(error))})

    def serialize_recording(self) -> bytes:
        """Serialize every frame of the finished runs as one response, for the offline report."""
        counts = [len(track.run.frames) for track in self._playable_tracks]
        frame_ids = [(track, frame) for track, count in enumerate(counts) for frame in range(count)]
        return self.build_response([], frame_ids, math.inf)

    @property
    def _playable_tracks(self) -> list[RunTrack]:
        """The tracks that have frames or are still running. The player's track indices refer to this list."""
        return [track for track in self.tracks if not track.run.job.done or track.run.frames]

    @property
    def _is_race(self) -> bool:
        return len(self._playable_tracks) > 1

    def _build_message(self, timeline_lengths: Sequence[int], frame_ids: FrameIds, timeout: float) -> dict[str, Any]:
        tracks = self._playable_tracks
        runs = [track.run for track in tracks]
        done = [run.job.done for run in runs]  # read before the frames, so that "done" implies a complete timeline
        has_frames = bool(runs) and all(run.frames for run in runs)
        message: dict[str, Any] = {
            "status": self._get_status(),
            "done": all(done) and (has_frames or not runs),
            "stopped": any(track.run.job.cancelled for track in self.tracks),
        }
        if not has_frames:
            return message
        is_fitted = all(done) and all(run.is_fitted for run in runs)
        # Names can be matched to components only in a finished fit, so they are sent in a second layout.
        is_named = is_fitted and (bool(self._names.entries) or any(self._judged.values()))
        scenes = self._named_scenes if is_named else self._scenes
        if is_named or not timeline_lengths:
            message["layout"] = self._build_layout(scenes)
        if not timeline_lengths:
            timeline_lengths, frame_ids = [0] * len(runs), frame_ids or [(index, 0) for index in range(len(runs))]
        message["tracks"] = [
            {"done": is_done, "timeline": [self._build_entry(track, frame) for frame in track.run.frames[length:]]}
            for track, length, is_done in zip(tracks, timeline_lengths, done, strict=True)
        ]
        is_aligned = is_fitted and not self._settings.get("raw_labels")
        deadline, message["frames"] = time.monotonic() + timeout, []
        for track_index, frame_index in frame_ids:
            contents = self._build_frame(scenes[track_index], track_index, frame_index, is_aligned)
            message["frames"].append((track_index, frame_index, contents))
            if time.monotonic() > deadline and len(message["frames"]) >= len(runs):
                break
        return message

    def _get_status(self) -> str:
        runs = [track.run for track in self.tracks]
        if any(run.is_compiling for run in runs):
            return tr("Compiling this model for your machine. It happens once, and takes up to a minute…")
        if iterations := [len(run.seconds) for run in runs if not run.job.done]:
            return tr(t"Computing: iteration {min(iterations):,}") if min(iterations) else tr("Choosing a start…")
        if any(run.job.error for run in runs):
            failure = tr("A run failed.") if len(runs) > 1 else tr("The run failed.")
            return f"{failure} {tr('The message on this page says why.')}"
        return tr("Stopped") if any(run.job.cancelled for run in runs) else ""

    @cached_property
    def _scenes(self) -> list[Scene]:
        return [self.page.playback.build_scene(track.fit) for track in self._playable_tracks]

    @cached_property
    def _aligned_fits(self) -> list[Fit]:
        return align_fits(self._playable_tracks)

    @cached_property
    def _named_scenes(self) -> list[Scene]:
        scenes = []
        for track, fit in zip(self._playable_tracks, self._aligned_fits, strict=True):
            names, last_state = self._names.get_texts(fit), track.run.frames[-1].state
            # Raw labels can switch, so each name takes the label that its component has in the last frame.
            permutation = fit.estimator.get_label_permutation(last_state) if self._settings.get("raw_labels") else None
            if permutation is not None:
                names = {int(permutation[index]): name for index, name in names.items()}
            settings = {**fit.settings, **to_settings(names, fit.estimator.n_components)}
            estimator = self._judged.get(track.name) or track.fit.estimator
            scenes.append(self.page.playback.build_scene(replace(track.fit, settings=settings, estimator=estimator)))
        return scenes

    @cached_property
    def _curve(self) -> Curve | None:
        """The curve to plot, or None for the held-out score of a race."""
        if self.tracks[0].run.is_scored:
            return None
        if self.page.playback.build_curve:
            return self.page.playback.build_curve(self._settings)
        name = self.tracks[0].fit.estimator.objective_name
        title = tr(t"Quality of the fit ({name if name.isupper() else name.lower()})")
        return Curve(title, lambda fit, state: {name: state.objective})

    def _build_layout(self, scenes: Sequence[Scene]) -> dict[str, Any]:
        curve = self._curve
        estimators = [track.fit.estimator for track in self._playable_tracks]
        algorithm = self.page.model.algorithms[estimators[0].method]
        half_steps = self._settings.get("half_steps") and len(self.tracks) == 1
        step_label = curve.x_label if curve and curve.x_label != Curve.x_label else None
        return {
            "labels": [track.label for track in self._playable_tracks],
            "panels": [scene.panels[:1] if self._is_race else scene.panels for scene in scenes],
            "note": " ".join(dict.fromkeys(scene.note for scene in scenes)),
            "curve": {
                "title": self._get_curve_title(),
                "log": bool(curve and curve.log),
                "stepLabel": step_label,  # None if the steps are iterations
                "maxIterations": max((each.planned_iterations for each in estimators if each.is_sampler), default=0),
            },
            "usesComputeTime": self._is_race and self._settings.get("clock") == "seconds",
            "updates": {name: update.description for name, update in algorithm.updates.items()} if half_steps else {},
            "colours": palette.COLOURS,
            "shapes": palette.SHAPES,
            "lineColours": [palette.get_run_colour(index) for index in range(4)],
        }

    def _get_curve_title(self) -> str:
        track = self._playable_tracks[0]
        if self._curve is not None:
            # A race plots only the first line of each track.
            names = list(self._curve.values(track.fit, track.run.frames[0].state))
            return names[0] if self._is_race and len(names) > 1 else self._curve.title
        if not track.fit.dataset.held_out.any():
            return tr("No rows are held out to score the race")
        estimator = track.fit.estimator
        return tr("Held-out log likelihood per row") if estimator.bayesian else tr(t"Held-out {estimator.score_name}")

    def _build_entry(self, track: RunTrack, frame: Frame) -> dict[str, Any]:
        """Return the timeline entry of `frame`: its position and its values on the curve."""
        curve, state = self._curve, frame.state
        values = dict(curve.values(track.fit, state)) if curve else {"": frame.held_out}
        return {
            "iteration": state.iteration,
            "seconds": frame.seconds,
            "update": state.update,
            "caption": curve.caption(state) if curve and curve.caption else "",
            "values": {track.label: next(iter(values.values()))} if self._is_race else values,
        }

    def _build_frame(self, scene: Scene, track_index: int, frame_index: int, is_aligned: bool) -> Sequence[Any]:
        frames = self._playable_tracks[track_index].run.frames
        get_state = self._aligned_state_getters[track_index] if is_aligned else lambda index: frames[index].state
        contents = scene.build_frame(get_state(frame_index), _LazyStates(get_state, frame_index))
        return contents[:1] if self._is_race else contents

    @cached_property
    def _aligned_state_getters(self) -> list[Callable[[int], Any]]:
        pairs = zip(self._aligned_fits, self._playable_tracks, strict=True)
        return [_build_aligned_state_getter(fit.estimator, track.run.frames) for fit, track in pairs]


def _build_aligned_state_getter(estimator: Any, frames: Sequence[Frame]) -> Callable[[int], Any]:
    """Return a function from a frame index to that frame's state, with the component labels of `estimator`.

    Frames before convergence share one permutation, because aligning each one would make the colours flicker. A chain
    counts as converged when its log joint reaches a plateau, which can be long before the end of its burn-in.
    """
    converged_iteration = estimator.n_iter_
    if estimator.is_sampler:
        plateau = find_burn_in_end(estimator.objective_)
        converged_iteration = min(estimator.burn_in * estimator.n_iter_, math.inf if plateau is None else plateau + 1)
    start = min(bisect_left(frames, converged_iteration, key=lambda frame: frame.state.iteration), len(frames) - 1)
    get_permutation = cache(lambda index: estimator.get_label_permutation(frames[index].state))

    @lru_cache(_STATE_CACHE_SIZE)
    def get_state(index: int) -> Any:
        permutation = get_permutation(max(index, start))
        return frames[index].state if permutation is None else frames[index].state.relabel(permutation)

    return get_state


class _LazyStates(Sequence[Any]):
    """The first `length` states of a run, each relabelled only on access."""

    def __init__(self, get_state: Callable[[int], Any], length: int) -> None:
        self._get_state, self._length = get_state, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, key: Any) -> Any:
        indices = range(self._length)[key]
        return list(map(self._get_state, indices)) if isinstance(indices, range) else self._get_state(indices)
