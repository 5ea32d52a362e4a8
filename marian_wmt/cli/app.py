"""The `marian-wmt` command. Command modules import their work when called, so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
import warnings
from io import TextIOWrapper
from typing import Annotated, cast

import typer

from marian_wmt.cli import clean, doctor, engine, evaluate, mine, numbers, recipe, rerank, translate
from marian_wmt.core.errors import UserError, describe

app = typer.Typer(
    help="Build, decode and score translation systems on the Marian engine.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(recipe.app, name="recipe")
app.command()(translate.translate)
app.command()(evaluate.evaluate)
app.command()(clean.clean)
app.command()(mine.mine)
app.add_typer(rerank.app, name="rerank")
app.add_typer(numbers.app, name="numbers")
app.add_typer(engine.app, name="engine")
app.command()(doctor.doctor)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"marian-wmt {version('marian-wmt')}")
        raise typer.Exit


@app.callback()
def _exit_cleanly_on_signals(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup stays nohup
            signal.signal(number, lambda received, frame: sys.exit(128 + received))


def main() -> None:
    """Run a command, and end a user's mistake in one message."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on the engine's cores
    gc.set_threshold(50_000)  # collecting during imports and at exit takes a tenth of a short command
    atexit.register(gc.freeze)
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="surrogateescape")
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"
    try:
        app(prog_name="marian-wmt")
    except (UserError, OSError) as error:
        sys.exit(f"Error: {describe(error)}")
