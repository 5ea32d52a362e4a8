"""TER's word edit distance, for thousands of pairs at once.

Arrays hold one pair in each column, so that every step is one operation over all pairs. Like tercom, the
search keeps to a band around the diagonal; on long segments it can therefore miss the true minimum.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.scoring.ngrams import Ints

BAND = 25
MAX_WORDS = 5_000  # keeps every cost, and _OUTSIDE plus or minus it, within 16 bits
_OUTSIDE = np.int16(20_000)


class Pairs(NamedTuple):
    """Word numbers by position and pair, padded at the end, and each pair's true lengths (never 0)."""

    hypothesis: NDArray[np.int32]
    reference: NDArray[np.int32]
    hypothesis_size: Ints
    reference_size: Ints

    def select(self, chosen: Ints) -> "Pairs":
        """Copy the chosen pairs."""
        return Pairs(*(array.take(chosen, axis=-1) for array in self))  # type: ignore[arg-type]


class Alignment(NamedTuple):
    """The cheapest edits of each pair."""

    distance: Ints
    wrong_hypothesis: NDArray[np.bool_]  # by position: the word is substituted or deleted
    wrong_reference: NDArray[np.bool_]
    consumed: Ints  # by j: how many hypothesis words are used up once j reference words are


def _rows(pairs: Pairs) -> Iterator[NDArray[np.int16]]:
    """Yield the table row by row: cell j of row i is the cost of making i words into j, minus j."""
    height, width = len(pairs.hypothesis), len(pairs.reference) + 1
    slope = pairs.reference_size / pairs.hypothesis_size
    band = np.where(slope / 2 > BAND, np.ceil(slope / 2 + BAND), BAND).astype(np.int16)
    columns = np.arange(width, dtype=np.int16)[:, None]
    row = np.zeros((width, len(slope)), np.int16)
    yield row
    for i in range(1, height + 1):
        centre = (np.minimum(i, pairs.hypothesis_size) * slope).astype(np.int16)
        low, high = centre - band, centre + band
        start, stop = max(int(low.min()), 0), min(int(high.max()), width)
        above, row = row, np.full_like(row, _OUTSIDE)
        cells, inner = row[start:stop], max(start, 1)
        np.add(above[start:stop], 1, out=cells)
        same = pairs.reference[inner - 1 : stop - 1] == pairs.hypothesis[i - 1]
        np.minimum(row[inner:stop], above[inner - 1 : stop - 1] - same, out=row[inner:stop])
        edge = slice(start, max(int(low.max()), 0))
        np.copyto(row[edge], _OUTSIDE, where=columns[edge] < low)
        # Minus j, an insertion is free: a running minimum, taken in doubling strides.
        for power in range(min(len(cells) - 1, 2 * int(band.max())).bit_length()):
            cells[1 << power :] = np.minimum(cells[1 << power :], cells[: -(1 << power)])
        edge = slice(int(high.min()), stop)
        np.copyto(row[edge], _OUTSIDE, where=columns[edge] >= high)
        yield row


def distances(pairs: Pairs) -> Ints:
    """The edit distance of each pair."""
    result = pairs.reference_size.copy()
    for i, row in enumerate(_rows(pairs)):
        finished = np.flatnonzero(pairs.hypothesis_size == i)
        result[finished] += row[pairs.reference_size[finished], finished]
    return result


def align(pairs: Pairs) -> Alignment:
    """Trace the edits back, preferring a match or substitution, then a deletion, as tercom does."""
    table = np.stack(list(_rows(pairs)))
    i, j, pair = pairs.hypothesis_size, pairs.reference_size, np.arange(table.shape[2])
    result = Alignment(
        table[i, j, pair] + j,
        np.ones(pairs.hypothesis.shape, np.bool_),
        np.ones(pairs.reference.shape, np.bool_),
        np.zeros(table.shape[1:], np.int64),
    )
    while len(pair):
        cost, same = table[i, j, pair], pairs.hypothesis[i - 1, pair] == pairs.reference[j - 1, pair]
        diagonal = table[i - 1, j - 1, pair] - same == cost
        deletion = ~diagonal & (table[i - 1, j, pair] + 1 == cost)
        result.consumed[j, pair] = i - deletion  # the last visit to a column has the final word
        i, j, right = i - (diagonal | deletion), j - ~deletion, diagonal & same
        result.wrong_hypothesis[i[right], pair[right]] = False
        result.wrong_reference[j[right], pair[right]] = False
        going = (i > 0) & (j > 0)
        i, j, pair = i[going], j[going], pair[going]
    return result
