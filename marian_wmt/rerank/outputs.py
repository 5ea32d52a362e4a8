"""Read one system's output: plain text, or an n-best list as Marian and Moses write it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from marian_wmt.core.errors import UserError
from marian_wmt.rerank.score_fields import NUMBER, ScoreFields
from marian_wmt.scoring.metric import Floats

SEPARATOR = " ||| "
_ESCAPED = "&#124;" * 3  # as `translate --n-best` writes it
_ENTRY = re.compile(r" *[0-9]+ \|\|\|.* \|\|\| ", re.DOTALL)
_ALIGNMENT = re.compile(rf"(?:\d+-\d+ ?)+|(?:{NUMBER}(?:,{NUMBER})+ ?)+")
_SAMPLE = 200


class Ranking(NamedTuple):
    """One system's hypotheses for one segment, best first, and a row of its own scores for each."""

    texts: list[str]
    scores: Floats | None = None


@dataclass(frozen=True)
class Output:
    """A system's ranking for each segment in turn. `scores` names their columns, and is None for plain text."""

    label: str
    rankings: Iterable[Ranking]
    scores: tuple[str, ...] | None = None

    @classmethod
    def read(cls, label: str, text: Iterable[str]) -> "Output":
        """Tell the kind of output by its first lines."""
        lines = iter(text)
        head = list(islice(lines, _SAMPLE))
        sample = [line for line in head if line.strip()]
        if 2 * sum(1 for line in sample if _ENTRY.match(line)) <= len(sample):
            return cls(label, (Ranking([line]) for line in chain(head, lines)))
        reader = _ListReader(label, sample, head.index(sample[0]) + 1)
        return cls(label, reader.rankings(chain(head, lines)), reader.fields.names)


class _ListReader:
    """Marian escapes nothing, so the id is taken from the left and a fixed number of fields from the right."""

    def __init__(self, name: str, sample: list[str], first_line: int) -> None:
        self._name = name
        rows = [line.partition(" |||")[2].split(SEPARATOR) for line in sample]
        shortest = min(len(row) for row in rows if len(row) > 1)
        self._scored = self._tail = 1 if 2 * sum(len(row) == 2 for row in rows) > len(rows) else 2
        if shortest > 3 and rows[0][-3].startswith("WordScores="):
            self._tail += 1
        if shortest > self._tail + 1:
            self._tail += all(_ALIGNMENT.fullmatch(row[-self._tail - 1]) for row in rows if len(row) > 1)
        self.fields = ScoreFields(SEPARATOR.join(rows[0][-self._scored :]))
        if not self.fields.valid:
            raise self._malformed(first_line)

    def rankings(self, lines: Iterable[str]) -> Iterator[Ranking]:
        tail, scored = self._tail, -self._scored
        current, count = None, 0
        texts: list[str] = []
        scores: list[str] = []
        numbers: list[int] = []
        for number, line in enumerate(lines, 1):
            segment, _, rest = line.partition(" |||")
            fields = rest.rsplit(SEPARATOR, tail)
            if len(fields) <= tail:
                if not line.strip():
                    continue
                raise self._malformed(number)
            if segment != current:
                if segment.strip() != str(count):
                    raise self._out_of_order(number, segment, count)
                if texts:
                    yield self._ranking(texts, scores, numbers)
                current, count, texts, scores, numbers = segment, count + 1, [], [], []
            texts.append(fields[0].strip(" "))
            scores.append(SEPARATOR.join(fields[scored:]))
            numbers.append(number)
        yield self._ranking(texts, scores, numbers)

    def _ranking(self, texts: list[str], fields: list[str], numbers: list[int]) -> Ranking:
        scores, read = self.fields.read(fields)
        if read < len(texts):
            raise UserError(
                f"{self._name}, line {numbers[read]}: its scores are not those of the first line "
                f"({', '.join(self.fields.names)}). Give every line of a list the same scores, as numbers."
            )
        if _ESCAPED in "".join(texts):
            texts = [text.replace(_ESCAPED, "|||") for text in texts]
        return Ranking(texts, scores)

    def _malformed(self, number: int) -> UserError:
        return UserError(
            f"{self._name}, line {number}: not an n-best entry. Each line must read "
            "`id ||| text ||| F0= score ||| total`. If the file is cut short, make it again."
        )

    def _out_of_order(self, number: int, segment: str, count: int) -> UserError:
        expected = f"{count - 1} or {count}" if count else "0"
        return UserError(
            f"{self._name}, line {number}: the id is {segment[:20]!r}, where {expected} is due. Ids count the "
            "source's lines from 0, in order and without gaps. Give each system's list as a file of its own, "
            "or sort a joined one with `sort -s -n -k1,1`."
        )
