"""Translation probabilities between numbered words, and the LEX scores of sentence pairs."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from marian_wmt.alignment.words import Floats, Ids, Ints, Sentences

SCORES = ("mean_forward", "max_forward", "mean_backward", "max_backward")
NULL = 0.1
"""The share of words that translate nothing, and are drawn by their frequency."""
PLACES = 12
"""Word order is learnt between this many equal parts of a sentence."""


class Table(NamedTuple):
    """Expected counts of links between source words f and target words e, which serve both directions.

    The links of f go to `columns[rows[f] : rows[f + 1]]`, and p(e|f) is the count over `source_totals[f]`.
    """

    rows: Ints
    columns: Ids
    counts: Floats
    source_totals: Floats
    target_totals: Floats
    source_frequencies: Floats
    target_frequencies: Floats
    order: Floats
    """How much likelier than by chance a link is, by the places of its source and target words."""

    @property
    def sources(self) -> Ids:
        """The source word of each link."""
        return np.repeat(np.arange(len(self.rows) - 1, dtype=np.int32), np.diff(self.rows))

    def reversed(self) -> "Table":
        links = np.lexsort((self.sources, self.columns))
        return Table(
            np.searchsorted(self.columns[links], np.arange(len(self.target_totals) + 1)),
            self.sources[links],
            self.counts[links],
            self.target_totals,
            self.source_totals,
            self.target_frequencies,
            self.source_frequencies,
            self.order.T.copy(),
        )

    def probabilities(self, source: ArrayLike, target: ArrayLike) -> tuple[Floats, Floats]:
        """p(e|f) and p(f|e) for arrays of word numbers, which broadcast. Unlinked words have 0."""
        f, e = np.broadcast_arrays(np.asarray(source, np.int32), np.asarray(target, np.int32))
        counts = np.zeros(f.shape, np.float32)
        _look_up(self.rows, self.columns, self.counts, f.flatten(), e.flatten(), counts.reshape(-1))
        return counts / self.source_totals[f], counts / self.target_totals[e]

    def scores(
        self, source: Sentences, target: Sentences, sources: Ints, targets: Ints, ordered: bool = False
    ) -> Floats:
        """The four SCORES of each pair of sentences `sources[n]` and `targets[n]`.

        Forward, each is a sum over target words e of log(NULL p(e) + (1 - NULL) t), where t is the mean or
        the maximum of p(e|f) over the source words. With `ordered`, word order weights p(e|f).
        Pairs with one source are faster side by side.
        """
        scores = np.zeros((len(sources), len(SCORES)), np.float32)
        used = source.take(np.unique(sources))
        links = int(np.bincount(used.owners, self.rows[used.ids + 1] - self.rows[used.ids]).max(initial=0))
        _score(
            self if ordered else self._replace(order=np.ones_like(self.order)),
            *source,
            *target,
            sources,
            targets,
            np.full(len(self.target_totals), -1, np.int32),
            np.empty((links, 3), np.int32),
            np.empty((used.lengths.max(initial=0), 2), np.float32),
            scores,
        )
        return scores


@njit(cache=True)
def _look_up(rows: Ints, columns: Ids, counts: Floats, source: Ids, target: Ids, found: Floats) -> None:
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


@njit(cache=True, nogil=True, error_model="numpy")
def _score(
    table: Table,
    source_ids: Ids,
    source_starts: Ints,
    target_ids: Ids,
    target_starts: Ints,
    sources: Ints,
    targets: Ints,
    heads: Ids,
    chain: Ids,
    backward: Floats,
    scores: Floats,
) -> None:
    """The links of the current source sentence are chained by target word: (position, link, next)."""
    used = 0
    for n in range(len(sources)):
        fs = source_ids[source_starts[sources[n]] : source_starts[sources[n] + 1]]
        es = target_ids[target_starts[targets[n]] : target_starts[targets[n] + 1]]
        if n == 0 or sources[n] != sources[n - 1]:
            for node in range(used):
                heads[table.columns[chain[node, 1]]] = -1
            used = 0
            for i in range(len(fs)):
                for link in range(table.rows[fs[i]], table.rows[fs[i] + 1]):
                    chain[used, 0], chain[used, 1], chain[used, 2] = i, link, heads[table.columns[link]]
                    heads[table.columns[link]] = used
                    used += 1
        for i in range(len(fs)):
            backward[i, 0] = backward[i, 1] = 0
        for j in range(len(es)):
            total = best = 0.0
            node, there = heads[es[j]], int((j + 0.5) * PLACES / len(es))
            while node >= 0:
                i = chain[node, 0]
                count = table.counts[chain[node, 1]] * table.order[int((i + 0.5) * PLACES / len(fs)), there]
                ahead, back = count / table.source_totals[fs[i]], count / table.target_totals[es[j]]
                total, best = total + ahead, max(best, ahead)
                backward[i, 0], backward[i, 1] = backward[i, 0] + back, max(backward[i, 1], back)
                node = chain[node, 2]
            floor = NULL * table.target_frequencies[es[j]]
            scores[n, 0] += np.log(floor + (1 - NULL) * total / max(len(fs), 1))
            scores[n, 1] += np.log(floor + (1 - NULL) * best)
        for i in range(len(fs)):
            floor = NULL * table.source_frequencies[fs[i]]
            scores[n, 2] += np.log(floor + (1 - NULL) * backward[i, 0] / max(len(es), 1))
            scores[n, 3] += np.log(floor + (1 - NULL) * backward[i, 1])
