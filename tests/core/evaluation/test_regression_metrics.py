import numpy as np
import pytest
from sklearn.metrics import d2_tweedie_score

from bayes_core.evaluation.regression import RegressionEvaluation


@pytest.mark.parametrize("is_count", [False, True])
def test_explained_share_matches_scikit_learn_and_only_a_real_signal_beats_the_baseline(is_count):
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(size=200))
    y = rng.poisson(means).astype(float)
    baseline, intervals = np.full(200, y.mean()), np.tile([0, 2], (200, 1))
    result = RegressionEvaluation(y, means, baseline, intervals, is_count)
    assert result.explained_share == pytest.approx(d2_tweedie_score(y, means, power=int(is_count)))
    assert result.beats_baseline and result.is_covered.sum() == (y <= 2).sum()
    assert not RegressionEvaluation(y, rng.permutation(means), baseline, intervals, is_count).beats_baseline
