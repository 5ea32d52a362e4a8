"""What a language's words mean, and a table that finds the longest phrase at a token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from marian_wmt.numbers.units import Unit

Meaning = TypeVar("Meaning")


@dataclass(frozen=True, kw_only=True)
class Word:
    """One spelling of a unit or a number."""

    text: str
    forms: tuple[str, ...] = ()
    """Its whole paradigm, if it inflects."""
    symbol: bool = False


@dataclass(frozen=True, kw_only=True)
class NumberWord(Word):
    value: float
    scale: bool = False
    """Whether it multiplies what stands before it."""


@dataclass(frozen=True, kw_only=True)
class UnitWord(Word):
    units: tuple[Unit, ...]
    """All that it can mean, the likeliest first."""
    adjective: bool = False
    doubtful: bool = False
    """Mostly something else, like `in`."""


class Phrases(Generic[Meaning]):
    """A token in lower case also stands for its capitalised spellings, unless it is a single letter."""

    def __init__(self) -> None:
        self._next: dict[str, Phrases[Meaning]] = {}
        self._meaning: Meaning | None = None

    def add(self, tokens: Sequence[str], meaning: Meaning) -> None:
        """The first meaning of a phrase stays."""
        node = self
        for token in tokens:
            node = node._next.get(token) or node._next.setdefault(token, Phrases())
        node._meaning = node._meaning or meaning

    def openings(self) -> set[str]:
        """The first tokens, in lower case."""
        return {token.lower() for token in self._next}

    def find(self, tokens: Sequence[str], at: int) -> tuple[Meaning | None, int]:
        """The longest phrase from `at`, and the token after it. `tokens` must end in an empty one."""
        node, meaning, end = self, None, at
        while True:
            token = tokens[at]
            following = node._next.get(token) or (node._next.get(token.lower()) if len(token) > 1 else None)
            if following is None:
                return meaning, end
            node, at = following, at + 1
            if node._meaning:
                meaning, end = node._meaning, at
