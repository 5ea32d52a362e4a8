"""Nearest neighbours among sentence vectors, and the ratio margin (Artetxe and Schwenk, 2019)."""

from collections.abc import Callable, Sequence

import numpy as np

from marian_wmt.alignment.words import Floats, Ints
from marian_wmt.mining.blocks import in_blocks
from marian_wmt.mining.pairs import Candidates

K = 4
EXACT_UP_TO = 40_000
"""With more lines than this on both sides, faiss searches only the clusters nearest to each line."""
PROBES = 48
_BLOCK_CELLS = 1 << 22

Encode = Callable[[Sequence[str]], Floats]


class Neighbours:
    """Each line's K nearest lines of the other language, by cosine."""

    def __init__(self, source: Floats, target: Floats, cores: int) -> None:
        """The vectors are scaled to unit length in place."""
        for vectors in (source, target):
            vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-12
        self._source, self._target = source, target
        nearest = exact if min(len(source), len(target)) <= EXACT_UP_TO else approximate
        self._ahead, self._targets = nearest(source, target, cores)
        self._back, self._sources = nearest(target, source, cores)

    def margins(self) -> Candidates:
        """Each source line's best pair and each target line's: the `max` retrieval."""
        sources, targets = np.arange(len(self._source))[:, None], np.arange(len(self._target))[:, None]
        best = []
        for i, j, cosines in ((sources, self._targets, self._ahead), (self._sources, targets, self._back)):
            margins = cosines / np.maximum(self._usual(i, j), 1e-6)
            place = np.arange(len(margins)), margins.argmax(axis=1)
            best.append([column[place] for column in np.broadcast_arrays(i, j, margins)])
        return Candidates(*map(np.concatenate, zip(*best, strict=True)))

    def proposals(self, cores: int) -> tuple[Ints, Ints]:
        return self._targets, self._sources

    def evidence(self, sources: Ints, targets: Ints) -> list[Floats]:
        cosines = np.einsum("ij,ij->i", self._source[sources], self._target[targets])
        return [cosines, self._usual(sources, targets)]

    def _usual(self, sources: Ints, targets: Ints) -> Floats:
        usual: Floats = (self._ahead[sources].mean(axis=-1) + self._back[targets].mean(axis=-1)) / 2
        return usual


def exact(queries: Floats, keys: Floats, cores: int) -> tuple[Floats, Ints]:
    """The cosines and the numbers of each query's nearest keys."""
    numbers = np.zeros((len(queries), min(K, len(keys))), np.int64)
    nearest = np.zeros(numbers.shape, np.float32)

    def search(block: slice) -> None:
        cosines = queries[block] @ keys.T
        for rank in range(numbers.shape[1]):
            place = np.arange(len(cosines)), cosines.argmax(axis=1)
            numbers[block, rank], nearest[block, rank] = place[1], cosines[place]
            cosines[place] = -np.inf

    in_blocks(search, len(queries), max(4, _BLOCK_CELLS // len(keys)), cores)
    return nearest, numbers


def approximate(queries: Floats, keys: Floats, cores: int) -> tuple[Floats, Ints]:
    """The same through an inverted file. Where the nearest clusters have too few keys, cosines are 0."""
    import faiss

    faiss.omp_set_num_threads(cores)
    clusters = int(2 * len(keys) ** 0.5)
    # Between unit vectors, the nearest are the most similar. Distance makes more even clusters than cosine.
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(keys.shape[1]), keys.shape[1], clusters)
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid, index.nprobe = 1, 64, PROBES
    index.train(keys)
    index.add(keys)
    numbers = index.search(queries, K)[1]
    cosines = in_blocks(
        lambda block: np.einsum("ij,ikj->ik", queries[block], keys[numbers[block]]), len(queries), 4096, cores
    )
    return np.concatenate(cosines) * (numbers >= 0), np.maximum(numbers, 0)
