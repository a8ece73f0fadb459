"""exp, log and log Γ of a scalar or SIMD vector, in the argument's precision. Only kernels can call them.

They make no libm calls, so scalar loops that use them vectorise.
"""

from collections.abc import Callable
from math import factorial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import overload

from bayes_core.compiled import INLINE_OPTIONS, inline_kernel
from bayes_core.compiled.simd import WIDTH, SimdType, compare_less, define_operation, intrinsic, maximum, select_if_less

_LOG_2_HEAD = 0.693359375  # few significant bits, so its integer multiples are exact
_LOG_2_TAIL = -2.1219444005469058e-4
_HALF_LOG_2PI = 0.9189385332046728


def exp(x: Any) -> Any:
    """Return eˣ, to a relative 1e-15 on [-700, 709] (float32: 4e-7 on [-80, 88]), and 0 below that range."""
    raise NotImplementedError


def log(x: Any) -> Any:
    """Return the logarithm of a positive normal float, to a relative 1e-15 (float32: 3e-7)."""
    raise NotImplementedError


def _get_finfo(numba_type: Any) -> np.finfo[Any]:
    return np.finfo(str(numba_type.scalar_type if isinstance(numba_type, SimdType) else numba_type))


def _define_bit_operation(transform: Callable[..., Any]) -> Any:
    """Define an intrinsic that applies `transform(builder, bits, make_constant, finfo)` to a float's bit pattern."""

    @intrinsic
    def apply_transform(context: Any, value: Any) -> Any:
        finfo = _get_finfo(value)
        int_type = ir.IntType(finfo.bits)
        bits_type = ir.VectorType(int_type, WIDTH) if isinstance(value, SimdType) else int_type

        def make_constant(integer: int) -> Any:
            return bits_type(integer if bits_type is int_type else [integer] * WIDTH)

        def emit(builder: Any, x: Any) -> Any:
            return builder.bitcast(transform(builder, builder.bitcast(x, bits_type), make_constant, finfo), x.type)

        return define_operation(value, emit, value)

    return apply_transform


def _encode_exponent(power: int, finfo: np.finfo[Any]) -> int:
    return (finfo.maxexp - 1 + power) << finfo.nmant


@_define_bit_operation
def _shift_into_exponent(builder: Any, bits: Any, make_constant: Any, finfo: np.finfo[Any]) -> Any:
    return builder.shl(bits, make_constant(finfo.nmant))


@_define_bit_operation
def _extract_exponent(builder: Any, bits: Any, make_constant: Any, finfo: np.finfo[Any]) -> Any:
    exponent = builder.lshr(bits, make_constant(finfo.nmant))
    return builder.or_(exponent, make_constant(_encode_exponent(finfo.nmant, finfo)))


@_define_bit_operation
def _extract_mantissa(builder: Any, bits: Any, make_constant: Any, finfo: np.finfo[Any]) -> Any:
    return builder.or_(builder.and_(bits, make_constant(2**finfo.nmant - 1)), make_constant(_encode_exponent(0, finfo)))


def _get_rounding_constant(finfo: np.finfo[Any]) -> Any:
    """Return the constant whose addition rounds a float to an integer n, with 2ⁿ's exponent in the low bits."""
    return finfo.dtype.type(2.0**finfo.nmant + finfo.maxexp - 1)


@overload(exp, jit_options=INLINE_OPTIONS)
def _overload_exp(x: Any) -> Any:
    finfo = _get_finfo(x)
    dtype, rounding = finfo.dtype.type, _get_rounding_constant(finfo)
    min_x, degree = (dtype(-700), 12) if finfo.bits == 64 else (dtype(-80), 6)
    series = tuple(dtype(1 / factorial(power)) for power in range(degree, -1, -1))
    inverse, head, tail = dtype(1 / np.log(2)), dtype(_LOG_2_HEAD), dtype(_LOG_2_TAIL)

    def evaluate_series(x: Any) -> Any:
        clipped = maximum(min_x, x)
        shifted = clipped * inverse + rounding
        remainder = clipped - (shifted - rounding) * head - (shifted - rounding) * tail
        square = remainder * remainder
        even, odd = square * series[0] + series[2], square * series[1] + series[3]  # two chains halve the latency
        for term in range(4, degree, 2):
            even, odd = even * square + series[term], odd * square + series[term + 1]
        polynomial = series[degree] + (odd + even * remainder) * remainder
        return select_if_less(x, min_x, 0.0, polynomial * _shift_into_exponent(shifted))

    return evaluate_series


@overload(log, jit_options=INLINE_OPTIONS)
def _overload_log(x: Any) -> Any:
    finfo = _get_finfo(x)
    dtype, rounding = finfo.dtype.type, _get_rounding_constant(finfo)
    n_terms = 10 if finfo.bits == 64 else 4
    series = tuple(dtype(2 / power) for power in range(2 * n_terms - 1, 0, -2))  # Taylor series of 2 atanh
    one, half, sqrt_2, log_2 = dtype(1), dtype(0.5), dtype(2**0.5), dtype(np.log(2))

    def evaluate_series(x: Any) -> Any:
        mantissa, exponent = _extract_mantissa(x), _extract_exponent(x) - rounding
        exponent = select_if_less(mantissa, sqrt_2, exponent, exponent + one)
        mantissa = select_if_less(mantissa, sqrt_2, mantissa, mantissa * half)
        ratio = (mantissa - one) / (mantissa + one)
        square = ratio * ratio
        fourth = square * square
        high, low = fourth * series[0] + series[2], fourth * series[1] + series[3]
        for term in range(4, n_terms, 2):
            high, low = high * fourth + series[term], low * fourth + series[term + 1]
        return (low + high * square) * ratio + exponent * log_2

    return evaluate_series


@inline_kernel
def log_gamma(x: Any) -> Any:
    """Return log Γ(x) in float64 by Stirling's series, shifting x < 12 by the recurrence Γ(x + 1) = x Γ(x)."""
    shifted = select_if_less(x, 12.0, x + 12.0, x)
    inverse = 1.0 / shifted
    s = inverse * inverse
    series = inverse * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188)))))
    value = (shifted - 0.5) * log(shifted) - shifted + (series + _HALF_LOG_2PI)
    if compare_less(x, 12.0):
        base = x * (x + 11.0)  # (x + i)(x + 11 − i) = base + i (11 − i)
        product = base * (base + 10.0) * ((base + 18.0) * (base + 24.0)) * ((base + 28.0) * (base + 30.0))
        value -= log(select_if_less(x, 12.0, product, 1.0))
    return value
