"""Translate a corpus, as for back-translation or a test set."""

from itertools import tee
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.corpus.text import read_lines
from marian_wmt.steps.artifacts import Bitext, Corpus, Shards, System, Text
from marian_wmt.steps.join import Join
from marian_wmt.steps.split import MAX_SHARDS, Split


class Translate(Step[Text]):
    """Pair each source line of `data` with its translation. Each shard is a step of its own."""

    model: System
    data: Corpus | Shards
    beam: Count | None = None
    normalize: NonNegativeFloat | None = None
    shards: Annotated[Count, Field(le=MAX_SHARDS)] = 1
    shard: NonNegativeInt = 0

    def output(self) -> Bitext:
        if isinstance(self.data, Corpus):
            self.data.require(self.model.source)
        if isinstance(self.data, Shards) != bool(self.shard):
            raise UserError("`shard` picks one output of a `split` step. Did you mean `shards`?")
        return Bitext(languages=(self.model.source, self.model.target), synthetic=self.model.target)

    def expand(self, add: AddStep) -> Step[Text]:
        if isinstance(self.data, Corpus) and (planned := self.model.translation(self.data, add)):
            return planned
        if self.shards == 1 or isinstance(self.data, Shards):
            return self
        split = add("split", Split(data=self.data, language=self.model.source, shards=self.shards))
        parts = [
            add(str(shard), self.model_copy(update={"data": split, "shards": 1, "shard": shard}))
            for shard in range(1, self.shards + 1)
        ]
        return Join(parts=tuple(parts))

    def resources(self) -> Resources:
        return Resources(cores=64, gpus=8)

    def run(self, job: Job) -> Outcome:
        from marian_wmt.translation.search import Search
        from marian_wmt.translation.translator import Translator

        if isinstance(self.data, Shards):
            path, total = self.data.file(self.shard, self.model.source), self.data.lines(self.shard)
        else:
            path, total = self.data.file(self.model.source), self.data.lines
        translator = Translator(self.model.path, hardware=job.hardware)
        sources, feed = tee(read_lines(path))
        done = 0.0

        def advance(lines: float) -> None:
            nonlocal done
            done += lines
            job.progress.count(int(done), total)

        translations = translator.stream(feed, Search(self.beam, self.normalize), progress=advance)
        rows = ((source.encode(), out.encode()) for source, out in zip(sources, translations, strict=True))
        lines = write_rows(self.output().files(job.folder), rows)
        return Outcome(f"{lines:,} lines with {translator.engine}", {"lines": lines})
