"""Run one step in a process of its own, under its folder's lock."""

import errno
import gc
import importlib
import multiprocessing
import os
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from types import FrameType

from marian_wmt.core import store
from marian_wmt.core.errors import UserError, describe
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.plan import Node
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job
from marian_wmt.core.store import Reuse
from marian_wmt.core.workers import stop_with_parent

FULL_DISK_BYTES = 1 << 18
STARTING = "starting"
"""A step's note until it has news of its own."""
_SAFE_TO_FORK = (
    "ctranslate2",
    "llvmlite.binding",
    "numpy",
    "sacremoses",
    "sentencepiece",
    "tensorboard.summary",
)
"""Libraries that the driver may import for its workers. Like our own modules, they start no thread and
open no device when they are imported."""


class Worker:
    """A process that runs one step. It starts when it is made, and ends with the process that made it."""

    def __init__(self, node: Node, hardware: Hardware) -> None:
        self.node, self.hardware = node, hardware
        self._modules: list[str] = []
        context = multiprocessing.get_context("fork")  # the driver has no threads; a fork costs no imports
        self.answer, reply = context.Pipe(duplex=False)
        self._process = context.Process(target=_serve, args=(node, hardware, os.getpid(), reply))
        self._process.start()
        reply.close()

    def terminate(self) -> None:
        """Stop the step. One that `resumes` saves its work first."""
        self._process.terminate()

    def problem(self) -> str:
        """Wait for the step to end, and return its error message, which is empty after a success."""
        try:
            problem, self._modules = self.answer.recv()
            return str(problem)
        except EOFError:
            return "its process was killed, perhaps for lack of memory. Run the same command again."
        finally:
            self.join()

    def adopt_imports(self) -> None:
        """Import into the driver the modules that the step imported, so that later workers start faster."""
        for name in self._modules:
            importlib.import_module(name)

    def join(self) -> None:
        """Wait for the process to end."""
        self._process.join()
        self.answer.close()


def _serve(node: Node, hardware: Hardware, driver: int, reply: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # the driver turns these into one SIGTERM
    stop_with_parent(driver)
    gc.freeze()  # or collections would visit, and so copy, all of the driver's objects
    problem = work(node, hardware)
    modules = [name for name in list(sys.modules) if name in _SAFE_TO_FORK or name.startswith("marian_wmt.")]
    reply.send((problem, modules))  # a pipe carries the message even when the disk is full


def work(node: Node, hardware: Hardware) -> str:
    """Run `node` with its output sent to its log. Return its error message, or an empty string."""
    signal.signal(signal.SIGTERM, _unwind if node.step.resumes else signal.SIG_DFL)
    try:
        with store.locked(node.folder):
            if store.is_done(node.step, node.folder, node.files_to_restore):
                return ""  # another process has finished it, or its inputs were redone and came out the same
            reuse = Reuse(node.step, node.folder)
            if reuse.link_earlier_result(node.name, node.readers):
                return ""
            folder = store.begin(node.step, node.folder)
            with (folder / store.LOG).open("a") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            problem = _attempt(node, Job(folder, hardware, ProgressWriter(node.folder)))
            if not problem:
                reuse.remember()
            return problem
    except (UserError, OSError) as error:
        return describe(error)


def _attempt(node: Node, job: Job) -> str:
    try:
        job.progress.update(STARTING)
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
    if shutil.disk_usage(job.folder.parent).free < FULL_DISK_BYTES:  # libraries report this in many ways
        return describe(OSError(errno.ENOSPC, "", job.folder))
    if isinstance(error, UserError | OSError):
        return describe(error)
    return f"{error!r}. This is a bug in marian-wmt; the details are in {job.folder / store.LOG}."


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave through every `finally`, once, so that the step can save its work."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)
