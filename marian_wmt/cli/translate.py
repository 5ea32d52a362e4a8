"""`marian-wmt translate`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from math import inf
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from marian_wmt.core.errors import UserError


class EngineChoice(StrEnum):
    """The choices of `--engine`."""

    auto = "auto"
    builtin = "builtin"
    ctranslate2 = "ctranslate2"
    marian = "marian"


def translate(
    model: Annotated[
        Path,
        Argument(metavar="MODEL", help="A run folder, a model folder, or any folder with a decoder.yml."),
    ],
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="INPUT", help="Text, CSV, WMT XML, SGM or JSONL, or sacreBLEU test sets."),
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PATH", help="A file, or a folder for several inputs.")
    ] = None,
    beam: Annotated[int | None, Option("--beam", "-b", help="Beam size. Default: the model's.")] = None,
    normalize: Annotated[
        float | None, Option(help="Divide scores by the length to this power. Default: the model's.")
    ] = None,
    n_best: Annotated[int | None, Option(min=1, help="Write this many scored hypotheses per line.")] = None,
    sample: Annotated[bool, Option("--sample", help="Sample instead of searching with a beam.")] = False,
    top_k: Annotated[int | None, Option(help="Sample from this many likeliest pieces.")] = None,
    top_p: Annotated[float | None, Option(help="Sample from this much of the probability.")] = None,
    temperature: Annotated[float | None, Option(help="Sample at this temperature. Default: 1.")] = None,
    seed: Annotated[int | None, Option(help="Make sampling repeatable.")] = None,
    source_tag: Annotated[
        list[str] | None, Option(metavar="TAG", help="Put this tag before every source, as in '>>deu<<'.")
    ] = None,
    target_tag: Annotated[
        list[str] | None, Option(metavar="TAG", help="Force every translation to start with this tag.")
    ] = None,
    max_length: Annotated[
        int | None, Option(help="Split lines of more pieces than this. Default: the model's, or 128.")
    ] = None,
    ensemble: Annotated[
        list[Path] | None, Option(metavar="MODEL", help="Another model to decode with. Repeat for more.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="W,W,...", help="One weight for each model.")] = None,
    documents: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="Each line's document id; one file for each input. Default: blank lines."
        ),
    ] = None,
    split: Annotated[
        bool | None, Option("--split/--no-split", help="Split lines into sentences. On by default.")
    ] = None,
    glossary: Annotated[
        Path | None,
        Option(metavar="TERMS", help="Use these terms: two columns, source term and target term."),
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Switch off splitting, breaks, invisible, casing, copying, tags or all."),
    ] = None,
    udpipe: Annotated[Path | None, Option(help="Split only where this UDPipe model agrees.")] = None,
    fix_numbers: Annotated[
        bool | None,
        Option("--fix-numbers/--no-fix-numbers", help="Mend numbers and units. Default: the model's."),
    ] = None,
    no_rerank: Annotated[
        bool, Option("--no-rerank", help="Use a reranked model's best member alone. Much faster.")
    ] = False,
    layer: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Add an installed layer, or one in a Python file. Repeatable."),
    ] = None,
    plain: Annotated[
        bool, Option("--plain", help="Take every input as plain text, whatever it looks like.")
    ] = False,
    pair: Annotated[
        str | None, Option(metavar="cs-en", help="The languages of someone else's model, or of a test set.")
    ] = None,
    system: Annotated[str, Option(metavar="NAME", help="The system's name in a submission.")] = "marian-wmt",
    engine: Annotated[
        EngineChoice,
        Option(case_sensitive=False, help="auto: Marian on GPUs, the built-in one on the CPU if it can."),
    ] = EngineChoice.auto,
    exact: Annotated[
        bool, Option("--exact", help="No int8 quantisation, shortlist or pruning on the CPU.")
    ] = False,
    threads: Annotated[
        int | None, Option(min=1, help="Use this many cores and no GPU. Default: every GPU, or every core.")
    ] = None,
    marian: Annotated[Path | None, Option(help="A native Marian binary, or its build folder.")] = None,
    line_buffered: Annotated[
        bool, Option("--line-buffered", help="Answer each line at once, as at a terminal. Slower.")
    ] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress bar.")] = False,
) -> None:
    """Translate files, test sets or standard input, one line out for each line in."""
    from marian_wmt.core.hardware import Hardware
    from marian_wmt.corpus.outputs import STDOUT, run_files
    from marian_wmt.engine.marian.process import Marian
    from marian_wmt.model.folder import ModelFolder
    from marian_wmt.model.search import Sampling, Search
    from marian_wmt.translation.files import FileTranslation
    from marian_wmt.translation.translator import Translator

    sampling = None
    if sample or (top_k, top_p, temperature) != (None, None, None):
        sampling = Sampling(top_k, top_p, 1.0 if temperature is None else temperature, seed)
    search = Search(beam, normalize, sampling, source_tag or (), target_tag or (), max_length)
    models = [ModelFolder.open(path) for path in (model, *(ensemble or ()))]
    languages = _languages(pair, model, next((each.languages for each in models if each.languages), None))
    line_buffered = line_buffered or (not inputs and sys.stdin.isatty())
    files = FileTranslation(
        inputs or ["-"],
        output,
        languages,
        n_best=n_best,
        documents=documents or (),
        plain=plain,
        line_buffered=line_buffered,
    )
    translator = Translator(
        models,
        weights=None if weights is None else _numbers(weights),
        hardware=Hardware(threads) if threads else None,
        engine=engine.value,
        marian=Marian.locate(marian) if marian else None,
        exact=exact,
        pair=languages,
        split=split,
        udpipe=udpipe,
        fix_numbers=fix_numbers,
        rerank=not no_rerank,
        layers=layer or (),
        glossary=glossary,
        without=without or (),
    )
    protected = [path for each in models for path in (*each.files, *run_files(each.path))]
    protected += [path for path in (udpipe, marian, *map(Path, layer or ())) if path and path.is_file()]
    to_screen = STDOUT in files.outputs and sys.stdout.isatty()
    with _progress_bar(files.line_count, translator.engine, quiet or line_buffered or to_screen) as advance:
        files.translate(translator, search, system, protected, advance)
    if (tally := translator.tallies.get("documents", {})).get("windows"):
        counts = f"{tally['backed_off']:,} of {tally['windows']:,} windows"
        typer.echo(f"{counts} backed off to single sentences.", err=True)


def _languages(pair: str | None, model: Path, own: tuple[str, str] | None) -> tuple[str, str] | None:
    """Return `--pair`, which may add a script or region to the model's `own` languages, or else those."""
    from marian_wmt.corpus.languages import parse_pair, same_language

    given = parse_pair(pair) if pair else None
    if given and own and not all(map(same_language, given, own)):
        raise UserError(
            f"{model} translates {'-'.join(own)}, not {pair}. Leave --pair out, or name another model."
        )
    return given or own


def _numbers(weights: str) -> list[float]:
    try:
        return [float(weight) for weight in weights.replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter(
            "write numbers with commas, as in 0.7,0.3.", param_hint="--weights"
        ) from None


@contextmanager
def _progress_bar(total: int | None, engine: str, hidden: bool) -> Iterator[Callable[[float], None] | None]:
    """Show a bar at a terminal, and yield the function that tells it how many more lines are done."""
    if hidden or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    count = "{task.completed:,.0f}" + (f" of {total:,} lines" if total else " lines")
    clock = TimeRemainingColumn() if total else TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(
        engine, BarColumn(), count, clock, console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(engine, total=total)
        yield lambda lines: bar.update(task, completed=min(bar.tasks[0].completed + lines, total or inf))
