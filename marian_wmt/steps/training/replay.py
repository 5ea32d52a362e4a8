"""Make the data of a fine-tuning: the new pairs several times, among pairs that recall the old domain."""

import math
from collections.abc import Iterator
from itertools import chain, cycle, islice

from pydantic import NonNegativeFloat

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import Row, read_text_rows, sample, write_rows
from marian_wmt.model.folder import ModelFolder
from marian_wmt.steps.artifacts import Bitext, Model

MOST_REPLAYED = 500_000
"""At most this many different pairs are replayed. A longer training repeats them."""
_STUDIED_PAIRS = 10_000


class Replay(Step[Bitext]):
    """Repeats `data` for `epochs`, and adds `ratio` pairs of the old domain for each of those pairs.

    They come from `old_data`, or else `model` invents them. There are fewer epochs if they would make more
    than `max_pairs` in all, but never less than one.
    """

    learns = True

    model: Model
    data: Bitext
    old_data: Bitext | None = None
    epochs: Count = 1
    max_pairs: Count = 5_000_000
    ratio: NonNegativeFloat = 1.0

    def _sizes(self, lines: int) -> tuple[int, int]:
        """Give the repeats of `lines` new pairs, and the number of old ones."""
        repeats = max(1, min(self.epochs, int(self.max_pairs / (1 + self.ratio) / max(lines, 1))))
        return repeats, math.ceil(self.ratio * repeats * lines)

    def output(self) -> Bitext:
        """Describe the mixed text."""
        for corpus in filter(None, (self.data, self.old_data)):
            corpus.require(*self.model.pair)
        repeats, old = self._sizes(self.data.expected_lines)
        return Bitext(
            languages=self.model.pair,
            partly_synthetic=self._invents,
            expected_lines=repeats * self.data.expected_lines + old,
        )

    @property
    def _invents(self) -> bool:
        return bool(self.ratio and not self.old_data)

    def resources(self) -> Resources:
        """Ask for what decoding can use."""
        return Resources(cores=16, gpus=1) if self._invents else Resources()

    def run(self, job: Job) -> Outcome:
        """Write the new pairs, and then the old ones."""
        data, pair = self.data, self.model.pair
        if empty := [corpus.name for corpus in (data, self.old_data) if corpus and not corpus.lines]:
            raise UserError(f"'{empty[0]}' has no lines. Check the steps that made it.")
        repeats, wanted = self._sizes(data.lines)
        new = (row for _ in range(repeats) for row in data.rows(*pair))
        old = islice(cycle(self._old_rows(min(wanted, MOST_REPLAYED), job)), wanted)
        lines = write_rows(self.output().files(job.folder), chain(new, old))
        summary = f"{repeats} × {data.lines:,} pairs"
        if replayed := lines - repeats * data.lines:
            origin = f"of '{self.old_data.name}'" if self.old_data else f"that '{self.model.name}' invented"
            summary += f", and {replayed:,} {origin}"
        return Outcome(summary, {"lines": lines, "repeats": repeats, "replayed": replayed})

    def _old_rows(self, count: int, job: Job) -> Iterator[Row]:
        pair = self.model.pair
        if self.old_data:
            yield from sample(self.old_data.rows(*pair), self.old_data.lines, count, seed=1)
            return
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.model.ensemble import Ensemble
        from marian_wmt.model.layer import translate_texts
        from marian_wmt.model.network import Network
        from marian_wmt.model.search import Call, Search
        from marian_wmt.training.replay import invented_pairs

        ensemble = Ensemble([ModelFolder.open(self.model.path)])
        network, greedy = Network(ensemble, EngineOptions(job.hardware)), Call(search=Search(beam=1))
        rows = read_text_rows(list(map(self.data.file, pair)))
        invented = invented_pairs(
            lambda lines: translate_texts(network, lines, greedy),
            (ensemble.source, ensemble.target),
            list(sample(rows, self.data.lines, _STUDIED_PAIRS, seed=1)),
            count,
        )
        for source, target in job.progress.track(invented, count):
            if source and target:
                yield source.encode(), target.encode()
