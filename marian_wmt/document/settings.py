"""A model folder's `document.json`."""

import shutil
from dataclasses import asdict, dataclass
from operator import index
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, remove, write_record
from marian_wmt.document.windows import Sizes

FILE, UDPIPE_FILE = "document.json", "sentences.udpipe"
FORMAT = 1


@dataclass(frozen=True)
class Settings:
    windows: Sizes | None = None
    split: bool = False
    udpipe: Path | None = None

    def save(self, folder: Path) -> None:
        """The UDPipe model is copied, so that the folder works anywhere."""
        remove(folder / UDPIPE_FILE)  # it may be a link into another model's folder
        if self.udpipe:
            shutil.copyfile(self.udpipe, folder / UDPIPE_FILE)
        write_record(folder / FILE, FORMAT, asdict(self) | {"udpipe": self.udpipe and UDPIPE_FILE})

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        """A folder without the file has everything off."""
        if not (path := folder / FILE).exists():
            return cls()
        record = read_record(path, FORMAT)
        try:
            sizes = _sizes(record["windows"]) if record["windows"] else None
            return cls(sizes, bool(record["split"]), record["udpipe"] and folder / record["udpipe"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} is damaged ({error}). Copy the model's folder again.") from error


def _sizes(given: dict[str, Any]) -> Sizes:
    sizes = Sizes(**{name: index(size) for name, size in given.items() if size is not None})
    if min(sizes.before, sizes.main - 1, sizes.total - 1) < 0:
        raise ValueError("a window's size is too small")
    return sizes
