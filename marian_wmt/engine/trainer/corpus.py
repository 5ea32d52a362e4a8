"""The trainer's data: files of pieces as ids, and the order in which their pairs are batched."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xopen import xopen

from marian_wmt.core.arrays import Ints, TokenArray
from marian_wmt.engine.decoding import END, UNKNOWN


class SentencePairs(NamedTuple):
    """Source and target sentences as ids, each with its end mark."""

    source: TokenArray
    target: TokenArray

    def take(self, chosen: Ints) -> "SentencePairs":
        """Copy the chosen pairs."""
        return SentencePairs(self.source.take(chosen), self.target.take(chosen))

    def split(self, parts: int) -> list["SentencePairs"]:
        """Cut the pairs into at most so many runs, with about as many pieces in each."""
        ends = self.source.starts + self.target.starts
        middles = (ends[:-1] + ends[1:]) / 2
        owners = middles * parts // ends[-1]
        return [self.take(np.flatnonzero(owners == part)) for part in np.unique(owners)]


def numbered(lines: Iterable[str], tokens: Sequence[str]) -> TokenArray:
    """Turn lines of pieces into ids, and end each with the end mark."""
    numbers, lengths = {token: number for number, token in enumerate(tokens)}, []
    unknown = numbers[UNKNOWN]

    def ids() -> Iterator[int]:
        for line in lines:
            pieces = [*line.split(" "), END]
            lengths.append(len(pieces))
            yield from [numbers.get(piece, unknown) for piece in pieces]

    return TokenArray.of(np.fromiter(ids(), np.int32), np.array(lengths))


def read_vocabulary(path: Path) -> list[str]:
    """List the pieces of a SentencePiece model, or of a file with one on each line."""
    if path.suffix != ".spm":
        return list(_lines(path))
    from sentencepiece import SentencePieceProcessor

    model = SentencePieceProcessor(str(path))
    return list(model.id_to_piece(list(range(len(model)))))


def read_pairs(
    files: Sequence[str], vocabularies: Sequence[Sequence[str]], enough: float = math.inf
) -> SentencePairs:
    """Read a source and a target file of pieces, until the source has over `enough` pieces."""

    def opening() -> Iterator[str]:
        pieces = 0
        for line in _lines(Path(files[0])):
            yield line
            if (pieces := pieces + line.count(" ") + 2) > enough:
                return

    source = numbered(opening(), vocabularies[0])
    return SentencePairs(source, numbered(islice(_lines(Path(files[1])), source.size), vocabularies[1]))


def _lines(path: Path) -> Iterator[str]:
    with xopen(path, encoding="utf-8", newline="\n", threads=0) as file:
        yield from (line.removesuffix("\n") for line in file)


class ScheduledBatch(NamedTuple):
    """The numbers of a batch's pairs, and how far into which epoch it leads."""

    pairs: Ints
    epoch: int
    seen: int


def batches(lengths: Ints, words: int, seed: int | None) -> Iterator[ScheduledBatch]:
    """Yield batches for ever. As in Marian, each ends with the pair that takes its source past `words`.

    With a `seed`, each epoch has its own order. Pairs are not sorted by length, since nothing is padded.
    """
    for epoch in count(1):
        order = np.arange(len(lengths))
        if seed is not None:
            np.random.default_rng([seed, epoch]).shuffle(order)
        totals, start = np.concatenate([[0], np.cumsum(lengths[order])]), 0
        while start < len(order):
            end = min(int(totals.searchsorted(totals[start] + words, "right")), len(order))
            yield ScheduledBatch(order[start:end], epoch, end)
            start = end
