"""The candidates that a model offers to a reranker."""

from collections.abc import Sequence
from dataclasses import replace

from marian_wmt.rerank.pool import Ranking
from marian_wmt.translation.network import Network
from marian_wmt.translation.search import Search

WINDOW_LINES = 1024


def rankings(network: Network, lines: Sequence[str], beam: int, n: int, search: Search) -> list[Ranking]:
    """A model's ordinary `beam` and then its `n` best. So its first choice is what it would write alone."""
    sizes = dict.fromkeys((beam, n))
    found = [list(network.n_best(lines, size, replace(search, beam=size))) for size in sizes]
    return [Ranking([entry.text for part in parts for entry in part]) for parts in zip(*found, strict=True)]
