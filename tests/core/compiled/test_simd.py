import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from bayes_core.compiled import compute_source_checksum
from bayes_core.compiled.random_streams import generate_uniform_pairs, generate_uniforms
from bayes_core.compiled.simd import WIDTH, compare_less, compress_store, load, store
from bayes_core.compiled.special_functions import exp, log, log_gamma


def evaluate_vector_and_scalar(function, values):
    """Return `function(values)`, evaluated on SIMD vectors and on scalars."""

    @njit
    def apply_in_place(vector_values, scalar_values):
        for t in range(len(vector_values) // WIDTH):
            store(vector_values, t, function(load(vector_values, t)))
        for n in range(len(scalar_values)):
            scalar_values[n] = function(scalar_values[n])

    results = np.array([values, values])
    apply_in_place(*results)
    return results


@pytest.mark.parametrize(
    ("dtype", "low", "high", "rtol"), [(np.float64, -700, 709, 1e-15), (np.float32, -80, 88, 4e-7)]
)
def test_exp_matches_numpy(dtype, low, high, rtol):
    x = np.append(np.linspace(low, high, 19_997), [low - 1, -np.inf, 0]).astype(dtype)
    for actual in evaluate_vector_and_scalar(exp, x):
        np.testing.assert_allclose(actual, np.where(x < low, 0, np.exp(x.astype(float))), rtol=rtol)


@pytest.mark.parametrize(("dtype", "max_x", "rtol"), [(np.float64, 1e300, 1e-15), (np.float32, 1e37, 3e-7)])
def test_log_matches_numpy(dtype, max_x, rtol):
    x = np.r_[np.geomspace(1 / max_x, max_x, 800), np.linspace(0.5, 2, 800), 1 + np.geomspace(1e-16, 1e-3, 16)]
    for actual in evaluate_vector_and_scalar(log, x.astype(dtype)):
        np.testing.assert_allclose(actual, np.log(x.astype(dtype).astype(float)), rtol=rtol)


def test_log_gamma_matches_scipy():
    x = np.concatenate([np.geomspace(1e-30, 1e40, 800), np.random.default_rng(0).uniform(0, 30, 800)])
    for actual in evaluate_vector_and_scalar(log_gamma, x):
        np.testing.assert_allclose(actual, special.gammaln(x), rtol=1e-14, atol=1e-13)


def test_compress_store_preserves_the_order_of_selected_lanes():
    @njit
    def select_negatives(values, output):
        count = 0
        for t in range(len(values) // WIDTH):
            count += compress_store(output, count, load(values, t), compare_less(load(values, t), 0.0))
        return output[:count]

    values = np.random.default_rng(0).normal(size=160).astype(np.float32)
    np.testing.assert_array_equal(select_negatives(values, np.empty_like(values)), values[values < 0])


@njit
def fill_uniforms(tiles, key):
    for t in range(len(tiles)):
        store(tiles, t, generate_uniforms(key, t * WIDTH))


@njit
def fill_uniform_pairs(tiles, key):
    for t in range(0, len(tiles), 2):
        first, second = generate_uniform_pairs(key, t * WIDTH)
        store(tiles, t, first)
        store(tiles, t + 1, second)


@pytest.mark.parametrize(("fill_stream", "dtype"), [(fill_uniforms, np.float64), (fill_uniform_pairs, np.float32)])
def test_uniforms_are_uniform_and_independent(fill_stream, dtype):
    streams = np.empty((100, 500, WIDTH), dtype)
    for key, stream in enumerate(streams, 1):
        fill_stream(stream, key)
    assert 0 < streams.min() < streams.max() <= 1
    streams = streams.reshape(100, -1)
    for left, right in ((streams[:, ::2], streams[:, 1::2]), (streams[::2], streams[1::2])):
        histograms = [np.histogram2d(*pair, 10, [[0, 1], [0, 1]])[0].ravel() for pair in zip(left, right, strict=True)]
        assert stats.kstest(stats.chisquare(histograms, axis=1).pvalue, "uniform").pvalue > 1e-3


def test_the_source_checksum_covers_the_whole_model_package(tmp_path):
    model = tmp_path / "models" / "example"
    for name in ("inference", "families"):
        (model / name).mkdir(parents=True)
        (model / name / "kernels.py").write_text("SIZE = 1")
    before = compute_source_checksum.__wrapped__(model / "inference")
    (model / "families" / "kernels.py").write_text("SIZE = 2")
    assert compute_source_checksum.__wrapped__(model / "inference") != before
