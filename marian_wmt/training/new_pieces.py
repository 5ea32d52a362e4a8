"""Extend a model's vocabulary and embeddings to the characters and the frequent words of new text.

Every old piece keeps its id. A new piece is a character, or joins two pieces that often stand side by side
within a word. So text that has neither is split as before.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from marian_wmt.core.arrays import Floats32
from marian_wmt.core.files import digest
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine import weights
from marian_wmt.engine.decoding import UNKNOWN
from marian_wmt.model.codec import Codec
from marian_wmt.model.folder import WEIGHTS_FILE, ModelFolder
from marian_wmt.preprocessing.bpe import JOINER, LAST, Bpe
from marian_wmt.preprocessing.chain import Side
from marian_wmt.preprocessing.subwords import SPACE, tidy

STUDIED_PAIRS = 100_000
"""New pieces come from a sample of at most this many pairs."""
_LEAST_COUNT, _LEAST_SHARE = 7, 1e-4
"""Two pieces are joined if they are neighbours this often, and make up this share of all pieces."""
_LEAST_BYTE_SPELLINGS = 3
"""A character that byte pieces can spell gets a piece of its own if it is this frequent."""
_ROUNDS = 4
_ROLES = ("source", "target")
_BY_PIECE = re.compile(r"(encoder_|decoder_)?Wemb|decoder_ff_logit_out_(Wt|W|b)")

Parts = dict[str, tuple[str, ...]]
"""For each new piece, the pieces whose embeddings its own starts from. A new character has none."""


class _SentencePieces:
    """A SentencePiece model that takes new pieces."""

    def __init__(self, side: Side) -> None:
        from sentencepiece import sentencepiece_model_pb2

        self._model: Any = sentencepiece_model_pb2.ModelProto.FromString(side.subwords.read_bytes())
        self._scores = {entry.piece: entry.score for entry in self._model.pieces}
        self._lowest = min(self._scores.values())

    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=self._model.SerializeToString())

    def split(self, words: Iterable[str]) -> list[list[str]]:
        return list(self._processor().encode(list(words), out_type=str, num_threads=1))

    def add_characters(self, words: Counter[str]) -> list[str]:
        normalized = zip(self._processor().normalize(list(words)), words.values(), strict=True)
        new = _new_characters(normalized, self._scores, self._model.trainer_spec.byte_fallback)
        for character in new:
            self._add(character, self._lowest)
        return new

    def join(self, first: str, second: str) -> str | None:
        if (piece := first + second) in self._scores or not are_letters(first.lstrip(SPACE) + second):
            return None
        if self._model.trainer_spec.model_type == self._model.trainer_spec.BPE:  # scores rank the merges
            self._lowest -= 1
            self._add(piece, self._lowest)
        else:  # it wins just where its two parts would have
            self._add(piece, self._scores[first] + self._scores[second] + 0.01)
        return piece

    def _add(self, piece: str, score: float) -> None:
        self._scores[piece] = score
        self._model.pieces.add(piece=piece, score=score)

    def write(self, path: Path) -> None:
        self._model.trainer_spec.vocab_size = len(self._model.pieces)
        path.write_bytes(self._model.SerializeToString())


class _Merges:
    """The merges of subword-nmt, which take new ones at their end."""

    def __init__(self, side: Side, tokens: Sequence[str], scratch: Path) -> None:
        self._lines = [line for line in read_lines(side.subwords) if line.strip()]
        self._tokens, self._symbols, self._scratch = dict.fromkeys(tokens), side.symbols, scratch

    def split(self, words: Iterable[str]) -> list[list[str]]:
        self.write(self._scratch)
        return Bpe(self._scratch, list(self._tokens), self._symbols).encode(list(words))

    def add_characters(self, words: Counter[str]) -> list[str]:
        known = {token for token in self._tokens if token + JOINER in self._tokens}
        characters = _new_characters(words.items(), known, "<0x41>" in self._tokens)
        new = [piece for c in characters for piece in (c + JOINER, c) if piece not in self._tokens]
        self._tokens |= dict.fromkeys(new)
        return new

    def join(self, first: str, second: str) -> str | None:
        start, end = first.removesuffix(JOINER), second.removesuffix(JOINER)
        if start + second in self._tokens or not are_letters(start + end):
            return None
        self._lines.append(f"{start} {end}{LAST if end == second else ''}")
        self._tokens[start + second] = None
        return start + second

    def write(self, path: Path) -> None:
        write_lines(path, self._lines)


def _new_characters(words: Iterable[tuple[str, int]], known: Collection[str], has_bytes: bool) -> list[str]:
    counts = Counter[str]()
    for word, count in words:
        for character in word:
            counts[character] += count
    least = _LEAST_BYTE_SPELLINGS if has_bytes else 1
    return sorted(
        character for character, count in counts.items() if count >= least and character not in known
    )


def are_letters(text: str) -> bool:
    """Tell whether `text` has only letters and their marks."""
    return all(unicodedata.category(character)[0] in "LM" for character in text)


def _grow(subwords: _SentencePieces | _Merges, words: Counter[str], rounds: int) -> Parts:
    """Add the characters that `subwords` lacks, and then, round by round, its most frequent neighbours."""
    parts: Parts = dict.fromkeys(subwords.add_characters(words), ())
    for _ in range(rounds):
        splits = list(zip(subwords.split(words), words.values(), strict=True))
        pairs = Counter[tuple[str, str]]()
        for pieces, count in splits:
            for pair in pairwise(pieces):
                pairs[pair] += count
        least = max(_LEAST_COUNT, _LEAST_SHARE * sum(len(pieces) * count for pieces, count in splits))
        taken = Counter[tuple[str, str]]()  # the places of a pair that a more frequent neighbour has taken
        holders: dict[tuple[str, str], list[tuple[list[str], int, int]]] = {}
        for pieces, count in splits:
            for at, pair in enumerate(pairwise(pieces)):
                if pairs[pair] >= least:
                    holders.setdefault(pair, []).append((pieces, at, count))
        for pair in sorted(holders, key=lambda pair: (-pairs[pair], pair)):
            if pairs[pair] - taken[pair] >= least and (piece := subwords.join(*pair)):
                parts[piece] = pair
                for pieces, at, count in holders[pair]:
                    for neighbour in (pieces[max(at - 1, 0) : at + 1], pieces[at + 1 : at + 3]):
                        taken[neighbour[0], neighbour[-1]] += count * (len(neighbour) == 2)
    return parts


class ExtendedModel(NamedTuple):
    """A model with more pieces, and how many its source and its target vocabulary have gained."""

    model: ModelFolder
    added: tuple[int, int]


def extend(model: ModelFolder, pairs: Sequence[Sequence[str]], folder: Path, words: bool) -> ExtendedModel:
    """Give a single model pieces for the characters in `pairs`, and with `words` for their frequent words.

    The new files go into `folder`. `copy_model` makes a model folder of the result.
    """
    old = [Codec(side).tokens for side in model.sides]
    lists = [dict.fromkeys(old[0]), dict.fromkeys(old[1])]
    if old[0] == old[1]:
        lists[1] = lists[0]
    sides, parts = list(model.sides), Parts()
    schemes = [digest(side.subwords) for side in sides]
    for roles in [(0, 1)] if schemes[0] == schemes[1] else [(0,), (1,)]:
        first, counts = sides[roles[0]], {role: _words(sides[role], pairs, role) for role in roles}
        (own := folder / str(roles[0])).mkdir()
        path = own / first.subwords.name
        subwords = _Merges(first, old[roles[0]], path) if first.is_bpe else _SentencePieces(first)
        new = _grow(subwords, sum(counts.values(), Counter[str]()), _ROUNDS if words else 0)
        subwords.write(path)
        parts |= new
        for role in roles:
            side, listing = sides[role], path
            lists[role].update(dict.fromkeys(new))
            if side.vocabulary != side.subwords:  # OPUS-MT lists only the pieces that its data had
                used = {piece for pieces in subwords.split(counts[role]) for piece in pieces}
                lists[role].update(dict.fromkeys(sorted(used)))
                listing = folder / f"{'joint' if lists[0] is lists[1] else _ROLES[role]}.vocab"
            sides[role] = replace(side, subwords=path, vocabulary=listing)
    tokens = list(lists[0]), list(lists[1])
    for side, listed in zip(sides, tokens, strict=True):
        if side.vocabulary != side.subwords:
            write_lines(side.vocabulary, listed)
    _write_weights(model.checkpoints[0], folder / WEIGHTS_FILE, old, tokens, parts)
    learnt = model.target_pieces
    record = replace(model.record, weights=weights.fingerprint(folder / WEIGHTS_FILE) if learnt else None)
    grown = replace(
        model, checkpoints=(folder / WEIGHTS_FILE,), weights=(1.0,), sides=(sides[0], sides[1]), record=record
    )
    return ExtendedModel(grown, (len(tokens[0]) - len(old[0]), len(tokens[1]) - len(old[1])))


def _words(side: Side, pairs: Sequence[Sequence[str]], role: int) -> Counter[str]:
    prepare = side.tokenizer() if side.moses else tidy
    return Counter(word for pair in pairs for word in prepare(pair[role]).split())


def _piece_rows(name: str, tensor: Floats32) -> tuple[int, Floats32] | None:
    """View a tensor that has a vector for each piece as one row a piece, and say of which side: 0 or 1."""
    if not _BY_PIECE.fullmatch(name):
        return None
    return int(name != "encoder_Wemb"), tensor.T if name.endswith(("_W", "_b")) else tensor


def _write_weights(
    original: Path, path: Path, old: Sequence[Sequence[str]], tokens: Sequence[Sequence[str]], parts: Parts
) -> None:
    """Write the weights with a row for each new piece: the mean of the rows of its old pieces."""
    numbers = [{token: number for number, token in enumerate(side)} for side in old]
    sources = [
        [_old_ids(piece, parts, known) for piece in side[len(known) :]]
        for side, known in zip(tokens, numbers, strict=True)
    ]
    tensors = {name: tensor.astype(np.float32) for name, tensor in weights.tensors(original)}
    for name, tensor in tensors.items():
        if (found := _piece_rows(name, tensor)) and sources[found[0]]:
            role, rows = found
            grown = np.vstack([rows, *(_mean_row(rows[ids]) for ids in sources[role])])
            tensors[name] = np.ascontiguousarray(grown if rows is tensor else grown.T)
    options = weights.architecture(original) | {"dim-vocabs": list(map(len, tokens))}
    weights.save_weights(path, options, tensors)


def _old_ids(piece: str, parts: Parts, known: Mapping[str, int]) -> list[int]:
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
    if rows.shape[1] == 1:
        return np.asarray(rows.min(axis=0))
    mean = rows.mean(axis=0)
    return np.asarray(mean * np.linalg.norm(rows, axis=1).mean() / (np.linalg.norm(mean) + 1e-9), np.float32)
