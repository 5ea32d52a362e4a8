"""Teach numba vectors of `LANES` floats, which stay in four of the CPU's registers."""

# mypy: allow-untyped-calls

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import get_or_insert_function

from marian_wmt.engine.builtin.kernel.pointers import keeps_type, represent
from marian_wmt.engine.builtin.structs import LANES, REGISTER_LANES

Vector = Any
"""It has `+`, `-`, `*` and `/`, lane by lane. The right operand may be a number, which fills every lane."""

FLOAT, INT32 = ir.FloatType(), ir.IntType(32)
REGISTER = ir.VectorType(FLOAT, REGISTER_LANES)
_FLOATS, _INTS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT32, LANES)
FUSED = ("contract",)
"""Lets a product and a sum become one instruction. Nothing else about the arithmetic is left to LLVM."""


class _VectorType(types.Type):
    """The type of a vector in compiled code."""


VECTOR = _VectorType("vector")
represent(_VectorType, _FLOATS)


def instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits LLVM code callable in compiled code, where it has the type `result`.

    It gets LLVM's builder and then its arguments, with integers as int64 and other numbers as float32.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = []
            for index, kind in enumerate(signature.args[0]):
                value = builder.extract_value(arguments[0], index)
                if isinstance(kind, types.Number):
                    plain = types.int64 if isinstance(kind, types.Integer) else types.float32
                    value = context.cast(builder, value, kind, plain)
                values.append(value)
            made = emit(builder, *values)
            return context.get_dummy_value() if result == types.void else made

        def typer(context: Any, *kinds: Any) -> Any:
            return result(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return extending.intrinsic(typer)

    return decorate


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, name), arguments)


def read(builder: Any, pointer: Any, kind: Any) -> Any:
    """Emit the load of a value of any type."""
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


def write(builder: Any, pointer: Any, value: Any) -> None:
    """Emit the store of a value of any type."""
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def repeated(builder: Any, number: Any, lanes: int = LANES) -> Any:
    """Emit a vector that has one number in every lane."""
    single = builder.insert_element(ir.VectorType(number.type, 1)(ir.Undefined), number, INT32(0))
    return _picked(builder, single, [0] * lanes)


def larger(builder: Any, left: Any, right: Any) -> Any:
    """Emit the maximum of two vectors, lane by lane."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _picked(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    chosen = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(chosen))(chosen))


def _tiled(builder: Any, register: Any) -> Any:
    return _picked(builder, register, (lane % REGISTER_LANES for lane in range(LANES)))


def _folded(builder: Any, vector: Any, bits: Any, combine: Callable[[Any, Any], Any]) -> Any:
    starts = range(0, LANES, REGISTER_LANES)
    register = reduce(combine, [_picked(builder, vector, range(n, n + REGISTER_LANES)) for n in starts])
    for bit in (4, 2, 1):
        partners = _picked(builder, register, (lane ^ bit for lane in range(REGISTER_LANES)))
        wanted = builder.icmp_signed("!=", builder.and_(bits, bits.type(bit)), bits.type(0))
        register = builder.select(wanted, combine(register, partners), register)
    return _tiled(builder, register)


def _define(operation: Any, name: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != VECTOR:
            right = repeated(builder, context.cast(builder, right, signature.args[1], types.float32))
        return getattr(builder, name)(left, right, flags=FUSED)

    keeps_type(operation, _VectorType)
    for kind in (_VectorType, types.Number):
        extending.lower_builtin(operation, _VectorType, kind)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@instruction(VECTOR)
def splat(builder: Any, number: Any) -> Any:
    """Fill a vector with a float."""
    return repeated(builder, number)


@instruction(VECTOR)
def load(builder: Any, pointer: Any) -> Any:
    """Read a vector."""
    return read(builder, pointer, _FLOATS)


@instruction(types.void)
def store(builder: Any, pointer: Any, vector: Any) -> None:
    """Write a vector."""
    write(builder, pointer, vector)


@instruction(VECTOR)
def load_register(builder: Any, pointer: Any) -> Any:
    """Read one register's floats into each register of a vector."""
    return _tiled(builder, read(builder, pointer, REGISTER))


@instruction(types.void)
def store_register(builder: Any, pointer: Any, vector: Any) -> None:
    """Write a vector's first register."""
    write(builder, pointer, _picked(builder, vector, range(REGISTER_LANES)))


@instruction(types.void)
def store_low_bytes(builder: Any, pointer: Any, vector: Any) -> None:
    """Write the lowest byte of each float."""
    write(
        builder, pointer, builder.trunc(builder.bitcast(vector, _INTS), ir.VectorType(ir.IntType(8), LANES))
    )


@instruction(types.float32)
def first(builder: Any, vector: Any) -> Any:
    """Give the first lane."""
    return builder.extract_element(vector, INT32(0))


@instruction(VECTOR)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    """Give the maximum of two vectors, lane by lane."""
    return larger(builder, left, right)


@instruction(VECTOR)
def minimum(builder: Any, left: Any, right: Any) -> Any:
    """Give the minimum of two vectors, lane by lane."""
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@instruction(VECTOR)
def where_above(builder: Any, vector: Any, threshold: Any, values: Any) -> Any:
    """Give `values` in the lanes where a vector is greater than a number, and 0 in the others."""
    return builder.select(
        builder.fcmp_ordered(">", vector, repeated(builder, threshold)), values, _FLOATS(None)
    )


@instruction(VECTOR)
def fold_sum(builder: Any, vector: Any, bits: Any) -> Any:
    """Add up the registers, and then those lanes whose numbers differ only in `bits`. 7 adds up all."""
    return _folded(builder, vector, bits, builder.fadd)


@instruction(VECTOR)
def fold_max(builder: Any, vector: Any, bits: Any) -> Any:
    """Take the maximum where `fold_sum` takes the sum."""
    return _folded(builder, vector, bits, lambda left, right: larger(builder, left, right))


@instruction(types.boolean)
def any_above(builder: Any, vector: Any, threshold: Any) -> Any:
    """Tell whether any lane is greater than a number."""
    highest = _folded(builder, vector, INT32(0), lambda left, right: larger(builder, left, right))
    mask = builder.bitcast(builder.fcmp_ordered(">", highest, repeated(builder, threshold)), INT32)
    return builder.icmp_unsigned("!=", builder.and_(mask, INT32(255)), INT32(0))


@instruction(VECTOR)
def add_to_exponent(builder: Any, vector: Any, powers: Any) -> Any:
    """Multiply by 2 to the integers that are in the lowest bits of `powers`."""
    shifted = builder.shl(builder.bitcast(powers, _INTS), _INTS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(vector, _INTS), shifted), _FLOATS)
