"""Translate the sentences of documents, in windows or one by one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter

from marian_wmt.corpus.rows import batches
from marian_wmt.document.separator import SEPARATOR, continuing, escape, restore, separated
from marian_wmt.document.windows import Sentence, Sizes, Window, windows

AT_ONCE = 2048
"""How many windows go to `translate` together, from however many documents."""

Translate = Callable[[list[str]], list[str]]
Pieces = Callable[[Sequence[str]], list[int]]
"""How long each text is to the model."""
Sentences = Iterable[tuple[int, str]]
"""Each with the number of its document. None is blank."""


def one_by_one(sentences: Sentences, translate: Translate) -> Iterator[str]:
    """Yield one translation for each sentence, without context."""
    for batch in batches(map(itemgetter(1), sentences), 4 * AT_ONCE):
        yield from map(restore, translate([escape(sentence) for sentence in batch]), batch)


def in_windows(
    sentences: Sentences, translate: Translate, sizes: Sizes, pieces: Pieces, limit: int, tally: Counter[str]
) -> Iterator[str]:
    """Yield one translation for each sentence. Only a sentence by itself may exceed `limit` pieces."""

    def measure(texts: Sequence[str]) -> list[Sentence]:
        """A sentence counts as its characters or, if that is more, as its share of the model's limit."""
        counts = zip(texts, pieces([continuing(text) for text in texts]), strict=True)
        return [Sentence(text, max(len(text), count * sizes.total / limit)) for text, count in counts]

    measured = chain.from_iterable(
        zip(map(itemgetter(0), batch), measure([text for _, text in batch]), strict=True)
        for batch in batches(sentences, 256)
    )
    laid = chain.from_iterable(
        windows(map(itemgetter(1), document), sizes, measure)
        for _, document in groupby(measured, itemgetter(0))
    )
    for batch in batches(laid, AT_ONCE):
        kept = _first_try(batch, translate, pieces, limit)
        failed = [window for window, found in zip(batch, kept, strict=True) if not found]
        tally["windows"] += sum(len(window.sentences) > 1 for window in batch)
        tally["backed_off"] += len(failed)
        again = one_by_one(((0, sentence) for window in failed for sentence in window.main), translate)
        for window, found in zip(batch, kept, strict=True):
            yield from map(restore, found, window.main) if found else islice(again, len(window.main))


def _first_try(batch: list[Window], translate: Translate, pieces: Pieces, limit: int) -> list[list[str]]:
    texts = [separated(window.sentences) for window in batch]
    # Truecasing and the like can make a window longer than its sentences were. Left blank, it backs off.
    fitting = [
        text if count <= limit or SEPARATOR not in text else ""
        for text, count in zip(texts, pieces(texts), strict=True)
    ]
    return [_kept(window, output) for window, output in zip(batch, translate(fitting), strict=True)]


def _kept(window: Window, output: str) -> list[str]:
    """The translations of the main part, or none if they cannot be told apart."""
    if len(window.sentences) == 1:
        return [output]
    parts = output.split(SEPARATOR)
    main = parts[len(window.before) :][: len(window.main)]
    return main if len(parts) == len(window.sentences) and all(map(str.strip, main)) else []
