"""The commands `recipe compare` and `recipe prune`, which work on finished run folders."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marian_wmt.cli.output import columns, score_table
from marian_wmt.core.errors import UserError

if TYPE_CHECKING:
    from marian_wmt.recipe.comparing import ScoredSet
    from marian_wmt.runners.pruning import Pruning

RunArgument = Annotated[
    str | None,
    typer.Argument(metavar="[RUN]", help="A run folder or its recipe. Default: the latest in runs/."),
]


def compare(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN RUN...", help="Run folders. Each is tested against the first.")
    ],
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metrics", "-m", metavar="NAME,...", help="As for `evaluate`.  [default: bleu,chrf]"),
    ] = None,
) -> None:
    """Show the scores of runs with their significance, and the settings in which the runs differ."""
    from marian_wmt.recipe.comparing import FinishedRun, differing_settings, matched_sets, rescore
    from marian_wmt.report.score_text import short_names
    from marian_wmt.runners.run_folder import RunFolder
    from marian_wmt.scoring.catalog import DEFAULT_METRICS, metric_name

    names = [metric_name(written) for written in ",".join(metrics or DEFAULT_METRICS).split(",")]
    folders = [RunFolder(Path(run)) if "/" in run else RunFolder.find(run) for run in runs]
    if len({folder.path.resolve() for folder in folders}) < max(2, len(folders)):
        raise UserError("comparing needs two or more different run folders. Name each once.")
    finished = list(map(FinishedRun, folders))
    matched, unmatched = matched_sets(finished)
    parts = [
        f"{run.name} has begun a later plan. These are its last finished results."
        for run in finished
        if run.is_outdated
    ]
    for group in matched:
        comparison, title = rescore(group, names), " = ".join(dict.fromkeys(scored.name for scored in group))
        parts += [f"Scores on {title}. {score_table(comparison.as_json())}", *comparison.warnings]
    parts += _unmatched_scores(unmatched) if unmatched else ()
    parts += dict.fromkeys(run.results.notice for run in finished if run.results.notice)
    header, rows = ["Setting", *short_names([run.name for run in finished])], differing_settings(finished)
    parts.append(f"Settings that differ\n{columns([header, *rows])}" if rows else "No setting differs.")
    print("\n\n".join(parts))


def _unmatched_scores(sets: Sequence["ScoredSet"]) -> Iterator[str]:
    """Give the stored scores on the sets that only one run has."""
    from marian_wmt.report.score_text import margin
    from marian_wmt.scoring.catalog import METRICS

    keys = [key for key in METRICS if any(key in scored.scores for scored in sets)]
    rows = [["Run", "Set", "Segments", *(METRICS[key].title for key in keys)]]
    for scored in sorted(sets, key=lambda scored: scored.name):
        own = scored.scores
        cells = [f"{own[key]:.2f} {margin(own, key)}" if key in own else "" for key in keys]
        rows.append([scored.run, scored.name, f"{own['segments']:,}", *cells])
    yield (
        "These sets are not the same text in any two runs, so their scores cannot be compared or tested.\n"
        f"To compare the models, `translate` one set with each, and `evaluate` the outputs.\n{columns(rows)}"
    )
    for scored in sets:
        if not scored.text:
            yield f"The files of {scored.name} in {scored.run} were deleted, so it could not be matched."


def prune(
    run: RunArgument = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Another way to name the run folder.")
    ] = None,
    keep_checkpoints: Annotated[
        bool, typer.Option("--keep-checkpoints", help="Keep the checkpoints of the current trainings.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
) -> None:
    """Free the disk space that a run's current plan does not need. It first says what it will delete."""
    from rich.filesize import decimal

    from marian_wmt.runners.pruning import pruning
    from marian_wmt.runners.run_folder import RunFolder

    folder = RunFolder(Path(run)) if run and "/" in run and not out else RunFolder.find(run, out)
    with pruning(folder, keep_checkpoints) as found:
        if not found.surplus:
            print("\n".join([*found.notes, f"There is nothing to prune in {folder.path}."]))
            return
        print("\n\n".join(_describe(found, folder.path)), flush=True)
        if dry_run:
            return
        if sys.stdin.isatty() and not yes:
            typer.confirm("Delete them?", abort=True, err=True)
        found.delete()
    print(f"Freed {decimal(found.size)}.")


def _describe(found: "Pruning", run: Path) -> Iterator[str]:
    from rich.filesize import decimal

    from marian_wmt.core.plan import sharded
    from marian_wmt.runners.pruning import CHECKPOINTS, EARLIER

    groups: dict[tuple[str, str], list[int]] = {}
    for part in found.surplus:
        whole = sharded(part.folder.name.rpartition("-")[0])
        what = "the whole step, of earlier settings" if part.what == EARLIER else f"its {part.what}"
        groups.setdefault((f"{whole}.*" if whole else part.folder.name, what), []).append(part.size)
    rows = [(name, decimal(sum(sizes)), what) for (name, what), sizes in groups.items()]
    yield f"Pruning {run} frees {decimal(found.size)}:\n{columns([('Step', 'Size', 'Deletes'), *rows])}"
    notes = [
        "The current plan can do without these. Going back to earlier settings then runs their steps again."
    ]
    if any(part.what == CHECKPOINTS for part in found.surplus):
        notes.append("Another `average` or `point` then repeats a training, which --keep-checkpoints avoids.")
    yield "\n".join([*notes, *found.notes])
