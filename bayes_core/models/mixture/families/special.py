"""Special functions and random variates for kernels.

With `overrelaxation` in (−1, 0), a variate is negatively correlated with `previous`, and has the target distribution
if `previous` has. With 0 it is independent.
"""

import math

import numpy as np

from bayes_core.compiled import inline_kernel

# Below the minimum, the cube root is too far from normal. Above the maximum, the acceptance ratio loses precision.
_MIN_OVERRELAXED_SHAPE, _MAX_OVERRELAXED_SHAPE = 5.0, 1e10
_MAX_INVERSION_MEAN = 40.0


@inline_kernel
def digamma(x: float) -> float:
    shift = 0.0
    while x < 12.0:
        shift -= 1.0 / x
        x += 1.0
    s = 1.0 / (x * x)
    return shift + math.log(x) - 0.5 / x - s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132))))


@inline_kernel
def sample_normal(rng: np.random.Generator, previous: float, overrelaxation: float) -> float:
    """Return a standard normal variate, by Adler's over-relaxation."""
    noise = rng.standard_normal()
    return overrelaxation * previous + math.sqrt(1.0 - overrelaxation**2) * noise if overrelaxation else noise


@inline_kernel
def sample_log_gamma(rng: np.random.Generator, shape: float, previous: float, overrelaxation: float) -> float:
    """Return the log of a Gamma(shape, 1) variate, which is finite even if the variate would underflow."""
    if overrelaxation and _MIN_OVERRELAXED_SHAPE < shape < _MAX_OVERRELAXED_SHAPE:
        # The cube root is nearly normal, so the Metropolis test seldom rejects Adler's proposal for it.
        centre = shape - 1 / 3
        log_centre, inverse_sd = math.log(centre), 3.0 * math.sqrt(centre)
        root = math.exp((previous - log_centre) / 3.0)
        old_z = (root - 1.0) * inverse_sd
        new_z = sample_normal(rng, old_z, overrelaxation)
        cube = (1.0 + new_z / inverse_sd) ** 3
        proposal = log_centre + math.log(cube) if cube > 0.0 else -math.inf
        log_ratio = centre * (proposal - previous - (cube - root**3)) + 0.5 * (new_z * new_z - old_z * old_z)
        return proposal if log_ratio > -rng.standard_exponential() else previous
    is_small = shape < 1.0
    draw = math.log(rng.standard_gamma(shape + 1.0 if is_small else shape))
    return draw + math.log(1.0 - rng.random()) / shape if is_small else draw


@inline_kernel
def _power(base: float, exponent: int) -> float:
    result = 1.0
    while exponent:
        result, base, exponent = result * (base if exponent & 1 else 1.0), base * base, exponent >> 1
    return result


@inline_kernel
def sample_binomial(rng: np.random.Generator, n: int, probability: float) -> int:
    """Return a binomial variate by inversion. Bernoulli's inequality shortcuts the common results 0 and `n`."""
    p = min(probability, 1.0 - probability)
    if n * p > _MAX_INVERSION_MEAN:
        return rng.binomial(n, probability)
    remainder, count = rng.random(), 0
    if remainder > 1.0 - n * p:
        term, odds = _power(1.0 - p, n), p / (1.0 - p)
        while remainder > term > 0.0:
            remainder, count = remainder - term, count + 1
            term *= odds * (n - count + 1) / count
    return min(count, n) if probability <= 0.5 else max(n - count, 0)
