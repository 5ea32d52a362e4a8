"""Moses's punctuation normaliser, tokeniser and truecaser, run once for each distinct stretch of text.

Their rules look across a space only after certain punctuation. So a line is cut into *units* at every other
space, and sacremoses gives for each unit what it would give for it inside the line.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from sacremoses import MosesPunctNormalizer, MosesTokenizer

from marian_wmt.core.memo import Memo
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
_FRAMED = re.compile(r'([("„“«]*)([\w-]+)([.,:;?!%)"“”»]*)')
_WORD = "QQ"
"""Stands for any word but an abbreviation. Most units are a word in one of a few frames of marks."""


class _Tokenizer(MosesTokenizer):  # type: ignore[misc]
    """The same rules, without making a set of a whole alphabet for each full stop."""

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._lower, self._letters = frozenset(self.IsLower), frozenset(self.IsAlpha)
        self._in_words = frozenset(self.IsAlnum + "-")
        self.NONBREAKING_PREFIXES: frozenset[str] = frozenset(self.NONBREAKING_PREFIXES)

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)

    def is_word(self, text: str) -> bool:
        """Whether no rule touches `text`. Moses spells dots with letters while it works."""
        return self._in_words.issuperset(text) and "DOTMULTI" not in text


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
        self._frames = Memo(self._by_rules)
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
        before, text = ("", unit[1:]) if unit.startswith(_START) else (_BEFORE, unit)
        framed = self._framed(text)
        return before + framed[0].replace(_WORD, framed[1]) if framed else self._by_rules(before + text)

    def _convert(self, unit: str) -> str:
        if unit in self._symbols:
            return unit
        first, truecaser = unit.startswith(_START), self._truecaser
        if truecaser and (framed := self._framed(unit.removeprefix(_START))):
            return framed[0].replace(_WORD, truecaser.word(framed[1], first))
        text = truecaser.text(self.in_context(unit)) if truecaser else self.in_context(unit)
        return text if first else text.removeprefix(_BEFORE)

    def _framed(self, text: str) -> tuple[str, str] | None:
        """The tokens of the frame and the word in it, if `text` is no more than that."""
        if not (found := _FRAMED.fullmatch(text)):
            return None
        opening, word, closing = found.groups()
        abbreviated = "." in closing and word in self._tokenizer.NONBREAKING_PREFIXES
        if abbreviated or not self._tokenizer.is_word(word):
            return None
        return self._frames[opening + _WORD + closing], word

    def _by_rules(self, text: str) -> str:
        if _NEEDS_NORMALISING.search(text):
            text = self._normalizer.normalize(text)
        return " ".join(self._tokenizer.tokenize(text))
