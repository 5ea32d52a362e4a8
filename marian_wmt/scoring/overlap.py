"""The n-grams that texts share with weighted others, in time linear in their number.

The kernel is compiled by numba, whose start-up `evaluate` avoids by counting with `ngrams`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints, lengths

SPREAD = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it spreads a key over the upper bits."""


class Texts(NamedTuple):
    """Text `i` is `tokens[bounds[i] : bounds[i + 1]]`."""

    tokens: NDArray[np.uint32]
    bounds: Ints

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "Texts":
        """Gather texts as `tokens` makes them."""
        return cls(np.frombuffer(bytearray().join(texts), np.uint32), np.append(0, lengths(texts).cumsum()))

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(np.concatenate([part.tokens for part in parts]), np.append(0, sizes.cumsum()))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)


def overlap(texts: Texts, segments: Ints, weights: Floats, order: int) -> Floats:
    """Count clipped matches with the texts of the same segment, by text, order and column of `weights`.

    Where a segment's weights add up to 1, this is the weighted mean of the matches with each text. Texts of
    weight 1 act as BLEU's references: as one that holds each n-gram as often as any of them.
    """
    weighted = weights.sum(axis=1) > 0
    members, starts = np.lexsort((~weighted, segments)), np.append(0, np.bincount(segments).cumsum())
    most_items = np.bincount(segments, texts.sizes * weighted).astype(np.int64)
    masks = (1 << np.frexp(most_items * 4 + 63)[1].astype(np.int64)) - 1
    table = np.empty((masks.max() + 1, 2), np.int64)
    scratch = np.empty((5, int(np.bincount(segments, texts.sizes).max()) + 1), np.uint32)
    mass = np.empty(most_items.max() + 1)
    matches = np.zeros((len(segments), order, weights.shape[1]))
    _overlap(*texts, members, starts, weights, weighted, masks, table, scratch, mass, matches)
    return matches


@njit(cache=True)
def _overlap(
    tokens: NDArray[np.uint32],
    bounds: Ints,
    members: Ints,
    starts: Ints,
    weights: Floats,
    weighted: NDArray[np.bool_],
    masks: Ints,
    table: Ints,
    scratch: NDArray[np.uint32],
    mass: Floats,
    matches: Floats,
) -> None:
    """An item is the first, second, ... occurrence of an n-gram in a text, and has the mass of its holders.

    An n-gram has the number of its first item, and is found by its prefix's number and its last token.
    Weighted texts come first and add items; the others only look them up. Item 0 is "none".
    """
    grams, items, holder, latest, following = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for segment in range(len(masks)):
        mask, group = masks[segment], members[starts[segment] : starts[segment + 1]]
        for n in range(matches.shape[1]):
            for slot in range(mask + 1):
                table[slot, 1] = 0
            count = offset = 0
            for text in group:
                ends, adds = tokens[bounds[text] + n : bounds[text + 1]], weighted[text]
                own_grams, own_items = grams[offset:], items[offset:]
                for place in range(len(ends)):
                    prefix = own_grams[place] if n else 1
                    own_items[place] = 0
                    if not prefix:
                        continue
                    key = np.int64(prefix) << 32 | ends[place]
                    slot = np.int64(np.uint64(key) * SPREAD >> np.uint64(36)) & mask
                    while table[slot, 1] and table[slot, 0] != key:
                        slot = slot + 1 & mask
                    gram = item = table[slot, 1]
                    if gram and holder[gram] == text:
                        item = following[latest[gram]]
                    if adds and not item:
                        item = count = count + 1
                        following[item] = 0
                        if gram:
                            following[latest[gram]] = item
                        else:
                            table[slot, 0], table[slot, 1], gram = key, item, item
                    own_grams[place] = gram
                    if item:
                        holder[gram], latest[gram], own_items[place] = text, item, item
                offset += bounds[text + 1] - bounds[text]
            for column in range(weights.shape[1]):
                for item in range(count + 1):
                    mass[item] = 0
                offset = 0
                for text in group:
                    size, weight = bounds[text + 1] - bounds[text], weights[text, column]
                    for item in items[offset : offset + max(size - n, 0) * (weight > 0)]:
                        mass[item] = min(mass[item] + weight, 1.0)
                    offset += size
                offset = 0
                for text in group:
                    size, total = bounds[text + 1] - bounds[text], 0.0
                    for item in items[offset : offset + max(size - n, 0)]:
                        total += mass[item]
                    matches[text, n, column] = total
                    offset += size
