"""From Moses's truecased tokens back to ordinary text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from sacremoses import MosesDetokenizer

_QUOTE = "&quot;"
_OPEN, _CLOSE = "\x01", "\x02"
"""Tidy text holds neither."""
_SENTENCE_ENDS = {".", "?", "!"}
_BEFORE_FIRST_WORD = {_OPEN, "(", "&apos;", "&#91;", "¿", "¡"}
_AFTER_QUOTATION = {"", ".", ",", ";", ":", "?", "!", ")"}
_NEEDLESS_SPACE = re.compile(rf" (?:(?<={_OPEN} )|(?={_CLOSE}|/)|(?<=/ )|(?<=\d: )(?=\d))")


class Detokenizer:
    """`quotes` are the opening and the closing quotation mark. Text between `symbols` is a sentence."""

    def __init__(self, language: str, truecased: bool, quotes: str, symbols: Sequence[str] = ()) -> None:
        # The library's Czech rule glues numbers to the word before in any line that ends like `2015 .`
        self._moses = MosesDetokenizer("" if language == "cs" else language)
        self._truecased = truecased
        self._quotes = str.maketrans(_OPEN + _CLOSE, quotes)
        self._symbols = symbols

    def detokenize(self, text: str) -> str:
        parts = groupby(text.split(), self._symbols.__contains__)
        return " ".join(" ".join(run) if symbol else self._sentence(list(run)) for symbol, run in parts)

    def _sentence(self, tokens: list[str]) -> str:
        if _QUOTE in tokens:
            tokens = list(_directed(tokens))
        text = self._moses.detokenize(list(_capitalised(tokens)) if self._truecased else tokens)
        return _NEEDLESS_SPACE.sub("", text).translate(self._quotes)


def _directed(tokens: Sequence[str]) -> Iterator[str]:
    """Tell opening quotation marks from closing ones, also where the other is in another sentence."""
    inside, left = False, tokens.count(_QUOTE)
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == _QUOTE:
            if before and after in _AFTER_QUOTATION:
                inside = False
            else:
                ends_speech = before in (",", "?", "!") and left % 2
                inside = before == ":" or not (inside or ends_speech)
            token, left = _OPEN if inside else _CLOSE, left - 1
        yield token


def _capitalised(tokens: Sequence[str]) -> Iterator[str]:
    """Unlike Moses, leave `iPhone`, the word after a colon and `he` in `"Why?" he asked` as they are."""
    first = True
    for before, token in zip(["", *tokens], tokens, strict=False):
        yield token[0].title() + token[1:] if first and token.islower() else token
        if token == _CLOSE:
            first = before == "."
        elif token in _BEFORE_FIRST_WORD:
            first = first or (before, token) == (":", _OPEN)
        else:
            first = token in _SENTENCE_ENDS
