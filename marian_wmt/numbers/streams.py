"""Check whole texts in flat memory, on several cores once they prove long."""

import os
import signal
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.rows import batches
from marian_wmt.numbers.findings import Result
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.tally import Tally

BATCH = 2000
_BATCHES_ALONE = 3
Row = Sequence[str]
"""A source line, its translation, and any further columns."""

_fixer: Fixer


def checked(
    fixer: Fixer, rows: Iterable[Row], tally: Tally, cores: int | None = None
) -> Iterator[tuple[Row, Result | None]]:
    """Each row with what was found in it, in order. `cores` defaults to all."""
    for batch, results in _checked_batches(fixer, batches(rows, BATCH), cores):
        for row, result in zip(batch, results, strict=True):
            tally.add(row[0], row[1], result)
            yield row, result


def _checked_batches(
    fixer: Fixer, stream: Iterator[list[Row]], cores: int | None
) -> Iterator[tuple[list[Row], list[Result | None]]]:
    first = list(islice(stream, _BATCHES_ALONE + 1))
    cores = (cores or Hardware.visible().cores) if len(first) > _BATCHES_ALONE else 1
    if cores == 1:
        yield from ((batch, _check(batch, fixer)) for batch in chain(first, stream))
        return
    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor

    with ProcessPoolExecutor(
        cores, multiprocessing.get_context("fork"), _adopt, (fixer, os.getpid())
    ) as pool:
        queued: deque[tuple[list[Row], Future[list[Result | None]]]] = deque()
        for batch in chain(first, stream):
            queued.append((batch, pool.submit(_check, batch)))
            if len(queued) > 2 * cores:
                batch, results = queued.popleft()
                yield batch, results.result()
        yield from ((batch, results.result()) for batch, results in queued)


def _adopt(fixer: Fixer, parent: int) -> None:
    from marian_wmt.core.processes import stop_with_parent

    global _fixer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    stop_with_parent(parent)
    _fixer = fixer


def _check(batch: list[Row], fixer: Fixer | None = None) -> list[Result | None]:
    check = (fixer or _fixer).check
    return [check(row[0], row[1]) for row in batch]
