"""Follows each lesson's “Try next” instruction through the controls that it names."""

import re

import pytest
from playwright.sync_api import expect

from bayes_ui.lessons import load_lessons
from tests.browser.driver import parse_number


def read_final_objective(app):
    app.wait_until_idle().seek_to(-1)
    return parse_number(app.player.locator(".curve .detail").inner_text())


def read_metric(app, label):
    return parse_number(
        app.wait_until_idle().tab_panel.locator(".bs-figures div", has_text=label).locator("dd").inner_text()
    )


def get_interval_width(app):
    return max(app.read_column("Cluster sizes", "95% to")) - max(app.read_column("Cluster sizes", "95% from"))


def get_early_images(app):
    images = []
    for position in range(10, 60, 5):
        app.seek_to(position)
        images.append(app.get_canvas_image())
    return images


def click_and_wait(app, label):
    with app.expect_new_run():
        app.click_text(label)
    return app.wait_until_idle()


def fill_and_wait(app, label, text):
    with app.expect_new_run():
        app.fill_input("spinbutton", label, text)
    return app.wait_until_idle()


def follow_gibbs_sampling(app):
    initial_width = get_interval_width(app)
    assert get_interval_width(app.move_slider("Rows", 5)) < initial_width / 2
    with app.expect_new_run():
        app.navigate_to("Binomial-Beta-Poisson")
    expect(app.player).to_contain_text(re.compile("exact", re.IGNORECASE))


def follow_vi_is_too_sure(app):
    assert app.open_tab("Compare").read_column("Centre and width", "Ratio of sds")[1] < 0.5
    app.move_slider("Overlap", -14)
    assert app.read_column("Centre and width", "Ratio of sds")[1] == pytest.approx(1, abs=0.15)


def follow_local_optimum(app):
    local_objective = read_final_objective(app)
    best_objective = read_final_objective(click_and_wait(app, "k-means++"))
    assert best_objective > local_objective + 50
    click_and_wait(app, "Random").click_text("Seed and iterations")
    reaches_best = {
        read_final_objective(fill_and_wait(app, "Seed", str(seed))) > best_objective - 5 for seed in range(5)
    }
    assert reaches_best == {True, False}


def follow_collapsing(app):
    app.click_text("Compute time")
    expect(app.scrubber).to_have_attribute("aria-valuetext", re.compile("of computing"))
    small_data_rates = app.open_tab("Compare").read_column("Side by side", "Effective samples a second")
    large_data_rates = app.move_slider("Rows", 5).read_column("Side by side", "Effective samples a second")
    assert app.get_query()["size"] == "5000"
    assert len(small_data_rates) == len(large_data_rates) == 2
    assert min(large_data_rates) > 0
    assert large_data_rates != small_data_rates
    expect(app.open_tab("Maths").tab_panel).to_contain_text("over-relax")


def follow_label_switching(app):
    raw = get_early_images(app)
    app.click_text("Raw labels")
    aligned = get_early_images(app.wait_until_idle())
    # One permutation for all of these frames would change every one of them, or none.
    assert {before == after for before, after in zip(raw, aligned, strict=True)} == {True, False}
    app.click_text("Raw labels")
    raw = get_early_images(app.move_slider("Rows", 6))
    assert app.get_query()["size"] == "1000"
    app.click_text("Raw labels")
    aligned = get_early_images(app.wait_until_idle())
    assert len({before == after for before, after in zip(raw, aligned, strict=True)}) == 1


def follow_too_many_clusters(app):
    expect(app.tab_panel).to_contain_text("3 of 8")
    app.click_text("Priors and more")
    expect(fill_and_wait(app, "Evenness of the weights (α)", "10").tab_panel).to_contain_text("8 of 8")


def follow_prior_against_data(app):
    def get_error():
        (row,) = app.wait_until_idle().read_table("Cluster parameters")
        return abs(parse_number(row["Rate"]) - parse_number(row["True rate"]))

    assert get_error() > 4
    assert app.move_slider("Rows", 7).get_query()["size"] == "1000"
    assert get_error() < 0.3
    app.move_slider("Rows", -7).click_text("Priors and more")
    for label in ("Prior count (a)", "Prior rows (b)"):
        fill_and_wait(app, label, "")
    assert (app.get_query()["shape_prior"], app.get_query()["rate_prior"]) == ("auto", "auto")
    assert get_error() < 1.5


def follow_topics_from_bars(app):
    label, alpha = "Distance from the true topics", "Mixing of topics in a document (α)"
    distance = read_metric(app, label)
    app.click_text("Priors and more")
    assert read_metric(app.move_slider(alpha, 4), label) > 2 * distance
    app.move_slider(alpha, -4).move_slider("Spread of words in a topic (β)", 3)
    assert (app.get_query()["doc_topic_prior"], app.get_query()["topic_word_prior"]) == ("0.3", "100.0")
    assert read_metric(app, label) > 2 * distance


def follow_uncertain_far_from_the_data(app):
    title = "Coefficients and odds ratios"
    initial_sd = app.read_column(title, "Sd")[0]
    assert app.move_slider("Rows", 6).read_column(title, "Sd")[0] < initial_sd / 2
    assert app.get_query()["n_rows"] == "2000"
    with app.expect_new_run():
        app.select_option("Boundary", "Any shape (radial)")
    assert app.wait_until_idle().read_table("Coefficients")[0]["Feature"] == "bump 1"


def follow_soft_margin(app):
    (hard_width,) = app.read_column("Margins", "Margin width")
    with app.expect_new_run():
        app.page.get_by_role("button", name="Pin this run").click()
    assert app.move_slider("Cost C", -6).read_column("Margins", "Margin width")[0] > 3 * hard_width
    assert app.get_query()["C"] == "1.0"
    expect(app.player.locator(".panel.main")).to_have_count(2)
    app.click_text("More about the data")
    app.move_slider("Outliers", -1).tab_panel.get_by_text("Pinned").click()
    expect(app.tab_panel).to_contain_text("a hard margin")
    assert app.read_column("Margins", "Margin width")[0] > 3 * hard_width
    click_and_wait(app, "Play a sweep over C").assert_frames_advance()
    expect(app.player.locator(".panel.main")).to_have_count(2)


def follow_one_row_at_a_time(app):
    app.seek_to(2)
    expect(app.player).to_contain_text("2 rows")
    initial_sd = app.read_column("Coefficients", "Sd")[-1]
    assert app.move_slider("Rows", 6).read_column("Coefficients", "Sd")[-1] < initial_sd / 5
    assert app.get_query()["n_rows"] == "2000"


def follow_evidence_for_a_degree(app):
    assert click_and_wait(app, "Use degree 3").get_query()["degree"] == "3"
    expect(app.move_slider("Rows", 6).tab_panel).to_contain_text(re.compile("highest at degree [5-7]"))


def follow_draw_an_outlier(app):
    (initial_sd,) = app.read_column("Scatter around the curve", "Mean")
    with app.expect_new_run():
        app.click_chart(0.3, 0.85)
    (inflated_sd,) = app.read_column("Scatter around the curve", "Mean")
    with app.expect_new_run():
        app.select_option("Errors", "Student-t (resists outliers)")
    (robust_sd,) = app.read_column("Scatter around the curve", "Mean")
    assert inflated_sd > 3 * initial_sd and inflated_sd > 2.5 * robust_sd


@pytest.mark.parametrize("lesson", load_lessons(), ids=lambda lesson: lesson.slug)
def test_try_next_instruction_gives_the_described_result(app, lesson):
    follow_lesson = globals()[f"follow_{lesson.slug.replace('-', '_')}"]
    follow_lesson(app.open_page(lesson.page, lesson=lesson.slug).wait_until_idle())
    expect(app.page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("source", ["Example", "Upload", "Draw"])
def test_a_lesson_is_shown_only_with_its_own_data(app, source):
    text = app.open_page("gaussian-mixture", lesson="local-optimum").wait_until_idle().page.get_by_text("Try next:")
    expect(text).to_be_visible()
    app.click_text(source)
    expect(text).to_have_count(0)
    assert "lesson" not in app.wait_until_idle().get_query()
    app.click_text("Generate")
    expect(text).to_be_visible()
