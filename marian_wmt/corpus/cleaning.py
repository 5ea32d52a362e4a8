"""Drop bad lines or pairs, counting each under the first filter that it fails."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from xxhash import xxh3_64_intdigest

from marian_wmt.corpus.rows import Row
from marian_wmt.preprocessing.subwords import tidy

FILTERS = ("encoding", "empty", "length", "ratio", "overlap", "duplicate")
EXAMPLES = 3

_CHARACTER_WEIGHTS = {"ja": 2.0, "ko": 2.0, "zh": 3.0}
"""About how many Latin letters one character is worth."""
_RATIO_SMOOTHING = 8
"""Characters added to both sides, since a short phrase may well be thrice as long as its translation."""
_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Limits:
    """The defaults for length are CzEng 2.0's."""

    max_words: int = 200
    max_characters: int = 1600
    max_ratio: float = 3.0


@dataclass
class Tally:
    """How many rows were read, and what each filter removed, with its first few rejects."""

    read: int = 0
    removed: dict[str, int] = field(default_factory=lambda: dict.fromkeys(FILTERS, 0))
    examples: dict[str, list[list[str]]] = field(default_factory=dict)


class Cleaner:
    """Filters rows with one line for each of `languages`. Kept rows are not changed."""

    def __init__(
        self, languages: Sequence[str], limits: Limits, held_out: Mapping[str, Iterable[str]]
    ) -> None:
        """`held_out` gives, by language, the dev and test lines that must not be trained on."""
        self.tally = Tally()
        self._limits = limits
        self._weights = [_CHARACTER_WEIGHTS.get(language, 1.0) for language in languages]
        self._held_out = [
            {_letters(tidy(line)) for line in held_out.get(language, ())} - {""} for language in languages
        ]
        self._seen: set[int] = set()

    def clean(self, rows: Iterable[Row]) -> Iterator[Row]:
        tally = self.tally
        for row in rows:
            tally.read += 1
            if not (fault := self._fault(row)):
                yield row
                continue
            tally.removed[fault] += 1
            if tally.removed[fault] <= EXAMPLES:
                example = [line.decode(errors="replace")[:300] for line in row]
                tally.examples.setdefault(fault, []).append(example)

    def _fault(self, row: Row) -> str | None:
        if any(b"\0" in line for line in row):  # UTF-16 often passes for UTF-8 with NULs
            return "encoding"
        try:
            sides = [tidy(line.decode()) for line in row]
        except UnicodeDecodeError:
            return "encoding"
        if not all(sides):
            return "empty"
        limits, sizes = self._limits, []
        for side, weight in zip(sides, self._weights, strict=True):
            spaces = side.count(" ")
            if spaces >= limits.max_words or len(side) > limits.max_characters:
                return "length"
            sizes.append((len(side) - spaces) * weight + _RATIO_SMOOTHING)
        if max(sizes) > limits.max_ratio * min(sizes):
            return "ratio"
        for side, held_out in zip(sides, self._held_out, strict=True):
            if held_out and _letters(side) in held_out:
                return "overlap"
        fingerprint = xxh3_64_intdigest("\n".join(sides).encode())
        if fingerprint in self._seen:
            return "duplicate"
        self._seen.add(fingerprint)
        return None


def _letters(line: str) -> str:
    """A tidied line without case, spaces or punctuation, so that a retokenised copy still matches."""
    return _NOT_LETTERS.sub("", line.casefold())
