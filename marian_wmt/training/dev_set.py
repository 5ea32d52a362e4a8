"""The lines of a dev set that choose among models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.languages import language_of
from marian_wmt.scoring.bleu import Bleu


@dataclass(frozen=True)
class DevSet:
    """Only text that was written in the source language counts, if any is known to be."""

    sources: Sequence[str]
    references: Sequence[str]
    origins: Sequence[str] | None
    pair: tuple[str, str]

    @property
    def _counted(self) -> list[bool]:
        original = [language_of(origin) == language_of(self.pair[0]) for origin in self.origins or ()]
        return original if any(original) else [True] * len(self.sources)

    def __str__(self) -> str:
        counted = self._counted
        return "dev" if all(counted) else f"the {sum(counted):,} original lines of dev"

    def bleu(self, translations: Sequence[str]) -> float:
        """Score a translation of the whole set."""
        return self._bleu(list(compress(translations, self._counted)))

    def bleu_of(self, model: Path, hardware: Hardware) -> float:
        """Score a short-lived model folder."""
        from marian_wmt.translation.model import Model
        from marian_wmt.translation.translator import Translator

        translator = Translator(replace(Model.open(model), cached=False), hardware=hardware)
        return self._bleu(translator.translate(compress(self.sources, self._counted)))

    def _bleu(self, translations: Sequence[str]) -> float:
        metric = Bleu(self.pair[1])
        references = [list(compress(self.references, self._counted))]
        return float(
            metric.score(metric.statistics(translations, range(len(translations)), references).sum(0))
        )
