"""Take a text as callers in Python give it: as a path, or as its lines."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from marian_wmt.corpus.text import decoded, label, read_raw_lines

GivenText = str | os.PathLike[str] | Iterable[str]
"""Lines may still have their ends, as those of an open file do."""


def given_lines(text: GivenText, name: str) -> tuple[str, Iterator[str]]:
    """How messages name `text`, and its lines. `name` serves for one that is no file."""
    name, lines = given_raw_lines(text, name)
    return name, decoded(lines, Path(name))


def given_raw_lines(text: GivenText, name: str) -> tuple[str, Iterator[bytes]]:
    """The same, undecoded."""
    if isinstance(text, str | os.PathLike):
        return label(Path(text)), read_raw_lines(Path(text))
    return name, (line.rstrip("\r\n").encode(errors="replace") for line in text)
