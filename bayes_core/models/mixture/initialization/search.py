"""Initial assignments of the textbook mixtures: random ones, or the best of some short variational fits."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayes_core.models.mixture.inference.predictive import compute_predictive, compute_responsibilities, sample_labels
from bayes_core.models.mixture.inference.vi import CoordinateAscent
from bayes_core.models.mixture.initialization.kmeans import run_kmeans
from bayes_core.models.mixture.initialization.modes import get_sample_size
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model
from bayes_core.models.mixture.tiled_matrix import TiledMatrix, subsample_rows

type Embedder = Callable[[np.ndarray], list[np.ndarray]]  # transforms of rows that suit Euclidean distance

MAX_MODE_DEFICIT = 8.0  # nats: a mode further below the best has negligible posterior mass
MIN_IMPROVEMENT = 0.5  # nats
OUTLIER_DEFICIT = 25.0  # nats below the median row's score, plus one for each column
SAME_MODE_AGREEMENT = 0.95  # the fraction of rows on which two candidates must agree
N_PERTURBATIONS = 6
COST_BUDGET = 6e9  # in units of `Model.estimate_cost`: for the search on a sample, and again for the refinement
_ELBO_TOL = 0.02


class Candidate(NamedTuple):
    """The result of a short variational fit."""

    statistics: np.ndarray
    elbo: float

    @property
    def occupied(self) -> np.ndarray:
        return np.flatnonzero(self.statistics[:, 0] >= min(MIN_OCCUPIED_SIZE, self.statistics[:, 0].max()))


def sample_random_labels(
    model: Model, X: np.ndarray, data: TiledMatrix, embed: Embedder, rng: np.random.Generator
) -> np.ndarray:
    """Return overlapping clusters that are biased towards random rows. Uniform labels would separate too slowly."""
    sample = subsample_rows(X, get_sample_size(model), rng)
    points = embed(sample)[0]
    points = (points - points.mean(axis=0)) / max(np.sqrt(points.var(axis=0).mean()), 1e-100)
    anchors = points[rng.choice(len(points), model.n_components, replace=len(points) < model.n_components)]
    logits = (points @ anchors.T - (anchors**2).sum(axis=1) / 2) / np.sqrt(points.shape[1])
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    if sample is X:
        return labels
    return sample_labels(model, model.compute_statistics(TiledMatrix.from_rows(sample), labels), data, rng)


def search_clusters(
    model: Model, X: np.ndarray, data: TiledMatrix, embed: Embedder, rng: np.random.Generator, dispersed: bool
) -> np.ndarray:
    """Return the sufficient statistics of the best of many short variational fits.

    With `dispersed`, choose any mode within `MAX_MODE_DEFICIT` of the best and add noise, so that chains can disagree.
    """
    sample = subsample_rows(X, get_sample_size(model), rng)
    if model.estimate_cost(len(sample)) > COST_BUDGET:  # with hundreds of columns, one pass exceeds the budget
        labels = run_kmeans(TiledMatrix.from_rows(embed(sample)[0]), model.n_components, rng)
        return model.compute_statistics(TiledMatrix.from_rows(sample), labels)
    search = _Search(model, data, sample, embed, rng)
    candidates = search.find_candidates()
    if dispersed:
        modes = search.select_modes(candidates, MAX_MODE_DEFICIT)
        candidates = [modes[rng.integers(len(modes))]]
    statistics = candidates[0].statistics
    if sample is not X:
        statistics = _refine_on_all_rows(model, X, data, search.select_finalists(candidates))
    return _add_sampling_noise(model, statistics, rng) if dispersed else statistics


def _sort_by_elbo(candidates: list[Candidate]) -> list[Candidate]:
    """Sort in descending order. Rounding keeps ties stable across units and machines."""
    max_elbo = max(candidate.elbo for candidate in candidates)
    return sorted(candidates, key=lambda candidate: round(max_elbo - candidate.elbo, 4))


def _compute_cluster_statistics(model: Model, X: np.ndarray) -> np.ndarray:
    return model.compute_statistics(TiledMatrix.from_rows(X), np.zeros(len(X)))[0]


def _add_sampling_noise(model: Model, statistics: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Replace each large cluster's statistics by those of a small simulated sample, rescaled to its size."""
    noisy, parameters = statistics.copy(), model.sample_posterior(statistics, 1, rng)[0]
    n_rows = 30 + 10 * model.family.n_features
    for k in np.flatnonzero(statistics[:, 0] > n_rows):
        simulated = _compute_cluster_statistics(model, model.family.sample_rows(parameters[k], n_rows, rng))
        noisy[k] = model.family.pool_statistics(simulated[None], statistics[k, :1] / n_rows)
    return noisy


def _rescale_statistics(model: Model, statistics: np.ndarray, n_rows: float) -> np.ndarray:
    """Return the same clusters with sizes that sum to `n_rows`."""
    return model.family.pool_statistics(statistics[None], np.array([n_rows / max(statistics[:, 0].sum(), 1e-9)]))


def _merge_clusters(model: Model, statistics: np.ndarray, target: int, source: int) -> np.ndarray:
    merged = statistics.copy()
    merged[target], merged[source] = model.family.pool_statistics(statistics[[target, source]], np.ones(2)), 0.0
    return merged


class _Search:
    """Fits candidates to a sample: from k-means with up to K clusters, then from merges and splits of the best."""

    def __init__(
        self, model: Model, data: TiledMatrix, sample: np.ndarray, embed: Embedder, rng: np.random.Generator
    ) -> None:
        self.model, self.sample, self.embeddings, self.rng = model, sample, embed(sample), rng
        self.data = TiledMatrix.from_rows(sample)
        uses_all_rows = data.n_rows <= len(sample)  # grouped counts can cost less than the sample
        self.ascent = CoordinateAscent(model, data if uses_all_rows else self.data)
        self.n_fitted_rows = int(data.weights.sum()) if uses_all_rows else len(sample)
        n_passes = COST_BUDGET / model.estimate_cost(len(sample))
        self.max_iter = int(np.clip(n_passes / 100, 3, 40))
        self.max_candidates = max(3, int(n_passes / self.max_iter))

    def find_candidates(self) -> list[Candidate]:
        """Return the candidates in descending order of ELBO."""
        K, embeddings = self.model.n_components, [TiledMatrix.from_rows(points) for points in self.embeddings]
        smaller_counts = np.unique(np.geomspace(1, K, 24).round().astype(int))[-2::-1].tolist()
        cluster_counts = ([K] * 2 + smaller_counts + [K] * max(4, K))[: self.max_candidates * 2 // 3]
        partitions = (run_kmeans(embeddings[i % len(embeddings)], n, self.rng) for i, n in enumerate(cluster_counts))
        candidates = [self._fit_candidate(self.model.compute_statistics(self.data, labels)) for labels in partitions]
        best = _sort_by_elbo(candidates)[0]
        while len(candidates) < self.max_candidates:
            for statistics in self._generate_neighbours(best):
                candidates.append(self._fit_candidate(statistics))
                if candidates[-1].elbo > best.elbo + MIN_IMPROVEMENT:
                    best = candidates[-1]
                    break
            else:
                break
        return _sort_by_elbo(candidates)

    def select_modes(self, candidates: list[Candidate], max_deficit: float) -> list[Candidate]:
        """Return one candidate for each distinct partition, among those within `max_deficit` nats of the first."""
        modes, K = [], self.model.n_components
        partitions: list[np.ndarray] = []
        for candidate in (other for other in candidates if other.elbo >= candidates[0].elbo - max_deficit):
            labels = compute_responsibilities(self.model, candidate.statistics, self.data).argmax(axis=1)
            tables = (np.bincount(K * labels + other, minlength=K**2).reshape(K, K) for other in partitions)
            overlaps = (min(table.max(axis=0).sum(), table.max(axis=1).sum()) for table in tables)
            if all(overlap < SAME_MODE_AGREEMENT * len(labels) for overlap in overlaps):
                modes.append(candidate)
                partitions.append(labels)
        return modes

    def select_finalists(self, candidates: list[Candidate]) -> list[Candidate]:
        """Return the best two modes, and the best candidates with more clusters, which more rows may support."""
        best_by_count = {len(candidate.occupied): candidate for candidate in reversed(candidates)}
        n_occupied = len(candidates[0].occupied)
        larger = [best_by_count[count] for count in sorted(best_by_count) if count > n_occupied]
        same_size = [candidate for candidate in candidates if len(candidate.occupied) == n_occupied]
        return [*self.select_modes(same_size, 6 * MAX_MODE_DEFICIT)[:2], *larger[:-1][:2], *larger[-1:]]

    def _fit_candidate(self, statistics: np.ndarray) -> Candidate:
        if self.n_fitted_rows > len(self.sample):
            statistics = _rescale_statistics(self.model, statistics, self.n_fitted_rows)
        return Candidate(*self.ascent.maximize_elbo(statistics, self.max_iter, _ELBO_TOL))

    def _generate_neighbours(self, candidate: Candidate) -> Iterator[np.ndarray]:
        """Yield statistics after merging the most overlapping clusters, splitting others, or subsampling the rows."""
        model, occupied, current = self.model, candidate.occupied, candidate.statistics
        responsibilities = compute_responsibilities(model, current, self.data)
        labels, gram = responsibilities.argmax(axis=1), responsibilities[:, occupied].T @ responsibilities[:, occupied]
        norms = np.sqrt(np.diag(gram) + 1e-12)
        first, second = np.triu_indices(len(occupied), 1)
        closest_pairs = np.argsort(-(gram / norms / norms[:, None])[first, second])[:2]
        merges = [(occupied[first[pair]], occupied[second[pair]]) for pair in closest_pairs]
        splits = [self._split_cluster(k, labels) for k in occupied if (labels == k).sum() > 1]
        splits.sort(key=lambda split: -split[0])
        for target, source in merges:
            yield _merge_clusters(model, current, target, source)
        empty = np.setdiff1d(np.arange(model.n_components), occupied)
        for target, source in [(None, empty[0])] if len(empty) else merges:
            for _, k, halves in [split for split in splits if split[1] not in (target, source)][:2]:
                statistics = current.copy() if target is None else _merge_clusters(model, current, target, source)
                statistics[[k, source]] = _rescale_statistics(model, halves, statistics[k, 0])
                yield statistics
        for _ in range(N_PERTURBATIONS if model.family.n_features > 2 else 0):
            # In many columns each cluster overfits its current rows. Refitting on a subset releases the others.
            yield model.compute_statistics(self.data, np.where(self.rng.random(len(labels)) < 0.3, labels, -1))

    def _split_cluster(self, k: int, labels: np.ndarray) -> tuple[float, int, np.ndarray]:
        """Return the gain in log joint per row from splitting cluster `k`, `k`, and the two halves' statistics."""
        pair, members = self.model._replace(n_components=2), labels == k
        data, points = TiledMatrix.from_rows(self.sample[members]), TiledMatrix.from_rows(self.embeddings[-1][members])
        halves = pair.compute_statistics(data, run_kmeans(points, 2, self.rng))
        unsplit = pair.compute_statistics(data, np.zeros(data.n_rows))
        return (pair.compute_log_normalizer(halves) - pair.compute_log_normalizer(unsplit)) / data.n_rows, k, halves


def _refine_on_all_rows(model: Model, X: np.ndarray, data: TiledMatrix, finalists: list[Candidate]) -> np.ndarray:
    """Select the best finalist on all rows, then add small clusters that the sample missed."""
    ascent = CoordinateAscent(model, data)
    max_iter = int(np.clip(COST_BUDGET / model.estimate_cost(data.n_rows) / 10, 1, 40))

    def fit_candidate(statistics: np.ndarray) -> Candidate:
        return Candidate(*ascent.maximize_elbo(statistics, max_iter, _ELBO_TOL))

    best = _sort_by_elbo([fit_candidate(_rescale_statistics(model, initial, len(X))) for initial, _ in finalists])[0]
    log_base_measure = model.family.compute_log_base_measure(X)
    for _ in range(min(model.n_components - 1, 4)):
        scores = compute_predictive(model, best.statistics[None, best.occupied], data) + log_base_measure
        outlier = int(scores.argmin())
        if scores[outlier] > np.median(scores[:: 1 + len(X) // 2_000]) - OUTLIER_DEFICIT - model.family.n_features:
            break
        extended = fit_candidate(_insert_cluster(model, best, _compute_cluster_statistics(model, X[[outlier]])))
        extended = fit_candidate(extended.statistics) if max_iter < 3 else extended
        if extended.elbo < best.elbo + MIN_IMPROVEMENT:
            break
        best = extended
    return best.statistics


def _insert_cluster(model: Model, candidate: Candidate, cluster: np.ndarray) -> np.ndarray:
    """Put the statistics `cluster` at an empty index, or at one freed by the merge that loses least likelihood."""
    statistics, index = candidate.statistics.copy(), int(candidate.statistics[:, 0].argmin())
    if len(candidate.occupied) == model.n_components:
        log_likelihoods = model.family.compute_cross_log_likelihood(statistics, statistics)
        losses = np.diag(log_likelihoods)[:, None] - log_likelihoods + np.diag(np.full(len(statistics), np.inf))
        index, target = divmod(int(losses.argmin()), len(statistics))
        statistics = _merge_clusters(model, statistics, target, index)
    statistics[index] = cluster
    return statistics
