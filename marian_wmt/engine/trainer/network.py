"""A post-norm Transformer's cost and gradients, as Marian would compute them, on sentences without padding.

Each layer puts on a tape a function that takes the gradient of its output, records the gradients of its
weights, and returns the gradient of its input.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from marian_wmt.core.arrays import Floats32, Ids, TokenArray
from marian_wmt.engine.builtin.structs import LANES, NEVER
from marian_wmt.engine.trainer import kernels
from marian_wmt.engine.trainer.kernels import AttentionLayout, Dropout, Projections
from marian_wmt.engine.trainer.parameters import OUTPUT_BIAS, Parameters, embedding_names
from marian_wmt.engine.trainer.softmax import OutputColumns
from marian_wmt.engine.weights import position_encodings

Backward = Callable[[Floats32], Floats32]
_MASK_OFFSETS = 1 << 14


class SparseRows(NamedTuple):
    """A gradient for some rows of an embedding table. An id may occur more than once."""

    ids: Ids
    rows: Floats32


@dataclass
class Gradients:
    """The gradients of a batch's summed cost, by the names of the tensors."""

    dense: Parameters = field(default_factory=dict)
    sparse: dict[str, list[SparseRows]] = field(default_factory=dict)


class BatchPass:
    """One pass of some sentence pairs through the network: `forward`, and then perhaps `backward`.

    Without `rng` there is no dropout and no label smoothing, as in validation.
    """

    def __init__(
        self, options: Mapping[str, Any], weights: Parameters, rng: np.random.Generator | None = None
    ) -> None:
        self._options, self._weights, self._rng = options, weights, rng or np.random.default_rng(0)
        self._width: int = options["dim-emb"]
        self._dropout = options.get("transformer-dropout", 0) if rng else 0
        self._smoothing = options.get("label-smoothing", 0) if rng else 0
        self._tape: list[Backward] = []
        self._gradients = Gradients()
        self._of_memory: list[Floats32] = []

    def forward(self, source: TokenArray, target: TokenArray, columns: OutputColumns) -> float:
        """Return the summed cost of the target pieces."""
        source_table, target_table = embedding_names(self._options)
        states = self._embed(source_table, source, shifted=False)
        layout = self._layout(source, source)
        for layer in range(1, self._options["enc-depth"] + 1):
            states = self._attention(f"encoder_l{layer}_self", states, layout)
            states = self._feed_forward(f"encoder_l{layer}_ffn", states)
        memory = states
        self._tape.append(lambda _: summed(self._of_memory))
        states = self._embed(target_table, target, shifted=True)
        own, context = self._layout(target, target, causal=True), self._layout(target, source)
        for layer in range(1, self._options["dec-depth"] + 1):
            states = self._attention(f"decoder_l{layer}_self", states, own)
            states = self._attention(f"decoder_l{layer}_context", states, context, memory)
            states = self._feed_forward(f"decoder_l{layer}_ffn", states)
        return self._cost(target_table, states, target.ids, columns)

    def backward(self) -> Gradients:
        """Return the gradients of the cost that `forward` gave."""
        gradient = np.empty(0, np.float32)
        while self._tape:
            gradient = self._tape.pop()(gradient)
        return self._gradients

    def _embed(self, name: str, sentences: TokenArray, shifted: bool) -> Floats32:
        """Look up embeddings. In the decoder each piece stands one place later, after a row of zeros."""
        places = np.arange(len(sentences.ids)) - sentences.starts[sentences.owners]
        ids = np.roll(sentences.ids, 1) if shifted else sentences.ids
        scales = np.where(shifted & (places == 0), 0, math.sqrt(self._width)).astype(np.float32)[:, None]
        mask = self._mask(len(ids))
        kept = np.lib.stride_tricks.sliding_window_view(mask.pool, self._width)[mask.offsets]
        positions = _positions(self._width, _padded(int(places.max()) + 1))[places]

        def backward(gradient: Floats32) -> Floats32:
            self._gradients.sparse.setdefault(name, []).append(SparseRows(ids, gradient * kept * scales))
            return gradient

        self._tape.append(backward)
        return np.asarray((self._weights[name][ids] * scales + positions) * kept)

    def _attention(
        self, name: str, states: Floats32, layout: AttentionLayout, memory: Floats32 | None = None
    ) -> Floats32:
        """Attend to `memory`, or else to `states`. A key's bias moves all scores alike, so it stays 0."""
        weights, dense, seen = self._weights, self._gradients.dense, states if memory is None else memory
        queries, back_queries = self._linear(f"{name}_Wq", states)
        keys, back_keys = self._linear(f"{name}_Wk", seen)
        values, back_values = self._linear(f"{name}_Wv", seen)
        queries += weights[f"{name}_bq"]
        values += weights[f"{name}_bv"]
        given, mixed = Projections(queries, keys, values), np.empty_like(queries)
        cells = np.diff(layout.query_starts) @ _padded(np.diff(layout.key_starts))
        probabilities = np.empty(layout.heads * cells, np.float32)
        kernels.attend(layout, given, probabilities, mixed)
        branch, back_branch = self._linear(f"{name}_Wo", mixed)

        def backward(gradient: Floats32) -> Floats32:
            of = Projections(*map(np.empty_like, given))
            kernels.attend_backward(layout, given, probabilities, back_branch(gradient), of)
            dense[f"{name}_bq"], dense[f"{name}_bv"] = _column_sums(of.queries), _column_sums(of.values)
            of_states, of_seen = [back_queries(of.queries)], [back_keys(of.keys), back_values(of.values)]
            (of_states if memory is None else self._of_memory).extend(of_seen)
            return summed(of_states)

        return self._connect((f"{name}_bo", f"{name}_Wo_ln"), states, branch, backward)

    def _feed_forward(self, name: str, states: Floats32) -> Floats32:
        hidden, back_hidden = self._linear(f"{name}_W1", states)
        bias = self._weights[f"{name}_b1"]
        kernels.rectify(hidden, bias)
        branch, back_branch = self._linear(f"{name}_W2", hidden)

        def backward(gradient: Floats32) -> Floats32:
            of_hidden = back_branch(gradient)
            of_bias = self._gradients.dense[f"{name}_b1"] = np.zeros_like(bias)
            kernels.rectify_backward(of_hidden, hidden, of_bias)
            return back_hidden(of_hidden)

        return self._connect((f"{name}_b2", f"{name}_ffn_ln"), states, branch, backward)

    def _linear(self, name: str, inputs: Floats32) -> tuple[Floats32, Backward]:
        matrix = self._weights[name]

        def backward(gradient: Floats32) -> Floats32:
            self._gradients.dense[name] = inputs.T @ gradient
            return gradient @ matrix.T

        return inputs @ matrix, backward

    def _connect(
        self, names: tuple[str, str], states: Floats32, branch: Floats32, back: Backward
    ) -> Floats32:
        """End a sublayer with the bias and the layer norm in `names`, and put all of it on the tape."""
        tensors = names[0], f"{names[1]}_scale", f"{names[1]}_bias"
        affine, mask = np.concatenate([self._weights[name] for name in tensors]), self._mask(len(states))
        output, factors = np.empty_like(states), np.empty(len(states), np.float32)
        kernels.add_and_normalise(branch, states, mask, affine, output, factors)

        def backward(gradient: Floats32) -> Floats32:
            sums = np.zeros_like(affine)
            kernels.normalise_backward(gradient, branch, mask, affine, sums, factors)
            self._gradients.dense.update(zip(tensors, sums[:, None], strict=True))
            return summed([gradient, back(branch)])

        self._tape.append(backward)
        return output

    def _cost(self, table: str, states: Floats32, labels: Ids, columns: OutputColumns) -> float:
        embeddings, bias = self._weights[table][columns.ids], self._weights[OUTPUT_BIAS]
        errors, costs = states @ embeddings.T, np.empty(len(labels), np.float32)
        biases, of_bias = bias[0, columns.ids] + columns.corrections, np.zeros_like(columns.corrections)
        smoothing = columns.uniform * np.float32(self._smoothing)
        kernels.cross_entropy(errors, biases, columns.places[labels], smoothing, costs, of_bias)

        def backward(_: Floats32) -> Floats32:
            spread = np.bincount(columns.ids, of_bias, bias.size)
            self._gradients.dense[OUTPUT_BIAS] = spread.astype(np.float32)[None]
            self._gradients.sparse[table] = [SparseRows(columns.ids, errors.T @ states)]
            return errors @ embeddings

        self._tape.append(backward)
        return float(costs.sum())

    def _layout(self, queries: TokenArray, keys: TokenArray, causal: bool = False) -> AttentionLayout:
        heads, most = self._options["transformer-heads"], _padded(int(keys.lengths.max()))
        mask = np.repeat(np.array([0, NEVER], np.float32), most)
        scratch = np.zeros((self._width // heads + queries.lengths.max()) * most, np.float32)
        return AttentionLayout(queries.starts, keys.starts, heads, causal, mask, scratch)

    def _mask(self, rows: int) -> Dropout:
        return Dropout(_mask_pool(self._dropout, self._width), self._rng.integers(_MASK_OFFSETS, size=rows))


def summed(arrays: list[Floats32]) -> Floats32:
    """Add arrays up in the first of them."""
    for array in arrays[1:]:
        arrays[0] += array
    return arrays[0]


def _padded(count: Any) -> Any:
    return -(-count // LANES) * LANES


def _column_sums(matrix: Floats32) -> Floats32:
    return np.ones((1, len(matrix)), np.float32) @ matrix


_positions = cache(position_encodings)


@cache
def _mask_pool(rate: float, width: int) -> Floats32:
    """Random factors of dropout. Reading masks from these is much quicker than drawing new ones."""
    kept = np.random.default_rng(0).random(_MASK_OFFSETS + width) >= rate
    return np.asarray(kept / kept.mean(), np.float32)
