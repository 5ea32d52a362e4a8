"""Rough profiles of languages, from the names of countries, units and the like in Unicode's CLDR.

They are too weak for one line, but tell what a few hundred words are written in.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from babel import localedata

from marian_wmt.cleaning.trigrams import Floats, Trigrams

WIDESPREAD = (
    "ar", "bg", "cs", "da", "de", "el", "en", "es", "fi", "fr", "he", "hi", "hr", "hu", "id",
    "it", "ja", "ko", "nl", "pl", "pt", "ro", "ru", "sk", "sv", "tr", "uk", "vi", "zh",
)  # fmt: skip

_TABLES = (
    "languages", "territories", "scripts", "variants", "unit_patterns", "date_fields", "currency_names",
    "meta_zones",
)  # fmt: skip
_LEAST_PROFILE, _LEAST_TEXT = 5000, 200
"""In trigrams."""
_MARGIN = 0.2


def looks_foreign(lines: Sequence[str], language: str, others: Sequence[str] = WIDESPREAD) -> bool:
    """Whether one of `others` clearly fits the text better than `language`. False if there is no telling."""
    text = Trigrams(" ".join(lines) + "\n")
    if text.sizes[0] < _LEAST_TEXT or (own := _profile(language)) is None:
        return False
    return any(text.means(other - own)[0] > _MARGIN for other in map(_profile, others) if other is not None)


@cache
def _profile(language: str) -> Floats | None:
    if not localedata.exists(language):
        return None
    data = localedata.load(language)
    words = {word for table in _TABLES for name in _names(data.get(table)) for word in name.lower().split()}
    trigrams = Trigrams(" ".join(words) + "\n")
    return trigrams.frequencies() if trigrams.sizes[0] >= _LEAST_PROFILE else None


def _names(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for inner in value.values():
            yield from _names(inner)
