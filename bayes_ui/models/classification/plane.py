"""The main chart of a classifier: its axes, scatter points and legend."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation import plane
from bayes_core.i18n import tr
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Control, Settings, to_options
from bayes_ui.models.classification.pilot import get_pilot
from bayes_ui.rendering.marks import Axis, Dots, Image, LegendEntry, Plot

MAX_POINTS = 5_000
_VIEWS = {"pair": tr("Two features"), "pca": tr("Main directions (PCA)")}


def build_view_controls(dataset: Dataset, settings: Settings) -> Sequence[Control]:
    """Return the controls that select the slice, or none if `dataset` has at most two columns."""
    if len(dataset.columns) <= 2:
        return []
    options = to_options(dataset.columns)
    view = "pca" if len(dataset.columns) > 6 and dataset.source.content is None else "pair"
    u_column, v_column = (dataset.columns[index] for index in _find_default_pair(dataset))
    view_help = tr("The fit uses every feature, and the chart shows one slice.")
    return [
        Choice("view", tr("Slice"), view, view_help, options=_VIEWS),
        Choice("across", tr("Across"), u_column, options=options, private=True, visible_if=_is_pair_view),
        Choice("up", tr("Up"), v_column, options=options, private=True, visible_if=_is_pair_view),
    ]


class PlaneView:
    """The parts of the main chart that are constant over the frames of one fit.

    Parameters
    ----------
    fit : Fit
    grid_size : int
        The number of grid nodes along each axis.
    margin : float
        The padding on each side, as a fraction of the data's range.

    Attributes
    ----------
    classes : sequence of str
    plane : Plane
    grid : Grid
    displayed_rows : ndarray of shape (n_displayed,)
        Ascending indices into the dataset.
    dots : list of Dots
        The held-out rows, then the fitted rows.
    dot_size : int
    note : str
    """

    def __init__(self, fit: Fit, grid_size: int = 64, margin: float = plane.DEFAULT_MARGIN) -> None:
        y = fit.dataset.y
        assert y is not None
        recipe = get_labelled_recipe(fit.dataset)
        self.classes, self._indicators = recipe.classes, set(compress(recipe.columns, recipe.is_indicator))
        self.plane = _build_selected_plane(fit, margin)
        self.grid = self.plane.build_grid(grid_size)
        is_fitted = np.zeros(len(y), dtype=bool)
        is_fitted[fit.fitted_rows] = True
        rows = _sample_stratified_rows(y)
        if fit.tracked_rows.size:  # states describe only these training rows
            rows = np.union1d(rows[~is_fitted[rows]], fit.tracked_rows)
        self.displayed_rows, self.dot_size = rows, 7 if len(rows) <= 500 else 5 if len(rows) <= 2_000 else 3
        u, v = self.plane.points.T
        self.dots = [
            Dots(u[subset], v[subset], y[subset], self.dot_size, y[subset], opacity)
            for subset, opacity in [(rows[~is_fitted[rows]], 0.3), (rows[is_fitted[rows]], 0.9)]
            if subset.size
        ]
        notes = [self.plane.note] if self.plane.note else []
        if len(rows) < len(y):
            notes.append(tr(t"{len(rows):,} of {len(y):,} rows are drawn; the fit uses every training row."))
        if not is_fitted.all():
            notes.append(tr("Faint points are held out."))
        self.note = " ".join(notes)

    def build_plot(self, title: str, extra_legend: Sequence[LegendEntry] = ()) -> Plot:
        """Return the panel, with a legend of the classes followed by `extra_legend`."""
        u_title, v_title = self.plane.titles
        legend = [LegendEntry(name, index, shape=index) for index, name in enumerate(self.classes)]
        u_ticks, v_ticks = map(self._list_ticks, range(2))
        v_axis = Axis(v_title, *self.plane.v_range, ticks=v_ticks if v_title else ())
        return Plot(title, Axis(u_title, *self.plane.u_range, ticks=u_ticks), v_axis, [*legend, *extra_legend])

    def build_image(self, rgb: np.ndarray, alpha: np.ndarray | float) -> Image:
        """Return the image of `grid`, given `rgb` bytes of shape (n_nodes, 3) and an `alpha` in [0, 1] per node."""
        u, v = self.grid.u, self.grid.v
        pixels = np.empty((len(v) * len(u), 4), dtype=np.uint8)
        pixels[:, :3], pixels[:, 3] = rgb, 255 * alpha
        half_u, half_v = (u[1] - u[0]) / 2, (v[1] - v[0]) / 2  # nodes are pixel centres
        return Image(pixels.reshape(len(v), len(u), 4), u[0] - half_u, u[-1] + half_u, v[0] - half_v, v[-1] + half_v)

    def _list_ticks(self, axis: int) -> list[tuple[float, str]] | None:
        """Return whole-number ticks for a discrete `axis`, and None for automatic ones."""
        if not self.plane.is_discrete[axis]:
            return None
        if self.plane.titles[axis] in self._indicators:
            return [(0, tr("false")), (1, tr("true"))]
        values = self.plane.points[:, axis].round()
        return [(value, str(value)) for value in range(int(values.min()), int(values.max()) + 1)]


def _is_pair_view(settings: Settings) -> bool:
    return bool(settings["view"] == "pair")


def _build_selected_plane(fit: Fit, margin: float) -> plane.Plane:
    dataset, columns = fit.dataset, fit.dataset.columns
    if len(columns) <= 2:
        pair_plane = plane.build_pair_plane(dataset, 0, len(columns) - 1, margin)
        if fit.sketch is None:
            return pair_plane
        x, y = fit.sketch.x, fit.sketch.y
        return replace(pair_plane, u_range=(x.low, x.high), v_range=(y.low, y.high))
    if fit.settings.get("view") == "pca":
        return plane.build_principal_plane(dataset, margin)
    indices = [columns.index(fit.settings[key]) for key in ("across", "up") if fit.settings.get(key) in columns]
    u_column, v_column = indices if len(indices) == 2 else _find_default_pair(dataset)
    pilot = get_pilot(dataset)
    return plane.build_pair_plane(dataset, u_column, v_column, margin, pilot.groups if pilot else ())


def _find_default_pair(dataset: Dataset) -> tuple[int, int]:
    """Return the two most important columns of an upload, or else the two that separate the classes best."""
    pilot = get_pilot(dataset)
    leading = plane.find_leading_pair(dataset, [group[0] for group in pilot.groups]) if pilot else None
    return leading or plane.find_most_separating_pair(dataset)


def _sample_stratified_rows(y: np.ndarray) -> np.ndarray:
    """Return about `MAX_POINTS` ascending row indices, with at least 20 rows of each class that has them."""
    if len(y) <= MAX_POINTS:
        return np.arange(len(y))
    rng, counts = np.random.default_rng(0), np.bincount(y)
    quotas = np.minimum(counts, np.maximum(MAX_POINTS * counts // len(y), 20))
    samples = [rng.choice(np.flatnonzero(y == index), quota, replace=False) for index, quota in enumerate(quotas)]
    return np.sort(np.concatenate(samples))
