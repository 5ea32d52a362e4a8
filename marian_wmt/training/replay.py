"""Invent source text on which a model can be reminded of what it knows, without its training data.

A vocabulary lists the pieces of the training text by their frequency, so random draws from it give word
salad of the old domain's words. A model that keeps its translations of that keeps those of real text too.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from random import Random

from marian_wmt.model.codec import Codec
from marian_wmt.preprocessing.bpe import JOINER
from marian_wmt.preprocessing.subwords import SPACE
from marian_wmt.training.new_pieces import are_letters

TEMPERATURE = 0.6
"""Of the sampled translations. A model that learns its own best ones loses its rarer words."""
_PIECES = (6, 22)
"""The fewest and the most pieces in a line."""
_FLAT_RANKS = 8
"""A piece's frequency is taken to be 1 / (its rank + this), by the law of Zipf and Mandelbrot."""
_LETTER_RANK = 300
"""The rank of a single letter among BPE pieces, whose list may have the letters in alphabetical order."""
_CAPITAL_INSIDE = 0.1
"""A capitalised piece is this much less likely after the first."""


def word_salad(source: Codec, target: Codec, pairs: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield lines of random source pieces without end. `pairs` are some real ones, from any domain."""
    frequencies, rng = _frequencies(source, _target_only(source, target, pairs)), Random(1)
    pieces = list(frequencies)
    capitals = [share * _text(piece)[0].isupper() for piece, share in frequencies.items()]
    shares = zip(frequencies.values(), capitals, strict=True)
    inside = list(accumulate(share - (1 - _CAPITAL_INSIDE) * capital for share, capital in shares))
    first = list(accumulate(capitals)) if any(capitals) and not source.chain.side.truecaser else inside
    [(last, _)] = Counter(pair[0].strip()[-1:] for pair in pairs).most_common(1)
    while True:
        line = rng.choices(pieces, cum_weights=first)
        line += rng.choices(pieces, cum_weights=inside, k=rng.randint(*_PIECES) - 1)
        yield source.chain.decode(line) + ("" if last.isalnum() else last)


def _target_only(source: Codec, target: Codec, pairs: Sequence[Sequence[str]]) -> set[str]:
    """Find the pieces of a joint vocabulary that belong to the target language, as far as `pairs` show."""
    if source.chain.side.subwords != target.chain.side.subwords:
        return set()
    sources, targets = zip(*pairs, strict=True)
    return {*chain(*target.chain.encode(targets))} - {*chain(*source.chain.encode(sources))}


def _frequencies(source: Codec, unwanted: set[str]) -> dict[str, float]:
    """Estimate how frequent each piece of a word was in the training text, from its rank."""
    words = [piece for piece in source.chain.subwords.pieces() if _text(piece) and are_letters(_text(piece))]
    words = [piece for piece in words if piece not in unwanted] or words
    letters = {piece: _LETTER_RANK for piece in words if source.chain.side.is_bpe and len(_text(piece)) == 1}
    ranks = {piece: rank for rank, piece in enumerate(piece for piece in words if piece not in letters)}
    return {piece: 1 / (rank + _FLAT_RANKS) for piece, rank in (ranks | letters).items()}


def _text(piece: str) -> str:
    return piece.lstrip(SPACE).removesuffix(JOINER)
