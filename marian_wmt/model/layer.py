"""The one protocol for everything that wraps translation: a layer wraps a translator and is one."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, tee
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from marian_wmt.engine.decoding import IdPairs
from marian_wmt.model.engines import EngineOptions
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.search import Call, Hypothesis, SourceLine

Kept = TypeVar("Kept")
HypothesisLists = Generator[list[Hypothesis], None, None]
"""For each line in turn, its translations, best first. Closing it stops the engine."""


class LineTranslator(Protocol):
    """Anything that translates a stream of lines: a network, or a layer around one."""

    uses_context: bool

    @property
    def engine(self) -> str:
        """The name of the engine that decodes. Asking for it loads the models."""

    def translate(self, lines: Iterable[SourceLine], call: Call) -> HypothesisLists:
        """Yield one list for each line, in order. It has a single entry unless `call.n_best` is set."""


def translate_texts(translator: LineTranslator, texts: Iterable[str], call: Call | None = None) -> list[str]:
    """Return the best translation of each text, without context."""
    return [found[0].text for found in translator.translate(map(SourceLine, texts), call or Call())]


@dataclass(frozen=True)
class LayerContext:
    """What a layer may know about the model that it is part of."""

    ensemble: ModelEnsemble
    """The vocabularies and the preprocessing, as `ensemble.source` and `ensemble.target`."""
    languages: tuple[str, str] | None
    """None for someone else's model, unless the user has named the pair."""
    engine_options: EngineOptions
    """For a layer that loads further models."""
    options: Mapping[str, Any]
    """The layers' own keywords, as they were given when the model was loaded."""
    score_pieces: Callable[[IdPairs], list[list[float]]]
    """Gives the network's log-probability of each piece of each target, in the order of writing."""

    @property
    def model(self) -> ModelFolder:
        """The model whose folder holds the layers' files. In an ensemble, it is the first."""
        return self.ensemble.first


class Layer:
    """The base class of layers. A layer changes what goes into the translator `inner`, or what comes out.

    A layer that treats each line by itself overrides `before`, `after` or both. Any other overrides
    `translate`, and must also yield one list for each line.
    """

    name: ClassVar[str]
    """What `model.json` and `Translator.tallies` call the layer."""
    order: ClassVar[int] = 50
    """A layer wraps those of a lower order: reranker 0, documents 20, sentences 40, numbers 100."""
    keywords: ClassVar[tuple[str, ...]] = ()
    """The keywords of its own that `load`, `translate`, `stream` and `n_best` accept."""
    uses_context = False
    """Whether a line's translation depends on the other lines of its document."""
    files: Sequence[Path] = ()
    """What it reads from outside the model's folder, so that no output overwrites it."""

    def __init__(self, inner: LineTranslator, context: LayerContext) -> None:
        self.inner, self.context = inner, context
        self.uses_context |= inner.uses_context

    @property
    def engine(self) -> str:
        """The name of the engine that decodes."""
        return self.inner.engine

    def tally(self) -> dict[str, Any] | None:
        """Return what the layer has counted since it was loaded, as JSON values, if it counts anything."""
        return None

    def before(self, source: str, call: Call) -> str:
        """Return the text that the inner translator gets in place of `source`."""
        return source

    def after(self, source: str, translation: str, call: Call) -> str:
        """Return the final text of a translation. `source` is the line as it was before `before`."""
        return translation

    def translate(self, lines: Iterable[SourceLine], call: Call) -> HypothesisLists:
        """Translate with `inner`, passing each line through `before` and each hypothesis through `after`."""
        originals, feed = tee(lines)
        prepared = (line._replace(text=self.before(line.text, call)) for line in feed)
        with closing(self.inner.translate(prepared, call)) as results:
            for hypotheses, line in zip(results, originals, strict=False):
                yield [replace(entry, text=self.after(line.text, entry.text, call)) for entry in hypotheses]

    def translate_in_parts(
        self,
        lines: Iterable[SourceLine],
        call: Call,
        expand: Callable[[SourceLine], tuple[Kept, list[SourceLine]]],
    ) -> Generator[tuple[Kept, list[list[Hypothesis]]], None, None]:
        """Give `inner` one or more parts for each line, all in one stream, and yield their lists together.

        `expand` returns a line's parts, after any value that is to come back with their lists.
        """
        plans: deque[tuple[Kept, int]] = deque()
        open_lines = open_parts = 0.0

        def parts() -> Iterator[SourceLine]:
            nonlocal open_lines, open_parts
            for plan, own in map(expand, lines):
                plans.append((plan, len(own)))
                open_lines, open_parts = open_lines + 1, open_parts + len(own)
                yield from own

        def advance(done: float) -> None:
            """Report progress in lines, of which each open part has an equal share."""
            nonlocal open_lines, open_parts
            share = done * open_lines / max(open_parts, done) if done else 0
            open_lines, open_parts = open_lines - share, open_parts - done
            if call.progress:
                call.progress(share)

        with closing(
            self.inner.translate(parts(), replace(call, progress=call.progress and advance))
        ) as results:
            for first in results:
                plan, count = plans.popleft()
                yield plan, [first, *islice(results, count - 1)]
