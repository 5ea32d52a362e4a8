"""Translate with all that a model folder holds: its network or reranker, then documents, then the fixer."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import tee
from pathlib import Path
from typing import Any, TypeVar

from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian import Marian
from marian_wmt.translation import layers
from marian_wmt.translation.ensemble import Engine
from marian_wmt.translation.job import Hypothesis
from marian_wmt.translation.model import Model
from marian_wmt.translation.network import Network
from marian_wmt.translation.search import Search
from marian_wmt.translation.window import Progress

ModelName = Model | str | os.PathLike[str]
Result = TypeVar("Result")


class Translator:
    """A model or an ensemble, ready to translate. An ensemble has its first model's layers."""

    def __init__(
        self,
        models: ModelName | Sequence[ModelName],
        *,
        weights: Sequence[float] | None = None,
        hardware: Hardware | None = None,
        engine: Engine = "auto",
        marian: Marian | None = None,
        exact: bool = False,
        pair: tuple[str, str] | None = None,
        split: bool | None = None,
        udpipe: str | os.PathLike[str] | None = None,
        fix_numbers: bool | None = None,
        rerank: bool = True,
    ) -> None:
        """`hardware` defaults to every GPU, or else every core. `pair` is for a model that names none.

        `exact` keeps CTranslate2 from using 8-bit weights and the shortlist, so that its scores are Marian's.
        `split`, `udpipe` and `fix_numbers` take the place of what the folder says.
        Without `rerank`, a reranked folder's best single model translates alone.
        """
        names = [models] if isinstance(models, Model | str | os.PathLike) else models
        opened = [name if isinstance(name, Model) else Model.open(Path(name)) for name in names]
        options: dict[str, Any] = {"hardware": hardware, "engine": engine, "marian": marian, "exact": exact}
        self._network = cache(partial(Network, opened, weights=weights, **options))
        reranks = rerank and len(opened) == 1
        self._reranker = layers.reranker(opened[0].config.parent, options) if reranks else None
        self.engine = (self._reranker or self._network()).engine
        self.languages = next((model.languages for model in opened if model.languages), pair)
        self._max_length, folder = opened[0].max_length, opened[0].config.parent
        self._documents = layers.documents(folder, self.languages, split, Path(udpipe) if udpipe else None)
        self._fixer = layers.fixer(folder, self.languages, fix_numbers)
        if self._fixer:
            from marian_wmt.numbers.tally import Tally

            self._fixed = Tally()
        self.layer_files = [*layers.files(folder), *(self._reranker.files if self._reranker else ())]
        self.uses_context = bool(self._documents and self._documents.windows)

    @property
    def tallies(self) -> dict[str, Any]:
        """What the `documents` and `numbers` layers have counted since the model was loaded."""
        documents = {"documents": dict(self._documents.tally)} if self._documents else {}
        return documents | ({"numbers": self._fixed.as_json()} if self._fixer else {})

    def translate(
        self, lines: Iterable[str], search: Search | None = None, *, documents: Iterable[object] | None = None
    ) -> list[str]:
        """Translate each string, which is one segment even if it holds a line break.

        `documents` holds each line's id. Without it, a blank line ends a document.
        """
        return list(self.stream(lines, search, documents=documents))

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
        search = search or Search()
        decoder = self._reranker if self._reranker and not search.sampling else self._network()
        run: Callable[..., Generator[str, None, None]]
        run = partial(decoder.stream, search=search, line_buffered=line_buffered)
        if self._documents:
            limit = search.max_length or self._max_length
            run = partial(
                self._documents.stream, run, self._network().pieces, limit, documents, line_buffered
            )
        fix = partial(self._fixer.fix, tally=self._fixed) if self._fixer else None
        return _finished(lines, partial(run, progress=progress), fix)

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        search: Search | None = None,
        *,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Generator[list[Hypothesis], None, None]:
        """Yield each line's `n` best translations, or `n` samples, best first. A blank line has one.

        Lists are the network's own: each line is translated whole and without context, and none is reranked.
        """
        documents, fixer = self._documents, self._fixer

        def run(lines: Iterable[str]) -> Generator[list[Hypothesis], None, None]:
            sources = map(documents.escape, lines) if documents else lines
            return self._network().n_best(sources, n, search, progress=progress, line_buffered=line_buffered)

        def finish(line: str, found: list[Hypothesis]) -> list[Hypothesis]:
            texts = [documents.restore(entry.text, line) if documents else entry.text for entry in found]
            texts = [fixer.fix(line, text) for text in texts] if fixer else texts
            return [replace(entry, text=text) for entry, text in zip(found, texts, strict=True)]

        return _finished(lines, run, finish if documents or fixer else None)


def _finished(
    lines: Iterable[str],
    run: Callable[[Iterable[str]], Generator[Result, None, None]],
    finish: Callable[[str, Result], Result] | None,
) -> Generator[Result, None, None]:
    """Let `finish` see each result of `run` beside its source, as the user wrote it."""
    if isinstance(lines, str):
        raise TypeError("Give a list of strings, not one string.")
    if not finish:
        yield from run(lines)
        return
    sources, feed = tee(lines)
    with closing(run(feed)) as results:
        for result in results:
            yield finish(next(sources), result)
