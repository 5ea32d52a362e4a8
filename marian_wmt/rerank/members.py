"""Make the n-best lists of a reranked model's members. Its layer and the steps that tune it share this."""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from operator import mul

from marian_wmt.model.ensemble import Ensemble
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
    """A model that offers candidates. With `exact` it prunes nothing, and leaves all scoring to a scorer."""

    def __init__(self, network: LineTranslator, ensemble: Ensemble, exact: bool = False) -> None:
        self.network, self._ensemble, self._exact = network, ensemble, exact

    def rankings(self, texts: Iterable[str], n: int, search: Search) -> Rankings:
        """Yield each line's ranking: the member's ordinary beam and then its `n` best, with their scores.

        As a rule, the head of the n-best list stands for the ordinary beam. A wide search cannot do that, and
        beside it the ordinary one costs little.
        """
        beam = self._ensemble.first.beam
        if n != beam and (self._exact or not beam < n <= WIDE * beam):
            for batch in maxi_batches(texts, LINES_AT_ONCE):  # in turn, so that a GPU holds the model once
                heads, lists = (list(self._search(batch, size, search)) for size in (beam, n))
                yield from (
                    self._ranking(head + found, search) for head, found in zip(heads, lists, strict=True)
                )
        else:
            with closing(self._search(texts, n, search)) as lists:
                for found in lists:
                    yield self._ranking(found if n == beam else found[:beam] + found, search)

    def _search(self, texts: Iterable[str], beam: int, search: Search) -> HypothesisLists:
        prunes = beam > self._ensemble.first.beam and not self._exact
        margin = search.margin or (math.log(max(beam, LEAST_RATIO)) if prunes else None)
        call = Call(replace(search, beam=beam, margin=margin), n_best=beam)
        return self.network.translate(map(SourceLine, texts), call)

    def _ranking(self, entries: list[Hypothesis], search: Search) -> Ranking:
        texts = [entry.text for entry in entries]
        if self._exact or search.source_tags or search.target_tags:  # a scorer uses the model's own tags
            return Ranking(texts)
        weights = self._ensemble.weights
        logs: list[float] = [sum(map(mul, weights, entry.log_probabilities)) for entry in entries]
        lengths = [entry.pieces or 1 for entry in entries]  # a blank line has not even an end mark
        return Ranking(texts, model_scores=list(zip(logs, lengths, strict=True)))
