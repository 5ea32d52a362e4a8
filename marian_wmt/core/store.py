"""From keys to folders, and the lock and bookkeeping inside a step's folder."""

import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from marian_wmt.core import manifest, progress
from marian_wmt.core.files import read_record, remove, write_record
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.step import Job, Outcome, Step

LOCK = ".lock"
STARTED = "started.json"
FORMAT = 1
LOG = "step.log"


class Store:
    """A folder of steps, each in `NAME-KEY`. The key alone decides, so a renamed step is not redone."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folders = {path.name.rpartition("-")[2]: path for path in sorted(root.glob("*-*"))}
        self._namesakes: dict[str, list[Path]] = {}
        for path in self._folders.values():
            self._namesakes.setdefault(path.name.rpartition("-")[0], []).append(path)

    def folder(self, name: str, key: str) -> Path:
        return self._folders.setdefault(key, self.root / f"{name}-{key}")

    def latest(self, name: str) -> Manifest | None:
        """The newest finished step called `name`, under any key."""
        finished = filter(None, map(Manifest.find, self._namesakes.get(name, ())))
        return max(finished, key=lambda done: done.finished, default=None)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for and hold the folder's lock. Children inherit it, so it lasts until the last has ended."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.set_inheritable(lock.fileno(), True)
        yield


def is_locked(folder: Path) -> bool:
    """Whether some process is at work in `folder`."""
    try:
        with (folder / LOCK).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def input_stamps(step: Step[Any]) -> dict[str, str]:
    """Which run of each input is in the store now."""
    return {artifact.folder.name: Manifest.read(artifact.folder).stamp for artifact in step.inputs()}


def is_done(step: Step[Any], folder: Path) -> bool:
    """Whether `folder` holds the whole result of `step` on today's inputs."""
    done = Manifest.find(folder)
    return done is not None and done.inputs == input_stamps(step) and done.intact(folder)


def begin(step: Step[Any], folder: Path) -> None:
    """Empty the locked folder, unless it holds this step's unfinished work on the same inputs."""
    stamps = input_stamps(step)
    started = folder / STARTED
    unfinished = started.exists() and not (folder / manifest.FILE).exists()
    if step.resumes and unfinished and read_record(started, FORMAT)["inputs"] == stamps:
        return
    for path in (started, folder / manifest.FILE, *folder.iterdir()):
        if path.name != LOCK:
            remove(path)
    write_record(started, FORMAT, {"inputs": stamps})


def finish(name: str, step: Step[Any], job: Job, outcome: Outcome) -> None:
    """Flush the outputs to disk, and only then mark the step as done."""
    folder = job.folder
    bookkeeping = [STARTED, progress.FILE, ".partial-*", *step.leftovers]
    leftovers = {path for pattern in bookkeeping for path in folder.glob(pattern)}
    outputs = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path not in leftovers and path.name != LOCK and path.suffix != ".log"
    ]
    for path in outputs:
        with path.open("rb") as file:
            os.fsync(file)
    Manifest(
        name=name,
        kind=step.kind,
        settings=step.settings(),
        stamp=uuid.uuid4().hex,
        inputs=input_stamps(step),
        files={str(path.relative_to(folder)): path.stat().st_size for path in outputs},
        finished=time.time(),
        seconds=job.progress.seconds,
        hardware=str(job.hardware),
        summary=outcome.summary,
        facts=outcome.facts,
    ).write(folder)
    for path in leftovers:
        remove(path)
