"""Join authentic and back-translated pairs."""

from itertools import chain
from typing import Annotated

from pydantic import Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.preprocessing.subwords import BACK_TRANSLATION_TAG
from marian_wmt.steps.artifacts import Bitext, Pair, Pairs


class Mix(Step[Pairs]):
    """Training data of both kinds, with a tag before each machine-made source."""

    pair: Pair
    authentic: Bitext
    back_translated: Bitext
    tag_source: bool = True
    authentic_share: Annotated[float, Field(ge=0, le=0.95)] = 0
    """Repeat the authentic pairs the whole number of times that brings them nearest to this share."""

    def output(self) -> Pairs:
        source, target = self.pair
        self.authentic.require(source, target)
        self.back_translated.require(source, target)
        if self.back_translated.synthetic == target:
            raise UserError(
                f"'{self.back_translated.name}' is machine-made on the {target} side, which is forward "
                f"translation. Translate {target} text with a reverse model."
            )
        if self.tag_source:
            return Pairs(languages=self.pair, tags=(BACK_TRANSLATION_TAG,), tagged=(source,))
        return Pairs(languages=self.pair)

    def run(self, job: Job) -> Outcome:
        authentic, synthetic = self.authentic.lines, self.back_translated.lines
        repeats = max(1, round(self.authentic_share / (1 - self.authentic_share) * synthetic / authentic))
        parts = [(self.authentic, "")] * repeats + [(self.back_translated, BACK_TRANSLATION_TAG)]
        rows = chain.from_iterable(
            ((*row, tag.encode()) if self.tag_source else row for row in corpus.rows(*self.pair))
            for corpus, tag in parts
        )
        total = repeats * authentic + synthetic
        lines = write_rows(self.output().files(job.folder), job.progress.track(rows, total))
        summary = f"{repeats} × {authentic:,} authentic and {synthetic:,} back-translated pairs"
        return Outcome(summary, {"lines": lines, "repeats": repeats})
