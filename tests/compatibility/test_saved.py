import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_core import InputError
from bayes_core.export import saved
from bayes_ui.export.exporter import flatten_blocks
from bayes_ui.export.saved_page import restore_fit
from bayes_ui.forms.form import Form, FormState
from bayes_ui.rendering.blocks import Table
from tests.support.pages import load_page

# Written by version 0.1.0 and never regenerated: every later version must open them.
VERSION_1 = sorted((Path(__file__).parent / "version_1").glob("*.bayescope"))
UPLOADS = Path(__file__).parent / "version_1" / "uploads"  # written by 0.3.0, and never regenerated either


def edit_archive(content, edit_header=lambda header: None, **members):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(output, "w") as new:
        header = json.loads(old.read("analysis.json"))
        edit_header(header)
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "analysis.json" else members.get(name, old.read(name)))
    return output.getvalue()


def test_every_model_has_a_version_1_fixture():
    assert len({saved.load(path).page for path in VERSION_1}) == 6


@pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.stem)
def test_version_1_file_loads_and_reproduces_scores(path):
    analysis = saved.load(path)
    _, results = analysis.score(analysis.dataset.source)
    expected = pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(
        results.head(len(expected)), expected, check_dtype=False, check_categorical=False, atol=1e-4
    )

    page, form = load_page(analysis.page), Form(FormState())
    blocks = list(flatten_blocks(page.build_results(restore_fit(page, analysis, form)), form))
    assert not form.warnings
    assert {block.title for block in blocks if isinstance(block, Table)} & set(analysis.tables)


@pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.stem)
def test_file_without_data_reports_contents_and_scores(path):
    original = saved.load(path)
    content = saved.save(saved.Analysis(**{**vars(original), "dataset": None}))
    assert not [name for name in zipfile.ZipFile(io.BytesIO(content)).namelist() if name.startswith("data/")]
    without_data = saved.load(content)
    assert without_data.contents == ("some rows" if original.page == "svm" else "no rows")
    pd.testing.assert_frame_equal(
        without_data.score(original.dataset.source)[1], original.score(original.dataset.source)[1]
    )


def test_newer_format_version_raises():
    with pytest.raises(InputError, match="newer Bayescope, in format 3"):
        saved.load(
            edit_archive(VERSION_1[0].read_bytes(), lambda header: header.update(version=3, recipe={"$class": "new"}))
        )


def test_unknown_classes_and_pickles_are_rejected():
    content = VERSION_1[0].read_bytes()
    current = saved.save(saved.load(content))
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    member = next(name for name in zipfile.ZipFile(io.BytesIO(content)).namelist() if name.startswith("model/"))
    for invalid in (
        edit_archive(content, lambda header: header["estimator"].update({"class": "subprocess.Popen"})),
        edit_archive(content, lambda header: header["recipe"].update({"$class": "bayes_core.export.saved.Path"})),
        edit_archive(current, lambda header: header["estimator"].update(model="subprocess:Popen")),
        edit_archive(current, lambda header: header["recipe"].update(kind="pathlib:Path")),
        edit_archive(content, **{member: pickled.getvalue()}),
    ):
        with pytest.raises(InputError, match="damaged"):
            saved.load(invalid)


def test_saved_settings_are_validated():
    path = next(path for path in VERSION_1 if path.stem.startswith("gaussian"))
    analysis = saved.load(edit_archive(path.read_bytes(), lambda header: header["settings"].update(seed=-1)))
    form = Form(FormState())
    assert restore_fit(load_page(analysis.page), analysis, form).settings["seed"] == 0
    assert len(form.warnings) == 1


def test_corruption_raises_or_leaves_analysis_unchanged():
    content, rng = VERSION_1[0].read_bytes(), np.random.default_rng(0)
    original = saved.load(content)
    error_count = 0
    for offset in rng.integers(len(content), size=60):
        for corrupt in (content[:offset], content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :]):
            try:
                loaded = saved.load(corrupt)
            except InputError:
                error_count += 1
            else:
                for name, array in original.estimator.snapshot().items():
                    np.testing.assert_array_equal(loaded.estimator.snapshot()[name], array)
    assert error_count > 100


@pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.stem)
def test_migrated_file_saves_as_version_2_without_module_paths(path):
    old = saved.load(path)
    content = saved.save(old)
    header = zipfile.ZipFile(io.BytesIO(content)).read("analysis.json")
    assert json.loads(header)["version"] == 2
    assert b"bayes_core" not in header
    new = saved.load(content)
    assert (new.recipe, new.recipe.schema, new.settings) == (old.recipe, old.recipe.schema, old.settings)
    pd.testing.assert_frame_equal(new.score(old.dataset.source)[1], old.score(old.dataset.source)[1])


def test_version_1_overrides_apply_to_new_files():
    # Saved without rows. It was read with decimal=",", missing=["-1"], logs=["mass"] and types={"zone": "category"}.
    analysis = saved.load(UPLOADS / "corrections.bayescope")
    dataset, results = analysis.score(analysis.read(b"mass\tzone\n8.250\t01\n1.900\t2\n-1\t01\n", "new.tsv"))
    assert dataset.source.frame["mass"][:2].tolist() == [8250, 1900]
    assert results["Predicted class"].tolist() == ["heavy", "light"]
    assert list(dataset.excluded_rows) == ["No value in “log(mass)”"]
    assert not dataset.notes


def test_version_1_topic_model_keeps_its_tokenizer():
    analysis = saved.load(UPLOADS / "markup.bayescope")
    assert {"br", "park"} <= set(analysis.columns)
    expected = pd.read_csv(UPLOADS / "markup.csv")
    pd.testing.assert_frame_equal(analysis.score(analysis.dataset.source)[1], expected, check_dtype=False, atol=1e-4)
