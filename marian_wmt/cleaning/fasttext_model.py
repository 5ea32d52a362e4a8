"""Predict the languages of a batch of lines with a fastText model."""

from collections import deque
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from marian_wmt.cleaning.fasttext_file import Classifier, read_classifier
from marian_wmt.cleaning.sentence_vectors import SentenceVectors
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of


class Prediction(NamedTuple):
    """For each line: the probability of the expected language, the best language, and its probability.

    The best language is exact where its probability is over one half.
    """

    expected: NDArray[np.floating]
    best_language: NDArray[np.str_]
    best: NDArray[np.floating]


class Model(Protocol):
    languages: NDArray[np.str_]
    """The language of each label."""

    def predict(self, text: str, language: str) -> Prediction:
        """`text` has LF after each line."""


def load_model(path: Path) -> Model:
    try:
        classifier = read_classifier(path)
        return _TreeModel(classifier) if classifier else _LibraryModel(path)
    except ValueError as error:
        raise UserError(
            f"{path} is not a fastText classifier: {error}. Name one such as lid.176.bin, or copy it again."
        ) from error


def _languages(labels: list[str]) -> NDArray[np.str_]:
    return np.array([language_of(label.removeprefix("__label__")) for label in labels])


class _TreeModel:
    """A hierarchical softmax, as in lid.176. Only two paths through the tree are computed."""

    def __init__(self, classifier: Classifier) -> None:
        self.languages = _languages(list(classifier.labels))
        self._vectors = SentenceVectors(classifier)
        self._branches = classifier.branches
        self._children = _huffman_tree(list(classifier.labels.values()))

    def predict(self, text: str, language: str) -> Prediction:
        hidden, labels = self._vectors(text.encode()), len(self.languages)
        leaves = np.flatnonzero(self.languages == language).tolist()
        expected = np.sum([self._probability(hidden, leaf) for leaf in leaves], 0)
        nodes, best = np.full(len(hidden), 2 * labels - 2), np.ones(len(hidden))
        while len(inside := np.flatnonzero(nodes >= labels)):
            branch = nodes[inside] - labels
            logits = np.einsum("ij,ij->i", hidden[inside], self._branches[branch])
            best[inside] *= _sigmoid(np.abs(logits))
            nodes[inside] = self._children[branch, (logits > 0).astype(int)]
        return Prediction(expected, self.languages[nodes], best)

    def _probability(self, hidden: NDArray[np.float32], node: int) -> NDArray[np.floating]:
        probability = np.ones(len(hidden))
        while len(parent := np.argwhere(self._children == node)):
            branch, right = parent[0]
            logits = np.einsum("ij,j->i", hidden, self._branches[branch])
            probability *= _sigmoid(logits if right else -logits)
            node = branch + len(self.languages)
        return probability


def _sigmoid(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _huffman_tree(counts: list[int]) -> NDArray[np.int64]:
    """The two children of each inner node. Leaves come by falling count, and inner nodes after them."""
    leaves, inner = list(enumerate(counts)), deque[tuple[int, int]]()
    children = []
    for node in range(len(counts), 2 * len(counts) - 1):
        (left, few), (right, more) = (
            leaves.pop() if leaves and (not inner or leaves[-1][1] < inner[0][1]) else inner.popleft()
            for _ in range(2)
        )
        inner.append((node, few + more))
        children.append((left, right))
    return np.array(children)


class _LibraryModel:
    """Any other fastText classifier, through the library itself."""

    def __init__(self, path: Path) -> None:
        import fasttext

        self._model = fasttext.load_model(str(path))
        self._numbers = {label: number for number, label in enumerate(self._model.get_labels())}
        self.languages = _languages(list(self._numbers))

    def predict(self, text: str, language: str) -> Prediction:
        lines = text.split("\n")[:-1]
        table = np.zeros((len(lines), len(self.languages)))
        for row, labels, chances in zip(table, *self._model.predict(lines, -1, 1e-3), strict=True):
            row[[self._numbers[label] for label in labels]] = chances
        expected = table[:, self.languages == language].sum(1)
        return Prediction(expected, self.languages[table.argmax(1)], table.max(1))
