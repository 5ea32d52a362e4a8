"""Tell two kinds of text apart by their byte trigrams, with naive Bayes."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

_BITS = 17
_RARE = 2e-5
"""Added to every frequency, so that a trigram which both kinds lack, or nearly, says nothing."""
_MOST_EVIDENCE = 3.0
_ONLY_LETTERS = bytes(b if b >= 128 or b == 10 or chr(b).isalpha() else 32 for b in range(256))


class Trigrams:
    """Those of the words in `text`, which has LF after each line."""

    def __init__(self, text: str) -> None:
        data = np.frombuffer(f" {text.lower()} ".encode().translate(_ONLY_LETTERS), np.uint8)
        spaced = np.maximum(data, 32).astype(np.uint32)
        in_word = spaced[1:-1] > 32
        packed = (spaced[:-2] << 16 | spaced[1:-1] << 8 | spaced[2:])[in_word]
        self._ids = packed * np.uint32(0x9E3779B1) >> 32 - _BITS
        self._ends = np.searchsorted(np.flatnonzero(in_word), np.flatnonzero(data == 10) - 1)
        self.sizes = np.diff(self._ends, prepend=0)

    def frequencies(self, lines: Flags | None = None) -> Floats:
        """How often each trigram occurs in the chosen lines, or in all, as a logarithm."""
        ids = self._ids if lines is None else self._ids[np.repeat(lines, self.sizes)]
        return np.log(np.bincount(ids, minlength=1 << _BITS) / max(1, len(ids)) + _RARE)

    def means(self, values: Floats) -> Floats:
        """For each line, the mean of its trigrams' `values`."""
        totals = np.add.reduceat(np.append(values.take(self._ids), 0), self._ends - self.sizes)
        return np.where(self.sizes, totals, 0) / np.maximum(self.sizes, 1)


def evidence(for_kind: Floats, against_kind: Floats) -> Floats:
    """What each trigram says for the first kind, given the frequencies in both."""
    return np.clip(for_kind - against_kind, -_MOST_EVIDENCE, _MOST_EVIDENCE)
