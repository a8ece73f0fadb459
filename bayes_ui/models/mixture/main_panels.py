"""The main chart of a mixture: a scatter plot or a histogram of the data with its clusters."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from bayes_core.evaluation.ellipses import compute_ellipses
from bayes_core.i18n import format_count, tr
from bayes_core.models.mixture.initialization.columns import clip_outliers
from bayes_core.models.mixture.visualization import geometry
from bayes_core.models.mixture.visualization.geometry import Histogram, Projection
from bayes_core.models.mixture.visualization.marginals import GaussianMarginals, Marginals, Parameters
from bayes_ui.app.page import Fit, get_component_names
from bayes_ui.models.mixture.frame import DisplayedData, FrameData, join_segments
from bayes_ui.rendering import palette
from bayes_ui.rendering.marks import Axis, Badges, Bars, Dots, LegendEntry, Line, Mark, Plot

_MAX_LEGEND_CLUSTERS = 8  # with more, only the badges identify the clusters
_MAX_HELD_OUT_POINTS = geometry.MAX_POINTS // 4  # the same sampling fraction as for the fitted rows
_TRAIL_LENGTH = 8  # previous frames drawn behind each centre
_MAX_TRAIL_ITERATION = 100  # later frames skip too many iterations to form a path


def build_legend(fit: Fit, *extra_entries: LegendEntry, shapes: bool, truth: bool = True) -> list[LegendEntry]:
    names = get_component_names(fit.settings, tr("Cluster"), fit.estimator.n_components)
    entries = [LegendEntry(name, k, shape=k if shapes else 2) for k, name in enumerate(names)]
    extra_entries += (LegendEntry(tr("Truth"), "muted", "dashes"),) * (truth and bool(fit.dataset.source.truth))
    return [*(entries if len(entries) <= _MAX_LEGEND_CLUSTERS else []), *extra_entries]


class ScatterPanel:
    """Plots `view`: a pair of column indices, "pca", or "best" for the directions that best separate the clusters."""

    def __init__(self, family: Marginals, fit: Fit, data: DisplayedData, view: tuple[int, int] | str) -> None:
        dataset, X, n_columns = fit.dataset, data.X, len(data.columns)
        self._family = family
        exact, rough = tr("An ellipse holds 95% of its cluster."), tr("An ellipse holds roughly 95% of its cluster.")
        self.notes = [exact if family == GaussianMarginals() else rough]
        # Axes come from the whole dataset, so that they are the same for a single run and a race.
        sample = X[geometry.select_displayed_rows(len(X))]
        sample, is_incomplete = sample[~np.isnan(sample).any(axis=1)], np.isnan(X[fit.tracked_rows])
        tracked = clip_outliers(data.tracked)
        sample = clip_outliers(sample) if len(sample) > len(tracked) / 2 else tracked
        if view == "best":
            self._projection = Projection.from_clusters(tracked, data.labels)
            names = [data.columns[column] for column in self._projection.find_main_columns(tracked)]
            titles = [tr(t"Direction {n} (follows {name})") for n, name in enumerate(names, 1)]
            self.notes.append(tr(t"The two combinations of all {n_columns} columns that best separate the clusters."))
        elif isinstance(view, str):
            self._projection = Projection.from_pca(sample)
            ratios = self._projection.explained_variance_ratio
            titles = [tr(t"PC {n} ({ratio:.0%} of the variance)") for n, ratio in enumerate(ratios, 1)]
            self.notes.append(tr(t"Principal components of all {n_columns} columns, standardised."))
        else:
            self._projection, is_incomplete = Projection.from_columns(n_columns, *view), is_incomplete[:, view]
            titles = [data.columns[column] for column in view]
            if n_columns > 2:
                self.notes.append(tr(t"The fit uses all {n_columns} columns."))
        if is_incomplete.any():
            self.notes.append(tr("Missing values are drawn at their expected values."))
        points = self._project_rows(data.tracked)
        if family.discrete:
            self.notes.append(tr("Equal counts are nudged apart."))
        if (n_points := len(points)) < len(fit.fitted_rows):
            self.notes.append(tr(t"A sample of {n_points:,} points is shown; the fit uses {len(fit.fitted_rows):,}."))
        self._x, self._y = np.ascontiguousarray(points.T, dtype=float)
        self._size = float(np.clip(34 / len(points) ** 0.26, 2.5, 9))

        self._held_out: list[Mark] = []
        if len(fit.fitted_rows) < len(dataset.rows) and len(held_out := np.flatnonzero(dataset.held_out)):
            held_out = held_out[geometry.select_displayed_rows(len(held_out), _MAX_HELD_OUT_POINTS)]
            x_values, y_values = self._project_rows(
                np.where(np.isnan(X[held_out]), np.median(sample, axis=0), X[held_out])
            ).T.astype(float)
            self._held_out = [Dots(x_values, y_values, "muted", self._size, hollow=True)]
            self.notes.append(tr("Hollow points are held out to score the race."))

        extent = np.vstack([self._project_rows(tracked), self._projection.transform(sample)])
        self._truth: list[Mark] = []
        if dataset.source.truth:
            outlines = self._compute_ellipses(dataset.source.truth)[1]
            x_values, y_values = join_segments(outlines[:, 0]), join_segments(outlines[:, 1])
            self._truth = [Line(x_values, y_values, "muted", 1.5, dashed=True)]
            extent = np.vstack([extent, *outlines.mT])
        x, y = (Axis(titles[d], *geometry.compute_padded_range(extent[:, d])) for d in range(2))
        if fit.sketch:
            x, y = fit.sketch.x, fit.sketch.y
        if n_far := int(((self._x < x.low) | (self._x > x.high) | (self._y < y.low) | (self._y > y.high)).sum()):
            self.notes.append(tr(t"Off the chart, but fitted: {format_count(n_far, 'far row')}."))
        entries = [LegendEntry(tr("Held out"), "muted", "ring")] * len(self._held_out)
        self.plot = Plot(tr("Clusters"), x, y, build_legend(fit, *entries, shapes=True))

    def _project_rows(self, X: np.ndarray) -> np.ndarray:
        points = self._projection.transform(X)
        return geometry.jitter_counts(points) if self._family.discrete else points

    def _compute_ellipses(self, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
        centres = self._projection.transform(parameters[self._family.centre_key])
        return centres, compute_ellipses(centres, self._family.project_covariances(parameters, self._projection))

    def build_marks(self, frame: FrameData) -> list[Mark]:
        memberships, occupied = frame.memberships, frame.occupied
        if memberships.ndim == 1:
            colours = shapes = memberships
        else:
            colours, shapes = palette.blend_colours(memberships), memberships.argmax(axis=1).astype(np.uint8)
        marks: list[Mark] = [*self._held_out, Dots(self._x, self._y, colours, self._size, shapes, opacity=0.75)]
        marks += self._truth

        centres, outlines = self._compute_ellipses(frame.parameters)
        marks += [Line(outlines[k, 0], outlines[k, 1], int(k), 2.5, fill=0.07) for k in occupied]
        if frame.history and frame.state.iteration <= _MAX_TRAIL_ITERATION:
            marks.append(self._build_trails(frame, centres))
        marks.append(Badges(centres[occupied, 0], centres[occupied, 1], occupied))
        if (index := frame.state.watch_index) is not None:
            marks.append(Dots(self._x[[index]], self._y[[index]], "ink", size=20, opacity=1, hollow=True))
        return marks

    def _build_trails(self, frame: FrameData, centres: np.ndarray) -> Line:
        states = frame.history[-_TRAIL_LENGTH:]
        path = [self._projection.transform(state.parameters[self._family.centre_key]) for state in states]
        for step, state in zip(path, states, strict=True):
            step[state.empty] = np.nan
        x, y = np.array([*path, centres])[:, frame.occupied].T
        return Line(join_segments(x), join_segments(y), "ink", 1.5, opacity=0.55)


class HistogramPanel:
    """Plots bars stacked by cluster, each cluster's expected counts, and their sum."""

    def __init__(self, family: Marginals, fit: Fit, data: DisplayedData, column: int, min_upper_limit: float) -> None:
        dataset, values, observed = fit.dataset, data.X[fit.fitted_rows, column], data.X[:, column]
        self._family, self._column, self._n_rows = family, column, int((~np.isnan(values)).sum())
        # Bins come from the whole dataset, so that they are the same for a single run and a race.
        if family.discrete:
            full = Histogram.from_counts(
                observed[~np.isnan(observed)], fit.sketch.x.high if fit.sketch else min_upper_limit
            )
        else:
            full = Histogram.from_continuous(observed[~np.isnan(observed)])
        self._histogram = histogram = Histogram.from_edges(values, full.edges)
        self._tracked_values = data.X[fit.tracked_rows, column]
        self._bins = histogram.get_bin_indices(self._tracked_values)
        self._left, self._right = histogram.centres - 0.46 * histogram.width, histogram.centres + 0.46 * histogram.width

        self.notes = [tr("Bars are the data, split by cluster. Lines are what the model expects.")]
        if len(data.columns) > 1:
            self.notes.append(tr(t"The fit uses all {len(data.columns)} columns."))
        if histogram.n_outliers:
            self.notes.append(tr(t"Off the chart, but fitted: {format_count(histogram.n_outliers, 'far row')}."))
        if len(fit.tracked_rows) < len(values):
            self.notes.append(tr(t"Colours come from a sample of {len(fit.tracked_rows):,} rows."))

        self._held_out: list[Mark] = []
        totals = full.heights
        if len(bins := np.flatnonzero(totals > histogram.heights)):
            left, right, low, high = self._left[bins], self._right[bins], histogram.heights[bins], totals[bins]
            x_values, y_values = np.column_stack([left, left, right, right]), np.column_stack([low, high, high, low])
            self._held_out = [Line(join_segments(x_values), join_segments(y_values), "muted", 1)]
            self.notes.append(tr("Hollow bars are held out to score the race."))

        self._truth: list[Mark] = []
        max_height = totals.max()
        if dataset.source.truth:
            grid, curves = self._compute_expected_counts(dataset.source.truth)
            self._truth = [Line(grid, curves.sum(axis=0), "muted", 2, dashed=True)]
            max_height = max(max_height, curves.sum(axis=0).max())
        x = Axis(data.columns[column], *geometry.compute_padded_range(histogram.edges, 0.02))
        y = Axis(tr("Rows"), 0, 1.2 * float(max_height))
        if fit.sketch:
            x, y = fit.sketch.x, fit.sketch.y
        self.plot = Plot(tr("Clusters"), x, y, build_legend(fit, LegendEntry(tr("Sum"), "ink", "line"), shapes=False))

    def _compute_expected_counts(self, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
        grid, curves = self._family.compute_bin_masses(self._histogram, parameters, self._column)
        return grid, self._n_rows * parameters["weights"][:, None] * curves

    def build_marks(self, frame: FrameData) -> list[Mark]:
        grid, curves = self._compute_expected_counts(frame.parameters)
        occupied, heights = frame.occupied, self._histogram.heights
        segments = self._histogram.split_by_cluster(self._bins, frame.memberships, len(curves))
        segments = np.vstack([segments, heights - segments.sum(axis=0)])  # a bin with no tracked row stays grey
        top = self.plot.y.high
        clusters, bins = np.nonzero(segments > 1e-3 * heights)
        tops = segments.cumsum(axis=0)[clusters, bins]
        colours = np.where(clusters < len(curves), clusters, -1)
        # Hide near-zero tails, which would cover the axis in the last cluster's colour.
        visible = np.where(maximum_filter1d(curves, 3) > top / 300, curves, np.nan)
        marks: list[Mark] = [
            Bars(self._left[bins], self._right[bins], tops - segments[clusters, bins], tops, colours, opacity=0.45),
            *self._held_out,
            *self._truth,
            Line(grid, curves[occupied].sum(axis=0), "ink", 3.5, opacity=0.85),
            *(Line(grid, visible[k], int(k), 2.5) for k in occupied),
        ]
        peaks = curves[occupied].argmax(axis=1)
        badge_heights = np.minimum(curves[occupied, peaks] + 0.07 * top, 0.95 * top)
        marks.append(Badges(grid[peaks], badge_heights, occupied))
        if (index := frame.state.watch_index) is not None:
            marks.append(Dots(self._tracked_values[[index]], [0.03 * top], "ink", size=14, shape=1, opacity=1))
        return marks
