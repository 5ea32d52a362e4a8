"""Run one step in this process, under its folder's lock."""

import os
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from types import FrameType

from marian_wmt.core import store
from marian_wmt.core.errors import UserError, describe
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.plan import Node
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job

FULL_DISK_BYTES = 1 << 18


def work(node: Node, hardware: Hardware) -> str:
    """Run `node` with its output sent to its log. Return what went wrong, or nothing."""
    signal.signal(signal.SIGTERM, _unwind if node.step.resumes else signal.SIG_DFL)
    try:
        with store.locked(node.folder):
            if store.is_done(node.step, node.folder):  # by the process that held the lock before
                return ""
            store.begin(node.step, node.folder)
            with (node.folder / store.LOG).open("a") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            return _attempt(node, Job(node.folder, hardware, ProgressWriter(node.folder)))
    except (UserError, OSError) as error:
        return describe(error)


def _attempt(node: Node, job: Job) -> str:
    try:
        job.progress.update("starting")
        outcome = node.step.run(job)
        print(outcome.summary, flush=True)
        store.finish(node.name, node.step, job, outcome)
    except Exception as error:
        message = _explain(error, job)
        with suppress(OSError):
            job.progress.update("failed", error=message)
            print(message if isinstance(error, UserError) else traceback.format_exc(), flush=True)
        return message
    return ""


def _explain(error: Exception, job: Job) -> str:
    if shutil.disk_usage(job.folder).free < FULL_DISK_BYTES:  # libraries report this in many ways
        return f"{job.folder}: the disk is full. Free some space and run the same command again."
    if isinstance(error, UserError | OSError):
        return describe(error)
    return f"{error!r}. This is a bug in marian-wmt; the details are in {job.folder / store.LOG}."


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave through every `finally`, once, so that the step can save its work."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)
