"""Teach numba pointer arithmetic and ctypes structures, so that the kernel reads like C.

numba's own arrays would be passed as seven numbers each, which makes compiling several times as slow.
"""

# mypy: allow-untyped-calls

import ctypes
import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

from marian_wmt.core.kernel_compiler import CALLEE_OPTIONS
from marian_wmt.engine.builtin.structs import field_types

Routine = TypeVar("Routine", bound=Callable[..., Any])
Pointer = Any
"""`pointer[n]` is an item, and `pointer + n` points at it. A pointer to a structure has its fields."""

_SCALARS = {
    ctypes.c_uint8: types.uint8,
    ctypes.c_int32: types.int32,
    ctypes.c_int64: types.int64,
    ctypes.c_uint64: types.uint64,
    ctypes.c_float: types.float32,
    ctypes.c_double: types.float64,
}


def compiled(function: Routine) -> Routine:
    """Make a function callable from compiled code."""
    extending.register_jitable(_nrt=False, **CALLEE_OPTIONS)(function)
    return function


class _StructType(types.Type):
    """The address of a structure. Indexing it gives the structures that follow, as in an array."""

    def __init__(self, kind: type[ctypes.Structure]) -> None:
        self.kind = kind
        super().__init__(kind.__name__)


def numba_type(kind: Any) -> Any:
    """Give the type that a ctypes type has in compiled code."""
    if kind in _SCALARS:
        return _SCALARS[kind]
    if issubclass(kind, ctypes.Structure):
        return _StructType(kind)
    return types.CPointer(_SCALARS[kind._type_]) if kind._type_ in _SCALARS else _StructType(kind._type_)


def represent(kind: type, llvm_type: Any) -> None:
    """Tell numba that values of a type of ours are those of an LLVM type."""
    model = extending.models.PrimitiveModel
    extending.register_model(kind)(lambda manager, own: model(manager, own, llvm_type))


def keeps_type(operation: Any, kind: type) -> None:
    """Tell numba that an operator gives the type of its left operand, if that is of this kind."""
    extending.type_callable(operation)(lambda _: lambda left, right: left if isinstance(left, kind) else None)


class _StructFields(AttributeTemplate):
    """Tells numba the types of the fields of a structure."""

    key = _StructType

    def generic_resolve(self, struct: Any, name: str) -> Any:  # type: ignore[override]
        return numba_type(field_types(struct.kind)[name])


def _address(builder: Any, struct: Any, address: Any, name: str) -> Any:
    return builder.gep(address, [ir.IntType(64)(getattr(struct.kind, name).offset)])


def _field(context: Any, builder: Any, struct: Any, address: Any, name: str) -> Any:
    field, kind = _address(builder, struct, address, name), field_types(struct.kind)[name]
    if issubclass(kind, ctypes.Structure):
        return field
    return builder.load(builder.bitcast(field, context.get_value_type(numba_type(kind)).as_pointer()))


def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (struct, given), (address, value) = signature.args, arguments
    value = context.cast(builder, value, given, numba_type(field_types(struct.kind)[name]))
    builder.store(value, builder.bitcast(_address(builder, struct, address, name), value.type.as_pointer()))


def _advanced(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer, count = signature.args[0], context.cast(builder, arguments[1], signature.args[1], types.int64)
    size = ctypes.sizeof(pointer.kind) if isinstance(pointer, _StructType) else 1
    return builder.gep(arguments[0], [builder.mul(count, count.type(size))])


represent(_StructType, ir.IntType(8).as_pointer())
extending.infer_getattr(_StructFields)
extending.lower_getattr_generic(_StructType)(_field)
extending.lower_setattr_generic(_StructType)(_set_field)
for _operation, _kind in ((operator.getitem, _StructType), (operator.add, types.CPointer)):
    keeps_type(_operation, _kind)
    extending.lower_builtin(_operation, _kind, types.Integer)(_advanced)
