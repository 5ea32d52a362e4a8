"""Build the complete Marian config of a training, fitted to its devices and their memory.

`recipe plan` prints the config, and `recipe run` uses it.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian.checkpoints import MODEL, SavedState
from marian_wmt.engine.marian.process import (
    DECODER_WORKSPACE_MB,
    MB,
    PROCESS_MB,
    Options,
    device_options,
    free_mb,
    has_tensor_cores,
)
from marian_wmt.engine.marian.settings import CorpusSize, TrainingSettings, fit_schedule, pairs_per_update
from marian_wmt.engine.trainer import support

INITIAL_WEIGHTS = "model.npz.initial.npz"
"""The tensors that we compute for a new training. Marian initialises all others at random."""
SHUFFLED_IN_MEMORY = 5_000_000
"""Marian shuffles in memory. A larger corpus comes shuffled, and only its batches are shuffled again."""
MAX_WORKSPACE_MB = 10_000
"""With `mini-batch-fit` the workspace sets the size of a batch, so a larger card gets no more than this."""
_BYTES_PER_WEIGHT = 20
"""In training: the weight, its gradient, a float32 copy, and Adam's two moments."""
_LEAST_PAIRS = 4
"""A workspace must hold this many pairs of the greatest length."""


@dataclass(frozen=True)
class BlockOrder:
    """How a corpus in blocks is read: the batches in one of Marian's windows, and the pairs of an epoch."""

    maxi_batch: int
    pairs: int


@dataclass(frozen=True)
class TrainingData:
    """What a training reads: source and target files of pieces, with no pair empty or over `max-length`."""

    train: tuple[Path, Path]
    dev: tuple[Path, Path]
    vocabularies: tuple[Path, Path]
    size: CorpusSize
    vocabulary_size: int
    parent: Path | None = None
    """The weights of a model to start from."""
    blocks: BlockOrder | None = None

    @property
    def pairs(self) -> int:
        """The pairs in `train`. A layout in blocks may repeat some."""
        return self.blocks.pairs if self.blocks else self.size.pairs


def training_config(
    settings: TrainingSettings, data: TrainingData, hardware: Hardware, saved: SavedState | None = None
) -> Options:
    """Return every option of a training on `hardware`, which resumes from `saved` if that is given.

    The config must be complete, because Marian takes what it omits from the previous run.
    """
    if is_builtin := uses_builtin(settings, hardware, saved):
        hardware = Hardware(min(hardware.cores, support.most_threads(settings.options)))
    elif saved:
        hardware = first_devices(hardware, saved.usable_devices(device_count(hardware)))
    config: Options = {
        "shuffle": "data" if data.pairs <= SHUFFLED_IN_MEMORY else "batches",
        "shuffle-in-ram": True,  # its temporary files are cut short without a word when the disk fills
        "lr-report": True,  # for the curves
        **settings.options,
        **schedule(settings, data),
        **device_options(hardware),
        "model": MODEL,
        "train-sets": [str(path.absolute()) for path in data.train],
        "valid-sets": [str(path.absolute()) for path in data.dev],
        "vocabs": [str(path.absolute()) for path in data.vocabularies],
        "no-spm-encode": True,
        "valid-max-length": settings.options["max-length"],
        "data-threads": min(hardware.cores, 8) if hardware.gpus else 1,
        "overwrite-checkpoint": False,  # each save is a whole set under its own name, safe to resume from
        "quiet-translation": True,
    }
    if data.blocks:
        config |= {"shuffle": "batches", "maxi-batch": data.blocks.maxi_batch}
    if not saved and (
        initial := _initial_weights(settings, data, needs_padding(hardware) and not is_builtin)
    ):
        config["pretrained-model"] = initial
    if len(hardware.gpus) == 1:
        config.setdefault("no-nccl", True)  # there is nothing to exchange, and NCCL can fail to start
    config.pop("fp16", None)
    if half := _half_precision(settings, hardware, saved):
        config["fp16"] = True
    config["workspace"] = _workspace(settings, data, hardware, half, saved)
    delay = _optimizer_delay(settings, data, hardware, half, config["workspace"])
    if delay != 1 or "optimizer-delay" in config:
        config["optimizer-delay"] = delay
    return config


def uses_builtin(settings: TrainingSettings, hardware: Hardware, saved: SavedState | None) -> bool:
    """Whether the built-in trainer does a training. A resumed one stays with the trainer that began it."""
    return saved.is_builtin if saved else settings.is_builtin(hardware)


def schedule(settings: TrainingSettings, data: TrainingData) -> Options:
    """The options whose counts follow from the size of the corpus. They are the same on any hardware."""
    words_per_pass = MAX_WORKSPACE_MB / per_word_mb(settings, data.vocabulary_size, half=True)
    fitted_labels = words_per_pass * settings.options.get("optimizer-delay", 1)
    return fit_schedule(settings.options, settings.min_updates, data.size, fitted_labels)


def device_count(hardware: Hardware) -> int:
    """The GPUs, or else the threads, among which Marian divides each batch."""
    return len(hardware.gpus) or hardware.cores


def first_devices(hardware: Hardware, count: int) -> Hardware:
    """The first `count` GPUs of `hardware`, or else that many cores."""
    return Hardware(hardware.cores, hardware.gpus[:count]) if hardware.gpus else Hardware(count)


def needs_padding(hardware: Hardware) -> bool:
    """Whether a model's weights may fail to divide evenly among the devices, on which Marian aborts.

    Marian pads each tensor to 64 numbers, so only a power of two up to 64 is safe with every model.
    """
    return 64 % device_count(hardware) != 0


def _initial_weights(settings: TrainingSettings, data: TrainingData, is_padded: bool) -> str | None:
    if data.parent and not is_padded:
        return str(data.parent.absolute())
    if settings.prime or settings.carry_bias is not None or is_padded:
        return INITIAL_WEIGHTS
    return None


def _half_precision(settings: TrainingSettings, hardware: Hardware, saved: SavedState | None) -> bool:
    """Whether to train in fp16. Marian lays out a checkpoint by its precision, so a resumed one keeps it."""
    if "precision" in settings.options:
        return False
    if not saved:
        return bool(hardware.gpus and settings.options.get("fp16", has_tensor_cores(hardware)))
    if saved.half_precision and not hardware.gpus:
        raise UserError(
            "this training began in fp16 on a GPU, and Marian cannot continue it on the CPU. "
            "Resume it where a GPU is visible, or delete its folder to start it again here."
        )
    return saved.half_precision


def _workspace(
    settings: TrainingSettings, data: TrainingData, hardware: Hardware, half: bool, saved: SavedState | None
) -> int:
    """The megabytes that each device sets aside for activations."""
    if chosen := settings.options.get("workspace"):
        return int(chosen)
    fits = settings.options.get("mini-batch-fit")
    if not hardware.gpus:
        wanted = 2048 if fits else 128  # it grows when needed
        return min(wanted, saved.workspace) if saved and fits else wanted
    wanted = min(MAX_WORKSPACE_MB, min(gpu.memory_mb or gpu.available_mb for gpu in hardware.gpus) // 2)
    if saved and fits:  # Marian finds its place by counting batches, and larger ones would skip too far
        wanted = saved.workspace
    return min(wanted, room_for_workspace(settings, data.vocabulary_size, hardware, half))


def _optimizer_delay(
    settings: TrainingSettings, data: TrainingData, hardware: Hardware, half: bool, workspace: int
) -> float:
    """The passes that each device makes for one update. A recipe's delay counts those of all devices."""
    devices = device_count(hardware)
    passes: float = settings.options.get("optimizer-delay", 1)
    if settings.options.get("mini-batch-fit"):  # the delay multiplies a fitted batch
        return passes / devices
    if hardware.gpus:  # it splits a fixed one, which changes the memory but not the result
        longer_side = max(data.size.source_length, data.size.target_length)
        words = pairs_per_update(settings.options, data.size) * longer_side
        passes = max(passes, words * per_word_mb(settings, data.vocabulary_size, half) / workspace)
    return math.ceil(passes / devices)


def per_word_mb(settings: TrainingSettings, vocabulary_size: int, half: bool) -> float:
    """The activations and their gradients for one position of a training batch."""
    width, hidden, encoders, decoders = settings.dimensions
    numbers = (encoders + decoders) * (28 * width + 3 * hidden) + 3 * vocabulary_size
    return numbers * (2 if half else 4) / MB


def room_for_workspace(
    settings: TrainingSettings, vocabulary_size: int, hardware: Hardware, half: bool
) -> int:
    """The memory that a training's weights leave on each card. Raise if that is too little to train in."""
    parameters = settings.parameters(vocabulary_size)
    taken = PROCESS_MB + parameters * _BYTES_PER_WEIGHT / MB
    if settings.beside_decoder:
        taken += PROCESS_MB + DECODER_WORKSPACE_MB + 4 * parameters / MB
    least = _LEAST_PAIRS * settings.options["max-length"] * per_word_mb(settings, vocabulary_size, half)
    if taken + least > free_mb(hardware):
        card = min(hardware.gpus, key=lambda gpu: gpu.available_mb)
        without_windows = ", remove `windows`" if settings.beside_decoder else ""
        raise UserError(
            f"the training needs about {taken + least:,.0f} MB of GPU memory, but the {card.name} has "
            f"{card.available_mb:,} MB free. Choose a smaller `arch`{without_windows} or free the card. "
            "To overrule this estimate, set Marian's `workspace`."
        )
    return int(free_mb(hardware) - taken)
