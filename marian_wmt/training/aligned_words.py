"""Find content words that translate each other in a sentence pair, surely enough to train on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

ALIGNED_PAIRS = 100_000
"""Word translations are learnt from a sample of at most this many pairs."""
_LEAST_PROBABILITIES = 0.02
"""The least product of p(e|f) and p(f|e). One of the two is low for the forms of an inflected word."""
_FUNCTION_WORD = 0.004
"""A word that makes up more than this share of its text is common enough to be a function word."""
_LONG_WORD = 5
"""A word of this many letters counts as a content word however common it is, as in a narrow domain."""


class Link(NamedTuple):
    """The places of some words in a source line, and of their translation in the target line."""

    source: slice
    target: slice


class AlignedWords:
    """The sure translations of each content word, by IBM model 2 on the `studied` pairs."""

    def __init__(self, studied: Iterable[Sequence[str]], languages: Sequence[str]) -> None:
        from marian_wmt.alignment.lexicon import Lexicon  # planning does without NumPy

        lexicon = Lexicon.learn(studied, languages)
        table, self._sides = lexicon.table, (lexicon.source, lexicon.target)
        sources, targets = (
            _content_words(side.numbers, shares.tolist())
            for side, shares in zip(
                self._sides, (table.source_frequencies, table.target_frequencies), strict=True
            )
        )
        rows, columns = table.sources, table.columns
        strengths = table.counts**2 / (table.source_totals[rows] * table.target_totals[columns])
        sure = (-strengths).argsort(kind="stable")[: (strengths >= _LEAST_PROBABILITIES).sum()]
        self._translations: dict[str, list[str]] = defaultdict(list)
        for row, column in zip(rows[sure].tolist(), columns[sure].tolist(), strict=True):
            if row in sources and column in targets:
                self._translations[sources[row]].append(targets[column])

    def links(self, source: str, target: str, rng: Random) -> list[Link]:
        """List links that do not overlap. Words that are neighbours on both sides may form one link."""
        lower_source, lower_target = source.lower(), target.lower()
        if len(lower_source) != len(source) or len(lower_target) != len(target):  # places would shift
            return []
        free, links = set(self._sides[1].split(target)), list[Link]()
        for word in self._sides[0].split(source):
            translation = next(filter(free.__contains__, self._translations.get(word, ())), "")
            if not translation or lower_source.count(word) != 1 or lower_target.count(translation) != 1:
                continue
            free.remove(translation)
            link = Link(_place(word, lower_source), _place(translation, lower_target))
            if links and _follows(links[-1], link, source, target) and rng.random() < 0.5:
                link = Link(
                    *(slice(first.start, last.stop) for first, last in zip(links.pop(), link, strict=True))
                )
            links.append(link)
        return links


def _content_words(words: Iterable[str], shares: Sequence[float]) -> dict[int, str]:
    """Pick the content words, by their ids. Single letters, numbers and punctuation are none."""
    return {
        number: word
        for number, (word, share) in enumerate(zip(words, shares, strict=True))
        if len(word) > 1 and word[0].isalpha() and (share < _FUNCTION_WORD or len(word) >= _LONG_WORD)
    }


def _place(word: str, line: str) -> slice:
    start = line.index(word)
    return slice(start, start + len(word))


def _follows(first: Link, second: Link, source: str, target: str) -> bool:
    """Tell whether, on both sides, `second` comes after `first` with at most a space between them."""
    return all(
        one.stop <= other.start and line[one.stop : other.start] in ("", " ")
        for one, other, line in zip(first, second, (source, target), strict=True)
    )
