"""Bilingual word embeddings as Bivec learns them (Luong et al., 2015): skip-gram across parallel text.

A word predicts its own neighbours, and those of the word at the same relative place in the translation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from marian_wmt.alignment.lexicon import UNKNOWN, WordIds, read_arrays, write_arrays
from marian_wmt.core.arrays import Floats32, Ids, Ints, TokenArray
from marian_wmt.core.kernels import kernel
from marian_wmt.mining.inputs import SEED

DIMENSION = 128
WINDOW = 5
NEGATIVES = 5
MIN_COUNT = 5
SUBSAMPLING = 1e-3
LEARNING_RATE = 0.075
"""Three times word2vec's, which would need many more passes over a small corpus."""
PASSES = (3, 100)
"""The fewest and the most passes over the text. Between them, training stops after ENOUGH_PAIRS pairs."""
ENOUGH_PAIRS = 100_000
_BATCH = 256
_OFFSETS = np.array([offset for offset in range(-WINDOW, WINDOW + 1) if offset])


@dataclass(frozen=True)
class WordVectors:
    """The words of two languages as vectors in one space. An unknown word's vector is 0."""

    words: Sequence[WordIds]
    vectors: Sequence[Floats32]

    @classmethod
    def learn(
        cls, pairs: Sequence[Sequence[str]], languages: Sequence[str], progress: Callable[[str], None]
    ) -> "WordVectors":
        """Learn from parallel text, on one thread, so that the same text gives the same vectors."""
        random = np.random.default_rng(SEED)
        sides = [
            _SkipGramSide(*side, random) for side in zip(zip(*pairs, strict=True), languages, strict=True)
        ]
        passes = int(np.clip(ENOUGH_PAIRS // len(pairs), *PASSES))
        for done in range(passes):
            progress(f"learning word vectors, pass {done + 1} of {passes}")
            order = random.permutation(len(pairs))
            for start in range(0, len(pairs), _BATCH):
                rate = LEARNING_RATE * (1 - (done + start / len(pairs)) / passes)
                batch = [(side, side.subsampled(order[start : start + _BATCH], random)) for side in sides]
                for (own, ours), (other, theirs) in product(batch, repeat=2):
                    words, contexts = _contexts(ours, theirs, random)
                    noise = other.noise[random.integers(len(other.noise), size=(len(words), NEGATIVES))]
                    outputs = np.column_stack([contexts, noise])
                    _descend(own.inputs, other.outputs, words, outputs, rate, np.empty(DIMENSION, np.float32))
        return cls([side.words for side in sides], [side.inputs for side in sides])

    @classmethod
    def load(cls, path: Path) -> "WordVectors":
        """Read a file that `save` wrote."""
        source, target, vectors = read_arrays(path, ("source_vectors", "target_vectors"))
        return cls((source, target), vectors)

    def save(self, path: Path) -> None:
        """Write the words and their vectors as one .npz file."""
        arrays = {"source_vectors": self.vectors[0], "target_vectors": self.vectors[1]}
        write_arrays(path, self.words, arrays)

    def encode(self, lines: Sequence[str], language: str) -> Floats32:
        """Sum the word vectors of each line. The sum has the same cosines as the mean."""
        side = [words.language for words in self.words].index(language)
        sums = np.zeros((len(lines), self.vectors[side].shape[1]), np.float32)
        _add(self.vectors[side], *self.words[side].sentences(lines), sums)
        return sums


class _SkipGramSide:
    """One language's text, its input and output vectors, and its table of negative samples."""

    def __init__(self, lines: Sequence[str], language: str, random: np.random.Generator) -> None:
        every = WordIds(language)
        sentences = every.sentences(lines)
        counts = np.bincount(sentences.ids)
        self.words = WordIds(language, (word for word, n in every.numbers.items() if counts[n] >= MIN_COUNT))
        self._sentences = sentences.renumbered(self.words.ids(every.numbers))
        shares = np.bincount(self._sentences.ids) / len(sentences.ids)
        ratios = SUBSAMPLING / np.maximum(shares, 1e-12)
        self._kept, weights = np.sqrt(ratios) + ratios, shares**0.75
        self._kept[UNKNOWN] = weights[UNKNOWN] = 0
        slots = np.ceil(weights / max(weights.sum(), 1e-12) * 1e6).astype(np.int64)
        self.noise = np.repeat(np.arange(len(shares), dtype=np.int32), slots)
        self.inputs = (random.random((len(shares), DIMENSION), np.float32) - 0.5) / DIMENSION
        self.inputs[UNKNOWN] = 0
        self.outputs = np.zeros_like(self.inputs)

    def subsampled(self, chosen: Ints, random: np.random.Generator) -> TokenArray:
        """Give the chosen sentences without unknown words, and with frequent words subsampled."""
        some = self._sentences.take(chosen)
        kept = random.random(len(some.ids)) < self._kept[some.ids]
        return TokenArray.of(some.ids[kept], np.bincount(some.owners[kept], minlength=some.size))


def _contexts(ours: TokenArray, theirs: TokenArray, random: np.random.Generator) -> tuple[Ids, Ids]:
    """Pair each word of `ours` with the words of `theirs` in a window of random width around its place."""
    owners = ours.owners
    lengths = theirs.lengths[owners]
    centres = (np.arange(len(owners)) - ours.starts[owners]) * lengths // ours.lengths[owners]
    places = centres[:, None] + _OFFSETS
    reach = random.integers(1, WINDOW + 1, (len(owners), 1))
    rows, columns = np.nonzero((abs(_OFFSETS) <= reach) & (places >= 0) & (places < lengths[:, None]))
    return ours.ids[rows], theirs.ids[theirs.starts[owners[rows]] + places[rows, columns]]


@kernel(fastmath=True)
def _descend(
    inputs: Floats32, outputs: Floats32, words: Ids, predicted: Ids, rate: float, change: Floats32
) -> None:
    """Move each word towards the first of its row in `predicted`, and away from the others."""
    for n in range(len(words)):
        word = inputs[words[n]]
        for d in range(DIMENSION):
            change[d] = 0
        for k in range(predicted.shape[1]):
            if k and predicted[n, k] == predicted[n, 0]:
                continue
            other, dot = outputs[predicted[n, k]], np.float32(0)
            for d in range(DIMENSION):
                dot += word[d] * other[d]
            step = np.float32(rate * ((k == 0) - 1 / (1 + np.exp(min(-dot, np.float32(30))))))
            for d in range(DIMENSION):
                change[d] += step * other[d]
                other[d] += step * word[d]
        for d in range(DIMENSION):
            word[d] += change[d]


@kernel()
def _add(vectors: Floats32, ids: Ids, starts: Ints, sums: Floats32) -> None:
    for line in range(len(sums)):
        for word in ids[starts[line] : starts[line + 1]]:
            for d in range(sums.shape[1]):
                sums[line, d] += vectors[word, d]
