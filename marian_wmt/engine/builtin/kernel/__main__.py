"""Compile the engine into a C function that takes the address of a `Workload`, and print its object file."""

import sys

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


if __name__ == "__main__":
    signature = numba.int64(numba_type(Workload), numba.types.voidptr)
    sys.stdout.buffer.write(object_file(_run, signature, "of the engine"))
