"""Take texts as users give them: as paths, or as lists of lines."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import decoded, label, read_raw_lines
from marian_wmt.rerank.outputs import Output
from marian_wmt.rerank.systems import System, names_of

Text = str | os.PathLike[str] | Iterable[str]
Outputs = Sequence[Text] | Mapping[str, Text]


def open_text(text: Text, name: str) -> tuple[str, Iterator[str]]:
    """How messages name `text`, and its lines. `name` serves for one that is no file."""
    name, lines = _open(text, name)
    return name, decoded(lines, Path(name))


def _open(text: Text, name: str) -> tuple[str, Iterator[bytes]]:
    if isinstance(text, str | os.PathLike):
        return label(Path(text)), read_raw_lines(Path(text))
    return name, (line.rstrip("\r\n").encode(errors="replace") for line in text)


def open_outputs(outputs: Outputs) -> tuple[list[System], list[Output]]:
    """Systems without a name are named after their files, or else numbered."""
    if isinstance(outputs, str | os.PathLike) or not outputs:
        raise UserError("Give a list of outputs, with a path or a list of lines for each system.")
    if not isinstance(outputs, Mapping):
        paths = [Path(text) if isinstance(text, str | os.PathLike) else Path() for text in outputs]
        outputs = dict(zip(names_of(paths), outputs, strict=True))
    opened = [Output.read(*_open(text, f"'{name}'")) for name, text in outputs.items()]
    return [System(name, output.scores) for name, output in zip(outputs, opened, strict=True)], opened
