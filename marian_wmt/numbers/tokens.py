"""A line as words, numerals and marks, with their places."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, compress, count

from marian_wmt.numbers.amounts import fused
from marian_wmt.numbers.language import Language

_EDGE = ["", "", "", ""]


class Tokens:
    """`gaps[n]` is the white space before `texts[n]`. Both read as empty a little past either end."""

    def __init__(self, line: str, language: Language) -> None:
        self.line, self.language = line, language
        parts = language.tokens.split(line)
        offsets = list(accumulate(map(len, parts)))
        self.starts, self.ends = offsets[::2], offsets[1::2]
        self.texts, self.gaps = parts[1::2] + _EDGE, parts[::2] + _EDGE

    def openings(self) -> Iterator[int]:
        """The tokens at which a number may start."""
        return compress(count(), map(_opening_test(self.language), self.texts))

    def is_hyphen(self, at: int) -> bool:
        return self.texts[at] == "-" and not self.gaps[at] and not self.gaps[at + 1]


@cache
def _opening_test(language: Language) -> Callable[[str], bool]:
    symbols = {word.text.lower() for word in language.number_words if word.symbol}
    starts = {text[:3] for text in language.openings}

    @lru_cache(maxsize=1 << 15)
    def opens(token: str) -> bool:
        word = token.lower()
        if word[:1].isdecimal() or (word in language.openings and word not in symbols):
            return True
        return word[:3] in starts and fused(language, word)[0] is not None

    return opens
