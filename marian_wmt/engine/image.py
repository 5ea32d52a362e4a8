"""The command that builds the image."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError, suggest

BUILDERS = ("docker", "podman", "buildah")
TARGETS = ("cuda", "wheel")

_PACKAGE = Path(__file__).resolve().parents[1]
_CONTEXT = _PACKAGE if (_PACKAGE / "docker").is_dir() else _PACKAGE.parent
"""A wheel holds all that the build reads inside the package, and a checkout beside it."""
DOCKERFILE = _CONTEXT / "docker" / "Dockerfile"


def build_command(
    builder: str | None, target: str, tag: str, arguments: Sequence[str], options: Sequence[str]
) -> list[str]:
    """`arguments` are the Dockerfile's, as NAME=VALUE, and `options` are the builder's own."""
    builder = (builder or next(filter(shutil.which, BUILDERS), BUILDERS[0])).lower()
    if builder not in BUILDERS:
        raise UserError(f"--with {builder}: no such builder. {suggest(builder, BUILDERS)}")
    if target.lower() not in TARGETS:
        raise UserError(f"--target {target}: no such target. {suggest(target, TARGETS)}")
    known = set(re.findall(r"^ARG (\w+)", DOCKERFILE.read_text(encoding="utf-8"), re.MULTILINE)) - {"PACKAGE"}
    values = {"PACKAGE": "."} if _CONTEXT == _PACKAGE else {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals or name.upper() not in known:  # a builder would ignore it
            raise UserError(
                f"--build-arg {argument}: write NAME=VALUE, with one of {', '.join(sorted(known))}."
            )
        values[name.upper()] = value
    return [
        *(builder, "build", f"--file={DOCKERFILE}", f"--target={target.lower()}", f"--tag={tag}"),
        *(f"--build-arg={name}={value}" for name, value in values.items()),
        *options,
        str(_CONTEXT),
    ]


def build(command: Sequence[str]) -> None:
    """Run what `build_command` gave, with its output on stderr."""
    if not shutil.which(command[0]):
        others = list(filter(shutil.which, BUILDERS))
        way_out = (
            f"Use --with {others[0]}"
            if others
            else "Install Docker, Podman or Buildah (`apt install podman`)"
        )
        raise UserError(f"`{command[0]}` is not on PATH. {way_out}, or see the command with --print.")
    if status := subprocess.run(command, stdout=2, check=False).returncode:
        raise UserError(
            f"`{command[0]} build` failed with status {status}; its messages above say why. "
            "--with chooses another builder, and --target wheel compiles nothing."
        )
