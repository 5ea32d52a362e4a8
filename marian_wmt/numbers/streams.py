"""Check whole texts in flat memory, on several cores once they prove long."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from marian_wmt.core.hardware import visible_cores
from marian_wmt.core.workers import Workers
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
    unanswered: deque[list[Row]] = deque()

    def sieved() -> Iterator[dict[int, Row]]:
        for batch in batches(rows, BATCH):
            unanswered.append(batch)
            yield {at: row for at, row in enumerate(batch) if fixer.sieve(row[0])}

    with Workers(partial(_check, fixer), min(cores or visible_cores(), MAX_CORES), _BATCHES_ALONE) as workers:
        for results in workers.map(sieved()):
            batch, first_line = unanswered.popleft(), tally.lines + 1
            tally.lines += len(batch)
            for at, result in results.items():
                tally.add(first_line + at, batch[at][0], batch[at][1], result)
            yield Batch(first_line, batch, results)


def _check(fixer: Fixer, rows: dict[int, Row]) -> Results:
    return {at: result for at, row in rows.items() if (result := fixer.check(row[0], row[1]))}
