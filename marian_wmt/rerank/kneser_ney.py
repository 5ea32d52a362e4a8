"""Estimate an interpolated modified Kneser-Ney model (Chen and Goodman, 1998), by the rules of `lmplz`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints
from marian_wmt.scoring.overlap import Texts

MARKS = ("<unk>", "<s>", "</s>")
_START, _END = 1, 2
_FALLBACK = (0.0, 0.5, 1.0, 1.5)
_LINES_AT_ONCE = 1 << 16

Numbers = NDArray[np.int32]


class _Grams(NamedTuple):
    """The n-grams of one order. Each is the (n-1)-gram `context` and then `word`, and ends in `suffix`."""

    context: Numbers
    word: Numbers
    suffix: Numbers
    times: Numbers
    opens: NDArray[np.bool_]
    """Whether it starts with `<s>`."""


def arpa(sentences: Texts, vocabulary: Sequence[str], order: int) -> Iterator[str]:
    """Yield the lines of the model in ARPA format."""
    words = np.array([*MARKS, *vocabulary], object)
    tables = list(_count(sentences, len(words), order))
    yield "\\data\\"
    yield from (f"ngram {n}={len(grams.word)}" for n, grams in enumerate(tables, 1))
    uniform = np.array([1 / (len(words) - 1)])
    probabilities, _ = _estimate(tables, 0, uniform)
    for n in range(order):
        columns = [np.log10(probabilities)]
        if n + 1 < order:
            probabilities, backoffs = _estimate(tables, n + 1, probabilities)
            columns.append(np.log10(backoffs))
        if n == 0:
            columns[0][_START] = -99  # it is never predicted
        yield from ("", f"\\{n + 1}-grams:")
        yield from _entries(tables[: n + 1], words, columns)
    yield from ("", "\\end\\")


def _count(sentences: Texts, size: int, order: int) -> Iterator[_Grams]:
    places = sentences.bounds.repeat(2)[1:-1]
    marks = np.tile([_START, _END], len(places) // 2)
    tokens = np.insert(sentences.tokens.astype(np.int32) + len(MARKS), places, marks)
    every, empty = np.arange(size, dtype=np.int32), np.zeros(size, np.int32)
    times = np.bincount(tokens, minlength=size).astype(np.int32) * (every != _START)
    yield _Grams(empty, every, empty, times, every == _START)
    starts, gram_at = np.arange(len(tokens), dtype=np.int32), tokens
    for n in range(1, order):
        starts = starts[tokens[starts + (n - 1)] != _END]
        keys = gram_at[starts].astype(np.int64) * size + tokens[starts + n]
        starts = starts[ordered := keys.argsort()]
        is_new = np.diff(keys[ordered], prepend=-1) != 0
        del keys, ordered
        first = starts[is_new]
        times = np.diff(np.flatnonzero(is_new), append=len(starts)).astype(np.int32)
        yield _Grams(gram_at[first], tokens[first + n], gram_at[first + 1], times, tokens[first] == _START)
        gram_at = np.empty_like(tokens)
        gram_at[starts] = is_new.cumsum() - 1


def _estimate(tables: Sequence[_Grams], n: int, lower: Floats) -> tuple[Floats, Floats]:
    """The probabilities of `tables[n]`, and the weight with which each of their contexts backs off."""
    grams = tables[n]
    counts: Numbers | Ints = grams.times
    if n + 1 < len(tables):  # below the top order, count the words that can come before
        counts = np.where(grams.opens, counts, np.bincount(tables[n + 1].suffix, minlength=len(counts)))
    discounts = _discounts(np.bincount(counts.clip(max=5), minlength=5))[counts.clip(max=3)]
    seen = np.bincount(grams.context, counts, len(lower))
    backoffs = np.where(seen > 0, np.bincount(grams.context, discounts, len(lower)) / seen.clip(min=1), 1)
    return (counts - discounts) / seen[grams.context] + backoffs[grams.context] * lower[
        grams.suffix
    ], backoffs


def _discounts(often: Ints) -> Floats:
    """For counts of 0, 1, 2, and 3 or more, from how `often` each count occurs. Tiny texts get fixed ones."""
    if often[1:4].all():
        count = np.arange(1, 4)
        found = count - (count + 1) * often[1] / (often[1] + 2 * often[2]) * often[2:5] / often[1:4]
        if (found > 0).all():
            return np.append(0.0, found)
    return np.array(_FALLBACK)


def _entries(tables: Sequence[_Grams], words: NDArray[np.object_], columns: list[Floats]) -> Iterator[str]:
    line = "%.7f\t" + " ".join(["%s"] * len(tables)) + "\t%.7f" * (len(columns) - 1)
    for start in range(0, len(columns[0]), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        grams: slice | Numbers = part
        spelt = []
        for table in reversed(tables):
            spelt.append(words[table.word[grams]].tolist())
            grams = table.context[grams]
        probabilities, *backoffs = (column[part].tolist() for column in columns)
        yield from map(line.__mod__, zip(probabilities, *reversed(spelt), *backoffs, strict=True))
