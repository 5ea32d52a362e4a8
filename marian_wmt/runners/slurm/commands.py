"""The questions and orders that submitit has no call for, or answers only where accounting is on."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.runners.slurm.requests import Request, minutes

RETRY_PAUSES = (5, 30, 0)
"""A busy controller lets calls time out."""


class Entry(NamedTuple):
    """A job, or one task of an array, as `squeue` lists it."""

    id: str
    state: str
    reason: str
    name: str


def is_installed() -> bool:
    return all(map(shutil.which, ("sbatch", "srun", "squeue")))


def queue(*selection: str) -> list[Entry]:
    """The user's jobs that have not ended."""
    rows = _call("squeue", "--me", "--all", "--array", "--noheader", "--format=%i|%T|%r|%j", *selection)
    return [Entry(*row.split("|", 3)) for row in rows.splitlines()]


def cancel(ids: Iterable[str]) -> None:
    if ids := list(ids):
        _call("scancel", "--quiet", *ids)


def requeue(job: str) -> None:
    _call("scontrol", "requeue", job)


@dataclass(frozen=True)
class _Nodes:
    """The nodes of one size in a partition."""

    partition: str
    is_default: bool
    cores: int
    memory: int
    gpus: int
    time: int | None


class Cluster:
    """The limits that Slurm sets here."""

    def __init__(self) -> None:
        sizes = re.findall(
            r"(?:MaxArraySize +=|max_array_tasks=) *(\d+)", _call("scontrol", "show", "config")
        )
        self.array_size = max(1, min(map(int, sizes)))
        rows = _call("sinfo", "--all", "--exact", "--noheader", "--format=%P|%c|%m|%G|%l")
        self._nodes = [_parse_nodes(*row.split("|")) for row in rows.splitlines()]

    def fit(self, request: Request) -> Request:
        """Cut `request` down to what its partition offers: Slurm would refuse more, or never start it."""
        names = request.partition.split(",") if request.partition else []
        known = {nodes.partition for nodes in self._nodes}
        for name in sorted(set(names) - known):
            raise UserError(f"the profile's partition '{name}' does not exist. {suggest(name, known)}")
        offer = [nodes for nodes in self._nodes if (nodes.partition in names if names else nodes.is_default)]
        offer = [nodes for nodes in offer if nodes.gpus or not request.gpus]
        if not offer and names:
            with_gpus = {nodes.partition for nodes in self._nodes if nodes.gpus}
            raise UserError(
                f"the profile asks for GPUs in the partition '{request.partition}', which has none. "
                f"Name one that has them, as `gpu: {{partition: NAME}}`. {suggest('', with_gpus)}"
            )
        if not offer:
            return request  # some clusters choose a partition by what a job asks for
        fitted = [
            {
                "gpus": min(request.gpus, nodes.gpus),
                "cores": min(request.cores, nodes.cores),
                "memory": request.memory and min(request.memory, nodes.memory),
                "time": min(request.time, nodes.time or request.time),
            }
            for nodes in offer
        ]
        return request.model_copy(update=max(fitted, key=lambda sizes: [n or 0 for n in sizes.values()]))


def _parse_nodes(partition: str, cores: str, memory: str, gres: str, limit: str) -> _Nodes:
    gpus = re.findall(r"(?:^|,)gpu(?::[^:,(]+)?:(\d+)(?=$|[,(])", gres)  # such as gpu:a100:4(S:0-1)
    return _Nodes(
        partition=partition.removesuffix("*"),
        is_default=partition.endswith("*"),
        cores=int(cores.rstrip("+")),
        memory=int(memory.rstrip("+")),
        gpus=sum(map(int, gpus)),
        time=minutes(limit) if limit[0].isdigit() else None,
    )


def _call(*command: str) -> str:
    filters = ("SQUEUE_", "SINFO_", "SCANCEL_")  # a user's defaults would hide jobs from us
    environment = {name: value for name, value in os.environ.items() if not name.startswith(filters)}
    for pause in RETRY_PAUSES:
        answer = subprocess.run(command, capture_output=True, errors="replace", env=environment, check=False)
        if not answer.returncode:
            return answer.stdout
        if "timed out" not in answer.stderr:
            break
        time.sleep(pause)
    problem = answer.stderr.strip().rpartition("\n")[2]
    raise UserError(f"Slurm's `{command[0]}` failed ({problem}). Check that Slurm works here, and try again.")
