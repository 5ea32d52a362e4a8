"""Matrix products, in int8 or in float32. `conversion` puts the weights in the order in which they are read.

The int8 product is nearly twice as fast as the usual one for AVX2, because it sums 16 products in 16 bits
before it widens them. Inputs and weights are scaled so that those sums fit: see `structs.WEIGHT_NORM`.
"""

# mypy: allow-untyped-calls

import math
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range

from marian_wmt.engine.builtin.kernel import vectors
from marian_wmt.engine.builtin.kernel.pointers import Pointer, compiled
from marian_wmt.engine.builtin.kernel.rows import ROUNDING
from marian_wmt.engine.builtin.kernel.vectors import (
    FUSED,
    INT32,
    REGISTER,
    call,
    first,
    fold_max,
    fold_sum,
    instruction,
    load,
    maximum,
    read,
    repeated,
    splat,
    store_low_bytes,
)
from marian_wmt.engine.builtin.structs import INPUT_NORM, LANES, REGISTER_LANES, TILE_COLUMNS, TILE_ROWS

_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(16), 16)
_INTS = ir.VectorType(INT32, REGISTER_LANES)
_COLUMNS = range(0, TILE_COLUMNS, REGISTER_LANES)
_CELLS = list(product(range(TILE_ROWS), _COLUMNS))
"""The row and first column of each register of a tile."""
_LINE_BYTES = 4 * TILE_COLUMNS
_BLOCK_BYTES = _LINE_BYTES * (1 + LANES // 4)
"""The weights of 32 inputs for a tile: a line that starts its sums, and one for each 4 inputs."""


@compiled
def quantise(work: Pointer, inputs: Pointer, rows: int, width: int) -> None:
    """Prepare rows as the inputs of the next products. Each gets its own scale, and 128 is added."""
    steps, row_bytes = work.row_steps, work.row_bytes
    for row in range(rows * work.quantised):
        squares = sums = splat(1e-30)
        for place in range(row * width, (row + 1) * width, LANES):
            values = load(inputs + place)
            squares = maximum(values * values, squares)
            sums = maximum(fold_sum(values * values, 0b101), sums)  # of the 16 that share a sum
        steps[row] = math.sqrt(first(fold_max(maximum(squares * 127.0**-2, sums * INPUT_NORM**-2.0), 7)))
    for row in range(rows * work.quantised):  # in a loop of its own, no row waits for its square root
        factor = 1 / steps[row]
        for place in range(row * width, (row + 1) * width, LANES):
            store_low_bytes(row_bytes + place, load(inputs + place) * factor + (ROUNDING + 128))


@compiled
def multiply(
    work: Pointer,
    layer: Pointer,
    inputs: Pointer,
    rows: int,
    out: Pointer,
    stride: int,
    columns: int,
    floor: float,
) -> None:
    """Write the first `columns` outputs of a layer to rows that are `stride` apart, none below `floor`.

    The inputs must be the last that were given to `quantise`.
    """
    depth, is_int8, steps, row_bytes = layer.inputs, work.quantised, work.row_steps, work.row_bytes
    panel = depth // LANES * _BLOCK_BYTES if is_int8 else depth * _LINE_BYTES
    for column in range(0, columns, TILE_COLUMNS):
        weights, bias = layer.weights + column // TILE_COLUMNS * panel, layer.bias + column
        scales = layer.scales + column
        for row in range(0, rows, TILE_ROWS):
            tile = out + (row * stride + column)
            if is_int8:
                own, ahead = row_bytes + row * depth, weights + (panel + row // TILE_ROWS * _LINE_BYTES)
                _int8_tile(own, depth, weights, ahead, steps + row, scales, bias, floor, tile, stride)
            else:
                _float_tile(inputs + row * depth, depth, weights, bias, floor, tile, stride)


@instruction(types.void)
def _int8_tile(builder: Any, *arguments: Any) -> None:
    """Compute a tile. Meanwhile fetch the next tiles' weights into the cache, from `ahead` on."""
    inputs, depth, weights, ahead, steps, scales, bias, floor, out, stride = arguments
    totals = {cell: alloca_once_value(builder, _INTS(None)) for cell in _CELLS}
    with for_range(builder, builder.udiv(depth, depth.type(LANES))) as blocks:
        block = _at(builder, weights, blocks.index, _BLOCK_BYTES)
        hint = _at(builder, ahead, blocks.index, _BLOCK_BYTES), INT32(0), INT32(2), INT32(1)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), *hint)
        # The sums start from what cancels the 128 in each input. They may wrap around on the way.
        starts = {column: read(builder, _at(builder, block, 4 * column), _SHORTS) for column in _COLUMNS}
        sums = {cell: starts[cell[1]] for cell in _CELLS}
        for quad in range(LANES // 4):
            line = _at(builder, block, (1 + quad) * _LINE_BYTES)
            rights = {column: read(builder, _at(builder, line, 4 * column), _BYTES) for column in _COLUMNS}
            fours = _at(builder, _at(builder, inputs, blocks.index, LANES), 4 * quad)
            for row in range(TILE_ROWS):
                four = read(builder, _at(builder, fours, depth, row), INT32)
                left = builder.bitcast(repeated(builder, four, REGISTER_LANES), _BYTES)
                for column, right in rights.items():
                    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", _SHORTS, left, right)
                    sums[row, column] = _pinned(builder, builder.add(sums[row, column], pairs))
        for cell, total in totals.items():
            wide = call(builder, "llvm.x86.avx2.pmadd.wd", _INTS, sums[cell], _SHORTS([1] * 16))
            builder.store(builder.add(builder.load(total), wide), total)
    for (row, column), total in totals.items():
        step = repeated(builder, builder.load(_at(builder, steps, row)), REGISTER_LANES)
        scale = builder.fmul(step, read(builder, _at(builder, scales, column), REGISTER))
        values = builder.fmul(builder.sitofp(builder.load(total), REGISTER), scale, flags=FUSED)
        _finish(builder, values, bias, floor, _at(builder, out, stride, row), column)


@instruction(types.void)
def _float_tile(builder: Any, *arguments: Any) -> None:
    """Compute a tile in full precision."""
    inputs, depth, weights, bias, floor, out, stride = arguments
    totals = {cell: alloca_once_value(builder, REGISTER(None)) for cell in _CELLS}
    with for_range(builder, depth) as loop:
        line, one = _at(builder, weights, loop.index, _LINE_BYTES), _at(builder, inputs, loop.index)
        for (row, column), total in totals.items():
            left = repeated(builder, builder.load(_at(builder, one, depth, row)), REGISTER_LANES)
            term = builder.fmul(left, read(builder, _at(builder, line, 4 * column), REGISTER), flags=FUSED)
            builder.store(builder.fadd(builder.load(total), term, flags=FUSED), total)
    for (row, column), total in totals.items():
        _finish(builder, builder.load(total), bias, floor, _at(builder, out, stride, row), column)


def _finish(builder: Any, values: Any, bias: Any, floor: Any, out: Any, column: int) -> None:
    values = builder.fadd(values, read(builder, _at(builder, bias, column), REGISTER), flags=FUSED)
    values = vectors.larger(builder, repeated(builder, floor, REGISTER_LANES), values)
    vectors.write(builder, _at(builder, out, column), values)


def _pinned(builder: Any, register: Any) -> Any:
    """Emit nothing, but keep LLVM from reordering the sums around it, for which it lacks the registers."""
    return builder.asm(ir.FunctionType(register.type, [register.type]), "", "=x,0", [register], True)


def _at(builder: Any, pointer: Any, index: Any, step: int = 1) -> Any:
    """Emit `pointer + index * step`."""
    index = ir.IntType(64)(index) if isinstance(index, int) else index
    return builder.gep(pointer, [builder.mul(index, index.type(step))])
