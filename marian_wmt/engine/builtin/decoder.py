"""Decode and score with the built-in engine, one batch per core."""

import ctypes
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from marian_wmt.engine.builtin.loading import LoadedModels, compiled_engine
from marian_wmt.engine.builtin.workspace import Workspace
from marian_wmt.engine.decoding import IdPairs, Request, Submit

SCORED_PIECES = 4000
"""About the most pieces in a batch of pairs to score."""


class BuiltinDecoder:
    """Searches with a model or an ensemble, and scores with its first member. Both give the same scores.

    `reverse` is for right-to-left models.
    """

    name = "builtin"
    batch_size = 32

    def __init__(self, models: LoadedModels, cores: int, reverse: bool) -> None:
        self._models, self._cores, self._order = models, cores, -1 if reverse else 1
        self.maxi_batch = (256 if models.width < 256 else 1024) * cores

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        """Decode batches until the block ends."""
        seeds = random.Random(request.seed)  # each batch has its own, whichever thread takes it

        with self._threads() as start:
            yield lambda batch: start(
                partial(Workspace.search, batch=batch, request=request, seed=seeds.getrandbits(64))
            )

    def score(self, pairs: IdPairs) -> list[float]:
        """The log-probability of each target with its end mark."""
        return list(map(sum, self.score_pieces(pairs)))

    def score_pieces(self, pairs: IdPairs) -> list[list[float]]:
        """The log-probability of each target piece in the order of writing, and then of the end mark."""
        keys = pairs if self._order == 1 else [(source, target[::-1]) for source, target in pairs]
        places = sorted(range(len(pairs)), key=keys.__getitem__)
        scores: list[list[float]] = [[]] * len(pairs)
        with self._threads() as start:
            batches = _scoring_batches([pairs[place] for place in places])
            futures = [start(partial(Workspace.score, pairs=batch)) for batch in batches]
            for place, logs in zip(places, (logs for f in futures for logs in f.result()), strict=True):
                scores[place] = logs
        return scores

    @contextmanager
    def _threads(self) -> Iterator[Callable[[Callable[[Workspace], Any]], Future[Any]]]:
        """Yield a function that queues a job for some thread's workspace. Leaving stops them all at once."""
        own, cancelled = threading.local(), ctypes.c_int32()

        def run(job: Callable[[Workspace], Any]) -> Any:
            if not hasattr(own, "workspace"):
                own.workspace = Workspace(self._models, self._order, cancelled)
            return job(own.workspace)

        compiled_engine()  # here Ctrl-C can interrupt its first compilation
        pool = ThreadPoolExecutor(self._cores)
        try:
            yield lambda job: pool.submit(run, job)
        finally:
            cancelled.value = True
            pool.shutdown(cancel_futures=True)


def _scoring_batches(pairs: IdPairs) -> Iterator[IdPairs]:
    """Cut sorted pairs into batches: between two sources, unless one has far too many targets."""
    first = pieces = 0
    for index, (source, target) in enumerate(pairs):
        is_new = index == 0 or source != pairs[index - 1][0]
        if pieces > SCORED_PIECES * (1 if is_new else 4):
            yield pairs[first:index]
            first, pieces = index, 0
        pieces += len(source) * is_new + len(target) + 1
    if pieces:
        yield pairs[first:]
