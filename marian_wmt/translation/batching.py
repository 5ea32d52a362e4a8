"""Read a stream in windows, and sort each window into batches of similar length."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from marian_wmt.engine.decoding import Batch, Ids

WINDOW_LINES = 8192
WINDOW_CHARACTERS = 2_000_000


def windows(lines: Iterable[str], size: int) -> Iterator[list[str]]:
    """Group `lines`, so that memory does not grow with the input."""
    window: list[str] = []
    characters = 0
    for line in lines:
        window.append(line)
        characters += len(line)
        if len(window) == size or characters > WINDOW_CHARACTERS:
            yield window
            window, characters = [], 0
    if window:
        yield window


def width(source: Ids) -> int:
    """Round the length with its end mark up to 8, 12, ... 32, 40, ... 64, 80, ...

    The limit on an output's length follows from this, and so from its own source alone.
    """
    step = max(4, 1 << max(len(source).bit_length() - 3, 0))
    return max(8, (len(source) // step + 1) * step)


def batches(sources: Sequence[Ids], size: int) -> Iterator[tuple[list[int], Batch]]:
    """Yield batches of at most `size` sources, each with their positions in `sources`.

    The longest come first, so that all workers finish at about the same time.
    """
    order = sorted(range(len(sources)), key=lambda position: -len(sources[position]))
    for shared_width, members in groupby(order, key=lambda position: width(sources[position])):
        group = list(members)
        count = -(-len(group) // size)
        for part in range(count):
            positions = group[part * len(group) // count : (part + 1) * len(group) // count]
            yield positions, Batch([sources[position] for position in positions], shared_width)
