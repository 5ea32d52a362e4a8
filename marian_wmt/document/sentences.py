"""Split a segment into sentences by rule. A missed boundary harms less than a false one, so doubt joins."""

import re

from marian_wmt.document.abbreviations import EVERYWHERE, abbreviations

_OPENERS = "\"'`„‚,“”‘’«»([¿¡–—- "
_END = re.compile(
    r"""(?<![.!?…])(?P<mark>[.!?…।؟]++)(?P<closers>["'“”‘’«»)\]]{0,3}) """
    r"|「[^「」]*+」|『[^『』]*+』|（[^（）]*+）"  # a Japanese quotation stays whole
    r"|[。！？]++[」』）”]{0,3}"
)
_JAPANESE_END = re.compile(r"[。！？][」』）”]*$")
_QUOTATIVE = re.compile(r"って|と(?!ころ|ても|にかく|はいえ|も[かにあ]|り|くに|き)")
_PARTICLE = re.compile(r"[、。」』）のをがはにもでだやへか]|など")
_INITIAL = re.compile(r"(?:^|[.-])[^\W\d]$")
_ORDINAL = re.compile(r"\d{1,3}|\d\d?\.\d\d?|\d{1,3}\.?[-–]\d{1,3}|[IVX]+")
_TITLE = re.compile(r"[A-Z][a-z]")
_DOTTED_ORDINALS = {"cs", "da", "de", "et", "fi", "hr", "hu", "is", "lv", "nb", "no", "pl", "sk", "sl", "tr"}
_LOOK_BACK = 40


def split_sentences(text: str, language: str | None = None) -> list[str]:
    """Cut `text`, which has single spaces, after sentence-final punctuation.

    Without a language, abbreviations are known by their shape alone.
    """
    sentences, start = [], 0
    for end in _END.finditer(text):
        if _ends_spaced(text, start, end, language) if end["mark"] else _ends_unspaced(text, end):
            sentences.append(text[start : end.end()].strip())
            start = end.end()
    return [*sentences, rest] if (rest := text[start:].strip()) else sentences


def _ends_unspaced(text: str, end: re.Match[str]) -> bool:
    """What is quoted, or asked, may be only a part of its sentence."""
    if end[0][-1] == "。":
        return True
    if not _JAPANESE_END.search(end[0][-4:]) or _QUOTATIVE.match(text, end.end()):
        return False
    return end[0][-1] in "！？" or not _PARTICLE.match(text, end.end())


def _ends_spaced(text: str, start: int, end: re.Match[str], language: str | None) -> bool:
    following = text[end.end() : end.end() + 8].lstrip(_OPENERS)[:1]
    if not following.isalnum() or following.islower():
        return False
    before = text[max(start, end.start() - _LOOK_BACK) : end.start()]
    if len(before) < _LOOK_BACK and not any(map(str.isalpha, before)):  # such as the number of an item
        return False
    if end["mark"] != "." or end["closers"]:
        return True
    word = before.rpartition(" ")[2]
    if word.startswith("(") and ")" not in word:
        return False
    return not _has_own_stop(word.lstrip(_OPENERS), following, language)


def _has_own_stop(word: str, following: str, language: str | None) -> bool:
    if _INITIAL.search(word) or word in EVERYWHERE:
        return True
    if (language is None or language in _DOTTED_ORDINALS) and _ORDINAL.fullmatch(word):
        return True
    if language is None:
        return bool(_TITLE.fullmatch(word))
    known, forms = abbreviations(language), {word, word[:1].lower() + word[1:]}
    return bool(forms & known.anywhere or (following.isdigit() and forms & known.before_numbers))
