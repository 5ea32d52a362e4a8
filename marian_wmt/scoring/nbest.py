"""Tokenise and score the many hypotheses of n-best lists: against references, and against each other.

The kernels take time linear in the number of hypotheses. `evaluate` uses `ngrams` instead, which has nothing
to compile on its first run.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Floats, Ids, Ints, TokenArray
from marian_wmt.core.kernels import kernel
from marian_wmt.scoring import bleu, chrf
from marian_wmt.scoring.ngrams import ngram_totals
from marian_wmt.scoring.overlap import HASH_MULTIPLIER, weighted_matches
from marian_wmt.scoring.tokens import Tokenizer, characters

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
    matches = _reference_matches(hypotheses, segments, references, np.ones((len(references), 1)), bleu.ORDER)
    reference_sizes = np.array([reference.lengths[segments] for reference in references])
    return bleu.Bleu.rows(hypotheses.lengths, reference_sizes, matches[0])


def chrf_statistics(hypotheses: TokenArray, segments: Ints, references: Sequence[TokenArray]) -> Floats:
    """Give the same rows as `Chrf.statistics`, for texts from `character_array`."""
    matches = _reference_matches(hypotheses, segments, references, np.eye(len(references)), chrf.ORDER)
    reference_sizes = np.array([reference.lengths[segments] for reference in references])
    rows = chrf.Chrf.rows(hypotheses.lengths, ngram_totals(reference_sizes, chrf.ORDER), matches)
    return chrf.Chrf().against_best_reference(rows)


def _reference_matches(
    hypotheses: TokenArray, segments: Ints, references: Sequence[TokenArray], columns: Floats, order: int
) -> Floats:
    """Count matches by column, hypothesis and order. `columns` has a row of weights for each reference."""
    size = references[0].size
    owners = np.append(segments, np.tile(np.arange(size), len(references)))
    weights = np.pad(columns.repeat(size, axis=0), ((len(segments), 0), (0, 0)))
    matches = weighted_matches(TokenArray.joined([hypotheses, *references]), owners, weights, order)
    return matches[: len(segments)].transpose(2, 0, 1)


def expected_bleu_statistics(words: TokenArray, segments: Ints, weights: Floats) -> Iterator[Floats]:
    """Yield each hypothesis's mean BLEU statistics, with the hypotheses of its segment as references.

    There is one table for each column of `weights`, which adds up to 1 in each segment.
    """
    matches = weighted_matches(words, segments, weights, bleu.ORDER)
    for column, weight in enumerate(weights.T):
        expected = np.bincount(segments, weight * words.lengths)[segments]
        yield bleu.Bleu.rows(words.lengths, expected[None], matches[..., column])


def expected_chrf_statistics(letters: TokenArray, segments: Ints, weights: Floats) -> Iterator[Floats]:
    """Yield each hypothesis's mean chrF statistics, as `expected_bleu_statistics` does for BLEU."""
    matches = weighted_matches(letters, segments, weights, chrf.ORDER)
    grams = ngram_totals(letters.lengths, chrf.ORDER)
    for column, weight in enumerate(weights.T):
        expected = np.column_stack([np.bincount(segments, weight * counts) for counts in grams.T])[segments]
        yield chrf.Chrf.rows(letters.lengths, expected, matches[..., column])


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
    state, mask = HASH_MULTIPLIER, len(hashes) - 1
    for end in range(len(raw)):
        byte = raw[end]
        if byte != 32 and byte != _LINE_END:
            state = (state ^ state >> np.uint64(29) ^ np.uint64(byte)) * HASH_MULTIPLIER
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
        state, start = HASH_MULTIPLIER, end + 1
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
