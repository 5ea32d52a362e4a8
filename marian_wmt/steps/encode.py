"""Turn pairs into what Marian trains on."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import batches, read_text_rows, write_rows
from marian_wmt.corpus.sampling import shuffled
from marian_wmt.corpus.text import write_lines
from marian_wmt.preprocessing.subwords import Subwords
from marian_wmt.steps.artifacts import Pairs, Pieces, Vocabulary

SCRATCH_VARIABLE = "MARIAN_WMT_TMPDIR"


class Encode(Step[Pieces]):
    """Split into subwords, add the tags, drop what Marian would drop silently, and shuffle."""

    data: Pairs
    vocab: Vocabulary
    max_length: Count
    """As in Marian, it counts the tag and the end of the sentence."""

    def output(self) -> Pieces:
        return Pieces(languages=self.data.languages)

    def resources(self) -> Resources:
        return Resources(cores=8)

    def run(self, job: Job) -> Outcome:
        dropped = {"empty": 0, "too_long": 0}
        seen: tuple[set[str], set[str]] = set(), set()
        scratch = Path(os.environ.get(SCRATCH_VARIABLE) or job.folder)
        rows = (tuple(line.split(b"\t")) for line in shuffled(self._encode(job, dropped, seen), 1, scratch))
        lines = write_rows(self.output().files(job.folder), rows)
        for language, pieces in zip(self.data.languages, seen, strict=True):
            write_lines(job.folder / self.output().inventory(language).name, sorted(pieces))
        losses = f"{dropped['too_long']:,} over max-length {self.max_length}, {dropped['empty']:,} empty"
        if not lines:
            raise UserError(
                f"no pair of '{self.data.name}' is usable: {losses}. Raise Marian's `max-length`."
            )
        return Outcome(f"{lines:,} pairs; dropped {losses}", {"lines": lines, **dropped})

    def _encode(self, job: Job, dropped: dict[str, int], seen: Sequence[set[str]]) -> Iterator[bytes]:
        subwords = Subwords(self.vocab.path, job.hardware.cores)
        rows = read_text_rows([self.data.file(c) for c in self.data.columns if c not in self.data.labels])
        tagged_side = self.data.languages.index(self.data.tagged[0]) if self.data.tagged else None
        for batch in batches(job.progress.track(rows, self.data.lines)):
            first, second, *tags = zip(*batch, strict=True)
            for index, sides in enumerate(zip(subwords.encode(first), subwords.encode(second), strict=True)):
                if not all(sides):
                    dropped["empty"] += 1
                    continue
                if tagged_side is not None and tags[0][index]:
                    sides[tagged_side].insert(0, tags[0][index])
                if max(map(len, sides)) >= self.max_length:
                    dropped["too_long"] += 1
                else:
                    seen[0].update(sides[0])
                    seen[1].update(sides[1])
                    yield "\t".join(map(" ".join, sides)).encode()
