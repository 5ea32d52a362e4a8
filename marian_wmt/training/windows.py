"""Score the mean of each run of consecutive checkpoints as they appear, and know which are still needed."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypedDict

from marian_wmt.core.files import read_record, write_record

FILE = "windows.json"
FORMAT = 1


class Window(TypedDict):
    updates: list[int]
    bleu: float


def best(windows: Sequence[Window], size: int) -> Window | None:
    """The latest of the best windows of `size` checkpoints."""
    candidates = (window for window in reversed(windows) if len(window["updates"]) == size)
    return max(candidates, key=lambda window: window["bleu"], default=None)


class Windows:
    """Windows of the given `sizes`. Their scores are kept in `folder`, for a training that resumes."""

    def __init__(
        self, sizes: Collection[int], score: Callable[[Sequence[Path]], float], folder: Path
    ) -> None:
        self._sizes, self._score, self._path = sizes, score, folder / FILE
        self.scored: list[Window] = read_record(self._path, FORMAT)["windows"] if self._path.exists() else []

    def advance(self, saves: dict[int, Path]) -> set[int]:
        """Score the windows that end in new saves, and return the updates in the best window of each size.

        No save may be missing among the new ones and a window's worth before them.
        """
        updates = list(saves)
        self.scored = [window for window in self.scored if window["updates"][-1] <= max(updates, default=0)]
        for size in self._sizes:
            done = max((w["updates"][-1] for w in self.scored if len(w["updates"]) == size), default=0)
            for end in range(size, len(updates) + 1):
                if (window := updates[end - size : end])[-1] > done:
                    self.scored.append({"updates": window, "bleu": self._score([saves[u] for u in window])})
                    write_record(self._path, FORMAT, {"windows": self.scored})
        return {
            update for size in self._sizes if (top := best(self.scored, size)) for update in top["updates"]
        }
