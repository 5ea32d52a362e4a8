"""Cut a line that is too long for a model into parts."""

import re
from collections.abc import Callable, Iterator, Sequence

from marian_wmt.engine.decoding import Ids
from marian_wmt.preprocessing.subwords import tidy

_WEAKER_BREAKS = [re.compile(pattern) for pattern in (r"[.;:] |[。！？；：]| [–—-] ", r", |[，、]", " ")]

Encode = Callable[[Sequence[str]], list[Ids]]


def split(line: str, limit: int, encode: Encode) -> list[Ids]:
    """Encode `line` sentence by sentence, halving any that is still longer than `limit` pieces."""
    from marian_wmt.document.sentences import split_sentences

    return list(_fitting(split_sentences(tidy(line)), limit, encode))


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
