"""The state of a run's steps, as seen from any shell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from marian_wmt.core import store
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.progress import Progress
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.slurm.jobs import Jobs, SlurmJob

State = Literal["done", "running", "queued", "failed", "stopped", "waiting"]


@dataclass(frozen=True)
class StepStatus:
    name: str
    folder: Path
    state: State
    progress: Progress
    job: SlurmJob | None
    """The step's last job, if it was ever given to Slurm."""


def statuses(run: RunFolder, steps: Mapping[str, str] | None = None) -> list[StepStatus]:
    """The state of `steps`, which are folder names by step name; by default those of the latest plan."""
    steps = steps or run.record()["steps"]
    slurm = Jobs(run.path)
    jobs = slurm.latest(slurm.queue())
    stamps: dict[str, str] = {}
    found = []
    for name, folder_name in steps.items():
        folder, job = run.steps / folder_name, jobs.get(folder_name)
        manifest = None if job and job.state else Manifest.find(folder)
        state: State
        if manifest and manifest.inputs.items() <= stamps.items():
            stamps[folder_name] = manifest.stamp
            state, progress = "done", Progress(manifest.summary, seconds=manifest.seconds)
        else:
            state, progress = _unfinished(folder, job)
        found.append(StepStatus(name, folder, state, progress, job))
    return found


def _unfinished(folder: Path, job: SlurmJob | None) -> tuple[State, Progress]:
    progress = Progress.read(folder)
    if job and job.state:
        return "running" if job.state in ("RUNNING", "COMPLETING") else "queued", progress
    if store.is_locked(folder):
        return "running", progress
    if progress.error:
        return "failed", progress
    if (folder / store.STARTED).exists():
        return "stopped", progress
    if job and job.log.exists() and not Manifest.find(folder):
        return "failed", replace(progress, error=f"job {job.id} ended before the step began. See {job.log}.")
    return "waiting", Progress()
