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
    linked: Floats,
    scores: Floats,
) -> None:
    """The links of the current source sentence are chained by target word: (position, link, next)."""
    rows, columns, counts, source_totals, target_totals, source_frequencies, target_frequencies, order = table
    used = 0
    for n in range(len(sources)):
        fs = source_ids[source_starts[sources[n]] : source_starts[sources[n] + 1]]
        es = target_ids[target_starts[targets[n]] : target_starts[targets[n] + 1]]
        if n == 0 or sources[n] != sources[n - 1]:
            for node in range(used):
                heads[columns[chain[node, 1]]] = -1
            used = 0
            for i in range(len(fs)):
                for link in range(rows[fs[i]], rows[fs[i] + 1]):
                    chain[used, 0], chain[used, 1], chain[used, 2] = i, link, heads[columns[link]]
                    heads[columns[link]] = used
                    used += 1
        for i in range(len(fs)):
            linked[0, i, 0] = linked[0, i, 1] = 0
        # The nudge keeps a word on a border in the same place as in training, whatever the rounding.
        source_step, target_step = (PLACES + 1e-9) / len(fs), (PLACES + 1e-9) / len(es)
        for j in range(len(es)):
            total = best = np.float32(0)
            node, there = heads[es[j]], int((j + 0.5) * target_step)
            while node >= 0:
                i = chain[node, 0]
                count = counts[chain[node, 1]] * order[int((i + 0.5) * source_step), there]
                ahead, back = count / source_totals[fs[i]], count / target_totals[es[j]]
                total, best = total + ahead, max(best, ahead)
                linked[0, i, 0], linked[0, i, 1] = linked[0, i, 0] + back, max(linked[0, i, 1], back)
                node = chain[node, 2]
            linked[1, j, 0], linked[1, j, 1] = total, best
        scores[n, 0], scores[n, 1] = _log_sums(es, linked[1], target_frequencies, len(fs))
        scores[n, 2], scores[n, 3] = _log_sums(fs, linked[0], source_frequencies, len(es))


@njit(cache=True, error_model="numpy")
def _log_sums(words: Ids, linked: Floats, frequencies: Floats, opposite: int) -> tuple[float, float]:
    """Both forms of the score, given each word's summed and highest probability. One log serves 16 words."""
    mean_form = max_form = 0.0
    share = (1 - NULL) / max(opposite, 1)
    for start in range(0, len(words), 16):
        means = maxima = 1.0
        for i in range(start, min(start + 16, len(words))):
            floor = NULL * frequencies[words[i]]
            means *= floor + share * linked[i, 0]
            maxima *= floor + (1 - NULL) * linked[i, 1]
        mean_form, max_form = mean_form + np.log(means), max_form + np.log(maxima)
    return mean_form, max_form
