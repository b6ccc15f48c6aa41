"""A short float32 vector that compiled kernels hold in SIMD registers.

Numba vectorises long loops, but a loop over 20 topics spends most of its time getting started, and keeps its sums in
memory. The four basic operations are single LLVM vector instructions, which LLVM fits to whatever the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from ddml_spark.kernels.compiled import inlined, intrinsic

WIDTH = 32  # LLVM takes vectors apart where this is no power of two
_CACHE_LINE = 64
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes("lanes")


def zero_panel(n_rows: int) -> np.ndarray:
    """A float32 (rows, WIDTH) array whose rows start on cache lines."""
    spare = np.zeros(n_rows * WIDTH * 4 + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start - _CACHE_LINE].view(np.float32).reshape(n_rows, WIDTH)


@intrinsic
def load(_: Any, panel: types.Array, row: types.Integer) -> Any:
    """`panel[row]`, for a C-ordered float32 (rows, WIDTH) array."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        return builder.load(_address(context, builder, panel, *values), align=4)

    return _LANES(panel, types.intp), generate


@intrinsic
def store(_: Any, panel: types.Array, row: types.Integer, lanes: _Lanes) -> Any:
    """`panel[row] = lanes`."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> None:
        builder.store(values[2], _address(context, builder, panel, *values[:2]), align=4)

    return types.void(panel, types.intp, _LANES), generate


@intrinsic
def add_scaled(_: Any, total: _Lanes, scale: types.Float, lanes: _Lanes) -> Any:
    """`total + scale * lanes`."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        first = builder.insert_element(_VECTOR(None), values[1], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        return builder.fadd(values[0], builder.fmul(scales, values[2], flags=["contract"]), flags=["contract"])

    return _LANES(_LANES, types.float32, _LANES), generate


@intrinsic
def positive_part(_: Any, lanes: _Lanes) -> Any:
    """`maximum(lanes, 0)`."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", values[0], _VECTOR(None)), values[0], _VECTOR(None))

    return _LANES(_LANES), generate


def padded(matrix: np.ndarray) -> np.ndarray:
    """A float32 copy for `add_product`, with an even number of rows, each of whole lanes.

    An odd number of lanes keeps the rows of a column from sharing a few sets of the cache.
    """
    n_rows, n_columns = matrix.shape
    n_lanes = -(-n_columns // WIDTH) | 1
    room = zero_panel((n_rows + n_rows % 2) * n_lanes).reshape(-1, n_lanes * WIDTH)
    room[:n_rows, :n_columns] = matrix
    return room


@inlined
def add_product(out: np.ndarray, left: np.ndarray, right: np.ndarray, n_columns: int) -> None:
    """`out += left @ right[: left.shape[1]]` in the first columns, where `out` and `right` are `padded` alike."""
    n_lanes = out.shape[1] // WIDTH
    for lane in range(-(-n_columns // WIDTH)):
        for row in range(0, len(out), 2):
            upper, lower = load(out, row * n_lanes + lane), load(out, (row + 1) * n_lanes + lane)
            for term in range(left.shape[1]):
                lanes = load(right, term * n_lanes + lane)
                upper = add_scaled(upper, left[np.uint64(row), np.uint64(term)], lanes)
                lower = add_scaled(lower, left[np.uint64(row + 1), np.uint64(term)], lanes)
            store(out, row * n_lanes + lane, upper)
            store(out, (row + 1) * n_lanes + lane, lower)


def _address(context: Any, builder: ir.IRBuilder, panel_type: types.Array, panel: ir.Value, row: ir.Value) -> ir.Value:
    start = context.make_array(panel_type)(context, builder, panel).data
    return builder.bitcast(builder.gep(start, [builder.mul(row, row.type(WIDTH))]), _VECTOR.as_pointer())
