"""Language ID without a model: learn from a sample of the corpus what each side is not.

A line is wrong only on strong evidence, for the other side's language or for a group of foreign lines.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from marian_wmt.cleaning.lines import Lines
from marian_wmt.cleaning.profiles import looks_foreign
from marian_wmt.cleaning.trigrams import Flags, Floats, Trigrams, evidence
from marian_wmt.corpus.rows import Row

_MEAN_EVIDENCE, _TOTAL_EVIDENCE = 0.5, 12.0
_LONG_ENOUGH = 20
"""Trigrams that a line needs to join a group."""
_SEEDS, _ROUNDS, _GROUPS = 0.03, 6, 3
_DISTINCT = 0.7
"""The evidence for a group's typical line, below which it is only a topic."""


class OwnSides:
    """An `Identifier`. `sample` holds the rows to learn from."""

    name = "a classifier trained on the corpus"
    unknown = ()

    def __init__(self, languages: Sequence[str], sample: Sequence[Row]) -> None:
        sides = [_distinct_lines([row[side] for row in sample]) for side in range(len(languages))]
        self._foreign = [list(_foreign_groups(*side)) for side in zip(sides, languages, strict=True)]
        self._other_side: list[Floats] = []
        self._files_swapped = False
        if len(sides) == 2:
            first, second = (_trigrams(lines).frequencies() for lines in sides)
            self._other_side = [evidence(second, first), evidence(first, second)]
            self._files_swapped = all(
                looks_foreign(sides[n], languages[n], [languages[1 - n]]) for n in (0, 1)
            )

    def judge(self, sides: Sequence[Lines]) -> tuple[Flags, Flags]:
        foreign = np.zeros(len(sides[0].words), bool)
        crossed = np.zeros((len(sides), len(foreign)), bool)
        for number, side in enumerate(sides):
            trigrams = Trigrams(side.text)
            for group in self._foreign[number]:
                foreign |= _convinced(trigrams, group)
            if self._other_side:
                crossed[number] = _convinced(trigrams, self._other_side[number])
        return np.all(crossed, 0) | self._files_swapped, np.any(crossed, 0) | foreign


def _convinced(trigrams: Trigrams, weights: Floats) -> Flags:
    means = trigrams.means(weights)
    return (means > _MEAN_EVIDENCE) & (means * trigrams.sizes > _TOTAL_EVIDENCE)


def _distinct_lines(lines: Sequence[bytes]) -> list[str]:
    return list(dict.fromkeys(line[:400].decode(errors="ignore") for line in lines))


def _trigrams(lines: Sequence[str]) -> Trigrams:
    return Trigrams("".join(f"{line}\n" for line in lines))


def _foreign_groups(lines: list[str], language: str) -> Iterator[Floats]:
    """Split off the oddest groups of lines in turn, and give the evidence for those in another language."""
    for _ in range(_GROUPS):
        trigrams = _trigrams(lines)
        group, scores = _oddest_group(trigrams)
        if not group.any():
            return
        if np.median(scores[group]) > _DISTINCT:
            for part in (group, ~group):
                if part.mean() < 2 / 3 and looks_foreign(list(compress(lines, part)), language):
                    group = part
                    yield evidence(trigrams.frequencies(group), trigrams.frequencies(~group))
                    break
        lines = list(compress(lines, ~group))


def _oddest_group(trigrams: Trigrams) -> tuple[Flags, Floats]:
    """Grow a group from the least usual lines. Even and odd lines judge each other, and none itself."""
    long, odd = trigrams.sizes >= _LONG_ENOUGH, np.arange(len(trigrams.sizes)) % 2 == 1
    scores = trigrams.means(trigrams.frequencies())
    group = long & (scores < np.quantile(scores[long], _SEEDS)) if long.any() else long
    for _ in range(_ROUNDS):
        by_odd, by_even = (
            trigrams.means(evidence(trigrams.frequencies(group & half), trigrams.frequencies(~group & half)))
            for half in (odd, ~odd)
        )
        scores = np.where(odd, by_even, by_odd)
        group = long & (scores > 0)
    return group, scores
