"""Split lines into lower-cased words, and number them."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.corpus.languages import language_of

Ids = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

UNKNOWN = 0
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3400-\u9fff"  # Thai, Lao, Burmese, Khmer, Han
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff"  # letters that \w leaves out
_WORD = re.compile(rf"\d+|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+|\S")
_JAPANESE_WORD = re.compile(r"\d+|[^\W\d_]+|\S")


def words(line: str, language: str) -> list[str]:
    """Runs of letters, runs of digits and single marks. In unspaced scripts but Japanese, characters."""
    chunks, pattern = _splitters(language)
    return [word for chunk in chunks(line) for word in pattern.findall(_folded(chunk))]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


@cache
def _splitters(language: str) -> tuple[Callable[[str], list[str]], re.Pattern[str]]:
    """How to cut a line into chunks, and how to find the words of a chunk."""
    if language_of(language) != "ja":
        return str.split, _WORD
    from sacrebleu.tokenizers.tokenizer_ja_mecab import TokenizerJaMecab

    segment = TokenizerJaMecab().tagger.parse  # type: ignore[no-untyped-call]
    return lambda line: segment(_folded(line).replace("\0", " ")).split(), _JAPANESE_WORD


class Sentences(NamedTuple):
    """Word numbers end to end. Sentence n is `ids[starts[n] : starts[n + 1]]`."""

    ids: Ids
    starts: Ints

    @classmethod
    def of(cls, ids: Ids, lengths: Ints) -> "Sentences":
        return cls(ids, np.concatenate([[0], np.cumsum(lengths)]))

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owners(self) -> Ids:
        """The sentence of each word."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def followed_by(self, more: "Sentences") -> "Sentences":
        return Sentences.of(
            np.concatenate([self.ids, more.ids]), np.concatenate([self.lengths, more.lengths])
        )

    def renumbered(self, numbers: Ids) -> "Sentences":
        return Sentences(numbers[self.ids], self.starts)

    def take(self, chosen: Ints | Ids) -> "Sentences":
        lengths = self.starts[chosen + 1] - self.starts[chosen]
        shifts = np.repeat(self.starts[chosen] - (np.cumsum(lengths) - lengths), lengths)
        return Sentences.of(self.ids[np.arange(len(shifts)) + shifts], lengths)


class Words:
    """Numbers the words of one language from 1. Unless they are `known`, it learns them as it goes."""

    def __init__(self, language: str, known: Iterable[str] | None = None) -> None:
        self.language = language
        self.numbers = {word: number for number, word in enumerate(["", *(known or ())])}
        self._learns = known is None
        self._chunks, self._pattern = _splitters(language)
        self._chunk = lru_cache(1 << 18)(self._number_chunk)

    def __len__(self) -> int:
        return len(self.numbers)

    def ids(self, words: Iterable[str]) -> Ids:
        return np.array([self._number(word) for word in words], np.int32)

    def sentences(self, lines: Iterable[str]) -> Sentences:
        ids, ends = bytearray(), [0]
        for line in lines:
            ids += b"".join(map(self._chunk, self._chunks(line)))
            ends.append(len(ids))
        return Sentences(np.frombuffer(ids, np.int32), np.array(ends) // 4)

    def _number(self, word: str) -> int:
        if self._learns:
            return self.numbers.setdefault(word, len(self.numbers))
        return self.numbers.get(word, UNKNOWN)

    def _number_chunk(self, chunk: str) -> bytes:
        found = self._pattern.findall(_folded(chunk))
        return b"".join([self._number(word).to_bytes(4, sys.byteorder) for word in found])
