"""Find and delete what a run folder no longer needs.

Pruning reads only the folder's records, so it needs neither the recipe nor the data. It frees the steps of
earlier settings, and the bulky files of steps whose readers have all finished. Such a step keeps its
manifest, so it counts as done until some step that has to run reads one of those files.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from marian_wmt.core import store
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record
from marian_wmt.core.manifest import Manifest, can_recur
from marian_wmt.runners.run_folder import FORMAT, RECIPE_FILE, RECORD, SHARERS, RunFolder, SharerRecord
from marian_wmt.runners.slurm.jobs import Jobs
from marian_wmt.runners.status import statuses

EARLIER, CHECKPOINTS, ENCODED = "earlier settings", "checkpoints", "encoded text"
_BULK = {"train": (CHECKPOINTS, "model.iter*.npz"), "encode": (ENCODED, "*.gz")}
"""By kind of step, the files that are of use only to the steps that read them."""
_STEP_FOLDER = re.compile(r"[^/\s]+-[0-9a-f]{16}")
_WAY_OUT = "stop it with `recipe cancel`"


@dataclass
class Surplus:
    """What can be deleted of one step."""

    folder: Path
    what: str
    files: list[Path]
    size: int = 0
    """The bytes that deleting frees. A file that a kept step also has, as a hard link, frees none."""


@dataclass
class Pruning:
    """What can be deleted in a store, and notes on what has to stay."""

    root: Path
    surplus: list[Surplus] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        """The bytes that `delete` frees."""
        return sum(part.size for part in self.surplus)

    def delete(self) -> None:
        """Delete it all."""
        store.discard(self.root, {part.folder.name for part in self.surplus if part.what == EARLIER})
        for part in self.surplus:
            for path in part.files:
                path.unlink(missing_ok=True)


@contextmanager
def pruning(run: RunFolder, keep_checkpoints: bool = False) -> Iterator[Pruning]:
    """Find what `run` can do without. No run that uses its store can start until the block ends."""
    run.record()
    found = Pruning(run.steps.resolve())
    with ExitStack() as locks:
        _hold(run, locks)
        shared = set[str]()
        for other, names in _other_users(run, found.root).items():
            shared |= names
            if RunFolder(other).exists():
                _hold(RunFolder(other), locks)
                found.notes.append(f"{other} shares this store, and all that it uses is kept.")
            else:
                found.notes.append(
                    f"{other} shared this store and may have moved, so its steps are kept. "
                    f"If it is gone, delete its record in {found.root / SHARERS}."
                )
        untouched = shared | _named_in_recipe(run) | _names_in(found.root, _behind_results(run))
        needed = _names_in(found.root, _with_inputs(_planned(run)))
        for folder in sorted(found.root.iterdir()):
            if not _is_step(folder) or folder.name in untouched:
                continue
            if store.is_locked(folder):
                found.notes.append(f"A process is still at work in {folder}, which is kept.")
            elif folder.name not in needed:
                places = (folder, *(found.root / store.REDO).glob(f"*-{folder.name.rpartition('-')[2]}*"))
                files = [path for place in places for path in place.rglob("*") if _is_file(path)]
                found.surplus.append(Surplus(folder, EARLIER, files))
        found.surplus += [
            part
            for part in _bulk_files(run)
            if part.folder.parent == found.root and part.folder.name not in untouched
            if not (keep_checkpoints and part.what == CHECKPOINTS)
        ]
        _measure(found.surplus)
        yield found


def _hold(run: RunFolder, locks: ExitStack) -> None:
    """Keep drivers out of the folder, and refuse one that is in use here or on Slurm."""
    locks.enter_context(run.held(wait=False, way_out=_WAY_OUT))
    if Jobs(run.path).queue():
        raise UserError(f"Slurm has jobs for the run in {run.path}. Wait for it, or {_WAY_OUT}.")


def _is_step(folder: Path) -> bool:
    return bool(_STEP_FOLDER.fullmatch(folder.name)) and folder.is_dir() and not folder.is_symlink()


def _is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _planned(run: RunFolder) -> list[Path]:
    """List the steps of the latest plan, each after its inputs."""
    record = run.record()
    return [run.steps / name for name in record.get("inputs") or record["steps"].values()]


def _behind_results(run: RunFolder) -> set[Path]:
    """Find the steps that made `model/`, unless they are the latest plan's.

    While a plan is unfinished, they are the only way back, and its own steps may yet reuse them.
    """
    origin = run.result_step()
    return _with_inputs([origin]) if origin and origin not in _planned(run) else set()


def _with_inputs(folders: Iterable[Path]) -> set[Path]:
    """Add to some steps all those that the finished ones among them were made from."""
    found, queue = set[Path](), list(folders)
    while queue:
        if (folder := queue.pop()) not in found:
            found.add(folder)
            done = Manifest.find(folder)
            queue += map(folder.with_name, done.inputs if done else ())
    return found


def _names_in(root: Path, folders: Iterable[Path]) -> set[str]:
    """Name those of `folders` that lie in the store `root`, once all links are followed."""
    return {folder.name for folder in map(Path.resolve, folders) if folder.parent == root}


def _named_in_recipe(run: RunFolder) -> set[str]:
    """Find the steps whose files the run's recipe names by path, as with `--model RUN/steps/STEP/model`."""
    path = run.path / RECIPE_FILE
    return set(_STEP_FOLDER.findall(path.read_text("utf-8", "replace"))) if path.is_file() else set()


def _other_users(run: RunFolder, root: Path) -> dict[Path, set[str]]:
    """Find the other run folders that need steps of the store `root`, with the names of those steps.

    They are the store's owner, the runs that have registered in it, and any run beside either or this one.
    """
    own = run.path.resolve()
    records = [read_record(path, FORMAT, SharerRecord) for path in (root / SHARERS).glob("*.json")]
    users = {Path(record["run"]): set(record["steps"]) for record in records}
    shelves = {run.path.absolute().parent, own.parent, root.parent, root.parent.parent}
    beside = {record.parent.resolve() for shelf in shelves for record in _run_records(shelf)}
    for other in map(RunFolder, (users.keys() | beside) - {own}):
        if other.exists():
            is_linked = other.steps.is_dir() and _names_in(root, other.steps.iterdir())
            used = _with_inputs(_planned(other)) | _behind_results(other) if is_linked else set()
            named = {name for name in _named_in_recipe(other) if (root / name).exists()}
            users[other.path] = _names_in(root, used) | named
    return {path: names for path, names in sorted(users.items()) if names and path != own}


def _run_records(shelf: Path) -> list[Path]:
    """List the records of the runs in a folder, less those of other people that we may not read."""
    return [path for path in shelf.glob(f"*/{RECORD}") if os.access(path, os.R_OK)]


def _bulk_files(run: RunFolder) -> Iterator[Surplus]:
    """Yield the bulky files of the plan's steps that have readers, all of which are finished and whole."""
    planned = _planned(run)
    states = statuses(run, {folder.name: folder.name for folder in planned})
    done = {step.folder.name: Manifest.read(step.folder) for step in states if step.state == "done"}
    inputs = run.record().get("inputs") or {name: list(manifest.inputs) for name, manifest in done.items()}
    if any(folder.name not in done and folder.name not in inputs for folder in planned):
        return  # release 0.3.0 did not record what its unfinished steps read
    bulk = {
        name: {file for file in manifest.files if fnmatch(file, _BULK[manifest.kind][1])}
        for name, manifest in done.items()
        if manifest.kind in _BULK
    }
    read = {source for sources in inputs.values() for source in sources}
    for reader, sources in inputs.items():
        spare = bulk.get(reader, set())
        if reader not in done or done[reader].lost_files(run.steps / reader) - spare:
            read -= set(sources)
    for name in filter(read.__contains__, bulk):
        folder, what = (run.steps / name).resolve(), _BULK[done[name].kind][0]
        if what == ENCODED and not can_recur(done[name].stamp):
            continue  # encoding it again would put its training out of date
        if files := [folder / file for file in sorted(bulk[name]) if _is_file(folder / file)]:
            yield Surplus(folder, what, files)


def _measure(surplus: list[Surplus]) -> None:
    """Count each file's bytes once, and only if all its hard links go."""
    links = Counter[tuple[int, int]]()
    for part in surplus:
        for status in map(Path.stat, part.files):
            links[status.st_dev, status.st_ino] += 1
            if links[status.st_dev, status.st_ino] == status.st_nlink:
                part.size += status.st_size
