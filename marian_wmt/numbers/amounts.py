"""Add up number words and scales: `two hundred and five`, `3億6500万`, `pětadvacet`."""

import re
from functools import cache, lru_cache

from marian_wmt.numbers.language import Language, any_of
from marian_wmt.numbers.numerals import tidy
from marian_wmt.numbers.phrases import NumberWord, UnitWord

_MAX_ENDING = 3
_MAX_WORD = 48


class Amount:
    """A sum of terms, each with the largest scale in it."""

    def __init__(self) -> None:
        self._terms: list[tuple[float, float]] = []

    def __len__(self) -> int:
        return len(self._terms)

    @property
    def value(self) -> float:
        return tidy(sum(value for value, _ in self._terms))

    @property
    def scale(self) -> float:
        """That of the last term."""
        return self._terms[-1][1] if self._terms else 1

    @property
    def room(self) -> float:
        """A further term must be smaller than this: 10 after `twenty`, 1000 after `two thousand`."""
        value, scale = self._terms[-1]
        return scale if scale > 1 else 100 if value % 100 == 0 else 10 if value % 10 == 0 else 1

    def add(self, value: float) -> None:
        if value < 1 < self.scale:  # a million and a half
            self._terms[-1] = (self._terms[-1][0] + value * self.scale, self.scale)
        else:
            self._terms.append((value, 1))

    def multiply(self, scale: float) -> None:
        smaller = []
        while self._terms and self._terms[-1][1] < scale:
            smaller.append(self._terms.pop()[0])
        self._terms.append((sum(smaller or [1]) * scale, scale))


@lru_cache(maxsize=1 << 14)
def fused(language: Language, token: str) -> tuple[float | None, int, UnitWord | None]:
    """Read a word such as `pětimílové`: its number, where that ends, and the adjective that follows."""
    if not language.adjectives or len(token) > _MAX_WORD:
        return None, 0, None
    pattern, words = _pieces(language)
    amount, at = Amount(), 0
    while not (adjective := _adjective(language, token[at:])) and (piece := pattern.match(token, at)):
        at = piece.end()
        if word := words.get(piece[0]):
            amount.multiply(word.value) if word.scale else amount.add(word.value)
    if at < len(token) and not adjective:
        return None, 0, None
    return amount.value if amount else None, at, adjective


def _adjective(language: Language, text: str) -> UnitWord | None:
    stems = (text[:-length] for length in range(1, _MAX_ENDING + 1))
    return next(filter(None, map(language.adjectives.get, stems)), None)


@cache
def _pieces(language: Language) -> tuple[re.Pattern[str], dict[str, NumberWord]]:
    """Scales join a word as they stand alone, not in the plural."""
    words = {
        word.text: word
        for word in language.number_words
        if word.text.isalpha() and not word.symbol and (word.value < 1e3 or word.text in _bare_forms(word))
    }
    return re.compile(
        any_of([*words, *(word for word in language.roles if language.plays("and", word))])
    ), words


def _bare_forms(word: NumberWord) -> list[str]:
    return sorted(word.forms, key=len)[:1]
