"""Put shards together again."""

from itertools import chain

from pydantic import Field

from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.steps.artifacts import Text


class Join(Step[Text]):
    """Corpora of the same languages, one after another."""

    parts: tuple[Text, ...] = Field(min_length=1)

    def output(self) -> Text:
        for part in self.parts:
            part.require(*self.parts[0].languages)
        return self.parts[0]

    def run(self, job: Job) -> Outcome:
        whole = self.output()
        rows = chain.from_iterable(part.rows(*whole.languages) for part in self.parts)
        lines = write_rows(whole.files(job.folder), job.progress.track(rows))
        return Outcome(f"{lines:,} lines", {"lines": lines})
