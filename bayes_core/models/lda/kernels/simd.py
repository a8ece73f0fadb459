"""Padded float32 tables, and SIMD operations on blocks of `WIDTH` topics."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from bayes_core.compiled import inline_kernel
from bayes_core.compiled.simd import (
    FLOAT32_VECTOR,
    WIDTH,
    allocate_aligned,
    broadcast,
    define_block_operation,
    define_operation,
    intrinsic,
    maximum,
)

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, WIDTH)


def pad_width(n_topics: int) -> int:
    """Round `n_topics` up to a multiple of `WIDTH`."""
    return -(-n_topics // WIDTH) * WIDTH


def allocate_table(n_rows: int, n_topics: int, dtype: Any = np.float32) -> np.ndarray:
    """Return zeros of shape (n_rows, pad_width(n_topics)), aligned to a cache line."""
    return allocate_aligned((n_rows, pad_width(n_topics)), dtype)


def to_table(values: np.ndarray) -> np.ndarray:
    rows = allocate_table(*values.shape)
    rows[:, : values.shape[1]] = values
    return rows


def _shuffle_lanes(builder: Any, vector: Any, indices: list[int]) -> Any:
    """Select the lanes at `indices`. The index `WIDTH` selects zero."""
    return builder.shuffle_vector(vector, ir.Constant(vector.type, None), ir.Constant(_INTS, indices))


@intrinsic
def accumulate_block(context: Any, rows: Any, row: Any, block: Any, lanes: Any) -> Any:
    """Add float32 `lanes` to a block of a float64 table."""

    def emit_code(builder: Any, pointer: Any, value: Any) -> Any:
        previous = builder.load(pointer, align=8)
        return builder.store(builder.fadd(previous, builder.fpext(value, previous.type)), pointer, align=8)

    return define_block_operation(types.void, emit_code, rows, FLOAT32_VECTOR)


@intrinsic
def decrement_column(context: Any, lanes: Any, block: Any, column: Any) -> Any:
    """Subtract 1 from the lane for `column`, if `block` contains that column."""

    def emit_code(builder: Any, value: Any, block_index: Any, target: Any) -> Any:
        first = broadcast(builder, builder.mul(block_index, _INT(WIDTH)))
        columns = builder.add(first, ir.Constant(_INTS, list(range(WIDTH))))
        is_target = builder.icmp_signed("==", columns, broadcast(builder, target))
        return builder.select(is_target, builder.fsub(value, ir.Constant(FLOAT32_VECTOR.vector, [1.0] * WIDTH)), value)

    return define_operation(FLOAT32_VECTOR, emit_code, FLOAT32_VECTOR, types.int32, types.int32)


@intrinsic
def compute_prefix_sum(context: Any, lanes: Any) -> Any:
    def emit_code(builder: Any, value: Any) -> Any:
        for stride in (1, 2, 4, 8):  # the upper half of each group of 2 × stride lanes adds the lower half's total
            indices = [lane // stride * stride - 1 if lane & stride else WIDTH for lane in range(WIDTH)]
            value = builder.fadd(value, _shuffle_lanes(builder, value, indices))
        return value

    return define_operation(FLOAT32_VECTOR, emit_code, FLOAT32_VECTOR)


@intrinsic
def find_first_above(context: Any, lanes: Any, thresholds: Any) -> Any:
    """Return the index of the first lane that exceeds its threshold, or `WIDTH` if none does."""

    def emit_code(builder: Any, value: Any, threshold: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(">", value, threshold), ir.IntType(WIDTH))
        return builder.zext(builder.cttz(mask, cgutils.false_bit), ir.IntType(64))

    return define_operation(types.int64, emit_code, FLOAT32_VECTOR, FLOAT32_VECTOR)


@inline_kernel
def approximate_exp_digamma1p(x: Any) -> Any:
    """Return exp ψ(x + 1), to a relative error of 1e-5. Multiply by exp(−1/x) to get exp ψ(x)."""
    return x + 0.5 + (x + 1.26433569) / ((24.0 * x + 41.81745081) * x + 20.57227857)


@inline_kernel
def approximate_exp(x: Any) -> Any:
    """Return exp x for x ≤ 0, to an absolute error of 1e-5. Results exceed 1e-13, so products cannot underflow."""
    reduced = maximum(x, -30.0) * (-1 / 32)
    exponential = 1.0 + reduced * (1.0 + reduced * (1 / 2 + reduced * (1 / 6 + reduced * (1 / 24))))
    for _ in range(5):
        exponential = exponential * exponential
    return 1.0 / exponential


def pad_prior(prior: float | np.ndarray, n_topics: int) -> np.ndarray:
    """Return a float64 `prior` for each column of a table. Padding repeats the last value, so that it is positive."""
    return np.pad(np.full(n_topics, prior, dtype=np.float64), (0, pad_width(n_topics) - n_topics), mode="edge")


def to_prior_table(prior: float | np.ndarray, n_topics: int) -> np.ndarray:
    """Return `pad_prior` as a table of one row."""
    return to_table(pad_prior(prior, n_topics)[None])
