"""Find the n-grams that the texts of a segment share, in time linear in the number of texts.

An item is the first, second or a later occurrence of an n-gram within a text. Two texts have as many items in
common as they have clipped matches. Each text has a weight in each of several columns, and an item's mass in
a column is the total weight of the texts that have it, or 1 if that is less.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Bools, Floats, Floats32, Ids, Ints, TokenArray
from marian_wmt.core.kernels import kernel

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

_ItemIds = NDArray[np.uint32]


class NgramItems(NamedTuple):
    """The items of one order in all segments, numbered from 0. A place is an index into the texts' tokens."""

    masses: Floats32
    """By item and column."""
    places: Ints
    """A place where each item starts."""
    items: Ids
    """The item that starts at each place, or -1."""
    firsts: Ids
    """The item of the first occurrence of the n-gram that starts at each place, or -1."""


class _ItemTable(NamedTuple):
    """The room in which one segment's items are numbered."""

    masks: Ints
    """The size of each segment's hash table, less 1."""
    slots: Ints
    holder: _ItemIds
    latest: _ItemIds
    following: _ItemIds

    @classmethod
    def for_texts(cls, texts: TokenArray, segments: Ints, listed: Bools) -> "_ItemTable":
        most_items = np.bincount(segments, texts.lengths * listed).astype(np.int64)
        masks = (1 << np.frexp(most_items * 4 + 63)[1].astype(np.int64)) - 1
        by_item = np.empty((3, most_items.max() + 1), np.uint32)
        return cls(masks, np.empty((masks.max() + 1, 2), np.int64), *by_item)


def weighted_matches(texts: TokenArray, segments: Ints, weights: Floats, order: int) -> Floats:
    """Count clipped matches with the texts of the same segment, by text, order and column of `weights`.

    Where a segment's weights add up to 1, this is the weighted mean of the matches with each text. Texts of
    weight 1 act as BLEU's references: as one that holds each n-gram as often as any of them.
    """
    weighted = weights.sum(axis=1) > 0
    members, starts = np.lexsort((~weighted, segments)), np.append(0, np.bincount(segments).cumsum())
    table = _ItemTable.for_texts(texts, segments, weighted)
    grams, items = np.empty((2, int(np.bincount(segments, texts.lengths).max()) + 1), np.uint32)
    mass, matches = np.empty(len(table.holder)), np.zeros((len(segments), order, weights.shape[1]))
    _count_overlap(texts, members, starts, weights, weighted, table, grams, items, mass, matches)
    return matches


def ngram_items(
    texts: TokenArray, segments: Ints, weights: Floats, listed: Bools, order: int
) -> Iterator[NgramItems]:
    """Yield the items of the `listed` texts, for each order in turn. Other texts only add to their masses.

    The texts must be sorted by segment, with the listed ones first in each.
    """
    members, starts = np.arange(texts.size), np.append(0, np.bincount(segments).cumsum())
    table, size = _ItemTable.for_texts(texts, segments, listed), len(texts.ids)
    grams, own_items = np.empty((2, size), np.uint32)
    for n in range(order):
        # The pages of these arrays cost nothing until they are written.
        masses, places = np.zeros((size, weights.shape[1]), np.float32), np.empty(size, np.int64)
        found = NgramItems(masses, places, *np.full((2, size), -1, np.int32))
        count = _list_items(texts, members, starts, weights, listed, n, table, grams, own_items, found)
        yield found._replace(masses=masses[:count], places=places[:count])


@kernel()
def _number_items(
    texts: TokenArray,
    group: Ints,
    listed: Bools,
    n: int,
    table: _ItemTable,
    mask: int,
    grams: _ItemIds,
    items: _ItemIds,
) -> int:
    """Number the items of n + 1 tokens in a `group` of texts from 1, and return how many there are.

    `items` gets the item at each place of these texts, and `grams` the n-gram's id, which is that of its
    first item. The hash key is the last token with the prefix's id, which `grams` holds from the order
    before. Listed texts come first and add items; the others only look them up, and get 0 for none.
    """
    tokens, bounds = texts
    _, slots, holder, latest, following = table
    for row in range(mask + 1):
        slots[row, 1] = 0
    count = offset = 0
    for text in group:
        ends, adds = tokens[bounds[text] + n : bounds[text + 1]], listed[text]
        own_grams, own_items = grams[offset:], items[offset:]
        for place in range(len(ends)):
            prefix = own_grams[place] if n else 1
            own_items[place] = 0
            if not prefix:
                continue
            key = np.int64(prefix) << 32 | ends[place]
            slot = np.int64(np.uint64(key) * HASH_MULTIPLIER >> np.uint64(36)) & mask
            while slots[slot, 1] and slots[slot, 0] != key:
                slot = slot + 1 & mask
            gram = item = slots[slot, 1]
            if gram and holder[gram] == text:
                item = following[latest[gram]]
            if adds and not item:
                item = count = count + 1
                following[item] = 0
                if gram:
                    following[latest[gram]] = item
                else:
                    slots[slot, 0], slots[slot, 1], gram = key, item, item
            own_grams[place] = gram
            if item:
                holder[gram], latest[gram], own_items[place] = text, item, item
        offset += bounds[text + 1] - bounds[text]
    return count


@kernel()
def _count_overlap(
    texts: TokenArray,
    members: Ints,
    starts: Ints,
    weights: Floats,
    weighted: Bools,
    table: _ItemTable,
    grams: _ItemIds,
    items: _ItemIds,
    mass: Floats,
    matches: Floats,
) -> None:
    """Fill `matches` with the sums of the masses of each text's items."""
    bounds = texts.starts
    for segment in range(len(table.masks)):
        group = members[starts[segment] : starts[segment + 1]]
        for n in range(matches.shape[1]):
            count = _number_items(texts, group, weighted, n, table, table.masks[segment], grams, items)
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


@kernel()
def _list_items(
    texts: TokenArray,
    members: Ints,
    starts: Ints,
    weights: Floats,
    listed: Bools,
    n: int,
    table: _ItemTable,
    grams: _ItemIds,
    items: _ItemIds,
    found: NgramItems,
) -> int:
    """Fill `found` with the items of n + 1 tokens, and return how many there are."""
    bounds, total = texts.starts, 0
    for segment in range(len(table.masks)):
        group, first = members[starts[segment] : starts[segment + 1]], bounds[starts[segment]]
        count = _number_items(
            texts, group, listed, n, table, table.masks[segment], grams[first:], items[first:]
        )
        for text in group:
            start, end = bounds[text], bounds[text + 1] - n
            for place in range(start, end):
                if items[place] > 0:
                    found.items[place] = total + items[place] - 1
                    found.firsts[place] = total + grams[place] - 1
                    found.places[total + items[place] - 1] = place
            for column in range(weights.shape[1]):
                weight = weights[text, column]
                for place in range(start, end if weight > 0 else start):
                    item = found.items[place]
                    if item >= 0:
                        found.masses[item, column] = min(found.masses[item, column] + weight, 1.0)
        total += count
    return total
