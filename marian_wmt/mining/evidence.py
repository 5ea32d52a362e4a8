"""What speaks for and against a pair of lines being translations."""

import re
import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np

from marian_wmt.alignment.table import NULL
from marian_wmt.alignment.training import frequencies, learn_table
from marian_wmt.alignment.words import Floats, Ints, Sentences
from marian_wmt.mining.index import likeliest
from marian_wmt.mining.stems import QUOTES, stem_numbers

PROPOSALS = 6
_MARKS = re.compile(f"[?!:({QUOTES}]")
_NUMBERS = re.compile(r"\d+")


class Translations:
    """Lexical probabilities between words that are cut to `letters`, against those words' frequencies."""

    def __init__(
        self, lines: Sequence[Sentences], known: Sequence[Sentences], words: Sequence[list[str]], letters: int
    ) -> None:
        numbers, stems = stem_numbers(words, letters)
        size = len(stems)
        self._lines, known = (
            [side.renumbered(stem) for side, stem in zip(sides, numbers, strict=True)]
            for sides in (lines, known)
        )
        # A stem that both languages have is seen once as its own translation: names, cognates and numerals.
        shared = np.intersect1d(numbers[0], numbers[1])
        known = [side.followed_by(Sentences(shared, np.arange(len(shared) + 1))) for side in known]
        table = learn_table(known[0], known[1], (size, size))

        numerals = np.array([stem.isdigit() for stem in stems])
        unlinked, backgrounds = [], []
        for side, learnt, links in zip(
            self._lines, known, (table.source_totals, table.target_totals), strict=True
        ):
            # A word without a translation counts against a pair as far as it usually has one.
            linked = links / (np.bincount(learnt.ids, minlength=size) + 1)
            unlinked.append(1 - np.clip(linked, 0.8 * numerals, 0.95).astype(np.float32))
            backgrounds.append((frequencies(side.ids, size) + frequencies(learnt.ids, size)) / 2)
        self._chance = [
            np.bincount(side.owners, np.log(background)[side.ids], side.size)
            for side, background in zip(self._lines, backgrounds, strict=True)
        ]
        # The table's floor for a word is NULL times the frequency that it is given here.
        self._likelihood = table._replace(
            source_frequencies=unlinked[0] * backgrounds[0] / NULL,
            target_frequencies=unlinked[1] * backgrounds[1] / NULL,
        )
        self._coverage = table._replace(source_frequencies=unlinked[0], target_frequencies=unlinked[1])
        self._lengths = [side.lengths for side in self._lines]

    def proposals(self, cores: int) -> tuple[Ints, Ints]:
        """Likely targets for each source, and likely sources for each target. -1 is none."""
        source, target = self._lines
        return (
            likeliest(self._coverage, source, target, PROPOSALS, cores),
            likeliest(self._coverage.reversed(), target, source, PROPOSALS, cores),
        )

    def evidence(self, sources: Ints, targets: Ints) -> list[Floats]:
        """In each direction: the log-likelihood ratio, whole and per word, and the words' coverage."""
        source, target = self._lines
        likelihood = self._likelihood.scores(source, target, sources, targets, ordered=True)
        coverage = self._coverage.scores(source, target, sources, targets)
        features = []
        for side, lines, column in ((1, targets, 0), (0, sources, 2)):
            ratio, words = likelihood[:, column] - self._chance[side][lines], self._lengths[side][lines]
            covered = coverage[:, column + 1] - words * np.log(NULL)
            features += [ratio, ratio / (words + 2), covered / (words + 2)]
        return features


class Shapes:
    """Lengths, numerals and telling punctuation, which need no dictionary."""

    def __init__(self, lines: Sequence[Sequence[str]], known: Sequence[Sequence[str]]) -> None:
        self._sizes = [_log_sizes(side) for side in lines]
        self._usual = np.median(_log_sizes(known[0]) - _log_sizes(known[1]))
        self._signs = [np.array([_signs(line) for line in side], np.uint64) for side in lines]

    def evidence(self, sources: Ints, targets: Ints) -> list[Floats]:
        source, target = self._sizes[0][sources], self._sizes[1][targets]
        mismatch, size = abs(source - target - self._usual), (source + target) / 2
        numbers, marks = np.bitwise_count(self._signs[0][sources] ^ self._signs[1][targets]).T
        return [size, mismatch, mismatch * np.exp(size / 2), np.minimum(numbers, 3), marks]


def _log_sizes(lines: Sequence[str]) -> Floats:
    return np.log(
        np.array([len(unicodedata.normalize("NFC", line.strip())) + 5 for line in lines], np.float32)
    )


def _signs(line: str) -> tuple[int, int]:
    """The line's numerals and its marks, each as a set of bits. All quotation marks are one mark."""
    line = unicodedata.normalize("NFKC", line)
    numbers = {1 << zlib.crc32(number.encode()) % 64 for number in _NUMBERS.findall(line)}
    return sum(numbers), sum({1 << "?!:(".find(mark) + 1 for mark in _MARKS.findall(line)})
