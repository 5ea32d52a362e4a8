"""Time commands as whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

Command = Sequence[str | Path]

MARIAN_WMT = Path(sys.executable).with_name("marian-wmt")

# Linux starts a child's peak memory at its parent's size, so a small process in between does the measuring.
_MEASURER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=file)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    """Seconds on the clock, CPU seconds with all children, and the peak memory of the largest process."""

    wall: float
    cpu: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall:7.2f} s  {self.cpu:7.2f} CPU s  {self.peak_mb:6.0f} MB"


def measure(command: Command, stdout: Path | None = None) -> Timing:
    """Run `command` once, raising RuntimeError if it fails."""
    with (
        Path(stdout or os.devnull).open("wb") as sink,
        tempfile.NamedTemporaryFile("r") as figures,
    ):
        result = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURER, figures.name, *command],
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.PIPE,
            check=False,
        )
        if result.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stderr.decode()[-2000:]}")
        return Timing(*map(float, figures.read().split()))


def median(timings: Sequence[Timing]) -> Timing:
    """The median of each figure."""
    return Timing(*map(statistics.median, zip(*map(astuple, timings), strict=True)))
