"""A scatter plot of two weights, which shows that a mean-field q misses their correlation."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import clone

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.features.terms import count_features
from bayes_core.i18n import tr
from bayes_core.models.logistic.posteriors import LogisticState
from bayes_core.models.logistic.summary import WeightPair
from bayes_ui.app.page import Fit
from bayes_ui.rendering.marks import Axis, Dots, LegendEntry, Line, Mark, Plot

_N_DRAWS, _TRAIL_LENGTH = 400, 8
_MAX_GIBBS_COST, _MAX_COST = 4e6, 4e8  # of the pilot fit, in rows × weights²; they bound the time to the first frame
_TYPICAL_ADDED_TERMS = 60
_COLOUR = 6


class _PilotFit:
    """A short fit that all methods share. It fixes the weight pair and the axes before a run starts."""

    def __init__(self, fit: Fit, use_gibbs: bool) -> None:
        dataset, classes = fit.dataset, get_labelled_recipe(fit.dataset).classes
        assert dataset.y is not None
        parameters = {"method": "gibbs", "max_iter": _N_DRAWS, "burn_in": 0.1}
        if not use_gibbs:
            parameters = {"method": "vi-full", "max_iter": None, "tol": 0.05}
        model = clone(fit.estimator).set_params(**parameters, random_state=0)
        draws = model.fit(dataset.X[fit.fitted_rows], dataset.y[fit.fitted_rows]).get_weight_draws(_N_DRAWS)
        n_named = max(len(dataset.columns), 2) if model.terms_.basis else None  # a wave's weight means little
        self.pair = WeightPair.find_most_correlated(draws[..., :n_named])
        points = self.pair.project_weights(draws)
        self.dots = [Dots(points[:, 0], points[:, 1], "muted", 4, opacity=0.45)] if use_gibbs else []

        terms = [*model.terms_.names(dataset.columns), tr("Intercept")]
        contrasts = [tr(t"{classes[c]} against {classes[0]}") for c in self.pair.classes]
        self.title, titles = tr(t"Weights, {contrasts[0]}"), [terms[term] for term in self.pair.terms]
        if contrasts[0] != contrasts[1]:
            self.title, titles = tr("Weights"), [", ".join(parts) for parts in zip(titles, contrasts, strict=True)]
        means, half_widths = points.mean(axis=0), 4.5 * points.std(axis=0)
        self.x_axis, self.y_axis = map(Axis, titles, means - half_widths, means + half_widths, strict=True)


_PILOT_CACHE: WeakKeyDictionary[Dataset, tuple[Any, _PilotFit]] = WeakKeyDictionary()


def build_weight_space(fit: Fit, force: bool) -> WeightSpace | None:
    """Return the view of `fit`, or None if its pilot fit would exceed `_MAX_COST` and `force` is false."""
    model = fit.estimator
    n_terms = count_features(model.features, len(fit.dataset.columns), model.degree, model.n_centres) + 1
    n_terms += _TYPICAL_ADDED_TERMS * (model.features == "additive")
    n_weights = n_terms * (len(get_labelled_recipe(fit.dataset).classes) - 1)
    cost = len(fit.fitted_rows) * (n_weights**2 + 200)
    if cost > _MAX_COST and not force:
        return None
    key = (model.prior_variance, model.features, model.degree, model.n_centres, model.flexibility, len(fit.fitted_rows))
    cached = _PILOT_CACHE.get(fit.dataset)
    if cached is None or cached[0] != key:
        cached = _PILOT_CACHE[fit.dataset] = key, _PilotFit(fit, cost <= _MAX_GIBBS_COST)
    return WeightSpace(cached[1], model.is_sampler)


class WeightSpace:
    """A sampler's recent draws, or the 95% ellipse of q over the pilot fit's Gibbs draws."""

    def __init__(self, pilot: _PilotFit, is_sampler: bool) -> None:
        self._pair, self._background = pilot.pair, [] if is_sampler else pilot.dots
        label, symbol = (tr("Draws so far"), "dot") if is_sampler else (tr("VI's 95% region"), "line")
        legend = [LegendEntry(label, _COLOUR, symbol)]
        legend += [LegendEntry(tr("Gibbs draws"), "muted")] if self._background else []
        self.panel = Plot(pilot.title, pilot.x_axis, pilot.y_axis, legend)
        self.note = tr(t"{pilot.title}: the two that are most correlated, on the prior's scale.")

    def build_marks(self, state: LogisticState, history: Sequence[LogisticState]) -> list[Mark]:
        point = self._pair.project_weights(state.weights)
        if state.q is not None:
            x, y = self._pair.compute_ellipse(state.q)
            return [*self._background, Line(x, y, _COLOUR, 2.5, fill=0.15), Dots(point[:1], point[1:], _COLOUR, 7)]
        x, y = self._pair.project_weights(np.array([past.weights for past in (*history[-_N_DRAWS:], state)])).T
        trail = Line(x[-_TRAIL_LENGTH:], y[-_TRAIL_LENGTH:], "ink", 1, opacity=0.5)
        return [Dots(x, y, _COLOUR, 4, opacity=0.5), trail, Dots(point[:1], point[1:], "ink", 9, opacity=1)]
