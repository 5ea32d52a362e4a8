"""The layer that splits segments into sentences and translates them in their documents' context."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial

from marian_wmt.corpus.languages import language_of
from marian_wmt.document.decoding import Pieces, in_windows, one_by_one
from marian_wmt.document.segments import Split, translate_segments
from marian_wmt.document.sentences import split_sentences
from marian_wmt.document.separator import escape, restore
from marian_wmt.document.settings import Settings
from marian_wmt.document.udpipe import UDPipe
from marian_wmt.translation.document_ids import by_blank_lines, with_given_ids
from marian_wmt.translation.window import Progress


class Documents:
    """`tally` counts over all calls."""

    escape, restore = staticmethod(escape), staticmethod(restore)

    def __init__(self, settings: Settings, language: str | None) -> None:
        language = language and language_of(language)
        self.windows = settings.windows
        self.tally: Counter[str] = Counter()
        self._split: Split | None = None
        if settings.split and settings.udpipe:
            self._split = UDPipe(settings.udpipe, language).split
        elif settings.split:
            self._split = partial(split_sentences, language=language)

    def stream(
        self,
        inner: Callable[..., Iterable[str]],
        pieces: Pieces,
        limit: int,
        ids: Iterable[object] | None,
        line_buffered: bool,
        lines: Iterable[str],
        progress: Progress | None,
    ) -> Generator[str, None, None]:
        """`inner(texts, progress=...)` translates each text by itself, and takes `limit` pieces at once."""
        unreported = 0

        def segments() -> Iterator[tuple[str, object]]:
            nonlocal unreported
            for segment in by_blank_lines(lines) if ids is None else with_given_ids(lines, ids):
                unreported += 1
                yield segment

        def translate(texts: list[str]) -> list[str]:
            nonlocal unreported
            share, unreported = unreported / len(texts), 0
            return list(inner(texts, progress=progress and (lambda done: progress(done * share))))

        decode = partial(one_by_one, translate=translate)
        if sizes := self.windows:
            decode = partial(
                in_windows, translate=translate, sizes=sizes, pieces=pieces, limit=limit, tally=self.tally
            )
        for part in ([segment] for segment in segments()) if line_buffered else [segments()]:
            yield from translate_segments(part, self._split, decode, self.tally)
        if progress:
            progress(unreported)
