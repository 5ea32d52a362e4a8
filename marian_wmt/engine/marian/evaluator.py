"""Score rows of texts with a neural metric, through `marian evaluate`."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from marian_wmt.core.hardware import Hardware, available_memory_mb
from marian_wmt.engine.marian.process import (
    DECODER_WORKSPACE_MB,
    MB,
    EngineError,
    Marian,
    Options,
    device_options,
    single_devices,
)
from marian_wmt.engine.weights import check_weights, is_binary

HOST_MB = 500
"""What a process takes of the machine's memory besides the weights."""
WORK_PER_PROCESS = 500
"""Less work than this, in rows times megabytes of weights, is not worth the start of another process."""
ENOUGH_TO_DIFFER = 5
"""Rows with this many different first texts get more than one score from any sound model."""


@dataclass(frozen=True)
class MarianEvaluator:
    """A metric's model, run in float32 by one Marian process on each device."""

    weights: Path
    vocabulary: Path
    max_length: int
    settings: Options
    """Further options. Those that the model's file holds win over them."""
    hardware: Hardware
    allows_padding: bool = True
    """Whether the model gives a row the same score in a batch with longer rows."""

    def scores(self, rows: Sequence[Sequence[str]]) -> Iterator[float]:
        """Yield the score of each row of texts, which must hold no line breaks.

        The rows are dealt out to the devices in turn, so rows sorted by length give each an equal share.
        """
        check_weights(self.weights)
        devices, seen = self.devices(len(rows)), set[float]()
        with tempfile.TemporaryDirectory(prefix="marian-wmt-") as scratch, ExitStack() as everything:
            shutil.copyfile(self.vocabulary, Path(scratch, "vocab.spm"))  # Marian goes by the extension
            stacks = [everything.enter_context(ExitStack()) for _ in devices]
            outputs = [
                self._start(rows[n :: len(devices)], device, Path(scratch, f"{n}.yml"), stacks[n])
                for n, device in enumerate(devices)
            ]
            for index in range(len(rows)):
                line = outputs[index % len(devices)].readline()
                if not line.endswith(b"\n"):
                    stacks[index % len(devices)].close()  # raises Marian's own error, if it gave one
                    raise EngineError("Marian ended without scoring every line. Run the same command again.")
                score = float(line.split()[0])  # `comet-qe` adds the score with its two texts swapped
                if not math.isfinite(score):
                    raise self._damaged("scores that are not numbers")
                seen.add(score)
                yield score
            if any(output.read(1) for output in outputs):
                raise EngineError(f"Marian gave more scores than there are lines, with {self.weights}.")
        if len(seen) == 1 and len({row[0] for row in rows}) >= ENOUGH_TO_DIFFER:
            raise self._damaged("every line the same score")  # on the CPU, Marian's tanh makes NaN a number

    def devices(self, rows: int) -> list[Hardware]:
        """Choose as many devices as the work is worth and as the machine's memory allows.

        Processes share the pages of a `.bin` model. Each holds an `.npz` up to three times while it loads.
        """
        size = self.weights.stat().st_size / MB
        shared, own = (size, HOST_MB) if is_binary(self.weights) else (0, HOST_MB + 3 * size)
        count = min((available_memory_mb() - shared) // own, rows * max(size, 1) // WORK_PER_PROCESS)
        return single_devices(self.hardware)[: min(rows, max(int(count), 1))]

    def options(self, fields: Sequence[str], device: Hardware) -> Options:
        """The whole config of one process, which reads a file for each of the `fields`.

        On the CPU each row is a batch of its own. There, Marian gives the shorter rows of a batch wrong
        scores whenever the longest has a multiple of four pieces.
        """
        batching: Options = {"mini-batch": 1, "maxi-batch": 1}
        if device.gpus and self.allows_padding:
            batching = {"mini-batch": 32, "maxi-batch": 100, "maxi-batch-sort": "src"}
        return {
            "model": str(self.weights),
            "train-sets": fields,
            "vocabs": ["vocab.spm"] * len(fields),
            "input-types": ["sequence"] * len(fields),
            "max-length": self.max_length,
            "max-length-crop": True,  # or else the output would end, silently, at a longer line
            "width": 7,
            "data-threads": 1,
            "workspace": DECODER_WORKSPACE_MB if device.gpus else 128,  # it grows when needed
            **batching,
            **self.settings,
            **device_options(device),
        }

    def _start(
        self, rows: Sequence[Sequence[str]], device: Hardware, config: Path, stack: ExitStack
    ) -> IO[bytes]:
        """Start Marian on `rows` until `stack` closes, and return its output."""
        fields = [f"{config.stem}.field{number}" for number in range(len(rows[0]))]
        for name, texts in zip(fields, zip(*rows, strict=True), strict=True):
            config.with_name(name).write_text("\n".join(texts) + "\n", encoding="utf-8")
        starting = Marian.locate().start("evaluate", self.options(fields, device), config, device)
        output = stack.enter_context(starting).stdout
        assert output
        return output

    def _damaged(self, symptom: str) -> EngineError:
        return EngineError(
            f"{self.weights} gives {symptom}, so its weights are damaged. Download or convert it again."
        )
