"""Count the n-grams that hypotheses share with their references, for BLEU and chrF.

A text is a `bytes` of 32-bit token ids (see `tokens`). The counting is done by sorting, in NumPy alone, so
that `evaluate` compiles nothing. `nbest` compares many hypotheses with each other.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from marian_wmt.core.arrays import Bools, Ints, token_counts


def ngram_totals(sizes: Ints, order: int) -> Ints:
    """Count the 1-grams to `order`-grams in texts of these sizes, along a new last axis."""
    return (sizes[..., None] - np.arange(order)).clip(min=0)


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
    for n, (gram, text, times) in enumerate(_count_ngrams(texts, segment_of, order, anchors)):
        limits = np.zeros((len(references), gram.max(initial=0) + 1), np.int64)
        own = np.flatnonzero(text < anchors)
        limits[text[own] // size, gram[own]] = times[own]
        for r, limit in enumerate([limits.max(axis=0)] if pooled else limits):
            matches[r, :, n] = np.bincount(text, np.minimum(times, limit.take(gram)), len(texts))[anchors:]
    return matches


def _count_ngrams(
    texts: Sequence[bytes], segments: Ints, order: int, anchors: int
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For each order, yield a sparse table: n-gram ids, the texts that hold them, and how often they do.

    Only n-grams of the first `anchors` texts, the references, are listed. No two segments share an id.
    """
    sizes = token_counts(texts)
    tokens = np.frombuffer(b"".join(texts), np.uint32).astype(np.int64)
    text_at = np.repeat(np.arange(len(texts)), sizes)
    ends, anchored = np.cumsum(sizes), sizes[:anchors].sum()
    width = int(tokens.max(initial=0)) + 1
    # An n-gram's key is made of its prefix's id and its last token. A 1-gram's prefix is its segment.
    starts, prefixes = np.arange(len(tokens)), np.repeat(segments, sizes)
    for offset in range(order):
        keys, starts = _sort(prefixes * width + tokens[offset:].take(starts), starts)
        first = np.flatnonzero(_changes(keys))
        repeats = np.diff(first, append=len(keys))
        wanted = starts.take(first) < anchored
        starts, repeats = starts.compress(np.repeat(wanted, repeats)), repeats.compress(wanted)
        grams, owners = np.repeat(np.arange(len(repeats)), repeats), text_at.take(starts)
        entries = np.flatnonzero(_changes(grams) | _changes(owners))
        yield grams.take(entries), owners.take(entries), np.diff(entries, append=len(grams))
        room = np.flatnonzero(starts + (offset + 1) < ends.take(owners))
        starts, prefixes = starts.take(room), grams.take(room)


def _sort(keys: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """Sort both arrays by key and then by start. Packed into one number, they sort several times faster."""
    bits = int(starts.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.lexsort((starts, keys))
        return keys[order], starts[order]
    packed = keys << bits | starts
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def _changes(values: Ints) -> Bools:
    """Mark each value that differs from the one before it."""
    changes = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes
