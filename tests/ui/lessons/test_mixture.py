from itertools import islice, pairwise

import numpy as np
import pytest
from arviz_stats.base import array_stats
from sklearn.metrics import adjusted_rand_score

from bayes_core import diagnose
from tests.support.pages import fit_lesson


def fit_single_method(slug, **changes):
    (fit,) = fit_lesson(slug, **changes).values()
    return fit


def sample_first_weights(fits):
    return {method: fit.estimator.posterior(4_000)["weights"][:, 0] for method, fit in fits.items()}


def test_gibbs_half_step_updates_one_block():
    fit = fit_single_method("gibbs-sampling")
    assert fit.settings["half_steps"]
    states = list(islice(fit.estimator.iterate(fit.dataset.X, updates=True, watch=fit.tracked_rows), 61))
    assert [state.update for state in states[1:]] == ["assignments", "parameters"] * 30
    for before, after in pairwise(states[1:15]):  # the start has no draw of the parameters yet
        assert (before.labels != after.labels).any() == (after.update == "assignments")
        assert (before.means != after.means).any() == (after.update == "parameters")
    first, last = (adjusted_rand_score(fit.dataset.truth["labels"], state.labels) for state in (states[0], states[-1]))
    assert first < 0.3
    assert last > 0.85


def test_vi_underestimates_variance_only_for_overlapping_clusters():
    weights = sample_first_weights(fit_lesson("vi-is-too-sure"))
    assert abs(weights["vi"].mean() - weights["gibbs"].mean()) < weights["gibbs"].std()
    assert weights["vi"].std() < weights["gibbs"].std() / 2
    separated = sample_first_weights(fit_lesson("vi-is-too-sure", overlap=0.0))
    assert separated["vi"].std() == pytest.approx(separated["gibbs"].std(), rel=0.1)


def test_vi_converges_to_local_optimum_that_diagnostics_detect():
    local, best = (
        fit_single_method("local-optimum"),
        fit_single_method("local-optimum", init_params="k-means++").estimator,
    )
    X, truth = local.dataset.X, local.dataset.truth["labels"]
    assert local.estimator.converged_
    assert local.estimator.elbo_[-1] < best.elbo_[-1] - 50
    overlaps = np.histogram2d(local.estimator.predict(X), truth, bins=np.arange(7))[0] >= 10
    assert overlaps.sum(axis=1).max() == 2, "one ellipse covers two clusters"
    assert overlaps.sum(axis=0).max() == 2, "two ellipses share a cluster"
    assert not diagnose(local.estimator, X).first_is_best


def test_collapsing_gives_more_effective_samples_per_sweep():
    weights = sample_first_weights(fit_lesson("collapsing"))
    ess = {method: array_stats.ess(draws[None], chain_axis=0, draw_axis=1) for method, draws in weights.items()}
    assert ess["cgs"] > 1.3 * ess["gibbs"]


def collect_unaligned_rates(fit):
    return np.array([state.rates[:, 0] for state in fit.estimator.iterate(fit.dataset.X)])


def count_label_switches(rates):
    return np.count_nonzero(np.diff(rates[:, 0] < rates[:, 1]))


def test_alignment_separates_rates_after_label_switching():
    fit = fit_single_method("label-switching")
    unaligned = collect_unaligned_rates(fit)
    assert count_label_switches(unaligned[:80]) >= 3, "in the first seconds of playback"
    assert np.ptp(unaligned.mean(axis=0)) < 1.5
    assert np.ptp(fit.estimator.rates_) > 4
    assert count_label_switches(collect_unaligned_rates(fit_single_method("label-switching", size=1_000))[10:]) == 0


def test_sparse_prior_empties_surplus_clusters():
    fit = fit_single_method("too-many-clusters")
    occupied = [np.count_nonzero(~state.empty) for state in fit.estimator.iterate(fit.dataset.X)]
    assert occupied[0] == 8
    assert 3 in occupied[:150]
    assert np.count_nonzero(~fit.estimator.empty_) == 3
    assert not fit_single_method("too-many-clusters", weight_concentration_prior=10.0).estimator.empty_.any()


def test_prior_influence_decreases_with_sample_size():
    small_fit, large_fit = fit_single_method("prior-against-data"), fit_single_method("prior-against-data", size=1_000)
    truth = small_fit.dataset.truth["rates"].item()
    assert truth < 5
    assert small_fit.estimator.rates_.item() == pytest.approx((15 + truth) / 2, abs=1)
    assert large_fit.estimator.rates_.item() == pytest.approx(truth, abs=0.3)
    weak = fit_single_method("prior-against-data", shape_prior=None, rate_prior=None)
    assert weak.estimator.rates_.item() == pytest.approx(weak.dataset.X.mean(), abs=0.2)
