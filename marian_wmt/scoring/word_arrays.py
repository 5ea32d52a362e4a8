"""Tokenise the lines of n-best lists, which are many and made of the same few words. This needs numba."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.scoring.ngrams import Ints
from marian_wmt.scoring.overlap import SPREAD, Texts
from marian_wmt.scoring.tokens import Words

_LINE_END = 0xFF  # no UTF-8 holds this byte


def word_arrays(words: Words, lines: Sequence[str]) -> Texts:
    """The same tokens as `words` finds line by line. It is asked only once for each distinct piece."""
    if not words.stops_at_spaces:
        return Texts.of(list(map(words, lines)))
    data = bytes([_LINE_END]).join([*map(str.encode, lines), b""])
    raw = np.frombuffer(data, np.uint8)
    pieces, bounds = np.empty(len(data) // 2, np.int32), np.zeros(len(lines) + 1, np.int64)
    size, distinct = 1 << 12, -1
    while distinct < 0:
        size *= 8
        spans = np.empty((size // 2, 2), np.int64)
        distinct = _number(raw, np.zeros(size, np.uint64), np.empty(size, np.int32), spans, pieces, bounds)
    known = Texts.of([words(data[start:end].decode()) for start, end in spans[:distinct].tolist()])
    tokens = np.empty(len(data), np.uint32)  # a token is at least a byte
    _spell(known.tokens, known.bounds, pieces, bounds, tokens)
    return Texts(tokens[: bounds[-1]], bounds)


@njit(cache=True)
def _number(
    raw: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    numbers: NDArray[np.int32],
    spans: Ints,
    pieces: NDArray[np.int32],
    bounds: Ints,
) -> int:
    """Number the pieces between spaces. Return how many are distinct, or -1 if the table is too small."""
    distinct = count = line = start = 0
    state, mask = SPREAD, len(hashes) - 1
    for end in range(len(raw)):
        byte = raw[end]
        if byte != 32 and byte != _LINE_END:
            state = (state ^ state >> np.uint64(29) ^ np.uint64(byte)) * SPREAD
            continue
        if end > start:
            slot = np.int64(state >> np.uint64(32)) & mask
            while hashes[slot] != state:
                if not hashes[slot]:
                    if distinct == len(spans):
                        return -1
                    hashes[slot], numbers[slot] = state, distinct
                    spans[distinct, 0], spans[distinct, 1] = start, end
                    distinct += 1
                else:
                    slot = slot + 1 & mask
            pieces[count] = numbers[slot]
            count += 1
        if byte == _LINE_END:
            line += 1
            bounds[line] = count
        state, start = SPREAD, end + 1
    return distinct


@njit(cache=True)
def _spell(
    known: NDArray[np.uint32], limits: Ints, pieces: NDArray[np.int32], bounds: Ints, out: NDArray[np.uint32]
) -> None:
    """Write each piece's tokens to `out`, and make `bounds` count tokens instead of pieces."""
    count = first = 0
    for line in range(1, len(bounds)):
        for place in range(first, bounds[line]):
            for index in range(limits[pieces[place]], limits[pieces[place] + 1]):
                out[count] = known[index]
                count += 1
        first, bounds[line] = bounds[line], count
