"""What runs inside a job: one step, and what to do when Slurm takes the node back."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

from marian_wmt.core.errors import UserError, describe
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.plan import Node
from marian_wmt.core.progress import Progress, ProgressWriter
from marian_wmt.engine import checkpoints
from marian_wmt.engine.marian import using
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.slurm import commands
from marian_wmt.runners.slurm.requests import Request
from marian_wmt.runners.worker import STARTING, Worker
from marian_wmt.training import block_data

TIME_IS_NEAR = signal.SIGURG
"""Slurm sends it ahead of the time limit to all of a job's processes, and so to Marian, in a container too.
This one they ignore, whereas submitit's SIGUSR2 would kill them. Pre-emption and `scancel` send SIGTERM."""


@dataclass(frozen=True)
class Task:
    """It is pickled whole, so a waiting job does not depend on the recipe's file."""

    node: Node
    run: Path
    request: Request
    marian: str | None

    def __call__(self) -> None:
        try:
            with using(self.marian):
                self._work()
            if self.node.step.publishes:
                with (folder := RunFolder(self.run)).held():
                    folder.publish([self.node])
        except (UserError, OSError) as error:
            self.node.folder.mkdir(parents=True, exist_ok=True)
            ProgressWriter(self.node.folder).update("failed", error=describe(error))
            sys.exit(f"Error: {describe(error)}")

    def _work(self) -> None:
        import submitit

        signal.signal(signal.SIGCONT, signal.SIG_DFL)  # which submitit would log in every process
        saved = _saved_training(self.node.folder)
        worker = Worker(self.node, self._hardware())
        received = set()

        def stop(number: int, frame: FrameType | None) -> None:
            received.add(number)
            if number == signal.SIGTERM or self.node.step.resumes:  # any other step uses its last minutes
                worker.terminate()

        signal.signal(signal.SIGTERM, stop)
        signal.signal(TIME_IS_NEAR, stop)
        if not (problem := worker.problem()):
            return
        if not (received if self.node.step.resumes else signal.SIGTERM in received):
            raise UserError(problem)
        if TIME_IS_NEAR in received and not self._gains_by_requeue(saved):
            raise UserError(
                f"it did not fit into its time limit. Give `{self.node.step.kind}` more `time` in the "
                "profile, or cut the work into more `shards`."
            )
        job = submitit.JobEnvironment().job_id
        if [entry.state for entry in commands.queue(f"--jobs={job}")] == ["RUNNING"]:  # so not cancelled
            commands.requeue(job)
        sys.exit("Stopped by Slurm.")

    def _gains_by_requeue(self, saved: tuple[bool, int]) -> bool:
        """Whether the next job would start further on than this one, which found `saved`."""
        if self.node.step.kind == "train":
            return _saved_training(self.node.folder) != saved
        return self.node.step.resumes and Progress.read(self.node.folder).note != STARTING

    def _hardware(self) -> Hardware:
        wanted = self.request.gpus
        gpus = Hardware.visible().gpus[:wanted] if wanted else ()
        if len(gpus) < wanted:
            raise UserError(
                f"the job asked for {wanted} GPUs, but `nvidia-smi` on {os.uname().nodename} shows "
                f"{len(gpus)} of them. Check the profile's partition and `setup`."
            )
        return Hardware(self.request.cores, gpus)


def _saved_training(folder: Path) -> tuple[bool, int]:
    """Whether a training has its blocks laid out, and the update of its newest whole save."""
    updates = map(checkpoints.saved_update, folder.glob("model*.npz"))
    return (folder / block_data.FILE).exists(), max(filter(None, updates), default=0)
