"""Charts of the priors, alone and compared with the posterior."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bayes_core.base.protocols import Draws
from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.models.mixture.visualization import marginals
from bayes_core.models.mixture.visualization.marginals import Distribution, Marginals
from bayes_ui.app.page import Fit, get_component_names
from bayes_ui.forms.controls import Choice, Settings
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Paragraph, Row
from bayes_ui.rendering.charts import Trace, build_figure, escape_text

_NO_AXIS = {"visible": False, "fixedrange": True}
_N_PRIOR_DRAWS = 6
PARAMETER_LABELS = {"mean": tr("mean"), "sd": tr("sd"), "rate": tr("rate")}


def format_number(number: float) -> str:
    """Format to three significant figures, or as a whole number between 100 and 1e12."""
    return f"{number:,.0f}" if 100 <= abs(number) < 1e12 else f"{number:.3g}"


def build_prior_blocks(
    family: Marginals, build_estimator: Callable[[Dataset, Settings, str], Any], dataset: Dataset, settings: Settings
) -> Iterator[Block]:
    estimator = build_estimator(dataset, settings, "vi")
    if estimator.n_components > 1:
        draws = estimator.sample_prior(dataset.X, _N_PRIOR_DRAWS)["weights"]
        style = {"type": "bar", "orientation": "h", "hoverinfo": "skip"}
        bars = [{**style, "x": x, "marker": {"color": palette.get_colour(k)}} for k, x in enumerate(draws.T)]
        chart = build_figure(bars, height=110, xaxis=_NO_AXIS, yaxis=_NO_AXIS, barmode="stack", showlegend=False)
        yield Chart(tr("Weights that the prior expects"), chart, tr("Each bar is one draw, before any data."))
    if not (priors := family.get_priors(estimator.prior_for(dataset.X), 0)):
        yield Paragraph(tr("The prior on the clusters' centres and widths is learned from the data."), "aside")
    for name, prior in priors.items():
        low, high = map(format_number, prior.ppf([0.025, 0.975]))
        trace = _build_prior_trace(prior, *prior.ppf([0.005, 0.98]))
        chart = build_figure([trace], height=110, yaxis=_NO_AXIS, showlegend=False)
        title = tr(t"A cluster's {PARAMETER_LABELS[name]} of {dataset.columns[0]}")
        yield Chart(title, chart, tr(t"95% between {low} and {high}."))


def build_comparison_blocks(family: Marginals, fit: Fit, draws: Draws, occupied: np.ndarray) -> Iterator[Block]:
    estimator, dataset = fit.estimator, fit.dataset
    column, modelled = 0, dataset.columns[: draws[family.centre_key].shape[-1]]
    if len(modelled) > 1:
        yield Choice("prior_column", tr("Column"), 0, options=dict(enumerate(modelled)), private=True)
        column = fit.settings["prior_column"]
    names = get_component_names(fit.settings, tr("Cluster"), estimator.n_components)
    priors = family.get_priors(estimator.prior_for(dataset.X[fit.fitted_rows]), column)
    charts = []
    for name, values in family.get_column_parameters(draws).items():
        title = tr(t"The {PARAMETER_LABELS[name]} of {dataset.columns[column]}")
        charts.append(_build_overlay(title, priors.get(name), values[:, :, column], occupied, names))
    if estimator.n_components > 1:
        prior = marginals.get_weight_prior(estimator.weight_concentration_prior_, estimator.n_components)
        charts.append(_build_overlay(tr("The weight"), prior, draws["weights"], occupied, names))
    yield Row(charts)
    yield Paragraph(
        tr("Grey is the prior: the belief before the data. Every curve is scaled to the same height."), "aside"
    )
    if not priors:
        yield Paragraph(tr("The prior on the clusters' centres and widths is learned from the data."), "aside")


def _build_prior_trace(prior: Distribution, low: float, high: float) -> Trace:
    x, y = marginals.compute_prior_density(prior, low, high)
    return _build_area_trace(tr("Prior"), x, y, palette.GREY, "rgba(134,142,150,0.18)")


def _build_area_trace(name: str, x: np.ndarray, y: np.ndarray, line: str, fill: str) -> Trace:
    style = {"mode": "lines", "fill": "tozeroy", "line": {"color": line, "width": 2}, "fillcolor": fill}
    return {"type": "scatter", "name": escape_text(name), "x": x, "y": y, "hoverinfo": "name+x", **style}


def _build_overlay(
    title: str, prior: Distribution | None, draws: np.ndarray, clusters: np.ndarray, names: Sequence[str]
) -> Chart:
    densities = {k: marginals.estimate_draw_density(draws[:, k]) for k in clusters}
    grid = np.concatenate([x for x, _ in densities.values()])
    traces: list[Trace] = [{**_build_prior_trace(prior, grid.min(), grid.max()), "showlegend": False}] if prior else []
    for k, (x, y) in densities.items():
        area = _build_area_trace(names[k], x, y, palette.get_colour(k), palette.get_colour(k, 0.3))
        area = {**area, "legendgroup": str(k)}
        marker = {"color": palette.get_colour(k), "symbol": palette.get_shape(k), "size": 10}
        peak = {"mode": "markers", "fill": "none", "marker": marker, "x": x[[y.argmax()]], "y": [y.max()]}
        traces += [{**area, "showlegend": False}, area | peak]
    return Chart(title, build_figure(traces, height=280, yaxis=_NO_AXIS))
