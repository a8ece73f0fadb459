"""The outcome against one feature, with posterior curves and the predictive band."""

from collections.abc import Sequence

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.categories import get_natural_sort_key
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.i18n import tr
from bayes_core.models.regression.states import RegressionState, sample_antithetic
from bayes_ui.app.page import Fit
from bayes_ui.models.regression.labels import find_exposure_unit, format_outcome, shorten_label
from bayes_ui.models.regression.pilot import Pilot
from bayes_ui.rendering.marks import Axis, Dots, LegendEntry, Line, Mark, Plot

_GRID_SIZE, _MAX_POINTS, _MAX_CATEGORIES = 90, 2_000, 12
_MAX_JITTERED_VALUES = 12
_N_DRAWS, _N_CURVES = 100, 12
_MIN_ROWS_TO_TRIM, _TRIMMED_SHARE = 200, 0.005
_MAX_OUTLIER_WEIGHT = 0.2
_CURVE_COLOUR, _HIGHLIGHT_COLOUR, _TRUTH_COLOUR = 0, 4, 2


class CurveView:
    """The linear predictor along `feature`, averaged over the other columns, with the points adjusted to match."""

    def __init__(self, fit: Fit, pilot: Pilot, feature: str, is_main: bool) -> None:
        dataset, recipe, self._model = fit.dataset, get_labelled_recipe(fit.dataset), pilot.model
        assert dataset.y is not None
        self._recipe, self._feature = recipe, feature
        self._categories = recipe.categories[recipe.features.index(feature)]
        self._indices = select_evenly_spaced(len(fit.fitted_rows), _MAX_POINTS)  # into the fitted rows
        held_out = np.flatnonzero(dataset.held_out)
        held_out = held_out[select_evenly_spaced(len(held_out), _MAX_POINTS // 4)]
        rows = np.concatenate([fit.fitted_rows[self._indices], held_out])
        X, n_fitted = dataset.X[rows], len(self._indices)
        self._fitted_y, self._fitted_inputs = dataset.y[rows[:n_fitted]], self._model.build_inputs(X[:n_fitted])

        values, log_exposure = recipe.decode_feature(feature, X), np.log(find_exposure_unit(dataset))
        grid_values, design = self._build_design(fit, pilot, values)
        weights, (row_design, row_offsets) = self._model.q_.mean[:-1], self._model.build_inputs(X)
        shifts = np.zeros(len(X)) + self._model.baseline_ + log_exposure - row_offsets
        if len(recipe.features) > 1:
            shifts += np.interp(values, grid_values, weights @ design) - weights @ row_design
        y = self._apply_shifts(dataset.y[rows], shifts)
        x_axis, x, self._grid, grid_indices = self._lay_out(fit, values, grid_values)
        self._grid_inputs = design[:, grid_indices], self._model.baseline_ + log_exposure
        size = 7 if len(rows) < 200 else 5 if len(rows) < 1_000 else 3.5
        size *= 1 if is_main else 0.6
        self._dots = Dots(x[:n_fitted], y[:n_fitted], "ink", size, opacity=0.75 if len(rows) < 500 else 0.4)
        self._background: list[Mark] = [Dots(x[n_fitted:], y[n_fitted:], "muted", size, hollow=True)]

        legend = [LegendEntry(tr("Posterior draws"), _CURVE_COLOUR, "line")]
        legend += [LegendEntry(tr("Held out"), "muted", "ring")] if len(held_out) else []
        legend += [LegendEntry(tr("Still to come"), "muted")] if fit.estimator.method == "exact" else []
        if "means" in dataset.truth and len(recipe.features) == 1 and _explains_truth(fit):
            order, means = np.argsort(x), self._apply_shifts(dataset.truth["means"][dataset.rows[rows]], shifts)
            self._background.append(Line(x[order], means[order], _TRUTH_COLOUR, 2, dashed=True))
            legend.append(LegendEntry(tr("True curve"), _TRUTH_COLOUR, "dashes"))
        self._marks_outliers = getattr(self._model, "noise", "") == "student-t"
        legend += [LegendEntry(tr("Outlier"), _HIGHLIGHT_COLOUR, "ring")] if self._marks_outliers else []
        y_title = format_outcome(dataset) if is_main else ""  # a small panel has no room for it
        self._y_axis = fit.sketch.y if fit.sketch else self._build_y_axis(y_title, x, y)
        self.panel = Plot(tr(t"{recipe.label} against {feature}"), x_axis, self._y_axis, legend if is_main else ())
        self.note = self._build_note(int(np.isfinite(x).sum()), len(dataset.rows))

    def build_marks(self, state: RegressionState, history: Sequence[RegressionState]) -> list[Mark]:
        if state.q is None:
            # At most the second half of the history, to exclude the initial transient.
            recent = history[max(len(history) - _N_DRAWS, (len(history) + 1) // 2) :]
            draws = np.array([state.parameters, *(past.parameters for past in reversed(recent) if not past.partial)])
        else:
            draws = sample_antithetic(state.q, _N_DRAWS, 0)  # a fixed seed, so that the curves move continuously
        (design, offset), model, x, axis = self._grid_inputs, self._model, self._grid, self._y_axis
        eta = draws[:, :-1] @ design + offset
        moments, reach = model.compute_moments(eta, draws[:, -1]), 20 * (axis.high - axis.low)

        def clip_to_reach(y: np.ndarray) -> np.ndarray:
            return y.clip(axis.low - reach, axis.high + reach)

        low, high = clip_to_reach(model.compute_interval(moments, draws[:, -1], 0.95))
        band = Line(np.r_[x, x[::-1]], np.r_[low, high[::-1]], _CURVE_COLOUR, 0.1, fill=0.14)
        curves = clip_to_reach(model.compute_means(eta[:_N_CURVES]))
        lines = [Line(x, curve, _CURVE_COLOUR, 1, opacity=0.45) for curve in curves]
        main_curve = curves[0] if state.q is None else clip_to_reach(moments[0])
        return [band, *lines, *self._background, Line(x, main_curve, _CURVE_COLOUR, 3), *self._build_points(state)]

    def _build_points(self, state: RegressionState) -> list[Dots]:
        dots, x, y = self._dots, np.asarray(self._dots.x), np.asarray(self._dots.y)
        if state.n_rows is not None:
            n_seen = int(np.searchsorted(self._indices, state.n_rows))
            newest = slice(max(n_seen - 1, 0), n_seen if state.n_rows == state.iteration else 0)
            return [
                Dots(x[n_seen:], y[n_seen:], "muted", dots.size, opacity=0.25),
                Dots(x[:n_seen], y[:n_seen], "ink", dots.size, opacity=dots.opacity),
                Dots(x[newest], y[newest], _HIGHLIGHT_COLOUR, dots.size + 9, opacity=1, hollow=True),
            ]
        if not self._marks_outliers:
            return [dots]
        design, offset = self._fitted_inputs
        residuals = self._fitted_y - state.parameters[:-1] @ design - offset
        is_outlier = self._model.compute_row_weights(residuals, state.parameters[-1]) < _MAX_OUTLIER_WEIGHT
        return [dots, Dots(x[is_outlier], y[is_outlier], _HIGHLIGHT_COLOUR, dots.size + 7, opacity=1, hollow=True)]

    def _build_design(self, fit: Fit, pilot: Pilot, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a grid of the feature's values, and its design of shape (M, n_values)."""
        if self._categories or len(self._recipe.features) > 1:
            return pilot.compute_mean_design(self._feature)
        low, high = _find_range(values)
        margin = (0.12 if fit.dataset.truth else 0.02) * (high - low) or 1.0
        grid = np.linspace(
            *((fit.sketch.x.low, fit.sketch.x.high) if fit.sketch else (low - margin, high + margin)), _GRID_SIZE
        )
        if (
            not (fit.sketch or fit.dataset.truth)
            and 1 < len(distinct := np.unique(values[~np.isnan(values)])) <= _MAX_JITTERED_VALUES
        ):
            grid = distinct  # a curve says nothing about the values between them
        return grid, self._model.terms_.build_design(self._recipe.encode_feature(self._feature, grid)).T

    def _lay_out(
        self, fit: Fit, values: np.ndarray, grid_values: np.ndarray
    ) -> tuple[Axis, np.ndarray, np.ndarray, np.ndarray]:
        """Return the x axis, the x of the points (NaN if off the grid), the x of the curve, and its grid indices."""
        jitter, indices = np.random.default_rng(0).uniform(-0.3, 0.3, len(values)), np.arange(len(grid_values))
        if self._categories:
            order = sorted(indices[:_MAX_CATEGORIES], key=lambda index: get_natural_sort_key(self._categories[index]))
            positions = np.full(len(self._categories), np.nan)
            positions[order] = slots = np.arange(len(order))
            ticks = [(float(slot), shorten_label(self._categories[index])) for slot, index in enumerate(order)]
            axis = Axis(self._feature, -0.5, len(order) - 0.5, ticks)
            return axis, positions[values] + jitter, (slots[:, None] + [-0.5, 0.5]).ravel(), np.repeat(order, 2)
        low, high = grid_values[0], grid_values[-1]
        x = np.where((low - 1e-9 * (high - low) <= values) & (values <= high + 1e-9 * (high - low)), values, np.nan)
        margin = 0.0 if fit.sketch else 0.01 * (high - low) or 1.0
        if 1 < len(grid_values) <= _MAX_JITTERED_VALUES:
            step = np.diff(grid_values).min()
            x, margin = x + 0.6 * step * jitter, margin + 0.25 * step
        return Axis(self._feature, low - margin, high + margin), x, grid_values, indices

    def _build_y_axis(self, title: str, x: np.ndarray, y: np.ndarray) -> Axis:
        low, high = _find_range(y[np.isfinite(x)])
        margin = (0.3 if len(y) < _MIN_ROWS_TO_TRIM else 0.08) * (high - low) or 1.0
        return Axis(title, -0.03 * (high + margin) if self._model.outcome == "count" else low - margin, high + margin)

    def _apply_shifts(self, y: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        return y * self._model.compute_means(shifts) if self._model.outcome == "count" else y + shifts

    def _build_note(self, n_shown: int, n_rows: int) -> str:
        sentences = [tr("The band holds 95% of new rows.")]
        if len(self._recipe.features) > 1:
            sentences.append(tr("Points are adjusted for the other columns."))
        elif self._recipe.exposure:
            sentences.append(tr("Points are scaled to one exposure."))
        if n_shown < n_rows:
            sentences.append(tr(t"It shows {n_shown:,} of {n_rows:,} rows."))
        if len(self._categories) > _MAX_CATEGORIES:
            sentences.append(tr(t"These are the {_MAX_CATEGORIES} commonest categories."))
        return " ".join(sentences)


def _explains_truth(fit: Fit) -> bool:
    """Return whether the model predicts a generator's outcome from all its other columns."""
    recipe, columns = get_labelled_recipe(fit.dataset), fit.dataset.source.frame.columns
    return bool(recipe.label == columns[-1]) and len(fit.dataset.columns) == len(columns) - 1


def _find_range(values: np.ndarray) -> tuple[float, float]:
    """Return the range of the finite `values`. With many, it omits extremes that would flatten the chart."""
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    low, high = np.quantile(values, [_TRIMMED_SHARE, 1 - _TRIMMED_SHARE])
    reach = 0.15 * (high - low) if len(values) >= _MIN_ROWS_TO_TRIM and low < high else np.inf
    return float(max(values.min(), low - reach)), float(min(values.max(), high + reach))
