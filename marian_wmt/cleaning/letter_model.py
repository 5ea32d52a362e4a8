"""Character n-gram language models, which tell how well a line's spelling fits a kind of text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marian_wmt.cleaning.lines import TABLE_SIZE, CodePoints, LineBatch, letter_table
from marian_wmt.core.arrays import Bools, Floats, Floats32, Ids, Ints
from marian_wmt.core.kernels import kernel
from marian_wmt.corpus.languages import locale_data

_ORDER = 4
_SLOT_BITS = 19
"""N-grams are counted in a hash table with slot numbers of this size, without a check for collisions."""
_TOTAL = 1 << _SLOT_BITS
"""One more slot holds the count of all letters."""
_MOST_CHARACTERS = 160
"""The start of a long line is enough to tell its language."""
_NAME_WEIGHT = 0.15
"""How much a capitalised word within a sentence counts, since names are foreign in any language."""
_SMOOTHING = 6.0
_UNSEEN_LETTER, _RANDOM_LETTER = 1e-4, 1e-3
"""The probability from which native text starts for any letter, and what a random string adds to it."""
_LEAST_PROBABILITY, _MOST_ODDS = 4.5e-5, 20.0
"""Limits on what one character can count, so that one odd word does not decide about a line."""

_CLDR_TABLES = (
    "languages", "territories", "scripts", "variants", "unit_patterns", "date_fields", "currency_names",
    "meta_zones",
)  # fmt: skip
_FEWEST_CLDR_WORDS, _FEWEST_BYTES, _MOST_LINES = 600, 200, 300
_CLEARLY_BETTER = 0.2
"""A difference in `_spelling_fit` that topics do not make, but languages do."""
_WIDESPREAD = (
    "ar", "bg", "cs", "da", "de", "el", "en", "es", "fi", "fr", "he", "hi", "hr", "hu", "id",
    "it", "ja", "ko", "nl", "pl", "pt", "ro", "ru", "sk", "sv", "tr", "uk", "vi", "zh",
)  # fmt: skip
"""These are the languages that a cluster of odd lines is compared with."""
_CLUSTERS, _ROUNDS, _SEED_SHARE, _SEED_SIZE = 2, 14, 0.03, 20


class LetterNgrams(NamedTuple):
    """The hashed n-grams that end at each letter, and at each gap between words, of lines in lower case."""

    slots: Ids
    weights: Floats32
    starts: Ints
    """Where each line begins in the other two arrays, and where the last one ends."""

    @classmethod
    def of(cls, lines: LineBatch, chosen: Bools | None = None, quotes_latin: bool = False) -> "LetterNgrams":
        """Find the n-grams of the `chosen` lines, or of all.

        `quotes_latin` is for text in another script, where Latin letters count as little as names do.
        """
        firsts, ends = lines.starts[:-1], lines.starts[1:] - 1
        spans = np.column_stack([firsts, np.minimum(ends, firsts + _MOST_CHARACTERS)])
        if chosen is not None:
            spans = spans[chosen]
        room = int(np.diff(spans).sum()) + 2 * len(spans)
        starts = np.zeros(len(spans) + 1, np.int64)
        ngrams = cls(np.empty((room, _ORDER), np.int32), np.empty(room, np.float32), starts)
        _hash_ngrams(lines.points, spans, letter_table(), quotes_latin, np.zeros(_ORDER, np.uint32), *ngrams)
        return ngrams


class LetterScores(NamedTuple):
    """How well each of some lines fits a `LetterModel`. The first three are means by character, in nats."""

    native: Floats
    """The log probability as native text."""
    gain: Floats
    """How much more likely the line is as native text than as a random string of the same letters."""
    contrast: Floats
    """How much more likely the line is as native text than as foreign text."""
    size: Floats
    """How many characters those means stand on, in effect."""


class LetterModel:
    """Two interpolated n-gram models: one of native text, and one of the foreign text that is mixed into it.

    The second backs off to a random string of the native letters, so it needs no text to begin with.
    """

    def __init__(self, native: Sequence[bytes] = ()) -> None:
        self._counts = np.zeros((_TOTAL + 1, 2), np.int32)
        if native:
            self.learn(LetterNgrams.of(LineBatch(native)), native=1, foreign=0)

    def learn(self, ngrams: LetterNgrams, native: ArrayLike, foreign: ArrayLike) -> None:
        """Add the lines that have a 1 to the native or the foreign model, and take out those with a -1."""
        _count(ngrams.slots, ngrams.starts, _by_line(ngrams, native, foreign), self._counts)

    def score(self, ngrams: LetterNgrams, native: ArrayLike = 0, foreign: ArrayLike = 0) -> LetterScores:
        """Score lines. One that is flagged as learnt is left out of that model, not to vouch for itself."""
        scores = np.zeros((len(LetterScores._fields), len(ngrams.starts) - 1))
        _score(*ngrams, _by_line(ngrams, native, foreign), self._counts, scores)
        return LetterScores(*scores)

    def log_probabilities(self, lines: Sequence[bytes]) -> Floats:
        """Give the log probability of each of some new lines as native text."""
        scores = self.score(LetterNgrams.of(LineBatch(lines)))
        return scores.native * scores.size


@cache
def cldr_words(code: str) -> list[bytes]:
    """List the words of a language that Unicode's CLDR holds: its names of countries, units and the like."""
    data = locale_data(code)
    names = " ".join(name for table in _CLDR_TABLES for name in _strings(data.get(table)))
    return sorted(set(names.lower().encode().split()))


@cache
def _cldr_model(code: str) -> LetterModel:
    return LetterModel(cldr_words(code))


def _spelling_fit(lines: Sequence[bytes], code: str) -> float:
    """Give the log probability by character of text under a model of CLDR's words in the language `code`.

    Those words are too few to judge one line. With too few of them, or too little text, the result is NaN.
    """
    lines = [line.lower() for line in lines[:: len(lines) // _MOST_LINES + 1]]
    if sum(map(len, lines)) < _FEWEST_BYTES or len(cldr_words(code)) < _FEWEST_CLDR_WORDS:
        return np.nan
    scores = _cldr_model(code).score(LetterNgrams.of(LineBatch(lines)))
    return float(scores.native @ scores.size / max(scores.size.sum(), 1))


def looks_foreign(lines: Sequence[bytes], code: str, others: Sequence[str]) -> bool:
    """Tell whether text is clearly spelt more like one of the `others` than like the language `code`."""
    bar = _spelling_fit(lines, code) + _CLEARLY_BETTER
    return not np.isnan(bar) and any(_spelling_fit(lines, other) > bar for other in others)


def looks_native(lines: Sequence[bytes], code: str) -> bool:
    """Tell whether text is spelt at least as much like the language `code` as like any widespread one."""
    own = _spelling_fit(lines, code)
    return not np.isnan(own) and not any(_spelling_fit(lines, other) > own for other in _WIDESPREAD)


def foreign_cluster(lines: Sequence[bytes], code: str) -> Bools:
    """Flag a large cluster of lines that are in another language than `code`, without a model of languages.

    The oddest clusters are split off in turn, until CLDR's spellings say that one is not just another topic.
    """
    ngrams, rest = LetterNgrams.of(LineBatch(lines)), np.ones(len(lines), bool)
    for _ in range(_CLUSTERS):
        cluster = _oddest_cluster(ngrams, rest)
        if not cluster.any():
            break
        rest &= ~cluster
        for part in (cluster, rest):
            if part.mean() < 2 / 3 and looks_foreign(list(compress(lines, part)), code, _WIDESPREAD):
                return part
    return np.zeros(len(lines), bool)


def _oddest_cluster(ngrams: LetterNgrams, chosen: Bools) -> Bools:
    """Grow a cluster from the least likely of the `chosen` lines. It is empty unless it stands apart."""
    cluster = nothing = np.zeros(len(chosen), bool)
    for _ in range(_ROUNDS):
        rest, letters = chosen & ~cluster, LetterModel()
        letters.learn(ngrams, rest, cluster)
        native, _, contrast, size = letters.score(ngrams, rest, cluster)
        if not (candidates := rest & (size > _SEED_SIZE)).any():
            return nothing
        before = cluster
        if cluster.any():
            cluster = chosen & (contrast < (contrast[cluster].mean() + contrast[rest].mean()) / 2)
        else:
            cluster = candidates & (native <= np.quantile(native[candidates], _SEED_SHARE))
        if np.count_nonzero(cluster != before) <= np.count_nonzero(cluster) / 100:
            break
    return cluster if cluster.any() and np.median(contrast[cluster]) < 0 else nothing


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for inner in value.values():
            yield from _strings(inner)


def _by_line(ngrams: LetterNgrams, native: ArrayLike, foreign: ArrayLike) -> Ids:
    values = np.empty((len(ngrams.starts) - 1, 2), np.int32)
    values[:, 0], values[:, 1] = native, foreign
    return values


@kernel()
def _hash_ngrams(
    points: CodePoints,
    spans: Ints,
    letters: Ids,
    quotes_latin: bool,
    hashes: NDArray[np.uint32],
    slots: Ids,
    weights: Floats32,
    starts: Ints,
) -> None:
    """Fill in the fields of `LetterNgrams` for the lines at `spans`. `hashes` is scratch space."""
    place = 0
    for line in range(len(spans)):
        first, end = spans[line, 0], spans[line, 1]
        previous, weight, words = 1, 0.0, 0
        hashes[:] = 0
        for index in range(first - 1, end + 1):  # a line begins and ends with a gap, which is letter 0
            letter = letters[min(points[index], TABLE_SIZE - 1)] if first <= index < end else 0
            if not letter and not previous:
                continue
            is_quoted = quotes_latin and 0 < abs(letter) < 0x80
            if not previous or (quotes_latin and letter and is_quoted != (abs(previous) < 0x80)):  # new word
                weight, words = _NAME_WEIGHT if is_quoted or (letter < 0 and words) else 1.0, words + 1
            for order in range(_ORDER - 1, -1, -1):
                shorter = hashes[order - 1] if order else np.uint32(1)
                hashes[order] = (shorter * 0x2545F491 + abs(letter)) * 0x9E3779B1
                slots[place, order] = hashes[order] >> (32 - _SLOT_BITS)
            weights[place], previous, place = weight, letter, place + 1
        starts[line + 1] = place


@kernel()
def _count(slots: Ids, starts: Ints, changes: Ids, counts: Ids) -> None:
    for line in range(len(changes)):
        for model in range(2):
            change = changes[line, model]
            if change:
                counts[_TOTAL, model] += change * (starts[line + 1] - starts[line])
                for place in range(starts[line], starts[line + 1]):
                    for order in range(_ORDER):
                        counts[slots[place, order], model] += change


@kernel(fastmath=True)
def _score(slots: Ids, weights: Floats32, starts: Ints, learnt: Ids, counts: Ids, scores: Floats) -> None:
    """Fill in a row of `scores` for each field of `LetterScores`."""
    for line in range(len(learnt)):
        total = squares = 0.0
        run_native = run_gain = run_contrast = 1.0
        for place in range(starts[line] + 1, starts[line + 1]):
            letter = slots[place, 0]
            native = _interpolated(counts[letter, 0], counts[_TOTAL, 0], learnt[line, 0], _UNSEEN_LETTER)
            random = native + _RANDOM_LETTER
            foreign = _interpolated(counts[letter, 1], counts[_TOTAL, 1], learnt[line, 1], random)
            for order in range(1, _ORDER):
                ngram, context = slots[place, order], slots[place - 1, order - 1]
                native = _interpolated(counts[ngram, 0], counts[context, 0], learnt[line, 0], native)
                foreign = _interpolated(counts[ngram, 1], counts[context, 1], learnt[line, 1], foreign)
            run_native *= max(native, _LEAST_PROBABILITY)
            run_gain *= min(max(native / random, 1 / _MOST_ODDS), _MOST_ODDS)
            run_contrast *= min(max(native / foreign, 1 / _MOST_ODDS), _MOST_ODDS)
            weight = weights[place]
            total, squares = total + weight, squares + weight * weight
            # Logarithms are slow, so they are taken only where the weight changes or a product gets small.
            if place + 1 == starts[line + 1] or weights[place + 1] != weight or place % 64 == 0:
                scores[0, line] += weight * np.log(run_native)
                scores[1, line] += weight * np.log(run_gain)
                scores[2, line] += weight * np.log(run_contrast)
                run_native = run_gain = run_contrast = 1.0
        if total:
            for row in range(3):
                scores[row, line] /= total
            scores[3, line] = total * total / squares


def _interpolated(count: int, context_count: int, learnt: int, shorter: float) -> float:
    """Give a letter's probability after a context, smoothed towards its probability after a shorter one."""
    seen = max(context_count - learnt, 0)
    smoothing = _SMOOTHING + np.sqrt(seen)
    scale = 1 / (seen + smoothing)
    return float(min(max(count - learnt, 0), seen) * scale + smoothing * scale * shorter)
