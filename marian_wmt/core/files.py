"""Files that appear whole or not at all, and versioned JSON records."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.core.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` only if the block succeeds.

    The name keeps the extension of `path`. A device or pipe cannot be replaced, so it is written directly.
    """
    direct = path.exists() and not path.is_file()
    final = path.resolve()
    partial = final.with_name(f".partial-{os.getpid()}-{final.name}")
    try:
        yield path if direct else partial
        if not direct:
            partial.replace(final)
    except OSError as error:
        if error.filename in (None, partial, str(partial)):
            error.filename = str(path)
        raise
    finally:
        if not direct:
            partial.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def digest(path: Path) -> str:
    """Hash a file's bytes."""
    state = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def write_record(path: Path, version: int, record: Mapping[str, Any]) -> None:
    """Write a JSON object with the version of its format."""
    with replacing(path) as partial:
        text = json.dumps({"format": version, **record}, indent=2, ensure_ascii=False)
        partial.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def read_record(path: Path, version: int) -> dict[str, Any]:
    """Read what `write_record` wrote, refusing a format newer than `version`."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        newer = record["format"] > version
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy, or delete it.") from error
    if newer:
        raise UserError(f"{path} has format {record['format']}, from a later release. Upgrade marian-wmt.")
    return record
