"""Scripts, manual examples and links of release 0.3.0 still work. Its files here are never edited or regenerated."""

import json
import runpy
import shutil
from pathlib import Path
from urllib.parse import parse_qsl

import pandas as pd
import pytest

from bayes_ui.app import plan
from bayes_ui.forms.form import Form, FormState
from tests.support.pages import load_page

RELEASE = Path(__file__).parent / "release_0_3_0"
LINKS = json.loads((RELEASE / "links.json").read_text())


@pytest.mark.parametrize("script", sorted(RELEASE.glob("scripts/*.py")), ids=lambda path: path.stem)
def test_an_exported_script_gives_its_stored_output(script, tmp_path, monkeypatch):
    shutil.copy(script.with_name("parcels.csv"), tmp_path)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    # Processors with other vector widths round differently, which can end an optimiser one step apart.
    pd.testing.assert_frame_equal(
        pd.read_csv("bayescope-results.csv"), pd.read_csv(script.with_suffix(".csv")), atol=2e-3
    )


@pytest.mark.parametrize("example", sorted(RELEASE.glob("manual/*.py")), ids=lambda path: path.stem)
def test_the_manuals_examples_run(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example))


@pytest.mark.parametrize("url_path", LINKS)
def test_every_setting_of_a_link_is_accepted_and_written_back(url_path):
    page, form = load_page(url_path), Form(FormState())
    query = dict(parse_qsl(LINKS[url_path], keep_blank_values=True))
    form.form_state.load_query(query)
    plan.select_source_kind(page, form)
    loader = plan.select_loader(page, form)
    for control in loader.controls:
        form.resolve_value(control)
    for control in page.preprocessing.build_controls(loader.load(**plan.get_loader_arguments(loader, form.values))):
        form.resolve_value(control, about_data=True)
    for control in (*page.model.controls, *plan.build_algorithm_controls(page)):
        form.resolve_value(control)
    assert (form.warnings, form.form_state.pending) == ([], {})
    assert dict(parse_qsl(form.build_query(), keep_blank_values=True)).items() >= query.items()
