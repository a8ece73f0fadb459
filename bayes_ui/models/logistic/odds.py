"""Tables of coefficients and odds ratios, stated for a meaningful step of each column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.effects import find_meaningful_step
from bayes_core.i18n import quote_text, tr
from bayes_core.models.logistic.summary import Effects
from bayes_ui.app.page import Fit
from bayes_ui.models.supervised.controls import list_additive_terms
from bayes_ui.models.supervised.effects import format_number, get_explainer
from bayes_ui.rendering.blocks import Paragraph, Table
from bayes_ui.rendering.number_format import format_intervals


def find_steps(fit: Fit) -> np.ndarray:
    """Return a round step for each column of X, in the user's units. It is 1 for an indicator."""
    recipe, steps = get_labelled_recipe(fit.dataset), np.ones(len(fit.dataset.columns))
    for (feature, columns), categories in zip(recipe.feature_slices.items(), recipe.categories, strict=True):
        if not categories:
            steps[columns.start] = find_meaningful_step(get_explainer(fit).get_training_values(feature))
    return steps


def describe_clearest_effect(fit: Fit, effects: Effects, steps: np.ndarray) -> Paragraph:
    """Describe the odds ratio of a linear model's coefficient with the largest z-score."""
    recipe = get_labelled_recipe(fit.dataset)
    z_scores = np.abs(effects.mean[:, :-1]) / np.maximum(effects.sd[:, :-1], np.finfo(float).eps)
    row, term = np.unravel_index(z_scores.argmax(), z_scores.shape)
    if effects.low[row, term] <= 0 <= effects.high[row, term]:
        text = tr("No feature has a clear effect by itself: even the clearest one's 95% interval includes no effect.")
        return Paragraph(text)
    ratios, label = effects.compute_odds_ratios(np.append(steps, 1))[:, row, term, None], recipe.column_labels[term]
    cause = (
        quote_text(label)
        if recipe.is_indicator[term]
        else tr(t"{format_number(steps[term])} more of {quote_text(label)}")
    )
    if np.isnan(ratios).any():
        return Paragraph(tr(t"The clearest effect is of {cause}, which all but decides the class."))
    (ratio,), (low,), (high,) = format_intervals(*ratios)
    name, reference = quote_text(recipe.classes[effects.classes[row]]), quote_text(recipe.classes[effects.reference])
    text = tr(
        t"The clearest effect: all else equal, {cause} goes with {ratio} times the odds of {name} against {reference} "
        t"(95% interval {low} to {high})."
    )
    return Paragraph(text)


def build_coefficient_table(fit: Fit, effects: Effects, terms: Sequence[str], steps: np.ndarray) -> Table:
    """Return a row for each class and term. Only a linear model's terms have odds ratios."""
    classes, is_linear = get_labelled_recipe(fit.dataset).classes, fit.estimator.terms_.is_linear
    frame = _build_frame(effects, terms, classes)
    frame[tr("Coefficient")], frame[tr("Sd")] = effects.mean.ravel(), effects.sd.ravel()
    frame["2.5%"], frame["97.5%"] = effects.low.ravel(), effects.high.ravel()
    unit = tr("one unit of the feature, in your own units") if is_linear else tr("one unit of the term")
    caption = tr(
        t"A coefficient is the posterior mean change in log odds against “{classes[effects.reference]}” for {unit}. "
        t"The intercept is the log odds when every feature is zero."
    )
    if is_linear:
        caption += " " + _add_odds_ratios(frame, effects, np.append(steps, np.nan), np.append(steps, np.nan))
        if any(len(driver.features) > 1 for driver in get_explainer(fit).drivers):
            caption += " " + tr("Columns that are ranked as a group share one effect, so do not read their rows alone.")
    frame[tr("Chance above 0")] = effects.probability_positive.ravel()
    return Table(tr("Coefficients and odds ratios") if is_linear else tr("Coefficients"), frame, caption)


def build_average_odds_table(fit: Fit, draws: np.ndarray, reference: int, steps: np.ndarray) -> Table:
    """Return each column's odds ratio, averaged on the log scale over the training rows, for a non-linear model."""
    recipe, explainer, terms = get_labelled_recipe(fit.dataset), get_explainer(fit), fit.estimator.terms_
    (curved, pairs), is_indicator = list_additive_terms(terms, recipe), recipe.is_indicator
    columns, contrasts, modifiers = [], [], []
    for group in [driver.features for driver in explainer.drivers]:
        own_value = [tr("its own value")] if set(group) & set(curved) else []
        names = dict.fromkeys(other for pair in pairs for own, other in (pair, pair[::-1]) if own in group)
        for column, (low, high) in explainer.iterate_steps(group[0], steps):
            columns.append(column)
            modifiers.append(", ".join([*([] if is_indicator[column] else own_value), *names]))
            contrasts.append((terms.build_design(high) - terms.build_design(low)).mean(axis=0))
    effects = Effects(draws @ np.transpose(contrasts), reference)
    labels = recipe.column_labels
    frame = _build_frame(effects, [labels[column] for column in columns], recipe.classes)
    if len(effects.classes) == 1:  # the caption names the classes, which leaves room for the last column
        frame = frame[[tr("Feature")]].copy()
    caption = _add_odds_ratios(frame, effects, steps[columns], np.ones(len(columns)))
    if terms.basis:
        frame[tr("Varies with")] = modifiers * len(effects.classes)
    caption += " " + tr("Where a curve or an interaction makes it vary, it is the average over the training rows.")
    if any(len(driver.features) > 1 for driver in explainer.drivers):
        caption += " " + tr("The first column of a group stands for all of it.")
    if len(effects.classes) == 1:
        name, other = (quote_text(recipe.classes[index]) for index in (effects.classes[0], reference))
        caption = tr(t"The odds of {name} against {other}.") + " " + caption
    return Table(tr("Odds ratios"), frame, caption)


def _build_frame(effects: Effects, terms: Sequence[str], classes: Sequence[str]) -> pd.DataFrame:
    names = [classes[c] for c in effects.classes for _ in terms]
    features = list(terms) * len(effects.classes)
    return pd.DataFrame({tr("Class"): names, tr("Against"): classes[effects.reference], tr("Feature"): features})


def _add_odds_ratios(frame: pd.DataFrame, effects: Effects, steps: np.ndarray, multipliers: np.ndarray) -> str:
    """Append the columns of `steps`, and of the odds ratios of `multipliers` × `effects`. Return their caption."""
    frame[tr("Step")] = ["" if np.isnan(step) else format_number(step) for step in steps] * len(effects.classes)
    ratios = effects.compute_odds_ratios(multipliers)
    for header, values in zip((tr("Odds ratio"), tr("Odds ratio 2.5%"), tr("Odds ratio 97.5%")), ratios, strict=True):
        frame[header] = values.ravel()
    caption = tr("An odds ratio is for a rise of one step in your own units, or for a category, all else equal.")
    if np.isnan(ratios[..., ~np.isnan(steps)]).any():
        caption += " " + tr("It is blank beyond a million to one.")
    return caption
