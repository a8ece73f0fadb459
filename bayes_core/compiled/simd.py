"""SIMD vectors of `WIDTH` floats as Numba values, for loops that the compiler does not vectorise.

They are target-independent LLVM vectors, which LLVM lowers to the available registers. A scalar operand is cast to
the vector's precision and broadcast to every lane.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
_CACHE_LINE_BYTES = 64
type Vector = Any
type Emit = Callable[..., Any]  # (IRBuilder, *argument values) -> LLVM value
intrinsic: Any = extending.intrinsic  # Numba's annotations count the typing context as an argument


class SimdType(types.Type):
    def __init__(self, scalar_type: Any, element: Any) -> None:
        self.scalar_type, self.vector = scalar_type, ir.VectorType(element, WIDTH)
        super().__init__(name=f"Simd({scalar_type})")


FLOAT32_VECTOR, FLOAT64_VECTOR = SimdType(types.float32, ir.FloatType()), SimdType(types.float64, ir.DoubleType())
_VECTOR_TYPES = {types.float32: FLOAT32_VECTOR, types.float64: FLOAT64_VECTOR}
register_model(SimdType)(lambda manager, fe_type: models.PrimitiveModel(manager, fe_type, fe_type.vector))


def allocate_aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return zeros of `shape` and `dtype`, aligned to a cache line."""
    size = prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + _CACHE_LINE_BYTES, dtype=np.uint8)
    start = -buffer.__array_interface__["data"][0] % _CACHE_LINE_BYTES
    return buffer[start : start + size].view(dtype).reshape(shape)


def allocate_vectors(*shape: int, dtype: Any = np.float64) -> np.ndarray:
    """Return cache-line-aligned zeros of shape (*shape, WIDTH)."""
    return allocate_aligned((*shape, WIDTH), dtype)


# Code generation.


def broadcast(builder: Any, value: Any) -> Any:
    """Emit a vector with the scalar `value` in every lane."""
    empty, zero_mask = ir.VectorType(value.type, WIDTH)(ir.Undefined), ir.VectorType(ir.IntType(32), WIDTH)(None)
    return builder.shuffle_vector(builder.insert_element(empty, value, ir.IntType(32)(0)), empty, zero_mask)


def _call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    """Emit a call to the LLVM intrinsic `name`, which returns the type of its first argument."""
    dtype = arguments[0].type
    suffix = f"v{WIDTH}{dtype.element.intrinsic_name}" if isinstance(dtype, ir.VectorType) else dtype.intrinsic_name
    signature = ir.FunctionType(dtype, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), arguments)


def define_operation(result: Any, emit: Emit, *operand_types: Any) -> tuple[Any, Emit]:
    """Return the signature and code generator of an intrinsic whose arguments are cast to `operand_types`."""
    return result(*operand_types), lambda context, builder, signature, arguments: emit(builder, *arguments)


def _define_elementwise(emit: Emit, *operand_types: Any, result: Any = None) -> tuple[Any, Emit]:
    """Define an intrinsic whose arguments are cast to the first vector type among them, or else to the first type."""
    return (result or _get_common_type(operand_types))(*operand_types), _wrap_with_casts(emit)


def _get_common_type(operand_types: Any) -> Any:
    return next((dtype for dtype in operand_types if isinstance(dtype, SimdType)), operand_types[0])


def _wrap_with_casts(emit: Emit) -> Emit:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        common = _get_common_type(signature.args)

        def cast_operand(value: Any, operand_type: Any) -> Any:
            if operand_type == common or not isinstance(common, SimdType):
                return context.cast(builder, value, operand_type, common)
            return broadcast(builder, context.cast(builder, value, operand_type, common.scalar_type))

        return emit(builder, *map(cast_operand, arguments, signature.args, strict=True))

    return generate_code


def define_block_operation(result: Any, emit: Emit, matrix: Any, *extra_types: Any) -> tuple[Any, Emit]:
    """Define an intrinsic of (matrix, row, block, *extra). `emit` gets a pointer to `matrix[row, block * WIDTH]`."""
    if matrix.ndim != 2 or matrix.layout != "C":
        raise TypeError(f"matrix must be a C-contiguous 2-D array, not {matrix}.")

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        indices = [arguments[1], builder.mul(arguments[2], arguments[2].type(WIDTH))]
        pointer = cgutils.get_item_pointer(context, builder, matrix, array, indices)
        return _emit_at_pointer(context, builder, matrix, pointer, emit, arguments[3:])

    return result(matrix, types.intp, types.intp, *extra_types), generate_code


def _define_offset_operation(result: Any, emit: Emit, array: Any, stride: int, *extra_types: Any) -> tuple[Any, Emit]:
    """Define an intrinsic of (array, index, *extra). `emit` gets a pointer to `array.flat[index * stride]`."""
    if array.layout != "C":
        raise TypeError(f"array must be C-contiguous, not {array}.")

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.gep(data, [builder.mul(arguments[1], arguments[1].type(stride))])
        return _emit_at_pointer(context, builder, array, pointer, emit, arguments[2:])

    return result(array, types.intp, *extra_types), generate_code


def _emit_at_pointer(context: Any, builder: Any, array: Any, pointer: Any, emit: Emit, extra: Any) -> Any:
    value = emit(builder, builder.bitcast(pointer, _VECTOR_TYPES[array.dtype].vector.as_pointer()), *extra)
    return context.get_dummy_value() if value is None or isinstance(value, ir.StoreInstr) else value


# Loads, stores and casts.


def _emit_load(builder: Any, pointer: Any) -> Any:
    return builder.load(pointer, align=4)


def _emit_store(builder: Any, pointer: Any, vector: Any) -> Any:
    return builder.store(vector, pointer, align=4)


@intrinsic
def load(context: Any, array: Any, index: Any) -> Any:
    """Return the vector `array.flat[index * WIDTH : (index + 1) * WIDTH]`. Bounds are not checked."""
    return _define_offset_operation(_VECTOR_TYPES[array.dtype], _emit_load, array, WIDTH)


@intrinsic
def store(context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` to the elements that `load(array, index)` reads."""
    return _define_offset_operation(types.void, _emit_store, array, WIDTH, _VECTOR_TYPES[array.dtype])


@intrinsic
def load_block(context: Any, matrix: Any, row: Any, block: Any) -> Any:
    """Return the vector `matrix[row, block * WIDTH : (block + 1) * WIDTH]`. Bounds are not checked."""
    return define_block_operation(_VECTOR_TYPES[matrix.dtype], _emit_load, matrix)


@intrinsic
def store_block(context: Any, matrix: Any, row: Any, block: Any, vector: Any) -> Any:
    """Write `vector` to the elements that `load_block(matrix, row, block)` reads."""
    return define_block_operation(types.void, _emit_store, matrix, _VECTOR_TYPES[matrix.dtype])


@intrinsic
def prefetch(context: Any, matrix: Any, row: Any, block: Any) -> Any:
    """Prefetch the elements that `load_block` reads. Out-of-bounds indices are safe."""

    def emit(builder: Any, pointer: Any) -> None:
        int32, start = ir.IntType(32), builder.bitcast(pointer, cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for offset in range(0, WIDTH * matrix.dtype.bitwidth // 8, _CACHE_LINE_BYTES):
            builder.call(function, [builder.gep(start, [int32(offset)]), int32(0), int32(3), int32(1)])

    return define_block_operation(types.void, emit, matrix)


@intrinsic
def compress_store(context: Any, array: Any, length: Any, vector: Any, bitmask: Any) -> Any:
    """Pack the lanes set in `bitmask` into `array[length:]` and return their count. Overwrites WIDTH elements."""

    def emit(builder: Any, pointer: Any, values: Any, bits: Any) -> Any:
        mask = builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), ir.VectorType(ir.IntType(1), WIDTH))
        packed = _call_llvm(builder, "experimental.vector.compress", values, mask, values.type(ir.Undefined))
        _emit_store(builder, pointer, packed)
        return builder.ctpop(bits)

    return _define_offset_operation(types.int64, emit, array, 1, _VECTOR_TYPES[array.dtype], types.int64)


def _define_cast(value: Any, target: SimdType) -> tuple[Any, Emit]:
    if not isinstance(value, SimdType):
        return define_operation(target, broadcast, target.scalar_type)
    cast = ir.IRBuilder.fptrunc if target == FLOAT32_VECTOR else ir.IRBuilder.fpext  # both are no-ops for equal types
    return define_operation(target, lambda builder, vector: cast(builder, vector, target.vector), value)


@intrinsic
def to_float32(context: Any, value: Any) -> Any:
    """Return a float32 vector from a scalar or a vector."""
    return _define_cast(value, FLOAT32_VECTOR)


@intrinsic
def to_float64(context: Any, value: Any) -> Any:
    """Return a float64 vector from a scalar or a vector."""
    return _define_cast(value, FLOAT64_VECTOR)


@intrinsic
def cast_like(context: Any, like: Any, value: Any) -> Any:
    """Return `value` as a vector with the precision of the vector `like`."""
    signature, generate_code = _define_cast(value, like)
    return like(like, *signature.args), lambda context, builder, _, args: generate_code(context, builder, _, args[1:])


@intrinsic
def iota(context: Any, first: Any) -> Any:
    """Return the float32 vector `first + arange(WIDTH)`, which is exact up to 2²⁴."""
    offsets = FLOAT32_VECTOR.vector([float(lane) for lane in range(WIDTH)])
    return define_operation(
        FLOAT32_VECTOR, lambda builder, start: builder.fadd(broadcast(builder, start), offsets), types.float32
    )


# Elementwise operations. The named functions also accept scalars.

for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        type_callable(_operator)(
            lambda context: lambda x, y: common if isinstance(common := _get_common_type((x, y)), SimdType) else None
        )
        for _operand_types in ((SimdType, SimdType), (SimdType, types.Number), (types.Number, SimdType)):
            lower_builtin(_operator, *_operand_types)(_wrap_with_casts(getattr(ir.IRBuilder, _instruction)))


def _emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@intrinsic
def maximum(context: Any, left: Any, right: Any) -> Any:
    """Return the elementwise maximum, or `right` where either operand is NaN."""
    return _define_elementwise(_emit_maximum, left, right)


@intrinsic
def minimum(context: Any, left: Any, right: Any) -> Any:
    return _define_elementwise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y), left, right)


@intrinsic
def absolute(context: Any, value: Any) -> Any:
    return _define_elementwise(lambda builder, x: _call_llvm(builder, "fabs", x), value)


@intrinsic
def sqrt(context: Any, value: Any) -> Any:
    return _define_elementwise(lambda builder, x: _call_llvm(builder, "sqrt", x), value)


def _define_comparisons(predicate: str) -> tuple[Any, Any]:
    @intrinsic
    def select_lanes(context: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
        def emit(builder: Any, x: Any, y: Any, if_true: Any, if_false: Any) -> Any:
            return builder.select(builder.fcmp_ordered(predicate, x, y), if_true, if_false)

        return _define_elementwise(emit, left, right, if_true, if_false)

    @intrinsic
    def compute_bitmask(context: Any, left: Any, right: Any) -> Any:
        def emit(builder: Any, x: Any, y: Any) -> Any:
            mask = builder.fcmp_ordered(predicate, x, y)
            return builder.zext(builder.bitcast(mask, ir.IntType(getattr(mask.type, "count", 1))), ir.IntType(64))

        return _define_elementwise(emit, left, right, result=types.int64)

    return select_lanes, compute_bitmask


# `if_less(x, y, if_true, if_false)` selects per lane. `where_less(x, y)` returns a bitmask with one bit per lane.
select_if_less, compare_less = _define_comparisons("<")
select_if_equal, _ = _define_comparisons("==")
_, compare_not_equal = _define_comparisons("!=")
find_first_lane: Any = trailing_zeros  # the index of a bitmask's lowest set bit


# Horizontal reductions.


def _define_reduction(combine: Emit) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            parts = (ir.VectorType(ir.IntType(32), half)(list(range(start, start + half))) for start in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, part) for part in parts))
        return builder.extract_element(vector, ir.IntType(32)(0))

    @intrinsic
    def reduce_lanes(context: Any, vector: Any) -> Any:
        return define_operation(vector.scalar_type, emit, vector)

    return reduce_lanes


reduce_sum, reduce_max = _define_reduction(ir.IRBuilder.fadd), _define_reduction(_emit_maximum)


@intrinsic
def extract_lane(context: Any, vector: Any, lane: Any) -> Any:
    return define_operation(vector.scalar_type, ir.IRBuilder.extract_element, vector, types.int32)
