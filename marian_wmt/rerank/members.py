"""Make the n-best lists of a reranked model's members. Its layer and the steps that tune it share this."""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from operator import mul

from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.layer import HypothesisLists, LineTranslator
from marian_wmt.model.network import maxi_batches
from marian_wmt.model.search import Call, Hypothesis, Search, SourceLine
from marian_wmt.rerank.pool import Ranking

LINES_AT_ONCE = 1024
LEAST_RATIO = 10
"""A search for `n` drops a hypothesis that is `n` times less probable than the best, and at least this."""
WIDE = 4
"""A beam of more than this many times the model's own may find worse translations than the model's own."""

Rankings = Generator[Ranking, None, None]
"""A ranking for each line in turn. Closing it stops the engine."""


class Member:
    """A model that offers candidates. With `full` it prunes nothing, and leaves all scoring to a scorer."""

    def __init__(self, network: LineTranslator, ensemble: ModelEnsemble, full: bool = False) -> None:
        self.network, self._ensemble, self._full = network, ensemble, full

    def rankings(self, texts: Iterable[str], n: int, search: Search) -> Rankings:
        """Yield each line's ranking: the member's ordinary beam and then its `n` best, with their scores.

        As a rule, the head of the n-best list stands for the ordinary beam. A wide search cannot do that, and
        beside it the ordinary one costs little.
        """
        beam = self._ensemble.first.beam
        if n == beam or (beam < n <= WIDE * beam and not self._full):
            with closing(self._lists(texts, n, search)) as lists:
                for found in lists:
                    yield self._ranking(found if n == beam else found[:beam] + found, search)
            return
        for batch in maxi_batches(texts, LINES_AT_ONCE):  # in turn, so that a GPU holds the model once
            heads, tails = (list(self._lists(batch, size, search)) for size in (beam, n))
            for head, tail in zip(heads, tails, strict=True):
                yield self._ranking(head + tail, search)

    def _lists(self, texts: Iterable[str], n: int, search: Search) -> HypothesisLists:
        """Search for `n` translations, with threshold pruning if that is more than the ordinary beam.

        Only the built-in engine prunes as it goes. The finished lists are pruned too, so that weights tuned
        with one engine meet the same kind of candidates with another.
        """
        model, margin = self._ensemble.first, search.margin
        if not margin and n > model.beam and not self._full:
            margin = math.log(max(n, LEAST_RATIO))
        normalize = model.normalize if search.normalize is None else search.normalize
        call, reach = Call(replace(search, beam=n, margin=margin), n_best=n), margin or math.inf
        with closing(self.network.translate(map(SourceLine, texts), call)) as lists:
            for best, *rest in lists:
                yield [best, *(e for e in rest if (best.score - e.score) * e.pieces**normalize <= reach)]

    def _ranking(self, entries: list[Hypothesis], search: Search) -> Ranking:
        texts = [entry.text for entry in entries]
        if self._full or search.source_tags or search.target_tags:  # a scorer uses the model's own tags
            return Ranking(texts)
        return Ranking(texts, model_scores=list(map(self._model_score, entries)))

    def _model_score(self, entry: Hypothesis) -> tuple[float, float]:
        """Give the log-probability and the pieces. Those of a blank may be of pieces that spell nothing."""
        if not entry.text:
            return math.nan, math.nan
        return sum(map(mul, self._ensemble.weights, entry.log_probabilities), 0.0), entry.pieces
