"""The categorical draw and count update that both Gibbs samplers use."""

import numpy as np

from bayes_core.compiled import inline_kernel
from bayes_core.compiled.simd import WIDTH, extract_lane, to_float32
from bayes_core.models.lda.kernels.simd import compute_prefix_sum, find_first_above


@inline_kernel
def extract_low_uniform(bits: np.uint64) -> float:
    """Return a uniform number in [0, 1) from the low 32 `bits`, which `sample_topic` does not use."""
    return np.int64(bits & np.uint64(0xFFFFFFFF)) * 2.0**-32


@inline_kernel
def sample_topic(lane_sums: np.ndarray, partial_sums: np.ndarray, n_blocks: int, bits: np.uint64) -> np.uint32:
    """Sample a lane by `lane_sums`, then a block by that lane's `partial_sums`, without branching.

    Rounding can, rarely, select a padding column. The caller must then sample again.
    """
    cumulative = compute_prefix_sum(lane_sums)
    target = extract_lane(cumulative, WIDTH - 1) * (np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24))
    lane = find_first_above(cumulative, to_float32(target)) & (WIDTH - 1)
    topic = lane
    if n_blocks > 1:
        remainder = extract_lane(cumulative, lane) - target
        for block in range(n_blocks - 1):
            topic += WIDTH * (partial_sums[block, lane] < remainder)
    return np.uint32(topic)


@inline_kernel
def move_token(
    counts: np.ndarray, row: int, old: int, new: int, old_prior: float, new_prior: float
) -> tuple[float, float]:
    """Move one count from `old` to `new`. Return the numerator and denominator of the change in Π Γ(n + prior)."""
    old_count = counts[row, old] - np.float32(1)
    counts[row, old] = old_count
    new_count = counts[row, new]
    counts[row, new] = new_count + np.float32(1)
    return new_count + new_prior, old_count + old_prior
