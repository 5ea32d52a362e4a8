"""Take a random part of a corpus."""

import math
from dataclasses import replace
from itertools import compress
from typing import Annotated

from pydantic import Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Count, Job, Outcome, Step
from marian_wmt.corpus.rows import sample, sample_documents, write_rows
from marian_wmt.steps.artifacts import DOCUMENTS, Corpus, Pairs


class Sample(Step[Corpus]):
    """Keeps a seeded random choice of at most `lines` lines, in their order."""

    data: Corpus
    lines: Count
    seed: int = 1
    whole_documents: bool = False
    share: Annotated[float, Field(gt=0, le=1)] = 1
    """The greatest share of `data` to keep, so that the sample of a small corpus is still a part of it."""

    def _size(self, total: int) -> int:
        return min(self.lines, math.ceil(self.share * total))

    def output(self) -> Corpus:
        """Describe the sample, which is of the same kind as its `data`."""
        if isinstance(self.data, Pairs) and self.data.blocks:
            raise UserError(
                f"'{self.data.name}' is in blocks, which a sample would not keep. Sample its parts instead, "
                "before the `mix`."
            )
        return replace(self.data, expected_lines=self._size(self.data.expected_lines))

    def run(self, job: Job) -> Outcome:
        """Write the chosen lines, or the chosen documents."""
        data, size = self.data, self._size(self.data.lines)
        rows = sample(data.rows(), data.lines, size, self.seed)
        if self.whole_documents and DOCUMENTS in data.labels:
            ids = (name for (name,) in data.rows(DOCUMENTS))
            rows = compress(data.rows(), sample_documents(ids, size, self.seed))
        kept = write_rows(data.files(job.folder), job.progress.track(rows, size))
        if data.lines and not kept:
            raise UserError(f"a document of '{data.name}' has over {size:,} lines. Check its ids.")
        return Outcome(f"kept {kept:,} of {self.data.lines:,}", {"lines": kept})
