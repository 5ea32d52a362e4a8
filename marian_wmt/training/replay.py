"""Invent pairs that remind a model of what it knows, for fine-tuning without its training data.

A vocabulary lists the pieces of the training text by their frequency, so random draws from it give word
salad of the right words. The model's translations of that are far more fluent than the salad. Turning them
back word by word gives sources in a plausible order, and the model's translations of those are the pairs.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, chain
from random import Random

import numpy as np

from marian_wmt.alignment.table import learn_table
from marian_wmt.core.arrays import TokenArray
from marian_wmt.engine.decoding import PieceIds
from marian_wmt.model.codec import Codec
from marian_wmt.preprocessing.bpe import JOINER
from marian_wmt.preprocessing.subwords import SPACE
from marian_wmt.training.new_pieces import are_letters

_SALAD_LINES = (2000, 20_000)
"""The fewest and the most lines of salad at a time. The word translations are learnt from the first lot."""
_SALAD_PIECES = (6, 20)
_FLAT_RANKS = 4
"""A piece's frequency is taken to be 1 / (its rank + this), by the law of Zipf and Mandelbrot."""
_LETTER_RANK = 300
"""Where single letters count as standing in a list of BPE pieces, which has them in alphabetical order."""
_CAPITAL_INSIDE = 0.1
"""A capitalised piece is this much less likely after the first."""
_LEAST_PROBABILITY = 0.2
"""A source piece stands for a target piece if that is at least this share of its translations."""
_EAGERNESS = 3
"""Most words of a translation of salad have no source, so one is written this much more often than seen."""
_ROUNDS = 2


class _Salad:
    """Draws lines from the pieces of the source language. `pairs` show how its sentences end."""

    def __init__(self, source: Codec, target: Codec, pairs: Sequence[Sequence[str]], rng: Random) -> None:
        self._decode, self._rng = source.chain.decode, rng
        sources, targets = ([pair[side] for pair in pairs] for side in (0, 1))
        ranked = [p for p in source.chain.subwords.pieces() if _text(p) and are_letters(_text(p))]
        if source.chain.side.subwords == target.chain.side.subwords:  # it has both languages' pieces
            foreign = {*chain(*target.chain.encode(targets))} - {*chain(*source.chain.encode(sources))}
            ranked = [piece for piece in ranked if piece not in foreign] or ranked
        is_bpe = source.chain.side.is_bpe
        ranked.sort(key=lambda piece: is_bpe and len(_text(piece)) == 1)
        ranks = [_LETTER_RANK if is_bpe and len(_text(p)) == 1 else rank for rank, p in enumerate(ranked)]
        weights = [1 / (rank + _FLAT_RANKS) for rank in ranks]
        capitals = [weight * _text(piece)[0].isupper() for piece, weight in zip(ranked, weights, strict=True)]
        inside = (w - (1 - _CAPITAL_INSIDE) * capital for w, capital in zip(weights, capitals, strict=True))
        self._pieces, self._inside = ranked, list(accumulate(inside))
        is_cased = any(capitals) and not source.chain.side.truecaser
        self._first = list(accumulate(capitals)) if is_cased else self._inside
        [(last, _)] = Counter(line.strip()[-1:] for line in sources).most_common(1)
        self._end = "" if last.isalnum() else last

    def line(self) -> str:
        draw, length = self._rng.choices, self._rng.randint(*_SALAD_PIECES)
        first = draw(self._pieces, cum_weights=self._first)
        return self._decode(first + draw(self._pieces, cum_weights=self._inside, k=length - 1)) + self._end


def _text(piece: str) -> str:
    return piece.lstrip(SPACE).removesuffix(JOINER)


class _WordByWord:
    """Turns target pieces back into source pieces, by the word alignment of `sources` and `targets`."""

    def __init__(self, sources: list[PieceIds], targets: list[PieceIds], sizes: tuple[int, int]) -> None:
        sides = _token_array(sources), _token_array(targets)
        table = learn_table(*sides, sizes)
        sure = table.counts > _LEAST_PROBABILITY * table.source_totals[table.sources]
        columns = table.columns[sure]
        shares = table.counts[sure] / np.bincount(sides[1].ids)[columns]
        self._options: dict[int, dict[int, float]] = defaultdict(dict)
        for source, target, share in zip(table.sources[sure].tolist(), columns.tolist(), shares, strict=True):
            self._options[target][source] = _EAGERNESS * float(share)

    def source_of(self, target: PieceIds, rng: Random) -> PieceIds:
        source: list[int] = []
        for options in filter(None, map(self._options.get, target)):
            if rng.random() < sum(options.values()):
                [piece] = rng.choices(list(options), list(options.values()))
                if piece not in source[-3:]:
                    source.append(piece)
        return tuple(source)


def _token_array(lines: list[PieceIds]) -> TokenArray:
    return TokenArray.of(np.fromiter(chain(*lines), np.int32), np.array(list(map(len, lines))))


def invented_pairs(
    translate: Callable[[list[str]], list[str]],
    codecs: tuple[Codec, Codec],
    pairs: Sequence[Sequence[str]],
    count: int,
) -> Iterator[tuple[str, str]]:
    """Yield `count` pairs of an invented source and its translation. Some may have an empty side.

    `pairs` are some real ones, from any domain.
    """
    (source, target), rng = codecs, Random(1)
    salad, back = _Salad(source, target, pairs, rng), None
    size = min(max(-(-count // _ROUNDS), _SALAD_LINES[0]), _SALAD_LINES[1])
    while count:
        sources = [salad.line() for _ in range(size)]
        targets = translate(sources)
        sizes = len(source.tokens), len(target.tokens)
        back = back or _WordByWord(source.encode(sources), target.encode(targets), sizes)
        for _ in range(_ROUNDS):
            sources = [source.decode(back.source_of(ids, rng)) for ids in target.encode(targets[:count])]
            targets = translate(sources)
            yield from zip(sources, targets, strict=True)
            count -= len(sources)
