"""From scored candidates to pairs in which each line occurs once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.alignment.words import Floats, Ints
from marian_wmt.mining.pool import LETTERS

_COPY = 0.8


class MinedPair(NamedTuple):
    score: float
    source: str
    target: str


class Candidates(NamedTuple):
    """Pairs of line numbers, with their scores."""

    sources: Ints
    targets: Ints
    scores: Floats

    def where(self, chosen: slice | Ints | NDArray[np.bool_]) -> "Candidates":
        return Candidates(self.sources[chosen], self.targets[chosen], self.scores[chosen])

    def one_to_one(self, sources: Sequence[str], targets: Sequence[str]) -> "Candidates":
        """Take pairs by falling score, but for those with a line already taken, and untranslated copies."""
        free_sources, free_targets, kept = [True] * len(sources), [True] * len(targets), []
        ranked = self.where(np.argsort(-self.scores, kind="stable"))
        for n, (i, j) in enumerate(zip(ranked.sources.tolist(), ranked.targets.tolist(), strict=True)):
            if free_sources[i] and free_targets[j] and not _is_copy(sources[i], targets[j]):
                free_sources[i] = free_targets[j] = False
                kept.append(n)
        return ranked.where(np.array(kept, np.int64))

    def as_text(self, sources: Sequence[str], targets: Sequence[str]) -> list[MinedPair]:
        rows = zip(*(column.tolist() for column in self), strict=True)
        return [MinedPair(score, sources[i], targets[j]) for i, j, score in rows]


def _is_copy(source: str, target: str) -> bool:
    ours, theirs = (set(LETTERS.findall(line.casefold())) for line in (source, target))
    return len(ours & theirs) >= _COPY * max(len(ours), len(theirs))
