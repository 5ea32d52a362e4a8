"""`marian-wmt evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from marian_wmt.cli.output import STDOUT, file_only, score_table
from marian_wmt.core.errors import UserError
from marian_wmt.scoring.catalog import DEFAULT_METRICS, METRICS, metric_name


def evaluate(
    hypotheses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="HYP...",
            help="Plain text, WMT XML, SGM or JSONL; - is standard input. The first is the baseline.",
            show_default=False,
        ),
    ] = None,
    ref: Annotated[
        list[str] | None,
        typer.Option(
            "--ref", "-r", metavar="REF", help="A reference file or a sacreBLEU test set. Repeatable."
        ),
    ] = None,
    pair: Annotated[
        str | None, typer.Option(metavar="SRC-TGT", help="The languages, as in en-cs, if no file gives them.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metrics",
            "-m",
            metavar="NAME,...",
            help=f"Of {', '.join(METRICS)}.  [default: {','.join(DEFAULT_METRICS)}]",
        ),
    ] = None,
    comet_model: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="Score COMET with this folder, model file or published name, such as wmt22-comet-da.",
        ),
    ] = None,
    src: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="The source: for COMET, terms, tags, the HTML page and a submission."
        ),
    ] = None,
    glossary: Annotated[
        Path | None,
        typer.Option(metavar="TERMS", help="Score the use of these terms where the source has them."),
    ] = None,
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score the use of each segment's own terms, in JSONL.")
    ] = None,
    origins: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Each segment's original language, one to a line.")
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Score only this system of XML or SGM. Repeatable."),
    ] = None,
    translator: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Use only this reference, such as A. Repeatable.")
    ] = None,
    tokenize: Annotated[
        str | None, typer.Option(metavar="NAME", help="BLEU's tokeniser, in place of the target language's.")
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Make BLEU ignore letter case.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    html: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", callback=file_only, help="Also write a page with the sentences that differ most."
        ),
    ] = None,
    submission: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            callback=file_only,
            help="Also write the first system in the source's XML, SGM or JSONL.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The system's name in --submission.")
    ] = None,
) -> None:
    """Score translations, and test whether systems really differ."""
    from marian_wmt.corpus.languages import parse_pair
    from marian_wmt.corpus.outputs import open_output, prepare_outputs
    from marian_wmt.corpus.test_sets import load_evaluation
    from marian_wmt.scoring.comparison import compare

    hypotheses, ref = hypotheses or [], ref or []
    names = [metric_name(written) for written in ",".join(metrics or DEFAULT_METRICS).split(",")]
    if comet_model or "comet" in names:
        from marian_wmt.scoring import comet_files

        comet_model = comet_files.chosen(comet_model)  # before a pipe is read to its end
    languages = parse_pair(pair) if pair else None
    texts = load_evaluation(hypotheses, ref, languages, src, origins, system or (), translator or ())
    segment_terms = None
    if terms:
        from marian_wmt.scoring.terms import read_segment_terms

        segment_terms = read_segment_terms(terms, texts.pair[1], len(next(iter(texts.systems.values()))))
    wrapped = texts.submission(name) if submission else b""
    _check_page_name(html)
    prepare_outputs(
        [path for path in (html, submission, STDOUT) if path],
        [*texts.files, *filter(None, (glossary, terms))],
    )
    comparison = compare(
        texts.systems,
        list(texts.references.values()),
        texts.pair,
        texts.origins,
        names,
        tokeniser=tokenize,
        lowercase=lowercase,
        reference_names=list(texts.references),
        source=texts.source,
        glossary=glossary,
        terms=segment_terms,
        comet_model=comet_model,
    )
    if submission:
        with open_output(submission) as file:
            file.write(wrapped)
    if html:
        from marian_wmt.core.html import write_page
        from marian_wmt.report.scores import comparison_page

        write_page(html, comparison_page(comparison, texts.source))
    result = comparison.as_json()
    typer.echo(json.dumps(result, indent=2) if as_json else score_table(result))
    for warning in comparison.warnings:
        typer.echo(f"Warning: {warning}", err=True)


def _check_page_name(page: Path | None) -> None:
    """Keep `--html *.txt`, with the page's name forgotten, from overwriting a translation."""
    if page and page.suffix.lower() not in (".html", ".htm") and page.is_file() and page.stat().st_size:
        raise UserError(f"--html would overwrite {page}. Give the page a name of its own, ending in .html.")
