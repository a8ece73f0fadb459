import numpy as np
import pytest

from bayes_core import diagnose, sweep
from bayes_core.base.findings import Finding
from bayes_core.base.quantity import Quantity
from bayes_ui.diagnostics import build_compare_blocks, build_diagnostics_blocks, build_verdict_blocks
from bayes_ui.diagnostics.grid_search import build_grid_search_blocks
from bayes_ui.diagnostics.quantity_labels import format_quantity
from bayes_ui.forms.controls import Choice
from bayes_ui.rendering import palette
from bayes_ui.rendering.blocks import Paragraph, Sections
from tests.support.blocks import flatten_blocks, index_by_title, make_entry, make_fit
from tests.support.toy_model import Toy, generate_rows, make_dataset

DATA = make_dataset(generate_rows(means=(3, 1)), truth={"means": np.array([3, 1])}, columns=("<b>mass</b>", "age"))


def build_tab(estimator, dataset=DATA, **settings):
    fit = make_fit(estimator, dataset, **settings)
    return build_diagnostics_blocks(fit, diagnose(estimator, *dataset.training, columns=dataset.columns))


def test_verdict_tone_depends_on_convergence():
    tones = [next(build_verdict_blocks(diagnose(Toy(mode_offset=mode_offset), DATA.X))).tone for mode_offset in (0, 10)]
    assert tones == ["good", "warning"]


def test_sampler_tab_shows_the_selected_trace_and_burn_in():
    blocks = index_by_title(build_tab(Toy(2), trace="Mean of age"))
    assert {"Ranks", "Autocorrelation", "Sd of <b>mass</b>"} < set(blocks)
    trace = blocks["Trace of “Mean of age”"].figure
    assert trace["layout"]["shapes"][0]["x1"] == 200
    assert [line["line"]["color"] for line in trace["data"]] == [palette.get_run_colour(index) for index in range(4)]
    assert list(blocks["Every quantity, over all the chains"].frame.State) == ["Healthy"] * 3 + ["Constant"]


@pytest.mark.parametrize(("max_iter", "trace"), [(1, "Log joint"), (3, "gone"), (12, "Log joint"), (100, "Weight")])
def test_short_constant_and_missing_traces_render(max_iter, trace):
    assert any(title.startswith("Trace of") for title in index_by_title(build_tab(Toy(max_iter=max_iter), trace=trace)))


def test_predictive_checks_are_computed_only_for_their_section(monkeypatch):
    monkeypatch.setattr(Toy, "run_predictive_checks", lambda *arguments: pytest.fail("checked too early"))
    sections = next(block for block in build_tab(Toy()) if isinstance(block, Sections))
    assert index_by_title(sections.parts["Chains"]())


def test_failed_predictive_check_shows_its_advice():
    paragraphs = [
        block
        for block in flatten_blocks(build_tab(Toy(), make_dataset(generate_rows(sd=2))))
        if isinstance(block, Paragraph)
    ]
    assert any(block.tone == "warning" and "1 of 1 check failed. Sd of x1" in block.text for block in paragraphs)
    assert (
        index_by_title(build_tab(Toy(), make_dataset(generate_rows(sd=2))))["Sd of x1"].caption
        == "Does not match. Let the sd vary."
    )


def test_component_name_is_looked_up_by_the_quantity_component():
    names = {"name_2": "Tax", "name_3": "War"}
    pattern = "Cluster {component}: mean of {0}"
    assert format_quantity(Quantity("means", pattern, 1, ("Count 3",)), names) == "Cluster 2 (Tax): mean of Count 3"
    assert format_quantity(Quantity("means", pattern, 0, ("Count 3",)), names) == "Cluster 1: mean of Count 3"
    assert format_quantity(Quantity("shares", "Share of topic {component}", 2), names) == "Share of topic 3 (War)"
    assert format_quantity("Cluster 2: weight", names) == "Cluster 2: weight"


def test_component_names_reach_both_tabs_from_plain_string_settings(monkeypatch):
    def extract_quantities(self, draws, columns):
        return {Quantity("means", "Cluster {component}: mean", k): draws["means"][:, k] for k in range(2)}

    monkeypatch.setattr(Toy, "extract_quantities", extract_quantities)
    settings = {"name_2": "Tax", "trace": "Cluster 2: mean", "compared": "Cluster 2: mean"}
    label = "Cluster 2 (Tax): mean"
    blocks = index_by_title(build_tab(Toy(2), **settings))
    assert f"Trace of “{label}”" in blocks
    assert list(blocks["Every quantity, over all the chains"].frame.Quantity) == ["Log joint", "Cluster 1: mean", label]
    blocks = index_by_title(build_compare_blocks([make_entry(name, Toy(2), DATA, **settings) for name in "AB"]))
    assert blocks["Posteriors overlaid"].figure["layout"]["xaxis"]["title"]["text"] == label


def test_starts_section_shows_local_optima_and_model_findings(monkeypatch):
    finding = Finding(True, "Stable.", title="Stability", figures={f"<b>{number}": 0.9 for number in range(6)})
    monkeypatch.setattr(Toy, "check_fit", lambda *arguments: [finding])
    blocks = index_by_title(build_tab(Toy(method="vi", mode_offset=10)))
    assert list(blocks["Where each start ended"].frame.Outcome) == ["Reached the best"] + ["Local optimum"] * 3
    assert len(blocks["The ELBO from each start"].figure["data"]) == 4
    assert blocks["Stability"].figure["data"][0]["y"] == [0.9] * 6


def test_compare_overlays_posteriors_and_shows_the_sd_ratio():
    entries = [make_entry("VI", Toy(method="vi", width=0.5), DATA), make_entry("Gibbs", Toy(), DATA)]
    blocks = index_by_title(build_compare_blocks(entries))
    assert [line["name"] for line in blocks["Posteriors overlaid"].figure["data"]] == ["VI", "Gibbs"]
    assert list(blocks["Centre and width"].frame["Ratio of sds"]) == pytest.approx([0.5, 1], abs=0.05)
    table = blocks["Side by side"].frame
    assert {"Seconds to converge", "Standard error", "Agreement with Gibbs", "Error of the mean"} < set(table)
    assert list(table["Effective samples a second"].isna()) == [True, False]


def test_compare_handles_duplicate_labels_and_missing_quantities():
    entries = [make_entry("Gibbs", Toy(1), DATA, compared="Mean of age"), make_entry("Gibbs", Toy(2), DATA)]
    blocks = list(flatten_blocks(build_compare_blocks(entries)))
    assert next(block for block in blocks if isinstance(block, Choice)).private
    assert list(index_by_title(blocks)["Centre and width"].frame.Run) == ["Gibbs (2)"]


@pytest.mark.parametrize("grid", [{}, {"width": [1.0, 9.0]}, {"width": [1.0], "mode_offset": [0.0]}])
def test_partial_grid_search_results_render_with_fixed_axes(grid):
    results = []
    sweep(Toy(method="vi"), DATA.X, on_score=results.append, n_means=[1, 2, 3], **grid)
    renders = [list(flatten_blocks(build_grid_search_blocks(result, {"n_means": "Means"}))) for result in results]
    assert renders[0][0].text == f"1 of {len(results)} fits have finished."
    assert renders[-1][0].text.startswith("Means = 2")
    assert "more means than columns" in renders[-1][-1].text
    if len(grid) < 2:
        assert len({str(blocks[1].figure["layout"]["xaxis"]) for blocks in renders}) == 1
        assert renders[-1][1].figure["data"][-1]["x"] == [1]
