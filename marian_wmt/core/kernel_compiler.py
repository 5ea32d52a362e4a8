"""Compile a kernel with numba into an object file that needs nothing but the C library."""

import ctypes
from itertools import count
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba import types as numba_types
from numba.extending import intrinsic, overload
from numba.np.numpy_support import carray

from marian_wmt.core import kernels
from marian_wmt.core.kernel_store import ENTRY, cpu_level
from marian_wmt.core.kernels import ArgumentType, ArrayType, Kernel, RecordType

CALLEE_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
"""numba's options for a function that only compiled code calls. The wrappers would take long to compile."""
_ENTRY_SOURCE = """
def entry(integers, reals):
    try:
        return report(function({arguments}), integers)
    except Exception:
        return {failed}
"""


def machine_code(kernel: Kernel[..., Any], types: tuple[ArgumentType, ...]) -> bytes:
    """Compile `kernel` behind a C function that takes the integers and the reals of its packed arguments."""
    unpacker = _Unpacker()
    source = _ENTRY_SOURCE.format(arguments=", ".join(map(unpacker.expression, types)), failed=kernels.FAILED)
    scope = unpacker.names | {"function": _jitted(kernel, kernel.fastmath), "report": _report}
    exec(source, scope)
    pointer: Any = numba_types.CPointer
    signature = numba.int64(pointer(numba.int64), pointer(numba.float64))
    return object_file(scope["entry"], signature, kernel.function.__name__)


def object_file(entry: Any, signature: Any, name: str) -> bytes:
    """Compile the function that `kernel_store` is to load. `name` stands for it in errors."""
    binding.initialize_native_asmparser()
    compiled = numba.cfunc(signature, error_model="numpy")(entry)
    module = binding.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = ENTRY
    _drop_runtime(module, name)
    machine = binding.Target.from_default_triple().create_target_machine(cpu_level(), "", 3, "pic", "small")
    return bytes(machine.emit_object(module))


def _jitted(value: Any, fastmath: bool) -> Any:
    """Give a function, and the functions that it calls, to numba. Any other value stays as it is."""
    function = value.function if isinstance(value, Kernel) else value
    if not isinstance(function, FunctionType):
        return value
    scope = {name: _jitted(named, fastmath) for name, named in kernels.globals_read(function).items()}
    copy = FunctionType(function.__code__, function.__globals__ | scope, argdefs=function.__defaults__)
    return numba.njit(fastmath=fastmath, forceinline=function is value, **CALLEE_OPTIONS)(copy)


class _Unpacker:
    """Writes the expressions that rebuild arguments, in the order in which `Kernel` packs them."""

    def __init__(self) -> None:
        self._integers = (f"integers[{place}]" for place in count(kernels.MOST_RESULTS))
        self._reals = (f"reals[{place}]" for place in count(1))
        self.names: dict[str, Any] = {"np": np, "carray": carray, "pointer": _pointer}

    def expression(self, kind: ArgumentType) -> str:
        """Write the expression for the next argument."""
        if isinstance(kind, RecordType):
            name = f"record{len(self.names)}"
            self.names[name] = kind.record
            return f"{name}({', '.join(map(self.expression, kind.fields))})"
        if not isinstance(kind, ArrayType):
            return f"{_spelt(kind)}({next(self._reals if kind.kind == 'f' else self._integers)})"
        address, shape = next(self._integers), self._tuple(kind.dimensions)
        array = f"carray(pointer({address}), {shape}, {_spelt(kind.dtype)})"
        if kind.contiguous:
            return array
        return f"np.lib.stride_tricks.as_strided({array}, {shape}, {self._tuple(kind.dimensions)})"

    def _tuple(self, size: int) -> str:
        return f"({''.join(next(self._integers) + ', ' for _ in range(size))})"


def _spelt(dtype: np.dtype[Any]) -> str:
    return "np.bool_" if dtype.kind == "b" else f"np.{dtype.name}"


@intrinsic
def _pointer(typing_context: Any, address: Any) -> Any:
    """Turn an integer into a pointer."""

    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return numba_types.voidptr(address), cast


def _report(result: Any, integers: Any) -> int:
    """Write a kernel's result over the first integers, and say what kind it is. Only numba calls this."""
    raise NotImplementedError


@overload(_report, strict=False)
def _report_by_type(result: Any, integers: Any) -> Any:
    def nothing(result: Any, integers: Any) -> int:
        return kernels.NOTHING

    def one(result: Any, integers: Any) -> int:
        integers[0] = result
        return kernels.ONE_INTEGER

    def several(result: Any, integers: Any) -> int:
        for place in range(len(result)):
            integers[place] = result[place]
        return len(result)

    if isinstance(result, numba_types.UniTuple) and len(result) <= kernels.MOST_RESULTS:
        return several if isinstance(result.dtype, numba_types.Integer) else None
    if isinstance(result, numba_types.NoneType):
        return nothing
    return one if isinstance(result, numba_types.Integer) else None


def _drop_runtime(module: binding.ModuleRef, name: str) -> None:
    """Put traps in the place of numba's runtime, which only a kernel that allocates would reach."""
    process, traps = ctypes.CDLL(None), ["declare void @llvm.trap()"]
    for function in module.functions:
        if (
            not function.is_declaration
            or function.name.startswith("llvm.")
            or hasattr(process, function.name)
        ):
            continue
        if not function.name.startswith(("numba_", "NRT_")) or "alloc" in function.name:
            raise TypeError(f"the kernel {name} needs {function.name}, but kernels have no runtime")
        traps.append(f"define void @{function.name}() {{ call void @llvm.trap() unreachable }}")
    module.link_in(binding.parse_assembly("\n".join(traps)))
