"""fastText's hidden layer: the mean vector of a line's words and their character n-grams.

Most words come again, so each thread remembers the sums of those that it saw last.
"""

import threading

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.cleaning.fasttext_file import Classifier, Matrix

Bytes = NDArray[np.uint8]
Hashes = NDArray[np.uint64]
Integers = NDArray[np.int64]

_REMEMBERED = 1 << 19
_END_OF_LINE = b"</s>"
_OPEN, _CLOSE = b"<>"


class SentenceVectors:
    def __init__(self, model: Classifier) -> None:
        self._model = model
        hashes = _words(b" ".join([*model.words, b""]))[1]
        self._rows = np.argsort(hashes)
        self._hashes = hashes[self._rows]
        self._end = model.vectors[model.words.index(_END_OF_LINE)]
        self._memory = threading.local()

    def __call__(self, block: bytes) -> Matrix:
        """A row for each line of `block`, which ends in LF."""
        model, memory, width = self._model, self._memory, len(self._end) + 1
        if not hasattr(memory, "keys"):
            memory.keys = np.zeros(_REMEMBERED, np.uint64)
            memory.sums = np.zeros((_REMEMBERED, width), np.float32)
        data, hashes, places = _words(block)
        sums = np.tile(np.append(self._end, np.float32(1)), (block.count(b"\n"), 1))
        dictionary = (self._hashes, self._rows, model.ngram_rows, *model.ngram_sizes, model.vectors)
        _add_words(data, hashes, places, *dictionary, memory.keys, memory.sums, sums)
        return np.asarray(sums[:, :-1] / sums[:, -1:])


def _words(block: bytes) -> tuple[Bytes, Hashes, Integers]:
    """The bytes, each word's hash, and each word's start, end and line."""
    data, most = np.frombuffer(block, np.uint8), len(block) // 2
    hashes, places = np.empty(most, np.uint64), np.empty((most, 3), np.int64)
    count = _find_words(data, hashes, places)
    return data, hashes[:count], places[:count]


@njit(cache=True, nogil=True)
def _find_words(data: Bytes, hashes: Hashes, places: Integers) -> int:
    count = start = line = 0
    state = np.uint64(1)
    for end in range(len(data)):
        byte = data[end]
        if byte != 32 and not 9 <= byte <= 13:
            state = (state ^ byte) * np.uint64(0x9E3779B97F4A7C15)
            continue
        if start < end:
            hashes[count] = state ^ (state >> np.uint64(32))
            places[count, 0], places[count, 1], places[count, 2] = start, end, line
            count += 1
        start, state, line = end + 1, np.uint64(1), line + (byte == 10)
    return count


@njit(cache=True, nogil=True, error_model="numpy")
def _add_words(
    data: Bytes,
    hashes: Hashes,
    places: Integers,
    known: Hashes,
    word_rows: Integers,
    ngram_rows: NDArray[np.int32],
    shortest: int,
    longest: int,
    vectors: Matrix,
    keys: Hashes,
    remembered: Matrix,
    sums: Matrix,
) -> None:
    """Add each word's vectors to its line's row of `sums`, and their number to that row's last value."""
    width = vectors.shape[1]
    for word in range(len(hashes)):
        key, start, end, line = hashes[word], places[word, 0], places[word, 1], places[word, 2]
        slot = key & np.uint64(_REMEMBERED - 1)
        if keys[slot] != key:
            keys[slot] = key
            low, high = 0, len(known) - 1
            while low < high:
                middle = (low + high) >> 1
                if known[middle] < key:
                    low = middle + 1
                else:
                    high = middle
            is_known = known[low] == key
            for column in range(width):
                remembered[slot, column] = vectors[word_rows[low], column] if is_known else 0
            remembered[slot, width] = is_known
            for first in range(start - 1, end):  # the word is read as <word>
                if first >= start and data[first] & 0xC0 == 0x80:
                    continue
                fnv, size = 2166136261, 0
                for last in range(first, end + 1):
                    byte = _OPEN if last < start else _CLOSE if last == end else int(np.int8(data[last]))
                    fnv = ((fnv ^ byte) * 16777619) & 0xFFFFFFFF
                    if last + 1 < end and data[last + 1] & 0xC0 == 0x80:
                        continue
                    size += 1
                    if size > longest:
                        break
                    if size < shortest or last < start:
                        continue
                    row = ngram_rows[np.uint64(fnv) % np.uint64(len(ngram_rows))]
                    if row >= 0:
                        for column in range(width):
                            remembered[slot, column] += vectors[row, column]
                        remembered[slot, width] += 1
        for column in range(width + 1):
            sums[np.uint64(line), np.uint64(column)] += remembered[slot, np.uint64(column)]
