"""Compile the engine into one C function, which takes the address of a `Workload`."""

import numba

from marian_wmt.core.kernel_compiler import object_file
from marian_wmt.engine.builtin.kernel.pointers import Pointer, numba_type
from marian_wmt.engine.builtin.kernel.scoring import score
from marian_wmt.engine.builtin.kernel.search import search
from marian_wmt.engine.builtin.kernel.transformer import encode
from marian_wmt.engine.builtin.structs import Workload


def _run(work: Pointer, unused: Pointer) -> int:
    encode(work)
    if work.target_count:
        score(work)
    else:
        search(work)
    return 0


def machine_code() -> bytes:
    """Compile the engine into an object file."""
    return object_file(_run, numba.int64(numba_type(Workload), numba.types.voidptr), "of the engine")
