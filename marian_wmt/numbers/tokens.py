"""A line as words, numerals and marks, with their places."""

from itertools import accumulate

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

    def openings(self) -> list[int]:
        """The tokens at which a number may start."""
        known = self.language.openings
        texts = enumerate(self.texts[: -len(_EDGE)])
        return [at for at, text in texts if text[:3].lower() in known or text[0].isdecimal()]

    def is_hyphen(self, at: int) -> bool:
        return self.texts[at] == "-" and not self.gaps[at] and not self.gaps[at + 1]
