"""chrF and chrF++ as in sacreBLEU: character 6-grams, recall weighted twice, the best reference."""

import string
from collections.abc import Callable

import numpy as np
from sacrebleu.metrics.chrf import CHRF

from marian_wmt.core.arrays import Floats, Ints, token_counts
from marian_wmt.core.memo import Memo
from marian_wmt.scoring.metric import Metric, References, ScoringBatch, ratio, sacrebleu_signature
from marian_wmt.scoring.ngrams import count_matches, ngram_totals
from marian_wmt.scoring.tokens import TokenIds, characters

ORDER = 6
WORD_ORDER = 2
BETA = 2


class Chrf(Metric):
    """chrF2. Its statistics are, for each order, the n-grams of the hypothesis, the reference and both."""

    key = "chrf"
    width = 3 * ORDER

    def signature(self, references: References) -> str:
        """Give sacreBLEU's signature."""
        return sacrebleu_signature(CHRF(char_order=ORDER, beta=BETA), references)

    def _statistics(self, batch: ScoringBatch) -> Floats:
        return self.against_best_reference(self._rows_by_reference(batch))

    def against_best_reference(self, rows: Floats) -> Floats:
        """Keep each hypothesis's best row, of `rows` by reference and hypothesis."""
        best = self.score(rows).argmax(axis=0) if len(rows) > 1 else 0
        chosen: Floats = rows[best, np.arange(rows.shape[1])]
        return chosen

    def _rows_by_reference(self, batch: ScoringBatch) -> Floats:
        return self._count(batch, characters, ORDER)

    def _count(self, batch: ScoringBatch, tokenize: Callable[[str], bytes], order: int) -> Floats:
        hypotheses, *references = (
            list(map(tokenize, side)) for side in (batch.hypotheses, *batch.references)
        )
        matches = count_matches(hypotheses, batch.segments, references, order)
        reference_sizes = np.array([token_counts(reference)[batch.segments] for reference in references])
        return self.rows(token_counts(hypotheses), ngram_totals(reference_sizes, order), matches)

    @staticmethod
    def rows(sizes: Ints, in_reference: Floats | Ints, matches: Floats | Ints) -> Floats:
        """Lay out the statistics. `in_reference` counts n-grams, and its last axis is the order."""
        in_hypothesis = ngram_totals(sizes, matches.shape[-1]) * (in_reference > 0)
        return np.stack([in_hypothesis, in_reference, matches], axis=-1, dtype=float).reshape(
            *matches.shape[:-1], -1
        )

    def score(self, statistics: Floats) -> Floats:
        """Give the F-score of the mean precision and the mean recall over the orders."""
        in_hypothesis, in_reference, matches = (statistics[..., column::3] for column in range(3))
        orders = ((in_hypothesis > 0) & (in_reference > 0)).sum(axis=-1)
        precision = ratio(ratio(matches, in_hypothesis).sum(axis=-1), orders)
        recall = ratio(ratio(matches, in_reference).sum(axis=-1), orders)
        return 100 * ratio((1 + BETA**2) * precision * recall, BETA**2 * precision + recall)


class ChrfPlusPlus(Chrf):
    """chrF2++, which adds word 1-grams and 2-grams as two more orders."""

    key = "chrf++"
    width = 3 * (ORDER + WORD_ORDER)

    def __init__(self) -> None:
        self._ids, self._chunks = TokenIds(), Memo(self._split_off_punctuation)

    def signature(self, references: References) -> str:
        """Give sacreBLEU's signature."""
        return sacrebleu_signature(CHRF(char_order=ORDER, word_order=WORD_ORDER, beta=BETA), references)

    def _rows_by_reference(self, batch: ScoringBatch) -> Floats:
        return np.concatenate(
            [super()._rows_by_reference(batch), self._count(batch, self._words, WORD_ORDER)], axis=-1
        )

    def _words(self, line: str) -> bytes:
        return b"".join(map(self._chunks.__getitem__, line.split()))

    def _split_off_punctuation(self, chunk: str) -> bytes:
        """Take one ASCII mark off the end of a word, or else off its start."""
        cut = -1 if chunk[-1] in string.punctuation else int(chunk[0] in string.punctuation)
        return self._ids.pack(filter(None, (chunk[:cut], chunk[cut:])))
