"""Run Marian or the built-in trainer, resume it safely, and check that it did the work that it reports."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

from marian_wmt.core.files import replacing
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints, training_log
from marian_wmt.engine.marian.checkpoints import MODEL, KeepCheckpoints
from marian_wmt.engine.marian.config import (
    INITIAL_WEIGHTS,
    TrainingData,
    device_count,
    first_devices,
    needs_padding,
    training_config,
    uses_builtin,
)
from marian_wmt.engine.marian.process import BuiltinTrainer, EngineError, Marian, Options
from marian_wmt.engine.marian.settings import CorpusSize, TrainingSettings, limits
from marian_wmt.engine.marian.tensorboard_events import EventFile
from marian_wmt.engine.marian.training_log import EpochEnd, Finish, LatestSave, Update, Validation

LOG = "marian.log"
MAX_OVERFLOWS = 10
"""Under fp16 Marian skips an update that overflows. Only this many NaN costs in a row end the training."""
EXIT_SECONDS = 10.0
"""How long Marian gets to exit once a finished training is saved."""
_HIGHWAY_GATES = {"encoder": ("self_Wo", "ffn_ffn"), "decoder": ("self_Wo", "context_Wo", "ffn_ffn")}

Tensors = Mapping[str, Any]


@dataclass
class TrainingState:
    """How far a training has come."""

    update: int = 0
    words_per_second: float = 0.0
    fraction: float | None = None
    """The share of the training that is done. It is unknown when only early stopping ends the training."""
    dev: dict[str, float] = field(default_factory=dict)
    pairs_seen: int | None = None
    """How many pairs the latest whole epoch saw."""


def train(
    marian: Marian,
    settings: TrainingSettings,
    data: TrainingData,
    folder: Path,
    hardware: Hardware,
    *,
    keep: KeepCheckpoints = list,
    on_progress: Callable[[TrainingState], None] = lambda state: None,
    primed: Callable[[], Tensors] = dict,
) -> TrainingState:
    """Train in `folder`, or resume there, and leave the checkpoints that `keep` picks as `model.iterN.npz`.

    `primed` computes the initial weights. It is called only for a new training whose settings ask for them.
    """
    saved = checkpoints.restore(folder)
    config = training_config(settings, data, hardware, saved)
    if is_builtin := uses_builtin(settings, hardware, saved):
        marian = BuiltinTrainer()
    if config.get("pretrained-model") == INITIAL_WEIGHTS:
        import numpy as np

        tensors = dict(_initial_tensors(settings, data, primed))
        if needs_padding(hardware) and not is_builtin:
            size = _padded_size(marian, settings, data, folder, hardware, bool(config.get("fp16")))
            tensors |= _padding(size, device_count(hardware))
        if tensors:
            np.savez(folder / INITIAL_WEIGHTS, **tensors)
        else:  # a trial run is not primed, and Marian aborts on an empty file
            del config["pretrained-model"]
    resumed = saved.update if saved else 0
    with (folder / LOG).open("a+", encoding="utf-8", errors="replace", buffering=1) as log:
        log.seek(0)
        curves = EventFile(folder, log, resumed)
        if resumed:
            print(f"Resuming from update {resumed}", file=log)
        state = TrainingState(resumed)
        watch = _LogWatcher(config, data, folder, resumed, keep, log, curves, on_progress, state)
        _run(marian, watch, hardware)
    if (final := checkpoints.saved_update(folder / MODEL)) is None:
        raise EngineError(f"Marian ended without saving all of {folder / MODEL}. Run the same command again.")
    if not checkpoints.is_finite(folder / MODEL):
        raise _diverged(config, final)
    checkpoints.prune(folder, resumed, final, keep)
    with replacing(checkpoints.numbered_file(folder, final)) as partial:  # Marian's final save has no number
        shutil.copyfile(folder / MODEL, partial)
    checkpoints.thin_out(checkpoints.numbered(folder), keep)
    watch.state.update = final
    return watch.state


def _run(marian: Marian, watch: "_LogWatcher", hardware: Hardware) -> None:
    """Run Marian until its last save is whole, however it then ends.

    As it exits, the threads of its BLEU validator may free the same memory at once, and then spin or crash.
    """
    try:
        with marian.start(
            "train", watch.config, watch.folder / "config.yml", hardware, watch.read
        ) as process:
            while process.poll() is None:
                was_complete = watch.is_complete()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(EXIT_SECONDS)
                if was_complete:
                    process.kill()
    except EngineError:
        if not watch.is_complete():
            raise


def self_test(marian: Marian, hardware: Hardware) -> None:
    """Prove that Marian can train on `hardware`, by two updates of a minute model. Raise if it cannot."""
    minute = {"dim-emb": 16, "transformer-dim-ffn": 16, "workspace": 64, "valid-metrics": ["ce-mean-words"]}
    with tempfile.TemporaryDirectory() as scratch:
        text, vocabulary = Path(scratch, "text"), Path(scratch, "vocab")
        text.write_text("a b\nb a\n" * 64, encoding="utf-8")
        vocabulary.write_text("</s>\n<unk>\na\nb\n", encoding="utf-8")
        data = TrainingData((text, text), (text, text), (vocabulary, vocabulary), CorpusSize(128), 4)
        devices = hardware if hardware.gpus else Hardware(min(hardware.cores, 2))
        train(marian, TrainingSettings.parse(minute | {"after": "2u"}), data, Path(scratch), devices)


def _initial_tensors(
    settings: TrainingSettings, data: TrainingData, primed: Callable[[], Tensors]
) -> Tensors:
    import numpy as np

    if data.parent:
        return dict(weights.tensors(data.parent))
    tensors = dict(primed()) if settings.prime else {}
    if settings.carry_bias is None:
        return tensors
    for name in tensors:
        if name.endswith("_context_Wo"):  # primed cross-attention copies, and a gate must not weaken that
            tensors[name] = tensors[name] * math.exp(-settings.carry_bias)
    width, _, encoders, decoders = settings.dimensions
    return tensors | {
        f"{side}_l{layer}_{gate}_bh": np.full((1, width), settings.carry_bias, np.float32)
        for side, depth in (("encoder", encoders), ("decoder", decoders))
        for layer in range(1, depth + 1)
        for gate in _HIGHWAY_GATES[side]
    }


def _padded_size(
    marian: Marian,
    settings: TrainingSettings,
    data: TrainingData,
    folder: Path,
    hardware: Hardware,
    half: bool,
) -> int:
    """Count the weights of the model to be trained. Only Marian knows all its tensors, so it makes one."""
    if data.parent:
        return checkpoints.padded_size(data.parent, half)
    one_pair = {
        "after": "1u",
        "mini-batch-fit": False,
        "mini-batch-words": 1,
        "maxi-batch": 1,
        "learn-rate": 0,
    }
    brief = TrainingSettings(settings.options | one_pair)
    device = first_devices(hardware, 1)
    config = training_config(brief, replace(data, train=data.dev, blocks=None), device)
    del config["valid-sets"]
    config.pop("guided-alignment", None)  # these files are aligned with the training data, not with dev
    config.pop("data-weighting", None)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as trial:
        with marian.start("train", config, Path(trial, "config.yml"), device):
            pass
        return checkpoints.padded_size(Path(trial, MODEL), half)


def _padding(size: int, devices: int) -> Tensors:
    """A tensor that brings `size` weights to a multiple of `devices`. Marian keeps it unused."""
    import numpy as np

    lengths = range(128, 128 * devices + 1, 128)  # multiples of 128 need no padding of Marian's own
    length = next(length for length in lengths if (size + length) % devices == 0)
    return {weights.PADDING: np.zeros((1, length), np.float32)}


@dataclass
class _LogWatcher:
    """Follows the log of a running training, prunes its checkpoints, and stops it if it goes wrong."""

    config: Options
    data: TrainingData
    folder: Path
    resumed: int
    keep: KeepCheckpoints
    log: TextIO
    curves: EventFile
    on_progress: Callable[[TrainingState], None]
    state: TrainingState
    overflows: int = 0
    has_finished: bool = False
    began_last_save: bool = False

    def is_complete(self) -> bool:
        """Whether the training has reached its end, and all of its last save is on the disk."""
        return self.began_last_save and checkpoints.saved_update(self.folder / MODEL) is not None

    def read(self, line: str) -> None:
        """Store one line of Marian's log, and act on what it reports."""
        print(line, file=self.log)
        match training_log.parse(line):
            case Update() as event:
                self._advance(event)
                self.curves.add(event)
            case Validation() as event:
                self.state.dev[event.metric] = event.value
                self.curves.add(event)
            case EpochEnd(pairs=seen):
                self.state.pairs_seen = seen
                if seen != self.data.pairs and self._counts_exactly():
                    raise EngineError(
                        f"Marian saw {seen:,} of {self.data.pairs:,} pairs in an epoch. "
                        f"Look for the cause in {self.folder / LOG}."
                    )
            case Finish():
                self.has_finished = True
            case LatestSave():
                self.began_last_save = self.has_finished
            case None:
                return
        self.on_progress(self.state)

    def _counts_exactly(self) -> bool:
        """Whether an epoch's count is exact. Fitted, scaled and asynchronous batches can span two epochs."""
        dynamic = ("mini-batch-fit", "mini-batch-warmup", "mini-batch-words-ref")
        return bool(self.config.get("sync-sgd")) and not any(map(self.config.get, dynamic))

    def _advance(self, event: Update) -> None:
        self.overflows = 0 if math.isfinite(event.cost) else self.overflows + 1
        if self.overflows >= (MAX_OVERFLOWS if self.config.get("fp16") else 1):
            raise _diverged(self.config, event.update)
        checkpoints.prune(self.folder, self.resumed, event.update, self.keep)
        epochs = event.epoch - 1 + event.sentences / self.data.pairs
        reached = {
            "u": event.update,
            "e": epochs,
            "t": epochs * self.data.pairs * self.data.size.target_length,
        }
        ends = limits(self.config.get("after", 0))
        self.state.fraction = max((reached[unit] / end for unit, end in ends.items()), default=None)
        self.state.update = event.update
        self.state.words_per_second = event.words_per_second


def _diverged(config: Options, update: int) -> EngineError:
    if config.get("fp16"):
        return EngineError(
            f"the training's cost stays NaN by update {update:,}, probably because half precision overflows. "
            "Set Marian's `fp16: false`. If that diverges too, lower `learn-rate`."
        )
    return EngineError(
        f"the training diverged to NaN by update {update:,}. "
        f"Lower Marian's `learn-rate` (now {config.get('learn-rate', 'its default')}) or raise `lr-warmup`."
    )
