"""Download a file once into the user's cache, going on from where an earlier attempt broke off."""

import fcntl
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from marian_wmt.core.errors import UserError

TIMEOUT_SECONDS = 30


def cache_folder() -> Path:
    """Everything under it can be downloaded or computed again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "marian-wmt"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process is making `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def download(url: str, path: Path, checksum: str | None = None) -> Path:
    """Return `path`, first getting it from `url` if it is not there. It appears whole or not at all.

    `checksum` is written as `sha256:HEX` or `md5:HEX`. Processes that want one file wait for each other.
    """
    if path.exists():
        return path
    partial, version = (path.with_name(f".{path.name}.{end}") for end in ("partial", "version"))
    with locked(path):
        if path.exists():
            return path
        if problem := _complete(url, partial, version) or _verify(partial, checksum):
            raise UserError(
                f"Could not download {url} ({problem}). Check the network and run the same command again, "
                f"or get the file elsewhere and put it at {path}."
            )
        partial.replace(path)
        version.unlink(missing_ok=True)
    return path


def _complete(url: str, partial: Path, version: Path) -> str:
    """Connect again for as long as that gets further. Return what went wrong, if anything."""
    from http.client import HTTPException
    from urllib.error import URLError

    partial.touch()
    while True:
        before = partial.stat().st_size
        try:
            _append(url, partial, version)
            return ""
        except (HTTPException, OSError) as error:
            if getattr(error, "code", None) == 416 and before:  # nothing lies beyond what we hold
                partial.write_bytes(b"")
            elif partial.stat().st_size <= before:
                return str(error.reason if type(error) is URLError else error)


def _append(url: str, partial: Path, version: Path) -> None:
    """Ask for the rest. If the file has changed on the server since, the server sends all of it."""
    from urllib.request import Request, urlopen

    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    headers, held = {"User-Agent": "marian-wmt"}, partial.stat().st_size
    if held and version.exists() and version.read_text():
        headers |= {"Range": f"bytes={held}-", "If-Range": version.read_text()}
    with urlopen(Request(url, headers=headers), timeout=TIMEOUT_SECONDS) as response:
        held = held if response.status == 206 else 0
        length = response.headers["Content-Length"]
        total = held + int(length) if length else None
        columns = (*Progress.get_default_columns(), DownloadColumn())
        bar = Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty())
        with partial.open("ab" if held else "wb") as file, bar:
            version.write_text(response.headers["ETag"] or response.headers["Last-Modified"] or "")
            task = bar.add_task(url.rpartition("/")[2], total=total, completed=held)
            while block := response.read1(1 << 20):
                bar.advance(task, file.write(block))
    if total and (size := partial.stat().st_size) < total:
        raise ConnectionError(f"the connection broke after {size:,} of {total:,} bytes")


def _verify(partial: Path, checksum: str | None) -> str:
    if not checksum:
        return ""
    algorithm, _, expected = checksum.partition(":")
    with partial.open("rb") as file:
        if hashlib.file_digest(file, algorithm).hexdigest() == expected.lower():
            return ""
    partial.unlink()
    return f"what arrived has the wrong {algorithm} checksum"
