"""Two weights of a run, against the exact posterior or a reference chain."""

from collections.abc import Sequence

import numpy as np

from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.ellipses import compute_ellipses
from bayes_core.i18n import tr
from bayes_core.models.regression.states import Posterior, RegressionState
from bayes_ui.app.page import Fit
from bayes_ui.models.regression.labels import shorten_label
from bayes_ui.models.regression.pilot import Pilot
from bayes_ui.rendering.marks import Axis, Dots, LegendEntry, Line, Mark, Plot

_N_DRAWS, _TRAIL_LENGTH, _MAX_CANDIDATES = 400, 8, 200
_POSTERIOR_SDS, _PRIOR_SDS = 4.5, 2.7
_COLOUR = 6


class WeightSpace:
    """A sampler's recent draws, or the 95% ellipse of q. Coefficients of linear terms are in the user's units."""

    def __init__(self, fit: Fit, pilot: Pilot, is_main: bool) -> None:
        model, method, q = pilot.model, fit.estimator.method, pilot.model.q_
        names = [*model.get_term_names(get_labelled_recipe(fit.dataset).columns), tr("Intercept")]
        n_plain = (
            len(model.terms_.column_means) if model.terms_.basis else len(names) - 1
        )  # a wave's weight says little
        candidates = np.append(np.arange(min(n_plain, _MAX_CANDIDATES)), len(names) - 1)
        self._pair = candidates[_find_most_correlated(q.covariance[np.ix_(candidates, candidates)])]
        # The intercept stays at the mean of the columns. At zero it would mostly mirror the slope.
        self._scales = np.append(model.convert_units({"coef": 1 / model.terms_.scales, "intercept": 0.0})["coef"], 1)[
            self._pair
        ]
        self._offsets = np.where(self._pair == len(names) - 1, model.baseline_, 0.0)
        if is_main and model.terms_.offsets.any():
            names[-1] = tr("Intercept, at the mean")

        self._background: list[Mark] = []
        label = {"gibbs": tr("Draws"), "vi": tr("VI, 95%"), "exact": tr("Posterior so far, 95%")}[method]
        legend = [LegendEntry(label, _COLOUR, "dot" if method == "gibbs" else "line")]
        if pilot.is_exact and method != "exact":
            self._background = [Line(*self._compute_ellipse(q), "ink", 1.5, dashed=True)]
            legend.append(LegendEntry(tr("Exact, 95%"), "ink", "dashes"))
        elif method == "vi" and pilot.gibbs_draws is not None:
            x, y = self._project(pilot.gibbs_draws).T
            self._background = [Dots(x, y, "muted", 4, opacity=0.45)]
            legend.append(LegendEntry(tr("Gibbs draws"), "muted"))

        centres, sds = self._project(q.mean), self._scales * np.sqrt(np.diag(q.covariance)[self._pair])
        low, high = centres - _POSTERIOR_SDS * sds, centres + _POSTERIOR_SDS * sds
        if method == "exact":  # it starts from the prior
            reach = _PRIOR_SDS * model.prior_sd_ * self._scales
            low, high = np.minimum(low, self._offsets - reach), np.maximum(high, self._offsets + reach)
        x_title, y_title = (names[index] for index in self._pair)
        x_axis, y_axis = map(Axis, (x_title, y_title if is_main else shorten_label(y_title)), low, high, strict=True)
        self.panel = Plot(tr("Weight space"), x_axis, y_axis, legend)
        self.note = tr("Each point is one curve.")
        if len(names) > 2:
            self.note += " " + tr("These two weights are the most correlated.")

    def build_marks(self, state: RegressionState, history: Sequence[RegressionState]) -> list[Mark]:
        point = self._project(state.parameters)
        if state.q is not None:
            ellipse = Line(*self._compute_ellipse(state.q), _COLOUR, 2.5, fill=0.15)
            return [ellipse, *self._background, Dots(point[:1], point[1:], _COLOUR, 7)]
        x, y = self._project(np.array([past.parameters for past in (*history[-_N_DRAWS:], state)])).T
        trail = Line(x[-_TRAIL_LENGTH:], y[-_TRAIL_LENGTH:], "ink", 1, opacity=0.5)
        current = Dots(point[:1], point[1:], "ink", 9, opacity=1)
        return [Dots(x, y, _COLOUR, 4, opacity=0.5), *self._background, trail, current]

    def _project(self, parameters: np.ndarray) -> np.ndarray:
        return np.asarray(parameters[..., self._pair] * self._scales + self._offsets)

    def _compute_ellipse(self, q: Posterior) -> tuple[np.ndarray, np.ndarray]:
        covariance = q.covariance[np.ix_(self._pair, self._pair)] * np.outer(self._scales, self._scales)
        x, y = compute_ellipses(self._project(q.mean)[None], covariance[None])[0]
        return x, y


def _find_most_correlated(covariance: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(len(covariance), 1)
    best = np.argmax(covariance[first, second] ** 2 / (covariance[first, first] * covariance[second, second]))
    return np.array([first[best], second[best]])
