"""`marian-wmt numbers`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from marian_wmt.cli.output import Output, check_files, held_back

if TYPE_CHECKING:
    from marian_wmt.numbers.options import Options
    from marian_wmt.numbers.streams import Batch
    from marian_wmt.numbers.tally import Tally

app = typer.Typer(help="Repair and audit numbers and units in translations.", no_args_is_help=True)

Source = Annotated[Path, Argument(metavar="SRC", help="The raw source text.")]
Translation = Annotated[Path, Argument(metavar="HYP", help="Its translation; - is standard input.")]
Pair = Annotated[str, Option(metavar="SRC-TGT", help="The languages, as in cs-en.")]
Tolerance = Annotated[float, Option(metavar="X", help="How far a conversion may be off; 0.05 is 5%.")]
Lexicon = Annotated[Path | None, Option(metavar="FILE", help="Word alignment tables, to break ties.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="[default: all cores]")]


@app.command()
def fix(
    source: Source,
    translation: Translation,
    pair: Pair,
    output: Output = None,
    explain: Annotated[
        bool, Option("--explain", help="List the edits and the doubts, with reasons, on standard error.")
    ] = False,
    tolerance: Tolerance = 0.05,
    convert: Annotated[str | None, Option(metavar="SYSTEM", help="Convert to metric or imperial.")] = None,
    currency: Annotated[str | None, Option(metavar="CODE", help="Convert money to this currency.")] = None,
    rate: Annotated[
        list[str] | None, Option(metavar="CODE=X", help="One CODE is worth X of --currency. Repeatable.")
    ] = None,
    lexicon: Lexicon = None,
    threads: Threads = None,
) -> None:
    """Print the translation with its numbers and units repaired, one line for each line."""
    from marian_wmt.numbers.options import Options
    from marian_wmt.numbers.tally import Tally

    options = Options(tolerance, convert, currency and currency.upper(), _rates(rate or []))
    check_files([source, translation, lexicon], output)
    tally = Tally()
    with held_back(output) as file:
        for batch in _checked(source, translation, pair, options, lexicon, threads, tally):
            file.write(("\n".join(batch.texts()) + "\n").encode())
            for line, fault in batch.faults() if explain else ():
                typer.echo(f"line {line}: {fault}", err=True)
    typer.echo(f"{tally}.", err=True)


@app.command()
def audit(
    source: Source,
    translation: Translation,
    pair: Pair,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the table.")] = False,
    tolerance: Tolerance = 0.05,
    lexicon: Lexicon = None,
    threads: Threads = None,
) -> None:
    """Count the numbers and units that a translation keeps and changes, and list the lines at fault."""
    from marian_wmt.cli.layout import columns
    from marian_wmt.numbers.options import Options
    from marian_wmt.numbers.tally import Tally, fault_as_json

    check_files([source, translation, lexicon], None)
    tally, comma = Tally(), ""
    with held_back() as file:
        for batch in _checked(source, translation, pair, Options(tolerance), lexicon, threads, tally):
            for line, fault in batch.faults():
                if as_json:
                    record = json.dumps(fault_as_json(line, fault), ensure_ascii=False)
                    file.write(f"{comma}\n    {record}".encode())
                    comma = ","
                else:
                    file.write(f"line {line}: {fault}\n".encode())
        if as_json:
            typer.echo(
                json.dumps(tally.totals(), indent=2).removesuffix("\n}") + ',\n  "faults": [', nl=False
            )
            file.write(b"\n  ]\n}\n")
        else:
            typer.echo(f"{columns(tally.table())}\n\n{tally}.\n")


def _checked(
    source: Path,
    translation: Path,
    pair: str,
    options: "Options",
    lexicon: Path | None,
    threads: int | None,
    tally: "Tally",
) -> Iterator["Batch"]:
    from marian_wmt.corpus.languages import parse_pair
    from marian_wmt.corpus.rows import read_text_rows
    from marian_wmt.numbers.fixer import Fixer
    from marian_wmt.numbers.streams import checked

    fixer = Fixer(parse_pair(pair), options, lexicon)
    return checked(fixer, read_text_rows([source, translation]), tally, threads)


def _rates(given: list[str]) -> dict[str, float]:
    try:
        return {code.strip().upper(): float(rate) for code, rate in (text.split("=") for text in given)}
    except ValueError:
        raise typer.BadParameter("write a code and a number, as in CZK=0.04.", param_hint="--rate") from None
