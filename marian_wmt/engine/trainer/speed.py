"""Measure how fast the built-in trainer is on this machine, for a time budget.

The probe is `python -m marian_wmt.engine.trainer.speed THREADS`. It has a process of its own, since the
trainer must set its process up before NumPy is imported.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

from marian_wmt.core.errors import UserError
from marian_wmt.engine.marian.settings import TrainingSettings

_PROBED_WORDS = 500
"""The target pieces that each thread of the probe gets from a batch."""
_SCORED_PIECES = 1500
"""About how many columns the sampled softmax has, however large the vocabulary is."""
_OPTIMISER_PIECES = 165
"""The optimiser's step takes as long as so many more pieces in the batch would."""
_WHITENING_PIECES, _FIRST_WHITENING_PIECES = 0.2, 230
"""The same for renewing Shampoo's matrices, for each unit of width: in an update, and at the start."""
_PIECES, _LENGTH = 8000, 20
_UPDATES, _WARMING_UP = range(1001, 1008), 2
"""The numbers of the probe's updates, in which Shampoo renews nothing, and how many of them do not count."""
_NARROW, _WIDE = (
    TrainingSettings(
        {
            "dim-emb": width,
            "transformer-dim-ffn": 2 * width,
            "transformer-heads": width // 32,
            "enc-depth": encoders,
            "dec-depth": 2,
            "dim-vocabs": [_PIECES, _PIECES],
            "transformer-dropout": 0.1,
            "seed": 1,
        }
    )
    for width, encoders in ((128, 2), (256, 3))
)


@dataclass(frozen=True)
class TrainerSpeed:
    """The CPU seconds for each target piece without the optimiser's, of a narrow model and of a wide one.

    One figure would not do: a CPU with wider vectors gains more on the model with the larger matrices.
    """

    narrow: float
    wide: float

    def seconds_per_piece(self, settings: TrainingSettings) -> float:
        """Estimate them for any model. They are linear in its multiply-adds."""
        narrow, wide, work = map(_multiply_adds, (_NARROW, _WIDE, settings))
        linear = self.narrow + (self.wide - self.narrow) * (work - narrow) / (wide - narrow)
        return max(linear, self.narrow * min(1, work / narrow))  # noise must not make a tiny model free

    def seconds(self, settings: TrainingSettings, words: float, batch: float) -> float:
        """Estimate the CPU time of a training's updates on `words` target pieces, in batches of `batch`."""
        width = settings.dimensions[0]
        optimising = words / batch * (_OPTIMISER_PIECES + _WHITENING_PIECES * width)
        return (words + optimising + _FIRST_WHITENING_PIECES * width) * self.seconds_per_piece(settings)


def measure(threads: int) -> TrainerSpeed:
    """Time a few updates. With `threads` at work, it shows if the cores share their arithmetic units."""
    command = [sys.executable, "-P", "-m", __name__, str(threads)]
    probe = subprocess.run(command, capture_output=True, text=True, check=False)
    if probe.returncode:
        cause = probe.stderr.strip().rpartition("\n")[2] or f"exit status {probe.returncode}"
        raise UserError(f"cannot measure the built-in trainer ({cause}). Try again, or leave out `minutes`.")
    return TrainerSpeed(*map(float, probe.stdout.split()))


def _multiply_adds(settings: TrainingSettings) -> int:
    """Count those of the forward pass, for one source and one target piece."""
    return settings.parameters(0) + settings.dimensions[0] * _SCORED_PIECES


def _timed_updates(settings: TrainingSettings, pool: Executor, threads: int) -> Iterator[float]:
    """Train on random text with Zipf's frequencies, and yield each update's CPU seconds per piece."""
    import numpy as np

    from marian_wmt.core.arrays import TokenArray
    from marian_wmt.engine.trainer.corpus import SentencePairs
    from marian_wmt.engine.trainer.parameters import initial_parameters
    from marian_wmt.engine.trainer.updater import WeightUpdater

    options, pieces = settings.options | {"cpu-threads": threads}, threads * _PROBED_WORDS
    counts, rng = 1e6 / np.arange(10, _PIECES + 10), np.random.default_rng(1)
    updater = WeightUpdater(options, initial_parameters(options, {}), counts, pool)
    for number in _UPDATES:
        sides = rng.choice(_PIECES, (2, pieces), p=counts / counts.sum()).astype(np.int32)
        batch = SentencePairs(*(TokenArray.of(ids, np.full(pieces // _LENGTH, _LENGTH)) for ids in sides))
        began = time.process_time()
        updater.update(batch, number, rate=1e-4)
        yield (time.process_time() - began) / (pieces + _OPTIMISER_PIECES)


def _probe(threads: int) -> None:
    """Print the two figures. The models take turns, so that a slow moment does not fall on one alone."""
    from marian_wmt.engine.trainer.__main__ import prepare_process

    prepare_process()
    with ThreadPoolExecutor(threads) as pool:
        turns = zip(*(_timed_updates(size, pool, threads) for size in (_NARROW, _WIDE)), strict=True)
        print(*(f"{median(times[_WARMING_UP:]):.3g}" for times in zip(*turns, strict=True)))


if __name__ == "__main__":
    _probe(int(sys.argv[1]))
