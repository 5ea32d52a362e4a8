"""The interface of a metric: statistics for each hypothesis, and a score from any sum of them.

A new metric is a subclass of `Metric` in a file of its own, and an entry in `catalog.METRICS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from marian_wmt.core.arrays import Bools, Floats, Ints
from marian_wmt.core.errors import UserError
from marian_wmt.scoring.catalog import METRICS

if TYPE_CHECKING:
    from marian_wmt.core.hardware import Hardware
    from marian_wmt.preprocessing.glossary import Terms

References = Sequence[Sequence[str | None]]
"""Reference translations by translator and then by segment, with None where a translator has none."""
SegmentTerms = Sequence[Sequence[str | Sequence[str]]]
"""By segment, the target terms that its translation should have. A term may be a list of alternatives."""


@dataclass(frozen=True)
class MetricOptions:
    """The languages and the user's options, from which each metric takes what it needs."""

    pair: tuple[str, str]
    tokeniser: str | None = None
    lowercase: bool = False
    has_source: bool = False
    glossary: "Terms | None" = None
    terms: SegmentTerms | None = None
    comet_model: str | Path | None = None
    hardware: "Hardware | None" = None

    @property
    def language(self) -> str:
        """The target language."""
        return self.pair[1]


@dataclass(frozen=True)
class ScoringBatch:
    """Some hypotheses, and the references and sources of their segments, which are numbered from 0.

    A missing reference is filled with another of the same segment, and `present` is false there.
    """

    hypotheses: list[str]
    segments: Ints
    references: list[list[str]]
    present: Bools
    sources: list[str]
    """Empty unless the metric `needs_source`."""
    numbers: Ints
    """Each segment's number in the whole test set."""


class Metric(ABC):
    """A metric whose corpus score depends only on the sum of its segments' statistics."""

    key: ClassVar[str]
    width: ClassVar[int]  # the length of a row of statistics
    batch_characters: ClassVar[int] = 100_000  # small enough for a batch's arrays to stay in the CPU's cache
    needs_source = False
    needs_reference = True

    @property
    def title(self) -> str:
        """What tables call the metric."""
        return METRICS[self.key].title

    @property
    def sign(self) -> int:
        """-1 where lower is better, and else 1."""
        return -1 if METRICS[self.key].lower_is_better else 1

    @classmethod
    def from_options(cls, options: MetricOptions) -> Self:
        """Make the metric as `compare` does."""
        return cls()

    @classmethod
    def missing_source(cls) -> UserError:
        """Make the error for scoring without a source."""
        return UserError(f"The metric '{cls.key}' needs the source text. Name it with --src.")

    def check_inputs(self, references: References, sources: Sequence[str] | None) -> None:
        """Raise if the metric lacks a text that it needs."""
        if self.needs_source and sources is None:
            raise self.missing_source()
        if self.needs_reference and not references:
            raise UserError(
                f"There is no reference to score against, and the metric '{self.key}' needs one. "
                "Name one with --ref, or use `--metrics comet` with a reference-free model."
            )

    def statistics(
        self,
        hypotheses: Sequence[str],
        segments: ArrayLike,
        references: References,
        sources: Sequence[str] | None = None,
    ) -> Floats:
        """Give a row of statistics for each hypothesis. `segments` says which segment each translates."""
        segment_of = np.asarray(segments, np.int64)
        if segment_of.shape != (len(hypotheses),):
            raise ValueError("Each hypothesis needs exactly one segment number.")
        self.check_inputs(references, sources)
        rows = np.empty((len(hypotheses), self.width))
        for chosen in self._batches(hypotheses, segment_of, references):
            used, local = np.unique(segment_of[chosen], return_inverse=True)
            given = [[reference[segment] for segment in used.tolist()] for reference in references]
            spare = [next((t for t in texts if t is not None), "") for texts in zip(*given, strict=True)]
            filled = [[spare[i] if text is None else text for i, text in enumerate(side)] for side in given]
            present = np.array([[text is not None for text in side] for side in given])
            own_sources = [sources[i] for i in used.tolist()] if sources and self.needs_source else []
            batch = ScoringBatch(
                [hypotheses[i] for i in chosen.tolist()], local, filled, present, own_sources, used
            )
            rows[chosen] = self._statistics(batch)
        return rows

    def _batches(self, hypotheses: Sequence[str], segments: Ints, references: References) -> Iterator[Ints]:
        """Group the hypotheses' indices by segment, into batches of about `batch_characters`."""
        order = np.argsort(segments, kind="stable")
        sizes = np.fromiter(map(len, hypotheses), np.int64, len(hypotheses))[order] + 1
        used, first = np.unique(segments[order], return_index=True)
        for reference in references:
            sizes[first] += np.array([len(reference[segment] or "") for segment in used.tolist()], np.int64)
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // self.batch_characters)) + 1
        return filter(len, np.split(order, cuts))

    def corpus_score(
        self, hypotheses: Sequence[str], references: References, sources: Sequence[str] | None = None
    ) -> float:
        """Score one translation of a whole test set."""
        rows = self.statistics(hypotheses, range(len(hypotheses)), references, sources)
        return float(self.score(rows.sum(axis=0)))

    @abstractmethod
    def signature(self, references: References) -> str:
        """Describe the settings that a reader needs to reproduce the score."""

    @abstractmethod
    def _statistics(self, batch: ScoringBatch) -> Floats | Ints:
        """Give a row of statistics for each hypothesis of the batch."""

    @abstractmethod
    def score(self, statistics: Floats) -> Floats:
        """Score statistics that lie along the last axis, on a scale of 0 to 100."""

    def sentence_score(self, statistics: Floats) -> Floats:
        """Score the statistics of single segments."""
        return self.score(statistics)

    def warnings(self, statistics: Floats) -> Iterator[str]:
        """Point out what makes the scores doubtful, given the statistics by segment and system."""
        yield from ()


class ShareMetric(Metric):
    """A percentage. Its statistics are how many things a hypothesis has right, and how many there are."""

    width = 2
    counted: ClassVar[str]
    """What the things are called."""

    def score(self, statistics: Floats) -> Floats:
        """Give the percentage, which is 0 where there is nothing to count."""
        return 100 * ratio(statistics[..., 0], statistics[..., 1])

    def warnings(self, statistics: Floats) -> Iterator[str]:
        """Point out a test set with nothing to count."""
        if not statistics[..., 1].any():
            yield f"The test set has no {self.counted}, so the score for '{self.key}' means nothing."


def reference_count(references: References) -> int | str:
    """Give the number of references that each segment has, or `var` if that varies."""
    counts = {sum(text is not None for text in texts) for texts in zip(*references, strict=True)}
    return counts.pop() if len(counts) == 1 else "var"


def sacrebleu_signature(peer: Any, references: References, **changes: str) -> str:
    """Give the signature of one of sacreBLEU's metrics for these references, with any fields changed."""
    peer.corpus_score([""], [[""]])  # a metric has no signature until it has scored something
    signature = peer.get_signature()
    for field, value in {"nrefs": reference_count(references), **changes}.items():
        signature.update(field, value)
    return str(signature)


def ratio(numerator: Floats, denominator: Floats | Ints) -> Floats:
    """Divide, giving 0 where the denominator is 0."""
    return np.where(denominator > 0, numerator, 0) / np.where(denominator > 0, denominator, 1)
