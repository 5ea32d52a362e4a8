"""The built-in trainer's process: `python -m marian_wmt.engine.trainer PARENT train --config FILE`."""

import ctypes
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from marian_wmt.core.errors import UserError
from marian_wmt.core.workers import stop_with_parent
from marian_wmt.engine.marian.process import read_config

_MALLOC_OPTIONS = {-1: 1 << 30, -3: 1 << 25, -8: 1}
"""glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. With these, an update reuses the memory of the
last one, where it would otherwise get all of it from the system again."""


def prepare_process() -> None:
    """Set up the memory and the BLAS library. This must come before NumPy is imported."""
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ[f"{library}_NUM_THREADS"] = "1"  # the trainer has its own threads
    for option, value in _MALLOC_OPTIONS.items():
        ctypes.CDLL(None).mallopt(option, value)


def main(parent: int, config: Path) -> int:
    """Train, and return the exit status. As with Marian, SIGTERM saves a checkpoint and ends the training."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    stop_with_parent(parent)
    prepare_process()
    from marian_wmt.engine.trainer.loop import TrainingLoop, log

    options, stop = read_config(config), Event()
    try:
        with ThreadPoolExecutor(options["cpu-threads"]) as threads:
            loop = TrainingLoop(options, threads)
            signal.signal(signal.SIGTERM, lambda *_: stop.set())
            return 0 if loop.run(stop) else 128 + signal.SIGTERM
    except (UserError, OSError) as error:
        log(f"Error: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), Path(sys.argv[-1])))
