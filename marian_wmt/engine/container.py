"""Run the `marian` of an image, with only the files and GPUs that its call names."""

import csv
import io
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import xxhash

from marian_wmt.core.errors import UserError
from marian_wmt.core.processes import stop_with_parent

RUNTIMES = ("docker", "podman", "apptainer")


@dataclass(frozen=True)
class Image:
    """Written `docker:NAME`, `podman:NAME` or `apptainer:FILE`."""

    runtime: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Image | None":
        runtime, _, name = text.partition(":")
        return cls(runtime.lower(), name) if runtime.lower() in RUNTIMES and name else None

    def __str__(self) -> str:
        return f"{self.runtime}:{self.name}"

    def located(self) -> "Image":
        """Check that the image can be run here. It is never pulled."""
        if not shutil.which(self.runtime):
            raise UserError(f"`{self.runtime}` is not on PATH. Install it, or choose another engine.")
        if self.runtime == "apptainer":
            if not (path := Path(self.name).expanduser().absolute()).exists():
                raise UserError(f"{path}: no such image. Make it as `marian-wmt engine build --help` says.")
            return Image(self.runtime, str(path))
        if (answer := self._ask("image", "inspect", "--", self.name)).returncode:
            cause = answer.stderr.strip().removeprefix("Error: ")
            raise UserError(
                f"{self.runtime} cannot find the image '{self.name}' ({cause}). "
                f"Build it with `marian-wmt engine build --with {self.runtime}`."
            )
        return self

    def run(self, arguments: list[str]) -> int:
        """Stand in for Marian: pass SIGTERM on, and end only after the container has, with its status."""
        config = Path(arguments[arguments.index("--config") + 1]) if "--config" in arguments else None
        name = _container_name(config)
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        if self.runtime == "apptainer":
            options = ["exec", "--cleanenv", "--no-eval", *["--nv"] * bool(gpus)]
            options += [*_places(arguments, config, "--pwd"), self.name, "marian"]
        else:
            options = ["run", f"--name={name}", *self._options(gpus)]
            options += [*_places(arguments, config, "--workdir"), self.name]
        if config:
            self._remove(name)  # left behind if all our processes were killed at once
        client = subprocess.Popen(
            [self.runtime, *options, *arguments],
            env=os.environ | {"APPTAINERENV_CUDA_VISIBLE_DEVICES": gpus},  # its --env would cut at commas
            close_fds=False,  # it holds the lock on the step's folder too
            preexec_fn=partial(stop_with_parent, os.getpid()),
        )
        signal.signal(signal.SIGTERM, lambda number, frame: client.terminate())
        if status := client.wait():
            self._remove(name)
        return status if status >= 0 else 128 - status

    def _options(self, gpus: str) -> list[str]:
        options = [
            "--rm",
            "--interactive",
            "--init",  # as process 1, Marian would ignore SIGTERM
            "--pull=never",
            "--network=none",
            "--log-driver=none",  # or every translation is kept a second time
            "--shm-size=1g",  # NCCL's buffers between GPUs
            "--ulimit=core=0",
            "--security-opt=label=disable",  # SELinux would hide the mounts
            "--entrypoint=marian",
            f"--env=CUDA_VISIBLE_DEVICES={gpus}",
        ]
        if self.runtime == "podman":
            devices = [f"--device=nvidia.com/gpu={gpu}" for gpu in gpus.split(",") if gpu]
        else:
            devices = [f'--gpus="device={gpus}"'] if gpus else []
        if (
            self.runtime == "podman"
            or "rootless" in self._ask("info", "--format={{.SecurityOptions}}").stdout
        ):
            return [*options, *devices, "--user=0:0"]  # there, the container's root is the user
        groups = [f"--group-add={group}" for group in os.getgroups()]
        return [*options, *devices, f"--user={os.getuid()}:{os.getgid()}", *groups]

    def _remove(self, container: str) -> None:
        """A container outlives a killed client, except with Apptainer, where it is the client's child."""
        if self.runtime != "apptainer":
            self._ask("rm", "--force", *["--time=0"] * (self.runtime == "podman"), container)

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self.runtime, *arguments]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def _container_name(config: Path | None) -> str:
    """After the step's folder and key, so that the next attempt finds it."""
    if not config:
        return f"marian-wmt-{os.urandom(6).hex()}"
    step = re.sub(r"[^A-Za-z0-9.-]", "_", Path.cwd().name.removeprefix("marian-wmt-"))
    return f"marian-wmt-{step}-{xxhash.xxh32_hexdigest(bytes(config.absolute()))}"


def _places(arguments: list[str], config: Path | None, workdir: str) -> Iterator[str]:
    """Mount each named file read-only, and for writing the config's folder and those of new files."""
    import yaml

    values: list[object] = [*arguments]
    for value in yaml.safe_load(config.read_bytes()).values() if config else ():
        values += value if isinstance(value, list) else [value]
    paths = {Path(value) for value in values if isinstance(value, str) and value.startswith("/")}
    writable = {path.parent for path in paths if not path.exists() and path.parent.is_dir()}
    if config:
        writable.add(Path.cwd())
        yield f"{workdir}={Path.cwd()}"
    for path in sorted(writable | {path for path in paths if path.exists() and path.parent not in writable}):
        fields = [
            "type=bind",
            f"source={path.resolve()}",
            f"destination={path}",
            *["ro"] * (path not in writable),
        ]
        csv.writer(line := io.StringIO(), lineterminator="").writerow(fields)  # a path may hold commas
        yield f"--mount={line.getvalue()}"
