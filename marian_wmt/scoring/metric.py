"""What every metric does: statistics for each hypothesis, and a score from any sum of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marian_wmt.scoring.ngrams import Ints

Floats = NDArray[np.float64]
References = Sequence[Sequence[str | None]]  # by translator, then segment; None where one has no translation


@dataclass(frozen=True)
class Batch:
    """Some hypotheses and the references of their segments, which are numbered from 0.

    A missing reference is filled with another of the same segment, and `present` is false there.
    """

    hypotheses: list[str]
    segments: Ints
    references: list[list[str]]
    present: NDArray[np.bool_]


class Metric(ABC):
    """A metric whose corpus score depends only on the sum of its segments' statistics."""

    key: ClassVar[str]
    title: ClassVar[str]
    width: ClassVar[int]  # statistics for each hypothesis
    batch_characters: ClassVar[int] = 100_000  # small enough for a batch's arrays to stay in the CPU's cache
    sign: ClassVar[int] = 1  # -1 where lower is better

    def __init__(self, peer: Any) -> None:
        self._peer = peer  # sacreBLEU's metric with the same settings, for its tokeniser and signature

    def statistics(self, hypotheses: Sequence[str], segments: ArrayLike, references: References) -> Floats:
        """One row for each hypothesis. `segments` says which segment each translates, in any order."""
        segment_of = np.asarray(segments, np.int64)
        if segment_of.shape != (len(hypotheses),):
            raise ValueError("Each hypothesis needs exactly one segment number.")
        rows = np.empty((len(hypotheses), self.width))
        for chosen in self._batches(hypotheses, segment_of, references):
            used, local = np.unique(segment_of[chosen], return_inverse=True)
            given = [[reference[segment] for segment in used.tolist()] for reference in references]
            spare = [next((t for t in texts if t is not None), "") for texts in zip(*given, strict=True)]
            filled = [[spare[i] if text is None else text for i, text in enumerate(side)] for side in given]
            present = np.array([[text is not None for text in side] for side in given])
            batch = Batch([hypotheses[i] for i in chosen.tolist()], local, filled, present)
            rows[chosen] = self._statistics(batch)
        return rows

    def _batches(self, hypotheses: Sequence[str], segments: Ints, references: References) -> Iterator[Ints]:
        order = np.argsort(segments, kind="stable")
        sizes = np.fromiter(map(len, hypotheses), np.int64, len(hypotheses))[order] + 1
        used, first = np.unique(segments[order], return_index=True)
        for reference in references:
            sizes[first] += np.array([len(reference[segment] or "") for segment in used.tolist()], np.int64)
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // self.batch_characters)) + 1
        return filter(len, np.split(order, cuts))

    def signature(self, references: References) -> str:
        """sacreBLEU's signature for these settings."""
        counts = {sum(text is not None for text in texts) for texts in zip(*references, strict=True)}
        self._peer.num_refs = counts.pop() if len(counts) == 1 else -1
        return str(self._peer.get_signature())

    @abstractmethod
    def _statistics(self, batch: Batch) -> Floats | Ints:
        """One row for each hypothesis of the batch."""

    @abstractmethod
    def score(self, statistics: Floats) -> Floats:
        """Score statistics that lie along the last axis, on a scale of 0 to 100."""

    def sentence_score(self, statistics: Floats) -> Floats:
        """Score single segments."""
        return self.score(statistics)


def ratio(numerator: Floats, denominator: Floats | Ints) -> Floats:
    """Divide, giving 0 where the denominator is 0."""
    return np.where(denominator > 0, numerator, 0) / np.where(denominator > 0, denominator, 1)
