"""Train a model, resuming safely, and hold Marian to the work that it claims to have done."""

import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from marian_wmt.core.files import replacing
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine import checkpoints, highway, training_log
from marian_wmt.engine.marian import EngineError, Marian, Options
from marian_wmt.engine.training_log import EpochEnd, Update, Validation
from marian_wmt.engine.training_options import MODEL, TrainingFiles, complete, limits

LOG = "marian.log"


@dataclass
class TrainingState:
    """How far a training has come. `fraction` is unknown when only early stopping ends it."""

    update: int = 0
    words_per_second: float = 0.0
    fraction: float | None = None
    dev: dict[str, float] = field(default_factory=dict)
    pairs_seen: int | None = None
    """In the latest whole epoch."""


def train(
    marian: Marian,
    options: Options,
    files: TrainingFiles,
    folder: Path,
    hardware: Hardware,
    keep: checkpoints.Keep,
    on_progress: Callable[[TrainingState], None],
) -> TrainingState:
    """Train in `folder`, leaving the checkpoints that `keep` picks as `model.iterN.npz`, the last too."""
    config = complete(options, files, hardware)
    resumed = checkpoints.restore(folder)
    if config.get("pretrained-model") == highway.BIASES:
        highway.write_biases(options, folder)
    with (folder / LOG).open("a", encoding="utf-8", buffering=1) as log:
        if resumed:
            print(f"Resuming from update {resumed}", file=log)
        watch = _Watch(config, files.pairs, folder, resumed, keep, log, on_progress, TrainingState(resumed))
        with marian.start("train", config, folder / "config.yml", hardware, watch.read):
            pass
    if (final := checkpoints.saved_update(folder / MODEL)) is None:
        raise EngineError(f"Marian ended without saving all of {folder / MODEL}. Run the same command again.")
    if not checkpoints.is_finite(folder / MODEL):
        raise _diverged(config, final)
    checkpoints.prune(folder, resumed, final, keep)
    with replacing(folder / f"model.iter{final}.npz") as partial:  # Marian's final save has no number
        shutil.copyfile(folder / MODEL, partial)
    checkpoints.thin_out(checkpoints.numbered(folder), keep)
    watch.state.update = final
    return watch.state


@dataclass
class _Watch:
    """Follows the log of a running training."""

    config: Options
    pairs: int
    folder: Path
    resumed: int
    keep: checkpoints.Keep
    log: TextIO
    on_progress: Callable[[TrainingState], None]
    state: TrainingState

    def read(self, line: str) -> None:
        print(line, file=self.log)
        match training_log.parse(line):
            case Update() as event:
                self._advance(event)
            case Validation(metric=metric, value=value):
                self.state.dev[metric] = value
            case EpochEnd(pairs=seen):
                self.state.pairs_seen = seen
                if seen != self.pairs and self._counts_exactly():
                    raise EngineError(
                        f"Marian saw {seen:,} of {self.pairs:,} pairs in an epoch. "
                        f"Look for the cause in {self.folder / LOG}."
                    )
            case None:
                return
        self.on_progress(self.state)

    def _counts_exactly(self) -> bool:
        """Batches that are fitted, scaled or applied asynchronously can span two epochs."""
        dynamic = ("mini-batch-fit", "mini-batch-warmup", "mini-batch-words-ref")
        return bool(self.config.get("sync-sgd")) and not any(map(self.config.get, dynamic))

    def _advance(self, event: Update) -> None:
        if not math.isfinite(event.cost):
            raise _diverged(self.config, event.update)
        checkpoints.prune(self.folder, self.resumed, event.update, self.keep)
        reached = {"u": event.update, "e": event.epoch - 1 + event.sentences / self.pairs}
        ends = limits(self.config.get("after", 0))
        self.state.fraction = max(
            (reached[unit] / ends[unit] for unit in ends.keys() & reached), default=None
        )
        self.state.update = event.update
        self.state.words_per_second = event.words_per_second


def _diverged(config: Options, update: int) -> EngineError:
    return EngineError(
        f"the training diverged to NaN by update {update:,}. "
        f"Lower Marian's `learn-rate` (now {config.get('learn-rate', 'its default')}) or raise `lr-warmup`."
    )
