"""A search for the modes of any mixture: short variational fits from k-means, then from changes to the best one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from bayes_core.models.mixture.inference.predictive import compute_responsibilities
from bayes_core.models.mixture.inference.vi import create_ascent
from bayes_core.models.mixture.initialization.kmeans import run_kmeans
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix

MAX_OUTLIER_CLUSTER_SIZE = 2.5  # a mode with so small a cluster ranks below every mode without one
SAME_MODE_AGREEMENT = 0.9  # adjusted Rand index
MIN_IMPROVEMENT = 0.2  # nats
COST_BUDGET = 3e10  # of a search at effort 1, in units of `Model.estimate_cost`
_MIN_ROWS_FOR_OUTLIERS = 20
_FAILED_MOVES_PER_CLUSTER = 16
_N_STARTS, _N_UNANIMOUS_STARTS = 16, 6
_MAX_FITS = 500
_N_FINALISTS = 4


@dataclass(frozen=True)
class SearchSpace:
    """The rows of a search, and how to start from them.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
    clean : callable
        Maps rows to those from which initial statistics are computed.
    embed : callable
        Maps cleaned rows to a list of transforms that suit Euclidean distance.
    stops_early : bool
        Whether a search ends once its first starts all reach one mode. That suits a model without covariances, whose
        good modes have wide basins.
    effort : float
        Scales the number of fits in every search.
    """

    X: np.ndarray
    clean: Callable[[np.ndarray], np.ndarray]
    embed: Callable[[np.ndarray], list[np.ndarray]]
    stops_early: bool = False
    effort: float = 1.0


class Mode(NamedTuple):
    """A local maximum of the ELBO, with the most probable cluster of each row that the search used."""

    statistics: np.ndarray
    elbo: float
    labels: np.ndarray

    @property
    def rank(self) -> tuple[bool, float]:
        """A sort key, lower for a better mode."""
        sizes = self.statistics[:, 0]
        is_outlier = (sizes >= MIN_OCCUPIED_SIZE) & (sizes < MAX_OUTLIER_CLUSTER_SIZE)
        return bool(is_outlier.any() and len(self.labels) >= _MIN_ROWS_FOR_OUTLIERS), -self.elbo

    def is_better_than(self, other: Mode) -> bool:
        return self.rank < other._replace(elbo=other.elbo + MIN_IMPROVEMENT).rank


def count_overlaps(labels: np.ndarray, others: np.ndarray, K: int) -> np.ndarray:
    """Return the contingency table of two labellings, shape (K, K)."""
    return np.bincount(K * labels.astype(np.intp) + others, minlength=K * K).reshape(K, K)


def compute_agreement(labels: np.ndarray, others: np.ndarray) -> float:
    """Return the adjusted Rand index. scikit-learn's validation would cost more than a short fit."""
    table = count_overlaps(labels, others, int(max(labels.max(), others.max())) + 1).astype(float)
    both, first, second, total = ((n * (n - 1)).sum() for n in (table, table.sum(0), table.sum(1), table.sum()))
    expected = first * second / max(total, 1)
    return float((both - expected) / scale) if (scale := (first + second) / 2 - expected) else 1.0


def get_sample_size(model: Model[Any]) -> int:
    """Return a number of rows that is enough to reveal the clusters."""
    return int(np.clip(25 * model.n_components * model.family.n_features, 2_000, 10_000))


def select_search_rows(model: Model[Any], n_rows: int, rng: np.random.Generator) -> np.ndarray:
    size = get_sample_size(model)
    return np.arange(n_rows) if n_rows <= size else np.sort(rng.choice(n_rows, size, replace=False))


def search_modes(model: Model[Any], space: SearchSpace, rng: np.random.Generator, effort: float = 1.0) -> list[Mode]:
    """Return distinct modes of all rows of `space`, best first. `effort` scales the number of fits."""
    rows = select_search_rows(model, len(space.X), rng)
    modes = ModeSearch(model, space, rows, rng).find_modes(effort)
    if len(rows) == len(space.X):
        return modes
    fit = _ModeFitter(model, space.X)
    max_iter = int(np.clip(COST_BUDGET / model.estimate_cost(len(space.X)) / 10, 2, 30))
    finalists = [mode for mode in modes if mode.elbo > modes[0].elbo - 0.02 * len(rows)]
    return _select_distinct([fit(mode.statistics, max_iter, 0.02 * len(space.X) / len(rows)) for mode in finalists])


def _select_distinct(modes: list[Mode]) -> list[Mode]:
    distinct: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: mode.rank):
        if all(compute_agreement(mode.labels, other.labels) < SAME_MODE_AGREEMENT for other in distinct):
            distinct.append(mode)
        if len(distinct) == _N_FINALISTS:
            break
    return distinct


class _ModeFitter:
    def __init__(self, model: Model[Any], X: np.ndarray) -> None:
        self._model, self._data = model, TiledMatrix.from_rows(X)
        self._ascent = create_ascent(model, self._data)

    def __call__(self, statistics: np.ndarray, max_iter: int, tol: float) -> Mode:
        statistics, elbo = self._ascent.maximize_elbo(statistics, max_iter, tol)
        return Mode(statistics, elbo, compute_responsibilities(self._model, statistics, self._data).argmax(axis=1))


class ModeSearch:
    """Fits `model` to `space.X[rows]` from many initial labels."""

    def __init__(self, model: Model[Any], space: SearchSpace, rows: np.ndarray, rng: np.random.Generator) -> None:
        self._model, self._rng, cleaned = model, rng, space.clean(space.X[rows])
        self._cleaned, self._embeddings = TiledMatrix.from_rows(cleaned), space.embed(cleaned)
        self._fit, self._max_passes = _ModeFitter(model, space.X[rows]), COST_BUDGET / model.estimate_cost(len(rows))
        self._stops_early, self._effort = space.stops_early, space.effort
        self._max_iter = int(np.clip(self._max_passes / 60, 3, 40))

    def fit_labels(self, labels: np.ndarray) -> Mode:
        """Return the mode that a short fit reaches from `labels`, in which -1 leaves a row out."""
        return self._fit(self._model.compute_statistics(self._cleaned, labels), self._max_iter, 0.05)

    def refine_mode(self, mode: Mode) -> Mode:
        return self._fit(mode.statistics, 4 * self._max_iter, 0.003)

    def find_modes(self, effort: float, initial_labels: np.ndarray | None = None) -> list[Mode]:
        """Return distinct modes, best first. `initial_labels` are one more start."""
        K, embeddings = self._model.n_components, cycle(map(TiledMatrix.from_rows, self._embeddings))
        effort *= self._effort
        max_fits = max(2, int(effort * min(self._max_passes / self._max_iter, _MAX_FITS))) if K > 1 else 1
        n_starts = min(max_fits, max(2, int(effort * _N_STARTS)))
        modes: list[Mode] = []
        while len(modes) < min(n_starts, max_fits):
            modes.append(self.fit_labels(run_kmeans(next(embeddings), K, self._rng)))
            if self._stops_early and len(modes) == _N_UNANIMOUS_STARTS and len(_select_distinct(modes)) == 1:
                max_fits = len(modes)
        modes += [] if initial_labels is None else [self.fit_labels(initial_labels)]
        best = min(modes, key=lambda mode: mode.rank)
        while len(modes) < max_fits:
            n_moves = min(max(int(effort * _FAILED_MOVES_PER_CLUSTER * K), 1), max_fits - len(modes))
            for _, labels in zip(range(n_moves), self._generate_moves(best.labels), strict=False):
                modes.append(self.fit_labels(labels))
                if modes[-1].is_better_than(best):
                    best = modes[-1]
                    break
            else:
                break
        return _select_distinct([self.refine_mode(mode) for mode in _select_distinct(modes)[: 1 + int(3 * effort)]])

    def _generate_moves(self, labels: np.ndarray) -> Iterator[np.ndarray]:
        """Yield labels without end: one cluster dissolved and another split, or in turn a random part of the rows."""
        K, rng = self._model.n_components, self._rng
        while True:
            for move, (dissolved, step) in enumerate(rng.permutation(np.argwhere(np.ones((K, K - 1))))):
                moved, members = np.where(labels == dissolved, -1, labels), labels == (dissolved + step + 1) % K
                if members.sum() > 1:
                    points = self._embeddings[rng.integers(len(self._embeddings))][members]
                    halves = run_kmeans(TiledMatrix.from_rows(points), 2, rng)
                    moved[np.flatnonzero(members)[halves == 1]] = dissolved
                yield moved
                if move % 2:  # each cluster overfits its current rows, and a refit on some releases the others
                    yield np.where(rng.random(len(labels)) < rng.uniform(0.1, 0.7), labels, -1)


def select_model(models: list[Model[Any]], space: SearchSpace, labels: np.ndarray, keep_clusters: bool) -> Model[Any]:
    """Return the model with the highest ELBO, starting each from `labels`, which the first one found.

    With `keep_clusters`, a model that moves to other clusters is not eligible. VI maximizes over a family's dispersions
    instead of integrating them out, so each costs ½ log N, as in BIC.
    """
    rng = np.random.default_rng(0)
    scores: list[float] = []
    rows = select_search_rows(models[0], len(space.X), rng)
    for model in models:
        search = ModeSearch(model, space, rows, rng)
        mode = search.refine_mode(search.fit_labels(labels[rows]))
        is_eligible = (
            not (keep_clusters and scores) or compute_agreement(mode.labels, labels[rows]) >= SAME_MODE_AGREEMENT
        )
        penalty = getattr(model.family, "n_dispersions", 0) * np.log(len(rows)) / 2 if is_eligible else np.inf
        scores.append(mode.elbo + model.compute_objective_offset(space.X[rows]) - penalty)
    return models[int(np.argmax(scores))]
