"""Bring the user's files into the store, refusing any that would misalign a corpus."""

from collections.abc import Iterator
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest
from marian_wmt.core.source_files import SourceFile
from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.corpus.rows import Row, read_rows, read_text_rows, write_rows
from marian_wmt.steps.artifacts import Language, Text


class Read(Step[Text]):
    """Join the parts of a corpus. The planner adds this step for each corpus that a recipe uses."""

    corpus: str
    languages: tuple[Language, ...]
    parts: tuple[tuple[SourceFile, ...], ...]
    """One file per language in each part. Without any, the recipe can be planned but not run."""
    strict: bool = False
    """Refuse lines that are not UTF-8, instead of leaving them for `clean` to count."""

    def output(self) -> Text:
        return Text.of(self.languages)

    def check(self) -> None:
        if not self.parts:
            raise UserError(f"no files for '{self.corpus}'. Give --data DIR, or name them under `data:`.")

    def run(self, job: Job) -> Outcome:
        rows = (row for part in self.parts for row in self._read(part))
        lines = write_rows(self.output().files(job.folder), job.progress.track(rows))
        names = ", ".join(file.path.name for part in self.parts for file in part)
        return Outcome(f"{lines:,} lines from {names}", {"lines": lines})

    def _read(self, part: tuple[SourceFile, ...]) -> Iterator[Row]:
        paths = [file.path for file in part]
        blank = list(range(len(part)))
        for row in _valid_rows(paths) if self.strict else read_rows(paths):
            if blank:
                blank = [side for side in blank if not row[side].strip()]
            yield row
        if blank:
            raise UserError(f"{paths[blank[0]]} holds no text. Give one sentence per line.")
        for file in part:
            if digest(file.path) != file.digest:
                raise UserError(f"{file.path} changed during the run. Run the same command again.")


def _valid_rows(paths: list[Path]) -> Iterator[Row]:
    for row in read_text_rows(paths):
        yield tuple(line.encode() for line in row)
