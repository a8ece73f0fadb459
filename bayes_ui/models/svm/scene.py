"""The SVM's scene: the boundary with its margins and support vectors, and each row's α against its margin."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bayes_core import limits
from bayes_core.evaluation.plane import compute_contour
from bayes_core.i18n import tr
from bayes_core.models.svm.decision_function import compute_min_margins, count_votes
from bayes_core.models.svm.dual import INSIDE_MARGIN, ON_MARGIN
from bayes_core.models.svm.one_vs_one import IncrementalEvaluator, SVMState
from bayes_ui.app.page import Curve, Fit
from bayes_ui.forms.controls import Settings
from bayes_ui.models.classification.plane import PlaneView
from bayes_ui.models.svm.controls import exceeds_qp_limit
from bayes_ui.rendering import palette
from bayes_ui.rendering.marks import Axis, Content, Dots, LegendEntry, Line, Mark, Plot

_MAX_TRACKED_ROWS = 4_000
_SQUARE, _DIAMOND = map(palette.SHAPES.index, ("square", "diamond"))
_MAX_OPAQUE_SQUARES = 300
_MARGIN_RANGE = (-1.25, 2.5)
_GAP_TOL = 1e-5  # a smaller relative duality gap is captioned "closed"


def select_tracked_rows(X: np.ndarray) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(len(X), min(len(X), _MAX_TRACKED_ROWS), replace=False))


class SVMScene:
    """The decision regions in the main panel, and the KKT conditions in a small one."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._view = fit, PlaneView(fit)
        self._shows_pair = fit.estimator.method == "smo" and not fit.estimator.sweep_C
        is_hard = np.isinf(fit.estimator.C) and not fit.estimator.sweep_C
        left, right = _MARGIN_RANGE
        self._kkt_line = Line([1 if is_hard else left, 1, 1, right], [1, 1, 0, 0], "muted", 1.5)

        legend = [LegendEntry(tr("Margin"), "ink", "dashes"), LegendEntry(tr("On the margin"), "ink", "ring")]
        legend += [] if is_hard else [LegendEntry(tr("Inside it"), "muted", "ring", _SQUARE)]
        legend += [LegendEntry(tr("Just moved"), "ink", "ring", _DIAMOND)] if self._shows_pair else []
        ticks = [(0, tr("boundary")), (1, tr("margin")), (2, "2")]
        x_axis = Axis(tr("How far on its own side, t f(x)"), left - 0.1, right + 0.1, ticks)
        y_axis = Axis(tr("Its pull, α"), -0.08, 1.08, [(0, "0"), (1, tr("Top") if is_hard else "C")])
        kkt_panel = Plot(tr("Each row settles on the grey line"), x_axis, y_axis)
        self.panels = [self._view.build_plot(tr("Boundary and support vectors"), legend), kkt_panel]
        self.note, limit = self._view.note, limits.KERNEL_QP_ROWS.maximum
        if "qp" in fit.settings["methods"] and exceeds_qp_limit(fit.dataset, fit.settings):
            self.note = tr(t"QP with a kernel takes up to {limit:,} rows, so SMO solves the same problem. {self.note}")

    @cached_property
    def _evaluator(self) -> IncrementalEvaluator:
        """Lazy, because `problem_` exists only after the fit has started."""
        return IncrementalEvaluator(self._fit.estimator.problem_, self._view.grid.X)

    def build_frame(self, state: SVMState, earlier: Sequence[SVMState]) -> Sequence[Content]:
        fit, view, tracked = self._fit, self._view, state.tracked_rows
        assert tracked is not None and fit.dataset.y is not None
        marks: list[Mark] = [*self._draw_regions(state), *view.dots]
        x, y = view.plane.points[fit.tracked_rows[tracked.status == INSIDE_MARGIN]].T
        opacity = float(np.clip(_MAX_OPAQUE_SQUARES / max(len(x), 1), 0.2, 0.9))  # many would hide the classes
        marks.append(Dots(x, y, "muted", 1.9 * view.dot_size, _SQUARE, opacity, hollow=True))
        x, y = view.plane.points[fit.tracked_rows[tracked.status == ON_MARGIN]].T
        marks.append(Dots(x, y, "ink", 2.2 * view.dot_size, 0, 1, hollow=True))
        if self._shows_pair and state.last_pair and not state.finished:
            x, y = view.plane.points[fit.fitted_rows[list(state.last_pair)]].T
            marks += [Line(x, y, "ink", 1), Dots(x, y, "ink", 24, _DIAMOND, 1, hollow=True)]
        max_alpha = state.C if np.isfinite(state.C) else max(tracked.alpha.max(), 1e-30)
        margins, classes = tracked.margins.clip(*_MARGIN_RANGE), fit.dataset.y[fit.tracked_rows]
        kkt_dots = Dots(margins, tracked.alpha / max_alpha, classes, min(view.dot_size, 5), classes)
        return [marks, list[Mark]([self._kkt_line, kkt_dots])]

    def _draw_regions(self, state: SVMState) -> Iterator[Mark]:
        """Yield the class regions, which fade inside the margin, and the margin and boundary contours."""
        view, n_classes = self._view, len(self._view.classes)
        values = self._evaluator.compute_pair_values(state)
        margins, predicted = compute_min_margins(values, n_classes), count_votes(values, n_classes).argmax(axis=1)
        yield view.build_image(palette.RGB.astype(np.uint8)[predicted], 0.16 * margins.max(axis=0).clip(0, 1))
        for k, class_margins in enumerate(margins):
            yield Line(*compute_contour(view.grid, class_margins, 1.0), k, 1.5, dashed=True)
        for class_margins in margins[n_classes == 2 :]:  # two classes share one boundary
            yield Line(*compute_contour(view.grid, class_margins), "ink", 2)


def build_curve(settings: Settings) -> Curve:
    if settings["sweep_C"]:
        return Curve(tr("Support vectors as C rises"), _count_support_vectors, x_label=tr("Fit"), caption=_format_cost)
    return Curve(tr("Dual and primal objectives"), _get_objectives, log=True, caption=_format_gap)


def _get_objectives(fit: Fit, state: SVMState) -> Mapping[str, float]:
    primal = state.primal if np.isfinite(state.primal) else np.nan
    return {tr("Dual objective"): state.objective, tr("Primal objective"): primal}


def _count_support_vectors(fit: Fit, state: SVMState) -> Mapping[str, float]:
    assert state.tracked_rows is not None  # the row limit of `sweep_C` is below `_MAX_TRACKED_ROWS`
    status = state.tracked_rows.status
    return {tr("All"): float(np.count_nonzero(status)), tr("On the margin"): float(np.sum(status == ON_MARGIN))}


def _format_cost(state: SVMState) -> str:
    return tr("Hard margin") if np.isinf(state.C) else f"C = {_format_two_digits(state.C)}"


def _format_gap(state: SVMState) -> str:
    if not np.isfinite(state.primal):
        return tr(t"Iteration {state.iteration}, not separated")
    if (gap := state.primal - state.objective) > _GAP_TOL * state.primal:
        return tr(t"Iteration {state.iteration}, gap {_format_two_digits(gap)}")
    return tr(t"Iteration {state.iteration}, gap closed")


def _format_two_digits(value: float) -> str:
    """Round to two significant digits, and write the result without an exponent."""
    return f"{float(f'{value:.2g}'):,.10g}"
