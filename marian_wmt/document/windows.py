"""Lay overlapping windows over a document."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple


@dataclass(frozen=True)
class Sizes:
    """In characters, without the separators."""

    before: int = 400
    """The context before the main part stays under this."""
    main: int = 1000
    """The part that is kept stays under this, but has at least one sentence."""
    total: int = 1800
    """The context after the main part fills the window up to this."""
    tail: int | None = None
    """If whole sentences give less context than this, the end of one more is added. None is half `before`."""


class Sentence(NamedTuple):
    text: str
    size: float


class Window(NamedTuple):
    """The translations of `main` are kept. The rest is context."""

    before: list[str]
    main: list[str]
    after: list[str]

    @property
    def sentences(self) -> list[str]:
        return self.before + self.main + self.after


Measure = Callable[[Sequence[str]], list[Sentence]]


def windows(document: Iterable[Sentence], sizes: Sizes, measure: Measure) -> Iterator[Window]:
    """Each sentence is in the main part of exactly one window. Only a window's worth is held at a time."""
    unread = iter(document)
    past: list[Sentence] = []
    ahead: list[Sentence] = []
    while True:
        missing = sizes.total - _size(ahead)
        while missing > 0 and (sentence := next(unread, None)):
            ahead.append(sentence)
            missing -= sentence.size
        if not ahead:
            return
        main = ahead[: max(1, _fitting(ahead, min(sizes.main, sizes.total)))]
        before = _context(past, min(sizes.before, sizes.total - _size(main)), sizes, measure)
        after = ahead[len(main) : _fitting(ahead, sizes.total - _size(before))]
        yield Window(*([sentence.text for sentence in part] for part in (before, main, after)))
        past, ahead = past[-len(before) - 1 :] + main, ahead[len(main) :]


def _context(past: list[Sentence], room: float, sizes: Sizes, measure: Measure) -> list[Sentence]:
    start = len(past) - _fitting(past[::-1], room)
    whole = past[start:]
    if not start or _size(whole) >= (sizes.before / 2 if sizes.tail is None else sizes.tail):
        return whole
    text, size = past[start - 1]
    left = room - _size(whole)
    end = text[len(text) - int(max(left - 1, 0) * len(text) / size) :]
    if " " in text:  # otherwise the script has no spaces, and any place will do
        end = end.partition(" ")[2]
    return [tail for tail in measure([end]) if tail.text and tail.size < left] + whole


def _size(sentences: Iterable[Sentence]) -> float:
    return sum(sentence.size for sentence in sentences)


def _fitting(sentences: Iterable[Sentence], room: float) -> int:
    """How many of the first sentences stay under `room`."""
    return bisect_left(list(accumulate(sentence.size for sentence in sentences)), room)
