"""A Transformer in memory, on its way from one library's files to another's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from marian_wmt.core.arrays import Floats32
from marian_wmt.engine.decoding import UNKNOWN
from marian_wmt.engine.weights import SINUSOIDS, architecture, position_encodings, save_weights, tensors
from marian_wmt.model.config import DefaultSearch
from marian_wmt.model.ensemble import transformer_shapes
from marian_wmt.model.record import ModelRecord

SOURCE, TARGET = "encoder_Wemb", "decoder_Wemb"
OUTPUT, OUTPUT_BIAS = "decoder_ff_logit_out_Wt", "decoder_ff_logit_out_b"
_UNTIED = dict.fromkeys(("tied-embeddings", "tied-embeddings-src", "tied-embeddings-all"), False)
_NEVER = -100
"""The output bias of a token that the model must not write."""


class Unconvertible(Exception):
    """A sound model that Marian's Transformer cannot hold. The message says what it has."""


@dataclass
class PortableModel:
    """A Transformer's options and tensors under Marian's names, with the tokens that its rows stand for.

    The two embeddings, the output layer and its bias are always there by name, even if they are tied.
    """

    options: dict[str, Any]
    tensors: dict[str, Floats32]
    tokens: tuple[Sequence[str], Sequence[str]]

    @classmethod
    def load(cls, checkpoint: Path, tokens: tuple[Sequence[str], Sequence[str]]) -> "PortableModel":
        """Read a Marian `.npz`."""
        named = {name: np.atleast_2d(tensor).astype("float32") for name, tensor in tensors(checkpoint)}
        if "Wemb" in named:
            named[SOURCE] = named[TARGET] = named.pop("Wemb")
        if "decoder_ff_logit_out_W" in named:  # older Marians stored it transposed
            named[OUTPUT] = named.pop("decoder_ff_logit_out_W").T
        named.setdefault(OUTPUT, named[TARGET])
        named.setdefault(OUTPUT_BIAS, np.zeros((1, len(tokens[1])), "float32"))
        return cls(architecture(checkpoint), named, tokens)

    def save(self, path: Path) -> None:
        """Write a Marian `.npz`, in which equal embeddings are tied."""
        named, shared, tied = dict(self.tensors), self.shares_embeddings, self.ties_output
        if tied:
            del named[OUTPUT]
        if shared:
            del named[SOURCE]
            named["Wemb"] = named.pop(TARGET)
        options = {
            "dim-vocabs": [len(side) for side in self.tokens],
            "output-omit-bias": False,
            "tied-embeddings": tied and not shared,
            "tied-embeddings-src": shared and not tied,
            "tied-embeddings-all": shared and tied,
        }
        save_weights(path, self.options | options, named)

    @property
    def shares_embeddings(self) -> bool:
        """Whether both sides have one vocabulary and one embedding matrix."""
        same_tokens = list(self.tokens[0]) == list(self.tokens[1])
        return same_tokens and np.array_equal(self.tensors[SOURCE], self.tensors[TARGET])

    @property
    def ties_output(self) -> bool:
        """Whether the output layer is the target's embedding matrix."""
        return np.array_equal(self.tensors[TARGET], self.tensors[OUTPUT])

    def check(self) -> None:
        """Raise a `ValueError` unless every tensor has the shape that the options give it, and is finite."""
        sizes = len(self.tokens[0]), len(self.tokens[1])
        for name, shape in transformer_shapes(self.options | _UNTIED, *sizes).items():
            if (found := self.tensors[name].shape) != shape:
                raise ValueError(f"the tensor for {name} has the shape {found}, not {shape}")
            if not np.isfinite(self.tensors[name]).all():
                raise ValueError(f"the weights for {name} are not numbers")

    def renumbered(
        self, source: Sequence[str], target: Sequence[str], aliases: Mapping[str, str] | None = None
    ) -> "PortableModel":
        """The same model for other lists of tokens. A new token is read as unknown, and never written.

        `aliases` gives the tokens that some of the new ones are to be read as.
        """
        aliases = aliases or {}
        ids = [{token: index for index, token in enumerate(side)} for side in self.tokens]
        source_rows, target_rows = (
            [known.get(aliases.get(token, token), known[UNKNOWN]) for token in side]
            for known, side in zip(ids, (source, target), strict=True)
        )
        rows = {SOURCE: source_rows, TARGET: target_rows, OUTPUT: target_rows}
        named = self.tensors | {name: self.tensors[name][kept] for name, kept in rows.items()}
        written = [token in ids[1] for token in target]
        named[OUTPUT_BIAS] = np.where(written, self.tensors[OUTPUT_BIAS][:, target_rows], _NEVER)
        return replace(self, tensors=named, tokens=(source, target))

    def ban(self, rows: Sequence[int]) -> None:
        """Keep the model from writing the target tokens in these rows."""
        self.tensors[OUTPUT_BIAS] = self.tensors[OUTPUT_BIAS].copy()
        self.tensors[OUTPUT_BIAS][0, rows] = _NEVER

    def undo_embedding_scale(self) -> None:
        """Make up for Marian's multiplying embeddings by the root of their width, which this model did not.

        The output layer shrinks too, so as to stay tied, and the last layer norm grows to match.
        """
        root, last = math.sqrt(self.options["dim-emb"]), f"decoder_l{self.options['dec-depth']}_ffn_ffn_ln"
        self.tensors |= {name: self.tensors[name] / root for name in (SOURCE, TARGET, OUTPUT)}
        self.tensors |= {name: self.tensors[name] * root for name in (f"{last}_scale", f"{last}_bias")}

    def start_from(self, row: int) -> None:
        """Make Marian's decoder, which starts from zeros, start as if from this row of the embeddings.

        The row is subtracted from every embedding, and comes back through the biases of the first layer's
        attention and residual. A tied output layer moves too, which shifts all logits alike.
        """
        named, start = self.tensors, self.tensors[TARGET][row]
        moved = [TARGET, *[SOURCE] * self.shares_embeddings, *[OUTPUT] * self.ties_output]
        named |= {name: named[name] - start for name in moved}
        constant = start * math.sqrt(len(start))
        for side in ("encoder", "decoder") if SOURCE in moved else ("decoder",):
            for part in "qkvo":
                shift = constant if part == "o" else constant @ named[f"{side}_l1_self_W{part}"]
                named[f"{side}_l1_self_b{part}"] = named[f"{side}_l1_self_b{part}"] + shift

    def take_positions(self, tables: Sequence[Floats32]) -> None:
        """Recognise the positional encodings that came with the weights as Marian's or transformers'."""
        for kind in (None, "transformers"):
            width = self.options["dim-emb"]
            if all(
                abs(table - position_encodings(width, len(table), kind)).max() < 0.005 for table in tables
            ):
                self.options |= {SINUSOIDS: kind} if kind else {}
                return
        raise Unconvertible("learnt positional embeddings")


class ImportedModel(NamedTuple):
    """What a reader finds in another library's folder."""

    network: PortableModel
    search: DefaultSearch
    record: ModelRecord


def transformer_options(
    width: int,
    depths: Sequence[int],
    hidden: Sequence[int],
    heads: Sequence[int],
    activation: str,
    pre_norm: bool = False,
) -> dict[str, Any]:
    """Give Marian's options for a plain Transformer. Each sequence is of the encoder and the decoder."""
    if heads[0] != heads[1]:
        raise Unconvertible(f"{heads[0]} attention heads in its encoder and {heads[1]} in its decoder")
    if width % 2:
        raise Unconvertible(f"the odd width {width}")
    if width % heads[0]:
        raise ValueError(f"{heads[0]} heads do not divide the width {width}")
    return {
        "type": "transformer",
        "dim-emb": width,
        "enc-depth": depths[0],
        "dec-depth": depths[1],
        "transformer-dim-ffn": hidden[0],
        "transformer-decoder-dim-ffn": 0 if hidden[0] == hidden[1] else hidden[1],
        "transformer-heads": heads[0],
        "transformer-ffn-activation": activation,
        "transformer-preprocess": "n" if pre_norm else "",
        "transformer-postprocess": "da" if pre_norm else "dan",
        "transformer-postprocess-emb": "d",
        "transformer-postprocess-top": "",
    }


def sublayers(options: Mapping[str, Any]) -> Iterator[tuple[str, int, str]]:
    """Yield the side, the layer's index and Marian's name of each attention and feed-forward block."""
    for side, kinds in (("encoder", ("self", "ffn")), ("decoder", ("self", "context", "ffn"))):
        for layer in range(options[f"{side[:3]}-depth"]):
            for kind in kinds:
                yield side, layer, kind
