import pickle

import numpy as np
import pandas as pd
import pytest

from bayes_core import InputError, diagnose
from bayes_core.base.findings import Finding, PredictiveCheck
from bayes_core.draws import to_arviz
from bayes_core.evaluation.verdict import format_r_hat
from bayes_core.predictive import compute_replicate_histogram, compute_tail_probability, judge_check
from tests.support.toy_model import Toy, generate_rows

X = generate_rows()


def test_mixed_chains_converge_with_the_expected_ess():
    result = diagnose(Toy(correlation=0.5, max_iter=3_000), pd.DataFrame(X, columns=["mass"]))
    assert result.converged
    assert "The four chains agree (R-hat 1.00)" in str(result.verdict)
    assert result.verdict.advice == ""
    assert result.summary.loc["Mean of mass", "ess_bulk"] == pytest.approx(4 * 2_400 / 3, rel=0.2)
    assert result.summary.loc["Weight", "constant"]
    assert len({fit.objective_[-1] for fit in result.fits}) == 4


def test_autocorrelated_chains_converge_after_run_longer():
    result = diagnose(Toy(correlation=0.9, max_iter=500), X)
    assert not result.converged
    assert "Run longer" in result.verdict.advice
    assert result.verdict.headline.startswith("The broad picture holds")
    for _ in range(4):
        result = result.run_longer()
    assert result.converged


def test_high_r_hat_suppresses_the_ess_finding():
    result = diagnose(Toy(correlation=0.98, max_iter=200), X)
    assert "do not agree yet" in result.verdict.reasons
    assert "ESS" not in result.verdict.reasons


def test_multimodal_chains_are_not_advised_to_run_longer():
    result = diagnose(Toy(mode_offset=10), X)
    assert not result.converged
    assert "different answers" in result.verdict.reasons
    assert "unlikely to help" in result.verdict.advice


@pytest.mark.parametrize("max_iter", [1, 5])
def test_too_short_chains_fail_with_nan_r_hat(max_iter):
    result = diagnose(Toy(max_iter=max_iter), X)
    assert not result.converged
    assert "too short" in result.verdict.reasons
    assert result.summary.r_hat.isna().all()


def test_fitted_estimator_is_the_first_chain_and_sets_the_length():
    first = Toy()
    states = first.iterate(X)
    while next(states).iteration < 300:
        pass
    states.close()
    result = diagnose(first, X)
    assert result.best is first
    assert [fit.n_iter_ for fit in result.fits] == [300] * 4


def test_unfitted_estimator_is_not_modified_and_gives_the_same_summary():
    unfitted = Toy(random_state=3)
    pd.testing.assert_frame_equal(diagnose(unfitted, X).summary, diagnose(Toy(random_state=3).fit(X), X).summary)
    assert not hasattr(unfitted, "means_")


@pytest.mark.parametrize("round_trip", [lambda result: result, lambda result: pickle.loads(pickle.dumps(result))])
def test_run_longer_equals_a_longer_run_and_preserves_the_original(round_trip):
    first = Toy(max_iter=200).fit(X)
    original = round_trip(diagnose(first, X))
    expected = diagnose(Toy(max_iter=400), X).summary
    pd.testing.assert_frame_equal(original.run_longer().summary, expected)
    pd.testing.assert_frame_equal(original.run_longer().summary, expected)
    for fit in (first, *original.fits):
        assert (fit.n_iter_, len(fit.get_chain_draws()["means"]), fit.max_iter) == (200, 200, 200)


def test_run_longer_resumes_without_replaying(monkeypatch):
    original = diagnose(Toy(max_iter=100), X).with_burn_in(0.5)
    monkeypatch.setattr(Toy, "_create_steps", lambda *arguments: pytest.fail("a chain was replayed"))
    longer = original.run_longer()
    assert longer.traces["Log joint"].n_burn_in_draws == 100


def test_burn_in_changes_the_summary():
    result = diagnose(Toy(correlation=0.5, initial_error=1e6, burn_in=0.0), X)
    later = result.with_burn_in(0.5)
    assert result.summary.loc["Mean of x1", "sd"] > 100
    assert later.summary.loc["Mean of x1", "sd"] == pytest.approx(200**-0.5, rel=0.1)
    assert later.best.means_ == pytest.approx(X.mean(axis=0), abs=0.02)


def test_local_optimum_is_flagged_and_the_best_fit_is_selected():
    result = diagnose(Toy(method="vi", mode_offset=10, random_state=1), X)
    assert not result.converged
    assert not result.first_is_best
    assert "local optimum" in result.verdict.reasons
    assert "50.0" in result.verdict.reasons
    assert "which three of the four starts reach" in result.verdict.advice
    assert result.best.means_ == pytest.approx(X.mean(axis=0), abs=1e-3)


def test_best_first_fit_converges_despite_other_local_optima():
    result = diagnose(Toy(method="vi", mode_offset=10), X)
    assert result.converged
    assert result.best is result.fits[0]
    assert "three stopped lower" in result.verdict.reasons
    assert not result.can_run_longer


def test_unconverged_optimiser_can_run_longer():
    result = diagnose(Toy(method="vi", max_iter=3), X)
    assert "still improving" in result.verdict.reasons
    assert not result.converged
    assert result.run_longer().converged


def test_model_findings_affect_the_verdict(monkeypatch):
    monkeypatch.setattr(
        Toy, "check_fit", lambda self, others, X, y: [Finding(False, f"{len(others)} differ.", "Stop.")]
    )
    assert str(diagnose(Toy(), X).verdict).endswith("(bulk ESS). 3 differ. Stop.")
    assert diagnose(Toy(), X).verdict.headline == "Do not rely on this fit yet."


def test_predictive_checks_are_lazy_and_detect_misspecification():
    well_specified, misspecified = diagnose(Toy(), X), diagnose(Toy(), generate_rows(sd=1.5))
    assert "checks" not in vars(well_specified)
    assert judge_check(well_specified.checks[0]).healthy
    assert not judge_check(misspecified.checks[0]).healthy


def test_replicates_equal_to_the_observed_value_have_tail_probability_one():
    assert compute_tail_probability(PredictiveCheck("Zeros", 0.0, np.tile([0.0, np.nan], 100), "")) == 1


@pytest.mark.parametrize(("observed", "simulated"), [(0.01, 0.0), (0.0, 0.0), (0.3, 0.3), (60.0, 35.0), (-1e12, 1e12)])
def test_histogram_covers_constant_replicates_and_separates_the_observed_value(observed, simulated):
    counts, edges = compute_replicate_histogram(PredictiveCheck("", observed, np.full(100, simulated), ""))
    assert counts.sum() == 100
    assert np.histogram([observed], edges)[0].sum() == 1
    assert np.histogram([observed], edges)[0] @ counts == (100 if observed == simulated else 0)


def test_few_replicates_fail_a_check_only_for_an_outlier():
    assert diagnose(Toy(max_iter=3), X).checks == []
    replicates = np.linspace(-1, 1, 30)
    assert [judge_check(PredictiveCheck("Sd", value, replicates, "")).healthy for value in (1.1, 3.0)] == [True, False]


def test_arviz_reads_the_draws():
    from arviz_base import from_dict
    from arviz_stats.base import array_stats

    result = diagnose(Toy(correlation=0.5), X)
    tree = from_dict(result.to_arviz(), save_warmup=True)
    assert tree.posterior["means"].shape == (4, 800, 1)
    assert tree.warmup_posterior["means"].shape == (4, 200, 1)
    assert array_stats.ess(tree.posterior["means"].values[..., 0]) == pytest.approx(
        result.summary.loc["Mean of x1", "ess_bulk"]
    )
    assert tree.sample_stats["lp"].values == pytest.approx(result.traces["Log joint"].draws)
    assert from_dict(to_arviz(Toy(method="vi").fit(X), n_draws=50)).posterior["means"].shape == (1, 50, 1)


def test_passing_r_hat_is_never_formatted_as_the_limit():
    assert [format_r_hat(value) for value in (1.002, 1.0099, 1.0104, np.inf)] == ["1.00", "1.009", "1.010", "over 100"]


def test_invalid_input_raises_input_error():
    with pytest.raises(InputError, match="at least 2"):
        diagnose(Toy(), X, n_chains=1)
    with pytest.raises(InputError, match="more means than columns"):
        diagnose(Toy(5), X)
