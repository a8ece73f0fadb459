"""A SIMD rejection sampler for the Pólya-Gamma distribution PG(1, z).

With c = |z|/2, the density of x = 4ω is (1 + e^(−2c)) · InverseGaussian(x | 1/c, 1) · R(x), where by Jacobi's identity

    R(x) = Σ (−1)ⁿ (2n + 1) q^(n(n+1)/2) = Π (1 − qᵐ)³,    q = exp(−4/x).

R lies in [0, 1], so an inverse Gaussian proposal accepted with probability R is exact. The acceptance rate is at least
½. Unlike Devroye's method, this needs no truncation point and no branch. There is no cancellation, so float32 gives ω
to six digits at any tilt.
"""

from math import factorial

import numpy as np

from bayes_core.compiled import inline_kernel, no_alloc_kernel, simd
from bayes_core.compiled.random_streams import generate_uniform_pairs, sample_stream_key
from bayes_core.compiled.simd import WIDTH, Vector, load, maximum, minimum, select_if_less, sqrt, store
from bayes_core.compiled.special_functions import exp, log

# R has a dual series in exp(−π²x). With the faster-converging one, q ≤ e^(−2π) and the third term is at most 3e-8.
_SERIES_THRESHOLD = 2 / np.pi
_SINE_COEFFICIENTS = tuple((-1) ** (power // 2) * (np.pi / 2) ** power / factorial(power) for power in range(11, 0, -2))


@no_alloc_kernel
def sample_polya_gamma(rng: np.random.Generator, work: np.ndarray, count: int) -> None:
    """Replace each tilt z in `work[0, :count]` with a draw from PG(1, z).

    `count` must be a multiple of WIDTH, and `work` a float32 array of shape (5, at least count + WIDTH).
    """
    draws, half_tilts, indices, proposals, uniforms = work[0], work[1], work[2], work[3], work[4]
    for t in range(count // WIDTH):
        store(half_tilts, t, minimum(0.5 * simd.absolute(load(draws, t)), 1e30))  # also maps NaN to 1e30
        store(indices, t, simd.iota(t * WIDTH))
    n_pending = count
    while n_pending:
        key, n_proposed, n_tiles = sample_stream_key(rng), n_pending, -(-n_pending // WIDTH)
        # Separate short loops let the CPU pipeline several tiles.
        for t in range(n_tiles):
            store(proposals, t, _sample_chi_square(key, 2 * WIDTH * t))
            store(uniforms, t, generate_uniform_pairs(key, 2 * WIDTH * t + WIDTH)[0])
        for t in range(n_tiles):
            store(proposals, t, _propose_omega(load(half_tilts, t), load(proposals, t), load(uniforms, t)))
        if n_proposed == count:  # no row has been compacted yet
            for t in range(n_tiles):
                store(draws, t, load(proposals, t))
        else:
            for entry in range(n_proposed):
                draws[np.uintp(indices[entry])] = proposals[entry]
        n_pending = 0
        for t in range(n_tiles):
            rejected = simd.compare_less(load(proposals, t), 0.0) & ((1 << min(WIDTH, n_proposed - t * WIDTH)) - 1)
            simd.compress_store(half_tilts, n_pending, load(half_tilts, t), rejected)
            n_pending += simd.compress_store(indices, n_pending, load(indices, t), rejected)


@inline_kernel
def _sample_chi_square(key: int, counter: int) -> Vector:
    """Return χ²(1) draws by the Box-Muller transform."""
    radius, angle = generate_uniform_pairs(key, counter)
    sine = angle * angle * _SINE_COEFFICIENTS[0] + _SINE_COEFFICIENTS[1]
    for term in range(2, len(_SINE_COEFFICIENTS)):
        sine = sine * (angle * angle) + _SINE_COEFFICIENTS[term]
    return maximum(-2.0 * log(radius) * (sine * angle) * (sine * angle), 1e-12)


@inline_kernel
def _propose_omega(c: Vector, chi_square: Vector, uniform: Vector) -> Vector:
    """Return proposals of ω from χ²(1) and uniform draws, with −1 where a proposal is rejected."""
    # The two roots of Michael, Schucany and Haas (1976), in a form that is stable as c → 0.
    root = c + 0.5 * chi_square + sqrt(chi_square * (c + 0.25 * chi_square))
    uniform *= root + c
    inverse = maximum(select_if_less(root, uniform, c * (c / root), root), 1e-12)
    # Given the selected root, the remainder is uniform on [0, bound], so the acceptance test reuses it.
    uniform, bound = select_if_less(root, uniform, uniform - root, uniform), select_if_less(root, uniform, c, root)

    x = 1.0 / inverse
    q = exp(maximum(select_if_less(x, _SERIES_THRESHOLD, -4.0 * inverse, -np.pi * np.pi * x), -25.0))
    scaled = 0.5 * np.pi * x
    dual = scaled * sqrt(scaled) * exp(minimum(0.5 * inverse, 1.0) - 0.125 * np.pi * np.pi * x)
    acceptance = select_if_less(x, _SERIES_THRESHOLD, 1.0, dual) * (1.0 - 3.0 * q + 5.0 * q * q * q)
    return select_if_less(bound * acceptance, uniform, -1.0, 0.25 * x)
