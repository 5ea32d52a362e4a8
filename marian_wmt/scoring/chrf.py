"""chrF with sacreBLEU's defaults: character 6-grams, recall weighted twice, each segment's best reference."""

import numpy as np
from sacrebleu.metrics.chrf import CHRF

from marian_wmt.scoring.metric import Batch, Floats, Metric, ratio
from marian_wmt.scoring.ngrams import Ints, count_matches, lengths, totals
from marian_wmt.scoring.tokens import characters

ORDER = 6
BETA = 2


class Chrf(Metric):
    """Statistics, for each order in turn: n-grams of the hypothesis, of the reference, and of both."""

    key = "chrf"
    title = "chrF"
    width = 3 * ORDER

    def __init__(self) -> None:
        super().__init__(CHRF(char_order=ORDER, beta=BETA))

    def _statistics(self, batch: Batch) -> Floats:
        hypotheses = list(map(characters, batch.hypotheses))
        references = [list(map(characters, reference)) for reference in batch.references]
        matches = count_matches(hypotheses, batch.segments, references, ORDER)
        wanted = totals(np.array([lengths(reference)[batch.segments] for reference in references]), ORDER)
        rows = self.rows(lengths(hypotheses), wanted, matches)
        best = self.score(rows).argmax(axis=0) if len(references) > 1 else 0
        chosen: Floats = rows[best, np.arange(len(hypotheses))]
        return chosen

    @staticmethod
    def rows(sizes: Ints, wanted: Floats | Ints, matches: Floats | Ints) -> Floats:
        """Lay out the statistics. `wanted` counts the references' n-grams; its last axis is the order."""
        offered = totals(sizes, ORDER) * (wanted > 0)
        return np.stack([offered, wanted, matches], axis=-1, dtype=float).reshape(*matches.shape[:-1], -1)

    def score(self, statistics: Floats) -> Floats:
        offered, wanted, matches = (statistics[..., column::3] for column in range(3))
        orders = ((offered > 0) & (wanted > 0)).sum(axis=-1)
        precision = ratio(ratio(matches, offered).sum(axis=-1), orders)
        recall = ratio(ratio(matches, wanted).sum(axis=-1), orders)
        return 100 * ratio((1 + BETA**2) * precision * recall, BETA**2 * precision + recall)
