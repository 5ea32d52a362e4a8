"""Priming: compute a Transformer's initial weights from its training data, in place of random ones.

A Transformer spends its first epochs learning which words translate each other and where to attend. Here
the embeddings come from co-occurrence counts and spelling, the self-attention heads look at neighbouring
positions, and the cross-attention copies what it sees. The trainer initialises every other tensor at random.
"""

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from marian_wmt.alignment.table import LexicalTable, learn_table
from marian_wmt.core.arrays import Floats32, Ids, Ints, TokenArray
from marian_wmt.engine.trainer.corpus import numbered
from marian_wmt.engine.weights import position_encodings

STUDIED_PAIRS = 200_000
"""Priming looks at a sample of at most this many pairs."""
_FREQUENCIES, _FASTEST = 8, 0.22
"""This many frequencies of the positional encoding, from this share of the fastest, get dimensions alone."""
_OFFSETS = {"encoder": ((-1, 1, -2, 2), (-1, 1)), "decoder": ((-1, -2, -3), (-1,))}
"""The relative positions that heads attend to, in a side's first layer and in its later ones."""
_CONTEXT_OFFSETS = (0, -1, 1)
_SELF_FOCUS, _CONTEXT_FOCUS = 1.8, 0.42
_BRANCH = 0.2
"""Residual branches start this much weaker than usual, so that the embeddings reach the top."""
_COPY = 1.3
_NOISE = 0.15
_PRIOR = 0.7
"""The share of each piece's log-frequency that the output's bias starts with."""
_USUAL_LENGTH = 30
CONTEXTS = 1500
"""Only the commonest pieces count as contexts, so that memory grows with the vocabulary, not its square."""
_WEAKER = 0.7
"""The weight of translations and of second neighbours, against the next ones."""
_OWN_SIDE = 0.5
"""The weight of a source piece's neighbours, against its translations."""
_SPELLING_WIDTH = 512
_POWER_STEPS, _SPARE_DIRECTIONS = 3, 30


def primed_weights(
    options: Mapping[str, Any],
    pairs: Iterable[Sequence[str]],
    tokens: Sequence[Sequence[str]],
    spelling: bool = False,
) -> dict[str, Floats32]:
    """Compute initial tensors, under Marian's names, from `pairs` of lines in pieces.

    `tokens` holds the source and the target vocabulary. With `spelling`, the pieces' letters count too.
    """
    source, target = map(numbered, zip(*pairs, strict=True), tokens)
    model = _Primer(options)
    model.embed(source, target, (len(tokens[0]), len(tokens[1])), tokens if spelling else ())
    for side in ("encoder", "decoder"):
        for layer in range(1, options[f"{side[:3]}-depth"] + 1):
            model.add_layer(side, layer)
    return {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in model.tensors.items()}


class _Primer:
    """Builds the tensors layer by layer."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options, self._rng = options, np.random.default_rng(options["seed"])
        self._width: int = options["dim-emb"]
        self._head: int = self._width // options["transformer-heads"]
        half = self._width // 2
        count = min(_FREQUENCIES, self._head // 2, half // 4)
        self._sines = np.unique(np.linspace(0, half * _FASTEST, count).round().astype(int))
        self._cosines = self._sines + half
        self._positions = position_encodings(self._width, _USUAL_LENGTH)
        self.tensors: dict[str, Floats32] = {}

    def embed(
        self, source: TokenArray, target: TokenArray, sizes: tuple[int, int], spelt: Sequence[Sequence[str]]
    ) -> None:
        """Compute the embeddings and the output's bias."""
        content = np.setdiff1d(np.arange(self._width), [self._sines, self._cosines])
        sides = bilingual_vectors(source, target, sizes, len(content), self._rng, spelt)
        counts = np.bincount(target.ids, minlength=sizes[1])
        named = dict(zip(("encoder_Wemb", "decoder_Wemb"), sides, strict=True))
        if self._options.get("tied-embeddings-all") or self._options.get("tied-embeddings-src"):
            source_counts = np.bincount(source.ids, minlength=sizes[0])
            named = {"Wemb": unit_rows(sides[0] * source_counts[:, None] + sides[1] * counts[:, None])}
        turn = self._rotation(len(content))
        # Marian scales embeddings by the root of their width. Slow frequencies add a near constant to all.
        constant = self._positions.mean(axis=0)[content] / math.sqrt(self._width)
        for name, vectors in named.items():
            noise = _NOISE * unit_rows(self._rng.standard_normal(vectors.shape, np.float32))
            self.tensors[name] = np.zeros((len(vectors), self._width), np.float32)
            self.tensors[name][:, content] = unit_rows(vectors @ turn + noise) - constant
        if not self._options.get("output-omit-bias"):
            self.tensors["decoder_ff_logit_out_b"] = _PRIOR * np.log((counts + 1) / (counts + 1).sum())[None]

    def add_layer(self, side: str, layer: int) -> None:
        """Compute the attention and feed-forward weights of one layer of the encoder or decoder."""
        name = f"{side}_l{layer}"
        hidden = side == "decoder" and self._options.get("transformer-decoder-dim-ffn")
        self.tensors[f"{name}_ffn_W2"] = self._glorot(hidden or self._options["transformer-dim-ffn"], _BRANCH)
        self.tensors[f"{name}_self_Wo"] = self._glorot(self._width, _BRANCH)
        first, later = _OFFSETS[side]
        self._aim(f"{name}_self", first if layer == 1 else later, _SELF_FOCUS)
        if side == "decoder":
            self._aim(f"{name}_context", _CONTEXT_OFFSETS, _CONTEXT_FOCUS)
            values = self.tensors[f"{name}_context_Wv"] = self._rotation(self._width)
            self.tensors[f"{name}_context_Wo"] = _COPY * values.T

    def _aim(self, name: str, offsets: Sequence[int], focus: float) -> None:
        """Rotate each head's queries by its offset, so that they match the key at that distance."""
        queries, keys = self._glorot(self._width, 0.5), self._glorot(self._width, 0.5)
        gain = math.sqrt(focus * math.sqrt(self._head))
        for start, offset in zip(range(0, self._width, self._head), offsets, strict=False):
            sin = math.copysign(1, offset) * self._positions[abs(offset), self._sines]
            cos = self._positions[abs(offset), self._cosines]
            first = start + 2 * np.arange(len(self._sines))
            second = first + 1
            for matrix in (queries, keys):
                matrix[:, start : second[-1] + 1] = 0
            keys[self._sines, first] = keys[self._cosines, second] = gain
            queries[self._sines, first] = queries[self._cosines, second] = gain * cos
            queries[self._cosines, first], queries[self._sines, second] = gain * sin, -gain * sin
        self.tensors |= {f"{name}_Wq": queries, f"{name}_Wk": keys}

    def _glorot(self, inputs: int, scale: float) -> Floats32:
        """A Glorot-initialised matrix from `inputs` to the model's width, times `scale`."""
        spread = scale * math.sqrt(2 / (inputs + self._width))
        return spread * self._rng.standard_normal((inputs, self._width), np.float32)

    def _rotation(self, size: int) -> Floats32:
        return np.linalg.qr(self._rng.standard_normal((size, size), np.float32))[0]


def bilingual_vectors(
    source: TokenArray,
    target: TokenArray,
    sizes: tuple[int, int],
    width: int,
    rng: np.random.Generator,
    spelt: Sequence[Sequence[str]] = (),
) -> tuple[Floats32, Floats32]:
    """Compute a unit vector of `width` dimensions for each source piece and each target piece.

    A target piece is described by its neighbours and by the source pieces that it translates. A source piece
    lies where its translations do, moved a little by its own neighbours. If both vocabularies are `spelt`
    out, a piece's spelling counts as much as its next neighbours do.
    """
    table = learn_table(source, target, sizes)
    source_counts, target_counts = (
        np.bincount(side.ids, minlength=size) for side, size in zip((source, target), sizes, strict=True)
    )
    source_ranks, target_ranks = (
        np.argsort(np.argsort(-n, kind="stable")) for n in (source_counts, target_counts)
    )
    source_weights, target_weights = (
        np.sqrt(n + 1, dtype=np.float32) for n in (source_counts, target_counts)
    )

    before, after = _neighbours(target.ids, target_ranks, 1)
    near = np.add(*_neighbours(target.ids, target_ranks, 2))
    links = _counts(table.columns, source_ranks[table.sources], sizes[1], table.counts)
    views = [_ppmi(before), _ppmi(after), _WEAKER * _ppmi(near), _WEAKER * _ppmi(links)]
    views += [_spellings(tokens) for tokens in spelt[1:]]
    targets = _truncated_svd(np.hstack(views), target_weights, width, rng)

    translated = translated_vectors(table, targets)
    views = [translated, *(_OWN_SIDE * _ppmi(n) for n in _neighbours(source.ids, source_ranks, 1))]
    views += [_OWN_SIDE * _spellings(tokens) for tokens in spelt[:1]]
    sources = _truncated_svd(np.hstack(views), source_weights, width, rng)
    left, _, right = np.linalg.svd((sources * source_weights[:, None]).T @ translated)
    return unit_rows(sources @ left @ right + _OWN_SIDE * translated), targets


def unit_rows(rows: Floats32) -> Floats32:
    """Scale each row to length 1."""
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6), np.float32)


def _counts(pieces: Ids, contexts: Ints, size: int, weights: Floats32 | None = None) -> Floats32:
    """How often each piece meets each context, which is given by its rank."""
    kept = contexts < CONTEXTS
    cells = pieces[kept].astype(np.int64) * CONTEXTS + contexts[kept]
    sums = np.bincount(cells, None if weights is None else weights[kept], size * CONTEXTS)
    return sums.astype(np.float32).reshape(size, CONTEXTS)


def _neighbours(ids: Ids, ranks: Ints, distance: int) -> tuple[Floats32, Floats32]:
    earlier, later = ids[:-distance], ids[distance:]
    return _counts(later, ranks[earlier], len(ranks)), _counts(earlier, ranks[later], len(ranks))


def _spellings(tokens: Sequence[str]) -> Floats32:
    """Describe each piece by its character n-grams, which are hashed into a few hundred signed columns."""
    rows = np.zeros((len(tokens), _SPELLING_WIDTH), np.float32)
    for row, token in zip(rows, tokens, strict=True):
        text = token.lower()
        for gram in (text[start : start + n] for n in (2, 3, 4, 5) for start in range(len(text) - n + 1)):
            sign, column = divmod(zlib.crc32(gram.encode()) % (2 * _SPELLING_WIDTH), _SPELLING_WIDTH)
            row[column] += 2 * sign - 1
    return unit_rows(rows)


def _ppmi(counts: Floats32) -> Floats32:
    """Positive pointwise mutual information, smoothed so that a single co-occurrence counts for less."""
    popularity = counts.sum(axis=0) ** 0.75 + 1e-6
    expected = np.outer(counts.sum(axis=1) + 1e-6, popularity / popularity.sum())
    return unit_rows(np.log1p(counts * counts / (expected * (counts + 1))))


def translated_vectors(table: LexicalTable, targets: Floats32) -> Floats32:
    """For each source piece, the mean of its translations' vectors, where common ones count for less."""
    weights = table.counts / (table.target_totals[table.columns] + 1) ** 0.25
    sources = table.sources
    sums = [
        np.bincount(sources, weights * axis[table.columns], len(table.source_totals)) for axis in targets.T
    ]
    return unit_rows(np.array(sums, np.float32).T)


def _truncated_svd(rows: Floats32, weights: Floats32, width: int, rng: np.random.Generator) -> Floats32:
    """Project the rows onto their `width` principal components, half whitened, by a randomised SVD."""
    rows = unit_rows(rows)
    rows -= weights @ rows / weights.sum()
    weighted = rows * np.sqrt(weights)[:, None]
    basis = weighted @ rng.standard_normal((rows.shape[1], width + _SPARE_DIRECTIONS), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(weighted @ (weighted.T @ basis))[0]
    _, strengths, directions = np.linalg.svd(basis.T @ weighted, full_matrices=False)
    found = unit_rows(rows @ directions[:width].T / np.sqrt(strengths[:width] + 1e-3))
    return np.pad(found, [(0, 0), (0, width - found.shape[1])])  # a toy vocabulary has fewer directions
