"""The mark between the sentences of a sequence, and how text that holds it stays text."""

from collections.abc import Iterable
from itertools import count

SEPARATOR = "¬"
_FIRST_STAND_IN = ord("⌐")


def separated(sentences: Iterable[str]) -> str:
    """One sequence of `sentences`."""
    return f" {SEPARATOR} ".join(map(escape, sentences))


def continuing(sentence: str) -> str:
    """What `sentence` adds to a sequence."""
    return f" {SEPARATOR} {escape(sentence)}"


def escape(sentence: str) -> str:
    return sentence.replace(SEPARATOR, _stand_in(sentence)) if SEPARATOR in sentence else sentence


def restore(translation: str, source: str) -> str:
    """Drop the separators that a model wrote within one sentence, and undo `escape`."""
    text = " ".join(translation.replace(SEPARATOR, " ").split())
    return text.replace(_stand_in(source), SEPARATOR) if SEPARATOR in source else text


def _stand_in(sentence: str) -> str:
    """A single character, which a model copies more surely than an entity, and one that is not in use."""
    return next(mark for mark in map(chr, count(_FIRST_STAND_IN)) if mark not in sentence)
