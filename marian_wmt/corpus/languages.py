"""Language codes as users and test sets spell them."""

import re

from marian_wmt.core.errors import UserError

# Older WMT files say `cz`; OPUS, mtdata and FLORES use three letters.
_SPELLINGS = {
    "ar": "ara arb", "cs": "cz ces cze", "de": "deu ger", "en": "eng", "es": "spa", "et": "est", "fi": "fin",
    "fr": "fra fre", "he": "heb", "hi": "hin", "is": "isl", "it": "ita", "ja": "jp jpn", "ko": "kor",
    "lt": "lit", "lv": "lav", "nl": "nld", "pl": "pol", "pt": "por", "ro": "ron", "ru": "rus", "tr": "tur",
    "uk": "ukr", "zh": "zho chi cmn",
}  # fmt: skip
_CODES = {spelling: code for code, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_TAG = r"[A-Za-z]{2,3}(?:_[A-Za-z0-9]+)*"


def language_of(tag: str) -> str:
    """Reduce a tag such as `zh_CN`, `JA` or `ces` to its language's usual code."""
    code = tag.strip().lower().replace("_", "-").partition("-")[0]
    return _CODES.get(code, code)


def parse_pair(text: str) -> tuple[str, str]:
    """Read the value of `--pair`."""
    match = re.fullmatch(f"({_TAG})-({_TAG})", text.strip())
    if not match:
        raise UserError(f"'{text}' is not a language pair. Write source-target, as in en-cs or en-zh_CN.")
    source, target = (tag if "_" in tag else tag.lower() for tag in match.groups())
    return source, target
