"""Block back-translation: lay kinds of data out in turns, and tell which kind each update saw.

Marian reads a window of lines at a time and shuffles only within it. Each block is a whole number of
windows, so no batch mixes two kinds.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice

from marian_wmt.corpus.rows import Row

AUTHENTIC = "authentic"

Block = tuple[str, int]
"""A kind of data, and a number of its lines."""
Span = tuple[str, int, int]
"""A kind of data, seen after one update and up to another."""


def lay_out(lines: Mapping[str, int], least: Mapping[str, int], window: int) -> list[Block]:
    """One epoch, as the most turns that leave each block its `least` lines.

    An authentic block follows each synthetic one. A kind that cannot fill its blocks gets more lines than it
    has, and so is repeated.
    """
    cycle = [kind for synthetic in lines if synthetic != AUTHENTIC for kind in (synthetic, AUTHENTIC)]
    held = {kind: math.ceil(count / window) for kind, count in lines.items()}
    needed = {kind: math.ceil(least[kind] / window) for kind in lines}
    turns = cycle * max(1, min(held[kind] // (needed[kind] * cycle.count(kind)) for kind in lines))
    shares = {
        kind: _shares(max(held[kind], needed[kind] * turns.count(kind)), turns.count(kind)) for kind in lines
    }
    return [(kind, next(shares[kind]) * window) for kind in turns]


def _shares(whole: int, parts: int) -> Iterator[int]:
    return ((whole + part) // parts for part in range(parts))


def in_turns(
    blocks: Iterable[Block], lines: Mapping[str, int], rows: Callable[[], Iterator[Row]]
) -> Iterator[Row]:
    """Fill the blocks from `rows()`, which gives all `lines` of one kind after another."""

    def endless(start: int, count: int) -> Iterator[Row]:
        while True:
            yield from islice(rows(), start, start + count)

    starts = accumulate(lines.values(), initial=0)
    streams = {kind: endless(start, lines[kind]) for kind, start in zip(lines, starts, strict=False)}
    for kind, count in blocks:
        yield from islice(streams[kind], count)


def spans(blocks: Sequence[Block], seen: Mapping[int, int], last: int) -> list[Span]:
    """The blocks in updates, up to update `last`. `seen` holds all the lines read by some updates."""
    import numpy as np

    updates, lines = zip(*sorted({0: 0, **seen}.items()), strict=True)
    found: list[Span] = []
    start, end = 0, 0
    while True:
        for kind, count in blocks:
            end += count
            stop = round(np.interp(end, lines, updates)) if end < lines[-1] else last
            found.append((kind, start, stop))
            if (start := stop) >= last:
                return found


def mix(updates: Iterable[int], seen: Sequence[Span]) -> dict[str, int]:
    """How many of the checkpoints at `updates` were saved in each kind of block."""
    return dict(Counter(kind for update in updates for kind, start, stop in seen if start < update <= stop))


def describe(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items())
