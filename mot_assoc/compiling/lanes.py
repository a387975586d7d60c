"""Comparisons of many numbers at once, as bit masks. LLVM lowers them to any CPU's vector instructions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel

LANES = 16
WORD = 64
CACHE_LINE = 64  # bytes
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _prefetch(_: Any, values: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, word = _address(context, builder, signature, arguments), ir.IntType(32)
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", (), kind)
        for offset in range(0, context.get_abi_sizeof(context.get_data_type(values.dtype)), CACHE_LINE):
            line = builder.gep(address, [word(offset)])
            builder.call(hint, [line, word(0), word(3), word(1)])  # for reading, keep it, as data

    return types.void(values, types.int64), emit


def _lane_comparison(operator: str) -> Callable[[Floats, int, float], int]:
    def compare(_: Any, values: Any, start: Any, limit: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            limits = ir.Constant(_VECTOR, None)
            for lane in range(LANES):
                limits = builder.insert_element(limits, arguments[2], ir.IntType(32)(lane))
            address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
            holds = builder.fcmp_unordered(operator, builder.load(address, align=8), limits)
            return builder.zext(builder.bitcast(holds, ir.IntType(LANES)), ir.IntType(64))

        return types.int64(values, types.int64, types.float64), emit

    return intrinsic(compare)  # type: ignore[no-any-return]


def _lesser(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        minimum = builder.module.declare_intrinsic(
            "llvm.minnum", [double], ir.FunctionType(double, [double] * 2)
        )
        return builder.call(minimum, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), emit


def _bit_count(count: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def counted(_: Any, bits: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, arguments: count(builder, arguments[0])

    return intrinsic(counted)  # type: ignore[no-any-return]


# f(values, start, limit): bit k compares `values.flat[start + k]` with the limit, and is set for NaN.
# `values` is a C-ordered float64 array, and all LANES places must lie inside it.
lanes_at_most = _lane_comparison("<=")
lanes_at_least = _lane_comparison(">=")

# A hint that `values[index]` will be read soon. The index may lie beyond the array.
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)

count_bits = _bit_count(lambda builder, bits: builder.ctpop(bits))
lowest_bit = _bit_count(lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0)))

# `min` for numbers that are not NaN. Unlike `min`, a running `lesser` is vectorised.
lesser: Callable[[float, float], float] = intrinsic(_lesser)


def _mask(holds: Any) -> int:
    return sum(1 << lane for lane in np.flatnonzero(holds).tolist())


if config.DISABLE_JIT:
    lanes_at_most = lambda values, start, limit: _mask(~(values.flat[start : start + LANES] > limit))  # noqa: E731
    lanes_at_least = lambda values, start, limit: _mask(~(values.flat[start : start + LANES] < limit))  # noqa: E731
    count_bits = lambda bits: (int(bits) % 2**WORD).bit_count()  # noqa: E731
    lowest_bit = lambda bits: (int(bits) & -int(bits)).bit_length() - 1  # noqa: E731
    lesser, prefetch = min, lambda values, index: None


@in_place_kernel
def smallest(values: Floats) -> float:
    least = np.inf
    for index in range(len(values)):
        least = lesser(least, values[index])
    return least


@in_place_kernel
def first_at_most(values: Floats, limit: float) -> int:
    """The first index whose value is NaN or does not exceed the limit, or -1."""
    whole = len(values) - len(values) % LANES
    for start in range(0, whole, LANES):
        bits = lanes_at_most(values, start, limit)
        if bits:
            return start + lowest_bit(bits)
    for index in range(whole, len(values)):
        if not values[index] > limit:
            return index
    return -1


@in_place_kernel
def mask_at_most(values: Floats, start: int, sign: float, limit: float, ahead: int) -> int:
    """Bit k, of WORD, is set if `sign * values[start + k]` exists, and is NaN or within the limit.

    Meanwhile, the values `ahead` places further on are fetched from memory. That saves over a quarter of the
    time of `assign` on a gated matrix of 3,000 rows.
    """
    mask = 0
    if len(values) < WORD:
        for lane in range(len(values)):
            mask |= (not sign * values[lane] > limit) << lane
        return mask
    first = min(start, len(values) - WORD)  # at the end, step back and shift out what was seen before
    for lane in range(0, WORD, LANES):
        prefetch(values, first + lane + ahead)
        prefetch(values, first + lane + ahead + LANES // 2)
        if sign > 0.0:
            mask |= lanes_at_most(values, first + lane, limit) << lane
        else:
            mask |= lanes_at_least(values, first + lane, -limit) << lane
    return int(np.int64(np.uint64(mask) >> np.uint64(start - first)))
