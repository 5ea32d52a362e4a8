"""The jobs of one run folder: a record of each submission, joined with what the queue says now."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import xxhash

from marian_wmt.core.files import read_record, write_record
from marian_wmt.runners.slurm import commands

FORMAT = 1


@dataclass(frozen=True)
class SlurmJob:
    """One step's job. Steps are given by the names of their folders."""

    id: str
    step: str
    after: Sequence[str]
    """The steps whose results it reads or waits for."""
    siblings: int
    """How many jobs its array has, itself included."""
    log: Path
    state: str = ""
    """As `squeue` words it, or empty once the job has ended."""
    reason: str = ""


class Jobs:
    """Job names end in a hash of the folder's path, so a copy of a run never takes the original's jobs."""

    def __init__(self, run: Path) -> None:
        self.folder = run.resolve() / "slurm"
        self.tag = f".{xxhash.xxh32_hexdigest(bytes(self.folder))}"

    def note(self, name: str, steps: Mapping[str, str], after: Sequence[str]) -> None:
        """Record a submission, with its `steps` by job id."""
        record = {"name": name, "time": time.time(), "steps": steps, "after": after}
        write_record(self.folder / f"{next(iter(steps)).partition('_')[0]}.json", FORMAT, record)

    def queue(self) -> dict[str, commands.Entry]:
        """This run's part of the queue by job id, recorded or not."""
        if not (self.folder.is_dir() and commands.is_installed()):
            return {}
        return {entry.id: entry for entry in commands.queue() if entry.name.endswith(self.tag)}

    def latest(self, queue: Mapping[str, commands.Entry]) -> dict[str, SlurmJob]:
        """Each step's last job, in the order of submission."""
        records = [read_record(path, FORMAT) for path in self.folder.glob("[0-9]*.json")]
        jobs: dict[str, SlurmJob] = {}
        for record in sorted(records, key=lambda record: record["time"]):
            for job, step in record["steps"].items():
                now = (queue[job].state, queue[job].reason) if job in queue else ()
                log = self.folder / f"{job}_0_log.out"
                jobs.pop(step, None)
                jobs[step] = SlurmJob(job, step, record["after"], len(record["steps"]), log, *now)
        return jobs

    def wait_for_end(self, ids: set[str]) -> None:
        while ids & self.queue().keys():
            time.sleep(1)
