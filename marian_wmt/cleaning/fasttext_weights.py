"""Read a fastText classifier's weights, dense (`.bin`) or quantised (`.ftz`), and compute hidden layers."""

import mmap
import re
import struct
import threading
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from marian_wmt.cleaning.lines import Hashes
from marian_wmt.core.arrays import Floats32, Ids, Ints
from marian_wmt.core.kernels import kernel

Bytes = NDArray[np.uint8]

_MAGIC, _VERSION, _HIERARCHICAL, _CLASSIFIER = 793712314, 12, 1, 3
_ENTRY = re.compile(rb"([^\0]*)\0(.{8}).", re.DOTALL)
_CENTROIDS = 256
_REMEMBERED = 1 << 19
_END_OF_LINE = b"</s>"
_OPEN, _CLOSE = b"<>"


@dataclass(frozen=True)
class FastTextWeights:
    """The vocabulary and the matrices of a fastText classifier with a hierarchical softmax."""

    words: list[bytes]
    labels: dict[str, int]
    """Each label with its frequency, which shapes the tree."""
    ngram_sizes: tuple[int, int]
    ngram_rows: Ids
    """The row of `vectors` for each hash bucket of n-grams, or -1 where quantisation pruned it."""
    vectors: Floats32
    """A row for each word, and then those of the character n-grams."""
    branches: Floats32
    """A row for each inner node of the tree."""


def read_weights(path: Path) -> FastTextWeights | None:
    """Read a model file, or return None for another kind of classifier. A damaged file raises ValueError."""
    with path.open("rb") as file:
        magic, version, _, _, _, _, _, word_ngrams, loss, kind, buckets, shortest, longest = _read(
            file, "13i12x"
        )
        if (magic, kind) != (_MAGIC, _CLASSIFIER):
            raise ValueError("it does not begin like one")
        size, word_count, _, _, kept_ngrams = _read(file, "3i2q")
        entries = _entries(file, size)
        if kept_ngrams < 0:
            rows = np.arange(word_count, word_count + buckets, dtype=np.int32)
        else:
            kept = _array(file, np.int32, kept_ngrams, 2)
            rows = np.full(buckets, -1, np.int32)
            rows[kept[:, 0]] = word_count + kept[:, 1]
        (quantised,) = _read(file, "?")
        vectors = _matrix(file, quantised)
        branches = _matrix(file, _read(file, "?")[0] and quantised)
    if (version, loss, word_ngrams) != (_VERSION, _HIERARCHICAL, 1):
        return None
    if rows.max(initial=word_count - 1) >= len(vectors) or (longest and not buckets):
        raise ValueError("some of its vectors are missing")
    words = [word for word, _ in entries[:word_count]]
    labels = {label.decode(): count for label, count in entries[word_count:]}
    return FastTextWeights(words, labels, (shortest, longest), rows, vectors, branches)


def _read(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", _array(file, np.uint8, 1, struct.calcsize(f"<{layout}")).tobytes())


def _array(file: BinaryIO, kind: type, rows: int, columns: int) -> NDArray[Any]:
    values: NDArray[Any] = np.fromfile(file, kind, rows * columns)
    if len(values) != rows * columns:
        raise ValueError("it is cut short")
    return values.reshape(rows, columns)


def _entries(file: BinaryIO, size: int) -> list[tuple[bytes, int]]:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = [match.groups() for match in islice(_ENTRY.finditer(data, file.tell()), size)]
    file.seek(sum(len(word) + 10 for word, _ in found), 1)
    return [(word, int.from_bytes(count, "little")) for word, count in found]


def _matrix(file: BinaryIO, quantised: bool) -> Floats32:
    if not quantised:
        return _array(file, np.float32, *_read(file, "2q"))
    has_norms, rows, _, size = _read(file, "?2qi")
    matrix = _from_codes(file, _array(file, np.uint8, rows, size // rows))
    return matrix * _from_codes(file, _array(file, np.uint8, rows, 1)) if has_norms else matrix


def _from_codes(file: BinaryIO, codes: Bytes) -> Floats32:
    """Undo product quantisation: each code picks a few values of its row from a table of centroids."""
    _, parts, width, last_width = _read(file, "4i")
    tables = [_array(file, np.float32, _CENTROIDS, w) for w in [width] * (parts - 1) + [last_width]]
    return np.hstack([table[column] for table, column in zip(tables, codes.T, strict=True)])


class SentenceVectors:
    """Computes fastText's hidden layer: the mean vector of a line's words and their character n-grams.

    Most words come again, so each thread remembers the sums of those that it saw last.
    """

    def __init__(self, model: FastTextWeights) -> None:
        self._model = model
        hashes = _words(b" ".join([*model.words, b""]))[1]
        self._rows = np.argsort(hashes)
        self._hashes = hashes[self._rows]
        self._end = model.vectors[model.words.index(_END_OF_LINE)]
        self._memory = threading.local()

    def __call__(self, block: bytes) -> Floats32:
        """Give a vector for each line of `block`, which ends in LF."""
        model, memory, width = self._model, self._memory, len(self._end) + 1
        if not hasattr(memory, "keys"):
            memory.keys = np.zeros(_REMEMBERED, np.uint64)
            memory.sums = np.zeros((_REMEMBERED, width), np.float32)
        data, hashes, places = _words(block)
        sums = np.tile(np.append(self._end, np.float32(1)), (block.count(b"\n"), 1))
        dictionary = (self._hashes, self._rows, model.ngram_rows, *model.ngram_sizes, model.vectors)
        _add_words(data, hashes, places, *dictionary, memory.keys, memory.sums, sums)
        return np.asarray(sums[:, :-1] / sums[:, -1:])


def _words(block: bytes) -> tuple[Bytes, Hashes, Ints]:
    """Give the bytes, each word's hash, and each word's start, end and line."""
    data, most = np.frombuffer(block, np.uint8), len(block) // 2
    hashes, places = np.empty(most, np.uint64), np.empty((most, 3), np.int64)
    count = _find_words(data, hashes, places)
    return data, hashes[:count], places[:count]


@kernel()
def _find_words(data: Bytes, hashes: Hashes, places: Ints) -> int:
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


@kernel()
def _add_words(
    data: Bytes,
    hashes: Hashes,
    places: Ints,
    known: Hashes,
    word_rows: Ints,
    ngram_rows: Ids,
    shortest: int,
    longest: int,
    vectors: Floats32,
    keys: Hashes,
    remembered: Floats32,
    sums: Floats32,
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
