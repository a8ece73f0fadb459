"""The player's scene: the predictive map with decision boundaries from the posterior, and weight space."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.dataset import Dataset
from bayes_core.evaluation.plane import DEFAULT_MARGIN, compute_class_boundaries, compute_contour
from bayes_core.i18n import tr
from bayes_core.models.logistic.posteriors import EmpiricalPosterior, LogisticState
from bayes_core.models.logistic.problem import from_blocks, to_blocks
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Control, Settings
from bayes_ui.models.classification import plane
from bayes_ui.models.logistic.weight_space import WeightSpace, build_weight_space
from bayes_ui.rendering import palette
from bayes_ui.rendering.marks import Content, Dots, LegendEntry, Line, Mark

_GRID_SIZE = 56
_MAX_AVERAGED_DRAWS, _N_BOUNDARIES = 80, 12
_CHARTS = {"map": tr("Boundary"), "weights": tr("Weight space")}
_MARGINS = {DEFAULT_MARGIN: tr("Near"), 0.6: tr("Wide"), 2.0: tr("Far")}


def build_view_controls(dataset: Dataset, settings: Settings) -> Sequence[Control]:
    """Return the control that selects the main chart, then the map's controls."""
    zoom_help = tr("Step back to see predictions far from the data.")
    zoom = Choice("room", tr("Zoom"), DEFAULT_MARGIN, zoom_help, options=_MARGINS)
    chart = Choice("chart", tr("Main chart"), "map", tr("Weight space shows the posterior itself."), options=_CHARTS)
    return [chart, *map(_restrict_to_map, (zoom, *plane.build_view_controls(dataset, settings)))]


def _restrict_to_map(control: Control) -> Control:
    is_visible = control.visible_if or (lambda settings: True)
    return replace(control, visible_if=lambda settings: settings["chart"] == "map" and is_visible(settings))


def select_tracked_rows(X: np.ndarray) -> np.ndarray:
    """Return the indices of the rows whose ω the states carry."""
    return select_evenly_spaced(len(X), plane.MAX_POINTS)


class LogisticScene:
    """The `Scene` of `fit`: a `BoundaryMap` and, unless it is too expensive, a `WeightSpace`."""

    def __init__(self, fit: Fit) -> None:
        weights_first = fit.settings.get("chart") == "weights" and fit.sketch is None
        boundary_map, weight_space = BoundaryMap(fit), build_weight_space(fit, force=weights_first)
        views = (boundary_map,) if weight_space is None else (boundary_map, weight_space)
        self._views: Sequence[BoundaryMap | WeightSpace] = views[::-1] if weights_first else views
        self.panels, self.note = [view.panel for view in self._views], self._views[0].note

    def build_frame(self, state: LogisticState, earlier: Sequence[LogisticState]) -> Sequence[Content]:
        return [view.build_marks(state, earlier) for view in self._views]


class BoundaryMap:
    """The predictive probabilities on a plane, with the decision boundaries of individual posterior draws."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        # Only ω needs tracked rows, so the view keeps its stratified sample, which includes rare classes.
        untracked_fit = replace(fit, tracked_rows=fit.tracked_rows[:0])
        self._view = plane.PlaneView(untracked_fit, _GRID_SIZE, fit.settings.get("room", DEFAULT_MARGIN))
        self._lines: dict[bytes, Line] = {}
        legend = [LegendEntry(tr("Posterior draws"), "muted", "line"), LegendEntry(tr("Prediction"), "ink", "line")]
        if len(self._view.classes) == 2:
            legend.append(LegendEntry(tr("90% sure"), "ink", "dashes"))
        self.panel = self._view.build_plot(tr("Predicted class"), legend)
        self.note = f"{tr('Stronger colour is surer.')} {self._view.note}".strip()

    def build_marks(self, state: LogisticState, history: Sequence[LogisticState]) -> list[Mark]:
        if state.q is None:
            # At most the second half of the history, to exclude the initial transient.
            recent = history[max(len(history) - _MAX_AVERAGED_DRAWS, (len(history) + 1) // 2) :]
            draws = np.array([*(past.weights for past in recent if not past.partial), state.weights])
            lines = [self._get_cached_boundary(weights) for weights in draws[-_N_BOUNDARIES:]]
            lines[-1] = replace(lines[-1], width=2.5, opacity=1)
        else:
            # The noise is the same in every frame, so that the boundaries move continuously with q.
            noise = np.random.default_rng(0).standard_normal((_N_BOUNDARIES, *state.weights.shape))
            lines = [self._build_boundary(weights) for weights in state.q.transform_noise(noise)]
        view, n_classes, posterior = self._view, len(state.weights), state.q or EmpiricalPosterior(draws)
        probabilities = from_blocks(posterior.predict_proba(self._blocks), len(self._design))
        confidence = (probabilities.max(axis=1) - 1 / n_classes) / (1 - 1 / n_classes)
        for level in (0.1, 0.9) if n_classes == 2 else ():
            lines.append(Line(*compute_contour(view.grid, probabilities[:, 1], level), "ink", 1, True, 0.7))
        lines.append(Line(*compute_class_boundaries(view.grid, probabilities), "ink", 2.5))
        image = view.build_image(palette.blend_colours(probabilities), 0.28 * confidence.clip(0, 1))
        return [image, *lines, *view.dots, *self._build_omega_rings(state)]

    @cached_property
    def _design(self) -> np.ndarray:
        return self._fit.estimator.terms_.build_design(self._view.grid.X)

    @cached_property
    def _blocks(self) -> np.ndarray:
        return to_blocks(self._design)

    def _build_boundary(self, weights: np.ndarray) -> Line:
        return Line(*compute_class_boundaries(self._view.grid, self._design @ weights.T), "muted", 1, opacity=0.6)

    def _get_cached_boundary(self, weights: np.ndarray) -> Line:
        """Return the boundary from an LRU cache. A draw spans several frames, and identical arrays are sent once."""
        key = weights.tobytes()
        line = self._lines.pop(key, None) or self._build_boundary(weights)
        self._lines[key] = line
        if len(self._lines) > 2 * _N_BOUNDARIES:
            del self._lines[next(iter(self._lines))]
        return line

    def _build_omega_rings(self, state: LogisticState) -> list[Dots]:
        """Return rings, in two sizes, around the displayed rows that have a large ω."""
        if state.omegas is None:
            return []
        x, y = self._view.plane.points[self._fit.tracked_rows].T
        levels = np.digitize(state.omegas, [0.15, 0.3]) * np.isin(self._fit.tracked_rows, self._view.displayed_rows)
        return [Dots(x[levels == n], y[levels == n], "ink", 5 + 8 * n, hollow=True) for n in (1, 2)]
