"""Tell in a few microseconds that a source line holds nothing to check, as most do."""

import re
from collections.abc import Iterable

from marian_wmt.numbers.language import Language, any_of

_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalpha()) + "\u00a0\u2009\u202f".encode()
_APART = bytes.maketrans(_MARKS, b" " * len(_MARKS)).lower()
"""Turns UTF-8 into lower-case words between spaces. Quotes and dashes start with the same bytes as U+2009."""
_NOTABLE = r"\d[.,]\d|(?<!\d)(?!(?:1[5-9]|20)\d\d\b)\d{3}"
"""Numbers that are checked even without a unit: those with a separator or three digits, but not years."""


class Sieve:
    """It lets too many lines through rather than too few."""

    def __init__(self, language: Language) -> None:
        scales = [word.text for word in language.number_words if word.scale]
        units = [word.text for word in language.unit_words if not word.adjective and not word.doubtful]
        stems = [stem for stem, word in language.adjectives.items() if word.units]
        self._stems = _searches(stems if language.spaced else scales)
        self._words = _telltales([*scales, *units]) if language.spaced else set()
        short = {token for text in [*scales, *units] if len(token := language.tokens.findall(text)[0]) == 1}
        signs = re.escape("".join(token for token in short if not token.isalpha()))
        letters = "".join(filter(str.isalpha, short))
        near_digits = rf"{_NOTABLE}|[{signs}]|\d[\s-]?(?:[{letters}](?![a-z])|['’′])"
        self._near_digits = re.compile(near_digits if language.spaced else "")
        self._digits = re.compile("[0-9]" if language.spaced else any_of(language.openings, r"\d"))

    def __call__(self, line: str) -> bool:
        if not self._words.isdisjoint(_words(line)):
            return True
        for stems in self._stems:
            if stems.search(line):
                return True
        return bool(
            (digit := self._digits.search(line)) and self._near_digits.search(line, digit.start() - 2)
        )


def _words(text: str) -> list[bytes]:
    return text.encode(errors="ignore").translate(_APART).split()


def _searches(stems: list[str]) -> list[re.Pattern[str]]:
    """One for each last letter: a pattern that starts with a fixed letter is found several times faster."""
    return [
        re.compile(f"{last}(?:{'|'.join(f'(?<={stem})' for stem in stems if stem[-1] == last)})")
        for last in {stem[-1] for stem in stems}
    ]


def _telltales(phrases: Iterable[str]) -> set[bytes]:
    """A word of each phrase, and no more of them than that takes. Single letters count only after digits."""
    found: set[bytes] = set()
    for words in sorted(map(_words, phrases), key=len):
        if words and len(words[0]) > 1 and found.isdisjoint(words):
            found.add(words[0])
    return found
