"""The user's files, which enter keys by content."""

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


class Digests:
    """Hashes source files, and remembers large ones so that an unchanged corpus is not read again."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._known: dict[str, str] = read_record(record, FORMAT)["digests"] if record.exists() else {}
        self._used: dict[str, str] = {}

    def source(self, path: Path) -> SourceFile:
        status = path.stat()
        if not path.is_file():
            raise UserError(f"{path} is not a regular file. Name a text file, plain or compressed.")
        if status.st_size < REMEMBERED_BYTES:
            return SourceFile(path=path, digest=digest(path))
        state = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        self._used[state] = self._known.get(state) or digest(path)
        return SourceFile(path=path, digest=self._used[state])

    def save(self) -> None:
        if self._used != self._known:
            write_record(self._record, FORMAT, {"digests": self._used})
