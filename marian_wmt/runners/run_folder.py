"""The folder that `--out` names: its record of the latest plan, its lock and its published results."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from marian_wmt.core import store
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, remove, write_record
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Plan
from marian_wmt.core.progress import Progress

RECORD = "run.json"
FORMAT = 1
RUNS = Path("runs")


@dataclass(frozen=True)
class StepStatus:
    """One step of a run, as seen from any shell."""

    name: str
    folder: Path
    state: Literal["done", "running", "failed", "stopped", "waiting"]
    progress: Progress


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
    def claimed(self, plan: Plan, recipe: str, preset: str | None) -> Iterator[None]:
        """Be the only driver in this folder, and record `plan` for `status` and `logs`."""
        published = self.record()["published"] if self.exists() else {}
        ours = [name for node in plan.nodes.values() for name in node.step.publishes]
        for name in ours:
            if name not in published and (self.path / name).exists():
                raise UserError(f"{self.path / name} would be replaced. Move it, or choose another --out.")
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / store.LOCK).open("a") as lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, not inherited by workers
            except (BlockingIOError, PermissionError):
                raise UserError(
                    f"another `recipe run` is at work in {self.path}. Wait for it, or choose another --out."
                ) from None
            steps = {node.name: node.folder.name for node in plan.nodes.values()}
            published = dict.fromkeys(ours) | published
            self._write({"recipe": recipe, "preset": preset, "steps": steps, "published": published})
            yield

    def publish(self, plan: Plan) -> None:
        """Bring the copies at the top up to date with the finished `plan`."""
        record = self.record()
        for node in plan.nodes.values():
            for name in node.step.publishes:
                stamp = Manifest.read(node.folder).stamp
                if record["published"][name] != stamp or not (self.path / name).exists():
                    self._copy(node.folder / name)
                    record["published"][name] = stamp
                    self._write(record)

    def status(self) -> list[StepStatus]:
        """The state of each step in the latest plan."""
        stamps: dict[str, str] = {}
        statuses = []
        for name, folder_name in self.record()["steps"].items():
            folder = self.steps / folder_name
            progress, manifest = Progress.read(folder), Manifest.find(folder)
            if manifest and manifest.inputs.items() <= stamps.items():
                stamps[folder_name] = manifest.stamp
                status = StepStatus(
                    name, folder, "done", Progress(manifest.summary, seconds=manifest.seconds)
                )
            elif store.is_locked(folder):
                status = StepStatus(name, folder, "running", progress)
            elif (folder / store.STARTED).exists():
                status = StepStatus(name, folder, "failed" if progress.error else "stopped", progress)
            else:
                status = StepStatus(name, folder, "waiting", Progress())
            statuses.append(status)
        return statuses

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
