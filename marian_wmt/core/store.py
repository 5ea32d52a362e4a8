"""The store: a folder for each step, found by its key, and the bookkeeping that makes a step safe to stop.

A step runs under `locked`, between `begin` and `finish`. If its folder already holds a finished result,
the step works in a second folder, which takes the place of the first only once it is finished too.
"""

import fcntl
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.core import manifest, progress
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import as_json, read_record, remove, write_record
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.step import Artifact, Job, Outcome, Step

LOCK = ".lock"
STARTED = "started.json"
FORMAT = 1
LOG = "step.log"
REDO = ".redo"
"""The subfolder of the store in which finished steps are done again."""
INDEX = ".reuse"
"""The subfolder of the store that has a record for each content key."""
_MARK = " (reused)"
_LOGS = ("*.log", "events.out.tfevents.*")
"""Files that tell how a step went, and are no part of its result. The second kind is TensorBoard's."""


class Store:
    """A folder of steps, each in `NAME-KEY`. The key alone decides, so a renamed step is not redone."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._stored = {path.name.rpartition("-")[2]: path for path in sorted(root.glob("*-*/"))}
        self._folders = dict(self._stored)
        self._values: dict[str, list[Any]] = {}

    def folder(self, name: str, key: str) -> Path:
        """Return the folder of the step with this key. `name` is used only for a new one."""
        return self._folders.setdefault(key, self.root / f"{name}-{key}")

    def has(self, key: str) -> bool:
        """Tell whether the store had a folder for this key when it was opened."""
        return key in self._stored

    @cached_property
    def finished(self) -> dict[Path, Manifest]:
        """The manifests of all finished steps by folder, oldest first, whether a plan has them or not."""
        found = {}
        for folder in self._stored.values():
            with suppress(FileNotFoundError, UserError):  # damage matters only to a plan with that step
                found[folder] = Manifest.read(folder)
        return dict(sorted(found.items(), key=lambda item: item[1].finished))

    def values_of(self, setting: str) -> list[Any]:
        """List the different values that finished steps have for a setting, other than its default."""
        if setting not in self._values:
            settings = (done.settings for done in self.finished.values())
            values = [stored[setting] for stored in settings if setting in stored]
            self._values[setting] = list({repr(value): value for value in values}.values())
        return self._values[setting]


@dataclass(frozen=True)
class _Started:
    """The record of a step that has begun: the stamps of the inputs that it began on."""

    inputs: dict[str, str]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for and hold the folder's lock. Children inherit it, so it lasts until the last has ended.

    If a process was stopped after redoing the step, and before putting the result in place, that is done now.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.set_inheritable(lock.fileno(), True)
        if ((work := folder.parent / REDO / folder.name) / manifest.FILE).exists():
            _replace(folder, work)
        yield


def is_locked(folder: Path) -> bool:
    """Tell whether some process is at work on the step in `folder`."""
    try:
        with (folder / LOCK).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def work_folder(folder: Path) -> Path:
    """Return where the step of `folder` writes: in that folder, unless a finished result is there."""
    return folder.parent / REDO / folder.name if (folder / manifest.FILE).exists() else folder


def is_unfinished(folder: Path) -> bool:
    """Tell whether the step of `folder` has begun, for the first time or again, and not finished."""
    return (work_folder(folder) / STARTED).exists()


def is_done(step: Step[Any], folder: Path, needed_files: Iterable[str]) -> bool:
    """Tell whether `folder` holds the result of `step` on today's inputs, with the files that are needed."""
    done = Manifest.find(folder)
    if done is None or done.inputs != input_stamps(step):
        return False
    return not done.lost_files(folder, needed_files)


def begin(step: Step[Any], folder: Path) -> Path:
    """Prepare the work folder for the locked `folder`, and return it.

    It is emptied, unless it holds unfinished work that the step can resume on the same inputs.
    """
    work, started = work_folder(folder), _Started(input_stamps(step))
    if step.resumes and is_unfinished(folder) and read_record(work / STARTED, FORMAT, _Started) == started:
        return work
    if work != folder:
        _require_inputs(step)
        work.mkdir(parents=True, exist_ok=True)
    clear(work)
    remove(folder / progress.FILE)
    write_record(work / STARTED, FORMAT, started)
    return work


def clear(folder: Path) -> None:
    """Delete the unfinished work in a locked folder. Its record goes first, so that no rest is resumed."""
    for path in (folder / STARTED, *folder.iterdir()):
        if path.name != LOCK:
            remove(path)


def finish(name: str, step: Step[Any], job: Job, outcome: Outcome) -> None:
    """Flush the outputs to disk, only then mark the step as done, and only then drop an earlier result."""
    work = job.folder
    leftovers = {path for pattern in step.leftovers for path in work.glob(pattern)}
    leftovers |= {path for path in work.iterdir() if path.name.startswith(".partial-")}
    leftovers |= {work / STARTED, work / progress.FILE}
    outputs = [
        path
        for path in sorted(Path(folder, file) for folder, _, files in os.walk(work) for file in files)
        if path.is_file() and path.name not in (LOCK, manifest.FILE) and not any(map(path.match, _LOGS))
        if leftovers.isdisjoint((path, *path.parents))
    ]
    for path in outputs:
        with path.open("rb") as file:
            os.fsync(file)
    Manifest(
        name=name,
        kind=step.kind,
        settings=step.settings(),
        stamp=manifest.content_stamp(work, outputs, outcome.facts),
        inputs=input_stamps(step),
        files={str(path.relative_to(work)): path.stat().st_size for path in outputs},
        finished=time.time(),
        seconds=job.progress.seconds,
        hardware=str(job.hardware),
        summary=outcome.summary,
        facts=outcome.facts,
    ).write(work)
    for path in leftovers:
        remove(path)
    if work.parent.name == REDO:
        _replace(work.parent.with_name(work.name), work)


def _replace(folder: Path, work: Path) -> None:
    """Put a redone step's work folder in the place of its earlier result. Both share the lock."""
    earlier = work.with_name(f"{work.name}.earlier")
    remove(earlier)
    remove(work / LOCK)
    os.link(folder / LOCK, work / LOCK)
    folder.rename(earlier)
    work.rename(folder)
    remove(earlier)


def input_stamps(step: Step[Any]) -> dict[str, str]:
    """Read the stamp of each of the step's inputs, by the name of its folder."""
    return {source.folder.name: Manifest.read(source.folder).stamp for source in step.inputs()}


def _require_inputs(step: Step[Any]) -> None:
    """Check the files of a finished step's inputs, which the plan does not restore if it expects no redo."""
    for source in step.inputs():
        if lost := Manifest.read(source.folder).lost_files(source.folder, step.needed_files(source)):
            raise UserError(
                f"it has to be redone, but {source.folder / min(lost)} was deleted or changed. "
                "Run the same command again, which restores that file first."
            )


@dataclass(frozen=True)
class _ReuseEntry:
    """The latest step with some content key: the name of its folder, and the stamp of its result."""

    folder: str
    stamp: str


class Reuse:
    """Lets a step take over the result of a finished step whose inputs had other keys but the same content.

    A new test set, for example, changes the key of `clean` and so of every later step. If `clean` keeps the
    same lines, the trainings would only repeat themselves. So each finished step is also filed under a
    content key, in which its inputs count by what they hold. The inputs of `step` must be finished.
    """

    def __init__(self, step: Step[Any], folder: Path) -> None:
        self._step, self._folder = step, folder
        inputs = {source.key: as_json(_content(source)) for source in step.inputs()}
        settings = [inputs.get(text, text) for text in as_json(step.settings()).split('"')]
        identity = as_json([step.kind, step.version, settings, list(inputs.values())])
        self._entry = folder.parent / INDEX / f"{xxhash.xxh3_128_hexdigest(identity.encode())}.json"

    def link_earlier_result(self, name: str, readers: Sequence[Step[Any]] = ()) -> bool:
        """Finish the locked step with hard links to an equal step's result, if the store has one.

        That result must be whole, unless the step's `readers` are given and need none of its lost files.
        A step that publishes is never reused, since its report describes the steps that led to it.
        """
        if self._step.publishes or Manifest.find(self._folder) or not self._entry.exists():
            return False
        entry = read_record(self._entry, FORMAT, _ReuseEntry, "Delete it.")
        origin = self._folder.with_name(entry.folder)
        done = Manifest.find(origin)
        if not done or done.stamp != entry.stamp:
            return False
        if (lost := done.lost_files(origin)) and not self._can_do_without(lost, origin, readers):
            return False
        clear(self._folder)
        logs = {log.name for pattern in _LOGS for log in origin.glob(pattern)}
        for file in (done.files.keys() - lost) | logs:
            (self._folder / file).parent.mkdir(parents=True, exist_ok=True)
            os.link(origin / file, self._folder / file)
        replace(
            done,
            name=name,
            settings=self._step.settings(),
            inputs=input_stamps(self._step),
            finished=time.time(),
            summary=done.summary.removesuffix(_MARK) + _MARK,
        ).write(self._folder)
        self.remember()
        return True

    def _can_do_without(self, lost: set[str], origin: Path, readers: Sequence[Step[Any]]) -> bool:
        needs = [
            reader.needed_files(replace(source, folder=origin))
            for reader in readers
            for source in reader.inputs()
            if source.folder == self._folder
        ]
        return bool(needs) and all(files is not None and lost.isdisjoint(files) for files in needs)

    def remember(self) -> None:
        """File the step's finished result, for later steps with the same content key."""
        self._entry.parent.mkdir(exist_ok=True)
        write_record(self._entry, FORMAT, _ReuseEntry(self._folder.name, Manifest.read(self._folder).stamp))


def discard(root: Path, names: Collection[str]) -> None:
    """Delete steps from the store. One that is cut short is left neither finished nor resumable."""
    for name in names:
        for folder in (root / REDO / name, root / REDO / f"{name}.earlier", root / name):
            for path in (folder / manifest.FILE, folder / STARTED, folder):
                remove(path)
    heirs = {done.stamp: folder.name for folder, done in Store(root).finished.items()}
    for path in (root / INDEX).glob("*.json"):
        if (entry := read_record(path, FORMAT, _ReuseEntry, "Delete it.")).folder not in names:
            continue
        if entry.stamp in heirs:  # a step that stays has the same result
            write_record(path, FORMAT, replace(entry, folder=heirs[entry.stamp]))
        else:
            path.unlink()


def _content(value: object) -> object:
    """Describe an artifact by its stamp and by what the plan says of it, such as its tags.

    Fields called `expected_...` are estimates for planning, and are left out.
    """
    if isinstance(value, Artifact):
        done = Manifest.find(value.folder)
        names = {field.name for field in fields(value)} - {field.name for field in fields(Artifact)}
        told = {name: getattr(value, name) for name in sorted(names) if not name.startswith("expected_")}
        return [done.stamp if done else value.key, type(value).__name__, _content(told)]
    if isinstance(value, dict):
        return [[repr(key), _content(item)] for key, item in value.items()]
    return list(map(_content, value)) if isinstance(value, list | tuple) else repr(value)
