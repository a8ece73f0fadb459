"""The scene of a mixture: the data with its clusters, and side panels for the rates and the weights."""

from collections.abc import Sequence
from typing import Any

from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization.marginals import Marginals, compute_prior_upper_bound
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Control, Settings
from bayes_ui.models.mixture.frame import DisplayedData, FrameData
from bayes_ui.models.mixture.main_panels import HistogramPanel, ScatterPanel
from bayes_ui.models.mixture.side_panels import RatesPanel, WeightsPanel
from bayes_ui.rendering.marks import Mark


def build_view_controls(family: Marginals, dataset: Dataset, settings: Settings) -> list[Control]:
    columns = dict(enumerate(getattr(dataset.recipe, "columns", ()) if family.discrete else dataset.columns))
    if len(columns) < (2 if family.discrete else 3):
        return []
    views = {"best": tr("Best"), "pair": tr("Pair"), "pca": tr("PCA"), "histogram": tr("Bars")}
    if family.discrete:
        del views["pca"]
    # A random start has no clusters to separate yet.
    has_clusters = settings.get("init_params") != "random" and settings.get("n_components", 1) > 1
    has_clusters &= not family.discrete or settings.get("source") == "upload"
    view = "best" if has_clusters else "histogram" if family.discrete else "pca" if dataset.source.truth else "pair"
    view_help = tr("The view that best separates the clusters, two columns, two principal components or one histogram.")
    return [
        Choice("view", tr("Chart"), view, view_help, options=views),
        Choice(
            "across",
            tr("Across"),
            0,
            options=columns,
            private=True,
            visible_if=lambda values: values["view"] in ("pair", "histogram"),
        ),
        Choice("up", tr("Up"), 1, options=columns, private=True, visible_if=lambda values: values["view"] == "pair"),
    ]


class MixtureScene:
    """Builds the marks of the main panel and the side panels for each state."""

    def __init__(self, family: Marginals, fit: Fit) -> None:
        controls = build_view_controls(family, fit.dataset, fit.settings)
        values = {control.key: fit.settings.get(control.key, control.default) for control in controls}
        has_rates, family = family.discrete, family.adapt(fit.estimator, fit.dataset.X)
        data = DisplayedData(family, fit)
        view = values.get("view", "histogram" if len(data.columns) == 1 else "pair")
        x_column, y_column = values.get("across", 0), values.get("up", 1)
        if view == "best" and has_rates:  # a projection of counts has no readable units
            view, (x_column, y_column) = "pair", data.rank_columns()[:2]

        prior = None
        if has_rates:
            prior = family.get_priors(fit.estimator.prior_for(fit.dataset.X[fit.fitted_rows]), x_column)["rate"]
        main: HistogramPanel | ScatterPanel
        if view == "histogram" or (view == "pair" and x_column == y_column):
            main = HistogramPanel(family, fit, data, x_column, compute_prior_upper_bound(prior) if prior else 0)
        else:
            main = ScatterPanel(family, fit, data, (x_column, y_column) if view == "pair" else view)
        self._panels: list[HistogramPanel | ScatterPanel | RatesPanel | WeightsPanel] = [main]
        if prior:
            self._panels.append(RatesPanel(fit, x_column, prior, main.plot.x))
        if fit.estimator.n_components > 1:
            self._panels.append(WeightsPanel(family, fit))
        self.panels = [panel.plot for panel in self._panels]
        self.note = " ".join(main.notes)

    def build_frame(self, state: Any, earlier: Sequence[Any]) -> list[list[Mark]]:
        frame = FrameData(state, earlier)
        return [panel.build_marks(frame) for panel in self._panels]
