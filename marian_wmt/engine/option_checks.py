"""Refuse, before anything runs, the training options that Marian would reject or get wrong."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.engine import highway
from marian_wmt.engine.ct2_conversion import obstacle
from marian_wmt.engine.marian import EngineError, Marian
from marian_wmt.engine.training_options import MIN_UPDATES, PRIME, for_marian, limits
from marian_wmt.engine.weights import is_pre_norm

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
    if options["dim-emb"] < 8 or options["dim-emb"] % (2 * options["transformer-heads"]):
        raise UserError(
            "`prime` needs a `dim-emb` from 8 up that twice the heads divide. Change one of them."
        )
    if found := obstacle({**options, "right-left": False}):
        raise UserError(f"`prime` is for plain Transformers, not for `{found}`. Set `prime` to false.")


def have_marian_check(marian: Marian, options: Mapping[str, Any]) -> None:
    """Let Marian parse `options`, so that a misspelt one fails now and not hours into a run.

    It checks only names and types, so it is asked only when one of those is new.
    """
    options = {name: value for name, value in for_marian(options).items() if name != "after"}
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
