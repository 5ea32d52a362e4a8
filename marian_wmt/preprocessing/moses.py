"""Moses's punctuation normaliser, tokeniser and truecaser, run once for each distinct stretch of text.

Their rules look across a space only after certain punctuation. So a line is cut into *units* at every other
space, and sacremoses gives for each unit what it would give for it inside the line.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from sacremoses import MosesPunctNormalizer, MosesTokenizer

from marian_wmt.preprocessing.memo import Memo
from marian_wmt.preprocessing.subwords import tidy
from marian_wmt.preprocessing.truecasing import read_truecaser

_START = "\n"
"""Marks the unit that opens a sentence."""
_BEFORE = "0 "
"""Stands for the words before any other unit. It has no case, so a truecaser learns nothing from it."""
_TAIL = '[,;%)"“”»]'
_CUT = re.compile(rf" (?:(?<=\w )|(?<=\w{_TAIL} )|(?<=\w{_TAIL}{_TAIL} ))")
_NEEDS_NORMALISING = re.compile(r"[^\w\s.,:;!?()%/'-]|''")
"""Around these characters the normaliser only moves spaces, which the tokeniser sets anew."""


class _Tokenizer(MosesTokenizer):  # type: ignore[misc]
    """The same rules, without making a set of a whole alphabet for each full stop."""

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._lower, self.letters = frozenset(self.IsLower), frozenset(self.IsAlpha)
        self.NONBREAKING_PREFIXES: frozenset[str] = frozenset(self.NONBREAKING_PREFIXES)

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self.letters.isdisjoint(text)


class Moses:
    """Each of the `symbols` stays as it is, and the text after it starts a new sentence."""

    def __init__(self, language: str, truecaser: Path | None = None, symbols: Sequence[str] = ()) -> None:
        self._normalizer = MosesPunctNormalizer(language, norm_numbers=False)
        self._tokenizer = _Tokenizer(language)
        self._truecaser = read_truecaser(truecaser) if truecaser else None
        self._symbols = symbols
        self._symbol = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, symbols))})(?!\S)")
        self._memo = Memo(self._convert)

    def tokenize(self, line: str) -> str:
        """Escaped tokens with spaces between them."""
        return " ".join(map(self._memo.__getitem__, self.units(line))).strip()

    def units(self, line: str) -> list[str]:
        line = tidy(line)
        if not any(map(line.__contains__, self._symbols)):
            return _CUT.split(_START + line)
        units: list[str] = []
        for part in filter(None, map(str.strip, self._symbol.split(line))):
            units += [part] if part in self._symbols else _CUT.split(_START + part)
        return units

    def in_context(self, unit: str) -> str:
        """The tokens of `unit` before truecasing, after a stand-in word unless it opens a sentence."""
        before, text = ("", unit[1:]) if unit.startswith(_START) else (_BEFORE, unit)
        if self._tokenizer.letters.issuperset(text) and "DOTMULTI" not in text:  # Moses's name for a dot
            return before + text
        text = before + text
        if _NEEDS_NORMALISING.search(text):
            text = self._normalizer.normalize(text)
        return " ".join(self._tokenizer.tokenize(text))

    def _convert(self, unit: str) -> str:
        if unit in self._symbols:
            return unit
        text = self.in_context(unit)
        if self._truecaser:
            text = self._truecaser.truecase(text, return_str=True, use_known=True)
        return text if unit.startswith(_START) else text.removeprefix(_BEFORE)
