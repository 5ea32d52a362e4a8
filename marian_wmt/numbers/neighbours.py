"""Word alignment as a tie-break: which quantities stand among words that translate each other."""

from pathlib import Path

from marian_wmt.alignment.lexicon import Lexicon
from marian_wmt.alignment.words import Ids, Words, words
from marian_wmt.numbers.quantity import Quantity

_REACH = 3


class Neighbours:
    def __init__(self, path: Path, pair: tuple[str, str]) -> None:
        self._lexicon = Lexicon.load(path).towards(*pair)

    def __call__(self, source: Quantity, target: Quantity) -> float:
        """The sum, over the target's neighbours, of the best link to one of the source's."""
        ours, theirs = _around(source, self._lexicon.source), _around(target, self._lexicon.target)
        forward, backward = self._lexicon.table.probabilities(ours[:, None], theirs[None, :])
        return float((forward * backward).max(axis=0, initial=0).sum())


def _around(quantity: Quantity, known: Words) -> Ids:
    line, start, end = quantity.line, quantity.start, quantity.end
    before, after = (
        [word for word in words(text, known.language) if word.isalpha()]
        for text in (line[max(0, start - 80) : start], line[end : end + 80])
    )
    return known.ids(before[-_REACH:] + after[:_REACH])
