"""How far a step has come, kept in its folder so that any shell can ask."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, write_record

FILE = "progress.json"
FORMAT = 1

Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """A step's latest news. `seconds` adds up all its attempts."""

    note: str = ""
    fraction: float | None = None
    seconds_left: float | None = None
    seconds: float = 0.0
    error: str = ""

    @classmethod
    def read(cls, folder: Path) -> "Progress":
        try:
            record = read_record(folder / FILE, FORMAT)
        except (FileNotFoundError, UserError):
            return cls()
        del record["format"]
        return cls(**record)


class ProgressWriter:
    """A running step's way to tell how far it is."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._began = time.monotonic() - Progress.read(folder).seconds
        self._due = 0.0
        self._first: tuple[float, float] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def update(self, note: str, fraction: float | None = None, error: str = "") -> None:
        """Record `note`, and estimate the time left from how `fraction` has grown in this attempt."""
        left = None
        if fraction is not None:
            self._first = then, before = self._first or (self.seconds, fraction)
            if fraction > before:
                left = (self.seconds - then) * max(0.0, 1 - fraction) / (fraction - before)
        write_record(self._path, FORMAT, asdict(Progress(note, fraction, left, self.seconds, error)))

    def count(self, lines: int, total: int | None) -> None:
        """Record a count of lines, at most once a second."""
        if self.seconds >= self._due:
            self.update(
                f"{lines:,} of {total:,} lines" if total else f"{lines:,} lines", total and lines / total
            )
            self._due = self.seconds + 1

    def track(self, lines: Iterable[Item], total: int | None = None) -> Iterator[Item]:
        """Pass `lines` through, counting them."""
        for count, line in enumerate(lines):
            if count % 1024 == 0:
                self.count(count, total)
            yield line
