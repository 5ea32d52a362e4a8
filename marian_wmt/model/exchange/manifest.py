"""An export's `export.json`, and how an export takes the place of an earlier one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, remove, write_record
from marian_wmt.model.config import DefaultSearch
from marian_wmt.model.exchange.library_files import EXPORT_FILE
from marian_wmt.model.record import COPY_AGAIN

FORMAT = 1
_PARTIAL = ".partial-export-"


@dataclass(frozen=True)
class ExportManifest:
    """Marks a folder as an export, and keeps the search settings that CTranslate2 has no file for."""

    library: str
    beam: Annotated[int, Meta(ge=1)]
    normalize: float
    files: dict[str, str]
    """The hash of every other file, by name."""

    @property
    def search(self) -> DefaultSearch:
        """The search of the model that was exported."""
        return DefaultSearch(self.beam, self.normalize)

    @classmethod
    def read(cls, folder: Path) -> "ExportManifest":
        """Read and validate the manifest of `folder`."""
        return read_record(folder / EXPORT_FILE, FORMAT, cls, COPY_AGAIN)


@contextmanager
def exporting(folder: Path, library: str, search: DefaultSearch) -> Iterator[Path]:
    """Yield an empty folder, whose files become those of `folder` only if the block succeeds.

    `folder` must be new, empty, or an export to which nothing has been done. One that exists stays in place,
    since it may be a mounted volume or the working directory.
    """
    earlier, exists = _earlier_files(folder), folder.exists()
    partial = (folder if exists else folder.parent) / f"{_PARTIAL}{os.getpid()}"
    remove(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        files = {path.name: digest(path) for path in sorted(partial.iterdir())}
        write_record(
            partial / EXPORT_FILE, FORMAT, ExportManifest(library, search.beam, search.normalize, files)
        )
        if not exists:
            partial.rename(folder)
            return
        for path in earlier:  # first, so that files of two exports never lie side by side
            path.unlink()
        for name in (EXPORT_FILE, *files):
            (partial / name).replace(folder / name)
    finally:
        remove(partial)


def _earlier_files(folder: Path) -> list[Path]:
    """List the files of the export that `folder` holds, its manifest last, and refuse any other content."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and an export is a folder. Give another name.")
    paths = [path for path in sorted(folder.glob("*")) if not path.name.startswith(_PARTIAL)]
    if not paths:
        return []
    try:
        known = ExportManifest.read(folder).files
    except (OSError, UserError) as error:
        raise UserError(f"{folder} is not empty, and is no earlier export. Name a new folder.") from error
    paths.remove(folder / EXPORT_FILE)
    for path in paths:
        if not path.is_file() or known.get(path.name) != digest(path):
            raise UserError(f"{path} is new or changed since the export. Move it away, or name a new folder.")
    return [*paths, folder / EXPORT_FILE]
