"""Between a user's lines and the sentences of their documents."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat

from marian_wmt.corpus.joining import join
from marian_wmt.document.decoding import Sentences
from marian_wmt.preprocessing.subwords import tidy

Split = Callable[[str], list[str]]


def translate_segments(
    segments: Iterable[tuple[str, object]],
    split: Split | None,
    translate: Callable[[Sentences], Iterator[str]],
    tally: Counter[str],
) -> Iterator[str]:
    """Yield one line for each line with its document's id. A line whose id is None or empty stands alone."""
    lengths: deque[int] = deque()

    def sentences() -> Sentences:
        current: object = None
        number = 0
        for line, document in segments:
            if document != current:
                current = None
            text = tidy(line)
            parts = [] if not text else split(text) if split else [text]
            if parts and current in (None, ""):
                current, number = document, number + 1
                tally["documents"] += 1
            tally["segments"] += bool(parts)
            tally["split_segments"] += len(parts) > 1
            tally["sentences"] += len(parts)
            lengths.append(len(parts))
            yield from zip(repeat(number), parts)

    translations = translate(sentences())
    for first in translations:
        while not (length := lengths.popleft()):
            yield ""
        yield join([first, *islice(translations, length - 1)])
    yield from repeat("", len(lengths))
