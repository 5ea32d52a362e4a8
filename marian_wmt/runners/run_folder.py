"""The folder that `--out` names: its record of the latest plan, its lock and its published results."""

import fcntl
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from marian_wmt.core import store
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, remove, write_record
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node, Plan

RECORD = "run.json"
FORMAT = 1
CANCEL = ".cancel"
"""While this file is there, a driver stops. Unlike a signal, it reaches one on another host."""
RUNS = Path("runs")


class _Busy(UserError):
    """A driver holds the folder."""


class RunFolder:
    """`steps/` is the store; what users want from it is copied to the top."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.steps = path / "steps"
        self.digests = path / "sources.json"

    @classmethod
    def default(cls, recipe: str) -> "RunFolder":
        return cls(RUNS / recipe)

    @classmethod
    def find(cls, name: str | None) -> "RunFolder":
        """The folder `name`, the default folder of the recipe `name`, or else the latest run."""
        if name:
            return cls(Path(name)) if Path(name).is_dir() else cls.default(Path(name).stem)
        if records := list(RUNS.glob(f"*/{RECORD}")):
            return cls(max(records, key=lambda path: path.stat().st_mtime).parent)
        raise UserError(f"there is no run in {RUNS}/. Name a run folder.")

    def exists(self) -> bool:
        return (self.path / RECORD).is_file()

    def record(self) -> dict[str, Any]:
        if not self.exists():
            raise UserError(f"{self.path} is not a run folder. Name the --out folder of a `recipe run`.")
        return read_record(self.path / RECORD, FORMAT)

    @contextmanager
    def held(self, wait: bool = True) -> Iterator[None]:
        """Be the only one to write the records and results. Unless `wait`, raise if a driver is at work."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / store.LOCK).open("a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))  # not inherited by workers
            except (BlockingIOError, PermissionError):
                raise _Busy(
                    f"another `recipe run` is at work in {self.path}. Wait for it, or choose another --out."
                ) from None
            if not wait:
                (self.path / CANCEL).unlink(missing_ok=True)
            yield

    @contextmanager
    def taken_over(self) -> Iterator[bool]:
        """Stop the driver that holds the folder, and hold it. Yield whether there was one."""
        with suppress(_Busy), self.held(wait=False):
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

    def adopt(self, plan: Plan, recipe: str, preset: str | None) -> None:
        """Record `plan` as the folder's latest, for `status`, `logs` and `publish`."""
        published = self.record()["published"] if self.exists() else {}
        ours = [name for node in plan.nodes.values() for name in node.step.publishes]
        for name in ours:
            if name not in published and (self.path / name).exists():
                raise UserError(f"{self.path / name} would be replaced. Move it, or choose another --out.")
        steps = {node.name: node.folder.name for node in plan.nodes.values()}
        published = dict.fromkeys(ours) | published
        self._write({"recipe": recipe, "preset": preset, "steps": steps, "published": published})

    def publish(self, nodes: Iterable[Node]) -> None:
        """Bring the copies at the top up to date with those finished `nodes` that the latest plan has."""
        record = self.record()
        planned = set(record["steps"].values())
        for node in nodes:
            for name in node.step.publishes if node.folder.name in planned else ():
                stamp = Manifest.read(node.folder).stamp
                if record["published"][name] != stamp or not (self.path / name).exists():
                    self._copy(node.folder / name)
                    record["published"][name] = stamp
                    self._write(record)

    def _write(self, record: dict[str, Any]) -> None:
        write_record(self.path / RECORD, FORMAT, record)

    def _copy(self, output: Path) -> None:
        """Swap the copy in by renaming, so that a reader never finds half of it."""
        final, new, old = (self.path / f"{prefix}{output.name}" for prefix in ("", ".new-", ".old-"))
        remove(new)
        remove(old)
        files = [path for path in (output, *output.rglob("*")) if path.is_file()]
        for file in files:
            copy = new / file.relative_to(output)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        if final.exists():
            final.rename(old)
        new.rename(final)
        remove(old)
