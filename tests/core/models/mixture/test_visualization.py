from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from bayes_core.data import examples
from bayes_core.evaluation.ellipses import compute_ellipses
from bayes_core.models.mixture.visualization import geometry, marginals
from bayes_core.models.mixture.visualization.geometry import Histogram, Projection


@pytest.mark.parametrize("unit", [1, 1e9])
def test_ellipse_is_the_95_percent_contour_in_any_units(unit):
    units = np.array([1, unit])
    covariance, mean = np.array([[2, -1.1], [-1.1, 1]]), np.array([3.0, 4.0])
    outline = compute_ellipses((mean * units)[None], (covariance * np.outer(units, units))[None])[0]
    offsets = outline.T / units - mean
    assert (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1) == pytest.approx(stats.chi2(2).ppf(0.95))


def test_singular_ellipses_are_finite():
    assert np.isfinite(compute_ellipses(np.zeros((2, 2)), np.array([np.ones((2, 2)), np.zeros((2, 2))]))).all()


def test_principal_components_match_scikit_learn():
    X = examples.penguins().frame.select_dtypes("number").dropna().to_numpy()
    projection, reference = Projection.from_pca(np.column_stack([X, np.full(len(X), 0.1)])), PCA(2).fit(scale(X))
    points = projection.transform(np.column_stack([X, np.full(len(X), 0.1)]))
    assert abs(points) == pytest.approx(abs(reference.transform(scale(X))))
    assert projection.explained_variance_ratio == pytest.approx(reference.explained_variance_ratio_)
    assert projection.transform_covariances(np.pad(np.cov(X.T), (0, 1))[None])[0] == pytest.approx(
        np.cov(points.T), abs=1e-9
    )


@pytest.mark.parametrize("values", [[5.0], [0.0, 0.0], [1, 2, 3, 1e5], [1e15, 1e15 + 2], np.linspace(0, 1e-9, 999)])
def test_histogram_includes_every_row(values):
    values = np.array(values, dtype=float)
    histogram = Histogram.from_continuous(values)
    assert histogram.heights.sum() == len(values)
    assert np.bincount(histogram.get_bin_indices(values), minlength=len(histogram.heights)).tolist() == list(
        histogram.heights
    )


def test_integer_values_do_not_alias():
    heights = Histogram.from_continuous(np.repeat(np.arange(120.0), 20)).heights
    assert len(set(heights[:-1])) == 1


def test_long_tail_of_counts_is_excluded_and_counted():
    counts = examples.doctor_visits().frame["Doctor visits"].to_numpy()
    histogram = Histogram.from_counts(counts)
    assert histogram.heights.tolist() == np.bincount(counts)[: len(histogram.heights)].tolist()
    assert 0 < histogram.n_outliers == (counts > histogram.edges[-1]).sum() < len(counts) / 100


def test_outliers_do_not_widen_bins():
    values = np.r_[-1e9, np.random.default_rng(0).normal(size=500), 1e6]
    histogram = Histogram.from_continuous(values)
    assert histogram.n_outliers == 2
    assert histogram.heights.max() < 100
    assert histogram.get_bin_indices(values[[0, -1]]).tolist() == [len(histogram.heights)] * 2


def test_labels_and_one_hot_responsibilities_split_bins_equally():
    histogram = Histogram.from_counts(np.array([0, 0, 0, 0, 1, 2]))
    bins, labels = np.array([0, 0, 1]), np.array([0, 1, 1], dtype=np.uint8)
    assert histogram.split_by_cluster(bins, labels, 2).tolist() == [[2, 0, 0], [2, 1, 0]]
    assert histogram.split_by_cluster(bins, np.eye(2)[labels], 2).tolist() == [[2, 0, 0], [2, 1, 0]]


def test_wide_bins_sum_poisson_probabilities():
    masses = geometry.compute_count_masses(np.array([-0.5, 2.5, 5.5]), np.ones(1), np.array([3.0]), None, 0.0)
    assert masses[0] == pytest.approx(stats.poisson(3).pmf(np.arange(6)).reshape(2, 3).sum(axis=1))


def test_gamma_curves_are_proportional_to_density():
    shapes, rates = np.array([1e-6, 0.5, 3, 1e7]), np.array([9, 2, 1, 1e4])
    grids, heights = (values[:, 1:-1] for values in geometry.compute_gamma_densities(shapes, rates))
    densities = stats.gamma.pdf(grids, shapes[:, None], scale=1 / rates[:, None])
    assert heights == pytest.approx(densities / densities.max(axis=1, keepdims=True), rel=1e-5)


def test_gaussian_prior_marginals_match_simulation():
    rng = np.random.default_rng(0)
    inverse = np.array([[2, 0.5, 0], [0.5, 3, 1], [0, 1, 4]])
    prior = SimpleNamespace(mean=np.array([1, 2, 3]), mean_precision=0.2, degrees_of_freedom=5, scale=inverse)
    variances = np.linalg.inv(stats.wishart(5, np.linalg.inv(inverse)).rvs(20_000, rng))[:, 1, 1]
    exact = marginals.GaussianMarginals().get_priors(prior, 1)
    assert stats.kstest(np.sqrt(variances), exact["sd"].cdf).pvalue > 0.001
    assert stats.kstest(rng.normal(2, np.sqrt(variances / 0.2)), exact["mean"].cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "prior", [stats.beta(0.001, 0.005), stats.gamma(1e-6, scale=1e6), stats.gamma(1e6), stats.t(3)]
)
def test_extreme_priors_have_finite_density_curves(prior):
    grid, heights = marginals.compute_prior_density(prior, 0.1, 0.6)
    assert np.isfinite(grid).all()
    assert heights.max() == 1


def test_bins_of_a_rate_sum_zero_inflated_negative_binomial_probabilities():
    masses = geometry.compute_count_masses(
        np.array([0.0, 1.0, 2.0]), np.array([3.0]), np.array([1.5]), np.array([2.0]), 0.1
    )
    expected = 0.9 * stats.nbinom(6, 6 / (6 + 4.5)).pmf(np.arange(6)).reshape(2, 3).sum(axis=1) + [0.1, 0]
    assert masses[0] == pytest.approx(expected)


def test_best_view_is_the_discriminant_plane():
    X, labels = load_wine(return_X_y=True)
    points, expected = (
        Projection.from_clusters(X, labels).transform(X),
        LinearDiscriminantAnalysis().fit_transform(X, labels),
    )
    assert abs(np.diag(np.corrcoef(points.T, expected.T), 2)).min() > 0.999
