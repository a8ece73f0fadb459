"""The report: one self-contained HTML file with a whole analysis."""

from collections.abc import Callable, Iterable
from html import escape

import pandas as pd

from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress
from bayes_ui.app import plan
from bayes_ui.app.data.changes import list_changes, list_warnings
from bayes_ui.app.data.summary import build_summary_blocks
from bayes_ui.diagnostics import build_diagnostics_blocks, build_verdict_blocks
from bayes_ui.export.exporter import AnalysisExporter
from bayes_ui.forms.controls import Number
from bayes_ui.playback import player
from bayes_ui.playback.routes import get_plotly_path
from bayes_ui.rendering.blocks import Block, Chart, Heading, Metrics, Notice, Paragraph, Quote, Row, Table
from bayes_ui.rendering.charts import to_json
from bayes_ui.rendering.markup import BLOCKS_CSS, render_caption, render_html, render_title

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
)
_REPORT_CSS = """
body { max-width: 1080px; margin: 2rem auto; padding: 0 1rem; background: #fff; color: #1f2430; }
body { font: 16px/1.5 system-ui, sans-serif; }
section { display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.8rem; margin-bottom: 2rem; }
h2 { margin: 0; border-bottom: 1px solid #868e9660; }
.row { display: flex; flex-wrap: wrap; gap: 1rem; }
.row > div { flex: 1 1 300px; min-width: 0; }
"""
_CHART_SCRIPT = """
for (const element of document.querySelectorAll(".chart")) {
  drawStaticChart(Plotly, element, JSON.parse(element.nextElementSibling.textContent));
}
"""


def build_report(exporter: AnalysisExporter, progress: Progress) -> str:
    dataset, source, diagnosis = exporter.fit.dataset, exporter.fit.dataset.source, exporter.diagnosis
    title, warnings = escape(f"{tr(exporter.page.title)}: {source.name}"), list_warnings(source, dataset)
    verdict = build_verdict_blocks(diagnosis, has_data_warnings=bool(warnings))
    sections: dict[str, Callable[[], str]] = {
        tr("Verdict"): lambda: _render_blocks([*warnings, *verdict]),
        tr("The run"): lambda: player.build_offline_html(exporter.session.serialize_recording()),
        tr("Results"): lambda: _render_blocks(exporter.result_blocks),
        tr("Diagnostics"): lambda: _render_blocks(
            exporter.expand_blocks(lambda fit: build_diagnostics_blocks(fit, diagnosis))
        ),
        tr("Data"): lambda: _render_blocks([*build_summary_blocks(source, dataset), *list_changes(source, dataset)]),
        tr("Settings"): lambda: _render_blocks([_build_settings_table(exporter)]),
        tr("Methods"): lambda: _render_blocks([Paragraph(build_methods_paragraph(exporter))]),
    }
    body = ""
    for index, (heading, render_section) in enumerate(sections.items()):
        progress(index / len(sections), tr(t"Writing the report: {heading.lower()}"))
        body += f"<section><h2>{heading}</h2>{render_section()}</section>"
    plotly, script = get_plotly_path().read_text(encoding="utf-8"), player.read_asset("static_chart.js") + _CHART_SCRIPT
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{BLOCKS_CSS}{_REPORT_CSS}</style><script>{plotly}</script></head>"
        f"<body><main><h1>{title}</h1>{body}</main><script>{script}</script></body></html>"
    )


def build_methods_paragraph(exporter: AnalysisExporter) -> str:
    fit, diagnosis, model = exporter.fit, exporter.diagnosis, exporter.page.model
    estimator, dataset, row_count, start_count = fit.estimator, fit.dataset, len(fit.fitted_rows), len(diagnosis.fits)
    size = f" (K = {estimator.n_components})" if exporter.page.component else ""
    data = tr(t" to {row_count:,} rows of “{dataset.source.name}”") if row_count else tr(", with no data,")
    algorithm = tr(model.algorithms[estimator.method].description)
    seed = tr(t" with seed {fit.settings['seed']}") if model.uses_seed else ""
    sentences = [tr(t"We fitted {tr(model.description)}{size}{data} by {algorithm}, using Bayescope{seed}.")]
    if model.describe_fit:
        sentences.append(model.describe_fit(fit))
    if describe_dataset := exporter.page.preprocessing.describe_dataset:
        sentences.append(describe_dataset(dataset))
    if exporter.training_only:
        sentences.append(tr(t"Another {dataset.held_out.sum():,} rows were held out to score the fit."))
    for reason, rows in dataset.excluded_rows.items():
        sentences.append(tr(t"We left out {len(rows):,} of the rows ({reason})."))
    is_best_start = start_count > 1 and not estimator.is_judged_by_repeats
    starts = tr(t", and was the best of {start_count} starts") if is_best_start else ""
    if estimator.is_sampler:
        outcome = tr(
            t"The chain ran for {estimator.n_iter_:,} iterations, of which the first {estimator.burn_in:.0%} were "
            t"discarded as burn-in."
        )
        if not estimator.is_judged_by_repeats:
            outcome += " " + tr(
                t"Over {start_count} chains from dispersed starts, the largest R-hat was "
                t"{diagnosis.r_hat:.3f} and the least bulk effective sample size {diagnosis.ess_bulk:,.0f}."
            )
    elif estimator.converged_:
        outcome = tr(t"The fit converged after {estimator.n_iter_:,} iterations{starts}.")
    else:
        outcome = tr(t"The fit had not converged after {estimator.n_iter_:,} iterations{starts}.")
    if model.describe_checks:
        outcome += " " + model.describe_checks(fit, diagnosis)
    subject = tr("The priors and other settings") if estimator.bayesian else tr("The settings")
    return " ".join([*filter(None, sentences), outcome, tr(t"{subject} are listed in the report.")])


def _build_settings_table(exporter: AnalysisExporter) -> Table:
    page, settings = exporter.page, exporter.fit.settings
    generator = page.data.generators.get(settings.get("generator", ""))
    example = page.data.examples.get(settings.get("example", ""))
    loader = {"generate": generator, "example": example}.get(settings["source"])
    controls = [*(loader.controls if loader else ()), *page.preprocessing.build_controls(exporter.fit.dataset.source)]
    rows = [(tr("Algorithm"), exporter.session.tracks[exporter.track_index].label)]
    for control in (*controls, *page.model.controls, *plan.build_algorithm_controls(page)[1:]):
        if control.has_widget and (control.visible_if is None or control.visible_if(settings)):
            value = settings[control.key]
            is_automatic = value is None and isinstance(control, Number)
            rows.append((tr(control.label), tr("Automatic") if is_automatic else control.format_value(value)))
    return Table("", pd.DataFrame(rows, columns=[tr("Setting"), tr("Value")]))


def _render_blocks(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        match block:
            case Chart(title, figure, caption):
                chart = f'<div class="chart"></div><script type="application/json">{to_json(figure)}</script>'
                parts.append(render_title(title) + chart + render_caption(caption))
            case Notice(paragraph):
                parts.append(render_html(paragraph))
            case Row(children):
                parts.append(f'<div class="row">{_render_blocks(children)}</div>')
            case Heading() | Paragraph() | Metrics() | Table() | Quote():
                parts.append(render_html(block))
    return "".join(f"<div>{part}</div>" for part in parts)
