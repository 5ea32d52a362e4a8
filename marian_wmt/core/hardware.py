"""The cores and GPUs that a piece of work may use."""

import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class Gpu:
    """One card. `id` is how CUDA_VISIBLE_DEVICES names it."""

    id: str
    name: str
    memory_mb: int
    capability: float


@dataclass(frozen=True)
class Hardware:
    """A whole machine, or one step's share of it."""

    cores: int
    gpus: tuple[Gpu, ...] = ()

    @classmethod
    def visible(cls) -> "Hardware":
        """Find what this process is allowed to use."""
        return cls(visible_cores(), _visible_gpus())

    def __str__(self) -> str:
        count, unit = (len(self.gpus), "GPU") if self.gpus else (self.cores, "core")
        return f"{count} {unit}{'s' if count > 1 else ''}"


def visible_cores() -> int:
    """How many cores this process may use. Unlike the search for GPUs, this starts no program."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not _QUOTA.exists():
        return cores
    quota, period = _QUOTA.read_text().split()  # a container sees all the host's cores, but may be rationed
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def _visible_gpus() -> tuple[Gpu, ...]:
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed == "" or not shutil.which("nvidia-smi"):
        return ()
    query = ["--query-gpu=index,uuid,memory.total,compute_cap,name", "--format=csv,noheader,nounits"]
    answer = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True, check=False)
    if answer.returncode:
        return ()
    cards = [row.split(", ", 4) for row in answer.stdout.splitlines()]
    gpus = []
    for wanted in allowed.replace(" ", "").split(",") if allowed else [card[1] for card in cards]:
        matches = [card for card in cards if wanted and (wanted == card[0] or card[1].startswith(wanted))]
        if not matches:
            break  # CUDA too ignores everything from the first unknown id on
        _, uuid, memory, capability, name = matches[0]
        gpus.append(Gpu(uuid, name, int(memory), float(capability)))
    return tuple(gpus)
