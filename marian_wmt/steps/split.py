"""Cut one side of a corpus into shards."""

from itertools import islice
from typing import Annotated

from pydantic import Field

from marian_wmt.core.step import Count, Job, Outcome, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.steps.artifacts import Corpus, Language, Shards

MAX_SHARDS = 10_000


class Split(Step[Shards]):
    """Consecutive shards of nearly equal length, numbered from 1."""

    data: Corpus
    language: Language
    shards: Annotated[Count, Field(le=MAX_SHARDS)]

    def output(self) -> Shards:
        self.data.require(self.language)
        return Shards()

    def run(self, job: Job) -> Outcome:
        lines = self.data.lines
        rows = job.progress.track(self.data.rows(self.language), lines)
        sizes = [(lines + shard) // self.shards for shard in reversed(range(self.shards))]
        for shard, size in enumerate(sizes, 1):
            write_rows([job.folder / self.output().file(shard).name], islice(rows, size))
        return Outcome(f"{lines:,} lines in {self.shards} shards", {"sizes": sizes})
