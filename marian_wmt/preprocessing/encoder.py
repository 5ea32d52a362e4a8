"""Encode a corpus on several cores."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Self

from marian_wmt.core.processes import stop_with_parent
from marian_wmt.corpus.rows import batches
from marian_wmt.preprocessing.chain import Chain
from marian_wmt.preprocessing.side import Side

SHARE = 500
"""The lines that a worker takes at once."""

_chain: Chain


class Encoder:
    """SentencePiece has threads. Moses and BPE need processes, which last until the `with` block ends."""

    def __init__(self, side: Side, cores: int) -> None:
        forks = cores > 1 and bool(side.moses or side.is_bpe)
        self._chain = Chain(side, 1 if forks else cores)
        self._pool = None
        if forks:
            self._chain.encode([])  # loads its models once for all the workers
            context = multiprocessing.get_context("fork")
            self._pool = ProcessPoolExecutor(cores, context, _adopt, (self._chain, os.getpid()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """Split each raw line into pieces."""
        if not self._pool or len(lines) <= SHARE:
            return self._chain.encode(lines)
        return [line.split() for share in self._pool.map(_encode, batches(lines, SHARE)) for line in share]


def _adopt(chain: Chain, parent: int) -> None:
    global _chain
    stop_with_parent(parent)
    _chain = chain


def _encode(lines: list[str]) -> list[str]:
    """Whole lines travel faster than their pieces."""
    return list(map(" ".join, _chain.encode(lines)))
