"""`marian-wmt engine ...`"""

from typing import Annotated

import typer

app = typer.Typer(help="Build the engine's container image.", no_args_is_help=True)


@app.command()
def build(
    options: Annotated[
        list[str] | None, typer.Argument(metavar="[-- OPTION...]", help="Passed on to the builder.")
    ] = None,
    target: Annotated[
        str, typer.Option(metavar="NAME", help="cuda compiles Marian; wheel takes the pymarian wheel.")
    ] = "cuda",
    builder: Annotated[
        str | None,
        typer.Option(
            "--with", metavar="BUILDER", help="docker, podman or buildah. Default: the first found."
        ),
    ] = None,
    tag: Annotated[str, typer.Option("--tag", "-t", metavar="NAME", help="The image's name.")] = "marian-wmt",
    arguments: Annotated[
        list[str] | None,
        typer.Option("--build-arg", metavar="NAME=VALUE", help='Such as GPU_ARCHITECTURES="80 90".'),
    ] = None,
    only_print: Annotated[
        bool, typer.Option("--print", "--dry-run", help="Print the command instead.")
    ] = False,
) -> None:
    """Build the image with marian-wmt and a Marian for CUDA.

    For Apptainer, convert it afterwards: apptainer build ~/marian-wmt.sif docker-daemon://marian-wmt:latest
    """
    import shlex

    from marian_wmt.engine import image

    command = image.build_command(builder, target, tag, arguments or (), options or ())
    if only_print:
        print(shlex.join(command))
    else:
        image.build(command)
        runtime = "docker" if command[0] == "docker" else "podman"
        typer.echo(f"Built {tag}. Check it with: marian-wmt doctor --marian {runtime}:{tag}", err=True)
