"""Where a mixture estimator starts, and whether other starts and samples find the same clusters."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from bayes_core.base.findings import Assessment, Finding
from bayes_core.errors import InputError, Remedy
from bayes_core.i18n import tr
from bayes_core.models.mixture import alignment, validation
from bayes_core.models.mixture.diagnostics import MixtureDiagnosticsMixin
from bayes_core.models.mixture.inference.predictive import compute_predictive, compute_responsibilities, sample_labels
from bayes_core.models.mixture.initialization import modes
from bayes_core.models.mixture.initialization.modes import Mode, SearchSpace
from bayes_core.models.mixture.initialization.search import sample_random_labels, search_clusters
from bayes_core.models.mixture.model import MIN_OCCUPIED_SIZE, Model
from bayes_core.models.mixture.stability import N_SEARCHES, Stability, measure_stability
from bayes_core.models.mixture.tiled_matrix import TiledMatrix, subsample_rows
from bayes_core.runtime.progress import Progress, silent

SEARCH_METHODS = ("search", "runner-up")
INIT_METHODS = ("k-means++", "random", "dispersed", *SEARCH_METHODS)
MAX_SECOND_ANSWER_AGREEMENT = 0.7  # adjusted Rand index
MAX_SECOND_ANSWER_DEFICIT = 2.0  # standard errors of the difference in log density
_QUICK_EFFORT = 0.4


class MixtureStartsMixin(MixtureDiagnosticsMixin):
    """Initializes a `Mixture`, and implements the checks of a fit that began with a search for the best mode."""

    variants_keep_clusters: ClassVar[bool] = False  # whether the first of several models alone decides the clusters
    search_stops_early: ClassVar[bool] = False
    init_params: Any
    search_effort: float

    def _embed_rows(self, sample: np.ndarray) -> list[np.ndarray]:
        """Return transforms of the cleaned rows `sample` for k-means."""
        raise NotImplementedError

    def _clean_rows(self, X: np.ndarray) -> np.ndarray:
        """Return the rows from which initial statistics are computed."""
        return X

    def _get_search_space(self, X: np.ndarray) -> SearchSpace:
        return SearchSpace(X, self._clean_rows, self._embed_rows, self.search_stops_early, self.search_effort)

    @property
    def is_searched(self) -> bool:
        """Whether the fit starts with a thorough search for the best mode."""
        return isinstance(self.init_params, str) and self.init_params in SEARCH_METHODS

    def _get_selected_parameters(self) -> dict[str, Any]:
        """Return the values that the data chose for the parameters that are "auto"."""
        return {
            name: getattr(self, f"{name}_")
            for name, value in self.get_params().items()
            if value is not None and str(value) == "auto"
        }

    def _select_model_and_mode(self, models: list[Model], X: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """Set the best of `models`. Return the statistics of the mode that a search selects, if there is one."""
        self._search_model, space = models[0], self._get_search_space(X)
        self._second_answer: np.ndarray | None = None
        self._stabilities: dict[bytes, Stability] = {}  # copies share it, so the key includes the order of the clusters
        self._set_model(models[0])
        found = modes.search_modes(models[0], space, rng) if self.is_searched else []
        if len(models) > 1:
            best = (found or modes.search_modes(models[0], space, np.random.default_rng(0), _QUICK_EFFORT))[0]
            self._set_model(modes.select_model(models, space, best.labels, self.variants_keep_clusters))
        if self._model is not models[0] and not self.variants_keep_clusters:
            self._search_model, found = self._model, found and modes.search_modes(self._model, space, rng)
        return self._select_answer(found, X) if found else None

    def _initialize_clusters(
        self,
        X: np.ndarray,
        data: TiledMatrix,
        grouped: TiledMatrix | None,
        statistics: np.ndarray | None,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's initial label, and the clusters' statistics. `statistics` are those of a search, if any."""
        model, init = self._model, self.init_params

        def compute_statistics(labels: np.ndarray) -> np.ndarray:
            cleaned = self._clean_rows(X) if model.is_augmented else X
            return model.compute_statistics(data if cleaned is X else TiledMatrix.from_rows(cleaned), labels)

        if not isinstance(init, str):
            labels = validation.validate_labels(init, len(X), model.n_components)
            if labels.min() < 0:
                statistics = compute_statistics(labels)
                labels = np.where(labels < 0, sample_labels(model, statistics, data, rng), labels)
        elif model.n_components == 1 and not model.is_augmented:
            labels = np.zeros(len(X), dtype=np.uint8)
        elif init == "random":
            labels = sample_random_labels(
                model, self._clean_rows(X) if model.is_augmented else X, data, self._embed_rows, rng
            )
        else:
            if statistics is None and (model.is_augmented or np.isnan(X).any()):
                statistics = modes.search_modes(model, self._get_search_space(X), rng, _QUICK_EFFORT)[0].statistics
            elif statistics is None:
                statistics = search_clusters(model, X, grouped or data, self._embed_rows, rng, init == "dispersed")
            labels = sample_labels(model, statistics, data, rng)
        if statistics is None or not model.is_augmented:  # a conjugate sampler's statistics must match its labels
            statistics = compute_statistics(labels)
        if isinstance(init, str):
            permutation = alignment.sort_clusters(model, statistics, statistics[:, 0] < MIN_OCCUPIED_SIZE)
            labels, statistics = np.argsort(permutation)[labels], statistics[permutation]
        self.initial_labels_ = labels.astype(np.uint8)
        return self.initial_labels_, statistics

    def _select_answer(self, found: list[Mode], X: np.ndarray) -> np.ndarray:
        """Return the statistics of the mode that `init_params` selects, and store those of the other answer."""
        best, *others = found
        rival = next((other for other in others if self._is_rival(other, best, X)), None)
        if self.init_params == "runner-up":
            if rival is None:
                remedy = Remedy(tr("Use the best answer"), {"init_params": "search", "runner_up": False})
                raise InputError(tr("With these settings the search finds only one answer, and no runner-up."), remedy)
            best, rival = rival, best
        self._second_answer = None if rival is None else rival.statistics
        return best.statistics

    def _is_rival(self, other: Mode, best: Mode, X: np.ndarray) -> bool:
        """Return whether `other` has different clusters, and another sample of this size could well prefer it."""
        if other.rank[0] or modes.compute_agreement(other.labels, best.labels) > MAX_SECOND_ANSWER_AGREEMENT:
            return False
        data = TiledMatrix.from_rows(subsample_rows(X, 2_000, np.random.default_rng(0)))
        first, second = (
            compute_predictive(self._search_model, mode.statistics[None], data, n_samples=8) for mode in (best, other)
        )
        return bool(best.elbo - other.elbo < MAX_SECOND_ANSWER_DEFICIT * (first - second).std() * np.sqrt(len(X)))

    def predict_second_answer(self, X: Any) -> np.ndarray | None:
        """Return each row's cluster in another answer that fits about as well, or None if the search found none."""
        if (statistics := getattr(self, "_second_answer", None)) is None:
            return None
        X, order = (
            self._validate_rows(X),
            alignment.match_by_overlap(self._model, statistics, self._posterior.reference),
        )
        model, draws = self._adapt_model(self._search_model, statistics[None, order], X)
        return compute_responsibilities(model, draws[0], self._tile_rows(X)).argmax(axis=1)

    def clone_with_seed(self, seed: int) -> Self:
        """A searched chain's copy starts from a random part of the same clusters. VI's copy searches again."""
        other = super().clone_with_seed(seed)
        if self.is_searched and (
            not hasattr(self, "initial_labels_") or (self.init_params, self.method) == ("search", "vi")
        ):
            return other
        other.set_params(**self._get_selected_parameters() if hasattr(self, "_model") else {})
        if not self.is_searched:  # a third of VI's restarts are random, so that they reveal local optima
            return other.set_params(
                init_params="dispersed" if self.is_sampler else "k-means++" if seed % 3 else "random"
            )
        labels = self.initial_labels_.astype(np.int16)
        sizes = np.bincount(labels)[labels]
        shares = np.where(sizes < 10, 1.0, np.minimum(0.5, (100 + 20 * self.n_features_in_) / sizes))
        return other.set_params(
            init_params=np.where(np.random.default_rng(seed).random(len(labels)) < shares, labels, -1)
        )

    def measure_stability(self, X: Any, progress: Progress = silent, n_searches: int = N_SEARCHES) -> Stability:
        """Repeat the search from other seeds and on bootstrap samples of X, which must be the fitted rows.

        Returns
        -------
        Stability
            Each cluster's mean Jaccard index with its best match, in `searches` and `resamples`.
        """
        posterior, X = self._get_posterior(), self._validate_rows(self.expand_rows(X))
        cache, key = self.__dict__.setdefault("_stabilities", {}), posterior.reference.tobytes() + bytes(n_searches)
        if key not in cache:
            space, seed = self._get_search_space(X), getattr(self, "_seed", 0)
            cache[key] = measure_stability(
                getattr(self, "_search_model", posterior.model),
                space,
                self._predict_probabilities,
                seed,
                progress,
                n_searches,
            )
        stability: Stability = cache[key]
        return stability

    def check_stability(self, X: Any, y: Any, progress: Progress) -> list[Finding]:
        return (
            [self.measure_stability(X, progress).build_finding()] if self.is_searched and self.n_components > 1 else []
        )

    def assess_candidate(self, X: Any, y: Any, report: Callable[[float], None]) -> Assessment:
        if not self.is_searched:
            return Assessment()
        stability = clone(self).fit(X).measure_stability(X, lambda fraction, message: report(fraction), n_searches=1)
        assessment: Assessment = stability.build_assessment()
        return assessment
