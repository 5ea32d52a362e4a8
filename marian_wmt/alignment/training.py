"""Learn a table by EM: IBM model 2 in both directions, trained to agree (Liang et al., 2006).

The corpus is swept by source word, with that word's links spread over an array, so nothing is hashed.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.alignment.table import NULL, PLACES, Table
from marian_wmt.alignment.words import Floats, Ids, Ints, Sentences

ITERATIONS = 5
MAX_WORDS = 150
"""Longer sentences cost much and teach little."""
PRUNING = 1e-3
"""A link goes once it is less probable than this in both directions."""
SMOOTHING = 0.01
"""Added to each total, so that none is 0."""

Sums = NDArray[np.float64]


class _Side(NamedTuple):
    """One language's sentences, and each word's place in its sentence."""

    ids: Ids
    starts: Ints
    places: Ids

    @classmethod
    def of(cls, sentences: Sentences) -> "_Side":
        owners = sentences.owners
        middles = np.arange(len(owners)) - sentences.starts[owners] + 0.5
        return cls(*sentences, (middles * PLACES / sentences.lengths[owners]).astype(np.int32))


def frequencies(ids: Ids, size: int) -> Floats:
    """Each word's probability, where an unseen word counts as half of one."""
    counts = np.maximum(np.bincount(ids, minlength=size), 0.5)
    return np.asarray(counts / counts.sum(), np.float32)


def learn_table(source: Sentences, target: Sentences, sizes: tuple[int, int]) -> Table:
    """Learn from aligned sentences whose word numbers lie below `sizes`."""
    lengths = np.array([source.lengths, target.lengths])
    usable = np.flatnonzero((lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= MAX_WORDS))
    source, target = source.take(usable), target.take(usable)
    f, e, owners = _Side.of(source), _Side.of(target), source.owners
    by_word = np.argsort(source.ids, kind="stable")
    word_starts = np.searchsorted(source.ids[by_word], np.arange(sizes[0] + 1))
    opposite = target.lengths[owners], source.lengths[target.owners]
    room = int(np.minimum(np.bincount(source.ids, opposite[0]), sizes[1]).sum())
    backgrounds = frequencies(source.ids, sizes[0]), frequencies(target.ids, sizes[1])
    table = _blank(sizes, 0, backgrounds)
    for iteration in range(ITERATIONS):
        # What each word's links must compete with, to which the first sweep adds the links themselves.
        rivals = _nulls(backgrounds[0], f, opposite[0]), _nulls(backgrounds[1], e, opposite[1])
        corpus = f, e, by_word, word_starts, owners, *rivals
        new, moves = _blank(sizes, room, backgrounds), np.zeros((PLACES, PLACES))
        spread = np.full(sizes[1], 0 if iteration else 1, np.float32)
        gathered, touched = np.zeros(sizes[1]), np.empty(sizes[1] + 1, np.int32)
        pruning = PRUNING if iteration else 0.0
        for counting in (False, True):
            _sweep(table, *corpus, spread, gathered, touched, counting, pruning, new, moves)
        room = new.rows[-1]
        table = _totalled(new, moves)
    links = np.lexsort((table.columns, table.sources))
    return table._replace(columns=table.columns[links], counts=table.counts[links])


def _nulls(background: Floats, side: _Side, opposite: Ints) -> Floats:
    return np.asarray(background[side.ids] * opposite * NULL / (1 - NULL), np.float32)


def _blank(sizes: tuple[int, int], room: int, backgrounds: tuple[Floats, Floats]) -> Table:
    return Table(
        np.zeros(sizes[0] + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.full(sizes[0], SMOOTHING, np.float32),
        np.full(sizes[1], SMOOTHING, np.float32),
        *backgrounds,
        np.ones((PLACES, PLACES), np.float32),
    )


def _totalled(table: Table, moves: Sums) -> Table:
    moves = moves + moves.mean() * NULL + SMOOTHING
    order = moves * moves.sum() / np.outer(moves.sum(axis=1), moves.sum(axis=0))
    used = table.rows[-1]
    return table._replace(
        columns=table.columns[:used], counts=table.counts[:used], order=order.astype(np.float32)
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    table: Table,
    source: _Side,
    target: _Side,
    by_word: Ints,
    word_starts: Ints,
    owners: Ids,
    source_rivals: Floats,
    target_rivals: Floats,
    spread: Floats,
    gathered: Sums,
    touched: Ids,
    counting: bool,
    pruning: float,
    new: Table,
    moves: Sums,
) -> None:
    """Add up each word's rivals or, when `counting`, the products of both directions' posteriors."""
    kept = 0
    for f in range(len(word_starts) - 1):
        for link in range(table.rows[f], table.rows[f + 1]):
            spread[table.columns[link]] = table.counts[link]
        found = 0
        for i in by_word[word_starts[f] : word_starts[f + 1]]:
            here, rival, total, backs = source.places[i], source_rivals[i], table.source_totals[f], 0.0
            for j in range(target.starts[owners[i]], target.starts[owners[i] + 1]):
                e = target.ids[j]
                if spread[e] == 0:
                    continue
                count = spread[e] * table.order[here, target.places[j]]
                if counting:
                    share = np.float64(count / (total * target_rivals[j])) * count
                    share /= table.target_totals[e] * rival
                    touched[found] = e
                    found += gathered[e] == 0
                    gathered[e] += share
                    moves[here, target.places[j]] += share
                else:
                    target_rivals[j] += count / total
                    backs += count / table.target_totals[e]
            source_rivals[i] += backs
        for e in touched[:found]:
            if gathered[e] > pruning * min(table.source_totals[f], table.target_totals[e]):
                new.columns[kept], new.counts[kept] = e, gathered[e]
                new.source_totals[f] += gathered[e]
                new.target_totals[e] += gathered[e]
                kept += 1
            gathered[e] = 0
        new.rows[f + 1] = kept
        for link in range(table.rows[f], table.rows[f + 1]):
            spread[table.columns[link]] = 0
