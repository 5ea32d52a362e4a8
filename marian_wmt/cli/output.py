"""Where a command's result goes. It appears whole or not at all, and never over an input."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from marian_wmt.core.errors import UserError

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="PATH", help="In place of standard output.")
]


def check_files(inputs: list[Path | None], output: Path | None) -> None:
    """Find now what would otherwise fail, or destroy an input, after the work."""
    from marian_wmt.corpus.overwriting import STDOUT, protect
    from marian_wmt.corpus.text import STDIN

    output = output or STDOUT
    if inputs.count(STDIN) > 1:
        raise UserError("Standard input can be read only once. Give `-` once.")
    if output.is_dir():
        raise UserError(f"{output} is a folder. Give -o the name of a file.")
    protect(filter(None, inputs), [output])
    output.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def held_back(output: Path | None = None) -> Iterator[IO[bytes]]:
    """A file that is saved or printed only if the block succeeds: an input's fault may show at its end."""
    from tempfile import TemporaryFile

    from marian_wmt.corpus.overwriting import STDOUT
    from marian_wmt.corpus.text import writing

    if output and output != STDOUT:
        with writing(output) as file:
            yield file
        return
    with TemporaryFile() as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()
