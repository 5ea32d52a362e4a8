"""Translate a stream of lines: one line out for each line in, whatever it holds."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.decoding import Ids, Output, Request, Submit
from marian_wmt.engine.marian import Marian
from marian_wmt.translation.batching import WINDOW_LINES, batches, windows
from marian_wmt.translation.ensemble import Engine, Ensemble
from marian_wmt.translation.model import Model
from marian_wmt.translation.search import Search
from marian_wmt.translation.splitting import join, split

ModelName = Model | str | os.PathLike[str]
Progress = Callable[[float], None]
"""Told how many more lines are done, as each batch ends."""

Parts = list[list[Output]]
"""For each part of a line, its outputs. A blank line has no parts."""


@dataclass(frozen=True)
class Hypothesis:
    """One entry of an n-best list."""

    text: str
    score: float
    """The weighted log-probability, normalised by length."""
    log_probabilities: tuple[float, ...]
    """Each model's own, neither weighted nor normalised."""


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
        quantize: bool = True,
    ) -> None:
        """`hardware` defaults to every GPU, or else every core. `quantize` makes CTranslate2 use 8 bits."""
        names = [models] if isinstance(models, Model | str | os.PathLike) else models
        opened = [name if isinstance(name, Model) else Model.open(Path(name)) for name in names]
        self._ensemble = Ensemble(opened, weights)
        self._decoder = self._ensemble.decoder(engine, hardware or Hardware.visible(), marian, quantize)
        self.engine = self._decoder.name
        self.languages = self._ensemble.languages

    def translate(self, lines: Iterable[str], search: Search | None = None) -> list[str]:
        """Translate each string, which is one segment even if it holds a line break."""
        return list(self.stream(lines, search))

    def stream(
        self,
        lines: Iterable[str],
        search: Search | None = None,
        *,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Iterator[str]:
        """Translate in flat memory. `line_buffered` answers each line before it reads the next, slowly."""
        decode = self._ensemble.target.decode
        job = _Job(self._ensemble, search or Search(), None, 1 if line_buffered else self._decoder.batch_size)
        for parts in self._run(job, lines, progress, line_buffered):
            yield join([decode(job.without_tags(outputs[0])) for outputs in parts])

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        search: Search | None = None,
        *,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Iterator[list[Hypothesis]]:
        """Yield each line's `n` best translations, or `n` samples, best first. A blank line has one."""
        job = _Job(self._ensemble, search or Search(), n, 1 if line_buffered else self._decoder.batch_size)
        for parts in self._run(job, lines, progress, line_buffered):
            ranks = zip(*parts, strict=False) if parts else [()]
            yield sorted(map(job.hypothesis, ranks), key=lambda hypothesis: -hypothesis.score)[:n]

    def _run(
        self, job: "_Job", lines: Iterable[str], progress: Progress | None, line_buffered: bool
    ) -> Iterator[Parts]:
        if isinstance(lines, str):
            raise TypeError("Give a list of strings, not one string.")
        size, ahead = (1, 0) if line_buffered else (max(WINDOW_LINES // job.outputs_per_line, 256), 1)
        with self._decoder.running(job.request) as submit:
            queued: deque[_Window] = deque()
            for window in windows(lines, size):
                queued.append(_Window(job, window, submit))
                if len(queued) > ahead:  # the engine works on the next window while this one is written
                    yield from queued.popleft().results(progress)
            while queued:
                yield from queued.popleft().results(progress)


class _Job:
    """A `Search` that is checked against the models and completed from them."""

    def __init__(self, ensemble: Ensemble, search: Search, n: int | None, batch_size: int) -> None:
        model, self._ensemble = ensemble.first, ensemble
        beam = self._beam(search, n)
        self.draws = (n or 1) if search.sampling else 1
        self.outputs_per_line = self.draws * (beam if n else 1)
        self._limit = search.max_length or model.max_length
        self._source_tags = self._checked_source_tags(search)
        self.request = Request(
            beam=beam,
            normalize=model.normalize if search.normalize is None else search.normalize,
            word_penalty=model.word_penalty,
            length_factor=model.length_factor,
            sampling=search.sampling,
            prefix=ensemble.target.tag_ids(search.target_tags, "target"),
            scored=n is not None,
            batch_size=1 if batch_size == 1 else max(1, batch_size * 4 // max(beam, 2)),
        )

    def _beam(self, search: Search, n: int | None) -> int:
        if n is not None and n < 1:
            raise UserError("An n-best list needs 1 or more entries.")
        if search.sampling:
            return 1
        if n and search.beam and n > search.beam:
            raise UserError(f"A beam of {search.beam} cannot give a {n}-best list. Leave the beam out.")
        beam, target = search.beam or max(self._ensemble.first.beam, n or 1), self._ensemble.target
        if beam > (most := len(target.tokens) // 2):  # near the vocabulary's size both engines crash
            raise UserError(f"A beam of {beam} is too wide for {target.vocabulary}. Use at most {most}.")
        return beam

    def _checked_source_tags(self, search: Search) -> Ids:
        source = self._ensemble.source
        languages = [tag for tag in source.tags if tag.startswith(">>")]
        if len(languages) > 1 and not search.source_tags:
            raise UserError(
                f"{self._ensemble.first.config.parent} translates into several languages. "
                f"Name one with --source-tag, in quotes. {suggest('', languages)}"
            )
        return source.tag_ids(search.source_tags, "source")

    def encode(self, lines: Sequence[str]) -> Iterator[list[Ids]]:
        """The sources that make up each line."""
        encode = self._ensemble.source.encode
        for line, ids in zip(lines, encode(lines), strict=True):
            parts = split(line, self._limit, encode) if len(ids) > self._limit else [ids]
            yield [self._source_tags + part for part in parts if part]

    def without_tags(self, output: Output) -> Ids:
        return output.ids[len(self.request.prefix) :]

    def hypothesis(self, parts: Sequence[Output]) -> Hypothesis:
        """Join one output for each part of a line, and score the whole as Marian would."""
        weights = self._ensemble.weights
        logs = tuple(sum((part.log_probabilities[i] for part in parts), 0.0) for i in range(len(weights)))
        length = sum(len(part.ids) + 1 for part in parts)
        total = sum(weight * log for weight, log in zip(weights, logs, strict=True))
        score = (total - self.request.word_penalty * length) / max(length, 1) ** self.request.normalize
        text = join([self._ensemble.target.decode(self.without_tags(part)) for part in parts])
        return Hypothesis(text, score, logs)


class _Window:
    """Some thousands of lines on their way through the engine."""

    def __init__(self, job: _Job, lines: Sequence[str], submit: Submit) -> None:
        self._lines = list(job.encode(lines))
        self._sampled = job.request.sampling is not None
        self._draws = job.draws
        parts = [part for line in self._lines for part in line]
        if self._sampled:
            self._sources = [part for part in parts for _ in range(job.draws)]
        else:  # a search gives equal sources equal outputs
            self._sources = list(dict.fromkeys(parts))
        self._batches = [
            (rows, submit(batch)) for rows, batch in batches(self._sources, job.request.batch_size)
        ]

    def results(self, progress: Progress | None) -> Iterator[Parts]:
        outputs: Parts = [[] for _ in self._sources]
        for rows, future in self._batches:
            for row, found in zip(rows, future.result(), strict=True):
                outputs[row] = found
            if progress:
                progress(len(self._lines) * len(rows) / len(self._sources))
        if progress and not self._batches:
            progress(len(self._lines))
        if self._sampled:
            samples = (found[0] for found in outputs)
            return ([[next(samples) for _ in range(self._draws)] for _ in line] for line in self._lines)
        by_source = dict(zip(self._sources, outputs, strict=True))
        return ([by_source[part] for part in line] for line in self._lines)
