"""The lines of a dev set that choose among models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from marian_wmt.core.hardware import Hardware
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.comparison import by_origin


@dataclass(frozen=True)
class DevSet:
    """Only text that was written in the source language counts, if any is known to be."""

    sources: Sequence[str]
    references: Sequence[str]
    origins: Sequence[str] | None
    pair: tuple[str, str]

    @cached_property
    def _counted(self) -> Sequence[int]:
        return by_origin(self.origins or (), self.pair[0]).get("original") or range(len(self.sources))

    def _of(self, lines: Sequence[str]) -> list[str]:
        return [lines[number] for number in self._counted]

    def __str__(self) -> str:
        count = len(self._counted)
        return "dev" if count == len(self.sources) else f"the {count:,} original lines of dev"

    def bleu(self, translations: Sequence[str]) -> float:
        """Score a translation of the whole set."""
        return self._bleu(self._of(translations))

    def bleu_of(self, model: Path, hardware: Hardware) -> float:
        """Score a short-lived model folder."""
        from marian_wmt.translation.model import Model
        from marian_wmt.translation.translator import Translator

        translator = Translator(replace(Model.open(model), cached=False), hardware=hardware)
        return self._bleu(translator.translate(self._of(self.sources)))

    def _bleu(self, translations: Sequence[str]) -> float:
        metric = Bleu(self.pair[1])
        references = [self._of(self.references)]
        return float(
            metric.score(metric.statistics(translations, range(len(translations)), references).sum(0))
        )
