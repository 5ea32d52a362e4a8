"""Cut a line that is too long for a model into parts, and join their translations."""

import re
from collections.abc import Callable, Iterator, Sequence

from marian_wmt.engine.decoding import Ids
from marian_wmt.preprocessing.subwords import tidy

_CLOSERS = "\"'“”‘’«»)\\]」』）"
_SENTENCE_END = re.compile(rf"[.!?…।؟][{_CLOSERS}]{{0,3}} |[。！？][。！？{_CLOSERS}]{{0,3}}")
_ABBREVIATION = re.compile(r"\b(?:\w|[A-Z][a-z]|Mrs|Prof|\d\d)$")
_WEAKER_BREAKS = [re.compile(pattern) for pattern in (r"[.;:] |[；：]| [–—-] ", r", |[，、]", " ")]
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")

Encode = Callable[[Sequence[str]], list[Ids]]


def split(line: str, limit: int, encode: Encode) -> list[Ids]:
    """Encode `line` sentence by sentence, halving any that is still longer than `limit` pieces."""
    return list(_fitting(list(_sentences(tidy(line))), limit, encode))


def _sentences(text: str) -> Iterator[str]:
    start = 0
    for end in _SENTENCE_END.finditer(text):
        abbreviated = end[0] == ". " and _ABBREVIATION.search(text, max(end.start() - 5, 0), end.start())
        if not abbreviated and not text[end.end() : end.end() + 1].islower():
            yield text[start : end.end()]
            start = end.end()
    yield text[start:]


def _fitting(texts: Sequence[str], limit: int, encode: Encode) -> Iterator[Ids]:
    for text, ids in zip(texts, encode(texts), strict=True):
        if len(ids) > limit and len(text) > 1:
            cut = _middle(text)
            yield from _fitting([text[:cut], text[cut:]], limit, encode)
        elif ids:
            yield ids


def _middle(text: str) -> int:
    """The strongest kind of break in the middle half of `text`, and of those the most central."""
    centre, margin = len(text) // 2, min(len(text) // 4, 1000)
    for pattern in _WEAKER_BREAKS:
        if cuts := [found.end() for found in pattern.finditer(text, centre - margin, centre + margin)]:
            return min(cuts, key=lambda cut: abs(cut - centre))
    return centre


def join(parts: Sequence[str]) -> str:
    """Put a space between translated parts, except within a script that is written without spaces."""
    if len(parts) == 1:
        return parts[0]
    joined: list[str] = []
    for part in filter(None, parts):
        if joined and not (_UNSPACED.match(joined[-1][-1]) and _UNSPACED.match(part)):
            joined.append(" ")
        joined.append(part)
    return "".join(joined)
