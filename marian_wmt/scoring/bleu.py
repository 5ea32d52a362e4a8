"""BLEU with sacreBLEU's defaults: 4-grams, exponential smoothing, the closest reference length."""

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.languages import language_of
from marian_wmt.scoring.metric import Batch, Floats, Metric, ratio
from marian_wmt.scoring.ngrams import Ints, count_matches, lengths, totals
from marian_wmt.scoring.tokens import Words

ORDER = 4
TOKENISERS = ("13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab")
_BY_LANGUAGE = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}


class Bleu(Metric):
    """Statistics: hypothesis length, reference length, four counts of matches, four of n-grams."""

    key = "bleu"
    title = "BLEU"
    width = 2 + 2 * ORDER

    def __init__(self, language: str, tokeniser: str | None = None, lowercase: bool = False) -> None:
        name = (tokeniser or _BY_LANGUAGE.get(language_of(language), "13a")).lower()
        if name not in TOKENISERS:
            raise UserError(f"There is no tokeniser '{name}'. {suggest(name, TOKENISERS)}")
        try:
            peer = BLEU(tokenize=name, lowercase=lowercase)
        except RuntimeError:
            raise UserError(
                f"BLEU's {name} tokeniser is not installed. Run: pip install 'sacrebleu[{name[:2]}]'"
            ) from None
        super().__init__(peer)
        self.words, self._lowercase = Words(peer.tokenizer, name), lowercase

    def _encode(self, lines: list[str]) -> list[bytes]:
        return list(map(self.words, map(str.lower, lines) if self._lowercase else lines))

    def _statistics(self, batch: Batch) -> Floats:
        hypotheses, references = self._encode(batch.hypotheses), list(map(self._encode, batch.references))
        sizes = lengths(hypotheses)
        offered = np.array([lengths(reference) for reference in references])[:, batch.segments]
        (matches,) = count_matches(hypotheses, batch.segments, references, ORDER, pooled=True)
        return self.rows(sizes, offered, matches)

    @staticmethod
    def rows(sizes: Ints, reference_sizes: Floats | Ints, matches: Floats | Ints) -> Floats:
        """Lay out the statistics. `reference_sizes` is by reference and hypothesis."""
        offered = np.sort(reference_sizes, axis=0)  # the shorter wins a tie
        closest = offered[np.abs(offered - sizes).argmin(axis=0), np.arange(len(sizes))]
        return np.column_stack([sizes, closest, matches, totals(sizes, ORDER)]).astype(float, copy=False)

    def score(self, statistics: Floats) -> Floats:
        return np.where(statistics[..., -1] > 0, self.sentence_score(statistics), 0)

    def sentence_score(self, statistics: Floats) -> Floats:
        """Leave out the orders that the hypothesis is too short for (sacreBLEU's effective order)."""
        size, reference_size = statistics[..., 0], statistics[..., 1]
        matches, grams = statistics[..., 2 : 2 + ORDER], statistics[..., 2 + ORDER :]
        smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
        logs = np.log(np.where(grams > 0, ratio(smoothed, grams), 1))
        brevity = np.minimum(1 - ratio(reference_size, size), 0)
        mean = ratio(logs.sum(axis=-1), (grams > 0).sum(axis=-1))
        return np.where(matches[..., 0] > 0, 100 * np.exp(brevity + mean), 0)
