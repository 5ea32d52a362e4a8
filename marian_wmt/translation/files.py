"""Translate many inputs in one stream, and write each back in its own format."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import repeat, takewhile, tee
from operator import itemgetter
from pathlib import Path
from typing import IO

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.overwriting import STDOUT, protect
from marian_wmt.corpus.sources import open_source
from marian_wmt.corpus.text import STDIN, writing
from marian_wmt.translation.destinations import destinations
from marian_wmt.translation.document_ids import with_ids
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
        documents: Sequence[Path] = (),
    ) -> None:
        """`documents` names a file of ids for each input, or for none."""
        if [*inputs, *map(str, documents)].count(str(STDIN)) > 1:
            raise UserError("Standard input can be read only once. Give `-` once.")
        if len(documents) not in (0, len(inputs)):
            raise UserError(f"Got {len(documents)} files of ids for {len(inputs)} inputs. Give one for each.")
        self._pair, self._n_best = pair, n_best
        self.sources = [open_source(name, pair) for name in inputs]
        self.outputs = destinations(inputs, [source.name for source in self.sources], output)
        read = [*map(Path, inputs), *documents, *(path for model in models for path in model.files)]
        protect(read, self.outputs)
        markup = next((source.markup for source in self.sources if source.markup), None)
        if markup and n_best:
            raise UserError(f"{markup.label}: a submission cannot hold n-best lists. Give plain text.")
        if (markup or n_best) and self.outputs.count(STDOUT) > 1:
            raise UserError("Several submissions or n-best lists cannot share one output. Give -o a folder.")
        counts = [  # reading a file through finds a damaged line now, not after hours
            sum(1 for _ in source.lines()) if source.markup or not _is_pipe(Path(name)) else None
            for name, source in zip(inputs, self.sources, strict=True)
        ]
        self._ids: Sequence[Path | None] = documents or [None] * len(inputs)
        for source, path, count in zip(self.sources, self._ids, counts, strict=True):
            if path and count is not None and not _is_pipe(path):
                deque(with_ids(source, path), 0)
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
        protect(translator.layer_files, self.outputs)
        is_text: deque[bool] = deque()
        in_context = translator.uses_context and not self._n_best

        def segments() -> Iterator[tuple[str, str]]:
            for source, ids in zip(self.sources, self._ids, strict=True):
                for segment in with_ids(source, ids) if in_context else zip(source.lines(), repeat("")):
                    is_text.append(True)
                    yield segment
                is_text.append(False)
                yield "", ""  # comes back to mark the end of this input

        rows, *again = tee(segments(), 1 + in_context)
        lines, ids = map(itemgetter(0), rows), map(itemgetter(1), again[0]) if again else None
        results = (
            translator.n_best(lines, self._n_best, search, progress=progress, line_buffered=line_buffered)
            if self._n_best
            else translator.stream(
                lines, search, documents=ids, progress=progress, line_buffered=line_buffered
            )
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
