"""Fit weights to candidates whose features and BLEU statistics are known, by cross-validation."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from marian_wmt.rerank.mira import Lists, mira
from marian_wmt.rerank.pool import best_of
from marian_wmt.scoring.bleu import ORDER
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints

FOLDS = 5
EPOCHS = 20
RIDGE = 0.1
START = 4.0
"""MIRA wants scores further apart than the gains that the regression predicts."""


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """The mean of the folds' weights, which varies less than the result of any one run."""
    held_out: Floats
    """Each candidate's score by the weights that were fitted without its segment."""


def cross_validate(lists: Lists, seed: int) -> Fit:
    """Folds are runs of consecutive segments, so that few documents lie in two. Features must be scaled."""
    segments, generator = np.arange(len(lists.starts) - 1), np.random.default_rng(seed)
    cuts = np.arange(FOLDS + 1) * len(segments) // FOLDS
    parts = [slice(*bounds) for bounds in pairwise(lists.starts[cuts])]
    gains = _linear_gains(lists)
    products = np.array([lists.features[:, part] @ lists.features[:, part].T for part in parts], float)
    targets = np.array([lists.features[:, part] @ gains[part] for part in parts], float)
    penalty = RIDGE * len(gains) * np.eye(len(lists.features))
    held_out, found = np.empty(len(gains)), []
    for fold, part in enumerate(parts):
        others = np.arange(FOLDS) != fold
        start = START * np.linalg.solve(products[others].sum(axis=0) + penalty, targets[others].sum(axis=0))
        seen = np.delete(segments, slice(cuts[fold], cuts[fold + 1]))
        found.append(mira(lists, generator.permuted(np.tile(seen, (EPOCHS, 1)), axis=1).ravel(), start))
        held_out[part] = found[-1].astype(np.float32) @ lists.features[:, part]
    return Fit(np.mean(found, axis=0), held_out)


def _linear_gains(lists: Lists) -> Floats:
    """MIRA's gain to first order. A regression on it learns from all candidates, and so starts MIRA well."""
    size, wanted, *counts = lists.statistics[:, lists.starts[:-1]].sum(axis=1, dtype=float) + 1
    precision = np.prod(np.divide(counts[:ORDER], counts[ORDER:])) ** (1 / ORDER)
    shortness = 1 / size if size < wanted else 0
    slopes = np.array([shortness, -shortness, *(np.repeat([1, -1], ORDER) / ORDER / np.array(counts))])
    gains: Floats = (wanted * precision * slopes).astype(np.float32) @ lists.statistics
    return gains


def oracle(lists: Lists) -> Ints:
    """The candidates that the references would choose, by the same first-order gain."""
    return best_of(_linear_gains(lists), lists.starts)
