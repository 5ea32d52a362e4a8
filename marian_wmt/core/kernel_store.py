"""Keep the machine code of kernels, and load it without importing numba or NumPy."""

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.core.downloads import cache_folder, making
from marian_wmt.core.files import replacing

FORMAT = 2
ENTRY = "kernel_entry"
"""The symbol of the C function in a stored kernel. It takes two pointers and returns an integer."""
AVX2 = "x86-64-v3"
_AVX2_FEATURES = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")

_compiling = threading.Lock()


@cache
def cpu_level() -> str:
    """Name the instruction set that kernels are compiled for, as LLVM does.

    It is AVX2 or the architecture's plainest, so that different machines share their kernels and results.
    """
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    return AVX2 if all(map(features.get, _AVX2_FEATURES)) else "generic"


def has_vnni() -> bool:
    """Tell whether the CPU has AVX-512's instructions for int8 products, which kernels do not use."""
    from llvmlite import binding

    return bool(binding.get_host_cpu_features().get("avx512vnni"))


def load_kernel(name: str, identity: object, package: Path, machine_code: Callable[[], bytes]) -> Any:
    """Return a kernel's C function, and compile it first unless it is stored.

    The `repr` of `identity` must change whenever the code does. Like numba, we prefer to keep the code
    beside its source, in `package`. If we cannot write there, we still read what the installer left.
    """
    import llvmlite

    key = repr((FORMAT, llvmlite.__version__, os.uname().machine, cpu_level(), identity))
    file = f"{name}-{xxhash.xxh3_128_hexdigest(key.encode())}.kernel"
    folders = _folders(package)
    with _compiling:
        code = next(filter(None, (_stored(folder / file) for folder in folders)), None)
        return _link(code or _compiled(folders[-1] / file, machine_code), file)


def has_kernels(package: Path) -> bool:
    """Tell whether some kernel is stored where those of `package` go, as after their first use."""
    return any(any(folder.glob("*.kernel")) for folder in _folders(package))


def _folders(package: Path) -> list[Path]:
    """List the folders that may hold a package's kernels. New ones go into the last."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    return [package / "__pycache__", *([] if os.access(package, os.W_OK) else [cache_folder() / "kernels"])]


def _stored(path: Path) -> bytes | None:
    with suppress(OSError):
        content = path.read_bytes()
        if content[:8] == xxhash.xxh3_64_digest(content[8:]):
            return content[8:]
    return None


def _compiled(path: Path, machine_code: Callable[[], bytes]) -> bytes:
    """Compile and store a kernel. Of the processes that start at once, one does so and the others wait."""
    with ExitStack() as stack:
        with suppress(OSError):  # without a cache, each process compiles for itself
            stack.enter_context(making(path))
        if code := _stored(path):
            return code
        code = machine_code()
        with suppress(OSError), replacing(path) as partial:
            partial.write_bytes(xxhash.xxh3_64_digest(code) + code)
        return code


@cache
def _linker() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.create_lljit_compiler()


@cache
def _link(code: bytes, name: str) -> Any:
    """Load an object file, and return its C function."""
    from llvmlite import binding

    builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
    library = builder.export_symbol(ENTRY).link(_linker(), name)
    function: Any = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)(library[ENTRY])
    function.library = library  # the code is unloaded with it
    return function
