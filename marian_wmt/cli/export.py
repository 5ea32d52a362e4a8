"""`marian-wmt export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class LibraryChoice(StrEnum):
    """The choices of `--to`."""

    ctranslate2 = "ctranslate2"
    transformers = "transformers"
    marian = "marian"


def export(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A run folder, a model folder, or someone else's model.")
    ],
    to: Annotated[LibraryChoice, typer.Option(case_sensitive=False, help="The library that is to run it.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder, or an earlier export."),
    ],
    manual_tags: Annotated[
        bool,
        typer.Option("--manual-tags", help="You will give the model the tags that the library cannot add."),
    ] = False,
) -> None:
    """Write a model for CTranslate2, transformers or plain Marian, and say what that leaves behind."""
    from marian_wmt.model.exchange.export import export as write_export

    # CTranslate2's converters import these if they are installed, which takes seconds and is of no use here.
    sys.modules.update(dict.fromkeys({"torch", "transformers"} - sys.modules.keys()))  # type: ignore[arg-type]
    done = write_export(model, to.value, output, manual_tags)
    typer.echo(
        f"Wrote {output} ({done.size / 1e6:.1f} MB). Its README.md shows how to use it. It leaves behind:"
    )
    for part in done.left_behind:
        typer.echo(f"- {part}")
