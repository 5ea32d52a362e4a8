"""Find each line's likeliest translations through the rare words that they share, in linear time."""

import numpy as np
from numba import njit

from marian_wmt.alignment.table import Table
from marian_wmt.alignment.words import Floats, Ids, Ints, Sentences
from marian_wmt.mining.blocks import in_blocks

VISITS = 20_000
"""A line looks up its words, rarest first, until it has visited this many lines of the other side."""
_LEAST_PROBABILITY = 0.03


def likeliest(table: Table, source: Sentences, target: Sentences, count: int, cores: int) -> Ints:
    """For each source line, `count` target lines, or -1 where fewer share a word with it.

    A pair scores the rarity of the words that it shares in translation, over that of all its words.
    """
    words = len(table.target_totals)
    word, line = np.divmod(np.unique(target.ids.astype(np.int64) * target.size + target.owners), target.size)
    holders = Sentences.of(line.astype(np.int32), np.bincount(word, minlength=words))
    rarity = np.log((target.size + 1) / (holders.lengths + 0.5))
    by_rarity = np.argsort(holders.lengths, kind="stable")
    ranks = np.argsort(by_rarity)
    masses = np.bincount(line, rarity[word], target.size).astype(np.float32)
    source_masses = (source.lengths * masses.mean() / source.lengths.mean()).astype(np.float32)

    chances = table.counts / table.source_totals[table.sources]
    useful = (chances > _LEAST_PROBABILITY) & (holders.lengths[table.columns] > 0)
    sizes = np.bincount(table.sources[useful], minlength=len(table.source_totals))
    links = Sentences.of(np.flatnonzero(useful).astype(np.int32), sizes)
    weights = (np.sqrt(chances) * rarity[table.columns]).astype(np.float32)

    def search(block: slice) -> Ints:
        queries = source.take(np.arange(block.start, block.stop))
        terms = links.take(queries.ids)
        # Each query's translated words, rarest first, each once with its highest weight.
        keys = queries.owners[terms.owners].astype(np.int64) * words + ranks[table.columns[terms.ids]]
        keys, places = np.unique(keys, return_inverse=True)
        highest = np.zeros(len(keys), np.float32)
        np.maximum.at(highest, places, weights[terms.ids])
        found = np.full((queries.size, count), -1)
        _search(
            by_rarity[keys % words],
            highest,
            np.searchsorted(keys, np.arange(queries.size + 1) * words),
            source_masses[block],
            *holders,
            masses,
            np.zeros(target.size, np.float32),
            np.empty(target.size + 1, np.int32),
            np.zeros(found.shape, np.float32),
            found,
        )
        return found

    return np.concatenate(in_blocks(search, source.size, 2048, cores))


@njit(cache=True, nogil=True, error_model="numpy")
def _search(
    terms: Ints,
    weights: Floats,
    starts: Ints,
    source_masses: Floats,
    holders: Ids,
    holder_starts: Ints,
    masses: Floats,
    shared: Floats,
    touched: Ids,
    best: Floats,
    found: Ints,
) -> None:
    for query in range(len(found)):
        visits = reached = 0
        for term in range(starts[query], starts[query + 1]):
            lines = holders[holder_starts[terms[term]] : holder_starts[terms[term] + 1]]
            weight = weights[term]
            for line in lines[:VISITS]:
                touched[reached] = line
                reached += shared[line] == 0
                shared[line] += weight
            visits += len(lines)
            if visits >= VISITS:
                break
        for line in touched[:reached]:
            score = shared[line] / (source_masses[query] + masses[line])
            shared[line] = 0
            place = found.shape[1] - 1
            if score > best[query, place]:
                while place and score > best[query, place - 1]:
                    best[query, place], found[query, place] = best[query, place - 1], found[query, place - 1]
                    place -= 1
                best[query, place], found[query, place] = score, line
