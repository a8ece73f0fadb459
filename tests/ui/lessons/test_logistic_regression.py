import numpy as np

from tests.support.pages import fit_lesson

LESSON = "uncertain-far-from-the-data"


def measure_band_width(fit, offset):
    """Return the width of the band with probabilities in (0.1, 0.9), at `offset` along the mean boundary."""
    model = fit.estimator
    normal, intercept = model.coef_[1] - model.coef_[0], model.intercept_[1] - model.intercept_[0]
    unit_normal = normal / np.linalg.norm(normal)
    point = -intercept * normal / (normal @ normal) + offset * np.array([-unit_normal[1], unit_normal[0]])
    probabilities = model.predict_proba(point + np.linspace(-20, 20, 801)[:, None] * unit_normal)[:, 1]
    return 0.05 * np.sum(np.abs(probabilities - 0.5) < 0.4)


def test_uncertainty_band_widens_with_distance_and_narrows_with_more_rows():
    small_fit, large_fit = fit_lesson(LESSON)["gibbs"], fit_lesson(LESSON, n_rows=2_000)["gibbs"]
    for offset in -7, 7:  # standardised units, inside the lesson's view
        assert measure_band_width(small_fit, offset) > 3 * measure_band_width(small_fit, 0)
        assert measure_band_width(large_fit, offset) < 0.3 * measure_band_width(small_fit, offset)


def test_radial_model_is_uncertain_far_from_the_data():
    fit = fit_lesson(LESSON, n_rows=2_000, basis="radial")["gibbs"]
    assert abs(fit.estimator.predict_proba(np.array([[9.0, 9.0]]))[0, 1] - 0.5) < 0.3
    assert np.median(fit.estimator.predict_proba(fit.dataset.X).max(axis=1)) > 0.95
