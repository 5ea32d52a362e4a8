"""Two languages' words, and arrays about them, in one versioned .npz file."""

import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marian_wmt.alignment.words import Words
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing

_SIDES = ("source", "target")


def write_arrays(path: Path, version: int, sides: Sequence[Words], arrays: Mapping[str, Any]) -> None:
    """Each side is stored as UTF-8 lines: its language, and then its words from number 1 on."""
    lists: dict[str, Any] = {
        name: np.frombuffer((side.language + "\n".join(side.numbers)).encode(), np.uint8)
        for name, side in zip(_SIDES, sides, strict=True)
    }
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, format=version, **lists, **arrays)


def read_arrays(path: Path, version: int, names: Iterable[str]) -> tuple[Words, Words, list[NDArray[Any]]]:
    """Read what `write_arrays` wrote, refusing a format newer than `version`."""
    try:
        with np.load(path) as stored:
            if (found := stored["format"]) > version:
                raise UserError(f"{path} has format {found}, from a later release. Upgrade marian-wmt.")
            lists = (stored[side].tobytes().decode().split("\n") for side in _SIDES)
            source, target = (Words(language, known) for language, *known in lists)
            return source, target, [stored[name] for name in names]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged, or is another kind of file. Learn it again.") from error
