"""Start Marian as a subprocess, stop it cleanly, and turn its failures into one message."""

import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import USE_THE_CPU, Hardware
from marian_wmt.engine.container import Image, wheel_problem
from marian_wmt.engine.launcher import WHEEL

BINARY_VARIABLE = "MARIAN_WMT_MARIAN"
MB = 1 << 20
PROCESS_MB = 800
"""What each Marian process takes for CUDA's context and libraries."""
DECODER_WORKSPACE_MB = 512
"""A decoder or scorer starts with this workspace, which Marian enlarges when a batch needs more."""

Options = dict[str, Any]
"""Marian's options under Marian's names."""


class EngineError(UserError):
    """Marian failed, or claimed success with a wrong result."""


@dataclass(frozen=True)
class Marian:
    """A Marian to run: the wheel's, a native binary or the one in a container image."""

    program: str = WHEEL

    @classmethod
    def locate(cls, binary: Path | str | None = None) -> "Marian":
        """Find Marian: `binary` (a file, folder or image), else $MARIAN_WMT_MARIAN, else the wheel."""
        if named := binary or chosen():
            if image := Image.parse(str(named)):
                return cls(str(_located(image)))
            path = Path(named) / "marian" if Path(named).is_dir() else Path(named)
            if not (path.is_file() and os.access(path, os.X_OK)):
                raise UserError(f"{path}: no such program. Name the `marian` binary or its build folder.")
            return cls(str(path.absolute()))
        if importlib.util.find_spec("_pymarian") is None:
            raise UserError(
                "Marian is not installed: its wheel exists only for x86-64 Linux. "
                f"Build Marian and name the binary with --marian or {BINARY_VARIABLE}."
            )
        return cls()

    def check_cards(self, hardware: Hardware) -> None:
        """Raise if this is the wheel's Marian, and it cannot run on one of the GPUs in `hardware`."""
        if self.program == WHEEL and (problem := next(filter(None, map(wheel_problem, hardware.gpus)), "")):
            raise UserError(problem)

    def command(self, *arguments: str) -> list[str]:
        """The command line that runs Marian with `arguments`."""
        launcher = [sys.executable, "-P", "-m", "marian_wmt.engine.launcher"]
        return [*launcher, str(os.getpid()), self.program, *arguments]

    def ask(self, *arguments: str) -> str:
        """Run a quick call such as `train --version`, and return all that it prints."""
        no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        command = self.command(*arguments)
        answer = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=no_gpu, check=False
        )
        if answer.returncode:
            log = _Stderr(lambda line: None)
            log.note(answer.stderr.splitlines())
            raise log.failure(arguments[0], answer.returncode)
        return (answer.stdout + answer.stderr).strip()

    @contextmanager
    def start(
        self,
        tool: str,
        options: Mapping[str, Any],
        config: Path,
        hardware: Hardware,
        on_log: Callable[[str], None] = lambda line: None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Write `options` to `config` and run `tool` in that file's folder, with pipes for stdin and stdout.

        Leaving the block waits for Marian and raises if it failed. An exception, in the block or from
        `on_log`, first stops Marian with SIGTERM, on which a training saves a checkpoint.
        """
        self.check_cards(hardware)
        config.write_text(config_text(options), encoding="utf-8")
        process = subprocess.Popen(
            self.command(tool, "--config", config.name),
            cwd=config.parent,
            env=_environment(options, hardware),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            close_fds=False,  # Marian inherits the lock on its step's folder
            process_group=0,  # Marian ignores Ctrl-C, so signals reach it only as our SIGTERM
        )
        log = _Stderr(on_log)
        reader = threading.Thread(target=log.follow, args=(process,), daemon=True)
        reader.start()
        try:
            yield process
            process.wait()
        finally:
            process.terminate()
            process.wait()
            reader.join()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(BrokenPipeError):
                    pipe.close()
        if log.raised:
            raise log.raised
        if process.returncode:
            raise log.failure(tool, process.returncode)


class BuiltinTrainer(Marian):
    """The built-in trainer, which is started and stopped as `marian train` is."""

    def command(self, *arguments: str) -> list[str]:
        """The command line that runs the trainer with Marian's `arguments`."""
        return [sys.executable, "-P", "-m", "marian_wmt.engine.trainer", str(os.getpid()), *arguments]


_located = cache(Image.located)


def chosen() -> str | None:
    """The binary or image that the user named in place of the wheel."""
    return os.environ.get(BINARY_VARIABLE) or None


@contextmanager
def using(binary: str | None) -> Iterator[None]:
    """Have `Marian.locate` find `binary`, in this process and in those that it starts."""
    before = chosen()
    os.environ[BINARY_VARIABLE] = binary or before or ""
    try:
        yield
    finally:
        os.environ[BINARY_VARIABLE] = before or ""


def _environment(options: Mapping[str, Any], hardware: Hardware) -> dict[str, str]:
    defaults = {}
    if hardware.gpus and not options.get("fp16"):  # or tensor cores would round float32 products to fp16
        defaults["ENABLE_CUBLAS_TENSOR_OP_MATH_FP32"] = "0"
    return {**defaults, **os.environ, "CUDA_VISIBLE_DEVICES": ",".join(gpu.id for gpu in hardware.gpus)}


def config_text(options: Mapping[str, Any]) -> str:
    """Write `options` as a config file. Its values are JSON, which is YAML that no parser has to guess at."""
    return "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in options.items())


def read_config(path: Path) -> Options:
    """Read a file that `config_text` wrote."""
    lines = (line.partition(": ") for line in path.read_text(encoding="utf-8").split("\n") if line)
    return {name: json.loads(value) for name, _, value in lines}


def device_options(hardware: Hardware) -> Options:
    """Select the GPUs of `hardware`, or else its cores. Left alone, Marian aborts without a GPU."""
    return {"devices": list(range(len(hardware.gpus)))} if hardware.gpus else {"cpu-threads": hardware.cores}


def has_tensor_cores(hardware: Hardware) -> bool:
    """Whether `hardware` consists of GPUs on which fp16 is faster than float32."""
    return bool(hardware.gpus) and all(gpu.capability >= 7 for gpu in hardware.gpus)


def single_devices(hardware: Hardware) -> list[Hardware]:
    """Split `hardware` into single GPUs, or else cores, each for a decoder or scorer of its own.

    Given several, Marian picks a thread's device by the number of its first batch. Two threads can so get
    the same one, and overwrite each other's memory.
    """
    return [Hardware(1, (gpu,)) for gpu in hardware.gpus] or [Hardware(1)] * hardware.cores


def free_mb(hardware: Hardware) -> int:
    """The free memory of the fullest card."""
    return min(gpu.available_mb for gpu in hardware.gpus)


def decoder_mb(models: Iterable[Path]) -> float:
    """The memory that one process takes to decode or score with `models`."""
    return PROCESS_MB + DECODER_WORKSPACE_MB + sum(model.stat().st_size for model in models) / MB


class _Stderr:
    """Marian's stderr: passed on line by line, and searched for the cause of a failure."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self.on_line = on_line
        self.raised: Exception | None = None
        self.first_error = ""
        self.last_line = ""

    def follow(self, process: subprocess.Popen[bytes]) -> None:
        """Read until Marian ends. If `on_line` raises, keep the error and stop Marian."""
        for raw in process.stderr or ():
            line = raw.decode(errors="replace").rstrip()
            self.note([line])
            try:
                if not self.raised:
                    self.on_line(line)
            except Exception as error:
                self.raised = error
                process.terminate()

    def note(self, lines: list[str]) -> None:
        """Remember the first error and the last line."""
        for line in filter(None, lines):
            self.last_line = line
            if not self.first_error and (error := re.match(r"(?:\[.*?\] )*Error: (.+)", line)):
                self.first_error = error[1]  # later ones only say where Marian aborted

    def failure(self, tool: str, code: int) -> EngineError:
        """Make the error for a run of `tool` that ended with the exit status `code`."""
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
            return EngineError(
                f"Marian was killed during `{tool}`, perhaps for lack of memory. Run the same command again."
            )
        if code in (-signal.SIGTERM, 128 + signal.SIGTERM):
            return EngineError(f"Marian was stopped during `{tool}`. Run the same command again.")
        return EngineError(_explain(tool, self.first_error or self.last_line or str(code)))


def _explain(tool: str, error: str) -> str:
    """Give the cause and the way out for those of Marian's errors that hide them."""
    if re.search(r"npz_save: error saving|No space left|Disk quota", error):
        return "Marian could not save: the disk is full. Free some space and run the same command again."
    if re.search(r"CUDA error 2 |CUBLAS_STATUS_ALLOC_FAILED", error):
        return (
            f"the GPU ran out of memory during Marian's `{tool}`. Stop other programs on the card, or lower "
            f"Marian's `workspace` or the beam. {USE_THE_CPU}"
        )
    if re.search(r"(CUDA|Curand|Cublas|Cusparse|NCCL) error", error, re.IGNORECASE):
        return (
            f"Marian cannot use the GPU ({error}). The driver may be too old or out of this process's reach, "
            "or this Marian may lack code for the card. `marian-wmt doctor` says which cards and drivers it "
            f"serves. {USE_THE_CPU}"
        )
    return f"Marian's `{tool}` failed: {error}"
