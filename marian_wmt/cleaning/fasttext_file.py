"""Read a fastText classifier with a hierarchical softmax, dense (`.bin`) or quantised (`.ftz`)."""

import mmap
import re
import struct
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_MAGIC, _VERSION, _HIERARCHICAL, _CLASSIFIER = 793712314, 12, 1, 3
_ENTRY = re.compile(rb"([^\0]*)\0(.{8}).", re.DOTALL)
_CENTROIDS = 256


@dataclass(frozen=True)
class Classifier:
    """`vectors` has a row for each word, and then those of the character n-grams."""

    words: list[bytes]
    labels: dict[str, int]
    """Each one's frequency, which shapes the tree."""
    ngram_sizes: tuple[int, int]
    ngram_rows: NDArray[np.int32]
    """By hash bucket. -1 where the row was pruned."""
    vectors: Matrix
    branches: Matrix
    """A row for each inner node of the tree."""


def read_classifier(path: Path) -> Classifier | None:
    """None for another kind of classifier. Raises ValueError for a damaged file, or one that is no model."""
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
    return Classifier(words, labels, (shortest, longest), rows, vectors, branches)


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


def _matrix(file: BinaryIO, quantised: bool) -> Matrix:
    if not quantised:
        return _array(file, np.float32, *_read(file, "2q"))
    has_norms, rows, _, size = _read(file, "?2qi")
    matrix = _from_codes(file, _array(file, np.uint8, rows, size // rows))
    return matrix * _from_codes(file, _array(file, np.uint8, rows, 1)) if has_norms else matrix


def _from_codes(file: BinaryIO, codes: NDArray[np.uint8]) -> Matrix:
    """Each column of `codes` picks a few values of its row from a table of centroids."""
    _, parts, width, last_width = _read(file, "4i")
    tables = [_array(file, np.float32, _CENTROIDS, w) for w in [width] * (parts - 1) + [last_width]]
    return np.hstack([table[column] for table, column in zip(tables, codes.T, strict=True)])
