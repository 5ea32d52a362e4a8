"""Tokenise and score the many hypotheses of n-best lists: against references, and against each other.

The kernels take time linear in the number of hypotheses. `evaluate` uses `ngrams` instead, which has nothing
to compile on its first run.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Bools, Floats, Ids, Ints, TokenArray
from marian_wmt.core.kernels import kernel
from marian_wmt.scoring import bleu, chrf
from marian_wmt.scoring.ngrams import ngram_totals
from marian_wmt.scoring.tokens import Tokenizer, characters

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LINE_END = 0xFF  # no UTF-8 holds this byte


def tokenize_lines(tokenizer: Tokenizer, lines: Sequence[str]) -> TokenArray:
    """Tokenise many lines that are made of the same few words, each distinct word only once."""
    if tokenizer.name not in ("13a", "none"):  # the others look across spaces
        return TokenArray.from_bytes(list(map(tokenizer, lines)))
    data = bytes([_LINE_END]).join([*map(str.encode, lines), b""])
    raw = np.frombuffer(data, np.uint8)
    chunks, bounds = np.empty(len(data) // 2, np.int32), np.zeros(len(lines) + 1, np.int64)
    size, distinct = 1 << 12, -1
    while distinct < 0:  # until the hash table is large enough
        size *= 8
        hashes, spans = np.zeros(size, np.uint64), np.empty((size // 2, 2), np.int64)
        distinct = _number_chunks(raw, hashes, np.empty(size, np.int32), spans, chunks, bounds)
    known = [tokenizer(data[start:end].decode()) for start, end in spans[:distinct].tolist()]
    tokens = np.empty(len(data), np.int32)  # a token is at least a byte
    _expand_chunks(*TokenArray.from_bytes(known), chunks, bounds, tokens)
    return TokenArray(tokens[: bounds[-1]], bounds)


def character_array(lines: Sequence[str]) -> TokenArray:
    """Tokenise lines into characters, as chrF does."""
    return TokenArray.from_bytes(list(map(characters, lines)))


def bleu_statistics(hypotheses: TokenArray, segments: Ints, references: Sequence[TokenArray]) -> Floats:
    """Give the same rows as `Bleu.statistics`. Each of `references` has a sentence for every segment."""
    texts, count = TokenArray.joined([hypotheses, *references]), len(segments)
    sizes = texts.lengths
    reference_sizes = sizes[count:].reshape(len(references), -1)
    owners = np.append(segments, np.indices(reference_sizes.shape)[1])
    is_reference = np.arange(texts.size) >= count
    matches = _weighted_matches(texts, owners, is_reference[:, None].astype(float), bleu.ORDER)
    return bleu.Bleu.rows(sizes[:count], reference_sizes[:, segments], matches[:count, :, 0])


def expected_bleu_statistics(words: TokenArray, segments: Ints, weights: Floats) -> Iterator[Floats]:
    """Yield each hypothesis's mean BLEU statistics, with the hypotheses of its segment as references.

    There is one table for each column of `weights`, which adds up to 1 in each segment.
    """
    matches = _weighted_matches(words, segments, weights, bleu.ORDER)
    for column, weight in enumerate(weights.T):
        expected = np.bincount(segments, weight * words.lengths)[segments]
        yield bleu.Bleu.rows(words.lengths, expected[None], matches[..., column])


def expected_chrf_statistics(letters: TokenArray, segments: Ints, weights: Floats) -> Iterator[Floats]:
    """Yield each hypothesis's mean chrF statistics, as `expected_bleu_statistics` does for BLEU."""
    matches = _weighted_matches(letters, segments, weights, chrf.ORDER)
    grams = ngram_totals(letters.lengths, chrf.ORDER)
    for column, weight in enumerate(weights.T):
        expected = np.column_stack([np.bincount(segments, weight * counts) for counts in grams.T])[segments]
        yield chrf.Chrf.rows(letters.lengths, expected, matches[..., column])


def _weighted_matches(texts: TokenArray, segments: Ints, weights: Floats, order: int) -> Floats:
    """Count clipped matches with the texts of the same segment, by text, order and column of `weights`.

    Where a segment's weights add up to 1, this is the weighted mean of the matches with each text. Texts of
    weight 1 act as BLEU's references: as one that holds each n-gram as often as any of them.
    """
    weighted = weights.sum(axis=1) > 0
    members, starts = np.lexsort((~weighted, segments)), np.append(0, np.bincount(segments).cumsum())
    most_items = np.bincount(segments, texts.lengths * weighted).astype(np.int64)
    masks = (1 << np.frexp(most_items * 4 + 63)[1].astype(np.int64)) - 1
    table = np.empty((masks.max() + 1, 2), np.int64)
    scratch = np.empty((5, int(np.bincount(segments, texts.lengths).max()) + 1), np.uint32)
    mass = np.empty(most_items.max() + 1)
    matches = np.zeros((len(segments), order, weights.shape[1]))
    _count_overlap(*texts, members, starts, weights, weighted, masks, table, scratch, mass, matches)
    return matches


@kernel()
def _count_overlap(
    tokens: Ids,
    bounds: Ints,
    members: Ints,
    starts: Ints,
    weights: Floats,
    weighted: Bools,
    masks: Ints,
    table: Ints,
    scratch: NDArray[np.uint32],
    mass: Floats,
    matches: Floats,
) -> None:
    """Fill `matches`, with one hash table for each segment and order.

    An item is the first, second or a later occurrence of an n-gram within a text. Its mass is the total
    weight of the texts that have it, so the masses of a text's items add up to its clipped matches. An
    n-gram's id is that of its first item, and its hash key is its prefix's id with its last token. Weighted
    texts come first and add items; the others only look them up. Item 0 stands for none.
    """
    grams, items, holder, latest, following = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for segment in range(len(masks)):
        mask, group = masks[segment], members[starts[segment] : starts[segment + 1]]
        for n in range(matches.shape[1]):
            for slot in range(mask + 1):
                table[slot, 1] = 0
            count = offset = 0
            for text in group:
                ends, adds = tokens[bounds[text] + n : bounds[text + 1]], weighted[text]
                own_grams, own_items = grams[offset:], items[offset:]
                for place in range(len(ends)):
                    prefix = own_grams[place] if n else 1
                    own_items[place] = 0
                    if not prefix:
                        continue
                    key = np.int64(prefix) << 32 | ends[place]
                    slot = np.int64(np.uint64(key) * _HASH_MULTIPLIER >> np.uint64(36)) & mask
                    while table[slot, 1] and table[slot, 0] != key:
                        slot = slot + 1 & mask
                    gram = item = table[slot, 1]
                    if gram and holder[gram] == text:
                        item = following[latest[gram]]
                    if adds and not item:
                        item = count = count + 1
                        following[item] = 0
                        if gram:
                            following[latest[gram]] = item
                        else:
                            table[slot, 0], table[slot, 1], gram = key, item, item
                    own_grams[place] = gram
                    if item:
                        holder[gram], latest[gram], own_items[place] = text, item, item
                offset += bounds[text + 1] - bounds[text]
            for column in range(weights.shape[1]):
                for item in range(count + 1):
                    mass[item] = 0
                offset = 0
                for text in group:
                    size, weight = bounds[text + 1] - bounds[text], weights[text, column]
                    for item in items[offset : offset + max(size - n, 0) * (weight > 0)]:
                        mass[item] = min(mass[item] + weight, 1.0)
                    offset += size
                offset = 0
                for text in group:
                    size, total = bounds[text + 1] - bounds[text], 0.0
                    for item in items[offset : offset + max(size - n, 0)]:
                        total += mass[item]
                    matches[text, n, column] = total
                    offset += size


@kernel()
def _number_chunks(
    raw: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    numbers: Ids,
    spans: Ints,
    chunks: Ids,
    bounds: Ints,
) -> int:
    """Number the chunks between spaces. Return how many are distinct, or -1 if the table is too small."""
    distinct = count = line = start = 0
    state, mask = _HASH_MULTIPLIER, len(hashes) - 1
    for end in range(len(raw)):
        byte = raw[end]
        if byte != 32 and byte != _LINE_END:
            state = (state ^ state >> np.uint64(29) ^ np.uint64(byte)) * _HASH_MULTIPLIER
            continue
        if end > start:
            slot = np.int64(state >> np.uint64(32)) & mask
            while hashes[slot] != state:
                if not hashes[slot]:
                    if distinct == len(spans):
                        return -1
                    hashes[slot], numbers[slot] = state, distinct
                    spans[distinct, 0], spans[distinct, 1] = start, end
                    distinct += 1
                else:
                    slot = slot + 1 & mask
            chunks[count] = numbers[slot]
            count += 1
        if byte == _LINE_END:
            line += 1
            bounds[line] = count
        state, start = _HASH_MULTIPLIER, end + 1
    return distinct


@kernel()
def _expand_chunks(known: Ids, limits: Ints, chunks: Ids, bounds: Ints, out: Ids) -> None:
    """Write each chunk's token ids to `out`, and make `bounds` count tokens instead of chunks."""
    count = first = 0
    for line in range(1, len(bounds)):
        for place in range(first, bounds[line]):
            for index in range(limits[chunks[place]], limits[chunks[place] + 1]):
                out[count] = known[index]
                count += 1
        first, bounds[line] = bounds[line], count
