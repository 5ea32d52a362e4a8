"""Which trainings the built-in trainer can do. Planning imports this, so it needs no NumPy."""

from collections.abc import Mapping
from typing import Any

from marian_wmt.engine.builtin.structs import LANES, hidden_width

WORDS_PER_THREAD = 150
"""A thread's least share of a batch. With less, adding up the gradients takes longer than computing them."""
METRICS = ("ce-mean-words", "bleu", "chrf")
_FOLLOWED = (
    "dim-emb enc-depth dec-depth transformer-heads transformer-dim-ffn transformer-decoder-dim-ffn "
    "tied-embeddings tied-embeddings-all transformer-dropout label-smoothing learn-rate lr-warmup after "
    "mini-batch-words max-length seed shuffle disp-freq save-freq valid-freq valid-metrics early-stopping "
    "early-stopping-on"
)
_MARIAN_ONLY = (
    "optimizer-params lr-decay-inv-sqrt optimizer-delay mini-batch maxi-batch valid-mini-batch workspace fp16"
)
"""These tune Marian's optimiser, batches and memory. They serve when the same training runs on a GPU."""
_FIXED = {
    "type": "transformer",
    "transformer-ffn-activation": "relu",
    "cost-type": "ce-mean-words",
    "clip-norm": 0,
    "sync-sgd": True,
    "beam-size": 1,
}


def most_threads(options: Mapping[str, Any]) -> int:
    """The most threads among which a batch is worth dividing."""
    return max(1, int(options["mini-batch-words"]) // WORDS_PER_THREAD)


def unsupported(options: Mapping[str, Any]) -> str | None:
    """Name what keeps the built-in trainer from a training with these options of Marian's, if anything."""
    known = {*_FOLLOWED.split(), *_MARIAN_ONLY.split()}
    for name, value in options.items():
        if name not in known and value != _FIXED.get(name, ...):
            return f"`{name}: {value}`"
    for name in ("dim-emb", "enc-depth", "dec-depth", "transformer-heads", "mini-batch-words", "learn-rate"):
        if not isinstance(options.get(name), int | float) or options[name] <= 0:
            return f"a training without `{name}`"
    widths = [hidden_width(options, side) for side in ("encoder", "decoder")]
    if options["dim-emb"] % (LANES * options["transformer-heads"]) or any(
        n % options["dim-emb"] for n in widths
    ):
        return f"heads whose width is no multiple of {LANES}, or feed-forward layers no multiple of `dim-emb`"
    if not (options.get("tied-embeddings") or options.get("tied-embeddings-all")):
        return "an output layer that is not tied to the embeddings"
    if others := set(options["valid-metrics"]) - set(METRICS):
        return f"the metric `{min(others)}`"
    if options.get("early-stopping-on", "first") not in ("first", "all", "any"):
        return f"`early-stopping-on: {options['early-stopping-on']}`"
    return None if options.get("after") else "a training without `after`"
