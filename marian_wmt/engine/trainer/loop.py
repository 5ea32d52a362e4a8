"""The training loop: its schedule, its log lines, its validations and its saves."""

import math
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints
from marian_wmt.engine.marian.settings import limits
from marian_wmt.engine.trainer import saves
from marian_wmt.engine.trainer.corpus import ScheduledBatch, batches, read_pairs, read_vocabulary
from marian_wmt.engine.trainer.parameters import initial_parameters
from marian_wmt.engine.trainer.updater import WeightUpdater
from marian_wmt.engine.trainer.validation import Stalls, dev_scores

_MARIAN_DEFAULTS = {"lr-warmup": 0, "disp-freq": 1000, "save-freq": 10_000, "valid-freq": 10_000}


def log(message: str) -> None:
    """Print a line of the log, after the time."""
    print(f"[{time.strftime('%F %T')}] {message}", file=sys.stderr, flush=True)


def learning_rate(peak: float, update: int, warm_up: int, last: int) -> float:
    """The rate of an update. It rises linearly during the warm-up, and falls linearly to 0 after the last."""
    return peak * min(update / max(warm_up, 1), 1 - (update - 1) / last)


def _pieces_needed(options: Mapping[str, Any]) -> float:
    """Bound the source pieces that a training sees. A corpus in fixed order is read no further."""
    updates = math.inf if options["shuffle"] == "data" else limits(options["after"]).get("u", math.inf)
    return float(updates * (options["mini-batch-words"] + options["max-length"] + 1))


class TrainingLoop:
    """A training by Marian's `config`, in the current folder. It resumes from any checkpoint there."""

    def __init__(self, config: Mapping[str, Any], threads: Executor) -> None:
        self._vocabularies = [read_vocabulary(Path(path)) for path in config["vocabs"]]
        sizes = list(map(len, self._vocabularies))
        self._options = options = {**_MARIAN_DEFAULTS, **config, "dim-vocabs": sizes}
        self._train = read_pairs(options["train-sets"], self._vocabularies, _pieces_needed(options))
        self._dev = read_pairs(options["valid-sets"], self._vocabularies)
        self._model = Path(options["model"])
        self._update = checkpoints.saved_update(self._model) or 0
        start = self._model if self._update else options.get("pretrained-model")
        self._weights = initial_parameters(options, dict(weights.tensors(Path(start))) if start else {})
        counts = np.bincount(self._train.target.ids, minlength=sizes[1]).astype(float)
        self._updater = WeightUpdater(options, self._weights, counts, threads)
        self._stalls = Stalls()
        if self._update:
            _, optimiser, self._stalls = saves.load_state(self._model)
            self._updater.optimiser.state.update(optimiser)
        self._cost, self._labels, self._seconds = 0.0, 0, 0.0
        """These count the updates since the last progress line."""

    def run(self, stop: Event) -> bool:
        """Train to the end, or until `stop` is set, and save. Tell whether the end was reached."""
        last, warm_up, to_display, to_save, to_validate = map(self._updates_in, ("after", *_MARIAN_DEFAULTS))
        log(f"The built-in trainer makes {last:,} updates on {self._options['cpu-threads']} threads")
        for batch in islice(self._batches(), self._update, last):
            if stop.is_set() or self._stalls.end_training(self._options):
                break
            self._update += 1
            rate = learning_rate(self._options["learn-rate"], self._update, warm_up, last)
            self._learn(batch, rate)
            if self._is_due(to_display) or not math.isfinite(self._cost):
                self._display(batch, rate)
            if batch.seen == self._train.source.size:
                log(f"Seen {batch.seen:,} samples")
            if self._is_due(to_validate) or self._update == last:
                self._validate(batch.epoch)
            if self._is_due(to_save) and self._update < last:
                self._save(checkpoints.numbered_file(self._model.parent, self._update))
        has_ended = self._update >= last or self._stalls.end_training(self._options)
        log("Training finished" if has_ended else "Training interrupted (via signal).")
        self._save(self._model)
        return has_ended

    def _batches(self) -> Iterator[ScheduledBatch]:
        seed = self._options["seed"] if self._options["shuffle"] == "data" else None
        return batches(self._train.source.lengths, self._options["mini-batch-words"], seed)

    def _updates_in(self, option: str) -> int:
        """Count the updates up to the first of an option's limits. With none, such as `0`, there are none."""
        ends, lengths, labels = limits(self._options[option]), self._train.target.lengths, 0
        if ends.keys() <= {"u"}:
            return math.ceil(ends.get("u", 0))
        for update, batch in enumerate(self._batches(), 1):
            labels += lengths[batch.pairs].sum()
            reached = {"u": update, "t": labels, "e": batch.epoch - 1 + batch.seen / len(lengths)}
            if any(reached[unit] >= end for unit, end in ends.items()):
                break
        return update

    def _is_due(self, interval: int) -> bool:
        return bool(interval) and self._update % interval == 0

    def _learn(self, batch: ScheduledBatch, rate: float) -> None:
        began, pairs = time.perf_counter(), self._train.take(batch.pairs)
        self._cost += self._updater.update(pairs, self._update, rate)
        self._labels += len(pairs.target.ids)
        self._seconds += time.perf_counter() - began

    def _display(self, batch: ScheduledBatch, rate: float) -> None:
        log(
            f"Ep. {batch.epoch} : Up. {self._update} : Sen. {batch.seen:,} : "
            f"Cost {self._cost / self._labels:.8f} : Time {self._seconds:.2f}s : "
            f"{self._labels / self._seconds:.2f} words/s : L.r. {rate:.4e}"
        )
        self._cost, self._labels, self._seconds = 0.0, 0, 0.0

    def _validate(self, epoch: int) -> None:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._model.parent) as folder:
            saves.save_model(model := Path(folder, self._model.name), self._options, self._weights)
            for metric, value in dev_scores(model, self._dev, self._vocabularies, self._options).items():
                self._stalls.add(metric, value)
                log(f"[valid] Ep. {epoch} : Up. {self._update} : {metric} : {value:.6g} : greedy, int8")

    def _save(self, path: Path) -> None:
        log(f"Saving training checkpoint to {path} and its optimiser's state")
        state = saves.TrainerState(self._update, self._updater.optimiser.state, self._stalls)
        saves.save_checkpoint(path, self._options, self._weights, state)
