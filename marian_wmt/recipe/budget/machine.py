"""What a time budget assumes of the machine: its devices, and how fast one of its cores is."""

import time
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.kernel_store import has_kernels

_PROBE_SECONDS = 0.0300
"""What the reference machine, that of docs/figures.md, needs for one round of `core_speed`."""
_ROUNDS = 5
_PACKAGE = Path(__file__).resolve().parents[2]
_COMPILING = {"cleaning": 13, "alignment": 12, "engine/builtin": 10, "scoring": 5}
"""The seconds that it takes to compile each subpackage's kernels, once after installing."""


@dataclass(frozen=True)
class Machine:
    """The hardware that a run began on, with its speeds as multiples of the reference machine's."""

    hardware: Hardware
    on_slurm: bool = False
    """Whether each step is a job with a share of its own. The nodes' speed is then assumed to be 1."""
    core_speed: float = 1.0
    trainer_speed: float = 1.0
    """That of the built-in trainer, which depends on the core's vector units more than other work does."""
    compiling: float = 0
    """The seconds that the run will spend on compiling kernels, on the reference machine."""

    def is_like(self, other: "Machine") -> bool:
        """Tell whether both have the same devices."""
        return (str(self), self.hardware.cores) == (str(other), other.hardware.cores)

    def measured(self, trains_here: bool) -> "Machine":
        """Measure the speeds on this machine. The trainer's is measured only if it `trains_here`."""
        if self.on_slurm:
            return self
        core = core_speed()
        return replace(self, core_speed=core, trainer_speed=trainer_speed() if trains_here else core)

    def __str__(self) -> str:
        return "Slurm" if self.on_slurm else str(self.hardware)


def compiling_seconds() -> float:
    """Estimate the time for compiling the kernels that no run has used yet."""
    return sum(seconds for name, seconds in _COMPILING.items() if not has_kernels(_PACKAGE / name))


def core_speed() -> float:
    """Time some work on text. CPU time is used, so other programs that run meanwhile do not count."""
    chance, times = Random(1), []
    words = [f"{chance.getrandbits(16):x}" for _ in range(40_000)]
    for _ in range(_ROUNDS):
        began = time.process_time()
        Counter(zip(sorted(words), map(str.upper, words), strict=True))
        zlib.compress(" ".join(words).encode())
        times.append(time.process_time() - began)
    return round(_PROBE_SECONDS / sorted(times)[_ROUNDS // 2], 2)


def trainer_speed() -> float:
    """Time a few updates of the built-in trainer on one core."""
    return core_speed()
