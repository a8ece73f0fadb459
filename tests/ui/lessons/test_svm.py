import numpy as np

from tests.support.pages import fit_lesson


def compute_angle_degrees(first, second):
    cosine = first.coef_[0] @ second.coef_[0] * first.margin_[0] * second.margin_[0]
    return np.degrees(np.arccos(min(cosine, 1)))


def test_outlier_rotates_hard_margin_but_not_soft_margin():
    hard, soft, clean = (
        fit_lesson("soft-margin", **overrides)["qp"].estimator for overrides in ({}, {"C": 1.0}, {"outliers": 0})
    )
    assert hard.converged_
    assert hard.margin_[0] < clean.margin_[0] / 4
    assert compute_angle_degrees(hard, clean) > 30
    assert soft.margin_[0] > 0.9 * clean.margin_[0]
    assert compute_angle_degrees(soft, clean) < 15
