"""Make the data of a fine-tuning: the new pairs several times, among pairs that recall the old domain."""

import math
from collections.abc import Iterator
from itertools import chain, cycle, islice, tee

from pydantic import NonNegativeFloat

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.step import Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import Row, read_text_rows, sample, write_rows
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.search import Call, Sampling, Search, SourceLine
from marian_wmt.steps.artifacts import Bitext, Model

MOST_REPLAYED = 500_000
"""At most this many different pairs are replayed. A longer training repeats them."""
_STUDIED_PAIRS = 10_000


class Replay(Step[Bitext]):
    """Repeats `data` for `epochs`, and adds `ratio` pairs of the old domain for each of those pairs.

    They come from `old_data`, or else `model` invents them. Neither kind has more than `max_pairs`, or
    than one epoch of `data` if that is more.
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
        repeats = max(1, min(self.epochs, self.max_pairs // max(lines, 1)))
        return repeats, math.ceil(min(self.ratio * repeats * lines, max(self.max_pairs, lines)))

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
        yield from job.progress.track(self._invented(count, job.hardware), count)

    def _invented(self, count: int, hardware: Hardware) -> Iterator[Row]:
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.model.ensemble import ModelEnsemble
        from marian_wmt.model.network import Network
        from marian_wmt.training.replay import TEMPERATURE, word_salad

        ensemble = ModelEnsemble([ModelFolder.open(self.model.path)])
        rows = read_text_rows(list(map(self.data.file, self.model.pair)))
        pairs = list(sample(rows, self.data.lines, _STUDIED_PAIRS, seed=1))
        sources, feed = tee(islice(word_salad(ensemble.source, ensemble.target, pairs), count))
        call = Call(search=Search(sampling=Sampling(temperature=TEMPERATURE, seed=1)))
        translations = Network(ensemble, EngineOptions(hardware)).translate(map(SourceLine, feed), call)
        for source, [translation] in zip(sources, translations, strict=True):
            if translation.text:
                yield source.encode(), translation.text.encode()
