"""One submission, through submitit."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.runners.slurm.task import TIME_IS_NEAR, Task

LONGEST_NOTICE = 600
"""Seconds that a training has before the time limit, to end a validation and save."""


def sbatch(tasks: Sequence[Task], folder: Path, name: str, dependency: str | None) -> list[str]:
    """Submit one task as a job or several as an array, and return their ids."""
    import submitit
    from submitit.core.utils import FailedJobError

    request = tasks[0].request
    gres = ":".join(filter(None, ("gpu", request.gpu_type, str(request.gpus))))
    options = {option: value for option, value in request.sbatch.items() if value is not False}
    notice = f"{TIME_IS_NEAR.name.removeprefix('SIG')}@{min(LONGEST_NOTICE, request.time * 60 // 5)}"
    executor = submitit.SlurmExecutor(folder)
    executor.update_parameters(
        job_name=name,
        dependency=dependency,
        partition=request.partition,
        account=request.account,
        time=request.time,
        mem=request.memory and f"{request.memory}M",
        ntasks_per_node=1,
        cpus_per_task=request.cores,
        gres=gres if request.gpus else None,
        array_parallelism=request.parallel,
        setup=list(request.setup),
        srun_args=[f"--cpus-per-task={request.cores}", "--export=ALL"],  # not inherited everywhere
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters={"kill-on-invalid-dep": "yes", "requeue": True, "signal": notice, **options},
    )
    try:
        with _outside_any_job(), redirect_stderr(io.StringIO()):  # submitit prints what it then raises
            return [job.job_id for job in executor.submit_array(tasks)]
    except FailedJobError as error:
        problem = str(error).replace("sbatch: ", "").replace("error: ", "").replace("\n", "; ")
        raise UserError(
            f"Slurm refused '{tasks[0].node.name}' ({problem}). Check the profile's partition and sizes. "
            "Jobs submitted before it go on, and the same command adds the rest."
        ) from None


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Keep the size of an allocation that the user's shell is in from passing to the new jobs."""
    inside = "SLURM_JOB_ID" in os.environ
    names = [name for name in os.environ if inside and name.startswith("SLURM_") and "_CONF" not in name]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
