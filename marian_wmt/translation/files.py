"""Translate many inputs in one stream, and write each back in its own format."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.sources import open_source
from marian_wmt.corpus.text import STDIN, writing
from marian_wmt.translation.destinations import STDOUT, destinations, protect
from marian_wmt.translation.job import Hypothesis
from marian_wmt.translation.model import Model
from marian_wmt.translation.search import Search
from marian_wmt.translation.translator import Translator
from marian_wmt.translation.window import Progress


class Files:
    """Inputs and their outputs, checked so that a mistake costs no decoding time."""

    def __init__(
        self,
        inputs: Sequence[str],
        output: str | None,
        models: Sequence[Model],
        pair: tuple[str, str] | None,
        n_best: int | None = None,
    ) -> None:
        if inputs.count(str(STDIN)) > 1:
            raise UserError("Standard input can be read only once. Give `-` once.")
        self._pair, self._n_best = pair, n_best
        self.sources = [open_source(name, pair) for name in inputs]
        self.outputs = destinations(inputs, [source.name for source in self.sources], output)
        protect([*map(Path, inputs), *(path for model in models for path in model.files)], self.outputs)
        markup = next((source.markup for source in self.sources if source.markup), None)
        if markup and n_best:
            raise UserError(f"{markup.label}: a submission cannot hold n-best lists. Give plain text.")
        if (markup or n_best) and self.outputs.count(STDOUT) > 1:
            raise UserError("Several submissions or n-best lists cannot share one output. Give -o a folder.")
        counts = [  # reading a file through finds a damaged line now, not after hours
            sum(1 for _ in source.lines()) if source.markup or not _is_pipe(Path(name)) else None
            for name, source in zip(inputs, self.sources, strict=True)
        ]
        self.line_count = None if None in counts else sum(filter(None, counts))

    def translate(
        self,
        translator: Translator,
        search: Search,
        system: str,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> None:
        """Write every output. A file appears only once it is whole."""
        is_text: deque[bool] = deque()

        def lines() -> Iterator[str]:
            for source in self.sources:
                for line in source.lines():
                    is_text.append(True)
                    yield line
                is_text.append(False)
                yield ""  # comes back to mark the end of this input

        results = (
            translator.n_best(lines(), self._n_best, search, progress=progress, line_buffered=line_buffered)
            if self._n_best
            else translator.stream(lines(), search, progress=progress, line_buffered=line_buffered)
        )
        language = self._pair[1] if self._pair else None
        with closing(results):
            renderings = [
                source.render(_as_lines(takewhile(lambda _: is_text.popleft(), results)), system, language)
                for source in self.sources
            ]
            for blocks, output in zip(renderings, self.outputs, strict=True):
                with _opened(output) as file:
                    for block in blocks:
                        file.write(block)
                        if line_buffered:
                            file.flush()


def _is_pipe(path: Path) -> bool:
    return path == STDIN or (path.exists() and not path.is_file() and not path.is_dir())


def _as_lines(results: Iterable[str | list[Hypothesis]]) -> Iterator[str]:
    """Pass translations on, and write n-best lists as Marian does, with the separator escaped as in Moses."""
    for number, result in enumerate(results):
        if isinstance(result, str):
            yield result
            continue
        for hypothesis in result:
            text = hypothesis.text.replace("|||", "&#124;" * 3)
            features = " ".join(f"F{i}= {log:.6g}" for i, log in enumerate(hypothesis.log_probabilities))
            yield f"{number} ||| {text} ||| {features} ||| {hypothesis.score:.6g}"


@contextmanager
def _opened(output: Path) -> Iterator[IO[bytes]]:
    if output != STDOUT:
        output.parent.mkdir(parents=True, exist_ok=True)
    # Not sys.stdout, which would report a full disk only as Python exits.
    with open(sys.stdout.fileno(), "wb", closefd=False) if output == STDOUT else writing(output) as file:
        yield file
