"""Moses's punctuation normaliser, tokeniser and truecaser, run once for each distinct stretch of text.

Their rules look across a space only after certain punctuation. So a line is cut into *units* at every other
space, and sacremoses gives for each unit what it would give for it inside the line.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from sacremoses import MosesPunctNormalizer, MosesTokenizer

from marian_wmt.preprocessing.memo import Memo
from marian_wmt.preprocessing.subwords import tidy
from marian_wmt.preprocessing.truecasing import Truecaser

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
        self._lower, self._letters = frozenset(self.IsLower), frozenset(self.IsAlpha)
        self.NONBREAKING_PREFIXES: frozenset[str] = frozenset(self.NONBREAKING_PREFIXES)

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)

    def is_word(self, text: str) -> bool:
        """Whether no rule touches `text`. Moses spells dots with letters while it works."""
        return bool(text) and self._letters.issuperset(text) and "DOTMULTI" not in text


class Moses:
    """Each of the `symbols` stays as it is, and the text after it starts a new sentence.

    `then` is applied to each unit's tokens, so that one look-up serves for it too.
    """

    def __init__(
        self,
        language: str,
        truecaser: Path | None = None,
        symbols: Sequence[str] = (),
        then: Callable[[str], str] = str,
    ) -> None:
        self._normalizer = MosesPunctNormalizer(language, norm_numbers=False)
        self._tokenizer = _Tokenizer(language)
        self._truecaser = Truecaser(truecaser) if truecaser else None
        self._symbols = symbols
        self._symbol = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, symbols))})(?!\S)")
        self._memo = Memo(lambda unit: then(self._convert(unit)))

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
        first, text = unit.startswith(_START), unit.removeprefix(_START)
        before = "" if first else _BEFORE
        if simple := self._simple(text):
            return before + "".join(simple)
        if _NEEDS_NORMALISING.search(text := before + text):
            text = self._normalizer.normalize(text)
        return " ".join(self._tokenizer.tokenize(text))

    def _simple(self, text: str) -> tuple[str, str] | None:
        """Most units are a word, alone or before a comma or the line's last full stop. They need no rules."""
        word, mark = (text[:-1], f" {text[-1]}") if text.endswith((",", ".")) else (text, "")
        abbreviated = mark == " ." and word in self._tokenizer.NONBREAKING_PREFIXES
        return (word, mark) if self._tokenizer.is_word(word) and not abbreviated else None

    def _convert(self, unit: str) -> str:
        if unit in self._symbols:
            return unit
        first = unit.startswith(_START)
        if self._truecaser and (simple := self._simple(unit.removeprefix(_START))):
            return self._truecaser.word(simple[0], first) + simple[1]
        text = self._truecaser.text(self.in_context(unit)) if self._truecaser else self.in_context(unit)
        return text if first else text.removeprefix(_BEFORE)
