"""The sections of Results that the classifiers share: held-out performance, drivers and decisions."""

from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np
import pandas as pd

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.classification import (
    Evaluation,
    compute_wilson_interval,
    count_confusion,
    evaluate_classifier,
)
from bayes_core.evaluation.decisions import RARE_SHARE, Ranking, find_class_of_interest
from bayes_core.evaluation.leakage import reveals_class
from bayes_core.i18n import format_quoted_list, quote_text, tr
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, to_options
from bayes_ui.models.classification import charts
from bayes_ui.models.classification.decisions import Threshold, build_decision_blocks
from bayes_ui.models.supervised.cache import compute_once
from bayes_ui.models.supervised.effects import get_explainer
from bayes_ui.rendering.blocks import Block, Button, Heading, Metrics, Notice, Paragraph, Row, Table

_TOP_SHARE = 0.1
_MAX_LEAK_ROWS, _MAX_LEAK_DRIVERS = 5_000, 3


def build_classifier_blocks(fit: Fit, build_effects: Callable[[int], Iterator[Block]]) -> Generator[Block, None, int]:
    """Yield the held-out performance, `build_effects` of one class, and the decisions. Return that class's index."""
    assert fit.dataset.y is not None
    recipe, index = get_labelled_recipe(fit.dataset), find_class_of_interest(fit.dataset.y)
    result, ranking, names = _get_evaluation(fit), None, recipe.classes
    if result and len(names) == 2 and fit.dataset.source.content is not None:
        yield from _warn_of_leak(fit)
    yield Heading(tr(t"Predicting {quote_text(recipe.label)} on rows that the fit never saw"))
    if result:
        if len(names) == 2 and result.roc_curves:
            ranking = Ranking.from_scores(result.labels == index, result.scores[:, index])
        yield from _build_performance(result, ranking, names, index)
    else:
        reason = tr("No rows are held out, so there is no fair test of this fit.")
        yield Paragraph(reason + " " + tr("It needs “Hold out a fifth”, and a class with five rows or more."), "info")
    if len(names) > 2:
        yield Choice("explained", tr("Class to explain"), names[index], options=to_options(names), private=True)
        index = names.index(fit.settings["explained"]) if fit.settings.get("explained") in names else index
    yield from build_effects(index)
    if result and ranking:
        yield from build_decision_blocks(fit, result, ranking)
    return index


def build_class_table(fit: Fit) -> Iterator[Table]:
    """Yield the held-out rows by class at the chosen threshold, if there are any."""
    if (result := _get_evaluation(fit)) is None:
        return
    names, confusion = get_labelled_recipe(fit.dataset).classes, result.confusion_matrix
    if len(names) == 2:
        confusion = count_confusion(result.labels, Threshold(fit).predict(result.scores), 2)
    support = confusion.sum(axis=1)
    with np.errstate(invalid="ignore"):
        recall, precision = np.diag(confusion) / support, np.diag(confusion) / confusion.sum(axis=0)
    columns = {tr("True class"): names, tr("Rows"): support, tr("Recall"): recall, tr("Precision"): precision}
    columns |= {tr(t"Predicted {name}"): column for name, column in zip(names, confusion.T, strict=True)}
    caption = tr(
        "Recall is the share of a class that is found. Precision is the share of its predictions that are right."
    )
    if len(names) == 2 and (threshold := Threshold(fit)).value != threshold.neutral_value:
        caption += f" {threshold.control.label}: {threshold.value:g}."
    yield Table(tr("Held-out rows by class"), pd.DataFrame(columns), caption)


def _get_evaluation(fit: Fit) -> Evaluation | None:
    y, held_out = fit.dataset.y, fit.dataset.held_out
    if y is None or not held_out.any():
        return None
    arguments = y[held_out], y[~held_out], find_class_of_interest(y)
    return compute_once(
        fit, "evaluation", lambda: evaluate_classifier(fit.estimator, fit.dataset.X[held_out], *arguments)
    )


def _warn_of_leak(fit: Fit) -> Iterator[Notice]:
    dataset, recipe = fit.dataset, get_labelled_recipe(fit.dataset)
    assert dataset.y is not None
    rows = fit.fitted_rows[select_evenly_spaced(len(fit.fitted_rows), _MAX_LEAK_ROWS)]
    X, is_positive = dataset.X[rows], dataset.y[rows] == 1
    leaks = [
        feature
        for driver in get_explainer(fit).drivers[:_MAX_LEAK_DRIVERS]
        for feature in driver.features
        if reveals_class(
            recipe.decode_feature(feature, X), is_positive, bool(recipe.categories[recipe.features.index(feature)])
        )
    ]
    if leaks and (others := tuple(feature for feature in recipe.features if feature not in leaks)):
        text = tr(
            t"{quote_text(recipe.label)} can be read almost perfectly from {format_quoted_list(leaks)}. "
            t"Leave out a column that is known only after the outcome."
        )
        yield Notice(Paragraph(text, "warning"), [Button(tr("Fit without that"), {"features": others})])


def _build_performance(
    result: Evaluation, ranking: Ranking | None, names: Sequence[str], index: int
) -> Iterator[Block]:
    values = {}
    if areas := [curve.auc for curve in result.roc_curves]:
        values[tr("Area under ROC") if len(areas) == 1 else tr("Mean area under ROC")] = f"{np.mean(areas):.3f}"
    if ranking and ranking.prevalence < RARE_SHARE:
        values[tr("Average precision")] = f"{ranking.average_precision:.3f}"
        values[tr("Found in the top tenth")] = f"{ranking.compute_gain(_TOP_SHARE):.0%}"
        remarks = _describe_ranking(result, ranking, names[index], index)
    else:
        accuracies = {tr("Accuracy"): result.accuracy, tr("Majority baseline"): result.baseline_accuracy}
        values = {label: f"{value:.1%}" for label, value in accuracies.items()} | values
        remarks = _describe_accuracy(result, names)
    yield Metrics(values | ({} if result.log_loss is None else {tr("Log loss"): f"{result.log_loss:.3f}"}))
    yield from remarks
    if untested := [name for name, row in zip(names, result.confusion_matrix, strict=True) if not row.any()]:
        yield Paragraph(tr(t"Too few rows to hold any out, so not tested: {format_quoted_list(untested)}."), "aside")
    row = [] if ranking else [charts.build_confusion_chart(result.confusion_matrix, names)]
    row += [charts.build_roc_chart(result.roc_curves, names)] if result.roc_curves else []
    row += [charts.build_precision_chart(ranking, names[index], index)] if ranking else []
    row += [charts.build_calibration_chart(result.calibration, names, index)] if result.calibration else []
    yield Row(row)


def _describe_ranking(result: Evaluation, ranking: Ranking, name: str, index: int) -> Iterator[Paragraph]:
    gain, count = ranking.compute_gain(_TOP_SHARE), int(ranking.found[-1])
    text = tr(
        t"Only {ranking.prevalence:.1%} of the rows are {quote_text(name)}, so the ranking matters more than accuracy. "
        t"The tenth of the rows that it ranks highest holds {gain:.0%} of them, against 10% by chance."
    )
    if result.calibration is not None:
        text += " " + tr(
            t"Its probabilities expect {result.scores[:, index].sum():,.0f} of them, and there are {count:,}."
        )
    yield Paragraph(text)
    # The variance of the AUC of a random ranking, from the Mann-Whitney test.
    others = int(ranking.flagged[-1]) - count
    if result.roc_curves[0].auc - 0.5 <= 1.96 * np.sqrt((count + others + 1) / (12 * count * others)):
        yield Paragraph(tr("On these rows, its ranking is not clearly better than chance."), "warning")


def _describe_accuracy(result: Evaluation, names: Sequence[str]) -> Iterator[Paragraph]:
    n_correct, n_rows = np.trace(result.confusion_matrix), result.confusion_matrix.sum()
    low, high = compute_wilson_interval(n_correct, n_rows)
    text = tr(
        t"It gets {n_correct:,} of {n_rows:,} held-out rows right (95% interval {low:.0%} to {high:.0%}). "
        t"Always answering “{names[result.majority_class]}”, the commonest class, gets {result.baseline_accuracy:.0%}."
    )
    if result.baseline_log_loss is not None:
        text += " " + tr(t"A lower log loss is better: the class shares alone give {result.baseline_log_loss:.3f}.")
    yield Paragraph(text)
    if low <= result.baseline_accuracy:
        yield Paragraph(tr("On these rows, its accuracy is not clearly better than the majority baseline."), "warning")
