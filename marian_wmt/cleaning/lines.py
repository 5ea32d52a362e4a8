"""Measure and fingerprint a batch of lines at once, as `tidy` would leave each of them."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.preprocessing.subwords import tidy

_BLANK, _SYMBOL, _LETTER = range(3)
_LAST = 0x3FFFF
"""A symbol, like all characters after it."""
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Lines:
    """One side of a batch. Each array has a value for each line, and a broken line is read as blank."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.broken = np.zeros(len(lines), bool)
        if (text := _decoded(b"\n".join([*lines, b""]))) is None:
            each = [_decoded(line) for line in lines]
            self.broken = np.array([line is None for line in each])
            text = "".join(f"{line or ''}\n" for line in each)
        self.unchanged = text
        self.text = unicodedata.normalize("NFC", text)
        """With composed accents, and LF after each line."""
        counts, hashes = np.empty((3, len(lines)), np.int64), np.empty((2, len(lines)), np.uint64)
        _scan(np.frombuffer(self.text.encode("utf-32"), np.uint32)[1:], _character_table(), counts, hashes)
        self.words, self.characters, self.letters = counts
        self.fingerprints, self.outlines = hashes
        """The second ignore case, spaces and punctuation, and are 0 where nothing else is there."""


def _decoded(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()  # UTF-16 often passes for UTF-8 with NULs
    except UnicodeDecodeError:
        return None


@cache
def _character_table() -> NDArray[np.uint32]:
    """For each character: its kind, and the up to three letters and digits that case folding makes of it."""
    points = np.arange(_LAST + 1, dtype=np.uint32)
    characters, table = points.view("U1"), np.zeros((len(points), 4), np.uint32)
    table[:, 0] = np.where(np.strings.isalpha(characters), _LETTER, _SYMBOL)
    table[:, 1] = points * np.strings.isalnum(characters)
    table[
        [point for point in np.flatnonzero(table[:0x10000, 1] == 0).tolist() if not tidy(chr(point))], 0
    ] = _BLANK
    for point in np.flatnonzero(np.strings.islower(characters) | np.strings.istitle(characters)).tolist():
        table[point, 1:] = [*map(ord, filter(str.isalnum, chr(point).casefold())), 0, 0, 0][:3]
    return table


@njit(cache=True, nogil=True)
def _scan(
    points: NDArray[np.uint32],
    table: NDArray[np.uint32],
    counts: NDArray[np.int64],
    hashes: NDArray[np.uint64],
) -> None:
    line = words = characters = letters = 0
    fingerprint, outline, gap = np.uint64(0), np.uint64(0), True
    for point in points:
        if point == 10:
            counts[0, line], counts[1, line], counts[2, line] = words, characters, letters
            hashes[0, line], hashes[1, line] = fingerprint, outline
            line, words, characters, letters = line + 1, 0, 0, 0
            fingerprint, outline, gap = np.uint64(0), np.uint64(0), True
            continue
        row = point if point < _LAST else _LAST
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


@njit(inline="always")
def _mix(state: np.uint64, value: int) -> np.uint64:
    mixed = (state ^ np.uint64(value)) * _MULTIPLIER
    return mixed ^ (mixed >> np.uint64(29))
