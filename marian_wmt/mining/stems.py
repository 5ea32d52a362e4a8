"""Words reduced so that inflected forms, and names and cognates across languages, fall together."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from marian_wmt.alignment.words import Ids

QUOTES = '"„“”«»「」'
_ALIKE = str.maketrans(
    dict(zip("kywzjł", "civsil", strict=True))
    | {"x": "cs"}
    | dict.fromkeys(QUOTES, '"')
    | dict.fromkeys(map(chr, range(0x300, 0x370)))
)
_DOUBLED = re.compile(r"([^\W\d])\1+")
_WIDE = "\u2e80"  # from here on, one character says about as much as two letters


def spellings(words: Iterable[str]) -> list[str]:
    """Words without their accents, and with one spelling for what Latin alphabets write in several ways."""
    text = unicodedata.normalize("NFD", "\n".join(words)).replace("ph", "f").replace("th", "t")
    return _DOUBLED.sub(r"\1", unicodedata.normalize("NFC", text.translate(_ALIKE))).split("\n")


def stem_numbers(vocabularies: Iterable[list[str]], letters: int) -> tuple[list[Ids], list[str]]:
    """Each word's stem as a number that the vocabularies share, and the stems. Numerals stay whole."""
    stems: dict[str, int] = {}

    def number(word: str) -> int:
        stem = word if word.isdigit() else word[: letters // 2 if word >= _WIDE else letters]
        return stems.setdefault(stem, len(stems))

    return [np.array([number(word) for word in words], np.int32) for words in vocabularies], list(stems)
