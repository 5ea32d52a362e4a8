"""Stop a run from any shell, on this machine or in Slurm's queue."""

from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.slurm import commands
from marian_wmt.runners.slurm.jobs import Jobs


def cancel(folder: RunFolder) -> str:
    """Return once everything has ended and the trainings have saved. Say what was stopped."""
    folder.record()
    jobs = Jobs(folder.path)
    with folder.taken_over() as had_driver:
        ids = set(jobs.queue())
        commands.cancel(ids)
    jobs.wait_for_end(ids)
    if not ids and not had_driver:
        return f"Nothing is running in {folder.path}."
    stopped = f"Cancelled {len(ids):,} job{'s' * (len(ids) > 1)}" if ids else "Stopped the run"
    return f"{stopped} in {folder.path}. The same `recipe run` resumes it."
