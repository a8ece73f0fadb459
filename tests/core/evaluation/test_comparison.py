from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from bayes_core.comparison import Comparison, compute_fit_metrics
from tests.support.toy_model import Toy, generate_rows, make_dataset

DATA = make_dataset(generate_rows(means=(3, 1), n_rows=500), truth={"means": np.array([3, 1])})


def fit_and_measure(estimator, iteration_seconds=0.01, dataset=DATA):
    estimator.fit(*dataset.training)
    return compute_fit_metrics(estimator, dataset, iteration_seconds * np.arange(1, estimator.n_iter_ + 1))


def test_underdispersed_posterior_has_a_low_sd_ratio():
    comparison = Comparison(
        {"VI": fit_and_measure(Toy(method="vi", width=0.5)), "Gibbs": fit_and_measure(Toy(max_iter=4_000))}
    )
    assert comparison.reference == "Gibbs"
    assert comparison.compute_sd_ratios("VI")["Mean of x1"] == pytest.approx(0.5, rel=0.06)
    scores, _, sd_text = comparison.describe_differences()
    assert scores.startswith("VI and Gibbs tie")
    assert sd_text.startswith("VI is more sure than Gibbs about “Mean of x1”")
    grid, densities = comparison.estimate_densities("Mean of x1")
    exact = norm.pdf(grid, DATA.training[0][:, 0].mean(), 400**-0.5)
    assert densities["Gibbs"] == pytest.approx(exact, abs=0.12 * exact.max())
    assert comparison.compute_agreement("VI") > 0.95


def test_two_seeds_of_one_sampler_tie():
    for seed in range(1, 11):
        fits = {
            "A": Toy(2, correlation=0.8, initial_error=0),
            "B": Toy(2, correlation=0.8, initial_error=0, random_state=seed),
        }
        scores, _, sd_text = Comparison(
            {label: fit_and_measure(fit) for label, fit in fits.items()}
        ).describe_differences()
        assert "tie" in scores
        assert "much the same width" in sd_text


def test_better_model_has_the_expected_score_difference():
    comparison = Comparison(
        {
            "One": fit_and_measure(Toy(1, method="vi")),
            "Two": fit_and_measure(Toy(2, method="vi"), iteration_seconds=0.1),
        }
    )
    scores, speed, _ = comparison.describe_differences()
    assert scores.startswith("Two predicts the 100 held-out rows best, ahead of One by")
    one, two = comparison.metrics.values()
    assert two.score.value - one.score.value == pytest.approx(0.5, abs=0.3)
    assert speed.startswith("One levelled off first")
    assert comparison.quantities == ["Mean of x1", "Mean of x2"]
    assert list(comparison.compute_sd_ratios("Two")) == ["Mean of x1"]


def test_convergence_time_and_ess_per_second_match_theory():
    chain = fit_and_measure(Toy(correlation=0.5, initial_error=2.0**30, max_iter=4_000))
    assert 0.27 <= chain.seconds_to_converge <= 0.4  # thirty halvings
    assert chain.ess_per_second == pytest.approx(3_200 / 3 / 40, rel=0.25)
    assert chain.truth_errors["Error of the mean"] < 0.15


def test_unconverged_runs_have_no_convergence_time():
    unconverged = fit_and_measure(Toy(correlation=0.99, initial_error=1e4, max_iter=200))
    comparison = Comparison({"Gibbs": unconverged, "VI": fit_and_measure(Toy(method="vi", max_iter=2))})
    assert comparison.describe_differences()[1] == "Gibbs and VI had not levelled off by the end."


def test_sd_from_low_ess_is_flagged():
    comparison = Comparison(
        {"Slow": fit_and_measure(Toy(correlation=0.99, initial_error=0)), "VI": fit_and_measure(Toy(method="vi"))}
    )
    assert comparison.describe_differences()[-1].endswith("so few effective samples from Slow.")


def test_scores_on_different_rows_are_not_compared():
    other = make_dataset(DATA.X, split_seed=1)
    comparison = Comparison({"A": fit_and_measure(Toy()), "B": fit_and_measure(Toy(), dataset=other)})
    assert "cannot be compared" in comparison.describe_differences()[0]


def test_density_respects_the_support_and_integrates_to_one():
    draws = {"Rate": np.random.default_rng(0).exponential(size=4_000)}
    grid, densities = Comparison({"Gibbs": replace(fit_and_measure(Toy()), draws=draws)}).estimate_densities("Rate")
    assert grid.min() > 0
    assert densities["Gibbs"][0] == pytest.approx(1, abs=0.2)
    assert densities["Gibbs"].sum() * (grid[1] - grid[0]) == pytest.approx(1, abs=0.01)
