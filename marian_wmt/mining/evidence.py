"""The features of the default method, and its search for the pairs that are worth scoring.

Words are cut to stems, so that inflected forms, and names and cognates across languages, fall together.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from marian_wmt.alignment.segmentation import ascii_digits
from marian_wmt.alignment.table import NULL, LexicalTable, frequencies, learn_table
from marian_wmt.core.arrays import Floats32, Ids, Ints, TokenArray
from marian_wmt.core.kernels import kernel
from marian_wmt.mining.candidates import in_blocks

PROPOSALS = 6
VISITS = 20_000
"""A line looks up its words, rarest first, until it has visited this many lines of the other side."""
_LEAST_PROBABILITY = 0.03
QUOTES = '"„“”«»「」'
_ALIKE = str.maketrans(
    dict(zip("kywzjł", "civsil", strict=True))
    | {"x": "cs"}
    | dict.fromkeys(QUOTES, '"')
    | dict.fromkeys(map(chr, range(0x300, 0x370)))
)
_DOUBLED = re.compile(r"([^\W\d])\1+")
_WIDE = "\u2e80"  # from here on, one character says about as much as two letters
_MARKS = re.compile(f"[?!:({QUOTES}]")
_MARK_BITS = {"?": 2, "!": 4, ":": 8, "(": 16}
_NUMBERS = re.compile(r"\d+")


class StemEvidence:
    """Features from a lexical table of stems, which are words cut to `letters` characters.

    `lines` are the two sides to mine, `known` the two sides to learn from, and `words` the spellings of the
    ids.
    """

    def __init__(
        self,
        lines: Sequence[TokenArray],
        known: Sequence[TokenArray],
        words: Sequence[list[str]],
        letters: int,
    ) -> None:
        numbers, stems = stem_numbers(words, letters)
        size = len(stems)
        self._lines, known = (
            [side.renumbered(stem) for side, stem in zip(sides, numbers, strict=True)]
            for sides in (lines, known)
        )
        # A stem that both languages have is seen once as its own translation: names, cognates and numerals.
        shared = np.intersect1d(numbers[0], numbers[1])
        known = [TokenArray.joined([side, TokenArray(shared, np.arange(len(shared) + 1))]) for side in known]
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
        """Give likely targets for each source line, and likely sources for each target line, or -1."""
        source, target = self._lines
        return (
            likeliest(self._coverage, source, target, PROPOSALS, cores),
            likeliest(self._coverage.reversed(), target, source, PROPOSALS, cores),
        )

    def evidence(self, sources: Ints, targets: Ints) -> list[Floats32]:
        """Give each pair's log-likelihood ratio, whole and per word, and coverage, in both directions."""
        source, target = self._lines
        likelihood = self._likelihood.scores(source, target, sources, targets, ordered=True)
        coverage = self._coverage.scores(source, target, sources, targets)
        features = []
        for side, lines, column in ((1, targets, 0), (0, sources, 2)):
            ratio, words = likelihood[:, column] - self._chance[side][lines], self._lengths[side][lines]
            covered = coverage[:, column + 1] - words * np.log(NULL)
            features += [ratio, ratio / (words + 2), covered / (words + 2)]
        return features


class SurfaceEvidence:
    """Features that need no dictionary: how well lengths, numerals and punctuation agree."""

    def __init__(self, lines: Sequence[Sequence[str]], known: Sequence[Sequence[str]]) -> None:
        self._sizes = [_log_sizes(side) for side in lines]
        self._usual_ratio = np.median(_log_sizes(known[0]) - _log_sizes(known[1]))
        self._signs = [np.array([_signs(line) for line in side], np.uint64) for side in lines]

    def evidence(self, sources: Ints, targets: Ints) -> list[Floats32]:
        """Give each pair's length, its mismatch in length, and its unmatched numerals and marks."""
        source, target = self._sizes[0][sources], self._sizes[1][targets]
        mismatch, size = abs(source - target - self._usual_ratio), (source + target) / 2
        numbers, marks = np.bitwise_count(self._signs[0][sources] ^ self._signs[1][targets]).T
        return [size, mismatch, mismatch * np.exp(size / 2), np.minimum(numbers, 3), marks]


def _log_sizes(lines: Sequence[str]) -> Floats32:
    return np.log(
        np.array([len(unicodedata.normalize("NFC", line.strip())) + 5 for line in lines], np.float32)
    )


def _signs(line: str) -> tuple[int, int]:
    """Give the line's numerals and its punctuation, each as a bit set. All quotation marks share a bit."""
    line = ascii_digits(unicodedata.normalize("NFKC", line))
    numbers = {1 << zlib.crc32(number.encode()) % 64 for number in _NUMBERS.findall(line)}
    return sum(numbers), sum({_MARK_BITS.get(mark, 1) for mark in _MARKS.findall(line)})


def spellings(words: Iterable[str]) -> list[str]:
    """Drop the accents of words, and unify what Latin alphabets spell in several ways, such as k and c."""
    text = unicodedata.normalize("NFD", "\n".join(words)).replace("ph", "f").replace("th", "t")
    return _DOUBLED.sub(r"\1", unicodedata.normalize("NFC", text.translate(_ALIKE))).split("\n")


def stem_numbers(vocabularies: Iterable[list[str]], letters: int) -> tuple[list[Ids], list[str]]:
    """Give each word's stem as an id that the vocabularies share, and the stems. Numerals stay whole."""
    stems: dict[str, int] = {}

    def number(word: str) -> int:
        stem = word if word.isdigit() else word[: letters // 2 if word >= _WIDE else letters]
        return stems.setdefault(stem, len(stems))

    return [np.array([number(word) for word in words], np.int32) for words in vocabularies], list(stems)


def likeliest(table: LexicalTable, source: TokenArray, target: TokenArray, count: int, cores: int) -> Ints:
    """Find `count` target lines for each source line in an inverted index, or -1 where too few share a word.

    A pair's score is the summed rarity (IDF) of the words that it shares in translation, divided by that of
    all its words.
    """
    words = len(table.target_totals)
    word, line = np.divmod(np.unique(target.ids.astype(np.int64) * target.size + target.owners), target.size)
    holders = TokenArray.of(line.astype(np.int32), np.bincount(word, minlength=words))
    rarity = np.log((target.size + 1) / (holders.lengths + 0.5))
    by_rarity = np.argsort(holders.lengths, kind="stable")
    ranks = np.argsort(by_rarity)
    masses = np.bincount(line, rarity[word], target.size).astype(np.float32)
    source_masses = (source.lengths * masses.mean() / source.lengths.mean()).astype(np.float32)

    chances = table.counts / table.source_totals[table.sources]
    useful = (chances > _LEAST_PROBABILITY) & (holders.lengths[table.columns] > 0)
    sizes = np.bincount(table.sources[useful], minlength=len(table.source_totals))
    links = TokenArray.of(np.flatnonzero(useful).astype(np.int32), sizes)
    weights = (np.sqrt(chances) * rarity[table.columns]).astype(np.float32)

    def search(block: slice) -> Ints:
        queries = source.take(np.arange(block.start, block.stop))
        terms = links.take(queries.ids)
        # Each query's translated words, rarest first, each once with its highest weight.
        keys = queries.owners[terms.owners].astype(np.int64) * words + ranks[table.columns[terms.ids]]
        keys, places = np.unique(keys, return_inverse=True)
        highest = np.zeros(len(keys), np.float32)
        np.maximum.at(highest, places, weights[terms.ids])
        found = np.full((queries.size, count), -1)
        _search(
            by_rarity[keys % words],
            highest,
            np.searchsorted(keys, np.arange(queries.size + 1) * words),
            source_masses[block],
            *holders,
            masses,
            np.zeros(target.size, np.float32),
            np.empty(target.size + 1, np.int32),
            np.zeros(found.shape, np.float32),
            found,
        )
        return found

    return np.concatenate(in_blocks(search, source.size, 2048, cores))


@kernel()
def _search(
    terms: Ints,
    weights: Floats32,
    starts: Ints,
    source_masses: Floats32,
    holders: Ids,
    holder_starts: Ints,
    masses: Floats32,
    shared: Floats32,
    touched: Ids,
    best: Floats32,
    found: Ints,
) -> None:
    """Add up each query's term weights in the lines that hold them, and keep the best lines in `found`."""
    for query in range(len(found)):
        visits = reached = 0
        for term in range(starts[query], starts[query + 1]):
            lines = holders[holder_starts[terms[term]] : holder_starts[terms[term] + 1]]
            weight = weights[term]
            for line in lines[:VISITS]:
                touched[reached] = line
                reached += shared[line] == 0
                shared[line] += weight
            visits += len(lines)
            if visits >= VISITS:
                break
        for line in touched[:reached]:
            score = shared[line] / (source_masses[query] + masses[line])
            shared[line] = 0
            place = found.shape[1] - 1
            if score > best[query, place]:
                while place and score > best[query, place - 1]:
                    best[query, place], found[query, place] = best[query, place - 1], found[query, place - 1]
                    place -= 1
                best[query, place], found[query, place] = score, line
