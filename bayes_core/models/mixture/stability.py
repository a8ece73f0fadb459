"""Which clusters of a fit come back from independent searches and from resampled rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_core.base.findings import Assessment, Finding
from bayes_core.base.quantity import Quantity
from bayes_core.errors import SEARCH_SETTING, Remedy
from bayes_core.i18n import format_list, tr
from bayes_core.models.mixture.inference.predictive import compute_responsibilities
from bayes_core.models.mixture.initialization import modes
from bayes_core.models.mixture.initialization.modes import ModeSearch, SearchSpace
from bayes_core.models.mixture.labels import QUANTITY_PATTERNS
from bayes_core.models.mixture.model import Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix
from bayes_core.runtime.parallel import TaskProgress, run_tasks
from bayes_core.runtime.progress import Progress

MIN_JACCARD = 0.75  # Hennig's (2007) threshold for a stable cluster
MIN_CLUSTER_ROWS = 5
N_SEARCHES, N_RESAMPLES = 2, 10
_RESAMPLE_EFFORT = 0.125


@dataclass(frozen=True)
class Stability:
    """How well repeats reproduce each cluster. Every array has shape (K,), with NaN for a cluster without rows.

    Attributes
    ----------
    sizes : ndarray
        The number of rows whose most probable cluster it is.
    searches, resamples : ndarray
        The mean Jaccard index with the most similar cluster of an independent search, and of a bootstrap sample.
    separation : float
        The mean probability of a row's most probable cluster.
    """

    sizes: np.ndarray
    searches: np.ndarray
    resamples: np.ndarray
    separation: float

    @property
    def scores(self) -> np.ndarray:
        return np.asarray(np.minimum(self.searches, self.resamples))

    @property
    def unstable(self) -> np.ndarray:
        return np.flatnonzero(self.scores < MIN_JACCARD)

    @property
    def small(self) -> np.ndarray:
        return np.flatnonzero((self.sizes > 0) & (self.sizes < MIN_CLUSTER_ROWS))

    def build_finding(self) -> Finding:
        used = np.flatnonzero(self.sizes).tolist()
        figures: dict[str, float] = {}
        for k in used:
            for name, values in (("searches", self.searches), ("resamples", self.resamples)):
                figures[Quantity(name, QUANTITY_PATTERNS[name], k)] = float(values[k])
        n_unstable, numbers = len(self.unstable), format_list([str(k + 1) for k in self.unstable] or [""])
        lowest = f"{np.floor(100 * np.nanmin(self.scores)):.0f}%"
        if not n_unstable:
            sentence = tr(
                t"Independent searches and resampled rows find every cluster again (overlap {lowest} or more)."
            )
        elif np.nanmin(self.searches) < MIN_JACCARD:
            sentence = tr(
                t"Cluster {numbers} changes with the search or the sample (overlap {lowest}; 75% is stable).",
                t"Clusters {numbers} change with the search or the sample (overlap down to {lowest}; 75% is stable).",
                n_unstable,
            )
        else:
            sentence = tr(
                t"Independent searches agree, but resampled rows change cluster {numbers} (overlap {lowest}; "
                t"75% is stable).",
                t"Independent searches agree, but resampled rows change clusters {numbers} (overlap down to {lowest}; "
                t"75% is stable).",
                n_unstable,
            )
        headline = (
            tr("Some clusters are not stable.") if n_unstable < len(used) else tr("These clusters are not stable.")
        )
        return Finding(
            not n_unstable,
            sentence,
            tr("Look for a number of clusters that is stable."),
            tr("Stability"),
            figures,
            headline if n_unstable else "",
            Remedy(tr("Look for a stable K"), {SEARCH_SETTING: True}),
            tr("Reproduced?"),
        )

    def build_assessment(self) -> Assessment:
        used = self.sizes[self.sizes > 0]
        metrics = {tr("Stability"): float(np.nanmin(self.scores)), tr("Separation"): self.separation}
        objections = {
            tr("It leaves a cluster empty."): len(used) < len(self.sizes),
            tr("It has a cluster of a few rows."): len(self.small) > 0,
            tr("Some clusters are not stable."): len(self.unstable) > 0,
        }
        objection = next((text for text, applies in objections.items() if applies), "")
        return Assessment(metrics | {tr("Smallest cluster"): int(used.min())}, objection)


def measure_stability(
    model: Model[Any],
    space: SearchSpace,
    predict_proba: Callable[[np.ndarray], np.ndarray],
    seed: int,
    progress: Progress,
    n_searches: int = N_SEARCHES,
) -> Stability:
    """Compare the clusters that `predict_proba` gives `space.X` with those of repeats, on the rows of one search."""
    rng, probabilities = np.random.default_rng(seed), predict_proba(space.X)
    rows, all_labels = modes.select_search_rows(model, len(space.X), rng), probabilities.argmax(axis=1)
    tasks = [
        (model, space, rows, all_labels[rows], index >= n_searches, child)
        for index, child in enumerate(rng.spawn(n_searches + N_RESAMPLES))
    ]
    scores = np.array(run_tasks(_repeat_search, tasks, progress, tr("Checking which clusters come back")))
    sizes = np.bincount(all_labels, minlength=model.n_components)
    scores[:, sizes == 0] = np.nan
    separation = float(probabilities.max(axis=1).mean())
    return Stability(sizes, scores[:n_searches].mean(axis=0), scores[n_searches:].mean(axis=0), separation)


def _repeat_search(
    report: TaskProgress,
    model: Model[Any],
    space: SearchSpace,
    rows: np.ndarray,
    labels: np.ndarray,
    resample: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each cluster's Jaccard index with its best match in one repeat. `labels` belong to `space.X[rows]`."""
    if resample:
        drawn = rng.integers(len(rows), size=len(rows))
        mode = ModeSearch(model, space, rows[drawn], rng).find_modes(_RESAMPLE_EFFORT, labels[drawn])[0]
    else:
        mode = modes.search_modes(model, space, rng)[0]
    found = compute_responsibilities(model, mode.statistics, TiledMatrix.from_rows(space.X[rows])).argmax(axis=1)
    overlaps = modes.count_overlaps(labels, found, model.n_components)
    unions = overlaps.sum(axis=1, keepdims=True) + overlaps.sum(axis=0) - overlaps
    return np.asarray((overlaps / np.maximum(unions, 1)).max(axis=1))
