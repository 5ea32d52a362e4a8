"""Open the systems' outputs as users give them: in a list, or by name."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.given_text import GivenText, given_raw_lines
from marian_wmt.rerank.outputs import Output
from marian_wmt.rerank.systems import System, names_of

Outputs = Sequence[GivenText] | Mapping[str, GivenText]


def open_outputs(outputs: Outputs) -> tuple[list[System], list[Output]]:
    """Systems without a name are named after their files, or else numbered."""
    if isinstance(outputs, str | os.PathLike) or not outputs:
        raise UserError("Give a list of outputs, with a path or a list of lines for each system.")
    if not isinstance(outputs, Mapping):
        paths = [Path(text) if isinstance(text, str | os.PathLike) else Path() for text in outputs]
        outputs = dict(zip(names_of(paths), outputs, strict=True))
    opened = [Output.read(*given_raw_lines(text, f"'{name}'")) for name, text in outputs.items()]
    return [System(name, output.scores) for name, output in zip(outputs, opened, strict=True)], opened
