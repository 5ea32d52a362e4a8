"""Take a random part of a corpus."""

from dataclasses import replace

from marian_wmt.core.step import Count, Job, Outcome, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.corpus.sampling import sample
from marian_wmt.steps.artifacts import Corpus


class Sample(Step[Corpus]):
    """Keep at most `lines` lines, in their order."""

    data: Corpus
    lines: Count
    seed: int = 1

    def output(self) -> Corpus:
        return replace(self.data, expected_lines=min(self.lines, self.data.expected_lines))

    def run(self, job: Job) -> Outcome:
        rows = sample(self.data.rows(), self.data.lines, self.lines, self.seed)
        kept = write_rows(self.data.files(job.folder), job.progress.track(rows, self.lines))
        return Outcome(f"kept {kept:,} of {self.data.lines:,}", {"lines": kept})
