"""Check whole texts in flat memory, on several cores once they prove long."""

import os
import signal
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.lookahead import looking_ahead
from marian_wmt.corpus.rows import batches
from marian_wmt.numbers.findings import Fault, Result
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.tally import Tally

BATCH = 2000
MAX_CORES = 4
"""One process reads and sieves, and cannot feed more."""
_BATCHES_ALONE = 3

Row = Sequence[str]
"""A source line, its translation, and any further columns."""
Results = dict[int, Result]
"""By the row's place in its batch."""

_fixer: Fixer


@dataclass(frozen=True)
class Batch:
    first_line: int
    rows: list[Row]
    results: Results

    def texts(self) -> list[str]:
        """The translations after the edits."""
        texts = [row[1] for row in self.rows]
        for at, result in self.results.items():
            texts[at] = result.text
        return texts

    def faults(self) -> Iterator[tuple[int, Fault]]:
        """Each with its line's number."""
        return (
            (self.first_line + at, fault) for at, result in self.results.items() for fault in result.faults
        )


def checked(fixer: Fixer, rows: Iterable[Row], tally: Tally, cores: int | None = None) -> Iterator[Batch]:
    """The rows in order, with what was found in them. `cores` defaults to all."""
    for batch, results in _results(fixer, batches(rows, BATCH), cores):
        first_line = tally.lines + 1
        tally.lines += len(batch)
        for at, result in results.items():
            tally.add(first_line + at, batch[at][0], batch[at][1], result)
        yield Batch(first_line, batch, results)


def _results(
    fixer: Fixer, stream: Iterator[list[Row]], cores: int | None
) -> Iterator[tuple[list[Row], Results]]:
    first = list(islice(stream, _BATCHES_ALONE + 1))
    cores = min(cores or Hardware.visible().cores, MAX_CORES) if len(first) > _BATCHES_ALONE else 1
    sieved = (
        (batch, {at: row for at, row in enumerate(batch) if fixer.sieve(row[0])})
        for batch in chain(first, stream)
    )
    if cores == 1:
        yield from ((batch, _check(rows, fixer)) for batch, rows in sieved)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(
        cores, multiprocessing.get_context("fork"), _adopt, (fixer, os.getpid())
    ) as pool:
        started = ((batch, pool.submit(_check, rows)) for batch, rows in sieved)
        yield from ((batch, results.result()) for batch, results in looking_ahead(started, 2 * cores))


def _adopt(fixer: Fixer, parent: int) -> None:
    from marian_wmt.core.processes import stop_with_parent

    global _fixer
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    stop_with_parent(parent)
    _fixer = fixer


def _check(rows: dict[int, Row], fixer: Fixer | None = None) -> Results:
    check = (fixer or _fixer).check
    return {at: result for at, row in rows.items() if (result := check(row[0], row[1]))}
