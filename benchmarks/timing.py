"""Time commands as whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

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


def measure(
    command: Command,
    stdin: Path | None = None,
    stdout: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Timing:
    """Run `command` once, with `env` added to the environment. A failure ends the benchmark."""
    with (
        Path(stdin or os.devnull).open("rb") as source,
        Path(stdout or os.devnull).open("wb") as sink,
        tempfile.NamedTemporaryFile("r") as figures,
    ):
        result = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURER, figures.name, *command],
            stdin=source,
            stdout=sink,
            stderr=subprocess.PIPE,
            env={**os.environ, **(env or {})},
            check=False,
        )
        if result.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr.decode()[-2000:]}")
        return Timing(*map(float, figures.read().split()))


def race(commands: Mapping[str, Command], runs: int = 3) -> dict[str, Timing]:
    """Run the commands in turn, `runs` times over, and return the medians of each."""
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(runs)]
    return {
        name: Timing(
            statistics.median(timings[name].wall for timings in rounds),
            statistics.median(timings[name].cpu for timings in rounds),
            statistics.median(timings[name].peak_mb for timings in rounds),
        )
        for name in commands
    }
