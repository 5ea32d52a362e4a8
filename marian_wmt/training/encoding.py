"""Turn parallel text into what Marian trains on: augmented, split into pieces, tagged and shuffled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

from marian_wmt.core.workers import Workers
from marian_wmt.corpus.rows import batches, scratch_folder, shuffled, write_rows
from marian_wmt.engine.marian.settings import CorpusSize
from marian_wmt.preprocessing.chain import Chain, Side
from marian_wmt.training.augmentation import Augmenter

BATCH_LINES = 500


@dataclass(frozen=True)
class EncodingFacts:
    """How many pairs were encoded, and how many were dropped as empty or too long."""

    lines: int
    empty: int
    too_long: int
    parts: dict[str, dict[str, int]] = field(default_factory=dict)
    """By kind of data: the three counts above, and under each language's code its number of pieces."""
    augmented: dict[str, int] = field(default_factory=dict)
    """How many of the pairs got each kind of augmentation."""

    def size(self, pair: tuple[str, str], kind: str | None = None) -> CorpusSize:
        """The size of one kind of data, or else of the whole corpus, with `pair` as source and target."""
        if not (parts := [self.parts[kind]] if kind else list(self.parts.values())):
            return CorpusSize(self.lines)
        pairs = sum(part["lines"] for part in parts)
        return CorpusSize(pairs, *(sum(part[language] for part in parts) / pairs + 1 for language in pair))


class _EncodedBatch(NamedTuple):
    """What a worker returns for one batch of pairs."""

    lines: list[bytes]
    """The pairs that are kept, with a tab between their sides."""
    counts: dict[str, int]
    new_pieces: dict[str, set[str]]
    """By language, the pieces that this worker had not met before."""
    augmented: Counter[str]


class PairEncoder:
    """Encodes a corpus, and drops the pairs that Marian would drop without a word.

    Rows hold a line for each language of `sides`, and then a tag if any language is `tagged`. The other
    languages get their `fixed_tags`. As in Marian, `max_length` counts the tag and the end of the sentence.
    An `augmenter` takes the first language for the source.
    """

    def __init__(
        self,
        sides: Mapping[str, Side],
        max_length: int,
        tagged: Sequence[str],
        fixed_tags: Mapping[str, str],
        augmenter: Augmenter | None = None,
    ) -> None:
        self._chains = {language: Chain(side).loaded() for language, side in sides.items()}
        self._max_length, self._tagged, self._fixed_tags = max_length, tagged, fixed_tags
        self._augmenter = augmenter
        self.pieces: dict[str, set[str]] = {language: set() for language in sides}
        """By language, the pieces that occur in the pairs that were kept."""

    def write(
        self, rows: Iterator[tuple[str, ...]], sizes: Mapping[str, int], files: Sequence[Path], cores: int
    ) -> EncodingFacts:
        """Encode `rows`, which hold the kinds of data in `sizes` one after another, and shuffle each kind."""
        counts: dict[str, Counter[str]] = {kind: Counter() for kind in sizes}
        augmented = Counter[str]()
        scratch = scratch_folder(files[0].parent)
        workers = Workers(self._encode, cores)

        def kept(kind: str) -> Iterator[bytes]:
            numbered = enumerate(batches(islice(rows, sizes[kind]), BATCH_LINES))
            for batch in workers.map((f"{kind}/{number}", batch) for number, batch in numbered):
                augmented.update(batch.augmented)
                counts[kind].update(batch.counts)
                for language, pieces in batch.new_pieces.items():
                    self.pieces[language] |= pieces
                yield from batch.lines

        with workers:
            pairs = chain.from_iterable(shuffled(kept(kind), 1, scratch) for kind in sizes)
            lines = write_rows(files, (tuple(pair.split(b"\t")) for pair in pairs))
        total = sum(counts.values(), Counter[str]())
        parts = {kind: dict(count) for kind, count in counts.items()}
        return EncodingFacts(lines, total["empty"], total["too_long"], parts, dict(sorted(augmented.items())))

    def _encode(self, named: tuple[str, Sequence[tuple[str, ...]]]) -> _EncodedBatch:
        name, batch = named
        changes = self._augmenter.changes(batch, name) if self._augmenter else {}
        rows = list(batch)
        for index, change in changes.items():
            rows[index] = (change.source, change.target, *batch[index][2:])
        pairs, augmented = self._pieces(rows), Counter[str]()
        for index, change in changes.items():
            if max(map(len, pairs[index])) < self._max_length:
                augmented[change.kind] += 1
            else:  # augmentation never costs a pair its place
                [pairs[index]] = self._pieces([batch[index]])
        whole = list(filter(all, pairs))
        kept = [pair for pair in whole if max(map(len, pair)) < self._max_length]
        counts = {"lines": len(kept), "empty": len(batch) - len(whole), "too_long": len(whole) - len(kept)}
        new = {}
        for (language, seen), lines in zip(self.pieces.items(), zip(*kept, strict=True), strict=False):
            new[language] = set().union(*lines) - seen
            seen |= new[language]
            counts[language] = sum(map(len, lines))
        return _EncodedBatch(
            ["\t".join(map(" ".join, pair)).encode() for pair in kept], counts, new, augmented
        )

    def _pieces(self, rows: Sequence[tuple[str, ...]]) -> list[tuple[list[str], ...]]:
        """Split both sides of each row into pieces, after their tags."""
        columns = list(zip(*rows, strict=True))
        sides = [side.encode(lines) for side, lines in zip(self._chains.values(), columns, strict=False)]
        for language, side in zip(self._chains, sides, strict=True):
            tags = columns[2] if language in self._tagged else repeat(self._fixed_tags.get(language, ""))
            for pieces, tag in zip(side, tags, strict=False):
                if tag and pieces:
                    pieces[:0] = tag.split()
        return list(zip(*sides, strict=True))
