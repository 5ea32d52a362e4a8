"""The cores, memory and GPUs that this process may use."""

import math
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from marian_wmt.core.errors import UserError

USE_THE_CPU = "To use the CPU instead, put `CUDA_VISIBLE_DEVICES=` before the command."
ASSUMED_MEMORY_MB = 8000

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_MEMORY_INFO = Path("/proc/meminfo")
_PCI_DEVICES = Path("/sys/bus/pci/devices")

_FIELDS = [
    "index",
    "uuid",
    "memory.total",
    "compute_cap",
    "name",
    "memory.free",
    "driver_version",
    "mig.mode.current",
]
_RECENT_FIELDS = ("compute_cap", "mig.mode.current")
_NO_DEVICES, _NO_DRIVER, _NO_LIBRARY = 6, 9, 12  # exit statuses of nvidia-smi
_NONE_WANTED = ("", "-1", "none", "nodevfiles")


@dataclass(frozen=True)
class Gpu:
    """One card, or one MIG slice of a card. `id` is how CUDA_VISIBLE_DEVICES names it.

    `memory_mb` and the compute `capability` are 0 where the driver does not report them.
    """

    id: str
    name: str
    memory_mb: int
    capability: float
    free_mb: int | None = field(default=None, compare=False)
    """The memory that was free when the card was detected, if the driver reported it."""
    driver: str = ""
    """The driver's version, such as 570.86.15."""

    @property
    def is_mig_slice(self) -> bool:
        """Whether this is a slice of a card, which NCCL cannot join to any other device."""
        return self.id.startswith("MIG-")

    @property
    def available_mb(self) -> int:
        """The memory to plan with: what was free, else the whole, else that of a small card."""
        return self.free_mb if self.free_mb is not None else self.memory_mb or ASSUMED_MEMORY_MB


@dataclass(frozen=True)
class Hardware:
    """A whole machine, or one step's share of it."""

    cores: int
    gpus: tuple[Gpu, ...] = ()

    @classmethod
    def visible(cls) -> "Hardware":
        """Detect what this process may use. Raises UserError if the machine's GPU driver is broken."""
        return cls(visible_cores(), _visible_gpus())

    def __str__(self) -> str:
        count, unit = (len(self.gpus), "GPU") if self.gpus else (self.cores, "core")
        return f"{count} {unit}{'s' if count > 1 else ''}"


def visible_cores() -> int:
    """Count the cores that this process may use, within its CPU affinity and its cgroups' quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroups("cpu"):
        first_version = f"{_read(folder / 'cpu.cfs_quota_us')} {_read(folder / 'cpu.cfs_period_us')}"
        if quota := re.fullmatch(r"(\d+) (\d+)", _read(folder / "cpu.max") or first_version):
            cores = min(cores, math.ceil(int(quota[1]) / int(quota[2])))
    return cores


def available_memory_mb() -> float:
    """Give the memory that the machine has free, or the limit of this process's cgroups if that is less."""
    limits = [1024 * int(kb) for kb in re.findall(r"MemAvailable: +(\d+)", _read(_MEMORY_INFO))]
    for folder in _cgroups("memory"):
        if (limit := _read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")).isdigit():
            limits.append(int(limit))
    return min(limits, default=ASSUMED_MEMORY_MB << 20) / (1 << 20)


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folders of the cgroups, of version 1 or 2, whose limits on a resource bind this process."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):  # a parent's limit binds too, and a container sees only the root
            yield _CGROUP_ROOT / (controller if controllers else "") / level


def _read(path: Path) -> str:
    """Return the text of one of the kernel's files, or nothing if this system lacks it."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _visible_gpus() -> tuple[Gpu, ...]:
    """Choose among the machine's cards as CUDA_VISIBLE_DEVICES says."""
    variable = os.environ.get("CUDA_VISIBLE_DEVICES")
    if variable is not None and variable.strip().lower() in _NONE_WANTED:
        return ()
    if not (cards := _query_cards()):
        return ()
    gpus: list[Gpu] = []
    for wanted in variable.replace(" ", "").split(",") if variable else [card["uuid"] for card in cards]:
        if not (gpu := _find(wanted, cards)):
            break  # CUDA too ignores everything from the first unknown id on
        gpus.append(gpu)
    if not gpus:
        warnings.warn(
            f"CUDA_VISIBLE_DEVICES={variable} names no card here, so the CPU is used.", stacklevel=1
        )
    whole_cards = [gpu for gpu in gpus if not gpu.is_mig_slice]
    return tuple(dict.fromkeys(whole_cards or gpus[:1]))


def _find(wanted: str, cards: list[dict[str, str]]) -> Gpu | None:
    """Find a device by a card's index, the start of its UUID, or a MIG slice's id."""
    if wanted.startswith("MIG-"):
        listed = (gpu for card in cards for gpu in _mig_slices(card) if gpu.id.startswith(wanted))
        # CUDA also takes the older spelling MIG-GPU-UUID/1/0, which today's nvidia-smi does not list.
        return next(listed, replace(_gpu(cards[0]), id=wanted, memory_mb=0, free_mb=None))
    for card in cards:
        if wanted and (wanted == card["index"] or card["uuid"].startswith(wanted)):
            slices = _mig_slices(card) if card.get("mig.mode.current") == "Enabled" else []
            return slices[0] if slices else _gpu(card)
    return None


def _gpu(card: dict[str, str]) -> Gpu:
    """Read one row of nvidia-smi, where any figure may be `[N/A]` or `[Insufficient Permissions]`."""
    figures = {name: float(text) for name, text in card.items() if re.fullmatch(r"\d+(\.\d+)?", text)}
    return Gpu(
        id=card["uuid"],
        name=card["name"],
        memory_mb=int(figures.get("memory.total", 0)),
        capability=figures.get("compute_cap", 0.0),
        free_mb=int(figures["memory.free"]) if "memory.free" in figures else None,
        driver=card.get("driver_version", ""),
    )


def _mig_slices(card: dict[str, str]) -> list[Gpu]:
    """List a card's MIG slices. A slice's name, such as 1g.10gb, gives its memory, rounded up."""
    listing = _nvidia_smi("-L").stdout.partition(f"(UUID: {card['uuid']})")[2].partition("\nGPU ")[0]
    parent = replace(_gpu(card), free_mb=None)
    return [
        replace(parent, id=uuid, name=f"{parent.name} MIG {profile}", memory_mb=int(gigabytes) * 950)
        for profile, gigabytes, uuid in re.findall(r"MIG (\S*?(\d+)gb\S*) .*UUID: (MIG-\S+)\)", listing)
    ]


def _query_cards() -> list[dict[str, str]]:
    """Ask nvidia-smi about every card, and report a failure so that it is never taken for a lack of cards."""
    if not shutil.which("nvidia-smi"):
        return []
    for fields in (_FIELDS, [name for name in _FIELDS if name not in _RECENT_FIELDS]):
        answer = _nvidia_smi(f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits")
        if not answer.returncode:
            rows = [row.split(", ") for row in answer.stdout.splitlines() if row[:1].isdigit()]
            return [dict(zip(fields, row, strict=False)) for row in rows]
        if "not a valid field" not in answer.stdout:
            break
    if answer.returncode == _NO_DEVICES and "SLURM_JOB_ID" in os.environ:
        return []  # Slurm hides a node's cards from a job that asked for none
    cause = answer.stdout.strip().partition("\n")[0] or f"exit status {answer.returncode}"
    if answer.returncode not in (_NO_DEVICES, _NO_DRIVER, _NO_LIBRARY) or _has_nvidia_card():
        raise _broken_driver(cause)
    warnings.warn(
        f"`nvidia-smi` failed ({cause}) and no NVIDIA card was found, so only the CPU is used here. "
        "An empty CUDA_VISIBLE_DEVICES turns this warning off.",
        stacklevel=1,
    )
    return []


def _nvidia_smi(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["nvidia-smi", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=120,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _broken_driver(str(error)) from None


def _broken_driver(cause: str) -> UserError:
    return UserError(
        f"NVIDIA's driver does not work: `nvidia-smi` failed ({cause}). "
        f"Repair the driver; after an update, a reboot usually does. {USE_THE_CPU}"
    )


def _has_nvidia_card() -> bool:
    """Look for a display controller of NVIDIA's on the PCI bus, which needs no driver."""
    return any(
        _read(device / "vendor") == "0x10de" and _read(device / "class").startswith("0x03")
        for device in _PCI_DEVICES.glob("*")
    )
