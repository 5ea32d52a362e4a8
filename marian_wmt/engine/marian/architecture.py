"""The options of Marian that fix a model's architecture, which a training from that model must repeat."""

from collections.abc import Mapping
from typing import Any

_ALWAYS_NAMED: dict[str, Any] = {
    "type": "amun",
    "dim-emb": 512,
    "enc-depth": 1,
    "dec-depth": 1,
    "transformer-dim-ffn": 2048,
    "transformer-heads": 8,
    "transformer-ffn-activation": "swish",
    "tied-embeddings": False,
    "tied-embeddings-all": False,
}
"""Our defaults for these are not Marian's, or our estimates need them."""
_MARIAN_DEFAULTS: dict[str, Any] = _ALWAYS_NAMED | {
    "tied-embeddings-src": False,
    "right-left": False,
    "output-omit-bias": False,
    "transformer-aan-activation": "swish",
    "transformer-aan-depth": 2,
    "transformer-aan-nogate": False,
    "transformer-decoder-autoreg": "self-attention",
    "transformer-decoder-dim-ffn": 0,
    "transformer-decoder-ffn-depth": 0,
    "transformer-dim-aan": 2048,
    "transformer-disable-position-embeddings": False,
    "transformer-ffn-depth": 2,
    "transformer-no-affine": False,
    "transformer-no-bias": False,
    "transformer-no-projection": False,
    "transformer-postprocess": "dan",
    "transformer-postprocess-emb": "d",
    "transformer-postprocess-top": "",
    "transformer-preprocess": "",
    "transformer-rnn-projection": False,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
    "dim-rnn": 1024,
    "enc-type": "bidirectional",
    "enc-cell": "gru",
    "enc-cell-depth": 1,
    "dec-cell": "gru",
    "dec-cell-base-depth": 2,
    "dec-cell-high-depth": 1,
    "layer-normalization": False,
    "skip": False,
}


def complete_shape(options: Mapping[str, Any]) -> dict[str, Any]:
    """Give every option of the architecture, with Marian's default where `options` lacks it."""
    return {name: options.get(name, default) for name, default in _MARIAN_DEFAULTS.items()}


def shape_of(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Pick from the settings in a model's file those that a training needs to build the same model."""
    values = complete_shape(stored)
    return {name: v for name, v in values.items() if name in _ALWAYS_NAMED or v != _MARIAN_DEFAULTS[name]}


def differing_option(first: Mapping[str, Any], second: Mapping[str, Any]) -> str | None:
    """Name an option in which two architectures differ. One that is left out has Marian's default."""
    one, other = _MARIAN_DEFAULTS | dict(first), _MARIAN_DEFAULTS | dict(second)
    return next((name for name in one | other if one.get(name) != other.get(name)), None)
