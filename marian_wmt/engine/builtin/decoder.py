"""Decode and score with the built-in engine, one batch per core."""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from marian_wmt.engine.builtin.loading import LoadedModels, compiled_engine
from marian_wmt.engine.builtin.structs import POSITIONS
from marian_wmt.engine.builtin.workspace import Workspace
from marian_wmt.engine.decoding import Batch, Decoder, IdPairs, Output, Request, Submit

MARGIN = 2.0
"""With the logarithm of the beam, how far a hypothesis may fall behind the best when only that is wanted."""
MEMORY_BYTES = 2**30
"""The most that a thread's keys and values can take, unless a single source needs more."""
SCORED_PIECES = 4000
"""About the most pieces in a batch of pairs to score."""


class BuiltinDecoder:
    """Searches with a model or an ensemble, and scores with its first member. Both give the same scores.

    `reverse` is for right-to-left models. `sampler` loads the engine that samples in place of this one.
    """

    name = "builtin"

    def __init__(
        self, models: LoadedModels, cores: int, reverse: bool, sampler: Callable[[], Decoder]
    ) -> None:
        self._models, self._cores, self._order = models, cores, -1 if reverse else 1
        self._sampler = cache(sampler)
        self.batch_size = 32 if models.width < 256 else 64

    @contextmanager
    def running(self, request: Request) -> Iterator[Submit]:
        """Decode batches until the block ends."""
        if request.sampling:
            with self._sampler().running(request) as submit:
                yield submit
            return
        with self._threads() as start:
            yield lambda batch: start(partial(self._search, request, batch))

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
            yield partial(pool.submit, run)
        finally:
            cancelled.value = True
            pool.shutdown(cancel_futures=True)

    def _search(self, request: Request, batch: Batch, workspace: Workspace) -> list[list[Output]]:
        limit = max(min(math.ceil(request.length_factor * batch.width), POSITIONS), len(request.prefix) + 1)
        prunes = self._models.quantize and not request.scored
        margin = request.margin or (MARGIN + math.log(request.beam) if prunes else math.inf)
        size = max(MEMORY_BYTES // (4 * max(self._models.kept, 1) * request.beam * limit), 1)
        parts = (batch.sources[first : first + size] for first in range(0, len(batch.sources), size))
        return [outputs for part in parts for outputs in workspace.search(part, request, limit, margin)]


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
