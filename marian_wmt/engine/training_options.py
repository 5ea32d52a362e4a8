"""The complete config of a training."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine import highway
from marian_wmt.engine.marian import Options, device_options

MODEL = "model.npz"
PRIME, MIN_UPDATES = "prime", "min-updates"
_OURS = (PRIME, MIN_UPDATES, highway.OPTION)
"""Options that stand among Marian's, and that it never sees."""
SHUFFLED_IN_MEMORY = 5_000_000
"""Marian shuffles in memory. A larger corpus comes shuffled, and only its batches are shuffled again."""

DEFAULTS: Options = {
    "type": "transformer",
    "transformer-ffn-activation": "relu",
    "tied-embeddings-all": True,
    "cost-type": "ce-mean-words",
    "label-smoothing": 0.1,
    "optimizer-params": [0.9, 0.98, 1e-9],
    "clip-norm": 0,
    "sync-sgd": True,  # without it, several threads or GPUs train asynchronously and unrepeatably
    "max-length": 150,
    "valid-metrics": ["ce-mean-words", "bleu"],
    "valid-mini-batch": 32,
    "beam-size": 1,
    "early-stopping": 0,
    "seed": 1,
}

_LIMIT = re.compile(r"(\d+(?:\.\d+)?)([kmg]?)([eut]?)", re.IGNORECASE)


@dataclass(frozen=True)
class TrainingFiles:
    """Source and target files of pieces, with no pair empty or over `max-length`."""

    train: tuple[Path, Path]
    dev: tuple[Path, Path]
    vocabularies: tuple[Path, Path]
    pairs: int
    start_from: Path | None = None


def complete(options: Mapping[str, Any], files: TrainingFiles, hardware: Hardware) -> Options:
    """Add the files and devices to `options`. Marian reloads what a config omits from the previous run."""
    config = {
        "shuffle": "data" if files.pairs <= SHUFFLED_IN_MEMORY else "batches",
        "shuffle-in-ram": True,  # its temporary files are cut short without a word when the disk fills
        "workspace": _workspace(options, hardware),
        **device_options(hardware),
        **for_marian(options),
        "model": MODEL,
        "train-sets": [str(path.absolute()) for path in files.train],
        "valid-sets": [str(path.absolute()) for path in files.dev],
        "vocabs": [str(path.absolute()) for path in files.vocabularies],
        "no-spm-encode": True,
        "valid-max-length": options["max-length"],
        "data-threads": min(hardware.cores, 8) if hardware.gpus else 1,
        "overwrite-checkpoint": False,  # each save is a whole set under its own name, safe to resume from
        "quiet-translation": True,
    }
    if highway.OPTION in options:
        config["pretrained-model"] = highway.BIASES
    if files.start_from:
        config["pretrained-model"] = str(files.start_from.absolute())
    if options.get("mini-batch-fit"):  # a fixed batch is split among devices; a fitted one is multiplied
        config["optimizer-delay"] = options.get("optimizer-delay", 1) / _devices(hardware)
    if not hardware.gpus:
        config.pop("fp16", None)
    return config


def for_marian(options: Mapping[str, Any]) -> Options:
    return {name: value for name, value in options.items() if name not in _OURS}


def _devices(hardware: Hardware) -> int:
    return len(hardware.gpus) or hardware.cores


def _workspace(options: Mapping[str, Any], hardware: Hardware) -> int:
    """Megabytes for each device. With `mini-batch-fit` this sets the batch, so large cards are capped."""
    if hardware.gpus:
        return min(10_000, min(gpu.memory_mb for gpu in hardware.gpus) // 2)
    return 2048 if options.get("mini-batch-fit") else 128


def limits(after: object) -> dict[str, float]:
    """Read `after`, such as `10e,5000u`, as counts of epochs (e), updates (u) and target labels (t)."""
    found = {}
    for part in str(after).split(","):
        if not (limit := _LIMIT.fullmatch(part)):
            raise UserError(f"`after: {after}` is not a limit. Write it like 5000u, 10e or 10e,5000u.")
        if count := float(limit[1]) * 1000 ** " kmg".index(limit[2].lower() or " "):
            found[limit[3].lower() or "u"] = count
    return found


def shape(options: Mapping[str, Any]) -> Options:
    """The options that decide which tensors a model has and how it uses them."""
    stems = ("type", "dim-", "enc-", "dec-", "tied-", "transformer-")
    return {
        name: value for name, value in options.items() if name.startswith(stems) and "dropout" not in name
    }


def parameters(options: Mapping[str, Any], pieces: int) -> int:
    """About how many weights a Transformer has, leaving out its biases."""
    sizes = {"dim-emb": 512, "transformer-dim-ffn": 2048, "enc-depth": 1, "dec-depth": 1}
    width, hidden, encoders, decoders = (
        value if isinstance(value := options.get(name), int) else default for name, default in sizes.items()
    )
    embeddings = 1 if options.get("tied-embeddings-all") else 2 if options.get("tied-embeddings") else 3
    attention, feed_forward = 4 * width * width, 2 * width * hidden
    layers = encoders * (attention + feed_forward) + decoders * (2 * attention + feed_forward)
    return embeddings * pieces * width + layers
