from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from bayes_core import InputError, diagnose
from bayes_core.data.dataset import Source
from bayes_core.data.tables import read_source
from bayes_core.export import saved
from bayes_ui.app import plan
from bayes_ui.forms.controls import Control
from bayes_ui.forms.form import Form, FormState
from bayes_ui.models.mixture.profile import ProfileBuilder
from bayes_ui.playback.serialization import serialize_message
from bayes_ui.rendering.blocks import Chart, Metrics, Paragraph, Row, Sections, Table
from bayes_ui.rendering.marks import Bars, Dots, Line
from benchmarks.support.uploads import plan_upload
from tests.support.pages import fit_page, load_page, plan_fits

GAUSSIAN, POISSON = "gaussian-mixture", "poisson-mixture"
METHODS = ("gibbs", "cgs", "vi")
LATENT = "latent-class"


def plan_page_fit(url_path, method="vi", **settings):
    return plan_fits(url_path, {"methods": (method,), **settings})[method]


def plan_table_fit(url_path, table, method="vi", **settings):
    page, source = load_page(url_path), Source("table", pd.DataFrame(table))
    settings = {**plan_page_fit(url_path, init_params="k-means++", **settings).settings, "columns": tuple(table)}
    return plan.plan_fit(
        page, page.preprocessing.build_recipe(source, settings).prepare(source), settings, method, racing=False
    )


def play_frames(url_path, fit, updates=False, max_frames=40):
    """Return the scene with its first states and frames, asserting that each frame is serializable."""
    steps = fit.estimator.iterate(fit.dataset.X, updates=updates, watch=fit.tracked_rows)
    scene, states, frames = load_page(url_path).playback.build_scene(fit), [], []
    for state in steps:
        if len(frames) < max_frames:
            frames.append(scene.build_frame(state, states))
            assert len(frames[-1]) == len(scene.panels)
            assert serialize_message({"frame": frames[-1]})
            states.append(state)
    for panel in scene.panels:
        assert -np.inf < panel.x.low < panel.x.high < np.inf
        assert -np.inf < panel.y.low < panel.y.high < np.inf
    return scene, states, frames


def flatten_blocks(blocks, settings):
    for block in blocks:
        if isinstance(block, Control):
            settings[block.key] = block.default
        elif isinstance(block, Row):
            yield from flatten_blocks(block.blocks, settings)
        elif isinstance(block, Sections):
            for part in block.parts.values():
                yield from flatten_blocks(part(), settings)
        else:
            yield block


def collect_results(url_path, fit):
    """Return the tables and metrics by title, asserting that every chart is finite."""
    fit, results = replace(fit, settings=dict(fit.settings)), {}
    page = load_page(url_path)
    priors = page.model.build_prior_blocks(fit.dataset, fit.settings) if page.model.build_prior_blocks else ()
    for block in flatten_blocks([*priors, *page.build_results(fit)], fit.settings):
        if isinstance(block, Table):
            results[block.title] = block.frame
        elif isinstance(block, Metrics):
            results |= block.values
        elif isinstance(block, Chart):
            assert all(np.isfinite(trace.get("y", 0)).all() for trace in block.figure["data"]), block.title
    return results


@pytest.mark.parametrize("url_path", [GAUSSIAN, POISSON])
@pytest.mark.parametrize("method", METHODS)
def test_default_run_converges_from_random_labels_within_70_frames(url_path, method):
    fit = plan_page_fit(url_path, method)
    states = play_frames(url_path, fit, max_frames=70)[1]
    first, *_, last = (
        adjusted_rand_score(fit.dataset.truth["labels"], state.responsibilities.argmax(axis=1)) for state in states
    )
    assert first < 0.3
    assert last > 0.85


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("url_path", "settings"),
    [
        (GAUSSIAN, {"dimensions": 1}),
        (GAUSSIAN, {"dimensions": 5}),
        (GAUSSIAN, {"dimensions": 3, "view": "pair", "across": 2, "up": 2}),
        (GAUSSIAN, {"size": 5, "n_components": 30, "weight_concentration_prior": 0.001}),
        (GAUSSIAN, {"clusters": 5, "n_components": 1, "prior_rows": 1000, "mean_precision_prior": 1e6}),
        (POISSON, {"dimensions": 3, "view": "pair"}),
        (POISSON, {"size": 5, "clusters": 12, "n_components": 30, "shape_prior": 0.001}),
        (POISSON, {"source": "example", "example": "doctors", "across": 2}),
    ],
)
def test_every_view_renders_each_update_and_results(url_path, settings, method):
    fit = plan_page_fit(url_path, method, max_iter=6, **settings)
    states = play_frames(url_path, fit, updates=True)[1]
    assert {state.update for state in states[1:]} == set(load_page(url_path).model.algorithms[method].updates)
    assert np.isfinite(collect_results(url_path, fit)["Cluster parameters"].iloc[:, 2:5].to_numpy()).all()


@pytest.mark.parametrize("method", ["gibbs", "vi"])
@pytest.mark.parametrize(
    ("url_path", "table"),
    [
        (GAUSSIAN, {"a": [0.0, 1.0] * 50, "b": [7.0] * 100}),
        (GAUSSIAN, {"a": np.arange(30) * 1e-9, "b": np.arange(30) * 1e12, "c": [0.0] * 30}),
        (GAUSSIAN, {"a": [3.0]}),
        (POISSON, {"a": [2, 3, 4, 100_000]}),
        (POISSON, {"a": [0] * 9, "b": [10**9] * 9}),
    ],
)
def test_degenerate_tables_render_frames_and_results(url_path, table, method):
    fit = plan_table_fit(url_path, table, method, max_iter=20)
    play_frames(url_path, fit)
    assert collect_results(url_path, fit)["Cluster sizes"]["Weight"].sum() == pytest.approx(1)


def test_results_match_sample_moments_in_original_units():
    rng = np.random.default_rng(0)
    low, high = rng.normal(1_000, 1, 300), rng.normal(2_000, 3, 100)
    fit = plan_table_fit(GAUSSIAN, {"<b>mass": np.r_[high, low]}, "gibbs", n_components=2)
    fit.estimator.fit(fit.dataset.X)
    results = collect_results(GAUSSIAN, replace(fit, settings={**fit.settings, "name_2": "heavy"}))
    assert results["Cluster sizes"]["Rows"].tolist() == [300, 100]
    table = results["Cluster parameters"]
    assert table["Cluster"].tolist() == ["Cluster 1", "2. heavy"]
    assert table["Column"].tolist() == ["<b>mass"] * 2
    assert table["Mean"].tolist() == pytest.approx([low.mean(), high.mean()], abs=0.05)
    assert table["Sd"].tolist() == pytest.approx([low.std(), high.std()], abs=0.05)
    widths = table["Mean: 95% to"] - table["Mean: 95% from"]
    assert widths.tolist() == pytest.approx([3.92 * rows.std() / len(rows) ** 0.5 for rows in (low, high)], rel=0.15)


@pytest.mark.parametrize("url_path", [GAUSSIAN, POISSON])
def test_true_parameters_are_aligned_with_fitted_clusters(url_path):
    (fit,) = fit_page(
        url_path, methods=("vi",), size=5_000, dimensions=3, n_components=7, init_params="k-means++"
    ).values()
    table = collect_results(url_path, fit)["Cluster parameters"]
    estimate, low, high, truth = table.iloc[:, 2:6].to_numpy().T
    assert (abs(estimate - truth) < 1.5 * (high - low)).all()


@pytest.mark.parametrize("url_path", [GAUSSIAN, POISSON])
@pytest.mark.parametrize("method", METHODS)
def test_restored_fit_has_the_same_results(url_path, method):
    (fit,) = fit_page(url_path, methods=(method,), dimensions=2, max_iter=100).values()
    restored = type(fit.estimator)(**fit.estimator.get_params()).restore(fit.estimator.snapshot())
    before, after = collect_results(url_path, fit), collect_results(url_path, replace(fit, estimator=restored))
    assert before.keys() == after.keys()
    pd.testing.assert_frame_equal(before["Cluster parameters"], after["Cluster parameters"])


@pytest.mark.parametrize(
    ("url_path", "invalid_cell"), [(POISSON, "-3"), (POISSON, "2.5"), (POISSON, "few"), (GAUSSIAN, "few")]
)
def test_invalid_cell_error_names_column_and_row(url_path, invalid_cell):
    cells = ["calls", *"4072551", invalid_cell, *"360229481503"]
    page, source = load_page(url_path), read_source("\n".join(cells).encode(), "calls.csv")
    form = Form(FormState())
    for control in page.preprocessing.build_controls(source):
        form.resolve_value(control)
    with pytest.raises(InputError, match=r"(?s)(?=.*calls)(?=.*[Rr]ow 9)"):
        page.preprocessing.build_recipe(source, form.values).prepare(source)


def test_penguin_clusters_match_species():
    (fit,) = fit_page(GAUSSIAN, source="example", example="penguins").values()
    counts = collect_results(GAUSSIAN, fit)["Clusters by Species"].set_index("Species")
    assert counts.to_numpy().sum() == 342
    assert counts.max(axis=1).sum() > 330
    assert counts.idxmax(axis=1).is_unique


def test_large_scatter_is_subsampled_with_a_note():
    scene, _, frames = play_frames(GAUSSIAN, plan_page_fit(GAUSSIAN, size=50_000, max_iter=1))
    assert len(next(mark for mark in frames[-1][0] if isinstance(mark, Dots)).x) == 20_000
    assert "20,000" in scene.note
    assert "50,000" in scene.note


@pytest.mark.parametrize("method", ["gibbs", "vi"])
def test_bars_match_histogram_and_curve_sums_to_row_count(method):
    fit = plan_page_fit(POISSON, method, size=50_000, max_iter=39)
    marks = play_frames(POISSON, fit)[2][-1][0]
    bars = next(mark for mark in marks if isinstance(mark, Bars))
    tops = defaultdict(float)
    for centre, top in zip((bars.x0 + bars.x1) / 2, bars.y1, strict=True):
        tops[round(centre)] = max(tops[round(centre)], top)
    counts = np.bincount(fit.dataset.X[:, 0].astype(int))
    assert [tops[count] for count in range(len(counts))] == pytest.approx(counts, abs=counts.max() / 500)
    total = next(mark for mark in marks if isinstance(mark, Line) and mark.colour == "ink")
    assert total.y.sum() == pytest.approx(50_000, rel=1e-3)


def test_width_controls_set_prior_mean_covariance():
    X = plan_page_fit(GAUSSIAN).dataset.training[0]
    default = plan_page_fit(GAUSSIAN).estimator.prior_for(X)
    informative = plan_page_fit(GAUSSIAN, prior_width=2.0, prior_rows=100).estimator.prior_for(X)
    assert informative.scale / (informative.degrees_of_freedom - 3) == pytest.approx(
        4 * default.scale / (default.degrees_of_freedom - 3)
    )


def make_customers():
    rng = np.random.default_rng(0)
    is_rich = np.arange(300) < 100
    table = {
        "income": np.where(is_rich, 90_000, 20_000) * rng.lognormal(0, 0.2, 300),
        "age": rng.normal(np.where(is_rich, 60, 30), 4).round(),
        "height": rng.normal(170, 8, 300).round(),
        "visits": rng.poisson(np.where(is_rich, 1, 20) * (1 + np.arange(300) % 4)),
        "years": 1.0 + np.arange(300) % 4,
        "churned": np.where(rng.random(300) < np.where(is_rich, 0.1, 0.5), "yes", "no"),
    }
    return pd.DataFrame(table).mask(rng.random((300, 6)) < [0.1, 0.1, 0, 0.1, 0, 0])


def fit_upload(url_path, method="vi", **settings):
    settings = {"n_components": 2, "methods": (method,), "max_iter": 60, **settings}
    fit = plan_upload(url_path.replace("-", "_"), Source("customers", make_customers()), **settings)
    fit.estimator.fit(fit.dataset.X)
    return fit


def test_profile_reports_the_medians_and_rates_of_each_clusters_rows():
    fit, frame = fit_upload(GAUSSIAN, columns=("income", "age", "height")), make_customers()
    assert len(fit.dataset.X) == 300
    assert fit.dataset.columns[::2] == ("log(income)", "height")
    results, groups = collect_results(GAUSSIAN, fit), frame.groupby(fit.estimator.predict(fit.dataset.X))
    profile = results["Cluster profile"].set_index("Measure")
    assert profile.loc["Rows"].tolist() == [*map(str, groups.size()), "300"]
    assert profile.loc["income (median)"].tolist()[:2] == [f"{value:,.0f}" for value in groups.income.median()]
    sentences = [block.text for block in load_page(GAUSSIAN).build_results(fit) if isinstance(block, Paragraph)]
    sentence = next(text for text in sentences if text.startswith("Cluster 2"))
    assert "higher income" in sentence
    assert "height" not in sentence
    assert (results["Typical rows"].query("Cluster == 'Cluster 2'").Row <= 100).all()

    fit = replace(fit, settings={**fit.settings, "against": "churned", "against_value": "yes"})
    *_, row, _ = ProfileBuilder(fit, ["a", "b"]).build_comparison()
    for (_, group), actual in zip(groups, row.blocks[1].frame.itertuples(index=False), strict=True):
        test = stats.binomtest((group.churned == "yes").sum(), len(group))
        assert actual[2:] == pytest.approx((test.statistic, *test.proportion_ci(method="wilson")))
    *_, row = [
        block
        for block in ProfileBuilder(replace(fit, settings={"against": "visits"}), ["a", "b"]).build_comparison()
        if isinstance(block, Row)
    ]
    expected = stats.ttest_1samp(groups.get_group(0).visits.dropna(), 0).confidence_interval()
    assert row.blocks[1].frame.iloc[0, 3:].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("method", ["gibbs", "vi"])
@pytest.mark.parametrize(
    ("url_path", "settings"),
    [
        (GAUSSIAN, {}),
        (GAUSSIAN, {"covariance_type": "diag"}),
        (GAUSSIAN, {"covariance_type": "full", "prior_width": 2.0}),
        (GAUSSIAN, {"columns": ("age",), "tail_degrees_of_freedom": 4.0}),
        (POISSON, {"columns": ("visits",), "exposure": "years", "zero_inflated": True}),
        (POISSON, {"columns": ("visits", "age"), "family": "negative-binomial"}),
        (POISSON, {"columns": ("visits", "age"), "exposure": "years"}),
        (LATENT, {}),
        (LATENT, {"columns": ("churned",), "n_components": 1}),
    ],
    ids=str,
)
def test_upload_renders_and_is_saved_with_a_result_for_every_row(url_path, settings, method):
    fit = fit_upload(url_path, method, **settings)
    play_frames(url_path, fit, updates=True)
    assert "Cluster profile" in collect_results(url_path, fit)
    assert diagnose(fit.estimator, fit.dataset.X, columns=fit.dataset.columns).checks is not None
    analysis = saved.load(saved.save(saved.Analysis(fit.estimator, fit.dataset.recipe, fit.dataset.columns)))
    results = analysis.score(Source("new", make_customers()))[1]
    assert len(results) == 300
    pd.testing.assert_frame_equal(results, fit.estimator.row_results(fit.dataset.X), atol=1e-3)


def test_new_category_and_amount_below_the_logarithm_are_scored_as_missing():
    fit, row = fit_upload(LATENT), make_customers().dropna().head(1).reset_index(drop=True)
    odd = fit.dataset.recipe.prepare(Source("new", row.assign(churned="maybe", income=0.0)))
    blank = fit.dataset.recipe.prepare(Source("new", row.assign(churned=None, income=np.nan)))
    np.testing.assert_array_equal(odd.X, blank.X)
    assert sum("read as missing" in note for note in odd.notes) == 2


def test_earlier_link_to_an_upload_keeps_the_textbook_model():
    query = {"source": "upload", "weight_concentration_prior": "auto", "prior_width": "1.0"}
    upgrade_query = load_page(GAUSSIAN).upgrade_query
    assert upgrade_query(query)["covariance_type"] == "full"
    assert upgrade_query({"source": "upload"}) == {"source": "upload"}
    assert upgrade_query(current := {**query, "covariance_type": "pooled"}) == current
