"""What a time budget assumes of the machine: its devices, and how fast its cores are."""

import time
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import median

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.kernel_store import has_kernels
from marian_wmt.engine.trainer import speed
from marian_wmt.engine.trainer.speed import TrainerSpeed

REFERENCE_TRAINER = TrainerSpeed(narrow=72e-6, wide=240e-6)
"""What the reference machine, which docs/running.md names, gives for the built-in trainer."""
_PROBE_SECONDS = 0.00135
"""What it needs for one round of `core_speed`."""
_ROUNDS, _MOST_PROBED_THREADS = 200, 16
_PACKAGE = Path(__file__).resolve().parents[2]
_COMPILING = {"cleaning": 13, "alignment": 12, "engine/builtin": 10, "scoring": 5}
"""The seconds that it takes to compile each subpackage's kernels, once after installing."""
_COMPILING_TRAINER = {"engine/trainer": 18}


@dataclass(frozen=True)
class Machine:
    """The hardware that a run began on, with its speeds. Until measured, they are the reference machine's."""

    hardware: Hardware
    on_slurm: bool = False
    """Whether each step is a job with a share of its own. The nodes cannot be measured."""
    core_speed: float = 1.0
    """As a multiple of the reference machine's."""
    trainer: TrainerSpeed | None = None
    """The built-in trainer's speed, if a training needed it."""
    compiling: float = 0
    """The seconds that the run will spend on compiling kernels, on the reference machine."""

    def is_like(self, other: "Machine") -> bool:
        """Tell whether both have the same devices."""
        return (str(self), self.hardware.cores) == (str(other), other.hardware.cores)

    def measured(self, trainer_threads: int, earlier: "Machine | None") -> "Machine":
        """Measure the speeds that an `earlier` run on these devices did not.

        `trainer_threads` is the number that the recipe's built-in trainings can use, or 0 without any.
        """
        compiling = compiling_seconds(trains=bool(trainer_threads))  # before the probe compiles some
        if self.on_slurm:
            return replace(self, compiling=compiling)
        trainer = earlier.trainer if earlier else None
        if trainer_threads and not trainer:
            trainer = speed.measure(min(trainer_threads, self.hardware.cores, _MOST_PROBED_THREADS))
        core = earlier.core_speed if earlier else core_speed()
        return replace(self, core_speed=core, trainer=trainer, compiling=compiling)

    def __str__(self) -> str:
        return "Slurm" if self.on_slurm else str(self.hardware)


def compiling_seconds(trains: bool) -> float:
    """Estimate the time to compile the kernels that no run has used. The trainer's count if it `trains`."""
    packages = _COMPILING | (_COMPILING_TRAINER if trains else {})
    return sum(seconds for name, seconds in packages.items() if not has_kernels(_PACKAGE / name))


def core_speed() -> float:
    """Time some work on text. Other programs hardly count, since it goes by CPU time and fits the cache."""
    chance, times = Random(1), []
    words = [f"{chance.getrandbits(16):x}" for _ in range(4000)]
    for _ in range(_ROUNDS):
        began = time.process_time()
        Counter(zip(sorted(words), map(str.upper, words), strict=True))
        zlib.compress(" ".join(words).encode())
        times.append(time.process_time() - began)
    return round(_PROBE_SECONDS / median(times), 2)
