"""Selection of smooth curves and pairwise interactions, and of each group of terms' prior scale."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from threading import Lock
from typing import Any

import joblib
import numpy as np
from scipy.special import log_softmax

from bayes_core.errors import InputError
from bayes_core.features.additive import MAX_ORDER, NO_FACTOR, AdditiveBasis
from bayes_core.features.likelihoods import create_likelihood
from bayes_core.features.shrinkage import Group, ShrinkageModel
from bayes_core.features.terms import Terms, fit_scaler
from bayes_core.i18n import tr

FLEXIBILITIES = ("straight", "curves", "interactions")
MAX_ADDED_WEIGHTS = 300  # over all linear predictors
_MAX_ROWS, _MIN_ROWS, _MAX_FLOPS = 20_000, 2_000, 2e9  # the last bounds rows × terms² × predictors
_LINEAR_SD, _CURVE_SD, _INTERACTION_SD = 0.25, 0.5, 0.5
_CURVE_DECAY, _INTERACTION_DECAY = 1.0, 1.0  # the prior sd of a factor of order k is proportional to k ** -decay
_CURVE_LOG_ODDS, _EXPECTED_INTERACTIONS = -1.0, 1.0
_INTERACTION_ORDER, _MAX_INTERACTING_CATEGORIES = 3, 6
_MAX_CURVE_CANDIDATES, _MAX_PAIR_CANDIDATES, _MAX_SCREENED_FEATURES = 24, 24, 60
_ROUNDS, _INTERACTIONS_PER_ROUND = 2, 4
_CACHE_SIZE = 8

type _Factor = tuple[int, int]  # a column and an order

_cache: dict[str, Selection] = {}  # chains and racing methods share one selection
_cache_lock = Lock()


@dataclass(frozen=True, eq=False)
class Selection:
    """The result of a selection.

    Attributes
    ----------
    terms : Terms
        Scaled for weights of unit prior variance.
    weights : ndarray of shape (K, M)
        The posterior mode.
    nonlinear_gain : float
        For classes, the log likelihood per row that the curves and interactions add.
    """

    terms: Terms
    weights: np.ndarray
    nonlinear_gain: float

    def score_rows(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the log probability, at the mode, of each row's class index in `y`."""
        logits = self.terms.build_design(X) @ self.weights.T
        logits = np.pad(logits, ((0, 0), (int(len(self.weights) == 1), 0)))
        return np.asarray(log_softmax(logits, axis=1)[np.arange(len(y)), y])


def fit_pilot_classifier(X: np.ndarray, y: np.ndarray, column_groups: Sequence[int]) -> Selection:
    """Return the approximate fit behind `fit_additive_terms(X, y, "class")`, with which it shares a cache."""
    return _select(X, y, "class", "interactions", np.asarray(column_groups), None)


def fit_additive_terms(
    X: np.ndarray,
    y: np.ndarray,
    outcome: str,
    *,
    flexibility: str = "interactions",
    column_groups: Sequence[int] | None = None,
    offset: np.ndarray | None = None,
    weight_variance: float = 1.0,
    intercept: bool = True,
) -> Terms:
    """Select the terms of an additive model, and scale each so that a common prior shrinks it as the data suggest.

    The result is deterministic. Large data is subsampled.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
    y : ndarray of shape (n_rows,)
        Class indices, numbers or counts.
    outcome : {"class", "number", "count"}
    flexibility : {"straight", "curves", "interactions"}
        Every column gets a linear term. "curves" also allows smooth terms, and "interactions" pairwise products too.
    column_groups : sequence of int of length n_columns, optional
        Equal for the indicator columns of one categorical feature.
    offset : ndarray of shape (n_rows,), optional
        The log exposure of counts.
    weight_variance : float
        The caller's prior variance of each weight, in the units of the linear predictor: log odds, `y` or log rate.
    intercept : bool

    Returns
    -------
    Terms
        Its first n_columns features are the columns of X. `basis` is None if nothing else was selected.
    """
    if flexibility not in FLEXIBILITIES:
        raise InputError(tr(t"flexibility must be one of {', '.join(FLEXIBILITIES)}, not {flexibility!r}."))
    groups = np.arange(X.shape[1]) if column_groups is None else np.asarray(column_groups)
    if groups.shape != X.shape[1:]:
        raise InputError(tr(t"column_groups must have shape ({X.shape[1]},), not {groups.shape}."))
    terms = _select(X, y, outcome, flexibility, groups, offset).terms
    offsets = terms.offsets if intercept else np.zeros_like(terms.offsets)
    return replace(terms, offsets=offsets, scales=terms.scales * np.sqrt(weight_variance), intercept=intercept)


def _select(
    X: np.ndarray, y: np.ndarray, outcome: str, flexibility: str, groups: np.ndarray, offset: np.ndarray | None
) -> Selection:
    rows = _sample_rows(y, X.shape[1], outcome)
    arguments = X[rows], y[rows], np.zeros(len(rows)) if offset is None else offset[rows], groups, outcome, flexibility
    key = str(joblib.hash(arguments))
    if (selection := _cache.get(key)) is None:
        selection = _Selector(*arguments).select_terms()
        with _cache_lock:
            _cache[key] = selection
            if len(_cache) > _CACHE_SIZE:
                del _cache[next(iter(_cache))]
    return selection


def _sample_rows(y: np.ndarray, n_columns: int, outcome: str) -> np.ndarray:
    """Return the rows for selection. Frequent classes are thinned first, which changes only the intercepts."""
    counts = np.bincount(y) if outcome == "class" else np.array([len(y)])
    n_predictors = len(counts) if len(counts) > 2 else 1
    size = np.clip(_MAX_FLOPS / ((n_columns + 200) ** 2 * n_predictors), _MIN_ROWS, _MAX_ROWS)
    if len(y) <= size:
        return np.arange(len(y))
    quotas = np.arange(1, size)
    quota = int(quotas[np.minimum(counts, quotas[:, None]).sum(axis=1) <= size][-1])
    order = np.random.default_rng(0).permutation(len(y))
    strata = [order[y[order] == label] for label in range(len(counts))] if outcome == "class" else [order]
    return np.sort(np.concatenate([rows[:quota] for rows in strata]))


@dataclass(frozen=True, eq=False)
class _Candidate:
    """The terms of one curve or interaction. `key` holds the indices of its one or two features."""

    key: tuple[int, ...]
    factors: list[tuple[_Factor, _Factor]] = field(repr=False)
    relative_sds: np.ndarray
    group: Group


class _Selector:
    """Forward selection. A cheap score test shortlists candidates, and `ShrinkageModel` decides among them."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray, offset: np.ndarray, groups: np.ndarray, outcome: str, flexibility: str
    ) -> None:
        self.X, self.flexibility, self.basis = np.asfortranarray(X), flexibility, AdditiveBasis.fit(X)
        self.model = ShrinkageModel(create_likelihood(outcome, y, offset), len(X))
        self.features = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        self.max_orders = (np.diff(self.basis.knots) > 0).sum(axis=1)  # one less than the number of distinct knots
        self.selected: dict[tuple[int, ...], _Candidate] = {}

    def select_terms(self) -> Selection:
        X, model = self.X, self.model
        means, scales = fit_scaler(X, True)
        # Half the range, so that rare and frequent categories have the same prior.
        scales = np.where(self.max_orders == 1, np.ptp(X, axis=0) / 2, scales)
        model.add_groups([Group(((X[:, each] - means[each]) / scales[each]).T, _LINEAR_SD) for each in self.features])
        straight_log_likelihood = model.derivatives.log_likelihood
        for _ in range(_ROUNDS if self.flexibility != "straight" else 0):
            has_grown = self._add_best(self._list_curves(), _MAX_CURVE_CANDIDATES)
            if self.flexibility == "interactions":
                has_grown |= self._add_best(self._list_interactions(), _INTERACTIONS_PER_ROUND)
            if not has_grown:
                break

        sds = model.likelihood.unit * np.sqrt(model.variances)
        for columns, sd in zip(self.features, sds, strict=False):
            scales[columns] /= sd
        added = list(self.selected.values())
        added_scales = [1 / (sd * each.relative_sds) for each, sd in zip(added, sds[len(self.features) :], strict=True)]
        basis = self._build_basis([pair for each in added for pair in each.factors]) if added else None
        offsets = np.append(means, basis.compute_features(X).mean(axis=0) if basis else [])
        linear = Terms.fit(X, "linear", 1, 1, True, False)
        terms = replace(linear, offsets=offsets, scales=np.concatenate([scales, *added_scales]), basis=basis)
        weights = model.weights[:, 1:] / np.repeat(sds, [len(group.design) for group in model.groups])
        weights[:, np.concatenate(self.features)] = weights[:, : X.shape[1]].copy()  # from group order to column order
        gain = (model.derivatives.log_likelihood - straight_log_likelihood) / len(X)
        return Selection(terms, np.hstack([weights, model.weights[:, :1]]), gain)

    def _add_best(self, candidates: list[_Candidate], max_groups: int) -> bool:
        n_terms = sum(len(candidate.factors) for candidate in self.selected.values())
        max_terms = MAX_ADDED_WEIGHTS // self.model.likelihood.n_predictors - n_terms
        indices = self.model.select_groups([candidate.group for candidate in candidates], max_groups, max_terms)
        if indices:
            self.selected |= {candidates[index].key: candidates[index] for index in indices}
            self.model.add_groups([candidates[index].group for index in indices])
        return bool(indices)

    def _list_curves(self) -> list[_Candidate]:
        features = [
            index
            for index, columns in enumerate(self.features)
            if len(columns) == 1 and self.max_orders[columns[0]] > 1 and (index,) not in self.selected
        ]
        if len(features) > _MAX_CURVE_CANDIDATES:
            scores = [self._screen(self._compute_factors(self._list_factors(index, 4))).sum() for index in features]
            features = [features[rank] for rank in np.sort(np.argsort(scores)[-_MAX_CURVE_CANDIDATES:])]
        order = int(np.clip(len(self.X) ** (1 / 3), 4, MAX_ORDER))
        return [
            self._build_candidate(
                (index,),
                list(product(self._list_factors(index, order), [NO_FACTOR])),
                _CURVE_DECAY,
                _CURVE_SD,
                _CURVE_LOG_ODDS,
            )
            for index in features
        ]

    def _list_interactions(self) -> list[_Candidate]:
        strengths = self.model.variances[: len(self.features)].copy()
        for key, variance in zip(self.selected, self.model.variances[len(self.features) :], strict=True):
            strengths[list(key)] += variance
        strongest = np.sort(np.argsort(-strengths, kind="stable")[:_MAX_SCREENED_FEATURES]).tolist()
        factors = {index: each for index in strongest if (each := self._list_factors(index, _INTERACTION_ORDER))}
        if len(factors) < 2:
            return []
        flat = [factor for each in factors.values() for factor in each]
        values = self._compute_factors(flat) * np.array([[order**-_INTERACTION_DECAY] for _, order in flat])
        starts = np.cumsum([0, *map(len, factors.values())])[:-1]
        scores = np.add.reduceat(np.add.reduceat(self._screen(values, values), starts, axis=0), starts, axis=1)
        features, (first, second) = list(factors), np.triu_indices(len(factors), 1)
        ranking = np.argsort(-scores[first, second], kind="stable")
        keys = [key for i in ranking if (key := (features[first[i]], features[second[i]])) not in self.selected]
        log_odds = min(float(np.log(_EXPECTED_INTERACTIONS / len(first))), 0.0)
        return [
            self._build_candidate(
                key, list(product(factors[key[0]], factors[key[1]])), _INTERACTION_DECAY, _INTERACTION_SD, log_odds
            )
            for key in keys[:_MAX_PAIR_CANDIDATES]
        ]

    def _screen(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
        """Return the log Bayes factor of each product of a row of `left` and a row of `right`, as if it were alone."""
        right = np.ones((1, len(self.X))) if right is None else right
        _, gradients, informations = self.model.derivatives
        total: Any = 0.0
        for gradient, information in zip(gradients, informations, strict=True):
            ratios = 1 + _INTERACTION_SD**2 * ((left**2 * information) @ (right**2).T)
            total += 0.5 * (_INTERACTION_SD**2 * ((left * gradient) @ right.T) ** 2 / ratios - np.log(ratios))
        return np.asarray(np.logaddexp(0, total) - np.log(2))  # a product may also be zero

    def _list_factors(self, feature: int, max_order: int) -> list[_Factor]:
        """Return the factors of a number up to `max_order`, or those of the most frequent categories."""
        columns = self.features[feature]
        frequent = columns[np.argsort(-self.X[:, columns].std(axis=0), kind="stable")[:_MAX_INTERACTING_CATEGORIES]]
        return [(column, k + 1) for column in frequent.tolist() for k in range(min(self.max_orders[column], max_order))]

    def _compute_factors(self, factors: list[_Factor]) -> np.ndarray:
        return self._build_basis(list(product(factors, [NO_FACTOR]))).compute_features(self.X).T

    def _build_basis(self, factors: list[tuple[_Factor, _Factor]]) -> AdditiveBasis:
        return replace(self.basis, factors=np.array(factors, dtype=np.int64).reshape(-1, 2, 2))

    def _build_candidate(
        self, key: tuple[int, ...], factors: list[tuple[_Factor, _Factor]], decay: float, sd: float, log_odds: float
    ) -> _Candidate:
        basis = self._build_basis(factors)
        relative_sds = np.maximum(basis.factors[:, :, 1], 1).prod(axis=1) ** -decay
        design = basis.compute_features(self.X).T * relative_sds[:, None]
        return _Candidate(key, factors, relative_sds, Group(design - design.mean(axis=1, keepdims=True), sd, log_odds))
