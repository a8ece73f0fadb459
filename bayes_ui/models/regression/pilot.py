"""A quick fit that all methods share. It fixes the player's axes and reference marks before a run starts."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import clone

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.effects import Explainer
from bayes_core.models.regression.linear.evidence import compute_evidence_by_degree
from bayes_core.models.regression.states import RegressionState
from bayes_ui.app.page import Fit
from bayes_ui.app.plan import get_fitted_data

_N_DRAWS, _MAX_GIBBS_COST = 500, 1e5  # the cost, in rows × terms, bounds the time to the first frame
_EXPLAINER_EFFORT, _CACHE_SIZE = 0.5, 4


class Pilot:
    """The exact posterior if the model has one, and otherwise VI's.

    Attributes
    ----------
    model : LinearRegression or CountRegression
        Fitted. It has the same terms as the run.
    """

    def __init__(self, fit: Fit, estimator: Any) -> None:
        self._data, self._dataset = get_fitted_data(fit), replace(fit.dataset)  # a copy, so the cache's key can expire
        self.model = estimator.fit(*self._data)

    @property
    def is_exact(self) -> bool:
        return bool(self.model.method == "exact")

    @cached_property
    def ranked_features(self) -> tuple[str, ...]:
        """The features by importance, with one for each collinear group."""
        if len(features := get_labelled_recipe(self._dataset).features) == 1:
            return features
        return tuple(driver.features[0] for driver in self._explainer.drivers)

    def compute_mean_design(self, feature: str) -> tuple[np.ndarray, np.ndarray]:
        """Return values of `feature`, and the design averaged over rows that are set to each, shape (M, n_values)."""
        effect = self._explainer.compute_effect(feature, lambda X: self.model.build_inputs(X)[0])
        return effect.values, effect.draws

    @cached_property
    def _explainer(self) -> Explainer:
        state = RegressionState(iteration=0, objective=np.nan, parameters=self.model.q_.mean)
        return Explainer(self._dataset, partial(self.model.score_state, state), _EXPLAINER_EFFORT)

    @cached_property
    def gibbs_draws(self) -> np.ndarray | None:
        """Draws of shape (n_draws, M + 1), or None if the posterior is exact or they would take too long."""
        if self.is_exact or len(self._data[0]) * len(self.model.coef_) > _MAX_GIBBS_COST:
            return None
        sampler = clone(self.model).set_params(method="gibbs", max_iter=_N_DRAWS).fit(*self._data)
        return np.asarray(sampler.get_parameter_draws(_N_DRAWS))

    @cached_property
    def evidence(self) -> dict[int, float]:
        """The log evidence by degree. Empty unless the model is a polynomial linear regression."""
        (X, y), model = self._data, self.model
        is_polynomial = model.outcome == "number" and model.features == "polynomial"
        return compute_evidence_by_degree(model, X, y) if is_polynomial and y is not None else {}


_CACHE: WeakKeyDictionary[Dataset, dict[str, Pilot]] = WeakKeyDictionary()


def get_pilot(fit: Fit) -> Pilot:
    """Return the cached pilot of the model and data of `fit`."""
    method, max_iter = ("exact", 1) if getattr(fit.estimator, "noise", "") == "gaussian" else ("vi", None)
    estimator = clone(fit.estimator).set_params(method=method, max_iter=max_iter, burn_in=0.1, random_state=0, tol=0.01)
    pilots, key = _CACHE.get(fit.dataset, {}), str(estimator.get_params())
    pilot = pilots.get(key) or Pilot(fit, estimator)
    _CACHE[fit.dataset] = dict([*pilots.items()][1 - _CACHE_SIZE :]) | {key: pilot}
    return pilot
