"""What the tuners share: the candidates as arrays, their folds, and a ridge regression's sums by fold."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from marian_wmt.core.arrays import Floats, Floats32, Ints

FOLDS = 5


class CandidateArrays(NamedTuple):
    """The features and the metric's statistics of all the candidates, which lie along the last axis."""

    features: Floats32
    statistics: Floats32
    starts: Ints
    """Segment `s` has the candidates from `starts[s]` up to `starts[s + 1]`."""

    def rows(self, candidates: Ints) -> Floats:
        """Give the statistics of these candidates, along a new last axis."""
        return self.statistics.T[candidates].astype(float)

    def gains(self, slopes: Floats) -> Floats:
        """Give each candidate's first-order gain, given what each statistic adds to the score."""
        return cast(Floats, slopes.astype(np.float32) @ self.statistics)

    def folds(self) -> list[slice]:
        """Give the candidates of each fold."""
        return [slice(*ends) for ends in pairwise(self.starts[fold_cuts(len(self.starts) - 1)])]


class FittedWeights(NamedTuple):
    """The result of cross-validation."""

    weights: Floats
    held_out: Floats
    """Each candidate's score by the weights that were fitted without its segment."""


def fold_cuts(segments: int) -> Ints:
    """Give the bounds of the folds. They are runs of consecutive segments, so few documents lie in two."""
    return np.arange(FOLDS + 1) * segments // FOLDS


def ridge(features: Floats32, targets: Floats, penalties: Floats, folds: list[slice]) -> Iterator[Floats]:
    """Yield the weights of a ridge regression without each fold in turn, and then with all of them."""
    products = np.array([features[:, fold] @ features[:, fold].T for fold in folds], float)
    moments = np.array([features[:, fold] @ targets[fold] for fold in folds], float)
    for left_out in range(FOLDS + 1):
        others = np.arange(FOLDS) != left_out
        yield np.linalg.solve(products[others].sum(axis=0) + np.diag(penalties), moments[others].sum(axis=0))


def centred(values: Floats, starts: Ints) -> Floats:
    """Subtract each segment's mean along the last axis. A constant becomes exactly 0."""
    counts = np.diff(starts)
    values = values - values[..., starts[:-1]].repeat(counts, axis=-1)
    values -= (np.add.reduceat(values, starts[:-1], axis=-1) / counts).repeat(counts, axis=-1)
    return values
