"""The `marian-wmt` command: its entry point, and how it ends on an error or a signal.

Command modules import their work when they are called, so that `--help` is instant.
"""

import atexit
import gc
import os
import signal
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING, Annotated, cast

if TYPE_CHECKING:
    import typer

_COMMANDS = {
    "recipe": "recipe",
    "translate": "translate",
    "evaluate": "evaluate",
    "export": "export",
    "clean": "clean",
    "mine": "mine",
    "rerank": "rerank",
    "numbers": "numbers",
    "engine": "engine",
    "doctor": "engine",
    "benchmark": "engine",
}
"""Each command's module. It has a function of the command's name, or else an `app` with subcommands."""


def main() -> None:
    """Run a command. A user's mistake ends in one message, and Ctrl-C in no traceback."""
    try:
        _prepare_process()
        _run()
    except KeyboardInterrupt:  # Typer catches it only once a command has begun
        sys.exit(128 + signal.SIGINT)


def make_app(asked: str = "") -> "typer.Typer":
    """Build the tree of commands, or only the command `asked` if there is one, which is quicker.

    The imports are here so that `main` can catch a Ctrl-C during them.
    """
    import typer

    app = typer.Typer(
        help="Build, decode and score translation systems on the Marian engine.",
        epilog="To begin, `marian-wmt recipe run cs-en-tbt` builds a toy system, offline and in minutes.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [asked] if asked in _COMMANDS else _COMMANDS:
        module = import_module(f"marian_wmt.cli.{_COMMANDS[name]}")
        if command := getattr(module, name, None):
            app.command()(command)
        else:
            app.add_typer(module.app, name=name)
            _show_whole_summaries(module.app)
    _show_whole_summaries(app)
    version_option = typer.Option("--version", callback=_print_version, help="Print the version and exit.")

    @app.callback()
    def common_options(version: Annotated[bool, version_option] = False) -> None:
        pass

    return app


def _show_whole_summaries(app: "typer.Typer") -> None:
    """List each command with its docstring's first line, which the help would otherwise cut to fit."""
    for command in app.registered_commands:
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"marian-wmt {version('marian-wmt')}")
        sys.exit()


def _run() -> None:
    from marian_wmt.core.errors import UserError, describe

    try:
        try:
            make_app("".join(sys.argv[1:2]))(prog_name="marian-wmt")
        finally:
            with suppress(BrokenPipeError):
                _flush_output()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {describe(error)}")


def _flush_output() -> None:
    """Write what is left of the output now, so that a failure becomes our message and not Python's."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again at exit
        raise


def _prepare_process() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on the engine's cores
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it reads every package's metadata
    gc.set_threshold(200_000)  # collecting during imports and at exit takes a tenth of a short command
    atexit.register(gc.freeze)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup stays nohup
            signal.signal(number, lambda received, frame: sys.exit(128 + received))
    # A closed input or output is opened the wrong way round: only a command that uses it gets an error.
    sys.stdin = sys.stdin or _stand_in(os.O_WRONLY, "r")
    sys.stdout = sys.stdout or _stand_in(os.O_RDONLY, "w")
    sys.stderr = sys.stderr or _stand_in(os.O_WRONLY, "w")
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="surrogateescape")
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"


def _stand_in(flags: int, mode: str) -> TextIOWrapper:
    """Open the null device in the place of a closed standard stream, so that no file takes its number."""
    descriptor = os.open(os.devnull, flags)
    os.set_inheritable(descriptor, True)
    return cast(TextIOWrapper, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))
