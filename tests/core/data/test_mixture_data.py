import itertools

import numpy as np
import pytest
from scipy import stats

from bayes_core import InputError
from bayes_core.data import examples
from bayes_core.data.mixture_data import drawn_histogram, drawn_points, gaussian_clusters, poisson_clusters


@pytest.mark.parametrize(("clusters", "dimensions"), [(2, 1), (8, 1), (5, 2), (12, 2), (8, 3), (12, 10), (3, 20)])
@pytest.mark.parametrize(("overlap", "distance"), [(0, 6), (1, 1)])
def test_overlap_sets_minimum_cluster_distance(clusters, dimensions, overlap, distance):
    pairs = list(itertools.permutations(range(clusters), 2))
    for seed in range(10):
        truth = gaussian_clusters(10, clusters, overlap, 0, dimensions, seed).truth
        differences = [(truth["means"][i] - truth["means"][j], truth["covariances"][i]) for i, j in pairs]
        assert min(
            difference @ np.linalg.solve(covariance, difference) for difference, covariance in differences
        ) == pytest.approx(distance**2)
        sqrt_rates = np.sqrt(poisson_clusters(10, clusters, overlap, 0, dimensions, seed).truth["rates"])
        assert min(np.linalg.norm(sqrt_rates[i] - sqrt_rates[j]) for i, j in pairs) == pytest.approx(distance / 2)


def test_gaussian_samples_match_true_parameters():
    source = gaussian_clusters(30_000, 3, imbalance=0.5, dimensions=3)
    truth = source.truth
    assert stats.chisquare(np.bincount(truth["labels"]), 30_000 * truth["weights"]).pvalue > 0.001
    for k in range(3):
        differences = source.frame.to_numpy()[truth["labels"] == k] - truth["means"][k]
        distances = (differences @ np.linalg.inv(truth["covariances"][k]) * differences).sum(axis=1)
        assert stats.kstest(distances, stats.chi2(3).cdf).pvalue > 0.001


def test_poisson_samples_match_true_rates():
    source = poisson_clusters(30_000, 3, dimensions=2)
    for k, rates in enumerate(source.truth["rates"]):
        rows = source.frame.to_numpy()[source.truth["labels"] == k]
        assert (abs(rows.mean(axis=0) - rates) < 4 * np.sqrt(rates / len(rows))).all()


@pytest.mark.parametrize("generate", [gaussian_clusters, poisson_clusters])
def test_smaller_sample_is_prefix_of_larger_sample(generate):
    assert generate(500).frame.head(20).equals(generate(20).frame)
    assert not generate(20, data_seed=1).frame.equals(generate(20).frame)


@pytest.mark.parametrize("generate", [gaussian_clusters, poisson_clusters])
@pytest.mark.parametrize("arguments", [{"size": 0}, {"size": 10**9}, {"overlap": 2}, {"clusters": 0}])
def test_invalid_arguments_raise(generate, arguments):
    with pytest.raises(InputError):
        generate(**arguments)


def test_drawings_convert_to_rows():
    assert drawn_points([(1, 2, 0), (3.5, 4, 0)]).frame.to_numpy().tolist() == [[1, 2], [3.5, 4]]
    assert drawn_histogram([(2, 3, 0), (4, 0, 0), (7.0, 0.9, 0)]).frame["Count"].tolist() == [2, 2, 2, 7]
    assert drawn_points([]).frame.empty
    assert drawn_histogram([]).frame.empty


@pytest.mark.parametrize(
    ("load", "rates", "weights", "published"),
    [
        (examples.death_notices, [2.6634, 1.2561], [0.6401, 0.3599], -1989.946),
        (examples.earthquakes, [12.736, 19.785, 31.629], [0.2775, 0.5928, 0.1297], -356.849),
    ],
)
def test_count_examples_match_published_log_likelihood(load, rates, weights, published):
    counts = load().frame.to_numpy()[:, -1:]
    assert np.log(stats.poisson.pmf(counts, rates) @ weights).sum() == pytest.approx(published, abs=1e-3)


@pytest.mark.parametrize(
    ("load", "row_count"), [(examples.old_faithful, 272), (examples.penguins, 344), (examples.doctor_visits, 20_190)]
)
def test_example_row_count_matches_credit(load, row_count):
    source = load()
    assert len(source.frame) == row_count
    assert f"{row_count:,}" in source.credit
