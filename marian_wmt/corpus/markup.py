"""What a WMT XML or SGM file holds, whichever of the two it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Role = Literal["src", "ref", "hyp"]


class Place(NamedTuple):
    """Where a segment stands. `repeat` tells apart segments that share both ids."""

    document: str
    segment: str
    repeat: int = 0

    def __str__(self) -> str:
        return f"segment {self.segment} of document '{self.document}'"


@dataclass(frozen=True)
class Side:
    """The source, one translator's reference or one system's output, in the file's order."""

    role: Role
    name: str
    language: str
    segments: dict[Place, str] = field(default_factory=dict)


def one_line(text: str) -> str:
    """A segment's text without the line breaks and indentation of its file."""
    return " ".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text.strip()


class Markup(ABC):
    """A parsed file. Names and languages that it does not give are empty."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.origins: dict[str, str] = {}  # document id to original language
        self.suites: set[str] = set()  # ids of test-suite documents: translated, but not scored
        self.documents: list[str] = []  # the id of each source line's document
        self._sides: dict[tuple[Role, str, str], Side] = {}
        self._source: list[str] = []
        self._seen: dict[tuple[Role, str, str, str, str], int] = {}

    def add(self, role: Role, name: str, language: str, document: str, segment: str, text: str) -> None:
        """Record a segment, with its text as one line."""
        key = (role, name, language)
        if key not in self._sides:
            self._sides[key] = Side(*key)
        ids = (*key, document, segment.strip())
        repeat = self._seen[ids] = self._seen.get(ids, -1) + 1
        line = one_line(text)
        self._sides[key].segments[Place(*ids[3:], repeat)] = line
        if role == "src":
            self._source.append(line)
            self.documents.append(document)

    def sides(self, role: Role) -> list[Side]:
        """List the sides that play `role`, in the order in which they first appear."""
        return [side for side in self._sides.values() if side.role == role]

    def languages(self, *roles: Role) -> set[str]:
        """The languages that the file names for the sides in `roles`."""
        return {side.language for side in self._sides.values() if side.role in roles} - {""}

    def source_lines(self) -> list[str]:
        """List every segment that a submission must translate, test suites included."""
        return self._source

    @abstractmethod
    def submission(self, translations: Sequence[str], system: str, language: str) -> bytes:
        """Wrap one translation for each of `source_lines`."""
