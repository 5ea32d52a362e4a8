"""The metrics that a reranker can be tuned for, and what tuning needs of each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from marian_wmt.core.arrays import Floats, Ints, TokenArray
from marian_wmt.scoring import bleu, chrf
from marian_wmt.scoring.metric import Metric
from marian_wmt.scoring.nbest import bleu_statistics, character_array, chrf_statistics, tokenize_lines

STEP = 0.06
"""The share by which `slopes` varies each statistic.

It is wide, so that it rounds off the corner of BLEU's brevity penalty. That is where the best weights for a
dev set lie, but on other text the ratio of lengths differs by a few percent.
"""


class Objective(ABC):
    """A metric of n-gram matches. The first of its statistics is the candidate's length."""

    order: ClassVar[int]
    pools_references: ClassVar[bool]
    """Whether an n-gram matches if any reference has it. Otherwise one reference counts."""
    metric: Metric

    @abstractmethod
    def tokenize(self, lines: Sequence[str]) -> TokenArray:
        """Cut lines into the tokens whose n-grams the metric counts."""

    @abstractmethod
    def ids(self, tokens: Sequence[str]) -> Ints:
        """Give the ids that `tokenize` has for these tokens."""

    @abstractmethod
    def spell(self, ids: Sequence[int]) -> list[str]:
        """Give the tokens that have these ids."""

    @abstractmethod
    def statistics(self, candidates: TokenArray, segments: Ints, references: Sequence[TokenArray]) -> Floats:
        """Give the metric's row for each candidate. Each of `references` has a text for every segment."""

    @abstractmethod
    def rows(self, lengths: Ints, matches: Floats) -> Floats:
        """Lay out the statistics of candidates whose reference is unknown, and so gets a constant length."""

    def slopes(self, totals: Floats) -> Floats:
        """Give what one more of each statistic adds to the score of a corpus with these `totals`.

        The product with a candidate's statistics is its first-order gain, as in linear BLEU.
        """
        totals = totals + 1
        steps = np.diag(STEP * totals)
        return (self.metric.score(totals + steps) - self.metric.score(totals - steps)) / (2 * STEP * totals)


class BleuObjective(Objective):
    """BLEU, on the words of the features' tokeniser."""

    order = bleu.ORDER
    pools_references = True

    def __init__(self, metric: bleu.Bleu) -> None:
        self.metric, self._words = metric, metric.words

    def tokenize(self, lines: Sequence[str]) -> TokenArray:
        """Cut lines into words."""
        return tokenize_lines(self._words, lines)

    def ids(self, tokens: Sequence[str]) -> Ints:
        """Give the words' ids. A word that no line has had yet gets the id that it will have."""
        return np.frombuffer(self._words.pack(tokens), np.int32).astype(np.int64)

    def spell(self, ids: Sequence[int]) -> list[str]:
        """Give the words that have these ids."""
        return list(map(self._words.vocabulary().__getitem__, ids))

    def statistics(self, candidates: TokenArray, segments: Ints, references: Sequence[TokenArray]) -> Floats:
        """Give the rows of `Bleu`."""
        return bleu_statistics(candidates, segments, references)

    def rows(self, lengths: Ints, matches: Floats) -> Floats:
        """Lay out the rows as `Bleu` does."""
        return bleu.Bleu.rows(lengths, np.ones((1, len(lengths))), matches)


class ChrfObjective(Objective):
    """chrF, on characters."""

    order = chrf.ORDER
    pools_references = False
    metric = chrf.Chrf()

    def tokenize(self, lines: Sequence[str]) -> TokenArray:
        """Cut lines into characters."""
        return character_array(lines)

    def ids(self, tokens: Sequence[str]) -> Ints:
        """Give the characters' code points."""
        return character_array(["".join(tokens)]).ids.astype(np.int64)

    def spell(self, ids: Sequence[int]) -> list[str]:
        """Give the characters that have these code points."""
        return list(map(chr, ids))

    def statistics(self, candidates: TokenArray, segments: Ints, references: Sequence[TokenArray]) -> Floats:
        """Give the rows of `Chrf`."""
        return chrf_statistics(candidates, segments, references)

    def rows(self, lengths: Ints, matches: Floats) -> Floats:
        """Lay out the rows as `Chrf` does."""
        return chrf.Chrf.rows(lengths, np.ones(matches.shape), matches)


def objective_for(metric: str, words: bleu.Bleu) -> Objective:
    """Make the objective for one of `groups.TUNING_METRICS`. `words` is BLEU with the features' tokeniser."""
    return ChrfObjective() if metric == "chrf" else BleuObjective(words)
