"""The user's files, which enter keys by content."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, write_record

FORMAT = 1
REMEMBERED_BYTES = 16 << 20


class SourceFile(BaseModel):
    """A file from outside the store."""

    model_config = ConfigDict(frozen=True)

    path: Path = Field(exclude=True)
    digest: str

    @classmethod
    def of(cls, path: Path) -> "SourceFile":
        """Hash the file. A large one is read once in a process, however many steps name it."""
        state = _state(path)
        return cls(path=path, digest=_digest_in_state(path, state) if state else digest(path))


class Digests:
    """Hashes source files, and remembers large ones so that an unchanged corpus is not read again."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._known: dict[str, str] = read_record(record, FORMAT)["digests"] if record.exists() else {}
        self._used: dict[str, str] = {}

    def source(self, path: Path) -> SourceFile:
        state = _state(path)
        if not path.is_file():
            raise UserError(f"{path} is not a regular file. Name a text file, plain or compressed.")
        known = self._known.get(state)
        file = SourceFile(path=path, digest=known) if known else SourceFile.of(path)
        if state:
            self._used[state] = file.digest
        return file

    def save(self) -> None:
        if self._used != self._known:
            write_record(self._record, FORMAT, {"digests": self._used})


def _state(path: Path) -> str:
    """What changes whenever a large file does. A small one has none, and is hashed each time."""
    status = path.stat()
    if status.st_size < REMEMBERED_BYTES:
        return ""
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@cache
def _digest_in_state(path: Path, state: str) -> str:
    return digest(path)
