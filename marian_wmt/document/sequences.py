"""Join the consecutive pairs of each document into sequences to train on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from operator import add, gt
from random import Random

from marian_wmt.corpus.rows import batches
from marian_wmt.document.separator import continuing, separated

Encode = Callable[[Sequence[str]], Sequence[Sized]]
Pair = tuple[str, str]


def sequences(
    rows: Iterable[Sequence[str]],
    encoders: Sequence[Encode],
    max_characters: int,
    max_subwords: int,
    seed: int,
    tally: Counter[str],
) -> Iterator[Pair]:
    """Use each row of source, target and document id once. A row without an id stands alone.

    A third of the sequences are single sentences, a third end at a random share of the limits, and a third
    fill them: decoding needs all three. A pair that is blank or past a limit by itself is `dropped`.
    """
    random = Random(seed)
    characters = max_characters + len(continuing(""))  # the first sentence has no separator
    limits = (characters, characters, max_subwords, max_subwords)
    held: list[Pair] = []
    used: Sequence[int] = ()
    room: Sequence[float] = ()
    current = ""
    for pair, document, sizes in _measured(rows, encoders):
        usable = all(map(str.strip, pair)) and not any(map(gt, sizes, limits))
        used = tuple(map(add, used, sizes))
        if held and (not usable or not document or document != current or any(map(gt, used, room))):
            yield _joined(held, tally)
            held = []
        if not usable:
            tally["dropped"] += 1
            continue
        if not held:
            share = random.choice((0, random.random(), 1))
            current, used, room = document, sizes, [share * limit for limit in limits]
        held.append(pair)
    if held:
        yield _joined(held, tally)


def _measured(
    rows: Iterable[Sequence[str]], encoders: Sequence[Encode]
) -> Iterator[tuple[Pair, str, tuple[int, ...]]]:
    """With each pair, the characters and the subwords that it adds to either side."""
    for batch in batches(rows):
        sources, targets, documents = zip(*batch, strict=True)
        sides = [[continuing(line) for line in side] for side in (sources, targets)]
        pieces = [encode(side) for encode, side in zip(encoders, sides, strict=True)]
        sizes = zip(*(map(len, column) for column in (*sides, *pieces)), strict=True)
        yield from zip(zip(sources, targets, strict=True), documents, sizes, strict=True)


def _joined(pairs: Sequence[Pair], tally: Counter[str]) -> Pair:
    tally["sentences"] += len(pairs)
    tally["single"] += len(pairs) == 1
    sources, targets = zip(*pairs, strict=True)
    return separated(sources), separated(targets)
