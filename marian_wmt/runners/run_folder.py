"""The run folder, which `--out` names: its record of the latest plan, its lock and its published results.

Publishing copies a step's results to the top of the folder, and records the digest of each file. A file with
that digest is ours to replace. A file that we never wrote is the user's and stays. Any other file was edited
or damaged, and is set aside.
"""

import fcntl
import os
import shutil
import signal
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NotRequired, TypedDict

import xxhash

from marian_wmt.core import store
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, remove, replacing, write_record
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node, Plan

RECORD = "run.json"
FORMAT = 1
RECIPE_FILE = "resolved-recipe.yml"
SHARERS = ".runs"
"""The subfolder of a store that has a record of each other run folder that uses it through a link."""
CANCEL = ".cancel"
"""While this file is there, a driver stops. Unlike a signal, it reaches one on another host."""
RUNS = Path("runs")
SET_ASIDE = "replaced"
"""The subfolder of a run that keeps the edited or damaged files whose place was needed."""

FileDigests = dict[str, str]
"""The digests of files, by their paths from the top of the run folder, such as `model/model.npz`."""


class RunRecord(TypedDict):
    """The content of `run.json`."""

    recipe: str
    preset: str | None
    steps: dict[str, str]
    """The folder of each step of the latest plan, by the step's name."""
    published: dict[str, str | None]
    """For each result at the top, such as `model`, the stamp of the step that it was copied from."""
    copies: NotRequired[dict[str, FileDigests]]
    """For each result at the top, its files as they were copied. Release 0.3.0 did not record them."""
    inputs: NotRequired[dict[str, list[str]]]
    """By the folder of each step of the latest plan, those that it waits for. Release 0.3.0 lacks it."""


class SharerRecord(TypedDict):
    """Tells a store which of its steps a run folder elsewhere uses, so that pruning keeps them."""

    run: str
    steps: list[str]


class _BusyError(UserError):
    """Another driver holds the run folder."""


class RunFolder:
    """A run folder. Its `steps/` is the store, and what users want from that is copied to the top."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.steps = path / "steps"
        self.digests = path / "sources.json"
        self.budget = path / "budget.json"

    @classmethod
    def default(cls, recipe: str) -> "RunFolder":
        """Return the folder that a recipe runs in without `--out`."""
        return cls(RUNS / recipe)

    @classmethod
    def find(cls, name: str | None, out: Path | None = None) -> "RunFolder":
        """Return the folder `out` or `name`, that of the recipe `name`, or else the latest run."""
        if out:
            return cls(out)
        if name:
            return cls(Path(name)) if Path(name).is_dir() else cls.default(Path(name).stem)
        if records := list(RUNS.glob(f"*/{RECORD}")):
            return cls(max(records, key=lambda path: path.stat().st_mtime).parent)
        raise UserError(f"there is no run in {RUNS}/. Name a run folder.")

    def exists(self) -> bool:
        """Tell whether a run has begun in this folder."""
        return (self.path / RECORD).is_file()

    def record(self) -> RunRecord:
        """Read and check `run.json`."""
        if not self.exists():
            raise UserError(f"{self.path} is not a run folder. Name the --out folder of a `recipe run`.")
        way_out = "Delete it and repeat the `recipe run`, which keeps all finished steps."
        return read_record(self.path / RECORD, FORMAT, RunRecord, way_out)

    def result_step(self) -> Path | None:
        """Find the folder of the step whose results are at the top, looking first in the latest plan."""
        record = self.record()
        planned = [self.steps / name for name in reversed(record["steps"].values())]
        for name, stamp in record["published"].items():
            for folder in (*planned, *(path.parent for path in self.steps.glob(f"*-*/{name}"))):
                if (folder / name).exists() and (done := Manifest.find(folder)) and done.stamp == stamp:
                    return folder
        return None

    @contextmanager
    def held(self, wait: bool = True, way_out: str = "choose another --out") -> Iterator[None]:
        """Be the only one to write the records and results. Unless `wait`, raise if a driver is at work."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / store.LOCK).open("a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))  # not inherited by workers
            except (BlockingIOError, PermissionError):
                raise _BusyError(
                    f"another `recipe run` is at work in {self.path}. Wait for it, or {way_out}."
                ) from None
            if not wait:
                (self.path / CANCEL).unlink(missing_ok=True)
            yield

    @contextmanager
    def taken_over(self) -> Iterator[bool]:
        """Stop the driver that holds the folder, and hold it. Yield whether there was one."""
        with suppress(_BusyError), self.held(wait=False):
            yield False
            return
        (self.path / CANCEL).touch()
        with self.held():
            (self.path / CANCEL).unlink(missing_ok=True)
            yield True

    def stop_if_cancelled(self) -> None:
        """End this driver as SIGTERM would, if `recipe cancel` is waiting for the folder."""
        if (self.path / CANCEL).exists():
            sys.exit(128 + signal.SIGTERM)

    def adopt(
        self, plan: Plan, recipe: str, preset: str | None, files: Mapping[str, bytes] | None = None
    ) -> None:
        """Record `plan` as the folder's latest, and keep the `files` of its resolved recipe."""
        record = self.record() if self.exists() else RunRecord(recipe="", preset="", steps={}, published={})
        record["recipe"], record["preset"] = recipe, preset
        record["steps"] = {node.name: node.folder.name for node in plan.nodes.values()}
        for node in plan.nodes.values():
            for name in node.step.publishes:
                self._claim(name, record)
        record["inputs"] = {
            node.folder.name: [plan.nodes[key].folder.name for key in node.needs]
            for node in plan.nodes.values()
        }
        for name, content in (files or {}).items():
            self._keep(name, content, record.setdefault("copies", {}))
        write_record(self.path / RECORD, FORMAT, record)
        self._register(node.folder for node in plan.nodes.values())

    def _keep(self, name: str, content: bytes, copies: dict[str, FileDigests]) -> None:
        """Write a file at the top. One that is there is set aside, unless it is as we left it."""
        path = self.path / name
        if not path.is_file() or path.read_bytes() != content:
            if path.is_file() and _file_digests(self.path, name) != copies.get(name):
                _set_aside([name], self.path)
            with replacing(path) as partial:
                partial.write_bytes(content)
        copies[name] = _file_digests(self.path, name)

    def _register(self, folders: Iterable[Path]) -> None:
        """Leave a record in each store that the steps reach through a symbolic link."""
        run, linked = self.path.resolve(), defaultdict[Path, list[str]](list)
        for folder in map(Path.resolve, folders):
            linked[folder.parent].append(folder.name)
        linked.pop(run / self.steps.name, None)
        for root, names in linked.items():
            with suppress(OSError):  # nobody can prune a read-only store through this folder either
                (root / SHARERS).mkdir(exist_ok=True)
                path = root / SHARERS / f"{xxhash.xxh3_64_hexdigest(bytes(run))}.json"
                write_record(path, FORMAT, SharerRecord(run=str(run), steps=names))

    def publish(self, nodes: Iterable[Node]) -> None:
        """Bring the copies at the top up to date with those finished `nodes` that the latest plan has."""
        record = self.record()
        planned, copies = set(record["steps"].values()), record.setdefault("copies", {})
        for node in nodes:
            for name in node.step.publishes if node.folder.name in planned else ():
                copies[name] = _copy_result(node.folder, name, self.path, copies.get(name))
                record["published"][name] = Manifest.read(node.folder).stamp
                write_record(self.path / RECORD, FORMAT, record)

    def _claim(self, name: str, record: RunRecord) -> None:
        """Reserve `name` at the top for a result, unless it is the user's own file or folder."""
        copies = record.setdefault("copies", {})
        if name not in copies and (self.path / name).exists():
            if files := self._find_original(name, record["published"].get(name)):
                copies[name] = files
            elif name not in record["published"]:
                raise UserError(f"{self.path / name} would be replaced. Move it, or choose another --out.")
        record["published"].setdefault(name, None)

    def _find_original(self, name: str, stamp: str | None) -> FileDigests:
        """Find the files that were copied to `name`, where `run.json` does not list them.

        This migrates a record of release 0.3.0 or before, which has the stamp of the copied step. After the
        record was deleted, the step is the largest one whose files are all at the top unchanged.
        """
        origins = [path.parent for path in self.steps.glob(f"*-*/{name}")]
        if stamp:
            origins = [
                origin for origin in origins if (done := Manifest.find(origin)) and done.stamp == stamp
            ]
            return _file_digests(origins[0], name) if origins else {}
        present = _file_digests(self.path, name).items()
        candidates = (_file_digests(origin, name) for origin in origins)
        return max((files for files in candidates if files.items() <= present), key=len, default={})


def _file_digests(folder: Path, name: str) -> FileDigests:
    """Hash the file `name` in `folder`, or all the files below it if it is a folder."""
    paths = [folder / name, *sorted((folder / name).rglob("*"))]
    return {str(path.relative_to(folder)): digest(path) for path in paths if path.is_file()}


def _copy_result(step: Path, name: str, run: Path, earlier: Mapping[str, str] | None) -> FileDigests:
    """Bring `run/name` up to date with `step/name`, and return the digests of the copied files.

    `earlier` is what this returned the last time. If that is not known, no file counts as ours or as the
    user's, so an outdated copy is set aside whole.
    """
    new, old = run / f".new-{name}", run / f".old-{name}"
    if old.exists() and not (run / name).exists():  # an earlier call was stopped between its two renames
        old.rename(run / name)
    wanted = _file_digests(step, name)
    known = _file_digests(run, name) if earlier is None else earlier
    present = {file: digest(run / file) for file in {*wanted, *known} if (run / file).is_file()}
    if present == wanted:
        return wanted
    remove(new)
    for file in wanted:
        copy = new / Path(file).relative_to(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(step / file, copy)
    edited = [
        file for file, found in present.items() if found not in (wanted.get(file), (earlier or {}).get(file))
    ]
    _set_aside(sorted(edited), run)
    if new.is_dir() and (run / name).is_dir():
        _carry_over(run / name, new, ours={run / file for file in present})
    _swap(new, run / name, old)
    return wanted


def _set_aside(files: list[str], run: Path) -> None:
    if not files:
        return
    (run / SET_ASIDE).mkdir(exist_ok=True)
    folder = Path(mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M-"), dir=run / SET_ASIDE))
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(run / file, folder / file)
    warnings.warn(
        f"the run's own version replaces what was edited or damaged: {', '.join(files)}. "
        f"What was there is kept in {folder}.",
        stacklevel=2,
    )


def _carry_over(old: Path, new: Path, ours: set[Path]) -> None:
    """Link the user's own files, links and folders into the new copy, leaving the old one whole."""
    for path in old.iterdir():
        target = new / path.name
        if path.is_dir() and not path.is_symlink():
            if target.exists() or ours.isdisjoint(path.rglob("*")):
                target.mkdir(exist_ok=True)
            _carry_over(path, target, ours)
        elif path not in ours and not target.exists():
            new.mkdir(parents=True, exist_ok=True)
            os.link(path, target, follow_symlinks=False)


def _swap(new: Path, final: Path, old: Path) -> None:
    """Put `new` in the place of `final` by renaming, so that a reader never finds half of a model."""
    if os.path.lexists(final):
        remove(old)
        if final.exists() and final.is_dir() == new.is_dir():
            shutil.copymode(final, new)
        final.rename(old)
    new.rename(final)
    remove(old)
