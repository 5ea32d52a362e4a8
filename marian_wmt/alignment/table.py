"""Word translation probabilities: how they are learnt by EM, and the LEX scores of sentence pairs.

The model is IBM model 2 in both directions, trained to agree (Liang et al., 2006). Training sweeps the corpus
by source word, with that word's links spread over an array, so nothing is hashed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marian_wmt.core.arrays import Floats, Floats32, Ids, Ints, TokenArray
from marian_wmt.core.kernels import kernel

SCORES = ("mean_forward", "max_forward", "mean_backward", "max_backward")
NULL = 0.1
"""The share of words that translate nothing, and are drawn by their frequency."""
PLACES = 12
"""Word order is learnt between this many equal parts of a sentence."""
ITERATIONS = 5
MAX_WORDS = 150
"""Longer sentences cost much and teach little."""
PRUNING = 1e-3
"""A link goes once it is less probable than this in both directions."""
SMOOTHING = 0.01
"""Added to each total, so that none is 0."""


class LexicalTable(NamedTuple):
    """Expected counts of links between source words f and target words e, which serve both directions.

    The links of f go to `columns[rows[f] : rows[f + 1]]`, and p(e|f) is the count over `source_totals[f]`.
    """

    rows: Ints
    columns: Ids
    counts: Floats32
    source_totals: Floats32
    target_totals: Floats32
    source_frequencies: Floats32
    target_frequencies: Floats32
    order: Floats32
    """How much likelier than by chance a link is, by the places of its source and target words."""

    @property
    def sources(self) -> Ids:
        """The source word of each link."""
        return np.repeat(np.arange(len(self.rows) - 1, dtype=np.int32), np.diff(self.rows))

    def reversed(self) -> "LexicalTable":
        """Give the table with source and target swapped."""
        links = np.lexsort((self.sources, self.columns))
        return LexicalTable(
            np.searchsorted(self.columns[links], np.arange(len(self.target_totals) + 1)),
            self.sources[links],
            self.counts[links],
            self.target_totals,
            self.source_totals,
            self.target_frequencies,
            self.source_frequencies,
            self.order.T.copy(),
        )

    def probabilities(self, source: ArrayLike, target: ArrayLike) -> tuple[Floats32, Floats32]:
        """Look up p(e|f) and p(f|e) for arrays of word ids, which broadcast. Unlinked words have 0."""
        f, e = np.broadcast_arrays(np.asarray(source, np.int32), np.asarray(target, np.int32))
        counts = np.zeros(f.shape, np.float32)
        _look_up(self.rows, self.columns, self.counts, f.flatten(), e.flatten(), counts.reshape(-1))
        return counts / self.source_totals[f], counts / self.target_totals[e]

    def scores(
        self, source: TokenArray, target: TokenArray, sources: Ints, targets: Ints, ordered: bool = False
    ) -> Floats32:
        """Give the four SCORES of each pair of sentences `sources[n]` and `targets[n]`.

        Forward, each is a sum over target words e of log(NULL p(e) + (1 - NULL) t), where t is the mean or
        the maximum of p(e|f) over the source words. With `ordered`, word order weights p(e|f).
        It is faster if the pairs that share a source sentence follow each other.
        """
        scores = np.zeros((len(sources), len(SCORES)), np.float32)
        used = source.take(np.unique(sources))
        links = int(np.bincount(used.owners, self.rows[used.ids + 1] - self.rows[used.ids]).max(initial=0))
        longest = np.append(used.lengths, target.starts[targets + 1] - target.starts[targets]).max(initial=0)
        _score(
            self if ordered else self._replace(order=np.ones_like(self.order)),
            *source,
            *target,
            sources,
            targets,
            np.full(len(self.target_totals), -1, np.int32),
            np.empty((links, 3), np.int32),
            np.empty((2, longest, 2), np.float32),
            scores,
        )
        return scores


@kernel()
def _look_up(rows: Ints, columns: Ids, counts: Floats32, source: Ids, target: Ids, found: Floats32) -> None:
    """Find the count of each pair of words by binary search."""
    for n in range(len(found)):
        low, high = rows[source[n]], rows[source[n] + 1]
        while low < high:
            middle = (low + high) // 2
            if columns[middle] < target[n]:
                low = middle + 1
            else:
                high = middle
        if low < rows[source[n] + 1] and columns[low] == target[n]:
            found[n] = counts[low]


@kernel()
def _score(
    table: LexicalTable,
    source_ids: Ids,
    source_starts: Ints,
    target_ids: Ids,
    target_starts: Ints,
    sources: Ints,
    targets: Ints,
    heads: Ids,
    chain: Ids,
    linked: Floats32,
    scores: Floats32,
) -> None:
    """Fill `scores`. The source sentence's links are kept in a linked list for each target word.

    `heads` holds the start of each list, and a row of `chain` is a source position, a link and the next row.
    """
    rows, columns, counts, source_totals, target_totals, source_frequencies, target_frequencies, order = table
    used = 0
    for n in range(len(sources)):
        source_words = source_ids[source_starts[sources[n]] : source_starts[sources[n] + 1]]
        target_words = target_ids[target_starts[targets[n]] : target_starts[targets[n] + 1]]
        if n == 0 or sources[n] != sources[n - 1]:
            for node in range(used):
                heads[columns[chain[node, 1]]] = -1
            used = 0
            for i in range(len(source_words)):
                for link in range(rows[source_words[i]], rows[source_words[i] + 1]):
                    chain[used, 0], chain[used, 1], chain[used, 2] = i, link, heads[columns[link]]
                    heads[columns[link]] = used
                    used += 1
        for i in range(len(source_words)):
            linked[0, i, 0] = linked[0, i, 1] = 0
        # The nudge keeps a word on a border in the same place as in training, whatever the rounding.
        source_step, target_step = (PLACES + 1e-9) / len(source_words), (PLACES + 1e-9) / len(target_words)
        for j in range(len(target_words)):
            total = best = np.float32(0)
            node, there = heads[target_words[j]], int((j + 0.5) * target_step)
            while node >= 0:
                i = chain[node, 0]
                count = counts[chain[node, 1]] * order[int((i + 0.5) * source_step), there]
                forward = count / source_totals[source_words[i]]
                backward = count / target_totals[target_words[j]]
                total, best = total + forward, max(best, forward)
                linked[0, i, 0], linked[0, i, 1] = linked[0, i, 0] + backward, max(linked[0, i, 1], backward)
                node = chain[node, 2]
            linked[1, j, 0], linked[1, j, 1] = total, best
        scores[n, 0], scores[n, 1] = _log_sums(target_words, linked[1], target_frequencies, len(source_words))
        scores[n, 2], scores[n, 3] = _log_sums(source_words, linked[0], source_frequencies, len(target_words))


def _log_sums(words: Ids, linked: Floats32, frequencies: Floats32, opposite: int) -> tuple[float, float]:
    """Give the mean and maximum forms of LEX from each word's summed and highest probability."""
    mean_form = max_form = 0.0
    share = (1 - NULL) / max(opposite, 1)
    for start in range(0, len(words), 16):  # a logarithm is slow, so take one for every 16 words
        means = maxima = 1.0
        for i in range(start, min(start + 16, len(words))):
            floor = NULL * frequencies[words[i]]
            means *= floor + share * linked[i, 0]
            maxima *= floor + (1 - NULL) * linked[i, 1]
        mean_form, max_form = mean_form + np.log(means), max_form + np.log(maxima)
    return mean_form, max_form


class _PlacedWords(NamedTuple):
    """One language's sentences, and in which of the PLACES parts of its sentence each word stands."""

    ids: Ids
    starts: Ints
    places: Ids

    @classmethod
    def of(cls, sentences: TokenArray) -> "_PlacedWords":
        """Work out the place of each word."""
        owners = sentences.owners
        middles = np.arange(len(owners)) - sentences.starts[owners] + 0.5
        return cls(*sentences, (middles * PLACES / sentences.lengths[owners]).astype(np.int32))


def frequencies(ids: Ids, size: int) -> Floats32:
    """Estimate each word's probability, where an unseen word counts as half of one."""
    counts = np.maximum(np.bincount(ids, minlength=size), 0.5)
    return np.asarray(counts / counts.sum(), np.float32)


def learn_table(source: TokenArray, target: TokenArray, sizes: tuple[int, int]) -> LexicalTable:
    """Learn a table from aligned sentences. `sizes` are those of the two vocabularies."""
    lengths = np.array([source.lengths, target.lengths])
    usable = np.flatnonzero((lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= MAX_WORDS))
    source, target = source.take(usable), target.take(usable)
    f, e, owners = _PlacedWords.of(source), _PlacedWords.of(target), source.owners
    by_word = np.argsort(source.ids, kind="stable")
    word_starts = np.searchsorted(source.ids[by_word], np.arange(sizes[0] + 1))
    opposite = target.lengths[owners], source.lengths[target.owners]
    room = int(np.minimum(np.bincount(source.ids, opposite[0]), sizes[1]).sum())
    backgrounds = frequencies(source.ids, sizes[0]), frequencies(target.ids, sizes[1])
    table = _empty_table(sizes, 0, backgrounds)
    for iteration in range(ITERATIONS):
        # The posteriors' denominators start as the NULL word's weight. The first sweep adds the links.
        normalisers = (
            _null_weights(backgrounds[0], f, opposite[0]),
            _null_weights(backgrounds[1], e, opposite[1]),
        )
        corpus = f, e, by_word, word_starts, owners, *normalisers
        new, order_counts = _empty_table(sizes, room, backgrounds), np.zeros((PLACES, PLACES))
        spread = np.full(sizes[1], 0 if iteration else 1, np.float32)
        gathered, touched = np.zeros(sizes[1]), np.empty(sizes[1] + 1, np.int32)
        pruning = PRUNING if iteration else 0.0
        for counting in (False, True):
            _sweep(table, *corpus, spread, gathered, touched, counting, pruning, new, order_counts)
        room = new.rows[-1]
        table = _finished_table(new, order_counts)
    links = np.lexsort((table.columns, table.sources))
    return table._replace(columns=table.columns[links], counts=table.counts[links])


def _null_weights(background: Floats32, side: _PlacedWords, opposite: Ints) -> Floats32:
    return np.asarray(background[side.ids] * opposite * NULL / (1 - NULL), np.float32)


def _empty_table(sizes: tuple[int, int], room: int, backgrounds: tuple[Floats32, Floats32]) -> LexicalTable:
    return LexicalTable(
        np.zeros(sizes[0] + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.full(sizes[0], SMOOTHING, np.float32),
        np.full(sizes[1], SMOOTHING, np.float32),
        *backgrounds,
        np.ones((PLACES, PLACES), np.float32),
    )


def _finished_table(table: LexicalTable, order_counts: Floats) -> LexicalTable:
    order_counts = order_counts + order_counts.mean() * NULL + SMOOTHING
    order = order_counts * order_counts.sum() / np.outer(order_counts.sum(axis=1), order_counts.sum(axis=0))
    used = table.rows[-1]
    return table._replace(
        columns=table.columns[:used], counts=table.counts[:used], order=order.astype(np.float32)
    )


@kernel()
def _sweep(
    table: LexicalTable,
    source: _PlacedWords,
    target: _PlacedWords,
    by_word: Ints,
    word_starts: Ints,
    owners: Ids,
    source_normalisers: Floats32,
    target_normalisers: Floats32,
    spread: Floats32,
    gathered: Floats,
    touched: Ids,
    counting: bool,
    pruning: float,
    new: LexicalTable,
    order_counts: Floats,
) -> None:
    """Add up each word's normaliser or, when `counting`, the products of both directions' posteriors."""
    kept = 0
    for f in range(len(word_starts) - 1):
        for link in range(table.rows[f], table.rows[f + 1]):
            spread[table.columns[link]] = table.counts[link]
        found = 0
        for i in by_word[word_starts[f] : word_starts[f + 1]]:
            here, normaliser = source.places[i], source_normalisers[i]
            total, backward_sum = table.source_totals[f], 0.0
            for j in range(target.starts[owners[i]], target.starts[owners[i] + 1]):
                e = target.ids[j]
                if spread[e] == 0:
                    continue
                count = spread[e] * table.order[here, target.places[j]]
                if counting:
                    share = np.float64(count / (total * target_normalisers[j])) * count
                    share /= table.target_totals[e] * normaliser
                    touched[found] = e
                    found += gathered[e] == 0
                    gathered[e] += share
                    order_counts[here, target.places[j]] += share
                else:
                    target_normalisers[j] += count / total
                    backward_sum += count / table.target_totals[e]
            source_normalisers[i] += backward_sum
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
