import json

import plotly.graph_objects as go
import pytest

from bayes_core import diagnose
from bayes_ui.app import plan
from bayes_ui.diagnostics import ComparisonEntry, build_compare_blocks, build_diagnostics_blocks
from bayes_ui.export.exporter import flatten_blocks
from bayes_ui.forms.form import Form, FormState
from bayes_ui.rendering.blocks import Chart, Row
from bayes_ui.rendering.charts import to_json
from tests.browser.driver import PAGES
from tests.support.pages import fit_page, load_page


def iter_charts(blocks):
    for block in blocks:
        if isinstance(block, Row):
            yield from iter_charts(block.blocks)
        elif isinstance(block, Chart):
            yield block


def collect_key_paths(value, path=()):
    if isinstance(value, dict):
        return {key_path for key, item in value.items() for key_path in collect_key_paths(item, (*path, key))}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return {key_path for item in value for key_path in collect_key_paths(item, path)}
    return set() if value is None else {path}


@pytest.mark.parametrize("source", ["generate", "example"])
@pytest.mark.parametrize("url_path", PAGES)
def test_every_chart_is_valid_plotly_without_python_shorthands(url_path, source):
    page, form = load_page(url_path), Form(FormState())
    example_settings = (
        {"example": list(page.data.examples)[-1]} if source == "example" and len(page.data.examples) > 1 else {}
    )
    fits = fit_page(url_path, source=source, methods=tuple(page.model.algorithms), max_iter=40, **example_settings)
    blocks = []
    for method, fit in fits.items():
        form.values = fit.settings
        diagnosis = diagnose(fit.estimator, *plan.get_fitted_data(fit), columns=fit.dataset.columns)
        for part in (
            page.build_results(fit),
            page.build_maths(method, fit.settings),
            build_diagnostics_blocks(fit, diagnosis),
        ):
            blocks += flatten_blocks(part, form)
    blocks += flatten_blocks(
        build_compare_blocks(
            [ComparisonEntry(name, fit, fit.estimator.objective_ * 0 + 1) for name, fit in fits.items()]
        ),
        form,
    )
    blocks += page.model.build_prior_blocks(fit.dataset, fit.settings) if page.model.build_prior_blocks else []
    charts = list(iter_charts(blocks))
    assert charts
    for chart in charts:
        figure = json.loads(to_json(chart.figure))
        assert collect_key_paths(figure) <= collect_key_paths(go.Figure(figure).to_plotly_json()), chart.title
