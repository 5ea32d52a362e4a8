"""Filter a parallel or monolingual corpus."""

from dataclasses import asdict
from itertools import chain
from typing import Annotated

from pydantic import Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Count, Job, Outcome, Step
from marian_wmt.corpus.cleaning import Cleaner, Limits
from marian_wmt.corpus.rows import write_rows
from marian_wmt.corpus.text import read_lines
from marian_wmt.steps.artifacts import Text


class Clean(Step[Text]):
    """Drop lines that are broken, empty, too long, ill-matched, held out or repeated."""

    data: Text
    exclude: tuple[Text, ...] = Field(default=("dev", "test"), validate_default=True)
    max_words: Count = Limits.max_words
    max_characters: Count = Limits.max_characters
    max_ratio: Annotated[float, Field(ge=1)] = Limits.max_ratio

    def output(self) -> Text:
        return self.data

    def run(self, job: Job) -> Outcome:
        held_out = {
            language: chain(*(read_lines(s.file(language)) for s in self.exclude if language in s.languages))
            for language in self.data.languages
        }
        limits = Limits(self.max_words, self.max_characters, self.max_ratio)
        cleaner = Cleaner(self.data.languages, limits, held_out)
        rows = job.progress.track(self.data.rows(), self.data.lines)
        kept = write_rows(self.data.files(job.folder), cleaner.clean(rows))
        tally = cleaner.tally
        removed = ", ".join(f"{name} {count:,}" for name, count in tally.removed.items() if count) or "none"
        if tally.removed["encoding"] > tally.read / 4:
            raise UserError(
                f"{tally.removed['encoding']:,} of the {tally.read:,} lines of '{self.data.name}' are not "
                "UTF-8. Save its files as UTF-8, or convert them with iconv."
            )
        if not kept:
            raise UserError(
                f"no line of '{self.data.name}' is left after cleaning (removed: {removed}). "
                "Check its files, or loosen that filter."
            )
        return Outcome(
            f"kept {kept:,} of {tally.read:,}; removed: {removed}", {"lines": kept, **asdict(tally)}
        )
