"""Measure and fingerprint a batch of lines at once, as `tidy` would leave each of them."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Bools, Ids, Ints
from marian_wmt.core.kernels import kernel
from marian_wmt.preprocessing.subwords import tidy

Hashes = NDArray[np.uint64]
CodePoints = NDArray[np.uint32]

TABLE_SIZE = 0x40000
"""Tables by code point end here. Their last entry stands for all later characters, which are no letters."""
_BLANK, _SYMBOL, _LETTER = range(3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class LineBatch:
    """One side of a batch of rows, decoded and measured. A line that is not UTF-8 is read as blank.

    Attributes:
        unchanged: The text, with LF after each line.
        text: The same with composed accents (NFC).
        points, starts: That text's code points, and where each line begins among them and the last ends.
        broken: Whether each line is not UTF-8.
        words, characters, letters: How many of these each line has. White space is no character.
        fingerprints: A hash of each line that ignores differences in white space.
        outlines: A hash that also ignores case and punctuation. It is 0 where a line holds nothing else.
    """

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.broken = np.zeros(len(lines), bool)
        if (text := decode_line(b"\n".join([*lines, b""]))) is None:
            each = [decode_line(line) for line in lines]
            self.broken = np.array([line is None for line in each])
            text = "".join(f"{line or ''}\n" for line in each)
        self.unchanged = text
        self.text = unicodedata.normalize("NFC", text)
        self.points, self.starts = code_points(self.text), np.zeros(len(lines) + 1, np.int64)
        counts, hashes = np.empty((3, len(lines)), np.int64), np.empty((2, len(lines)), np.uint64)
        _measure(self.points, _character_table(), self.starts, counts, hashes)
        self.words, self.characters, self.letters = counts
        self.fingerprints, self.outlines = hashes

    def lower_case(self) -> bytes:
        """Give `text` in lower case and as UTF-8, much faster than Python's own methods do."""
        data = np.empty(4 * len(self.points), np.uint8)
        return data[: _encode_lower(self.points, _lower_table(), data)].tobytes()

    def count_classes(self, classes: NDArray[np.uint8], number: int) -> Ints:
        """Count each line's characters of each class, given the class of every code point."""
        counts = np.zeros((len(self.words), number), np.int64)
        _count_classes(self.points, self.starts, classes, counts)
        return counts.T


def decode_line(data: bytes) -> str | None:
    """Decode UTF-8, or return None. Text with NUL is refused too, since it is mostly UTF-16."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def code_points(text: str) -> CodePoints:
    """Give the characters of `text` as an array of numbers."""
    return np.frombuffer(text.encode("utf-32"), np.uint32)[1:]


def among(values: Hashes, ordered: Hashes) -> Bools:
    """Tell which of `values` occur in a sorted array."""
    return np.asarray(ordered.searchsorted(values, "right") > ordered.searchsorted(values, "left"))


@cache
def letter_table() -> Ids:
    """Give each letter's case-folded code point, negated for a capital, and 0 for all other characters.

    Combining marks count as letters, since many scripts write their vowels with them.
    """
    table, characters = _character_table(), np.arange(TABLE_SIZE, dtype=np.uint32).view("U1")
    letters = np.where(table[:, 0] == _LETTER, table[:, 1], 0).astype(np.int32)
    marks = _in_categories("Mn", "Mc")
    letters[marks] = marks
    letters[np.strings.isupper(characters)] *= -1
    return letters


@cache
def _lower_table() -> CodePoints:
    table = np.arange(TABLE_SIZE, dtype=np.uint32)
    capitals = np.flatnonzero(np.strings.istitle(table.view("U1")))
    table[capitals] = [ord(chr(point).lower()[0]) for point in capitals.tolist()]
    return table


@cache
def _character_table() -> CodePoints:
    """Give each character's kind, and the up to three letters and digits that case folding makes of it."""
    points = np.arange(TABLE_SIZE, dtype=np.uint32)
    characters, table = points.view("U1"), np.zeros((len(points), 4), np.uint32)
    table[:, 0] = np.where(np.strings.isalpha(characters), _LETTER, _SYMBOL)
    table[:, 1] = points * np.strings.isalnum(characters)
    invisible = _in_categories("Cc", "Cf", "Zs", "Zl", "Zp")
    table[[point for point in invisible if not tidy(chr(point))], 0] = _BLANK
    for point in np.flatnonzero(np.strings.islower(characters) | np.strings.istitle(characters)).tolist():
        table[point, 1:] = [*map(ord, filter(str.isalnum, chr(point).casefold())), 0, 0, 0][:3]
    return table


def _in_categories(*names: str) -> list[int]:
    """List the characters of Unicode's first plane that are no letters and are in these categories."""
    return [point for point, category in _categories() if category in names]


@cache
def _categories() -> list[tuple[int, str]]:
    others = np.flatnonzero(~np.strings.isalpha(np.arange(0x10000, dtype=np.uint32).view("U1"))).tolist()
    return [(point, unicodedata.category(chr(point))) for point in others]


@kernel()
def _measure(points: CodePoints, table: CodePoints, starts: Ints, counts: Ints, hashes: Hashes) -> None:
    """Fill in each line's start, its three counts and its two hashes, in one pass."""
    line = words = characters = letters = 0
    fingerprint, outline, gap = np.uint64(0), np.uint64(0), True
    for place, point in enumerate(points):
        if point == 10:
            counts[0, line], counts[1, line], counts[2, line] = words, characters, letters
            hashes[0, line], hashes[1, line], starts[line + 1] = fingerprint, outline, place + 1
            line, words, characters, letters = line + 1, 0, 0, 0
            fingerprint, outline, gap = np.uint64(0), np.uint64(0), True
            continue
        row = min(point, TABLE_SIZE - 1)
        if table[row, 0] == _BLANK:
            gap = True
            continue
        fingerprint = _mix(fingerprint, 2 * point + gap)
        words, characters, letters = words + gap, characters + 1, letters + (table[row, 0] == _LETTER)
        gap = False
        for column in (1, 2, 3):
            if not table[row, column]:
                break
            outline = _mix(outline, table[row, column])


def _mix(state: np.uint64, value: int) -> np.uint64:
    mixed = (state ^ np.uint64(value)) * _MULTIPLIER
    return mixed ^ (mixed >> np.uint64(29))


@kernel()
def _encode_lower(points: CodePoints, lower: CodePoints, data: NDArray[np.uint8]) -> int:
    size = 0
    for original in points:
        point = lower[original] if original < TABLE_SIZE else original
        if point < 0x80:
            data[size], size = point, size + 1
            continue
        more = 1 if point < 0x800 else 2 if point < 0x10000 else 3
        data[size] = (0xF80 >> more) & 0xF0 | point >> 6 * more
        for place in range(1, more + 1):
            data[size + place] = 0x80 | (point >> 6 * (more - place)) & 0x3F
        size += 1 + more
    return size


@kernel()
def _count_classes(points: CodePoints, starts: Ints, classes: NDArray[np.uint8], counts: Ints) -> None:
    for line in range(len(counts)):
        for point in points[starts[line] : starts[line + 1]]:
            counts[line, classes[min(point, TABLE_SIZE - 1)]] += 1
