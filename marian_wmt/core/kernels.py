"""Kernels: numeric loops that numba compiles once, and that later processes run without importing numba.

Importing numba and starting its compiler take half a second, even when all its code is cached. So the first
call of a kernel stores its machine code, and from then on `kernel_store` only has to load it.
"""

import ctypes
from collections.abc import Callable, Iterator
from functools import update_wrapper
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np

from marian_wmt.core.kernel_store import load_kernel

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MOST_RESULTS = 8
FAILED, NOTHING, ONE_INTEGER = -2, -1, 0
"""What a kernel's C function returns. A positive number is the length of a tuple of results."""


class ArrayType(NamedTuple):
    """The type of an array argument."""

    dtype: np.dtype[Any]
    dimensions: int
    contiguous: bool


class RecordType(NamedTuple):
    """The type of an argument that is a named tuple."""

    record: type
    fields: tuple[Any, ...]


ArgumentType = ArrayType | RecordType | np.dtype[Any]
"""A number's type is its dtype."""


class Kernel(Generic[Arguments, Result]):
    """A compiled function. It releases the GIL, and divides by zero as NumPy does.

    It takes arrays, numbers and named tuples of them, and returns nothing, an integer or a tuple of integers.
    It cannot allocate, so its caller passes in the arrays that it fills. It may read global numbers, and call
    other kernels and plain functions, which are compiled into it.
    """

    def __init__(self, function: Callable[Arguments, Result], fastmath: bool) -> None:
        assert isinstance(function, FunctionType)
        self.function, self.fastmath = function, fastmath
        self._loaded: dict[tuple[ArgumentType, ...], Any] = {}
        update_wrapper(self, function)

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        """Run the machine code for these types of argument."""
        assert not keywords, "a kernel's arguments are positional"
        integers, reals = [0] * MOST_RESULTS, [0.0]
        types = tuple([_pack(argument, integers, reals) for argument in arguments])
        if types not in self._loaded:
            self._loaded[types] = self._load(types)
        packed = (ctypes.c_int64 * len(integers))(*integers)
        count = self._loaded[types](packed, (ctypes.c_double * len(reals))(*reals))
        if count == FAILED:
            raise RuntimeError(f"the kernel {self.function.__name__} raised an exception")
        return None if count == NOTHING else tuple(packed[:count]) or packed[0]  # type: ignore[return-value]

    def _load(self, types: tuple[ArgumentType, ...]) -> Any:
        def compile_now() -> bytes:
            from marian_wmt.core.kernel_compiler import machine_code

            return machine_code(self, types)

        fields = [getattr(kind.record, "_fields", ()) for kind in types if isinstance(kind, RecordType)]
        package = Path(self.function.__code__.co_filename).parent
        return load_kernel(self.function.__name__, (types, fields, *_description(self)), package, compile_now)


def kernel(*, fastmath: bool = False) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    """Make a `Kernel` of a function. `fastmath` lets the compiler reorder its floating-point sums."""
    return lambda function: Kernel(function, fastmath)


def globals_read(function: FunctionType) -> dict[str, Any]:
    """Find the globals that a function reads, by name."""
    names = {name for code in _codes(function.__code__) for name in code.co_names}
    return {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())}


def _pack(argument: Any, integers: list[int], reals: list[float]) -> ArgumentType:
    """Add an argument to the numbers that the C function is given, and return its type."""
    if isinstance(argument, np.ndarray):
        contiguous = argument.flags.c_contiguous
        integers += (argument.ctypes.data, *argument.shape, *(() if contiguous else argument.strides))
        return ArrayType(argument.dtype, argument.ndim, contiguous)
    if isinstance(argument, tuple):
        return RecordType(type(argument), tuple([_pack(field, integers, reals) for field in argument]))
    scalar = np.asarray(argument)
    (reals if scalar.dtype.kind == "f" else integers).append(scalar.item())
    return scalar.dtype


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _description(value: object) -> Iterator[object]:
    """Yield all that decides the machine code of `value`, so that a change in any of it is noticed."""
    if isinstance(value, Kernel):
        yield value.fastmath
        yield from _description(value.function)
    elif isinstance(value, FunctionType):
        for code in _codes(value.__code__):
            yield code.co_code, code.co_names, [c for c in code.co_consts if not isinstance(c, CodeType)]
        for named in globals_read(value).values():
            yield from _description(named)
    elif isinstance(value, np.ndarray):
        raise TypeError("a kernel cannot read a global array: pass it as an argument")
    elif not isinstance(value, ModuleType):
        yield value
