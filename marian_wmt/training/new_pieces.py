"""Extend a model's vocabulary to the characters and the frequent words of new text.

Every old piece keeps its id. A new piece is a character, or joins two pieces that often stand side by side
within a word, or respells an old piece. So text that has none of them is split as before.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from marian_wmt.core.files import digest
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine import weights
from marian_wmt.model.codec import Codec
from marian_wmt.model.folder import WEIGHTS_FILE, ModelFolder
from marian_wmt.preprocessing.bpe import JOINER, LAST, Bpe
from marian_wmt.preprocessing.chain import Side
from marian_wmt.preprocessing.subwords import SPACE, tidy
from marian_wmt.training.new_embeddings import PieceParts, add_rows, place_by_translations
from marian_wmt.training.respelling import RespeltPiece, respell

STUDIED_PAIRS = 100_000
"""New pieces come from a sample of at most this many pairs."""
_LEAST_COUNT, _LEAST_SHARE = 7, 1e-4
"""Two pieces are joined if they are neighbours this often, and make up this share of all pieces."""
_RELATED_COUNT, _RELATED_SHARE = 3, 3e-5
"""The same in a related source language, whose words mean nothing to the model in their old pieces."""
_LEAST_BYTE_SPELLINGS = 3
"""A character that byte pieces can spell gets a piece of its own if it is this frequent."""
_ROUNDS = 4
_RESPELT_WORDS = 20_000
_ROLES = ("source", "target")
_LEAST_SAVING = 0.07
"""A vocabulary suits the text well enough, unless joined pieces would shorten it by this share."""
_RELATED_FREEDOM = 0.5
"""How far an old piece's embedding may move to suit its meaning in a related language."""


class _SentencePieces:
    """A SentencePiece model that takes new pieces."""

    def __init__(self, side: Side) -> None:
        from sentencepiece import sentencepiece_model_pb2

        messages: Any = sentencepiece_model_pb2  # protobuf makes its classes at run time
        self._model = messages.ModelProto.FromString(side.subwords.read_bytes())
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

    def add_spellings(self, words: Counter[str]) -> PieceParts:
        if self._model.trainer_spec.model_type != self._model.trainer_spec.UNIGRAM:  # it needs probabilities
            return {}
        common = [word for word, _ in words.most_common(_RESPELT_WORDS)]
        scores = {piece: score for piece, score in self._scores.items() if are_letters(piece.lstrip(SPACE))}

        def split(spellings: Mapping[str, RespeltPiece]) -> list[list[str]]:
            for piece, spelling in spellings.items():
                self._model.pieces.add(piece=piece, score=spelling.score)
            pieces = self.split(common)
            del self._model.pieces[len(self._scores) :]
            return pieces

        spellings = respell(scores, [SPACE + word for word in common], split)
        for piece, spelling in spellings.items():
            self._add(piece, spelling.score)
        return {piece: (spelling.original,) for piece, spelling in spellings.items()}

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


_Growable = _SentencePieces | _Merges


def _grown(
    subwords: _Growable, words: Counter[str], joins: bool, respells: bool
) -> tuple[_Growable, PieceParts]:
    """Add the characters that `subwords` lacks, and as asked, respelt and joined pieces."""
    parts: PieceParts = dict.fromkeys(subwords.add_characters(words), ())
    if respells and isinstance(subwords, _SentencePieces):
        parts |= subwords.add_spellings(words)
    if joins:
        joined = deepcopy(subwords)
        joined_parts = _join_neighbours(joined, words, respells)
        if _length(joined, words) < (1 - _LEAST_SAVING) * _length(subwords, words):
            return joined, parts | joined_parts
    return subwords, parts


def _length(subwords: _Growable, words: Counter[str]) -> int:
    return sum(len(pieces) * n for pieces, n in zip(subwords.split(words), words.values(), strict=True))


def _join_neighbours(subwords: _Growable, words: Counter[str], related: bool) -> PieceParts:
    """Add, round by round, a piece for each of the most frequent pairs of neighbours."""
    parts = PieceParts()
    fewest, share = (_RELATED_COUNT, _RELATED_SHARE) if related else (_LEAST_COUNT, _LEAST_SHARE)
    for _ in range(_ROUNDS):
        splits = list(zip(subwords.split(words), words.values(), strict=True))
        pairs = Counter[tuple[str, str]]()
        for pieces, count in splits:
            for pair in pairwise(pieces):
                pairs[pair] += count
        least = max(fewest, share * sum(len(pieces) * count for pieces, count in splits))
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


def extend(
    model: ModelFolder, pairs: Sequence[Sequence[str]], folder: Path, words: bool, related: bool = False
) -> ExtendedModel:
    """Give a single model pieces for the characters in `pairs`, and with `words` for their frequent words.

    If the source language is only `related` to the model's, and has a SentencePiece model of its own, the
    old pieces are also added in its spelling. The new files go into `folder`.
    """
    old = [Codec(side).tokens for side in model.sides]
    lists = [dict.fromkeys(old[0]), dict.fromkeys(old[1])]
    if old[0] == old[1]:
        lists[1] = lists[0]
    sides, parts = list(model.sides), PieceParts()
    schemes = [digest(side.subwords) for side in sides]
    for roles in [(0, 1)] if schemes[0] == schemes[1] else [(0,), (1,)]:
        first, counts = sides[roles[0]], {role: _words(sides[role], pairs, role) for role in roles}
        (own := folder / str(roles[0])).mkdir()
        path = own / first.subwords.name
        learnt = _Merges(first, old[roles[0]], path) if first.is_bpe else _SentencePieces(first)
        both = sum(counts.values(), Counter[str]())
        subwords, new = _grown(learnt, both, joins=words, respells=related and roles == (0,))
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
    grown = replace(model, checkpoints=(folder / WEIGHTS_FILE,), weights=(1.0,), sides=(sides[0], sides[1]))
    _write_weights(model, grown, parts, pairs, related)
    identity = weights.fingerprint(grown.checkpoints[0]) if model.target_pieces else None
    grown = replace(grown, record=replace(model.record, weights=identity))
    return ExtendedModel(grown, (len(tokens[0]) - len(old[0]), len(tokens[1]) - len(old[1])))


def _words(side: Side, pairs: Sequence[Sequence[str]], role: int) -> Counter[str]:
    prepare = side.tokenizer() if side.moses else tidy
    return Counter(word for pair in pairs for word in prepare(pair[role]).split())


def _write_weights(
    original: ModelFolder,
    model: ModelFolder,
    parts: PieceParts,
    pairs: Sequence[Sequence[str]],
    related: bool,
) -> None:
    """Write the weights of `model`, which has the pieces of `original` and more."""
    codecs = [Codec(side) for side in model.sides]
    tokens, old = [codec.tokens for codec in codecs], [Codec(side).tokens for side in original.sides]
    tensors = {name: tensor.astype(np.float32) for name, tensor in weights.tensors(original.checkpoints[0])}
    add_rows(tensors, old, tokens, parts)
    freedom = np.full(len(tokens[0]), _RELATED_FREEDOM * related, np.float32)
    is_new = [len(parts.get(piece, ())) != 1 for piece in tokens[0][len(old[0]) :]]  # and not just respelt
    freedom[len(old[0]) :][is_new] = 1
    if freedom.any():
        sources, targets = (codec.encode([pair[role] for pair in pairs]) for role, codec in enumerate(codecs))
        place_by_translations(tensors, sources, targets, freedom)
    options = weights.architecture(original.checkpoints[0]) | {"dim-vocabs": list(map(len, tokens))}
    weights.save_weights(model.checkpoints[0], options, tensors)
