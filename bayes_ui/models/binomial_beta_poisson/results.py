"""The Results tab, the prior's charts and the data preview."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.models.binomial_beta_poisson.model import Model, to_masses
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Settings
from bayes_ui.models.binomial_beta_poisson.controls import is_rate_estimated, resolve_rate
from bayes_ui.models.binomial_beta_poisson.joint_scene import COLOURS, LABELS
from bayes_ui.models.binomial_beta_poisson.scene import build_theta_grid
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Metrics, Paragraph, Table
from bayes_ui.rendering.charts import build_figure

_INTERVAL_LEVELS = np.array([0.025, 0.975])


def build_results(fit: Fit) -> Iterator[Block]:
    model, mean, thetas = fit.estimator.model_, fit.estimator.theta_, fit.estimator.get_theta_values()
    sd_ratio = thetas.std() / model.sd
    metrics = {tr("Mean of θ"): f"{mean:.4g}", tr("Exact mean"): f"{model.mean:.4g}"}
    metrics[tr("Spread (sd) against the exact one")] = f"{sd_ratio:.0%}"
    if (truth := fit.dataset.source.truth.get("theta")) is not None:
        metrics[tr("True θ")] = f"{float(truth):g}"
    yield Metrics(metrics)
    if is_rate_estimated(fit.dataset, fit.settings):
        warning = tr(
            t"θ depends on λ, which you have not given, so λ = {model.rate:g} stands in. Counts show only the product "
            t"λθ: set the mean number of trials before you rely on θ."
        )
        yield Paragraph(warning, "warning")
    if model.total > model.rate * model.n_counts:
        yield Paragraph(
            tr(t"The mean count is above λ = {model.rate:g}, which presses θ against 1. Raise λ."), "warning"
        )
    if not fit.estimator.is_sampler:
        text = tr(t"VI treats θ and n as independent, so its sd is {sd_ratio:.0%} of the exact one.")
        if not model.is_joint:
            text += " " + tr(t"More data would not help: it tends to √(1 − θ) = {(1 - model.mean) ** 0.5:.0%}.")
        kl = model.log_evidence - fit.estimator.objective_[-1]
        yield Paragraph(text + " " + tr(t"Its ELBO is {kl:.3g} nats below the exact log evidence."))
    rows = [
        (tr("This run"), mean, thetas.std(), *np.quantile(thetas, _INTERVAL_LEVELS)),
        (tr("Exact"), model.mean, model.sd, *model.quantiles(_INTERVAL_LEVELS)),
    ]
    columns = [tr("Answer"), tr("Mean"), tr("Sd"), tr("95% from"), tr("95% to")]
    yield Table(LABELS["theta"], pd.DataFrame(rows, columns=columns))
    if model.is_joint:
        yield _build_counts_table(model, fit.estimator.posterior(20_000))
    yield _build_posterior_chart(model, thetas)


def _build_counts_table(model: Model, draws: dict[str, np.ndarray]) -> Table:
    x_mean = model.rate * model.mean
    exact = {"x": (x_mean, np.sqrt(x_mean + (model.rate * model.sd) ** 2)), "n": (model.rate, np.sqrt(model.rate))}
    rows = [(LABELS[name], draws[name].mean(), mean, draws[name].std(), sd) for name, (mean, sd) in exact.items()]
    frame = pd.DataFrame(rows, columns=[tr("Variable"), tr("Mean"), tr("Exact mean"), tr("Sd"), tr("Exact sd")])
    return Table(tr("Successes and trials"), frame, tr("The exact mean of x is λa / (a + b)."))


def _build_line(x: np.ndarray, y: np.ndarray, name: str, colour: str, dash: str = "solid") -> dict[str, Any]:
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": name, "line": {"color": colour, "dash": dash}}


def _build_bars(edges: np.ndarray, heights: np.ndarray, name: str, colour: str) -> dict[str, Any]:
    return {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "y": heights, "name": name, "marker": {"color": colour}}


def _build_posterior_chart(model: Model, thetas: np.ndarray) -> Chart:
    bins, grid = model.bins["theta"], build_theta_grid(model)
    heights = np.histogram(thetas, bins.edges)[0] / (len(thetas) * bins.width)
    traces = [
        _build_bars(bins.edges, heights, tr("This run"), palette.get_colour(COLOURS["theta"], 0.6)),
        _build_line(grid, model.density(grid), tr("Exact"), palette.GREY),
    ]
    if not model.is_joint:
        traces.append(_build_line(grid, stats.beta.pdf(grid, model.a, model.b), tr("Prior"), palette.GREY, "dash"))
    return Chart(tr("θ against the exact answer"), build_figure(traces, LABELS["theta"], tr("Density"), bargap=0.03))


def build_prior_blocks(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    prior = Model(resolve_rate(dataset, settings), settings["a"], settings["b"])
    grid, edges = build_theta_grid(prior), prior.bins["x"].edges
    low, high = prior.quantiles(_INTERVAL_LEVELS)
    layout: dict[str, Any] = {"height": 120, "yaxis": {"visible": False}, "showlegend": False}
    line = _build_line(grid, prior.density(grid), tr("Prior"), palette.get_colour(COLOURS["theta"]))
    caption = tr(t"θ is between {low:.2f} and {high:.2f} with probability 95%.")
    yield Chart(tr("The prior on θ"), build_figure([line], "θ", **layout), caption)
    masses = to_masses(prior.compute_predictive_cdf(edges))[1:-1]
    bars = _build_bars(edges, masses, tr("Expected"), palette.get_colour(COLOURS["x"]))
    caption = tr(t"{prior.rate * prior.mean:.3g} successes on average, out of {prior.rate:g} trials.")
    yield Chart(tr("The counts that the priors expect"), build_figure([bars], LABELS["x"], **layout), caption)


def build_preview(dataset: Dataset, settings: Settings) -> list[Block]:
    hint = tr("With no counts, x is unknown too. Choose “Observed counts”, an example or a file to learn θ from data.")
    return [] if len(dataset.X) else [Paragraph(hint)]
