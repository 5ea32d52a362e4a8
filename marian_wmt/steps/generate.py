"""Generate one part of the demo corpus."""

from typing import Literal

from marian_wmt.core.step import Count, Job, Outcome, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.steps.artifacts import Text


class Generate(Step[Text]):
    """Sentences from the demo grammar. No sentence belongs to two parts."""

    part: Literal["train", "dev", "test", "mono"]
    languages: tuple[Literal["cs", "en"], ...]
    lines: Count
    seed: int = 1

    def output(self) -> Text:
        return Text.of(self.languages)

    def run(self, job: Job) -> Outcome:
        from marian_wmt.demo.corpus import sentences

        pairs = sentences(self.part, self.lines, self.seed)
        rows = (tuple(pair[language].encode() for language in self.languages) for pair in pairs)
        lines = write_rows(self.output().files(job.folder), rows)
        return Outcome(f"{lines:,} generated lines", {"lines": lines})
