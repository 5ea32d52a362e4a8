"""Shrinking: make a student's initial weights of its teacher's, by leaving out layers and feed-forward units.

The student keeps the teacher's width, heads and embeddings. What is left out costs some of the teacher's
quality, which a short training wins back.
"""

import re
from collections.abc import Mapping
from typing import Any

from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.weights import is_pre_norm

MAX_WIDENING = 1.5
"""A student may be this much wider than its architecture says, in order to keep its teacher's weights."""
_LAYER = re.compile(r"(encoder|decoder)_l(\d+)_(.+)")
_DEPTHS = {"encoder": "enc-depth", "decoder": "dec-depth"}
_HIDDEN_SIZES = {"encoder": "transformer-dim-ffn", "decoder": "transformer-decoder-dim-ffn"}

Shape = Mapping[str, Any]
"""The options of Marian that fix an architecture."""


def why_not_shrinkable(teacher: Shape, limits: Shape) -> str | None:
    """Say what keeps a teacher from becoming a plain Transformer of about the size of `limits`."""
    if option := unsupported_option(teacher):
        return f"it has `{option}`"
    if is_pre_norm(teacher):
        return "it is a pre-norm model"
    if teacher["dim-emb"] > MAX_WIDENING * limits["dim-emb"]:
        return f"it has {teacher['dim-emb']} dimensions, and the student {limits['dim-emb']}"
    return None


def shrunk_shape(teacher: Shape, limits: Shape) -> dict[str, Any]:
    """Cut the teacher's shape to the layers of `limits`, and to its feed-forward units per dimension."""
    shape = dict(teacher)
    for side, depth in _DEPTHS.items():
        shape[depth] = min(teacher[depth], limits[depth])
        most = _hidden_size(limits, side) * teacher["dim-emb"] // limits["dim-emb"]
        shape[_HIDDEN_SIZES[side]] = min(_hidden_size(teacher, side), most)
    return shape


def _hidden_size(shape: Shape, side: str) -> int:
    return int(shape.get(_HIDDEN_SIZES[side]) or shape[_HIDDEN_SIZES["encoder"]])


def shrunk_weights(tensors: Mapping[str, Any], teacher: Shape, student: Shape) -> dict[str, Any]:
    """Pick the student's tensors from the teacher's `tensors`.

    Each layer of the student stands for a run of the teacher's. It is the first of them, which reads the
    same input, with the closing layer norm of the last, whose scale the rest of the model expects.
    """
    shrunk = {name: tensor for name, tensor in tensors.items() if not _LAYER.fullmatch(name)}
    for side, depth in _DEPTHS.items():
        ends = [number * teacher[depth] // student[depth] for number in range(student[depth] + 1)]
        for number in range(1, len(ends)):
            first, last = (_layer(tensors, side, own) for own in (ends[number - 1] + 1, ends[number]))
            layer = first | {part: tensor for part, tensor in last.items() if part.startswith("ffn_ffn_ln")}
            layer |= _strongest_units(layer, _hidden_size(student, side))
            shrunk |= {f"{side}_l{number}_{part}": tensor for part, tensor in layer.items()}
    return shrunk


def _layer(tensors: Mapping[str, Any], side: str, number: int) -> dict[str, Any]:
    prefix = f"{side}_l{number}_"
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _strongest_units(layer: Mapping[str, Any], count: int) -> dict[str, Any]:
    """Cut a feed-forward block to the `count` units with the largest product of weights in and out."""
    import numpy as np

    into, bias, out = layer["ffn_W1"], layer["ffn_b1"], layer["ffn_W2"]
    strengths = np.linalg.norm(into, axis=0) * np.linalg.norm(out, axis=1)
    kept = np.sort(np.argsort(-strengths, kind="stable")[:count])
    return {"ffn_W1": into[:, kept], "ffn_b1": bias[:, kept], "ffn_W2": out[kept]}
