"""A model or an ensemble in its engine, without the layers that its folder may add."""

from collections.abc import Generator, Iterable, Iterator, Sequence

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.lookahead import looking_ahead
from marian_wmt.corpus.joining import join
from marian_wmt.engine.marian import Marian
from marian_wmt.translation.batching import WINDOW_LINES, windows
from marian_wmt.translation.ensemble import Engine, Ensemble
from marian_wmt.translation.job import Hypothesis, Job
from marian_wmt.translation.model import Model
from marian_wmt.translation.search import Search
from marian_wmt.translation.window import Parts, Progress, Window


class Network:
    """Translates each line by itself: one out for each in, whatever it holds. Options are `Translator`'s."""

    def __init__(
        self,
        models: Sequence[Model],
        *,
        weights: Sequence[float] | None = None,
        hardware: Hardware | None = None,
        engine: Engine = "auto",
        marian: Marian | None = None,
        exact: bool = False,
    ) -> None:
        self._ensemble = Ensemble(models, weights)
        self._decoder = self._ensemble.decoder(engine, hardware or Hardware.visible(), marian, exact)
        self.engine = self._decoder.name

    def pieces(self, lines: Sequence[str]) -> list[int]:
        """How long each line is to the model."""
        return [len(ids) for ids in self._ensemble.source.encode(lines)]

    def stream(
        self,
        lines: Iterable[str],
        search: Search | None = None,
        *,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Generator[str, None, None]:
        """Translate in flat memory. `line_buffered` answers each line before it reads the next, slowly."""
        decode = self._ensemble.target.decode
        job = Job(self._ensemble, search or Search(), None, 1 if line_buffered else self._decoder.batch_size)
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
    ) -> Generator[list[Hypothesis], None, None]:
        """Yield each line's `n` best translations, or `n` samples, best first. A blank line has one."""
        job = Job(self._ensemble, search or Search(), n, 1 if line_buffered else self._decoder.batch_size)
        for parts in self._run(job, lines, progress, line_buffered):
            ranks = zip(*parts, strict=False) if parts else [()]
            yield sorted(map(job.hypothesis, ranks), key=lambda hypothesis: -hypothesis.score)[:n]

    def _run(
        self, job: Job, lines: Iterable[str], progress: Progress | None, line_buffered: bool
    ) -> Iterator[Parts]:
        size, ahead = (1, 0) if line_buffered else (max(WINDOW_LINES // job.outputs_per_line, 256), 1)
        with self._decoder.running(job.request) as submit:
            started = (Window(job, window, submit) for window in windows(lines, size))
            for window in looking_ahead(started, ahead):  # the engine works on the next while this is written
                yield from window.results(progress)
