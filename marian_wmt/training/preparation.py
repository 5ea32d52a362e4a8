"""What a training takes from its data before Marian starts: its schedule, and its first weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from marian_wmt.core.step import Job
from marian_wmt.corpus.rows import read_rows
from marian_wmt.corpus.sampling import sample
from marian_wmt.engine.marian import Options
from marian_wmt.engine.training_options import PRIME, TrainingFiles
from marian_wmt.preprocessing.side import Side
from marian_wmt.training.schedule import Epoch, fitted

PRIMED = "primed.npz"
STUDIED_PAIRS = 200_000


def prepare(
    options: Options, files: TrainingFiles, sides: Sequence[Side], job: Job
) -> tuple[Options, TrainingFiles]:
    """Return what to train with. The data is read only if an option depends on it."""

    @cache
    def studied() -> list[list[str]]:
        rows = sample(read_rows(files.train), files.pairs, STUDIED_PAIRS, seed=1)
        return [[line.decode() for line in row] for row in rows]

    options = fitted(options, lambda: Epoch.like(studied(), files.pairs))
    if files.start_from or not options.get(PRIME):
        return options, files
    if not (primed := job.folder / PRIMED).exists():
        from marian_wmt.training.priming import write_primed
        from marian_wmt.translation.codec import Codec

        job.progress.update("priming the weights")
        write_primed(options, studied(), [Codec(side).tokens for side in sides], primed)
    return options, replace(files, start_from=primed)
