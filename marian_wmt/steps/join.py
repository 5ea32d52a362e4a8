"""Put corpora or shards one after another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pydantic import Field

from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.corpus.rows import Row, write_rows
from marian_wmt.steps.artifacts import Text


class Join(Step[Text]):
    """Corpora of the same languages. A label that a part lacks is left empty there."""

    parts: tuple[Text, ...] = Field(min_length=1)

    def output(self) -> Text:
        for part in self.parts:
            part.require(*self.parts[0].languages)
        labels = tuple(dict.fromkeys(label for part in self.parts for label in part.labels))
        return replace(self.parts[0], labels=labels, expected_lines=sum(p.expected_lines for p in self.parts))

    def run(self, job: Job) -> Outcome:
        whole = self.output()
        rows = chain.from_iterable(_padded(part, whole.columns) for part in self.parts)
        lines = write_rows(whole.files(job.folder), job.progress.track(rows))
        return Outcome(f"{lines:,} lines", {"lines": lines})


def _padded(part: Text, columns: tuple[str, ...]) -> Iterator[Row]:
    held = [column for column in columns if column in part.columns]
    if len(held) == len(columns):
        return part.rows(*columns)
    places = [held.index(column) if column in held else None for column in columns]
    return (tuple(b"" if place is None else row[place] for place in places) for row in part.rows(*held))
