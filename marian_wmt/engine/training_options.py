"""The complete config of a training, and the options that a recipe may not set."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine import highway
from marian_wmt.engine.ct2_conversion import obstacle
from marian_wmt.engine.marian import EngineError, Marian, Options, device_options
from marian_wmt.engine.weights import is_pre_norm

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

_MANAGED = {
    "the recipe's steps name the files": "model train-sets valid-sets vocabs dim-vocabs pretrained-model tsv "
    "tsv-fields no-spm-encode config relative-paths max-length-crop",
    "devices are shared out when the step starts": "devices num-devices cpu-threads",
    "resuming depends on it": "overwrite overwrite-checkpoint no-reload no-restore-corpus sigterm",
    "the log is read as it is written": "log log-level quiet quiet-translation dump-config",
    "`arch` takes its place": "task",
    "`after` takes its place": "after-epochs after-batches",
}
_ACCEPTED: dict[Marian, set[tuple[object, ...]]] = defaultdict(set)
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
        **_marians(options),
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


def _marians(options: Mapping[str, Any]) -> Options:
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


def refuse_unsafe(options: Mapping[str, Any]) -> None:
    """Raise for options with which Marian would go wrong without saying so."""
    for reason, names in _MANAGED.items():
        for name in options.keys() & names.split():
            raise UserError(f"Marian's `{name}` cannot be set, because {reason}. Remove it.")
    for name in ("max-length", "optimizer-delay", "seed", "workspace", "mini-batch-words", MIN_UPDATES):
        value = options.get(name, 1)
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise UserError(f"Marian's `{name}` must be a number above 0, not {value!r}.")
    if is_pre_norm(options):
        raise UserError("Marian decodes pre-norm models to garbage. Remove `transformer-preprocess`.")
    if not limits(options.get("after", 0)) and not options["early-stopping"]:
        raise UserError("the training would never end. Set Marian's `after` or `early-stopping`.")
    highway.check(options)
    if options.get(PRIME):
        _refuse_unprimable(options)


def _refuse_unprimable(options: Mapping[str, Any]) -> None:
    """Primed weights are laid out for a plain Transformer of a known shape."""
    for name in ("dim-emb", "enc-depth", "dec-depth", "transformer-heads", "transformer-dim-ffn"):
        if not isinstance(value := options.get(name), int) or value < 1:
            raise UserError(f"`prime` needs the model's `{name}`. Set it, or set `prime` to false.")
    if options["dim-emb"] < max(8, 2 * options["transformer-heads"]):
        raise UserError("`prime` needs a wider model. Raise `dim-emb`, or set `prime` to false.")
    if found := obstacle({**options, "right-left": False}):
        raise UserError(f"`prime` is for plain Transformers, not for `{found}`. Set `prime` to false.")


def have_marian_check(marian: Marian, options: Mapping[str, Any]) -> None:
    """Let Marian parse `options`, so that a misspelt one fails now and not hours into a run.

    It checks only names and types, so it is asked only when one of those is new.
    """
    options = {name: value for name, value in _marians(options).items() if name != "after"}
    kinds = {(name, *map(type, v if isinstance(v, list) else [v])) for name, v in options.items()}
    if kinds <= _ACCEPTED[marian]:
        return
    arguments = []  # Marian checks the types of arguments at once, but of a config only when it needs them
    for name, value in options.items():
        if isinstance(value, list):
            arguments += [f"--{name}", *map(str, value)]
        elif value != "":
            arguments.append(f"--{name}={str(value).lower() if isinstance(value, bool) else value}")
    try:
        config = marian.ask("train", "--dump-config", "full", *arguments)
    except EngineError:
        _refuse_unknown(options, marian.ask("train", "--dump-config", "full"))
        raise
    if options.keys() - _names(config):  # such as `version`, which prints no config
        _refuse_unknown(options, marian.ask("train", "--dump-config", "full"))
    _ACCEPTED[marian] |= kinds


def _names(config: str) -> set[str]:
    return {*re.findall(r"^([\w-]+):", config, re.MULTILINE), "fp16"}


def _refuse_unknown(options: Mapping[str, Any], config: str) -> None:
    known = _names(config)
    for name in sorted(options.keys() - known):
        raise UserError(f"Marian has no training option `{name}`. {suggest(name, known)}")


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
