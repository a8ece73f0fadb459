import numpy as np

from tests.support.pages import fit_lesson, plan_fits


def count_recovered_bars(topics, fit):
    """Count the true bars that have a topic within a total variation distance of 0.15."""
    distances = np.abs(topics[:, None] - fit.dataset.truth["components"]).sum(axis=2) / 2
    return int((distances.min(axis=0) < 0.15).sum())


def test_all_ten_bars_are_recovered_from_a_uniform_initialization():
    fit = fit_lesson("topics-from-bars")["cgs"]
    assert count_recovered_bars(fit.estimator.components_, fit) == 10
    unfitted = plan_fits("lda", {"generator": "bars"})["cgs"]
    initial_state = next(unfitted.estimator.iterate(fit.dataset.X))
    assert np.abs(initial_state.components - 1 / 25).max() < 0.025


def test_large_alpha_flattens_document_shares_and_prevents_recovery():
    default_fit, large_alpha_fit = (
        fit_lesson("topics-from-bars", doc_topic_prior=alpha)["cgs"] for alpha in (0.3, 100.0)
    )
    assert default_fit.estimator.doc_topics_.max(axis=1).mean() > 0.35
    assert large_alpha_fit.estimator.doc_topics_.max(axis=1).mean() < 0.15
    assert count_recovered_bars(large_alpha_fit.estimator.components_, large_alpha_fit) <= 3


def test_large_beta_flattens_the_topics():
    fit = fit_lesson("topics-from-bars", topic_word_prior=100.0)["cgs"]
    assert fit.estimator.components_.min() > 0.002
    assert count_recovered_bars(fit.estimator.components_, fit) == 0
