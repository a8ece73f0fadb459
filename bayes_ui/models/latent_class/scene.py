"""The scene of a latent class model: each class's profile across the columns, and the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization.geometry import select_displayed_rows
from bayes_ui.app.page import Fit
from bayes_ui.models.mixture.frame import FrameData
from bayes_ui.models.mixture.main_panels import build_legend
from bayes_ui.models.mixture.side_panels import WeightsPanel
from bayes_ui.rendering.marks import Axis, Dots, LegendEntry, Line, Mark, Plot

_MAX_ITEMS = 12
_MAX_CATEGORIES = 3  # of one column
_MAX_LABEL_LENGTH = 17


def list_category_names(fit: Fit, column: int) -> list[str]:
    """Return the names of the categories of `column`, in the estimator's order."""
    recipe: Any = fit.dataset.recipe
    names = recipe.categories[recipe.columns[column]]
    return [names[int(code)] for code in fit.estimator.categories_[column]]


@dataclass(frozen=True)
class _Item:
    """One row of the chart: `parameters[key] @ coefficients`, mapped by interpolation from `levels` to 0 to 1."""

    label: str
    key: str
    coefficients: np.ndarray
    levels: np.ndarray
    values: np.ndarray  # of the sampled rows, with NaN if missing

    def locate(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(values, self.levels, np.linspace(0, 1, len(self.levels))))


def _shorten(text: str, length: int = _MAX_LABEL_LENGTH) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _list_items(fit: Fit, X: np.ndarray) -> list[_Item]:
    recipe: Any = fit.dataset.recipe
    estimator, items = fit.estimator, []
    keys = [
        {"number": "means", "count": "rates", "category": "probabilities"}[each] for each in estimator.column_types_
    ]
    sizes = np.array([max(len(categories), 1) for categories in estimator.categories_])
    for d, (name, key) in enumerate(zip(recipe.columns, keys, strict=True)):
        same_key, values = sizes * np.equal(keys, key), X[:, d]
        if np.isnan(values).all():
            continue
        basis = np.eye(sizes[d], same_key.sum(), same_key[:d].sum())
        if key != "probabilities":
            low, high = np.nanquantile(values, [0.02, 0.98])
            items.append(
                _Item(_shorten(name), key, basis[0], np.array([low, max(high, np.nextafter(low, np.inf))]), values)
            )
            continue
        names, codes = list_category_names(fit, d), estimator.categories_[d]
        if len(names) > 2 and all(each.isdecimal() for each in names):  # a rating
            items.append(_Item(_shorten(name), key, codes @ basis, codes[[0, -1]], values))
            continue
        counts = (values[:, None] == codes).sum(axis=0)
        for c in [1] if len(names) == 2 else sorted(np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]):
            category = _shorten(names[c], 8)
            label = f"{_shorten(name, _MAX_LABEL_LENGTH - len(category) - 2)}: {category}"
            items.append(
                _Item(
                    label, key, basis[c], np.array([0.0, 1.0]), np.where(np.isnan(values), np.nan, values == codes[c])
                )
            )
    return items


def _measure_spread(item: _Item, labels: np.ndarray) -> float:
    """Return the share of the item's variance that lies between the classes `labels`."""
    is_observed = ~np.isnan(item.values)
    centred, labels = item.values[is_observed] - np.nanmean(item.values), labels[is_observed]
    return float(
        (np.bincount(labels, centred) ** 2 / np.bincount(labels).clip(1)).sum() / max(centred @ centred, 1e-300)
    )


class LatentClassScene:
    """Builds a line for each class, through its share or its mean in each column."""

    def __init__(self, fit: Fit) -> None:
        indices = select_displayed_rows(len(fit.fitted_rows))
        items, labels = (
            _list_items(fit, fit.dataset.X[fit.fitted_rows[indices]]),
            fit.estimator.initial_labels_[indices],
        )
        selected = np.argsort([-_measure_spread(item, labels) for item in items], kind="stable")[:_MAX_ITEMS]
        self._items = [items[index] for index in sorted(selected)]
        self._y = np.arange(len(self._items), dtype=float)[::-1].copy()
        overall = np.array([item.locate(np.nanmean(item.values)) for item in self._items])
        self._overall = Line(overall, self._y, "muted", 1.5, dashed=True)
        x = Axis(tr("Share, or mean (low to high)"), -0.04, 1.08, [(0, "0"), (0.5, "50%"), (1, "100%")])
        ticks = [(y, item.label) for y, item in zip(self._y.tolist(), self._items, strict=True)]
        legend = build_legend(fit, LegendEntry(tr("All rows"), "muted", "dashes"), shapes=True, truth=False)
        self._weights = [WeightsPanel(None, fit)] * (fit.estimator.n_components > 1)
        main = Plot(tr("Class profiles"), x, Axis("", -0.5, len(self._items) - 0.5, ticks), legend)
        self.panels = [main, *(panel.plot for panel in self._weights)]
        self.note = tr("A line is one class. Lines that lie apart show a column that tells the classes apart.")
        if len(items) > _MAX_ITEMS:
            self.note += " " + tr(t"The fit uses all {len(fit.dataset.columns)} columns.")

    def build_frame(self, state: Any, earlier: Sequence[Any]) -> list[list[Mark]]:
        frame = FrameData(state, earlier)
        x = np.array([item.locate(frame.parameters[item.key] @ item.coefficients) for item in self._items]).T.copy()
        marks: list[Mark] = [self._overall]
        for k in frame.occupied.tolist():
            marks += [Line(x[k], self._y, k, 2.5, opacity=0.8), Dots(x[k], self._y, k, 10, k, opacity=1)]
        return [marks, *(panel.build_marks(frame) for panel in self._weights)]
