"""A training's settings: read and checked before anything runs, and fitted to the size of its corpus."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.marian.process import EngineError, Marian, Options
from marian_wmt.engine.trainer import support
from marian_wmt.engine.weights import is_pre_norm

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

_RESERVED = {
    "the recipe's steps name the files": "model train-sets valid-sets vocabs dim-vocabs pretrained-model tsv "
    "tsv-fields no-spm-encode config relative-paths max-length-crop",
    "devices are shared out when the step starts": "devices num-devices cpu-threads",
    "resuming depends on it": "overwrite overwrite-checkpoint no-reload no-restore-corpus sigterm",
    "the log is read as it is written": "log log-level quiet quiet-translation dump-config",
    "`arch` takes its place": "task",
    "`after` takes its place": "after-epochs after-batches",
}
"""The options that a recipe may not set, by the reason."""
_POSITIVE = ("max-length", "optimizer-delay", "seed", "workspace", "mini-batch-words", "min-updates")
_DIMENSIONS = {"dim-emb": 512, "transformer-dim-ffn": 2048, "enc-depth": 1, "dec-depth": 1}
"""A Transformer's size, with Marian's defaults."""
_accepted: dict[Marian, set[tuple[object, ...]]] = defaultdict(set)
_LIMIT = re.compile(r"(\d+(?:\.\d+)?)([kmg]?)([eut]?)", re.IGNORECASE)
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_SHARE = re.compile(r"(\d+(?:\.\d+)?) ?%")
_TAKE_LABELS = ("lr-warmup", "lr-decay-inv-sqrt", "disp-freq", "save-freq", "valid-freq")
"""The options that Marian can count in target labels as well as in updates."""
_TAKE_SHARES = (*_TAKE_LABELS, "lr-decay-start", "lr-decay-freq")
_LISTS = ("lr-decay-inv-sqrt", "lr-decay-start")


@dataclass(frozen=True)
class TrainingSettings:
    """Marian's options for a training, and the settings that Marian has no option for."""

    options: Options
    prime: bool | Literal["spelling"] = False
    """Whether the initial weights are computed from the training data, and whether also from spelling."""
    min_updates: int | None = None
    """On a small corpus, training continues past the epoch limit until it has made this many updates."""
    carry_bias: float | None = None
    """The initial bias of every Highway gate."""
    trainer: str = "marian"
    """`marian`, `builtin`, or `auto`, which takes the built-in trainer where it can and there is no GPU."""
    beside_decoder: bool = False
    """Whether checkpoints are decoded on the same devices while the training runs."""

    @classmethod
    def parse(cls, written: Mapping[str, Any]) -> "TrainingSettings":
        """Read a recipe's `arch` and `marian` options, refusing those that Marian would get wrong."""
        options = DEFAULTS | dict(written)
        _check_options(options)
        prime, least, bias = (options.pop(name, None) for name in ("prime", "min-updates", "carry-bias"))
        trainer = options.pop("trainer", "marian")
        _check_trainer(options, trainer)
        if bias is not None:
            _check_highway(options, bias)
        if prime:
            _check_priming(options, prime)
        return cls(options, prime or False, least and math.ceil(least), bias, trainer)

    @property
    def allows_builtin(self) -> bool:
        """Whether the built-in trainer may do this training, and can."""
        return self.trainer != "marian" and not support.unsupported(self.options)

    def is_builtin(self, hardware: Hardware) -> bool:
        """Whether the built-in trainer begins this training on `hardware`."""
        from marian_wmt.core.kernel_store import AVX2, cpu_level

        if self.trainer == "builtin" and cpu_level() != AVX2:
            raise UserError("the built-in trainer needs a CPU with AVX2. Set `trainer` to auto.")
        is_wanted = self.trainer == "builtin" or not hardware.gpus
        return self.allows_builtin and is_wanted and cpu_level() == AVX2

    def with_options(self, options: Mapping[str, Any]) -> "TrainingSettings":
        """The same settings with some of Marian's options changed."""
        return replace(self, options=self.options | dict(options))

    @property
    def shape(self) -> Options:
        """The options that decide which tensors a model has and how it uses them."""
        stems = ("type", "dim-", "enc-", "dec-", "tied-", "transformer-")
        return {
            name: value
            for name, value in self.options.items()
            if name.startswith(stems) and "dropout" not in name
        }

    @property
    def dimensions(self) -> list[int]:
        """The model's width, its feed-forward size, and its numbers of encoder and decoder layers."""
        given = {name: value for name, value in self.options.items() if isinstance(value, int)}
        return [given.get(name, default) for name, default in _DIMENSIONS.items()]

    def parameters(self, vocabulary_size: int) -> int:
        """Estimate the model's number of weights, leaving out the biases."""
        width, hidden, encoders, decoders = self.dimensions
        embeddings = 2 if self.options.get("tied-embeddings") else 3
        if self.options.get("tied-embeddings-all"):
            embeddings = 1
        attention, feed_forward = 4 * width * width, 2 * width * hidden
        layers = encoders * (attention + feed_forward) + decoders * (2 * attention + feed_forward)
        return embeddings * vocabulary_size * width + layers


def _check_options(options: Options) -> None:
    for reason, names in _RESERVED.items():
        if reserved := options.keys() & names.split():
            raise UserError(f"Marian's `{min(reserved)}` cannot be set, because {reason}. Remove it.")
    for name in _POSITIVE:
        value = options.get(name, 1)
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise UserError(f"Marian's `{name}` must be a number above 0, not {value!r}.")
    if is_pre_norm(options):
        raise UserError("Marian decodes pre-norm models to garbage. Remove `transformer-preprocess`.")
    if not limits(options.get("after", 0)) and not options["early-stopping"]:
        raise UserError("the training would never end. Set Marian's `after` or `early-stopping`.")


def _check_trainer(options: Options, trainer: object) -> None:
    if trainer not in ("auto", "builtin", "marian"):
        raise UserError(f"`trainer` must be auto, builtin or marian, not {trainer!r}.")
    if trainer == "builtin" and (found := support.unsupported(options)):
        raise UserError(f"the built-in trainer does not support {found}. Set `trainer` to auto or marian.")


def _check_highway(options: Options, bias: object) -> None:
    if not isinstance(bias, int | float):
        raise UserError(f"`carry-bias` must be a number such as -2, not {bias!r}.")
    if "h" not in str(options.get("transformer-postprocess", "")):
        raise UserError("`carry-bias` needs Highway gates. Set `transformer-postprocess: dh`, or remove it.")
    for name in ("dim-emb", "enc-depth", "dec-depth"):
        if not isinstance(options.get(name), int):
            raise UserError(f"`carry-bias` needs the model's `{name}`. Set it.")


def _check_priming(options: Options, prime: object) -> None:
    if prime not in (True, "spelling"):
        raise UserError(f"`prime` must be true, false or spelling, not {prime!r}.")
    for name in (*_DIMENSIONS, "transformer-heads"):
        if not isinstance(value := options.get(name), int) or value < 1:
            raise UserError(f"`prime` needs the model's `{name}`. Set it, or set `prime` to false.")
    if options["dim-emb"] < 8 or options["dim-emb"] % (2 * options["transformer-heads"]):
        raise UserError(
            "`prime` needs a `dim-emb` of at least 8 that is a multiple of twice the number of heads. "
            "Change one of them."
        )
    ungated = {"transformer-postprocess": "dan"} if options.get("transformer-postprocess") == "dh" else {}
    if found := unsupported_option(options | ungated | {"right-left": False}):
        raise UserError(
            f"`prime` is for plain and Highway Transformers, not for `{found}`. Set `prime` to false."
        )


def check_with_marian(marian: Marian, options: Mapping[str, Any]) -> None:
    """Let Marian parse `options`, so that a misspelt one fails now and not hours into a run.

    Marian checks only names and types, so it is started only when one of those is new.
    """
    options = {name: value for name, value in options.items() if name != "after"}
    kinds = {(name, *map(type, v if isinstance(v, list) else [v])) for name, v in options.items()}
    if kinds <= _accepted[marian]:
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
        _refuse_unknown(marian, options)
        raise
    if options.keys() - _option_names(config):  # such as `version`, which prints no config
        _refuse_unknown(marian, options)
    _accepted[marian] |= kinds


def _option_names(config: str) -> set[str]:
    return {*re.findall(r"^([\w-]+):", config, re.MULTILINE), "fp16"}


def _refuse_unknown(marian: Marian, options: Mapping[str, Any]) -> None:
    known = _option_names(marian.ask("train", "--dump-config", "full"))
    if name := min(options.keys() - known, default=None):
        raise UserError(f"Marian has no training option `{name}`. {suggest(name, known)}")


class CorpusSize(NamedTuple):
    """A number of pairs, and their mean lengths in pieces with the end mark. The defaults suit news."""

    pairs: int
    source_length: float = 20
    target_length: float = 20


def limits(after: object) -> dict[str, float]:
    """Read `after`, such as `10e,5000u`, as counts of epochs (e), updates (u) and target labels (t)."""
    found = {}
    for part in str(after).split(","):
        if not (limit := _LIMIT.fullmatch(part)):
            raise UserError(f"`after: {after}` is not a limit. Write it like 5000u, 10e or 10e,5000u.")
        if count := float(limit[1]) * _MULTIPLES[limit[2].lower()]:
            found[limit[3].lower() or "u"] = count
    return found


def pairs_per_update(options: Mapping[str, Any], size: CorpusSize) -> float:
    """The mean number of pairs in a batch of fixed size."""
    if words := options.get("mini-batch-words"):
        return float(words / size.source_length + 0.5)  # a batch ends with the pair that passes the limit
    return float(options.get("mini-batch", 64))


def fit_schedule(
    options: Mapping[str, Any], min_updates: int | None, size: CorpusSize, fitted_labels: float
) -> dict[str, Any]:
    """Return `after` as one count, and each option that is written as `N%` as that share of it.

    With `mini-batch-fit`, an update has about `fitted_labels` target labels, but the card decides. So where
    the epochs end such a training, the counts are in labels, which are the same on any card.
    """
    shares = {name: share for name, value in options.items() if (share := _share(name, value)) is not None}
    if not shares and not min_updates:
        return {}
    if not (ends := limits(options.get("after", 0))):
        raise UserError("shares such as 10% and `min-updates` need a known length. Set Marian's `after`.")
    fits = options.get("mini-batch-fit")
    labels = fitted_labels if fits else pairs_per_update(options, size) * size.target_length
    updates_per_unit = {"u": 1, "t": 1 / labels, "e": max(size.pairs, 1) * size.target_length / labels}
    lengths = {unit: math.ceil(round(count * updates_per_unit[unit], 6)) for unit, count in ends.items()}
    if "e" in lengths:
        lengths["e"] = max(lengths["e"], min_updates or 1)
    updates = min(lengths.values())
    in_labels = fits and updates != lengths.get("u")
    fitted: dict[str, Any] = {"after": f"{round(updates * labels)}t" if in_labels else f"{updates}u"}
    if fits and not in_labels:
        fitted["after"] = options["after"]  # on a card that takes larger batches, the epochs may end first
    for name, share in shares.items():
        count: int | str = max(1, round(share * updates))
        if in_labels and name in _TAKE_LABELS:
            count = f"{round(max(1, share * updates) * labels)}t"
        fitted[name] = [count] if name in _LISTS else count
    return fitted


def _share(name: str, value: object) -> float | None:
    alone = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not (percent := _SHARE.fullmatch(str(alone))):
        return None
    if name not in _TAKE_SHARES:
        raise UserError(f"`{name}` does not count updates, so it cannot be {alone}. Give it a number.")
    return float(percent[1]) / 100
