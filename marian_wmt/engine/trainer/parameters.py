"""The tensors of a Transformer, under Marian's names and in Marian's shapes."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from marian_wmt.core.arrays import Floats32
from marian_wmt.core.errors import UserError
from marian_wmt.engine.builtin.structs import hidden_width

Parameters = dict[str, Floats32]
OUTPUT_BIAS = "decoder_ff_logit_out_b"


def embedding_names(options: Mapping[str, Any]) -> tuple[str, str]:
    """Name the source's and the target's embeddings. The target's are also the output layer."""
    return ("Wemb", "Wemb") if options.get("tied-embeddings-all") else ("encoder_Wemb", "decoder_Wemb")


def initial_parameters(options: Mapping[str, Any], given: Mapping[str, Floats32]) -> Parameters:
    """Take the tensors that are `given`, and initialise the others as Marian does."""
    rng, parameters = np.random.default_rng(options["seed"]), {}
    for name, shape in _shapes(options):
        tensor: np.typing.NDArray[Any]
        if name in given:
            tensor = given[name]
        elif shape[0] == 1:
            tensor = np.full(shape, name.endswith("_scale"))
        else:
            fan = shape[1] if name.endswith("Wemb") else sum(shape) / 2
            tensor = rng.uniform(-1, 1, shape) * math.sqrt(3 / fan)
        if tensor.shape != shape:
            raise UserError(f"the initial {name} has the shape {tensor.shape}, not {shape}. Check `init`.")
        parameters[name] = np.array(tensor, np.float32, order="C")
    return parameters


def _shapes(options: Mapping[str, Any]) -> Iterator[tuple[str, tuple[int, int]]]:
    width, sizes = options["dim-emb"], options["dim-vocabs"]
    for name, size in zip(embedding_names(options), sizes, strict=True):
        yield name, (size, width)
    yield OUTPUT_BIAS, (1, sizes[1])
    for side, attentions in (("encoder", ["self"]), ("decoder", ["self", "context"])):
        hidden = hidden_width(options, side)
        for layer in range(1, options[f"{side[:3]}-depth"] + 1):
            name = f"{side}_l{layer}"
            for kind in attentions:
                for part in "qkvo":
                    yield f"{name}_{kind}_W{part}", (width, width)
                    yield f"{name}_{kind}_b{part}", (1, width)
            for number, shape in ((1, (width, hidden)), (2, (hidden, width))):
                yield f"{name}_ffn_W{number}", shape
                yield f"{name}_ffn_b{number}", (1, shape[1])
            for norm in (*(f"{kind}_Wo" for kind in attentions), "ffn_ffn"):
                yield f"{name}_{norm}_ln_scale", (1, width)
                yield f"{name}_{norm}_ln_bias", (1, width)
