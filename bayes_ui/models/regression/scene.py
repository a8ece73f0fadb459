"""The player's scene: posterior curves, weight space, and the evidence or a second feature's curve."""

from collections.abc import Sequence

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.i18n import format_count, tr
from bayes_core.models.regression.states import RegressionState
from bayes_ui.app.page import Curve, Fit
from bayes_ui.forms.controls import Choice, Control, Settings, to_options
from bayes_ui.models.regression.curve_view import CurveView
from bayes_ui.models.regression.pilot import Pilot, get_pilot
from bayes_ui.models.regression.weight_space import WeightSpace
from bayes_ui.rendering.marks import Axis, Content, Dots, Line, Mark, Plot

_CHARTS = {"curves": tr("Curves"), "weights": tr("Weight space")}


def build_view_controls(dataset: Dataset, settings: Settings) -> Sequence[Control]:
    """Return the controls that select the main chart, and the feature on its x axis."""
    features = get_labelled_recipe(dataset).features
    return [
        Choice(
            "chart",
            tr("Main chart"),
            "curves",
            tr("Weight space shows the posterior itself."),
            options=_CHARTS,
            visible_if=lambda settings: settings["source"] != "draw",
        ),
        Choice(
            "across",
            tr("Across"),
            "",
            tr("The column on the horizontal axis."),
            options={"": tr("The most important"), **to_options(features)},
            private=True,
            visible_if=lambda settings: len(features) > 1 and settings["chart"] == "curves",
        ),
    ]


def build_curve(settings: Settings) -> Curve:
    """Return the objective's curve. The exact method advances by rows, not by iterations."""
    if settings["methods"] != ("exact",):
        name = tr("log joint") if settings["methods"][0] == "gibbs" else "ELBO"
        return Curve(tr(t"Quality of the fit ({name})"), _get_objective)
    return Curve(
        tr("Log evidence of the rows so far"),
        _get_objective,
        x_label=tr("Step"),
        caption=lambda state: format_count(state.n_rows, "row") if state.n_rows else tr("The prior"),
    )


def _get_objective(fit: Fit, state: RegressionState) -> dict[str, float]:
    return {fit.estimator.objective_name: state.objective}


class EvidenceView:
    """The log evidence of each polynomial degree, with a ring at the fitted degree. It is the same in every frame."""

    note = ""

    def __init__(self, pilot: Pilot) -> None:
        degrees, values = np.array(list(pilot.evidence.items())).T
        margin, is_fitted = 0.15 * np.ptp(values) or 1.0, degrees == pilot.model.degree
        x_axis = Axis(tr("Degree"), 0.5, len(degrees) + 0.5, [(degree, f"{degree:g}") for degree in degrees])
        y_axis = Axis("", values.min() - margin, values.max() + margin)
        self.panel = Plot(
            tr("Log evidence of each degree") if pilot.is_exact else tr("ELBO of each degree"), x_axis, y_axis
        )
        self._marks: list[Mark] = [Line(degrees, values, "muted", 1.5), Dots(degrees, values, "ink", 6)]
        self._marks.append(Dots(degrees[is_fitted], values[is_fitted], 0, 15, opacity=1, hollow=True))

    def build_marks(self, state: RegressionState, history: Sequence[RegressionState]) -> list[Mark]:
        return self._marks


class RegressionScene:
    """The `Scene` of a linear or count regression."""

    def __init__(self, fit: Fit) -> None:
        pilot, feature = get_pilot(fit), str(fit.settings.get("across", ""))
        if feature not in get_labelled_recipe(fit.dataset).features:
            feature = pilot.ranked_features[0]
        weights_first = fit.settings.get("chart") == "weights"
        self._views: list[CurveView | WeightSpace | EvidenceView] = [
            CurveView(fit, pilot, feature, is_main=not weights_first),
            WeightSpace(fit, pilot, is_main=weights_first),
        ]
        if weights_first:
            self._views.reverse()
        if len(pilot.evidence) > 1:
            self._views.append(EvidenceView(pilot))
        elif others := [name for name in pilot.ranked_features if name != feature]:
            self._views.append(CurveView(fit, pilot, others[0], is_main=False))
        self.panels, self.note = [view.panel for view in self._views], self._views[0].note

    def build_frame(self, state: RegressionState, earlier: Sequence[RegressionState]) -> Sequence[Content]:
        return [view.build_marks(state, earlier) for view in self._views]
