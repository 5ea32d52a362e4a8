"""Convert a Marian Transformer into the built-in engine's two files: its tensors, and their layout.

The layout is the model's `structs.Transformer` in JSON, with each pointer as an offset into the tensors.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Floats32
from marian_wmt.core.errors import UserError
from marian_wmt.engine.builtin import structs
from marian_wmt.engine.builtin.structs import LANES, NEVER, POSITIONS, TILE_COLUMNS, WEIGHT_NORM
from marian_wmt.engine.weights import SINUSOIDS, architecture, position_encodings, tensors

StructValues = dict[str, Any]
_CACHE_LINE = 64
_CHUNK_COLUMNS = 512
"""The columns that are quantised at once, so that this needs little memory."""


def convert(
    model: Path, sizes: Sequence[int], column_ids: Sequence[int], quantize: bool, files: tuple[Path, Path]
) -> None:
    """Write a model's tensors and layout, checking every shape, since the compiled code will not.

    `sizes` are those of the vocabularies. `column_ids` has the id for each output, or -1 for padding.
    """
    with files[0].open("wb") as file:
        try:
            transformer = _Converter(model, quantize, file).transformer(sizes, np.array(column_ids))
        except (KeyError, IndexError, ValueError) as error:
            raise UserError(f"{model} lacks some of its tensors. Copy or download it again.") from error
        files[1].write_text(json.dumps({"size": file.tell(), "transformer": transformer}))


class _Converter:
    """Writes a model's tensors one after another, and describes each part that it has written."""

    def __init__(self, model: Path, quantize: bool, file: IO[bytes]) -> None:
        self._model, self._options, self._quantize, self._file = model, architecture(model), quantize, file
        self._tensors = {name: tensor.astype("float32", copy=False) for name, tensor in tensors(model)}
        self._width, heads = self._options["dim-emb"], self._options["transformer-heads"]
        self._head_width, self._interleaved = self._width // heads, structs.interleaved_heads(heads)
        blocks = np.arange(self._width).reshape(-1, self._interleaved, self._head_width)
        self._head_order = blocks.transpose(0, 2, 1).ravel()

    def transformer(self, sizes: Sequence[int], column_ids: NDArray[np.int64]) -> StructValues:
        named, sides = self._tensors, ("encoder", "decoder")
        names = [f"{side}_Wemb" if f"{side}_Wemb" in named else "Wemb" for side in sides]
        tables = {
            name: named[name].reshape(size, self._width) for name, size in zip(names, sizes, strict=True)
        }
        embeddings = {name: self._write(table) for name, table in tables.items()}
        output = named.get("decoder_ff_logit_out_W", named.get("decoder_ff_logit_out_Wt", named[names[1]]).T)
        bias = named.get("decoder_ff_logit_out_b", np.zeros(output.shape[1], "float32")).ravel()
        padding, output = column_ids < 0, output.reshape(self._width, sizes[1]).T[column_ids].T
        output[:, padding] = 0
        return {
            "width": self._width,
            "head_width": self._head_width,
            "interleaved": self._interleaved,
            "positions": self._write(
                position_encodings(self._width, POSITIONS, self._options.get(SINUSOIDS))
            ),
            **{side: self._stack(side, embeddings[name]) for side, name in zip(sides, names, strict=True)},
            "output": self._linear(output, np.where(padding, np.float32(NEVER), bias[column_ids])),
        }

    def _stack(self, side: str, embeddings: int) -> StructValues:
        sublayers = []
        for index in range(self._options[f"{side[:3]}-depth"]):
            layer, slot = f"{side}_l{index + 1}", 2 * self._width * index
            if side == "encoder":
                sublayers.append(self._attention(f"{layer}_self", structs.ENCODER_ATTENTION, 0))
            else:
                sublayers.append(self._attention(f"{layer}_self", structs.SELF_ATTENTION, slot))
                sublayers.append(self._attention(f"{layer}_context", structs.CROSS_ATTENTION, slot))
            sublayers.append(self._feed_forward(f"{layer}_ffn"))
        return {"embeddings": embeddings, "sublayers": sublayers, "depth": len(sublayers)}

    def _attention(self, scope: str, kind: int, slot: int) -> StructValues:
        """Interleave the heads, and fold the scaling of the dot products into the queries."""
        order, width = self._head_order, self._width
        query, key, value = (
            [tensor[..., order] for tensor in self._affine(scope, part, width, width)] for part in "qkv"
        )
        matrix, bias = self._affine(scope, "o", width, width)
        return self._connection(f"{scope}_Wo") | {
            "kind": kind,
            "slot": slot,
            "inner": self._linear(*(tensor / math.sqrt(self._head_width) for tensor in query)),
            "memory": self._linear(*map(np.hstack, zip(key, value, strict=True))),
            "outer": self._linear(matrix[order], bias),
        }

    def _feed_forward(self, scope: str) -> StructValues:
        hidden = structs.hidden_width(self._options, scope.partition("_")[0])
        return self._connection(f"{scope}_ffn") | {
            "kind": structs.RELU
            if self._options.get("transformer-ffn-activation") == "relu"
            else structs.SWISH,
            "inner": self._linear(*self._affine(scope, "1", self._width, hidden)),
            "outer": self._linear(*self._affine(scope, "2", hidden, self._width)),
        }

    def _connection(self, scope: str) -> StructValues:
        """Write the Highway gate and the layer normalisation that follow a sublayer, if it has them."""
        steps, layout = self._options.get("transformer-postprocess", "dan"), StructValues()
        if "h" in steps:
            layout["gate"] = self._linear(*self._affine(scope, "h", self._width, self._width))
        if "n" in steps:
            for part in ("scale", "bias"):
                layout[f"norm_{part}"] = self._write(self._take(f"{scope}_ln_{part}", self._width))
        return layout | {"has_norm": "n" in steps}

    def _affine(self, scope: str, part: str, inputs: int, outputs: int) -> tuple[Floats32, Floats32]:
        return self._take(f"{scope}_W{part}", inputs, outputs), self._take(f"{scope}_b{part}", outputs)

    def _take(self, name: str, *shape: int) -> Floats32:
        """Remove a layer's tensor from those that are still to be written, and return it in this shape."""
        if name not in self._tensors or self._tensors[name].size != math.prod(shape):
            raise UserError(
                f"{self._model} is damaged: the tensor {name} is missing or has the wrong size. "
                "Copy or download it again."
            )
        taken: Floats32 = self._tensors.pop(name).reshape(shape)
        return taken

    def _linear(self, matrix: Floats32, bias: Floats32) -> StructValues:
        inputs, outputs = matrix.shape
        layout = {"inputs": inputs, "outputs": outputs, "bias": self._write(bias)}
        if not self._quantize:
            return layout | {"weights": self._write(matrix.reshape(inputs, -1, TILE_COLUMNS).swapaxes(0, 1))}
        chunks = [quantised(matrix[:, n : n + _CHUNK_COLUMNS]) for n in range(0, outputs, _CHUNK_COLUMNS)]
        return layout | {
            "weights": self._write(np.concatenate([_panels(weights) for weights, _ in chunks])),
            "scales": self._write(np.concatenate([scales for _, scales in chunks])),
        }

    def _write(self, tensor: NDArray[Any]) -> int:
        self._file.write(bytes(-self._file.tell() % _CACHE_LINE))
        offset = self._file.tell()
        self._file.write(np.ascontiguousarray(tensor).data)
        return offset


def quantised(matrix: Floats32) -> tuple[NDArray[np.int8], Floats32]:
    """Quantise each column to int8 as finely as the product allows, and give what 1 stands for in each.

    The weights are returned by block of 32 inputs, group of four, pair, input and column. The product
    multiplies a pair by unsigned bytes and adds them with saturation, so a pair's sum must fit int8 too.
    It then sums a block's first pairs in 16 bits, and its second pairs, so their length is limited.
    """
    blocks = np.ascontiguousarray(matrix).reshape(-1, LANES // 4, 2, 2, matrix.shape[1])
    largest = np.maximum(abs(blocks).max(axis=(0, 1, 2, 3)), abs(blocks.sum(axis=3)).max(axis=(0, 1, 2)))
    longest = np.sqrt(np.einsum("bgpic,bgpic->bpc", blocks, blocks).max(axis=(0, 1)))
    scales = np.maximum(largest / 127, longest / WEIGHT_NORM).clip(min=1e-30)
    return np.rint(blocks / scales).astype("int8"), scales


def _panels(weights: NDArray[np.int8]) -> NDArray[np.int8]:
    """Order weights by tile, block, line, column and byte. A block's first line starts its 16-bit sums."""
    blocks, columns = len(weights), weights.shape[-1]
    starts = (-128 * weights.sum(axis=(1, 3), dtype="int32")).astype("int16").swapaxes(1, 2).copy()
    lines = np.moveaxis(weights, 4, 2).reshape(blocks, -1, columns, 4)
    lines = np.concatenate([starts.view("int8")[:, None], lines], axis=1)
    return np.moveaxis(lines.reshape(blocks, -1, columns // TILE_COLUMNS, 4 * TILE_COLUMNS), 2, 0)
