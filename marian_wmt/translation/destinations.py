"""Decide where each input's translation goes, before any work is done."""

from collections.abc import Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.overwriting import STDOUT


def destinations(inputs: Sequence[str], file_names: Sequence[str], output: str | None) -> list[Path]:
    """`output` is a folder if there are several inputs, if it is one already, or if it ends in a slash."""
    if output in (None, str(STDOUT)):
        return [STDOUT] * len(inputs)
    path = Path(output)
    if len(inputs) == 1 and not path.is_dir() and not output.endswith("/"):
        return [path]
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file, but each input needs its own output. Give -o a folder.")
    taken: dict[str, str] = {}
    for name, file_name in zip(inputs, file_names, strict=True):
        if file_name in taken:
            raise UserError(
                f"{taken[file_name]} and {name} would both be written to {path / file_name}. "
                "Rename one, or translate them into different folders."
            )
        taken[file_name] = name
    return [path / file_name for file_name in file_names]
