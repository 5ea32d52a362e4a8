"""Merge the systems' hypotheses into candidates, some thousands at a time."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from marian_wmt.core.arrays import Floats, Ints

POOL_HYPOTHESES = 16_000
"""Few enough for a pool's arrays to stay in the CPU's cache."""
SCORED_HYPOTHESES = 200_000
"""The size for pools that models score, since Marian starts anew for each."""


class Ranking(NamedTuple):
    """One system's hypotheses for one segment, best first, and a row of its own scores for each."""

    texts: list[str]
    scores: Floats | None = None
    model_scores: Sequence[Sequence[float]] = ()
    """From a member's search: each entry's log-probability and number of pieces, or NaNs. Else nothing."""


class SegmentLists(NamedTuple):
    """A source line, and each system's ranking of its translations."""

    source: str
    rankings: Sequence[Ranking]
    model_scores: Mapping[str, Floats] = {}
    """By the name of a model's feature: each candidate's log-probability and pieces, as steps stored them."""

    def candidates(self) -> list[str]:
        """Return the distinct texts, in the order in which the systems first offer them."""
        return list(dict.fromkeys(text for ranking in self.rankings for text in ranking.texts))


class Pool:
    """The distinct texts offered for consecutive segments, and the entries in the lists that offer them."""

    def __init__(self, segments: Sequence[SegmentLists]) -> None:
        self.sources = [segment.source for segment in segments]
        self.rows = rows = [segment.rankings for segment in segments]
        self._stored = [segment.model_scores for segment in segments]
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
        """The segment of each candidate."""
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

    def votes(self) -> Floats:
        """Share out each system's vote in a segment, by candidate and system. An entry counts 1 / rank."""
        votes = np.zeros((len(self.texts), self.sizes.shape[1]))
        np.add.at(votes, (self.candidate, self.system), 1 / (1 + self.rank))
        votes /= np.add.reduceat(votes, self.starts[:-1])[self.segments]
        return votes

    def lists(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each source with its candidates."""
        for source, start, end in zip(self.sources, self.starts, self.starts[1:], strict=False):
            yield source, self.texts[start:end]

    def stored_scores(self, name: str) -> Floats:
        """Give each candidate's `SegmentLists.model_scores` by one model, or NaN where none are stored."""
        scores = np.full((len(self.texts), 2), np.nan)
        for stored, start, end in zip(self._stored, self.starts, self.starts[1:], strict=False):
            if name in stored:
                scores[start:end] = stored[name]
        return scores

    def search_scores(self, system: int) -> Floats:
        """Give each candidate's `Ranking.model_scores` in a system's list, or NaN where that has none."""
        rankings = (row[system] for row in self.rows)
        lists = (ranking.model_scores or [(np.nan, np.nan)] * len(ranking.texts) for ranking in rankings)
        numbers = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), float)
        return self.spread(system, numbers.reshape(-1, 2))

    def spread(self, system: int, values: Floats) -> Floats:
        """Turn a row for each of a system's entries into a row for each candidate.

        A text that the system lists twice has its first row. One that it does not list has NaN.
        """
        candidates, first = np.unique(self.candidate[self.system == system], return_index=True)
        rows = np.full((len(self.texts), *values.shape[1:]), np.nan)
        rows[candidates] = values[first]
        return rows


def pools(segments: Iterable[SegmentLists], models: Collection[str] = ()) -> Iterator[Pool]:
    """Merge a stream of segments in flat memory. Pools are larger if one of `models` has yet to score."""
    held: list[SegmentLists] = []
    entries = 0
    for segment in segments:
        held.append(segment)
        entries += sum(len(ranking.texts) for ranking in segment.rankings)
        scored = all(name in segment.model_scores for name in models)
        if entries >= (POOL_HYPOTHESES if scored else SCORED_HYPOTHESES):
            yield Pool(held)
            held, entries = [], 0
    if held:
        yield Pool(held)


def best_of(scores: Floats, starts: Ints) -> Ints:
    """Find each segment's first candidate with the highest score."""
    highest = np.flatnonzero(scores == np.repeat(np.maximum.reduceat(scores, starts[:-1]), np.diff(starts)))
    return highest[np.searchsorted(highest, starts[:-1])]
