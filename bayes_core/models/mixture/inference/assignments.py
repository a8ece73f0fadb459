"""The assignment step for one tile: each row's unnormalized log probabilities, and a draw from them."""

from typing import Any, NamedTuple

import numpy as np

from bayes_core.compiled import inline_kernel, simd
from bayes_core.compiled.simd import (
    Vector,
    allocate_vectors,
    cast_like,
    load,
    select_if_equal,
    select_if_less,
    store,
    to_float64,
)
from bayes_core.compiled.special_functions import exp
from bayes_core.models.mixture.families.protocols import Likelihood
from bayes_core.models.mixture.model import Model


class Buffers(NamedTuple):
    """Temporary arrays for one tile. The first three have shape (K, WIDTH)."""

    log_probs: np.ndarray  # unnormalized
    odds: np.ndarray
    odds_float32: np.ndarray
    workspace: Any  # for the family's methods


def allocate_buffers(model: Model[Any], n_tiles: int = 1) -> Buffers:
    log_probs, odds = allocate_vectors(2, model.n_components)
    odds_float32 = allocate_vectors(model.n_components, dtype=np.float32)
    return Buffers(log_probs, odds, odds_float32, model.allocate_workspace(n_tiles))


@inline_kernel
def compute_log_probs(family: Likelihood, parameters: np.ndarray, tile: np.ndarray, buffers: Buffers) -> None:
    """Set `buffers.log_probs[k]` to log π_k + log p(x | θ_k)."""
    for k in range(len(parameters)):
        log_density = family.compute_log_density(parameters[k], tile, buffers.workspace)
        store(buffers.log_probs, k, log_density + parameters[k, 0])


@inline_kernel
def _compute_max(log_probs: np.ndarray) -> Vector:
    max_log_prob = load(log_probs, 0)
    for k in range(1, len(log_probs)):
        max_log_prob = simd.maximum(load(log_probs, k), max_log_prob)
    return max_log_prob


@inline_kernel
def exp_or_zero(x: Vector) -> Vector:
    """Flush negligible results to 0, which keeps slow subnormal numbers out of sums."""
    return select_if_less(x, -100.0, 0.0, exp(x))


@inline_kernel
def compute_odds(buffers: Buffers) -> tuple[Vector, Vector]:
    """Set `buffers.odds` to exp(log_probs − their maximum), and return that maximum and the sum of the odds."""
    max_log_prob, odds_sum = _compute_max(buffers.log_probs), to_float64(0.0)
    for k in range(len(buffers.log_probs)):
        odds = exp_or_zero(load(buffers.log_probs, k) - max_log_prob)
        store(buffers.odds, k, odds)
        odds_sum += odds
    return max_log_prob, odds_sum


@inline_kernel
def sample_assignments(buffers: Buffers, labels: Vector, uniforms: Vector, overrelax: bool) -> tuple[Vector, Vector]:
    """Return each row's new label, and its slack: how far `log_probs` can move apart without changing that label.

    The draw is made in single precision, and repeated in double precision if rounding could have changed it.
    """
    log_probs, shift = buffers.log_probs, _compute_max(buffers.log_probs)
    uniforms_float32 = simd.to_float32(uniforms)
    drawn, margin, odds_sum = _invert_cdf(log_probs, shift, labels, uniforms_float32, overrelax, buffers.odds_float32)
    margin -= odds_sum * (2e-6 + 2e-7 * len(log_probs))
    if simd.compare_less(margin, 0.0):
        drawn = simd.to_float32(_invert_cdf(log_probs, shift, to_float64(labels), uniforms, overrelax, buffers.odds)[0])
    return drawn, to_float64(2.0 * margin / odds_sum)  # the point and each boundary move 1/4 as far as `log_probs`


@inline_kernel
def _invert_cdf(
    log_probs: np.ndarray, shift: Vector, labels: Vector, uniforms: Vector, overrelax: bool, cdf: np.ndarray
) -> tuple[Vector, Vector, Vector]:
    """Return the sampled labels, each point's distance from the nearest boundary, and the sum of the odds.

    The clusters partition a circle into arcs as long as their odds, and an ordinary draw is a uniform point on it.
    With `overrelax`, the point is opposite a uniform point of the current arc, which preserves the distribution.
    """
    odds_sum = arc_start = arc_length = result = cast_like(uniforms, 0.0)
    for k in range(len(log_probs)):
        odds = exp(cast_like(uniforms, load(log_probs, k) - shift))
        arc_start, arc_length = (
            select_if_equal(labels, k, odds_sum, arc_start),
            select_if_equal(labels, k, odds, arc_length),
        )
        odds_sum += odds
        store(cdf, k, odds_sum)
    point = arc_start + uniforms * arc_length + 0.5 * odds_sum if overrelax else uniforms * odds_sum
    point = select_if_less(point, odds_sum, point, point - odds_sum)
    margin = simd.minimum(point, odds_sum - point)
    for k in range(len(log_probs) - 1):
        result += select_if_less(point, load(cdf, k), 0.0, 1.0)
        margin = simd.minimum(margin, simd.absolute(point - load(cdf, k)))
    return result, margin, odds_sum
