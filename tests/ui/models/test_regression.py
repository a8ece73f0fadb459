"""The regression pages' scenes, results and saved analyses, without a browser."""

import numpy as np
import pandas as pd
import pytest

from bayes_core.data.labelled import LabelledRecipe
from bayes_core.data.tables import read_source
from bayes_core.export.saved import Analysis, load, save
from bayes_ui.app import plan
from bayes_ui.rendering.blocks import Metrics, Notice, Paragraph, Table
from bayes_ui.rendering.marks import Dots, Line
from tests.support.blocks import flatten_blocks, index_by_title
from tests.support.pages import fit_lesson, fit_page, load_page, plan_fits

LINEAR, COUNT = "linear-regression", "count-regression"
CASES = [
    *((path, {"generator": name}) for path in (LINEAR, COUNT) for name in load_page(path).data.generators),
    *(
        (path, {"source": "example", "example": name})
        for path in (LINEAR, COUNT)
        for name in load_page(path).data.examples
    ),
    (LINEAR, {"n_rows": 5, "degree": 10}),
    (LINEAR, {"outliers": 3, "errors": "student-t", "basis": "radial", "chart": "weights", "methods": ["gibbs", "vi"]}),
    (COUNT, {"has_exposure": True, "family": "poisson", "n_rows": 5}),
]


def list_blocks(url_path, **settings):
    (fit,) = fit_page(url_path, **settings).values()
    return list(flatten_blocks(load_page(url_path).build_results(fit)))


def list_buttons(blocks):
    return {button.label: button.settings for block in blocks if isinstance(block, Notice) for button in block.buttons}


@pytest.mark.parametrize(("url_path", "settings"), CASES, ids=str)
def test_every_frame_is_finite_and_a_saved_analysis_scores_alike(url_path, settings):
    page = load_page(url_path)
    for method, fit in plan_fits(url_path, {"methods": list(page.model.algorithms), "max_iter": 30} | settings).items():
        scene = page.playback.build_scene(fit)
        states = list(fit.estimator.iterate(*plan.get_fitted_data(fit), updates=True))
        assert {state.update for state in states[1:]} <= set(page.model.algorithms[method].updates)
        assert all(
            np.isfinite([p.x.low, p.y.low]).all() and p.x.low < p.x.high and p.y.low < p.y.high for p in scene.panels
        )
        for index in 0, 1, len(states) - 1:
            contents = scene.build_frame(states[index], states[:index])
            assert len(contents) == len(scene.panels)
            assert all(np.isfinite(mark.y).all() for marks in contents for mark in marks if isinstance(mark, Line))
        assert len(list(flatten_blocks(page.build_maths(method, fit.settings)))) == 5
    tables = [block for block in flatten_blocks(page.build_results(fit)) if isinstance(block, Table)]
    assert len(tables) > 1 and all(len(table.frame) for table in tables)
    dataset = fit.dataset
    restored = load(save(Analysis(fit.estimator, dataset.recipe, dataset.columns)))
    scored, results = restored.score(dataset.source)
    assert len(results) == len(dataset.source.frame) and results.equals(fit.estimator.row_results(scored.X))


def make_awkward_table():
    rng = np.random.default_rng(0)
    income, region = rng.lognormal(10, 1, 150), rng.integers(30, size=150)
    columns = {
        "income": np.where(rng.random(150) < 0.3, np.nan, income),
        "income in cents": 100 * income,
        "region": [f"A region with a long name, number {number}" for number in region],
        "constant": 1.0,
        "only category": "same",
        "flag": rng.integers(2, size=150),
        "y": rng.poisson(np.sqrt(income) / 50 + region % 3),
    }
    return read_source(pd.DataFrame(columns).to_csv(index=False).encode(), "table.csv")


@pytest.mark.parametrize("url_path", [LINEAR, COUNT])
@pytest.mark.parametrize(
    "features",
    [
        ("income",),
        ("region",),
        ("constant",),
        ("flag",),
        ("income", "income in cents", "region", "constant", "only category"),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_missing_constant_collinear_and_categorical_columns_can_be_drawn_and_explained(url_path, features):
    page, outcome = load_page(url_path), "number" if url_path == LINEAR else "count"
    dataset = LabelledRecipe("y", features, outcome=outcome, impute=True).prepare(make_awkward_table())
    settings = plan_fits(url_path, {"basis": "additive", "methods": ["vi"]})["vi"].settings
    for feature in features:
        fit = plan.plan_fit(page, dataset, settings | {"across": feature}, "vi", racing=False)
        scene = page.playback.build_scene(fit)
        *_, state = fit.estimator.iterate(*plan.get_fitted_data(fit))
        band, *_, points = scene.build_frame(state, [])[0]
        axis = scene.panels[0].x
        assert axis.title == feature and axis.low < axis.high and np.isfinite(band.y).all()
        assert ((axis.low <= points.x) & (points.x <= axis.high)).sum() > 40
    assert "Effects by importance" in index_by_title(page.build_results(fit))


def test_the_band_holds_95_percent_of_the_points_along_the_most_important_column():
    (fit,) = fit_page(LINEAR, generator="five_columns", n_rows=2_000, methods=["vi"]).values()
    scene = load_page(LINEAR).playback.build_scene(fit)
    assert scene.panels[0].x.title == "x1" and scene.panels[2].x.title in ("x2", "x3", "x4")  # these three nearly tie
    *_, state = fit.estimator.iterate(*plan.get_fitted_data(fit))
    band, *_, points = scene.build_frame(state, [])[0]
    assert isinstance(points, Dots)
    (x, _), (low, high) = np.split(band.x, 2), np.split(band.y, 2)
    is_inside = (np.interp(points.x, x, low) < points.y) & (points.y < np.interp(points.x, x, high[::-1]))
    assert is_inside.mean() == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / len(is_inside)))


def test_coefficients_are_per_meaningful_step_in_the_units_of_the_file():
    settings = {"source": "example", "example": "penguins", "features": ["Flipper length (mm)"], "impute": False}
    (fit,) = fit_page(LINEAR, **settings, hold_out=False, basis="linear", methods=["exact"]).values()
    table = index_by_title(load_page(LINEAR).build_results(fit))["Coefficients"].frame
    frame = fit.dataset.source.frame.dropna(subset="Body mass (g)")
    slope, intercept = np.polyfit(frame["Flipper length (mm)"], frame["Body mass (g)"], 1)
    assert table["Step"].tolist() == ["+10", ""]
    np.testing.assert_allclose(table["Coefficient"], [10 * slope, intercept], rtol=1e-3)


def test_ship_damage_has_the_rate_ratios_of_statsmodels_and_effects_per_exposure():
    import statsmodels.api as sm

    (fit,) = fit_page(COUNT, source="example", example="ship_damage", family="poisson").values()
    blocks = list(flatten_blocks(load_page(COUNT).build_results(fit)))
    X, table = fit.dataset.X, index_by_title(blocks)["Coefficients"].frame
    reference = sm.GLM(fit.dataset.y, np.c_[X[:, :-1], np.ones(len(X))], sm.families.Poisson(), exposure=X[:, -1]).fit()
    assert (abs(np.log(table["Rate ratio"][:-1]) - reference.params[:-1]) < 0.25 * reference.bse[:-1]).all()
    assert any("per 1,000 “Months of service”" in block.text for block in blocks if isinstance(block, Paragraph))


@pytest.mark.parametrize(
    ("url_path", "settings", "label"),
    [
        (LINEAR, {"generator": "five_columns", "basis": "linear"}, "Find curves from the data"),
        (LINEAR, {"generator": "line", "n_rows": 200, "outliers": 3}, "Use Student-t errors"),
        (COUNT, {"family": "poisson", "dispersion": 0.5}, "Use the negative binomial"),
    ],
)
def test_a_misfit_offers_the_setting_that_removes_it(url_path, settings, label):
    remedy = list_buttons(list_blocks(url_path, **settings))[label]
    assert label not in list_buttons(list_blocks(url_path, **settings | remedy))


@pytest.mark.parametrize("url_path", [LINEAR, COUNT])
def test_the_opening_run_has_no_warning_and_explains_much_of_the_variance(url_path):
    blocks = list_blocks(url_path)
    paragraphs = [block.paragraph if isinstance(block, Notice) else block for block in blocks]
    assert not [each for each in paragraphs if isinstance(each, Paragraph) and each.tone == "warning"]
    (metrics,) = [block for block in blocks if isinstance(block, Metrics)]
    assert int(next(iter(metrics.values.values())).removesuffix("%")) > 30


def test_the_evidence_lesson_peaks_at_a_cubic_and_moves_up_with_more_rows():
    def find_best_degree(**changes):
        fit = fit_lesson("evidence-for-a-degree", **changes)["gibbs"]
        table = index_by_title(load_page(LINEAR).build_results(fit))["Evidence by degree"].frame
        assert table["Probability"].sum() == pytest.approx(1)
        return table["Degree"][table["Log evidence"].idxmax()]

    assert find_best_degree() == 3 and find_best_degree(n_rows=2_000) > 3
