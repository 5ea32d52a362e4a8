"""`marian-wmt rerank`."""

from pathlib import Path
from typing import Annotated

import typer

from marian_wmt.cli.output import Output, check_files, held_back
from marian_wmt.rerank.groups import GROUPS

app = typer.Typer(help="Combine systems by choosing among their translations.", no_args_is_help=True)

Hypotheses = Annotated[
    list[str],
    typer.Argument(
        metavar="HYP...",
        help="Each system's output, as plain text or an n-best list. NAME=FILE names the system.",
        show_default=False,
    ),
]
Source = Annotated[Path, typer.Option("--src", metavar="FILE", help="The source text.")]
Pair = Annotated[str, typer.Option(metavar="SRC-TGT", help="The languages, as in ja-en.")]
Result = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]


@app.command()
def tune(
    hypotheses: Hypotheses,
    src: Source,
    ref: Annotated[list[Path], typer.Option("--ref", "-r", metavar="FILE", help="A reference. Repeatable.")],
    pair: Pair,
    output: Result,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...",
            help=f"Of {', '.join(GROUPS)}.  [default: all that the inputs allow, but system]",
        ),
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A model that scores every candidate. Repeatable."),
    ] = None,
    reverse_model: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="The same, for the other direction. Repeatable.")
    ] = None,
    lm: Annotated[Path | None, typer.Option(metavar="FILE", help="What `rerank lm` wrote.")] = None,
    lexicon: Annotated[Path | None, typer.Option(metavar="FILE", help="What `rerank lexicon` wrote.")] = None,
    origins: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Each segment's original language, one to a line.")
    ] = None,
    tune_on: Annotated[
        str | None,
        typer.Option(metavar="PART", help="original, all or translationese.  [default: original, if known]"),
    ] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also measure what each feature adds.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For the order in which MIRA visits the segments.")] = 1,
) -> None:
    """Learn weights on a dev set, and say what gain to expect."""
    from marian_wmt.cli.layout import columns
    from marian_wmt.rerank import summary
    from marian_wmt.translation.reranking import tune_reranker

    outputs = _named(hypotheses)
    check_files([*outputs.values(), src, *ref, origins, lm, lexicon], output)
    weights = tune_reranker(
        outputs,
        src,
        ref,
        pair,
        features=",".join(features).split(",") if features else None,
        models=model or (),
        reverse_models=reverse_model or (),
        lm=lm,
        lexicon=lexicon,
        origins=origins,
        tune_on=tune_on,
        ablate=ablate,
        seed=seed,
    )
    weights.save(output)
    facts = weights.tuning
    rows = summary.scores(facts, weights.baseline)
    rows += [(f"Added by {group}", f"{gain:+.2f}") for group, gain in facts.get("adds", {}).items()]
    typer.echo(f"BLEU, from {summary.basis(facts)}:\n{columns(rows)}")
    typer.echo(f"On new text: {summary.verdict(facts, weights.baseline, weights.margin)}.")


@app.command()
def apply(
    hypotheses: Hypotheses,
    src: Source,
    weights: Annotated[Path, typer.Option(metavar="FILE", help="What `rerank tune` wrote.")],
    output: Output = None,
) -> None:
    """Print the best candidate for each source line."""
    from marian_wmt.translation.reranking import apply_reranker

    outputs = _named(hypotheses)
    check_files([*outputs.values(), src, weights], output)
    with held_back(output) as file:
        file.writelines(f"{line}\n".encode() for line in apply_reranker(outputs, src, weights))


@app.command()
def lm(
    text: Annotated[Path, typer.Argument(help="Raw text in the target language.", show_default=False)],
    pair: Pair,
    output: Result,
) -> None:
    """Train a 4-gram Kneser-Ney language model, in ARPA format."""
    from marian_wmt.corpus.languages import parse_pair
    from marian_wmt.rerank.language_model import train_language_model

    check_files([text], output)
    typer.echo(f"Learnt from {train_language_model(text, parse_pair(pair)[1], output)}.", err=True)


@app.command()
def lexicon(src: Path, tgt: Path, pair: Pair, output: Result) -> None:
    """Learn word translation tables from parallel text."""
    from marian_wmt.alignment.lexicon import Lexicon
    from marian_wmt.corpus.languages import parse_pair

    check_files([src, tgt], output)
    Lexicon.from_files(src, tgt, parse_pair(pair)).save(output)


def _named(arguments: list[str]) -> dict[str, Path]:
    from marian_wmt.core.errors import UserError
    from marian_wmt.rerank.systems import names_of

    given = [["", text] if Path(text).exists() else ["", *text.split("=", 1)][-2:] for text in arguments]
    paths = [Path(path) for _, path in given]
    names = [name or derived for (name, _), derived in zip(given, names_of(paths), strict=True)]
    if len(set(names)) < len(names):
        raise UserError(f"Two of the systems {', '.join(names)} have one name. Give each its own.")
    return dict(zip(names, paths, strict=True))
