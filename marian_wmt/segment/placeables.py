"""Find what a translation takes over unchanged: tags, URLs, placeholders, emoji and foreign words.

Translators' tools call these placeables. Some are known by their shape, and the others by characters that
the model's vocabulary lacks.
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import Literal, NamedTuple

from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.segment.casing import NOUNS_CAPITALISED

Kind = Literal["text", "tag", "word", "symbol", "entity"]
"""A `word` can fill a place in its sentence, as a URL or a placeholder does. A `symbol` only decorates it."""

_ATTRIBUTE = r"""\s+[\w:.@-]+(?:\s*=\s*(?:"[^"]{0,9999}+"|'[^']{0,9999}+'|[^\s"'<>]++))?"""
TAG = (
    rf"<(?:/?(?:[A-Za-z][\w:.-]*+|\d{{1,3}})(?:{_ATTRIBUTE})*+\s*/?"
    r"|!--[^\n]{0,999}?--|\?[^<>]{0,999}\?|!\[CDATA\[[^\n]{0,999}?\]\])>"
)
ENTITY = r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][\da-fA-F]{1,6});"
_IN_URL = r"""[^\s<>"„“”«»()\[\]\u3000-\u303f\uff00-\uffef]"""
_PATH = rf"""(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\])*(?<![.,;:!?'’…])"""
_ENDINGS = (
    "com org net edu gov info io ai app dev eu at ch cz de fr jp pl ru sk ua uk "
    "csv docx exe gz html jpg js json md pdf png py sh txt xlsx xml yaml yml zip"
)
_WORDS = (
    rf"(?<![A-Za-z\d.+-])(?:[A-Za-z][A-Za-z\d+-]{{1,20}}://|(?i:www\.|mailto:|tel:(?=\S)))(?=\S){_PATH}",
    r"(?<![\w.+%-])[\w.+%-]++@[\w-]++(?:\.[\w-]++)+",
    rf"(?<![\w.-])(?:[\w-]++\.){{1,9}}(?:{_ENDINGS.replace(' ', '|')})\b(?:[/?#:](?=\w){_PATH})?",
    rf"(?<![\w.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?<!\.000)(?!\.?\d)(?:[/:](?=\w){_PATH})?",
    rf"(?<![\w/<])(?:[A-Za-z]:\\|\\\\|(?:~|\.\.?)/|/(?=[\w.-]++/\w)){_PATH}",
    r"\{\{[^{}]{0,99}\}\}|\{%[^{}]{0,99}%\}|[$%#]?\{[^{}\s]{0,60}(?:, ?[^{}\s]{1,20}){0,2}\}",
    r"\[\[[^\[\]]{1,60}\]\]|\[[A-Z\d_]{1,40}\]|`[^`\s][^`]{0,99}(?<! )`(?!`)",
    r"%[A-Za-z_]\w{1,40}%|\$[A-Za-z_]\w*+\$?|(?<![\w&])[@#][^\W\d]\w*+",
    r"(?<!\d)%(?:\d\$|\(\w+\))?[-+#0]?\d{0,2}(?:\.\d)?(?:l{0,2}[sdifuxXgecr]\b|@)|(?<![\d%])%\d\b",
    r"(?<!\w)[^\W_]*+_\w++",
)
_PICTURE = r"[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]"
_SYMBOLS = (
    rf"(?:{_PICTURE}|[^\s](?=[\ufe0f\u20e3]))(?:{_PICTURE}|[\u200d\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f])*",
    r"(?<!\S)(?:[:;]-?[()DP]+|<3|:[a-z\d_+-]{2,30}:)(?!\w)",
    r"\\[nrt]",
)
_TRIGGER = re.compile(r"[<&{%@#$\\_/\[`\u20e3-\u2bff\ufe0f\U0001f000-\U0001faff]|\w\.\w|[:;]\S")
"""Text without this has no placeable of a known shape. It spares plain text the full search."""

_PLAIN_PUNCTUATION = dict.fromkeys("„“”«»", '"') | dict.fromkeys("‚‘’´", "'") | dict.fromkeys("‐‑‒–—−", "-")
_PLAIN_PUNCTUATION["…"] = "..."
_TECHNICAL_PUNCTUATION = "/\\@_#&*§%[]{}•¶†‰"
_LEAST_SCRIPT_SHARE = 0.005
"""A script is the model's own if this share of the pieces of several letters is written in it."""


class Part(NamedTuple):
    """A stretch of a sentence: text to translate, or a placeable."""

    kind: Kind
    text: str


def split_by_shape(text: str, tags: bool = True, copies: bool = True) -> list[Part]:
    """Cut text at its tags and entities, and at the other placeables that any model has to copy."""
    if not (tags or copies) or not _TRIGGER.search(text):
        return [Part("text", text)]
    parts, start = [], 0
    for found in _shapes(tags, copies).finditer(text):
        parts += [Part("text", text[start : found.start()]), Part(found.lastgroup, found[0])]  # type: ignore[arg-type]
        start = found.end()
    return [part for part in (*parts, Part("text", text[start:])) if part.text]


@cache
def _shapes(tags: bool, copies: bool) -> re.Pattern[str]:
    kinds = {"tag": TAG, "entity": ENTITY} if tags else {}
    if copies:
        kinds |= {"symbol": "|".join(_SYMBOLS), "word": "|".join(_WORDS)}
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))


def has_letters(text: str) -> bool:
    """Tell whether there is anything in `text` to translate."""
    return any(map(str.isalpha, text))


class Alphabet:
    """The characters that a model can read and write, as its vocabularies tell."""

    def __init__(self, ensemble: ModelEnsemble) -> None:
        self._source = ensemble.source
        self._pieces = (
            ensemble.source.text_pieces(),
            ensemble.target.text_pieces(ensemble.first.target_pieces),
        )
        self._read, self._written = (set("".join(pieces)) | {" "} for pieces in self._pieces)
        self._harmless = self._read & self._written
        self._capitalises_nouns = (ensemble.languages or [None])[0] in NOUNS_CAPITALISED

    def refined(
        self, parts: Iterable[Part], copies: bool, names: bool, terms: Sequence[str]
    ) -> Iterator[Part]:
        """Decode the entities among `parts`, and take out what the model would lose. `terms` stay text.

        `names` says whether a capital within the sentence marks a name, as it does not in title case.
        """
        unknown = _PLAIN_PUNCTUATION.keys() - self._read - set("".join(terms)) if copies else ()
        plain = {ord(mark): _PLAIN_PUNCTUATION[mark] for mark in unknown}
        for is_text, run in groupby(map(self._unescaped, parts), lambda part: part.kind == "text"):
            text = (
                unicodedata.normalize("NFC", "".join(part.text for part in run)).translate(plain)
                if is_text
                else ""
            )
            for part in (self._split(text, names) if copies else [Part("text", text)]) if is_text else run:
                in_term = part.kind in ("word", "symbol") and any(part.text in term for term in terms)
                yield Part("text", part.text) if in_term else part

    def _split(self, text: str, names: bool) -> Iterator[Part]:
        """Cut text at the words and symbols that the model would lose."""
        for index, chunk in enumerate(re.split(r"(\s+)", text)):
            if self._harmless.issuperset(chunk) or chunk.isspace():
                yield Part("text", chunk)
            elif any(map(self._is_lost_symbol, chunk)) and not re.search(r"[^\W\d]{3}", chunk):
                core = chunk.rstrip(".,;:!?")  # a formula or a measure, such as 20°C or km/h
                yield Part("word" if any(map(str.isalnum, core)) else "symbol", core)
                yield Part("text", chunk[len(core) :])
            else:
                yield from self._split_chunk(chunk, names and index > 0)

    def reads(self, text: str) -> bool:
        """Tell quickly whether `refined` would take nothing out of `text`. False means that it might."""
        if self._harmless.issuperset(text):
            return True
        rest = set(text) - self._harmless
        if not rest <= self._read or any(map(self._is_lost_symbol, rest)):
            return False
        if max(rest) > "\u024f" and self._is_foreign("".join(rest)):
            return False
        return not any(map(self._is_lost_name, (word for word in text.split()[1:] if word[0].isupper())))

    def _unescaped(self, part: Part) -> Part:
        """Turn an entity into its character, unless that is markup or the model has learnt entities."""
        if part.kind != "entity":
            return part
        if self._knows_entities:
            return Part("text", part.text)
        character = html.unescape(part.text)
        is_text = len(character) == 1 and (character.isalpha() or character in "\"'\xa0\xad")
        return Part("text", character.strip("\xad")) if is_text else Part("symbol", part.text)

    def _split_chunk(self, chunk: str, may_be_name: bool) -> Iterator[Part]:
        """Take apart what stands between two spaces. In Chinese or Japanese, that is a whole clause."""
        for run in re.findall(r"(?:[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u052f\u1e00-\u1fff])+|.", chunk):
            if self._is_foreign(run) or (may_be_name and self._is_lost_name(run)):
                yield Part("word", run)
            else:
                yield Part("symbol" if self._is_lost_symbol(run[0]) else "text", run)

    def _is_lost_symbol(self, character: str) -> bool:
        if character in self._harmless or character in _PLAIN_PUNCTUATION:
            return False
        category = unicodedata.category(character)
        is_symbol = (
            category[0] == "S" or category in ("No", "Nl", "Co") or character in _TECHNICAL_PUNCTUATION
        )
        return is_symbol and character != "\N{REPLACEMENT CHARACTER}"

    def _is_foreign(self, word: str) -> bool:
        """Tell whether a word is in another script than the source's, or has a letter of another alphabet."""
        letters = [letter for letter in word if unicodedata.category(letter)[0] in "LM"]
        if {*map(_script, letters)} - self._scripts[0] - {"COMBINING", "MODIFIER"}:
            return True
        if word.islower() and "<0x00>" in self._source.tokens:  # the alphabet's rarest letters may be bytes
            return False
        forms = ({letter.lower()[0], letter.upper()[0]} for letter in letters)
        return any(len(both) == 2 and self._read.isdisjoint(both) for both in forms)  # a rare kanji is not

    def _is_lost_name(self, word: str) -> bool:
        """Tell whether a word is a rare name with a letter that the target side of the training lacked."""
        if not word[0].isupper() or word.isupper() or self._capitalises_nouns:
            return False
        lost = [letter for letter in word.lower() if letter.isalpha() and letter not in self._written]
        if not lost or _script(lost[0]) not in self._scripts[1]:
            return False
        return min(map(len, self._source.encode([word, word.lower()]))) > 3

    @cached_property
    def _scripts(self) -> list[set[str]]:
        """The scripts of the source and of the target."""
        sides = []
        for pieces in self._pieces:
            last_letters = Counter(piece[-1] for piece in pieces if len(piece) > 1 and piece[-1].isalpha())
            counts = Counter[str]()
            for letter, count in (last_letters or Counter(filter(str.isalpha, "".join(pieces)))).items():
                counts[_script(letter)] += count
            sides.append({name for name in counts if counts[name] >= _LEAST_SCRIPT_SHARE * counts.total()})
        return sides

    @cached_property
    def _knows_entities(self) -> bool:
        """Whether the model was trained on text as Moses escapes it."""
        return "&" in self._read and not {"apos", "&apos;", "&apos;s"}.isdisjoint(self._pieces[0])


@cache
def _script(letter: str) -> str:
    """Give the first word of a letter's Unicode name. Chinese characters and kana count as one script."""
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "CJK").split()[0]
    return "CJK" if name.startswith(("HIRAGANA", "KATAKANA", "IDEOGRAPHIC")) else name
