"""Decide which rows are in the wrong language."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from marian_wmt.cleaning.fasttext_model import load_model
from marian_wmt.cleaning.lines import Lines
from marian_wmt.cleaning.rules import LanguageId
from marian_wmt.cleaning.trigrams import Flags
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.rows import Row

_STRICT = 0.75
_CONFIDENT, _FAR_BEHIND = 0.5, 0.05


class Identifier(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def unknown(self) -> Sequence[str]:
        """The languages that it cannot check."""

    def judge(self, sides: Sequence[Lines]) -> tuple[Flags, Flags]:
        """Which rows have their sides swapped, and which have any side in a wrong language."""


def choose_identifier(
    tags: Sequence[str], rule: LanguageId, model: Path | None, sample: Callable[[], Iterable[Row]]
) -> Identifier | None:
    """`sample` is called only if there is no `model`."""
    if rule == "off":
        return None
    languages = [language_of(tag) for tag in tags]
    if model:
        return _FastText(languages, rule == "strict", model)
    from marian_wmt.cleaning.own_sides import OwnSides

    return OwnSides(languages, list(sample()))


class _FastText:
    def __init__(self, languages: Sequence[str], strict: bool, path: Path) -> None:
        self._languages, self._strict, self._model = languages, strict, load_model(path)
        self.name = path.name
        self.unknown = [language for language in languages if language not in self._model.languages]

    def judge(self, sides: Sequence[Lines]) -> tuple[Flags, Flags]:
        wrong = np.zeros(len(sides[0].words), bool)
        crossed = np.full(len(wrong), len(set(self._languages)) == 2)
        for side, language, other in zip(sides, self._languages, self._languages[::-1], strict=True):
            expected, best_language, best = self._model.predict(
                side.unchanged if self._strict else side.text.lower(), language
            )
            if other not in self.unknown:
                crossed &= best_language == other
            if language in self.unknown:
                continue
            if self._strict:
                wrong |= expected <= _STRICT
            else:
                wrong |= (best > _CONFIDENT) & (expected < _FAR_BEHIND * best) & (side.letters > 0)
        return wrong & crossed, wrong
