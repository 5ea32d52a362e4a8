"""Merge the systems' hypotheses into candidates, some thousands at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints

POOL_HYPOTHESES = 16_000
"""Few enough for a pool's arrays to stay in the CPU's cache."""
SCORED_HYPOTHESES = 200_000
"""The size for pools that models score, since Marian starts anew for each."""


class Ranking(NamedTuple):
    """One system's hypotheses for one segment, best first, and a row of its own scores for each."""

    texts: list[str]
    scores: Floats | None = None


Segment = tuple[str, Sequence[Ranking]]
"""A source line, and each system's ranking for it."""


class Pool:
    """The distinct texts offered for consecutive segments, and the entries in the lists that offer them."""

    def __init__(self, sources: Sequence[str], rows: Sequence[Sequence[Ranking]]) -> None:
        """`rows` has each system's ranking for each of `sources`."""
        self.sources, self.rows = sources, rows
        self.texts: list[str] = []
        offered: list[int] = []
        starts = [0]
        for rankings in rows:
            texts = [text for ranking in rankings for text in ranking.texts]
            numbers = {text: number for number, text in enumerate(dict.fromkeys(texts), starts[-1])}
            self.texts += numbers
            offered += map(numbers.__getitem__, texts)
            starts.append(len(self.texts))
        self.starts: Ints = np.array(starts)
        """Segment `s` has the candidates from `starts[s]` up to `starts[s + 1]`."""
        self.segments: Ints = np.repeat(np.arange(len(rows)), np.diff(starts))
        self.sizes: Ints = np.array([[len(ranking.texts) for ranking in rankings] for rankings in rows])
        """The length of each list, by segment and system."""
        firsts = self.sizes.cumsum() - self.sizes.ravel()
        lists = np.repeat(np.arange(self.sizes.size), self.sizes.ravel())
        # For each entry of each list, duplicates included:
        self.candidate: Ints = np.array(offered)
        self.system: Ints = lists % self.sizes.shape[1]
        self.rank: Ints = np.arange(len(lists)) - firsts[lists]
        self.choices: Ints = self.candidate[firsts].reshape(self.sizes.shape)
        """Each system's own first choice, by segment and system."""

    @property
    def each_source(self) -> list[str]:
        """The source of each candidate."""
        return [self.sources[segment] for segment in self.segments.tolist()]

    def lists(self) -> Iterator[tuple[str, list[str]]]:
        """Each source with its candidates."""
        for source, start, end in zip(self.sources, self.starts, self.starts[1:], strict=False):
            yield source, self.texts[start:end]

    def spread(self, system: int, values: Floats) -> Floats:
        """Turn a row for each of a system's entries into a row for each candidate.

        A text that the system lists twice has its first row. One that it does not list has NaN.
        """
        candidates, first = np.unique(self.candidate[self.system == system], return_index=True)
        rows = np.full((len(self.texts), *values.shape[1:]), np.nan)
        rows[candidates] = values[first]
        return rows


def pools(segments: Iterable[Segment], size: int = POOL_HYPOTHESES) -> Iterator[Pool]:
    """Merge a stream of segments in flat memory."""
    sources: list[str] = []
    rows: list[Sequence[Ranking]] = []
    held = 0
    for line, rankings in segments:
        sources.append(line)
        rows.append(rankings)
        held += sum(len(ranking.texts) for ranking in rankings)
        if held >= size:
            yield Pool(sources, rows)
            sources, rows, held = [], [], 0
    if rows:
        yield Pool(sources, rows)


def best_of(scores: Floats, starts: Ints) -> Ints:
    """Each segment's first candidate with the highest score."""
    highest = np.flatnonzero(scores == np.repeat(np.maximum.reduceat(scores, starts[:-1]), np.diff(starts)))
    return highest[np.searchsorted(highest, starts[:-1])]
