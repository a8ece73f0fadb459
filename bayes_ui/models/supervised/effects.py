"""The Results section on what drives the outcome: sentences, importance, effect curves and their table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd

from bayes_core.data.labelled import get_labelled_recipe
from bayes_core.evaluation.effects import Driver, Effect, Explainer, PredictDraws, ScoreRows, summarize_draws
from bayes_core.i18n import format_list, format_quoted_list, quote_text, tr
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Choice, to_options
from bayes_ui.models.supervised.cache import compute_once
from bayes_ui.models.supervised.traces import build_error_bars, build_scatter_trace
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Heading, Paragraph, Row, Table
from bayes_ui.rendering.charts import build_figure
from bayes_ui.rendering.labelled_charts import build_reversed_category_axis, get_run_rgba

_N_SENTENCES, _N_CHARTS, _CHARTS_PER_ROW, _MAX_BARS, _MAX_TABULATED, _MAX_NAMED_GROUPS = 3, 6, 3, 12, 40, 6


@dataclass(frozen=True)
class OutcomeScale:
    """The quantity in which effects are stated.

    Attributes
    ----------
    noun : str
        For sentences, such as "the chance that “churn” is “yes”". It also identifies cached effects.
    axis_title : str
    predict_draws : callable
        Maps X to draws of the quantity, shape (n_draws, n_rows). About 200 draws are enough; one gives no intervals.
    is_probability : bool
    colour : int
        An index into the palette.
    """

    noun: str
    axis_title: str
    predict_draws: PredictDraws
    is_probability: bool = False
    colour: int = 0

    def format_value(self, value: float) -> str:
        if self.is_probability:
            return f"{value:.0%}" if 0.095 <= value <= 0.905 or value in (0, 1) else f"{value:.1%}"
        return format_number(value, 3)


def format_number(value: float, digits: int = 6) -> str:
    """Return `value` with thousands separators and at most `digits` significant digits, or all whole digits."""
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z,.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text


def get_explainer(fit: Fit, score_rows: ScoreRows | None = None, effort: float = 1.0) -> Explainer:
    """Return the explainer of `fit`, which the first call creates. `score_rows` defaults to `held_out_scores`."""
    score_rows = score_rows or fit.estimator.held_out_scores
    return compute_once(fit, "explainer", lambda: Explainer(fit.dataset, score_rows, effort))


def build_effect_blocks(
    fit: Fit, scale: OutcomeScale, score_rows: ScoreRows | None = None, loss: str = ""
) -> Iterator[Block]:
    """Yield the heading, sentences and charts. `loss` names the negative of `score_rows`, by default the log loss."""
    recipe, drivers = get_labelled_recipe(fit.dataset), get_explainer(fit, score_rows).drivers
    get_effect = _bind_effects(fit, scale)
    yield Heading(tr(t"What drives {quote_text(recipe.label)}"))
    clear = [driver for driver in drivers if driver.is_clear][:_N_SENTENCES]
    if not clear:
        yield Paragraph(
            tr("No column clearly improves the predictions, so read the effects below as tentative."), "info"
        )
    for rank, driver in enumerate(clear):
        yield Paragraph(_describe_driver(rank, driver, get_effect(driver.features[0]), scale))
    if groups := [" + ".join(map(quote_text, each.features)) for each in drivers if len(each.features) > 1]:
        text = tr(
            t"Columns that carry nearly the same information are ranked as a group, and move together in the charts: "
            t"{format_list(groups, _MAX_NAMED_GROUPS)}."
        )
        yield Paragraph(text, "aside")
    if len(drivers) > 1:
        yield _build_importance_chart(drivers, loss or tr("log loss"), bool(fit.dataset.held_out.any()))

    effects = [get_effect(driver.features[0]) for driver in drivers[:_N_CHARTS]]
    value_range = _compute_range(effects, scale)
    for row in batched(effects, 2 if len(effects) == 4 else _CHARTS_PER_ROW, strict=False):
        yield Row([_build_effect_chart(effect, scale, value_range) for effect in row])
    caption = tr("Each chart sets one column to a value in every row, and averages the predictions.")
    if len(effects[0].draws) > 1:
        caption += " " + tr("Bands and bars are 95% intervals.")
    yield Paragraph(caption + " " + tr("These are associations, which need not be causes."), "aside")
    charted = {effect.feature for effect in effects}
    if others := [feature for driver in drivers for feature in driver.features if feature not in charted]:
        options = {"": tr("Choose a column"), **to_options(others)}
        yield Choice("effect", tr("Effect of another column"), "", options=options, private=True)
        if (feature := fit.settings.get("effect")) in others:
            effect = get_effect(feature)
            yield _build_effect_chart(effect, scale, _compute_range([*effects, effect], scale))


def build_effect_table(fit: Fit, scale: OutcomeScale, score_rows: ScoreRows | None = None) -> Table:
    """Return each driver's importance, and the change of the prediction between two of its values."""
    drivers, get_effect, rows = get_explainer(fit, score_rows).drivers, _bind_effects(fit, scale), []
    for driver in drivers[:_MAX_TABULATED]:
        effect = get_effect(driver.features[0])
        first, second = (_format_level(effect, index) for index in effect.contrast)
        row = {tr("Column"): ", ".join(driver.features), tr("Importance"): driver.importance.value}
        row |= {tr("Standard error"): driver.importance.error, tr("From"): first, tr("To"): second}
        change = summarize_draws(effect.change_draws) * (100 if scale.is_probability else 1)
        headers = [tr("Change"), "2.5%", "97.5%"] if len(effect.draws) > 1 else [tr("Change")]
        rows.append(row | dict(zip(headers, change, strict=False)))
    noun = tr(t"{scale.noun}, in percentage points,") if scale.is_probability else scale.noun
    caption = tr(t"The change in {noun} from a low to a high value, or from the commonest category to another.")
    if len(drivers) > _MAX_TABULATED:
        caption += " " + tr(t"These are the {_MAX_TABULATED} most important of {len(drivers):,}.")
    return Table(tr("Effects by importance"), pd.DataFrame(rows), caption)


def _bind_effects(fit: Fit, scale: OutcomeScale) -> Callable[[str], Effect]:
    compute_effect = get_explainer(fit).compute_effect
    return lambda name: compute_once(fit, (scale.noun, name), lambda: compute_effect(name, scale.predict_draws))


def _format_level(effect: Effect, index: int) -> str:
    return (
        effect.categories[index]
        if effect.categories
        else format_number(effect.values[index], _count_digits(effect.values))
    )


def _count_digits(values: np.ndarray) -> int:
    """Return the significant digits that resolve about a hundredth of the range of `values`."""
    return 3 + int(np.log10(max(np.abs(values).max() / (np.ptp(values) or 1), 1)))


def _describe_driver(rank: int, driver: Driver, effect: Effect, scale: OutcomeScale) -> str:
    name, means = quote_text(effect.feature), effect.draws.mean(axis=0)
    if len(driver.features) > 1:
        name = tr(t"{name} (with {format_quoted_list(driver.features[1:], 2)})")
    lead = (tr(t"{name} matters most"), tr(t"{name} comes second"), tr(t"{name} comes third"))[rank]
    turn = effect.find_turning_point()
    indices = effect.contrast if turn is None else (0, turn, len(means) - 1)
    levels = [_format_level(effect, index) for index in indices]
    first, second, *third = (scale.format_value(means[index]) for index in indices)
    if effect.categories or len(means) <= 2:
        levels = list(map(quote_text, levels)) if effect.categories else levels
        return tr(
            t"{lead}: where it is {levels[1]} instead of {levels[0]}, {scale.noun} is {second} instead of {first}."
        )
    if third:
        return tr(
            t"{lead}: {scale.noun} goes from {first} at {levels[0]} to {second} at {levels[1]}, "
            t"then turns to {third[0]} at {levels[2]}."
        )
    return tr(t"{lead}: as it rises from {levels[0]} to {levels[1]}, {scale.noun} goes from {first} to {second}.")


def _build_importance_chart(drivers: Sequence[Driver], loss: str, is_held_out: bool) -> Chart:
    shown = drivers[:_MAX_BARS]
    values, errors = np.array([(driver.importance.value, driver.importance.error) for driver in shown]).T
    errors = 1.96 * np.nan_to_num(errors, posinf=0)
    colours = [get_run_rgba(0, 0.55) if driver.is_clear else palette.to_rgba(palette.GREY, 0.4) for driver in shown]
    bars: dict[str, Any] = {"type": "bar", "orientation": "h", "y": np.arange(len(shown)), "marker": {"color": colours}}
    bars |= {"error_x": build_error_bars(values, values - errors, values + errors) | {"color": palette.GREY}}
    bars |= {"x": values.tolist(), "hovertemplate": "%{x:.3g}<extra></extra>", "opacity": 1}
    yaxis = build_reversed_category_axis([" + ".join(driver.features) for driver in shown])
    x_title = tr(t"Rise in {loss} when the column is shuffled")
    figure = build_figure([bars], x_title, height=70 + 22 * len(shown), yaxis=yaxis, xaxis={"zeroline": True})
    caption = tr("On held-out rows, with 95% intervals.") if is_held_out else tr("On the training rows, so optimistic.")
    caption += " " + tr("Grey bars are not clearly above zero.")
    if len(shown) < len(drivers):
        caption += " " + tr(t"These are the first {len(shown)} of {len(drivers):,}.")
    return Chart(tr("Importance"), figure, caption)


def _compute_range(effects: Sequence[Effect], scale: OutcomeScale) -> list[float]:
    """Return one range for all charts, so that the sizes of effects can be compared."""
    bounds = np.hstack([summarize_draws(effect.draws) for effect in effects])
    low, high = 0.0 if scale.is_probability else bounds.min(), bounds.max()
    padding = 0.04 * (high - low) or 0.5
    return [float(low - padding), float(high + padding)]


def _build_effect_chart(effect: Effect, scale: OutcomeScale, value_range: list[float]) -> Chart:
    (mean, low, high), colour = summarize_draws(effect.draws), palette.get_colour(scale.colour)
    axis: dict[str, Any] = {"range": value_range} | (
        {"tickformat": ".3~%", "nticks": 6} if scale.is_probability else {}
    )
    number = ".1%" if scale.is_probability else ",.4~g"
    if effect.categories:
        style = {"error_x": build_error_bars(mean, low, high), "hovertemplate": f"%{{x:{number}}}<extra></extra>"}
        trace = build_scatter_trace(mean, effect.values, "markers", marker={"color": colour, "size": 9}, **style)
        yaxis, height = build_reversed_category_axis(effect.categories), max(220, 60 + 16 * len(mean))
        figure = build_figure([trace], scale.axis_title, height=height, xaxis=axis | {"showgrid": True}, yaxis=yaxis)
        return Chart(effect.feature, figure)
    hover = f"%{{x:,}}: %{{y:{number}}}<extra></extra>"
    line = build_scatter_trace(effect.values, mean, line={"color": colour}, hovertemplate=hover)
    xaxis = {"tickvals": effect.values.tolist()} if len(mean) <= 5 else {}
    if len(mean) <= 2:
        traces = [line | {"mode": "markers", "marker": {"size": 9}, "error_y": build_error_bars(mean, low, high)}]
    else:
        band = build_scatter_trace(np.r_[effect.values, effect.values[::-1]], np.r_[low, high[::-1]], "none")
        traces = [
            band | {"fill": "toself", "fillcolor": palette.get_colour(scale.colour, 0.22), "hoverinfo": "skip"},
            line,
        ]
    figure = build_figure(traces, "", scale.axis_title, height=220, xaxis=xaxis, yaxis=axis, showlegend=False)
    return Chart(effect.feature, figure)
