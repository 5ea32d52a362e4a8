"""Repair text that was decoded with the wrong character set (mojibake), or that holds HTML entities.

ftfy repairs UTF-8 that was read as a single-byte code page (`plÃ¡Å¾i`). It is slow, so compiled code first
picks the few lines that may need it. One code page that was read as another (`Vèera veèer`) leaves no such
pattern, so there a model of the corpus's spelling decides.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from marian_wmt.cleaning.letter_model import LetterModel, cldr_words
from marian_wmt.cleaning.lines import CodePoints, code_points, decode_line
from marian_wmt.cleaning.rules import FILTERS, REPAIRS
from marian_wmt.core.kernels import kernel
from marian_wmt.corpus.languages import script_letters, script_of

Codes = NDArray[np.uint8]

_UTF8_READ_AS = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "iso8859_2", "mac_roman")
_LEGACY_PAGES = ("cp1250", "iso8859_2", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874")
"""The code pages that may have been read as Windows-1252 or Latin-1."""
_TWIN_PAGES = ("cp1250", "iso8859_2")
"""These differ in a few letters, and are also read as each other: Czech `už` then becomes `uľ`."""

# A character's properties. The first three bytes have a bit for each of `_UTF8_READ_AS`, which is set if the
# character's byte there is a continuation byte of UTF-8, leads two bytes, or leads more.
_LEADS_TWO, _LEADS_MORE = 8, 16
_TELLTALE, _LEGACY_SUSPECT, _NOT_LEGACY = 1 << 24, 1 << 25, 1 << 26
_MAY_BE_UTF8, _MAY_BE_LEGACY, _MAY_HAVE_ENTITY, _MAY_LACK_LETTERS = 1, 2, 4, 8

_BEYOND_REPAIR = re.compile("\ufffd|â€(?![^\0-\x7f])")
"""Characters have been lost here."""
_DOS_MOJIBAKE = re.compile("[A-Za-z][├─┼][^\0-\x7f\u2000-\u257f]")
"""UTF-8 that was read as a DOS code page has box-drawing characters within its words."""
_SPACED_ENTITY = re.compile(r"& ?(?:quot|apos|amp|lt|gt|nbsp|# ?\d+) ?;")
"""A tokeniser may have put spaces into an entity, as in `& quot ;`."""
_IMPLAUSIBLE = re.compile("[\ufffd\x80-\x9f]|[A-Za-z][\u0370-\u052f]|[\u0370-\u052f][a-z]")
"""A right code page gives no unassigned byte, and no Greek or Cyrillic letter within a Latin word."""
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_CONTROL = re.compile(r"[\0-\x1f]")
_WORD = re.compile(r"[^\s\d!-/:-@\[-`{-~]{3,}")

_FOREIGN_LETTER, _ODD_LETTER, _LOANWORD = -2.8, -2.5, -4.0
"""The log probability of a foreign word: for each letter, more for one that the language lacks, and more for
being in lower case, as foreign names are not."""
_CONVINCING, _CONVINCING_IF_COMMON = 4.0, -3.0
"""The evidence in nats that a line needs: usually, and where many lines of the corpus are suspect."""


@cache
def _characters(page: str) -> str:
    """Give the characters of the bytes from 128 up. A byte that the page lacks is read as in Latin-1."""
    return "".join(bytes([byte]).decode(page, "ignore") or chr(byte) for byte in range(128, 256))


_WESTERN = _characters("cp1252") + _characters("latin_1")
_AS_LATIN_1 = str.maketrans(_characters("cp1252"), _characters("latin_1"))
_CONTROLS_AS_WINDOWS = str.maketrans(_characters("latin_1"), _characters("cp1252").replace("…", "\x85"))
"""Windows-1252 has quotes and dashes where Latin-1 has controls. One of those is a line break, and stays."""


class LegacyRepair:
    """Recodes the lines of a language whose own code page was read as another.

    A word such as `crème` or `Ampère` looks like that too, so a line changes only if its recoded words are
    spelt like the language. `sample` gives lines of the corpus, and is called only if a line is in doubt.
    """

    def __init__(self, code: str, sample: Callable[[], list[bytes]]) -> None:
        self._code, self._sample = code, sample
        counts = Counter(b"".join(cldr_words(code)).decode())
        self._letters = {letter for letter, count in counts.items() if count > 1 and letter > "\x7f"}
        self._letters &= set(script_letters(script_of(code) or "Latn"))
        usual = {letter for letter in self._letters if counts[letter] > counts.total() / 1000}
        needed = usual.difference(_WESTERN)
        self._pages = [
            page for page in _LEGACY_PAGES if len(needed.intersection(_characters(page))) > len(needed) / 3
        ]
        twins = [*map(_characters, _TWIN_PAGES)] if {*_TWIN_PAGES} <= {*self._pages} else []
        self._twin_tables = [str.maketrans(*pages) for pages in permutations(twins, 2)]
        self.alphabet = _WESTERN + "".join(twins)
        """The characters beyond ASCII that a misread line can hold."""
        misreadings = [(_WESTERN, 2 * _characters(page)) for page in self._pages] + [*permutations(twins, 2)]
        self.suspects = {
            wrong
            for pages in misreadings
            for wrong, right in zip(*pages, strict=True)
            if right.lower() in self._letters and wrong != right and wrong.lower() not in usual
        }
        """The characters that the language does not use, but that its letters turn into."""

    def repair(self, text: str, other_side: str = "") -> str:
        """Recode `text` if that is clearly right. Words that the other side has too are no evidence."""
        if not (recoded := self._recoded(text)):
            return text
        spelling, convincing = self._spelling
        as_foreign, words = [], []
        for word in _WORD.finditer(text):
            odd_letters = sum(letter in self.suspects for letter in word[0])
            if odd_letters and word[0] not in other_side:
                is_name = word.start() > 0 and word[0].istitle()
                length = len(word[0]) + 1
                as_foreign.append(
                    _FOREIGN_LETTER * length + _ODD_LETTER * odd_letters + _LOANWORD * (not is_name)
                )
                words.append(recoded[word.start() : word.end()].encode())
        evidence = np.maximum(spelling.log_probabilities(words) - as_foreign, -_CONVINCING).sum()
        return recoded if evidence > convincing else text

    def _recoded(self, text: str) -> str | None:
        """Read `text` in the page that gives the most letters of the language, if it can be meant so."""
        if self.suspects.isdisjoint(text):
            return None
        try:
            data = text.translate(_AS_LATIN_1).encode("latin_1")
        except UnicodeEncodeError:
            readings = self._twin_readings(text)
        else:
            is_utf8 = decode_line(data) is not None  # that is for ftfy to repair
            readings = [] if is_utf8 else [data.decode(page, "replace") for page in self._pages]
        best = max(readings, key=lambda text: len(self._letters.intersection(text.lower())), default=text)
        return None if best == text or _IMPLAUSIBLE.search(best) else best

    def _twin_readings(self, text: str) -> list[str]:
        """Read `text` in the twin of its page, unless it has a letter that such a misreading never gives."""
        beyond_ascii = {ord(character) for character in text if character > "\x7f"}
        readings = [text.translate(table) for table in self._twin_tables if beyond_ascii <= table.keys()]
        return [reading for reading in readings if self._gains_only_letters(text, reading)]

    def _gains_only_letters(self, text: str, reading: str) -> bool:
        """Tell whether each change gives a letter of the language, and no capital after a small letter."""
        changes = (at for at, old in enumerate(text) if old != reading[at] and old > "\x9f")  # not controls
        return all(
            reading[at].lower() in self._letters
            and not (reading[at].isupper() and text[at - 1 : at].islower())
            for at in changes
        )

    @cached_property
    def _spelling(self) -> tuple[LetterModel, float]:
        """Learn the language's spelling, and choose how much evidence a line needs."""
        lines, suspects = [], []
        for line in self._sample():
            if recoded := self._recoded(line.decode(errors="replace")):
                suspects.append(recoded.encode())
            else:
                lines.append(line)
        if len(suspects) >= 10 + len(lines) / 20:
            return LetterModel(cldr_words(self._code) + lines + suspects), _CONVINCING_IF_COMMON
        return LetterModel(cldr_words(self._code) + lines), _CONVINCING


class TextRepair:
    """Repairs the mojibake and the HTML entities on one side of a corpus, whose language is `code`."""

    def __init__(self, code: str, sample: Callable[[], list[bytes]]) -> None:
        self._legacy = LegacyRepair(code, sample)
        self._properties = table = np.full(0x10000, _NOT_LEGACY, np.uint32)
        table[code_points(self._legacy.alphabet)] = 0
        table[0x80:0xA0] = 0xFF | _TELLTALE
        for number, page in enumerate(_UTF8_READ_AS):
            points = code_points(_characters(page))
            table[points[:0x40]] |= 1 << number
            table[points[0x42:0x60]] |= 1 << number + _LEADS_TWO
            table[points[0x60:0x75]] |= 1 << number + _LEADS_MORE
        table[code_points("ÃÂ\ufffd")] |= _TELLTALE  # the byte after these is often lost, or made a space
        table[code_points("├┼─")] |= _TELLTALE
        table[code_points("".join(self._legacy.suspects))] |= _LEGACY_SUSPECT

    def repair(self, lines: list[bytes], other_side: Sequence[bytes] = ()) -> Codes:
        """Repair `lines` in place, and give each its `REPAIRS` bits, or else the code of the filter."""
        codes = np.zeros(len(lines), np.uint8)
        _suspect(np.frombuffer(b"\n".join([*lines, b"\0\0"]), np.uint8), self._properties, codes)
        for row in np.flatnonzero(codes).tolist():
            suspicion, codes[row] = int(codes[row]), 0
            if original := decode_line(lines[row]):
                other = other_side[row].decode(errors="replace") if other_side else ""
                text, codes[row] = self._repaired(original, suspicion, other)
                lines[row] = text.encode()
        return codes

    def _repaired(self, original: str, suspicion: int, other_side: str) -> tuple[str, int]:
        """Try the repairs that `suspicion` calls for. Return the text and its code."""
        text, code = original, 0
        if suspicion & _MAY_HAVE_ENTITY and (text := _unescaped(text)) != original:
            suspicion, code = suspicion | _MAY_BE_UTF8, REPAIRS["entities"]
        unescaped = text
        if suspicion & _MAY_BE_LEGACY:
            text = self._legacy.repair(text, other_side)
        if _BEYOND_REPAIR.search(text) or (suspicion & _MAY_LACK_LETTERS and _lacks_letters(text)):
            return original, FILTERS["mojibake"]
        if suspicion & _MAY_BE_UTF8 and text == unescaped and not text.isascii():
            import ftfy

            text = ftfy.fix_encoding(text, fix_c1_controls=False)
            if "\ufffd" in text or _DOS_MOJIBAKE.search(text):
                return original, FILTERS["mojibake"]
            if max(text) <= "\xff":
                text = text.translate(_CONTROLS_AS_WINDOWS)
        return text, code if text == unescaped else code | REPAIRS["mojibake"]


def _lacks_letters(text: str) -> bool:
    """Tell whether an encoder wrote `?` for letters that it lacked, as in `?lu?ou?ký`. A URL is no word."""
    words = [word for word in text.split() if "=" not in word and "/" not in word]
    inside_words = len(re.findall(r"(?<![\W\d])\?+[a-z]|(?<!\S)\?[a-z]{2}", " ".join(words)))
    return inside_words >= 2 or text.count("?") > max(8, len(text) / 2)


def _unescaped(text: str) -> str:
    """Decode entities that end in a semicolon, also if escaped twice. In a line with tags they are markup."""
    from ftfy.fixes import unescape_html

    if _TAG.search(text):
        return text
    for _ in range(3):
        text = _SPACED_ENTITY.sub(lambda entity: entity[0].replace(" ", ""), text)
        text = re.sub(r"&#?\w+;", lambda entity: _CONTROL.sub(" ", unescape_html(entity[0])), text)
    return text


@kernel()
def _suspect(data: Codes, properties: CodePoints, suspicions: Codes) -> None:
    """Flag the lines of UTF-8 `data` that may need each repair. Two spare bytes follow the last line."""
    line = needs_one = needs_two = sequences = beyond_ascii = seen = 0
    ampersand = -100
    for place in range(len(data) - 2):
        byte = int(data[place])
        if byte < 0x80:
            needs_one = needs_two = 0
            if byte == 38:
                ampersand = place
            elif byte == 59 and place - ampersand < 32:
                suspicions[line] |= _MAY_HAVE_ENTITY
            elif byte == 63 and (data[place + 1] == 63 or 97 <= data[place + 1] <= 122):  # `??` or `?a`
                suspicions[line] |= _MAY_LACK_LETTERS
            elif byte == 10:
                if seen & _TELLTALE or 4 * sequences >= beyond_ascii > 0:
                    suspicions[line] |= _MAY_BE_UTF8
                if seen & _LEGACY_SUSPECT and not seen & _NOT_LEGACY:
                    suspicions[line] |= _MAY_BE_LEGACY
                line, sequences, beyond_ascii, seen, ampersand = line + 1, 0, 0, 0, -100
        elif byte >= 0xC0:
            point = (byte & 0x1F) << 6 | data[place + 1] & 0x3F
            if byte >= 0xE0:
                point = point << 6 | data[place + 2] & 0x3F if byte < 0xF0 else 0xFFFF
            own = int(properties[point])
            complete = needs_one & own
            if complete & 1 or (needs_two & 1 and point == 0x20AC):  # in Windows-1252, even `â€` is suspect
                seen |= _TELLTALE
            seen |= own
            sequences, beyond_ascii = sequences + (complete != 0), beyond_ascii + 1
            needs_one, needs_two = (needs_two & own | own >> _LEADS_TWO) & 0xFF, own >> _LEADS_MORE & 0xFF
