"""Count n-grams in arrays, for many texts at once. BLEU and chrF both stand on this.

A text is a `bytes` of 32-bit token numbers (see `tokens`). Texts are grouped by segment: an n-gram is only
compared with those of its own segment.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


class Counts(NamedTuple):
    """A sparse table for one order: `text[i]` holds `gram[i]` `times[i]` times.

    Entries are sorted by gram, then by text. Grams are numbered from 0, and no two segments share a number.
    """

    gram: Ints
    text: Ints
    times: Ints


def lengths(texts: Sequence[bytes]) -> Ints:
    """Count each text's tokens."""
    return np.fromiter(map(len, texts), np.int64, len(texts)) // 4


def totals(sizes: Ints, order: int) -> Ints:
    """How many 1-grams to `order`-grams texts of these sizes hold, along a new last axis."""
    return (sizes[..., None] - np.arange(order)).clip(min=0)


def count_ngrams(texts: Sequence[bytes], segments: Ints, order: int, anchors: int) -> Iterator[Counts]:
    """Yield the counts of 1-grams to `order`-grams that occur in one of the first `anchors` texts.

    The anchors are the references; to compare all texts with each other, make them all anchors.
    """
    sizes = lengths(texts)
    tokens = np.frombuffer(b"".join(texts), np.uint32).astype(np.int64)
    text_at = np.repeat(np.arange(len(texts)), sizes)
    ends, anchored = np.cumsum(sizes), sizes[:anchors].sum()
    width = int(tokens.max(initial=0)) + 1
    # An n-gram's name joins its prefix's number to its last token. The empty prefix is the segment.
    starts, prefixes = np.arange(len(tokens)), np.repeat(segments, sizes)
    for offset in range(order):
        names, starts = _sort(prefixes * width + tokens[offset:].take(starts), starts)
        first = np.flatnonzero(_changes(names))
        repeats = np.diff(first, append=len(names))
        wanted = starts.take(first) < anchored
        starts, repeats = starts.compress(np.repeat(wanted, repeats)), repeats.compress(wanted)
        grams, owners = np.repeat(np.arange(len(repeats)), repeats), text_at.take(starts)
        entries = np.flatnonzero(_changes(grams) | _changes(owners))
        yield Counts(grams.take(entries), owners.take(entries), np.diff(entries, append=len(grams)))
        room = np.flatnonzero(starts + (offset + 1) < ends.take(owners))
        starts, prefixes = starts.take(room), grams.take(room)


def _sort(names: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """Order both by name, then by start. Packed into one number they sort several times faster."""
    bits = int(starts.max(initial=0)).bit_length()
    if int(names.max(initial=0)).bit_length() + bits > 63:
        order = np.lexsort((starts, names))
        return names[order], starts[order]
    packed = names << bits | starts
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def _changes(values: Ints) -> NDArray[np.bool_]:
    changes = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def count_matches(
    hypotheses: Sequence[bytes],
    segments: Ints,
    references: Sequence[Sequence[bytes]],
    order: int,
    pooled: bool = False,
) -> Ints:
    """Count each hypothesis's n-grams that its references hold, clipped to how often they hold them.

    Hypothesis `h` is compared with `references[r][segments[h]]`. The result is indexed by reference,
    hypothesis and order. `pooled` references act as one that holds each n-gram as often as any of them.
    """
    size, anchors = len(references[0]), len(references) * len(references[0])
    texts = [*(text for reference in references for text in reference), *hypotheses]
    segment_of = np.concatenate([np.arange(anchors) % size, segments])
    matches = np.zeros((1 if pooled else len(references), len(hypotheses), order), np.int64)
    for n, (gram, text, times) in enumerate(count_ngrams(texts, segment_of, order, anchors)):
        limits = np.zeros((len(references), gram.max(initial=0) + 1), np.int64)
        own = np.flatnonzero(text < anchors)
        limits[text[own] // size, gram[own]] = times[own]
        for r, limit in enumerate([limits.max(axis=0)] if pooled else limits):
            matches[r, :, n] = np.bincount(text, np.minimum(times, limit.take(gram)), len(texts))[anchors:]
    return matches
