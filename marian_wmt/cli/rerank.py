"""`marian-wmt rerank`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from marian_wmt.cli.output import STDOUT, OutputOption, PairOption, columns, file_only
from marian_wmt.core.errors import UserError
from marian_wmt.rerank.groups import GROUPS, REGRESSION

app = typer.Typer(help="Combine systems by choosing among their translations.", no_args_is_help=True)

HypothesesArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="HYP...",
        help="Each system's output, as text, an n-best list or a submission. NAME=FILE names the system.",
        show_default=False,
    ),
]
SourceOption = Annotated[
    Path, typer.Option("--src", metavar="FILE", help="The source: text, WMT XML, SGM or JSONL.")
]
OutputFileOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", callback=file_only, help="The file to write.")
]


@app.command()
def tune(
    hypotheses: HypothesesArgument,
    src: SourceOption,
    pair: PairOption,
    output: OutputFileOption,
    ref: Annotated[
        list[Path] | None,
        typer.Option(
            "--ref", "-r", metavar="FILE", help="A reference. Repeatable.  [default: those in --src]"
        ),
    ] = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="What to tune for: bleu or chrf.")] = "bleu",
    tuner: Annotated[
        str, typer.Option(metavar="NAME", help="regression, or mira for KB-MIRA without n-gram posteriors.")
    ] = REGRESSION,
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
    comet_model: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help="A reference-free COMET model: a folder, a file or a published name."
        ),
    ] = None,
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
    from marian_wmt.corpus.languages import parse_pair
    from marian_wmt.corpus.outputs import prepare_outputs
    from marian_wmt.corpus.test_sets import open_translations
    from marian_wmt.rerank.combining import tune_reranker
    from marian_wmt.rerank.report import basis, metric_title, scores, verdict
    from marian_wmt.rerank.weights import find_comet

    outputs, models = _named(hypotheses), [*(model or ()), *(reverse_model or ())]
    reads = [
        *outputs.values(),
        src,
        *(ref or ()),
        origins,
        lm,
        lexicon,
        *(find_comet(comet_model) if comet_model else ()),
        *(_model_files(models) if models else ()),
    ]
    prepare_outputs([output, STDOUT], reads)
    texts = open_translations(src, outputs, ref or (), pair=parse_pair(pair))
    if not texts.references:
        raise UserError("There is no reference to tune on. Name one with --ref.")
    weights = tune_reranker(
        texts.outputs,
        texts.source,
        texts.references,
        pair,
        metric=metric,
        tuner=tuner,
        features=",".join(features).split(",") if features else None,
        models=model or (),
        reverse_models=reverse_model or (),
        lm=lm,
        lexicon=lexicon,
        comet_model=comet_model,
        origins=origins or texts.origins,
        tune_on=tune_on,
        ablate=ablate,
        seed=seed,
    )
    weights.save(output)
    facts = weights.tuning
    rows = scores(facts, weights.baseline)
    rows += [(f"Added by {group}", f"{gain:+.2f}") for group, gain in facts.get("adds", {}).items()]
    typer.echo(f"{metric_title(facts)}, from {basis(facts)}:\n{columns(rows)}")
    typer.echo(f"On new text: {verdict(facts, weights.baseline, weights.margin)}.")


@app.command()
def apply(
    hypotheses: HypothesesArgument,
    src: SourceOption,
    weights: Annotated[Path, typer.Option(metavar="FILE", help="What `rerank tune` wrote.")],
    output: OutputOption = STDOUT,
    system: Annotated[str, typer.Option(metavar="NAME", help="The name in a submission.")] = "marian-wmt",
) -> None:
    """Print the best candidate for each source line, in the format of the source."""
    from marian_wmt.corpus.outputs import held_back, prepare_outputs, run_files
    from marian_wmt.corpus.test_sets import open_translations
    from marian_wmt.rerank.combining import choose_among
    from marian_wmt.rerank.weights import RerankerWeights

    outputs, tuned = _named(hypotheses), RerankerWeights.load(weights)
    used = [weights, *tuned.files]
    runs = {path for file in used for path in run_files(file)}
    prepare_outputs([output], [*outputs.values(), src, *used, *runs])
    texts = open_translations(src, outputs, pair=tuned.pair, complete=True)
    with held_back(output) as file:
        file.writelines(texts.render(choose_among(texts, tuned), system, tuned.pair[1]))


@app.command()
def lm(
    text: Annotated[Path, typer.Argument(help="Raw text in the target language.", show_default=False)],
    pair: PairOption,
    output: OutputFileOption,
) -> None:
    """Train a 4-gram Kneser-Ney language model, in ARPA format."""
    from marian_wmt.corpus.languages import parse_pair
    from marian_wmt.rerank.language_model import train_language_model

    _prepare_learning([text], output)
    typer.echo(f"Learnt from {train_language_model(text, parse_pair(pair)[1], output)}.", err=True)


@app.command()
def lexicon(src: Path, tgt: Path, pair: PairOption, output: OutputFileOption) -> None:
    """Learn word translation tables from parallel text."""
    from marian_wmt.alignment.lexicon import Lexicon
    from marian_wmt.corpus.languages import parse_pair

    _prepare_learning([src, tgt], output)
    Lexicon.from_files(src, tgt, parse_pair(pair)).save(output)


def _prepare_learning(texts: list[Path], output: Path) -> None:
    """Refuse files that are not plain text, and an output that would overwrite one."""
    from marian_wmt.corpus.formats.detection import InputFile
    from marian_wmt.corpus.outputs import prepare_outputs
    from marian_wmt.corpus.text import is_pipe

    for file in (InputFile(path) for path in texts if not is_pipe(path)):
        if file.format != "text":
            raise file.wrong_format()
    prepare_outputs([output], texts)


def _model_files(models: list[Path]) -> Iterator[Path]:
    """Yield every file of the models, and of the runs that they belong to."""
    from marian_wmt.corpus.outputs import run_files
    from marian_wmt.model.folder import ModelFolder

    for path in models:
        folder = ModelFolder.open(path)
        yield from (*folder.files, *run_files(folder.path))


def _named(arguments: list[str]) -> dict[str, Path]:
    """Read arguments written as FILE or NAME=FILE. A system without a name is named after its file."""
    from marian_wmt.rerank.systems import names_of

    given = [
        text.split("=", 1) if "=" in text and not Path(text).exists() else ["", text] for text in arguments
    ]
    paths = [Path(path) for _, path in given]
    names = [name or derived for (name, _), derived in zip(given, names_of(paths), strict=True)]
    if len(set(names)) < len(names):
        raise UserError(f"Two of the systems {', '.join(names)} have one name. Give each its own.")
    return dict(zip(names, paths, strict=True))
