"""Charts of a partial or complete grid search."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayes_core.evaluation.grid_search import GridSearchResult, format_parameter
from bayes_core.i18n import tr
from bayes_ui.diagnostics.lines import build_reference_line
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Chart, Paragraph, Table
from bayes_ui.rendering.charts import build_figure
from bayes_ui.rendering.labelled_charts import build_category_axis, build_heatmap


def build_grid_search_blocks(result: GridSearchResult, labels: Mapping[str, str]) -> Iterator[Block]:
    """Yield a curve for one parameter, a heatmap for two or a table for more. `labels` maps parameters to labels."""
    names = [labels.get(name, name) for name in result.grid]
    if result.finished:
        symbols = {name: label.split()[-1].strip("()") for name, label in labels.items()}  # "Topics to fit (K)" is K
        has_passed = result.best_index is not None and not result.trials[result.best_index].assessment.objection
        yield Paragraph(result.explain(symbols), "good" if has_passed else "warning")
    else:
        yield Paragraph(tr(t"{len(result.trials)} of {result.size} fits have finished."), "aside")
    title = tr(t"Score on held-out rows: mean {result.estimator.score_name}")
    if len(names) == 1:
        hint = tr("Higher is better. Each bar is one standard error of the gap to the highest score, taken row by row.")
        yield Chart(title, _build_score_curve(result, names[0]), hint)
    elif len(names) == 2:
        yield Chart(title, _build_score_heatmap(result, names), tr("Higher is better. The ring marks the choice."))
    else:
        yield Table(title, result.scores.rename(columns=dict(labels)))
    if result.metric_names and len(names) <= 2:
        table = result.scores[[*result.grid, "score", *result.metric_names, "note"]]
        headings = {**labels, "score": tr("Held-out score"), "note": tr("Why not")}
        yield Table(tr("Each choice"), table.rename(columns=headings))
    for error in dict.fromkeys(trial.error_message for trial in result.trials.values() if trial.error_message):
        yield Paragraph(tr(t"Some settings could not be scored. {error}"), "aside")


def _build_score_curve(result: GridSearchResult, name: str) -> dict[str, Any]:
    (values,) = result.grid.values()
    cells = [(index,) for index in range(len(values))]
    means, shortfalls = result.means, result.shortfalls
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": tr("Score"),
        "x": list(range(len(values))),
        "y": [means[cell].value if cell in means else None for cell in cells],
        "error_y": {
            "array": [
                shortfalls[cell].error if cell in means and cell != result.max_score_index else 0 for cell in cells
            ]
        },
        "line": {"color": palette.get_run_colour(0)},
        "hovertemplate": "%{y:.4g}<extra></extra>",
    }
    traces = [curve]
    if result.finished and result.best_index is not None:
        traces.append(_build_selection_marker(result.best_index[0], means[result.best_index].value, size=22))
    shapes = [] if result.max_score_index is None else [build_reference_line(means[result.max_score_index].value)]
    xaxis = build_category_axis([format_parameter(value) for value in values])
    return build_figure(traces, name, tr("Score"), height=280, xaxis=xaxis, shapes=shapes, showlegend=True)


def _build_score_heatmap(result: GridSearchResult, names: list[str]) -> dict[str, Any]:
    x_labels, y_labels = ([format_parameter(value) for value in values] for values in result.grid.values())
    scores = np.full((len(y_labels), len(x_labels)), np.nan)
    for (column, row), mean in result.means.items():
        scores[row, column] = mean.value
    texts = [["" if np.isnan(score) else f"{score:#.3g}" for score in row] for row in scores]
    traces = build_heatmap(scores, texts, "%{z:.4g}")
    if result.finished and result.best_index is not None:
        traces.append(_build_selection_marker(result.best_index[0], result.best_index[1], size=44))
    xaxis, yaxis = build_category_axis(x_labels), build_category_axis(y_labels)
    return build_figure(traces, names[0], names[1], height=360, xaxis=xaxis, yaxis=yaxis, showlegend=False)


def _build_selection_marker(x: float, y: float, size: int) -> dict[str, Any]:
    marker = {"symbol": "circle-open", "size": size, "color": palette.get_run_colour(1), "line": {"width": 3}}
    style = {"type": "scatter", "mode": "markers", "marker": marker, "hoverinfo": "name"}
    return {"name": tr("Chosen"), "x": [x], "y": [y], **style}
