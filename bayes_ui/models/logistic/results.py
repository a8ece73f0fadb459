"""The Results tab: held-out metrics, drivers, decisions, odds ratios, and the prior against the posterior."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np

from bayes_core.data.dataset import Dataset
from bayes_core.data.labelled import LabelledRecipe, get_labelled_recipe
from bayes_core.i18n import quote_text, tr
from bayes_core.models.logistic import summary
from bayes_core.models.logistic.summary import Effects
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, Settings, to_options
from bayes_ui.models.classification.results import build_class_table, build_classifier_blocks
from bayes_ui.models.logistic import odds
from bayes_ui.models.supervised.cache import compute_once
from bayes_ui.models.supervised.controls import describe_additive_terms
from bayes_ui.models.supervised.effects import OutcomeScale, build_effect_blocks, build_effect_table, get_explainer
from bayes_ui.models.supervised.traces import build_error_bars, build_scatter_trace
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Heading, Paragraph, Row
from bayes_ui.rendering.charts import build_figure, escape_text
from bayes_ui.rendering.labelled_charts import build_reversed_category_axis

_MAX_INTERVALS = 36
_CLASSES_AT_FULL_EFFORT = 4
_MAX_TERM_OPTIONS = 300
_CLASS_DASHES = ("solid", "dot", "dashdot", "longdash")  # "dash" is reserved for the prior


def build_results(fit: Fit) -> Iterator[Block]:
    """Yield the blocks and controls of the Results tab."""
    model, recipe = fit.estimator, get_labelled_recipe(fit.dataset)
    classes, terms = recipe.classes, [*model.terms_.names(recipe.column_labels), tr("Intercept")]
    get_explainer(fit, model.estimate_scores, min(_CLASSES_AT_FULL_EFFORT / len(classes), 1))
    scales = [_build_scale(fit, index) for index in range(len(classes))]
    if model.features == "additive":
        yield Paragraph(describe_additive_terms(model.terms_, recipe))
    if model.method == "vi":
        text = tr(
            "Mean-field VI treats the weights as independent. Its intervals are too narrow where features are "
            "correlated, and up to 1.4 times too wide where they are not. Report those of full VI or Gibbs sampling."
        )
        yield Paragraph(text, "warning")
    explained = yield from build_classifier_blocks(fit, lambda index: build_effect_blocks(fit, scales[index]))

    yield Heading(tr("What moves the odds"))
    help_text = tr("Every other class is compared with this one.")
    default = classes[1 - explained if len(classes) == 2 else _find_default_reference(fit)]
    yield Choice("reference", tr("Reference class"), default, help_text, options=to_options(classes), private=True)
    reference = classes.index(fit.settings["reference"] if fit.settings.get("reference") in classes else default)
    draws, steps, tables = summary.get_summary_draws(model), odds.find_steps(fit), []
    if not model.terms_.is_linear:
        build_table = partial(odds.build_average_odds_table, fit, draws, reference, steps)
        tables.append(compute_once(fit, ("odds", reference), build_table))
    if model.terms_.basis is None:  # the weights of an additive model's waves mean nothing alone
        effects = Effects(summary.to_original_units(model, draws, recipe.centres, recipe.scales), reference)
        tables.append(odds.build_coefficient_table(fit, effects, terms, steps))
        yield odds.describe_clearest_effect(fit, effects, steps) if model.terms_.is_linear else _build_overlap_note()
    if model.features != "additive":
        yield from _build_weight_charts(fit, Effects(draws, reference), terms)
    yield from tables
    yield build_effect_table(fit, scales[explained])
    yield from build_class_table(fit)


def _find_default_reference(fit: Fit) -> int:
    """Return the first class, or the commonest if the first is so rare that it would widen every interval."""
    counts = np.bincount(np.asarray(fit.dataset.y))
    return 0 if 2 * counts[0] >= counts.max() else int(counts.argmax())


def _build_scale(fit: Fit, index: int) -> OutcomeScale:
    recipe = get_labelled_recipe(fit.dataset)
    name = recipe.classes[index]
    predict_draws = partial(fit.estimator.predict_proba_draws, class_index=index)
    return OutcomeScale(
        tr(t"the chance that {quote_text(recipe.label)} is “{name}”"),
        tr(t"Chance of {quote_text(name, 20)}"),
        predict_draws,
        True,
        index,
    )


def _build_overlap_note() -> Paragraph:
    text = tr(
        "These terms are built from standardised columns and overlap, so no one coefficient is a column's effect."
    )
    return Paragraph(text, "aside")


def _build_weight_charts(fit: Fit, weights: Effects, terms: Sequence[str]) -> Iterator[Block]:
    model, recipe = fit.estimator, get_labelled_recipe(fit.dataset)
    term_options = to_options(terms[:_MAX_TERM_OPTIONS])
    yield Choice("weight", tr("Weight to set against its prior"), terms[0], options=term_options, private=True)
    term = terms.index(fit.settings["weight"]) if fit.settings.get("weight") in terms else 0
    scale = _describe_scale(model.features, recipe)
    density_chart = _build_density_chart(weights, term, terms[term], recipe.classes, model.prior_variance_, scale)
    yield Row([_build_interval_chart(weights, terms, recipe.classes, scale), density_chart])


def _describe_scale(features: str, recipe: LabelledRecipe) -> str:
    if features != "linear":
        return tr("at a bump's centre") if features == "radial" else tr("for each sd of a term")
    if not recipe.scale:
        return tr("for each unit")
    if recipe.is_indicator.any():
        return tr("for each sd of a number, or for a category")
    return tr("for each sd of a feature")


def _build_interval_chart(weights: Effects, terms: Sequence[str], classes: Sequence[str], scale: str) -> Chart:
    n_classes, magnitudes = len(weights.classes), np.abs(weights.mean[:, :-1]).max(axis=0)
    top_terms = np.argsort(-magnitudes, kind="stable")[: max(_MAX_INTERVALS // n_classes, 1)]
    traces = []
    for row, c in enumerate(weights.classes):
        x, y = weights.mean[row, top_terms], np.arange(len(top_terms)) + 0.6 * ((row + 0.5) / n_classes - 0.5)
        error_bars = build_error_bars(x, weights.low[row, top_terms], weights.high[row, top_terms])
        marker = {"color": palette.get_colour(c), "symbol": palette.get_shape(c), "size": 9}
        style = {"name": escape_text(classes[c]), "error_x": error_bars, "marker": marker, "hovertemplate": "%{x:.3g}"}
        traces.append(build_scatter_trace(x, y, "markers", **style))
    figure = build_figure(
        traces,
        tr(t"Log odds against {classes[weights.reference]}"),
        height=max(320, 90 + 16 * len(top_terms) * n_classes),
        xaxis={"zeroline": True, "zerolinecolor": palette.GREY, "rangemode": "tozero"},
        yaxis=build_reversed_category_axis([terms[term] for term in top_terms]),
        showlegend=True,
    )
    caption = tr(t"Means and 95% intervals, {scale}.")
    if len(top_terms) < len(magnitudes):
        caption += " " + tr(t"These are the {len(top_terms)} largest of {len(magnitudes):,}.")
    return Chart(tr("Effects side by side"), figure, caption)


def _build_density_chart(
    weights: Effects, term: int, name: str, classes: Sequence[str], prior_variance: float, scale: str
) -> Chart:
    draws, sd = weights.log_odds[:, :, term], summary.compute_difference_sd(prior_variance)
    x = np.linspace(min(-3 * sd, draws.min()), max(3 * sd, draws.max()), 201)
    prior = np.exp(-0.5 * (x / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    traces = [build_scatter_trace(x, prior, name=tr("Prior"), line={"color": palette.GREY, "dash": "dash"})]
    for c, class_draws, dash in zip(weights.classes, draws.T, cycle(_CLASS_DASHES)):
        density, edges = np.histogram(class_draws, bins=24, density=True)
        line = {"color": palette.get_colour(c), "shape": "hv", "dash": dash}
        style = {"name": escape_text(classes[c]), "fill": "tozeroy", "fillcolor": palette.get_colour(c, 0.25)}
        traces.append(build_scatter_trace(np.r_[edges[0], edges], np.r_[0, density, 0], line=line, **style))
    caption = tr(t"Log odds {scale}. Where the posterior is much narrower than the prior, the data has decided.")
    return Chart(tr("Prior against posterior"), build_figure(traces, tr(t"Weight of {name}"), tr("Density")), caption)


def build_prior_blocks(dataset: Dataset, settings: Settings) -> Iterator[Block]:
    """Yield a chart of probability curves drawn from the prior."""
    if settings["basis"] == "additive":
        text = tr("Each column, curve and interaction has a prior variance learnt from the data, times σ² / 4.")
        yield Paragraph(text, "aside")
        return
    x, curves = summary.sample_prior_curves(settings["prior_variance"])
    line = {"color": palette.get_colour(0, 0.5), "width": 1}
    traces = [build_scatter_trace(x, y, line=line, hoverinfo="skip") for y in curves]
    figure = build_figure(
        traces, tr("A standardised feature"), tr("Probability"), height=170, yaxis={"range": [0, 1]}, showlegend=False
    )
    half_width = 1.96 * summary.compute_difference_sd(settings["prior_variance"])
    caption = tr(t"95% of slopes lie within ±{half_width:.2g} log odds for each sd.")
    yield Chart(tr("Curves that the prior expects"), figure, caption)
