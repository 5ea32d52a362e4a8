"""Send some thousands of lines through an engine, and put the results back in order."""

from collections.abc import Callable, Iterator, Sequence

from marian_wmt.engine.decoding import Output, Submit
from marian_wmt.translation.batching import batches
from marian_wmt.translation.job import Job

Progress = Callable[[float], None]
"""Told how many more lines are done, as each batch ends."""

Parts = list[list[Output]]
"""For each part of a line, its outputs. A blank line has no parts."""


class Window:
    """Creating one queues all its batches; `results` waits for them."""

    def __init__(self, job: Job, lines: Sequence[str], submit: Submit) -> None:
        self._lines = list(job.encode(lines))
        self._sampled = job.request.sampling is not None
        self._draws = job.draws
        parts = [part for line in self._lines for part in line]
        if self._sampled:
            self._sources = [part for part in parts for _ in range(job.draws)]
        else:  # a search gives equal sources equal outputs
            self._sources = list(dict.fromkeys(parts))
        self._batches = [
            (rows, submit(batch)) for rows, batch in batches(self._sources, job.request.batch_size)
        ]

    def results(self, progress: Progress | None) -> Iterator[Parts]:
        outputs: Parts = [[] for _ in self._sources]
        for rows, future in self._batches:
            for row, found in zip(rows, future.result(), strict=True):
                outputs[row] = found
            if progress:
                progress(len(self._lines) * len(rows) / len(self._sources))
        if progress and not self._batches:
            progress(len(self._lines))
        if self._sampled:
            samples = (found[0] for found in outputs)
            return ([[next(samples) for _ in range(self._draws)] for _ in line] for line in self._lines)
        by_source = dict(zip(self._sources, outputs, strict=True))
        return ([by_source[part] for part in line] for line in self._lines)
