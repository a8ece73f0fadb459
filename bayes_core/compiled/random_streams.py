"""Counter-based random numbers, so that a partitioned or replayed sweep draws the same values."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from bayes_core.compiled import inline_kernel
from bayes_core.compiled.simd import FLOAT32_VECTOR, FLOAT64_VECTOR, WIDTH, broadcast, define_operation, intrinsic

_INT64_VECTOR, _INT32_VECTOR = ir.VectorType(ir.IntType(64), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


@inline_kernel
def sample_stream_key(rng: np.random.Generator) -> int:
    """Return a 53-bit stream key, consuming one number from `rng`."""
    return int(rng.random() * 2.0**53)


def _broadcast_int64(value: int) -> Any:
    return _INT64_VECTOR([value] * WIDTH)


def _emit_splitmix64(builder: Any, key: Any, counter: Any) -> Any:
    """Emit WIDTH consecutive outputs of the SplitMix64 stream `key`, starting at `counter`."""
    counters = builder.add(broadcast(builder, counter), _INT64_VECTOR(list(range(WIDTH))))
    bits = builder.add(broadcast(builder, key), builder.mul(counters, _broadcast_int64(0x9E3779B97F4A7C15)))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, _broadcast_int64(shift))), _broadcast_int64(factor))
    return bits


@intrinsic
def generate_uniforms(context: Any, key: Any, counter: Any) -> Any:
    """Return a float64 vector of uniforms in [0, 1) from the stream `key`, at WIDTH counters from `counter`."""

    def emit(builder: Any, *arguments: Any) -> Any:
        one_to_two = builder.or_(
            builder.lshr(_emit_splitmix64(builder, *arguments), _broadcast_int64(12)), _broadcast_int64(1023 << 52)
        )
        return builder.fsub(builder.bitcast(one_to_two, FLOAT64_VECTOR.vector), FLOAT64_VECTOR.vector([1.0] * WIDTH))

    return define_operation(FLOAT64_VECTOR, emit, types.int64, types.int64)


@intrinsic
def generate_uniform_pairs(context: Any, key: Any, counter: Any) -> Any:
    """Return two float32 vectors of uniforms in (0, 1], at WIDTH counters from `counter`. The resolution is 2⁻³¹."""

    def emit(builder: Any, *arguments: Any) -> Any:
        halves = builder.bitcast(_emit_splitmix64(builder, *arguments), ir.VectorType(ir.IntType(32), 2 * WIDTH))
        uniforms = []
        for start in (0, WIDTH):
            half = builder.shuffle_vector(halves, halves, _INT32_VECTOR(list(range(start, start + WIDTH))))
            integers = builder.sitofp(builder.lshr(half, _INT32_VECTOR([1] * WIDTH)), FLOAT32_VECTOR.vector)
            midpoints = builder.fadd(integers, FLOAT32_VECTOR.vector([0.5] * WIDTH))
            uniforms.append(builder.fmul(midpoints, FLOAT32_VECTOR.vector([2.0**-31] * WIDTH)))
        return cgutils.pack_array(builder, uniforms)

    return define_operation(types.UniTuple(FLOAT32_VECTOR, 2), emit, types.int64, types.int64)


@intrinsic
def _multiply_and_fold(context: Any, left: Any, right: Any) -> Any:
    """Return the XOR of the high and low halves of the 128-bit product."""

    def emit(builder: Any, *factors: Any) -> Any:
        int128 = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, int128) for factor in factors))
        return builder.trunc(builder.xor(product, builder.lshr(product, int128(64))), ir.IntType(64))

    return define_operation(types.uint64, emit, types.uint64, types.uint64)


@inline_kernel
def generate_random_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return 64 random bits by wyrand, which is faster than SplitMix64 for scalars but does not vectorise."""
    state = key + np.uint64(counter) * np.uint64(0xA0761D6478BD642F)
    return _multiply_and_fold(state, state ^ np.uint64(0xE7037ED1A0B428DB))
