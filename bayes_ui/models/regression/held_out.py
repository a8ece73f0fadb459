"""The Results section on held-out rows, and the notices of failed predictive checks."""

from collections.abc import Iterator

import numpy as np

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.data.columns import get_logged_column
from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.errors import READ_OPTIONS
from bayes_core.evaluation.classification import compute_wilson_interval
from bayes_core.evaluation.regression import RegressionEvaluation, evaluate_regressor
from bayes_core.i18n import quote_text, tr
from bayes_core.predictive import judge_check
from bayes_ui.app.page import Fit
from bayes_ui.app.plan import get_fitted_data
from bayes_ui.models.supervised.cache import compute_once
from bayes_ui.models.supervised.effects import format_number
from bayes_ui.models.supervised.traces import build_scatter_trace
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Button, Chart, Heading, Metrics, Notice, Paragraph, Row
from bayes_ui.rendering.charts import build_figure

_MAX_EVALUATED_ROWS, _MAX_POINTS, _MAX_INTERVALS = 20_000, 1_500, 80
_MIN_TESTED_ROWS = 20  # fewer cannot show that a model beats the baseline
_NOMINAL_COVERAGE, _MAX_NOTICES = 0.95, 2


def build_held_out_blocks(fit: Fit) -> Iterator[Block]:
    """Yield the metrics, sentences and charts of `fit` on the dataset's held-out rows."""
    yield Heading(tr("On rows that the fit never saw"))
    if not fit.dataset.held_out.any():
        reason = tr("No rows are held out, so there is no fair test of this fit.")
        yield Paragraph(reason + " " + tr("It needs “Hold out a fifth”, and five rows or more."), "info")
        return
    result, label = compute_once(fit, "evaluation", lambda: _evaluate(fit)), get_labelled_recipe(fit.dataset).label
    title = tr("Deviance explained") if result.is_count else tr("Variance explained (R²)")
    metrics = {
        title: f"{result.explained_share:z.0%}".replace("-", "−").replace("nan%", "–"),
        tr("Average error"): format_number(result.mean_absolute_error, 3),
        tr("Baseline's error"): format_number(result.baseline_error, 3),
        tr("Inside the 95% interval"): f"{result.is_covered.mean():.0%}",
    }
    yield Metrics(metrics)
    yield from _build_remarks(fit, result)
    yield Row([_build_prediction_chart(result, label), _build_interval_chart(result, label)])


def _evaluate(fit: Fit) -> RegressionEvaluation:
    (X, y), (X_train, y_train) = fit.dataset.testing, fit.dataset.training
    assert y is not None and y_train is not None
    rows = select_evenly_spaced(len(y), _MAX_EVALUATED_ROWS)
    baseline = np.full(len(rows), y_train.mean())
    if get_labelled_recipe(fit.dataset).exposure:
        baseline *= X[rows, -1] / X_train[:, -1].mean()
    return evaluate_regressor(fit.estimator, X[rows], y[rows], baseline)


def _build_remarks(fit: Fit, result: RegressionEvaluation) -> Iterator[Paragraph]:
    recipe, n_rows = get_labelled_recipe(fit.dataset), len(result.actual)
    error, baseline_error = (format_number(value, 3) for value in (result.mean_absolute_error, result.baseline_error))
    baseline = tr("one rate for every row") if recipe.exposure else tr("the mean for every row")
    yield Paragraph(
        tr(
            t"On {n_rows:,} held-out rows, it misses {quote_text(recipe.label)} by {error} on average. "
            t"The baseline, {baseline}, misses by {baseline_error}."
        )
    )
    if n_rows < _MIN_TESTED_ROWS:
        yield Paragraph(tr("With so few held-out rows, these figures are rough."), "aside")
    elif not result.beats_baseline:
        yield Paragraph(tr("On these rows, it does not predict clearly better than the baseline."), "warning")
    if compute_wilson_interval(int(result.is_covered.sum()), n_rows)[1] < _NOMINAL_COVERAGE - 0.01:
        yield Paragraph(
            tr("Its 95% intervals hold clearly fewer than 95% of these rows: they are too narrow."), "warning"
        )


def _build_prediction_chart(result: RegressionEvaluation, label: str) -> Chart:
    rows = select_evenly_spaced(len(result.actual), _MAX_POINTS)
    x, y = result.predicted[rows], result.actual[rows]
    ends, line = np.array([x.min(), x.max()]), {"color": palette.GREY, "dash": "dot", "width": 1.5}
    marker = {"color": palette.get_colour(0, 0.8 if len(rows) < 200 else 0.4), "size": 7 if len(rows) < 200 else 5}
    hover = tr("Predicted %{x:,.4~g}, actual %{y:,.4~g}") + "<extra></extra>"
    points = build_scatter_trace(x, y, "markers", marker=marker, hovertemplate=hover)
    diagonal = build_scatter_trace(ends, ends, line=line, hoverinfo="skip")
    figure = build_figure([points, diagonal], tr("Predicted"), label, height=280, showlegend=False)
    return Chart(tr("Predicted against actual"), figure, tr("A perfect prediction lies on the dotted line."))


def _build_interval_chart(result: RegressionEvaluation, label: str) -> Chart:
    rows = np.argsort(result.predicted)[select_evenly_spaced(len(result.actual), _MAX_INTERVALS)]
    x, (low, high), is_covered = np.arange(1, len(rows) + 1), result.intervals[rows].T, result.is_covered[rows]
    bars = {"type": "bar", "x": x.tolist(), "base": low.tolist(), "y": (high - low).tolist(), "hoverinfo": "skip"}
    traces = [bars | {"marker": {"color": palette.get_colour(0, 0.25)}, "name": tr("95% interval")}]
    for name, mask, colour, symbol in (tr("Inside"), is_covered, 0, "circle"), (tr("Outside"), ~is_covered, 4, "x"):
        marker = {"color": palette.get_colour(colour), "symbol": symbol, "size": 6}
        style = {"name": name, "marker": marker, "hovertemplate": "%{y:,.4~g}<extra></extra>"}
        traces.append(build_scatter_trace(x[mask], result.actual[rows][mask], "markers", **style))
    figure = build_figure(traces, tr("Rows, by prediction"), label, height=280, xaxis={"showticklabels": False})
    caption = tr("If the intervals are honest, about 1 row in 20 falls outside.")
    if len(rows) < len(result.actual):
        caption += " " + tr(t"These are {len(rows)} of the rows.")
    return Chart(tr("Prediction intervals"), figure, caption)


def build_misfit_notices(fit: Fit) -> list[Notice]:
    """Return the failed predictive checks that a setting can address, each with a button that applies the setting."""
    model, columns = fit.estimator, fit.dataset.columns
    checks = compute_once(
        fit, "checks", lambda: model.run_predictive_checks(*get_fitted_data(fit), columns, np.random.default_rng(0))
    )
    excesses = {c.statistic for c in checks if not judge_check(c).healthy and c.observed > np.nanmedian(c.replicated)}
    notices = []
    for titles, is_available, text, button in _list_remedies(fit):
        if is_available and excesses.intersection(titles):
            notices.append(Notice(Paragraph(text, "warning"), [button]))
            if "label" in button.settings:  # another outcome changes every other check
                break
    return notices[:_MAX_NOTICES]


def _list_remedies(fit: Fit) -> Iterator[tuple[tuple[str, ...], bool, str, Button]]:
    """Yield the titles of the checks that each remedy addresses, whether it applies, its reason and its button."""
    model, recipe, source, y = fit.estimator, get_labelled_recipe(fit.dataset), fit.dataset.source, fit.dataset.y
    assert y is not None
    label, is_linear = quote_text(recipe.label), model.outcome == "number"
    is_logged = bool(get_logged_column(source.schema, recipe.label))
    logs = tuple(dict.fromkeys((*source.read_options.get("logs", ()), recipe.label)))
    log_settings = {READ_OPTIONS: {"logs": logs}, "label": f"log({recipe.label})", "features": recipe.features}
    yield (
        (tr("Errors of high predictions against low ones"), tr("Skew of the errors")),
        is_linear and source.content is not None and not is_logged and bool(y.min() > 0),
        tr(t"The errors are lopsided or grow with {label}, so the intervals are off. Its logarithm may fit better."),
        Button(tr("Predict its logarithm"), log_settings | {"ask_outcome": False}),
    )
    yield (
        (tr("Curve left in the errors"), tr("Interaction left in the errors")),
        (model.features, model.flexibility) != ("additive", "interactions"),
        tr("The errors show a curve or an interaction that this shape misses."),
        Button(tr("Find curves from the data"), {"basis": "additive", "flexibility": "interactions"}),
    )
    methods = tuple(method for method in fit.settings.get("methods", ()) if method != "exact") or ("gibbs",)
    yield (
        (tr("Largest errors against typical ones"),),
        is_linear and model.noise == "gaussian",
        tr("A few rows lie much further from the fit than Gaussian errors allow, and they pull it towards them."),
        Button(tr("Use Student-t errors"), {"errors": "student-t", "methods": methods}),
    )
    yield (
        (tr("Spread around the predictions"),),
        not is_linear and model.family == "poisson",
        tr("The counts vary more than a Poisson allows, so every interval here is too narrow."),
        Button(tr("Use the negative binomial"), {"family": "negative-binomial"}),
    )
