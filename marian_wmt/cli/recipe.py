"""The commands under `marian-wmt recipe`."""

from pathlib import Path
from typing import Annotated

import typer

from marian_wmt.cli.runs import RunArgument, compare, prune
from marian_wmt.core.errors import UserError

app = typer.Typer(help="Build a system from a recipe, and look into its runs.", no_args_is_help=True)

RecipeArgument = Annotated[str, typer.Argument(metavar="RECIPE", help="A built-in name or a YAML file.")]
DataOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR_OR_FILE",
        help="A folder with train.LANG, dev.LANG, test.LANG and mono.LANG, or one file of parallel text.",
    ),
]
GivenModelOption = Annotated[
    Path | None,
    typer.Option(
        metavar="MODEL",
        help="The model to start from: a run folder, or a model of ours or of someone else's.",
    ),
]
PresetOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="What size to build. Default: the run folder's, else by the data and the hardware.",
    ),
]
OtherPairOption = Annotated[
    str | None,
    typer.Option(metavar="SRC-TGT", help="Other languages than the recipe's or the model's, as in de-en."),
]
OutOption = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/RECIPE.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a variable or a STEP.SETTING.")
]
MarianOption = Annotated[
    Path | None,
    typer.Option(
        "--marian", metavar="PATH", help="A native Marian, or docker:IMAGE, podman:IMAGE or apptainer:FILE."
    ),
]
ProfileOption = Annotated[
    str | None,
    typer.Option(
        metavar="PROFILE",
        help="Where to run: local, slurm, slurm-gpu, docker, podman, apptainer or a YAML file.",
    ),
]


@app.command()
def run(
    recipe: RecipeArgument,
    data: DataOption = None,
    model: GivenModelOption = None,
    pair: OtherPairOption = None,
    preset: PresetOption = None,
    out: OutOption = None,
    settings: SetOption = None,
    on: ProfileOption = None,
    detach: Annotated[bool, typer.Option("--detach", help="Return as soon as Slurm has the jobs.")] = False,
    marian: MarianOption = None,
) -> None:
    """Run what is not done yet. The same command resumes a stopped run."""
    from marian_wmt.cli import run_display
    from marian_wmt.engine.marian.process import Marian
    from marian_wmt.recipe.experiment import Experiment

    engine = Marian.locate(marian).program if marian else None
    experiment = Experiment(
        recipe,
        data=data,
        model=model,
        preset=preset,
        out=out,
        settings=_changes(pair, settings),
        on=on,
        marian=engine,
    )
    with run_display.RunDisplay(experiment) as display:
        finished = experiment.run(display, detach)
    if finished:
        run_display.print_results(experiment.folder.path)


@app.command()
def plan(
    recipe: RecipeArgument,
    data: DataOption = None,
    model: GivenModelOption = None,
    pair: OtherPairOption = None,
    preset: PresetOption = None,
    out: OutOption = None,
    settings: SetOption = None,
    on: ProfileOption = None,
) -> None:
    """Show what would run, why and on what. Nothing is written. Exits with 1 if it finds a mistake."""
    from marian_wmt.cli import listings
    from marian_wmt.recipe.experiment import Experiment

    changes = _changes(pair, settings)
    experiment = Experiment(recipe, data=data, model=model, preset=preset, out=out, settings=changes, on=on)
    print(listings.plan(experiment), flush=True)
    if mistakes := experiment.mistakes():
        raise UserError("\n".join(mistakes))


@app.command("list")
def list_recipes() -> None:
    """List the built-in recipes."""
    from marian_wmt.cli import listings

    print(listings.recipes())


@app.command()
def show(
    recipe: RecipeArgument,
    data: DataOption = None,
    model: GivenModelOption = None,
    pair: OtherPairOption = None,
    preset: PresetOption = None,
    out: OutOption = None,
    settings: SetOption = None,
) -> None:
    """Print a recipe as written, or, given options, as `run` would resolve it."""
    from marian_wmt.cli import listings
    from marian_wmt.corpus.text import read_lines
    from marian_wmt.recipe import catalog
    from marian_wmt.recipe.experiment import Experiment

    if (changes := _changes(pair, settings)) or data or model or preset:
        experiment = Experiment(recipe, data=data, model=model, preset=preset, out=out, settings=changes)
        print(listings.resolved(experiment))
    else:
        print(*read_lines(catalog.locate(recipe, catalog.RECIPES)), sep="\n")


@app.command()
def status(run: RunArgument = None, out: OutOption = None) -> None:
    """Show the state of each step of a run."""
    from marian_wmt.cli import listings
    from marian_wmt.runners.run_folder import RunFolder

    print(listings.status(RunFolder.find(run, out)))


@app.command()
def logs(
    run: RunArgument = None,
    step: Annotated[
        str | None,
        typer.Argument(metavar="[STEP]", help="Default: the steps that are running or have failed."),
    ] = None,
    out: OutOption = None,
    lines: Annotated[
        int | None,
        typer.Option("--lines", "-n", min=1, metavar="N", help="Only the last N lines of each log."),
    ] = None,
) -> None:
    """Print the logs of a run's steps."""
    from marian_wmt.cli import listings
    from marian_wmt.runners.run_folder import RunFolder

    folder = RunFolder.find(run, out)
    if out and not step and run and Path(run).stem != folder.record()["recipe"]:
        step = run
    for line in listings.logs(folder, step, lines):
        print(line)


@app.command()
def cancel(run: RunArgument = None, out: OutOption = None) -> None:
    """Stop a run, here or on Slurm, and wait until its trainings have saved."""
    from marian_wmt.runners.run_folder import RunFolder
    from marian_wmt.runners.status import cancel as cancel_run

    typer.echo(cancel_run(RunFolder.find(run, out)), err=True)


app.command()(compare)
app.command()(prune)


def _changes(pair: str | None, settings: list[str] | None) -> list[str]:
    """List the settings, with `--pair de-en` written out as `source=de` and `target=en`."""
    from marian_wmt.corpus.languages import parse_pair

    languages = zip(("source", "target"), parse_pair(pair), strict=True) if pair else ()
    return [*(f"{side}={language}" for side, language in languages), *(settings or ())]
