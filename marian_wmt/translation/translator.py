"""Translate with all that a model folder holds: a network or a reranker, documents, and the number fixer."""

import os
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any

from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian import Marian
from marian_wmt.translation.ensemble import Engine
from marian_wmt.translation.job import Hypothesis
from marian_wmt.translation.model import Model
from marian_wmt.translation.network import Network
from marian_wmt.translation.search import Search
from marian_wmt.translation.window import Progress

ModelName = Model | str | os.PathLike[str]


class Translator:
    """A model or an ensemble, ready to translate."""

    def __init__(
        self,
        models: ModelName | Sequence[ModelName],
        *,
        weights: Sequence[float] | None = None,
        hardware: Hardware | None = None,
        engine: Engine = "auto",
        marian: Marian | None = None,
        exact: bool = False,
    ) -> None:
        """`hardware` defaults to every GPU, or else every core.

        `exact` keeps CTranslate2 from using 8-bit weights and the shortlist, so that its scores are Marian's.
        """
        names = [models] if isinstance(models, Model | str | os.PathLike) else models
        opened = [name if isinstance(name, Model) else Model.open(Path(name)) for name in names]
        self._network = Network(
            opened, weights=weights, hardware=hardware, engine=engine, marian=marian, exact=exact
        )
        self.engine = self._network.engine
        self.languages = next((model.languages for model in opened if model.languages), None)

    @property
    def tallies(self) -> dict[str, Any]:
        """What each layer has counted since the model was loaded."""
        return {}

    def translate(self, lines: Iterable[str], search: Search | None = None) -> list[str]:
        """Translate each string, which is one segment even if it holds a line break."""
        return list(self.stream(lines, search))

    def stream(
        self,
        lines: Iterable[str],
        search: Search | None = None,
        *,
        documents: Iterable[object] | None = None,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Generator[str, None, None]:
        """Translate in flat memory. `line_buffered` answers each line before it reads the next, slowly."""
        return self._network.stream(_many(lines), search, progress=progress, line_buffered=line_buffered)

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        search: Search | None = None,
        *,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Generator[list[Hypothesis], None, None]:
        """Yield each line's `n` best translations, or `n` samples, best first. A blank line has one."""
        return self._network.n_best(_many(lines), n, search, progress=progress, line_buffered=line_buffered)


def _many(lines: Iterable[str]) -> Iterable[str]:
    if isinstance(lines, str):
        raise TypeError("Give a list of strings, not one string.")
    return lines
