"""Compute the embeddings of a model's new pieces, from the old pieces and from what they translate."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from marian_wmt.alignment.table import learn_table
from marian_wmt.core.arrays import Floats32, TokenArray
from marian_wmt.engine.decoding import UNKNOWN, PieceIds
from marian_wmt.preprocessing.bpe import JOINER
from marian_wmt.training.priming import translated_vectors, unit_rows

_BY_PIECE = re.compile(r"(encoder_|decoder_)?Wemb|decoder_ff_logit_out_(Wt|W|b)")
_HALF_TRUST = 3
"""A piece that occurs this often moves half of the way to where its translations place it."""
_MOST_WEIGHT, _RIDGE = 20, 0.1
"""In the regression, a piece counts as often as it occurs, up to a limit."""

NamedWeights = dict[str, Floats32]
PieceParts = dict[str, tuple[str, ...]]
"""For each new piece, the pieces whose embeddings its own starts from. A new character has none."""


def add_rows(
    tensors: NamedWeights, old: Sequence[Sequence[str]], tokens: Sequence[Sequence[str]], parts: PieceParts
) -> None:
    """Give each piece that the two vocabularies `tokens` have beyond `old` the mean of its parts' rows."""
    numbers = [{token: number for number, token in enumerate(side)} for side in old]
    sources = [
        [_old_ids(piece, parts, known) for piece in side[len(known) :]]
        for side, known in zip(tokens, numbers, strict=True)
    ]
    for name in filter(_BY_PIECE.fullmatch, list(tensors)):
        has_columns = name.endswith(("_W", "_b"))
        rows = tensors[name].T if has_columns else tensors[name]
        grown = np.vstack([rows, *(_mean_row(rows[ids]) for ids in sources[name != "encoder_Wemb"])])
        tensors[name] = grown.T if has_columns else grown


def _old_ids(piece: str, parts: PieceParts, known: Mapping[str, int]) -> list[int]:
    """Find the old pieces that a piece is made of. A new letter borrows from one that is spelt like it."""
    if piece in known:
        return [known[piece]]
    if parts.get(piece):
        return [number for part in parts[piece] for number in _old_ids(part, parts, known)]
    text = piece.removesuffix(JOINER) or piece
    if len(text) > 1:
        return [number for character in text for number in _old_ids(character, parts, known)]
    base = unicodedata.normalize("NFKD", text)[0]
    alike = (letter + piece[1:] for letter in (text.swapcase(), base, base.swapcase()))
    return [known[next((token for token in alike if token in known), UNKNOWN)]]


def _mean_row(rows: Floats32) -> Floats32:
    """Average embeddings, keeping their length. Of output biases take the lowest, as a whole is rarer."""
    if 1 in rows.shape:
        return np.asarray(rows.min(axis=0))
    mean = rows.mean(axis=0)
    return np.asarray(mean * np.linalg.norm(rows, axis=1).mean() / (np.linalg.norm(mean) + 1e-9), np.float32)


def place_by_translations(
    tensors: NamedWeights, sources: Sequence[PieceIds], targets: Sequence[PieceIds], freedom: Floats32
) -> None:
    """Move the embeddings of source pieces to where the model has others with the same translations.

    A linear map from the mean embedding of a piece's translations to its own is fitted on the pieces whose
    `freedom` is under 1. Each piece moves by at most its `freedom`. One that the targets have too, in a
    model that shares its embeddings, stays.
    """
    name = "Wemb" if "Wemb" in tensors else "encoder_Wemb"
    own, theirs = tensors[name], tensors.get("decoder_Wemb", tensors[name])
    source, target = _token_array(sources), _token_array(targets)
    table = learn_table(source, target, (len(own), len(theirs)))
    counts = np.bincount(source.ids, minlength=len(own)).astype(np.float32)
    if own is theirs:
        counts[target.ids] = 0
    seen = np.flatnonzero(counts)
    meanings = translated_vectors(table, unit_rows(theirs - theirs.mean(axis=0)))[seen]
    rows, weights = own[seen], np.minimum(counts[seen], _MOST_WEIGHT) * (freedom[seen] < 1)
    if np.count_nonzero(weights) < (width := own.shape[1]):  # too few to fit the map
        return
    centre = np.average(rows, axis=0, weights=weights)
    meanings -= np.average(meanings, axis=0, weights=weights)
    weighted, rows = meanings.T * weights, rows - centre
    ridge = np.eye(width) * _RIDGE * weights.sum() / width
    placed = meanings @ np.linalg.solve(weighted @ meanings + ridge, weighted @ rows)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    trust = (freedom * counts / (counts + _HALF_TRUST))[seen, None]
    moved = (1 - trust) * rows + trust * unit_rows(placed) * np.average(lengths, axis=0, weights=weights)
    own[seen] = np.where(trust > 0, centre + unit_rows(moved) * lengths, own[seen])


def _token_array(lines: Sequence[PieceIds]) -> TokenArray:
    return TokenArray.of(np.fromiter(chain(*lines), np.int32), np.array(list(map(len, lines))))
