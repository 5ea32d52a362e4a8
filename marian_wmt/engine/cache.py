"""The cache of converted models. Entries are named by their content, and shared between processes."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from marian_wmt.core import downloads

Loaded = TypeVar("Loaded")

KEEP_SECONDS = 30 * 24 * 3600


def conversions_folder() -> Path:
    """Where converted models are kept. It is safe to delete at any time."""
    return downloads.cache_folder() / "conversions"


def load_cached(key: str, build: Callable[[Path], None], load: Callable[[Path], Loaded]) -> Loaded:
    """Load the entry `key`, building it first if it is missing or damaged.

    An entry is built and loaded under a private name and then renamed, so it needs no lock: processes
    that race each use their own copy, and the first to finish leaves its copy behind.
    """
    entry = conversions_folder() / key
    if os.path.isdir(entry):  # noqa: PTH112 (false, not an error, for a home that cannot be read)
        with suppress(OSError):
            os.utime(entry)
        try:
            return load(entry)
        except (FileNotFoundError, RuntimeError, ValueError):
            shutil.rmtree(entry, ignore_errors=True)
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        _forget_unused(entry.parent)
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=entry.parent))
    except OSError:  # compute nodes often have a read-only home
        partial = Path(tempfile.mkdtemp(prefix="marian-wmt-"))
    try:
        build(partial)
        loaded = load(partial)
        with suppress(OSError):
            partial.rename(entry)
        return loaded
    except OSError as error:
        error.filename = error.filename or str(partial.parent)
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def load_once(build: Callable[[Path], None], load: Callable[[Path], Loaded]) -> Loaded:
    """Build and load something that is not worth keeping."""
    with tempfile.TemporaryDirectory(prefix="marian-wmt-") as folder:
        build(Path(folder))
        return load(Path(folder))


def _forget_unused(folder: Path) -> None:
    for entry in folder.iterdir():
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - KEEP_SECONDS:
                shutil.rmtree(entry)
