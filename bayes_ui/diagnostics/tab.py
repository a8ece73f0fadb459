"""The verdict, and the Diagnostics tab."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched

import numpy as np
import pandas as pd

from bayes_core.base.estimator import select_evenly_spaced
from bayes_core.base.findings import Finding, PredictiveCheck
from bayes_core.evaluation.diagnostics import Diagnosis
from bayes_core.evaluation.verdict import find_best_starts
from bayes_core.i18n import format_count, tr
from bayes_core.predictive import compute_replicate_histogram, judge_check
from bayes_ui.app.page import Fit
from bayes_ui.diagnostics.chains import build_chain_blocks, build_summary_blocks
from bayes_ui.diagnostics.lines import build_run_line
from bayes_ui.diagnostics.quantity_labels import format_quantity
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Block, Button, Chart, Metrics, Paragraph, Row, Sections, Table
from bayes_ui.rendering.charts import build_figure
from bayes_ui.rendering.labelled_charts import build_category_axis

_MAX_POINTS = 500
_MAX_METRICS = 4
_CHARTS_PER_ROW = 3


def build_verdict_blocks(diagnosis: Diagnosis, *, has_data_warnings: bool = False) -> Iterator[Block]:
    """Yield the verdict. With `has_data_warnings`, a converged fit has the tone "info" instead of "good"."""
    verdict = diagnosis.verdict
    tone = "warning" if not verdict.healthy else "info" if has_data_warnings else "good"
    if any(finding.aspect for finding in verdict.findings):
        yield Paragraph(verdict.headline, tone)
        yield _build_aspect_table(diagnosis)
    else:
        yield Paragraph(str(verdict), tone)
    if remedy := verdict.remedy:
        yield Button(remedy.label, remedy.settings)


def _build_aspect_table(diagnosis: Diagnosis) -> Table:
    """Return the verdict's separate questions: convergence, the model's own aspects, and the predictive checks."""
    findings, rows = diagnosis.verdict.findings, []
    for aspect in dict.fromkeys(finding.aspect for finding in findings):
        group = [finding for finding in findings if finding.aspect == aspect]
        failed = [finding for finding in group if not finding.healthy]
        evidence = " ".join(finding.sentence for finding in failed or group)
        advice = failed[0].advice if failed and not failed[0].remedy else ""
        rows.append((aspect or tr("Converged?"), tr("No") if failed else tr("Yes"), f"{evidence} {advice}".strip()))
    if checks := [judge_check(check) for check in diagnosis.checks]:
        misfit = next((f"{check.sentence} {check.advice}" for check in checks if not check.healthy), "")
        evidence = misfit or tr("Data simulated from the fit look like yours, in every respect checked.")
        rows.append((tr("Model fits?"), tr("Not fully") if misfit else tr("Yes"), evidence))
    return Table("", pd.DataFrame(rows, columns=[tr("Question"), tr("Answer"), tr("Evidence")]))


def build_diagnostics_blocks(fit: Fit, diagnosis: Diagnosis) -> Iterator[Block]:
    """Yield the Diagnostics tab: the verdict, then lazily computed sections."""
    yield from build_verdict_blocks(diagnosis)
    if diagnosis.is_sampler and diagnosis.best.is_judged_by_repeats:
        note = tr(
            "The verdict compares the answers of repeated fits. Chains often settle at slightly different log joints, "
            "which gives a high R-hat however long they run, and does not make a stable answer unusable."
        )
        yield Paragraph(note, "aside")
    sections: dict[str, Callable[[], Iterable[Block]]] = {}  # the keys are also a control's stored values
    if diagnosis.is_sampler:
        sections["Chains"] = lambda: build_chain_blocks(fit, diagnosis)
        sections["R-hat and ESS"] = lambda: build_summary_blocks(fit, diagnosis)
    elif len(diagnosis.fits) > 1:
        sections["Starts"] = lambda: _build_start_blocks(diagnosis)
    if findings := [finding for finding in diagnosis.verdict.model_findings if finding.figures]:
        title = (findings[0].title if len(findings) == 1 else "") or tr("Other checks")
        sections[title] = lambda: (block for finding in findings for block in _build_finding_blocks(finding, fit))
    if diagnosis.best.bayesian:
        sections["Does the model fit?"] = lambda: _build_check_blocks(diagnosis)
    if len(sections) > 1:
        yield Sections("diagnostics", sections)
    else:
        for build_section in sections.values():
            yield from build_section()


def _build_start_blocks(diagnosis: Diagnosis) -> Iterator[Block]:
    fits, objectives, name = diagnosis.fits, diagnosis.objectives, diagnosis.best.objective_name
    labels = [tr(t"Start {number}") for number in range(1, len(fits) + 1)]
    lines = []
    for index, fit in enumerate(fits):
        indices = select_evenly_spaced(len(fit.objective_), _MAX_POINTS)
        line = build_run_line(index, labels[index], indices + 1, fit.objective_[indices])
        # Mark the last point, because the lines often overlap.
        marker = {"size": np.where(indices == indices[-1], 9, 0), "symbol": palette.get_shape(index), "opacity": 1}
        lines.append(line | {"mode": "lines+markers", "marker": marker})
    caption = tr("Starts that level off at different heights have found different local optima. Higher is better.")
    yield Chart(tr(t"The {name} from each start"), build_figure(lines, tr("Iteration"), name), caption)
    outcomes = [
        tr("Still improving") if not fit.converged_ else tr("Reached the best") if is_best else tr("Local optimum")
        for fit, is_best in zip(fits, find_best_starts(fits), strict=True)
    ]
    frame = {
        tr("Start"): labels,
        tr("Outcome"): outcomes,
        name: objectives,
        tr("Below the best by"): (objectives.max() - objectives).round(2),
        tr("Iterations"): [fit.n_iter_ for fit in fits],
    }
    yield Table(tr("Where each start ended"), pd.DataFrame(frame), tr("Start 1 is the run in the player."))


def _build_finding_blocks(finding: Finding, fit: Fit) -> Iterator[Block]:
    figures = {format_quantity(label, fit.settings): value for label, value in finding.figures.items()}
    if len(figures) <= _MAX_METRICS:
        yield Metrics({label: f"{value:.3g}" for label, value in figures.items()})
        return
    bars = {"type": "bar", "y": list(figures.values()), "marker": {"color": palette.GREY}}
    yield Chart(finding.title, build_figure([bars], xaxis=build_category_axis(list(figures))), finding.sentence)


def _build_check_blocks(diagnosis: Diagnosis) -> Iterator[Block]:
    checks = diagnosis.checks
    if not checks:
        yield Paragraph(
            tr("Checking the model needs data to check it against, and a run that is not very short."), "info"
        )
        return
    findings = [judge_check(check) for check in checks]
    if failed := [finding for finding in findings if not finding.healthy]:
        count = tr(t"{len(failed)} of {format_count(len(checks), 'check')} failed")
        yield Paragraph(tr(t"The model misses something in these data: {count}. {failed[0].sentence}"), "warning")
    else:
        yield Paragraph(
            tr("Data simulated from the fitted model look like yours, in every respect checked here."), "good"
        )
    explanation = tr(
        "The grey bars show a statistic of many data sets simulated from the fit. The line is the same statistic of "
        "your data, and should fall among them (a posterior predictive check)."
    )
    yield Paragraph(explanation, "aside")
    charts = [_build_check_chart(check, finding) for check, finding in zip(checks, findings, strict=True)]
    for row in batched(charts, _CHARTS_PER_ROW, strict=False):
        yield Row([*row, *[Row([])] * (min(len(charts), _CHARTS_PER_ROW) - len(row))])


def _build_check_chart(check: PredictiveCheck, finding: Finding) -> Chart:
    counts, edges = compute_replicate_histogram(check)
    bars = {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "y": counts, "width": np.diff(edges)}
    y_range = np.array([0, 1.1 * counts.max()])
    line = build_run_line(0 if finding.healthy else 1, tr("Your data"), np.full(2, check.observed), y_range, width=3)
    figure = build_figure(
        [bars | {"name": tr("Simulated"), "marker": {"color": palette.GREY}}, line | {"hoverinfo": "x+name"}],
        height=130,
        xaxis={"automargin": False},
        yaxis={"visible": False},
        showlegend=False,
        margin={"l": 14, "r": 14, "t": 6, "b": 24},
    )
    return Chart(
        check.statistic, figure, tr("Matches.") if finding.healthy else tr(t"Does not match. {finding.advice}")
    )
