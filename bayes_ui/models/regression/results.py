"""The Results tab: held-out metrics, effects, the evidence by degree, and coefficients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.effects import find_meaningful_step, summarize_draws
from bayes_core.i18n import tr
from bayes_ui.app.page import Fit
from bayes_ui.models.regression.held_out import build_held_out_blocks, build_misfit_notices
from bayes_ui.models.regression.labels import find_exposure_unit, format_outcome
from bayes_ui.models.regression.pilot import get_pilot
from bayes_ui.models.supervised.controls import describe_additive_terms
from bayes_ui.models.supervised.effects import (
    OutcomeScale,
    build_effect_blocks,
    build_effect_table,
    format_number,
    get_explainer,
)
from bayes_ui.models.supervised.traces import build_scatter_trace
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Button, Chart, Heading, Notice, Paragraph, Table
from bayes_ui.rendering.charts import build_figure

_SUMMARY_DRAWS = 4_000
_MAX_LOG_RATIO = 20.0  # beyond it, a ratio is left blank


def build_results(fit: Fit) -> Iterator[Block]:
    """Yield the blocks and controls of the Results tab."""
    model, scale = fit.estimator, _build_outcome_scale(fit)
    if model.features == "additive":
        yield Paragraph(describe_additive_terms(model.terms_, get_labelled_recipe(fit.dataset)))
    yield from build_misfit_notices(fit)
    yield from build_held_out_blocks(fit)
    yield from build_effect_blocks(fit, scale)
    yield from _build_evidence_blocks(fit)
    yield Heading(tr("The figures"))
    yield build_effect_table(fit, scale)
    if len((coefficients := _build_coefficient_table(fit)).frame):
        yield coefficients
    yield from _build_noise_table(fit)


def _build_outcome_scale(fit: Fit) -> OutcomeScale:
    dataset, model = fit.dataset, fit.estimator
    unit = find_exposure_unit(dataset) if get_labelled_recipe(dataset).exposure else None

    def predict_draws(X: np.ndarray) -> np.ndarray:
        return np.asarray(model.predict_draws(X if unit is None else np.c_[X[:, :-1], np.full(len(X), unit)]))

    return OutcomeScale(
        tr(t"the expected {format_outcome(dataset, quote=True)}"), format_outcome(dataset), predict_draws
    )


def _build_evidence_blocks(fit: Fit) -> Iterator[Block]:
    model = fit.estimator
    if model.features != "polynomial" or len(evidence := (pilot := get_pilot(fit)).evidence) < 2:
        return
    degrees, values = np.array(list(evidence)), np.array(list(evidence.values()))
    shares, best = np.exp(values - np.logaddexp.reduce(values)), int(degrees[values.argmax()])
    yield Heading(tr("Which degree the data supports"))
    text = tr(t"Of degrees 1 to {degrees[-1]}, the evidence is highest at degree {best}.")
    yield Notice(Paragraph(text), [] if best == model.degree else [Button(tr(t"Use degree {best}"), {"degree": best})])
    name = tr("Log evidence") if pilot.is_exact else "ELBO"
    style = {"line": {"color": palette.get_colour(0)}, "hovertemplate": "%{x}: %{y:.1f}<extra></extra>"}
    trace = build_scatter_trace(degrees, values, "lines+markers", **style)
    caption = tr("How probable the training rows are under each degree. Needless terms spread that probability thin.")
    if not pilot.is_exact:
        caption += " " + tr("With Student-t errors it is a lower bound, the ELBO.")
    yield Chart(tr("Evidence"), build_figure([trace], tr("Degree"), name, height=240, xaxis={"dtick": 1}), caption)
    frame = pd.DataFrame({tr("Degree"): degrees, name: values, tr("Probability"): shares})
    yield Table(tr("Evidence by degree"), frame, tr("The probabilities assume that these degrees start out equal."))


def _build_coefficient_table(fit: Fit) -> Table:
    model, recipe = fit.estimator, get_labelled_recipe(fit.dataset)
    draws, names = model.posterior(_SUMMARY_DRAWS), model.get_term_names(recipe.column_labels)
    if model.features in ("polynomial", "radial"):
        title, steps, values = tr("Term"), list[str](), np.c_[draws["coef"], draws["intercept"]]
        names.append(tr("Intercept"))
        caption = tr("These terms overlap and use standardised columns, so no one coefficient is a column's effect.")
    else:
        title, (indices, steps, sizes) = tr("Column"), _list_straight_columns(fit)
        values, names = draws["coef"][:, indices] * sizes, [names[index] for index in indices]
        subject = tr("the log rate") if model.outcome == "count" else format_outcome(fit.dataset, quote=True)
        caption = tr(t"A coefficient is the change in {subject} for the stated step, all else equal.")
        if model.terms_.is_linear:
            values = np.c_[values, model.convert_units(draws)["intercept"]]
            names, steps = [*names, tr("Intercept")], [*steps, ""]
            caption += " " + tr("The intercept is its value when every column is zero.")
        else:
            caption += " " + tr("A column with a curve or an interaction has no single coefficient: see its chart.")
    mean, low, high = summary = summarize_draws(values)
    columns = {title: names} | ({tr("Step"): steps} if steps else {})
    columns |= {tr("Coefficient"): mean, "2.5%": low, "97.5%": high, tr("Sd"): values.std(axis=0)}
    if model.outcome == "count" and steps:
        is_shown = (np.array(steps) != "") & (np.abs(summary) < _MAX_LOG_RATIO)
        titles = tr("Rate ratio"), tr("Rate ratio 2.5%"), tr("Rate ratio 97.5%")
        columns |= zip(titles, np.exp(np.where(is_shown, summary, np.nan)), strict=True)
        caption += " " + tr("The rate ratio is the factor by which the step multiplies the expected count.")
    return Table(tr("Coefficients"), pd.DataFrame(columns | {tr("Chance above 0"): (values > 0).mean(axis=0)}), caption)


def _list_straight_columns(fit: Fit) -> tuple[list[int], list[str], np.ndarray]:
    """Return the columns of X that have only a linear term, and a step in each: as text, and in the units of X."""
    recipe, basis = get_labelled_recipe(fit.dataset), fit.estimator.terms_.basis
    curved, is_indicator = set(basis.factors[:, :, 0].ravel().tolist()) if basis else set(), recipe.is_indicator
    indices, steps, sizes = [], [], []
    for feature, columns in recipe.feature_slices.items():
        if curved.intersection(range(columns.start, columns.stop)):
            continue
        for index in range(columns.start, columns.stop):
            step = 1.0 if is_indicator[index] else find_meaningful_step(get_explainer(fit).get_training_values(feature))
            indices.append(index)
            steps.append(tr("if so") if is_indicator[index] else f"+{format_number(step)}")
            sizes.append(step / recipe.scales[index])
    return indices, steps, np.array(sizes)


def _build_noise_table(fit: Fit) -> Iterator[Table]:
    model = fit.estimator
    draws = model.posterior(_SUMMARY_DRAWS)[model.scale_name]
    if not np.ptp(draws):
        return
    if model.outcome == "count":
        name = tr("Dispersion α")
        caption = tr("A count with mean μ has the variance μ + αμ². Near 0, a Poisson would do.")
    elif model.noise == "gaussian":
        name, caption = tr("Noise sd"), tr("How far a row typically lies from the curve, in the outcome's units.")
    else:
        name, caption = tr("Noise scale"), tr("How far a row that is no outlier typically lies from the curve.")
    row = dict(zip((tr("Mean"), "2.5%", "97.5%"), summarize_draws(draws), strict=True))
    yield Table(tr("Scatter around the curve"), pd.DataFrame([{tr("Quantity"): name, **row}]), caption)
