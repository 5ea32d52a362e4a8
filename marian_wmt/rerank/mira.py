"""Fit weights by cross-validated k-best MIRA (Cherry and Foster, 2012), as Moses' `kbmira` updates them."""

import numpy as np

from marian_wmt.core.arrays import Floats, Floats32, Ints
from marian_wmt.core.kernels import kernel
from marian_wmt.rerank.folds import CandidateArrays, FittedWeights, fold_cuts, ridge
from marian_wmt.scoring.bleu import ORDER

C = 0.003
DECAY = 0.999
EPOCHS = 20
RIDGE = 0.1
START_SCALE = 4.0
"""MIRA wants scores further apart than the gains that the regression predicts."""


def cross_validate(lists: CandidateArrays, seed: int) -> FittedWeights:
    """Run MIRA once for each fold, on the other folds. Features must be scaled, and statistics be BLEU's.

    The weights are the mean of the folds', which varies less than the result of any one run.
    """
    segments, generator = np.arange(len(lists.starts) - 1), np.random.default_rng(seed)
    cuts, parts, gains = fold_cuts(len(segments)), lists.folds(), _linear_gains(lists)
    starts = ridge(lists.features, gains, np.full(len(lists.features), RIDGE * len(gains)), parts)
    held_out, found = np.empty(len(gains)), []
    for fold, (part, start) in enumerate(zip(parts, starts, strict=False)):
        seen = np.delete(segments, slice(cuts[fold], cuts[fold + 1]))
        visits = generator.permuted(np.tile(seen, (EPOCHS, 1)), axis=1).ravel()
        found.append(mira(lists, visits, START_SCALE * start))
        held_out[part] = found[-1].astype(np.float32) @ lists.features[:, part]
    return FittedWeights(np.mean(found, axis=0), held_out)


def _linear_gains(lists: CandidateArrays) -> Floats:
    """Approximate each candidate's BLEU gain to first order. A ridge regression on it starts MIRA well."""
    size, wanted, *counts = lists.statistics[:, lists.starts[:-1]].sum(axis=1, dtype=float) + 1
    precision = np.prod(np.divide(counts[:ORDER], counts[ORDER:])) ** (1 / ORDER)
    shortness = 1 / size if size < wanted else 0
    slopes = np.array([shortness, -shortness, *(np.repeat([1, -1], ORDER) / ORDER / np.array(counts))])
    return lists.gains(wanted * precision * slopes)


def mira(lists: CandidateArrays, visits: Ints, initial: Floats, c: float = C) -> Floats:
    """Run MIRA over the segments in the order of `visits`, and return the mean of its updated weights."""
    weights, total = initial.copy(), np.zeros_like(initial)
    room = int(np.diff(lists.starts).max())
    factors = np.zeros((int(lists.statistics[0].max()) + 1, 2))
    background = np.ones(len(lists.statistics))
    updates = _mira(
        *lists, visits, c, weights, total, background, np.empty(room, np.float32), np.empty(room), factors
    )
    return total / updates if updates else weights


@kernel(fastmath=True)
def _mira(
    features: Floats32,
    statistics: Floats32,
    starts: Ints,
    visits: Ints,
    c: float,
    weights: Floats,
    total: Floats,
    background: Floats,
    scores: Floats32,
    gains: Floats,
    factors: Floats,
) -> int:
    """Update `weights` in place, add them to `total` after each update, and return the number of updates.

    A gain is the BLEU of a candidate together with the background, times their references' length. All of
    it but the matches follows from the candidate's length, so `factors` keeps that part by length, beside
    the visit for which it holds.
    """
    updates = 0
    for visit in range(1, len(visits) + 1):
        start, end = starts[visits[visit - 1]], starts[visits[visit - 1] + 1]
        size = end - start
        for i in range(size):
            scores[i], gains[i] = 0, 1
        for feature in range(len(weights)):
            row, weight = features[feature, start:end], np.float32(weights[feature])
            for i in range(size):
                scores[i] += weight * row[i]
        for order in range(2, 6):
            row, matches = statistics[order, start:end], background[order]
            for i in range(size):
                gains[i] *= matches + row[i]
        for i in range(size):
            gains[i] = np.sqrt(np.sqrt(gains[i]))
        hope = fear = 0
        hoped = feared = -1e300
        row = statistics[0, start:end]
        for i in range(size):
            length = np.uint32(row[i])
            if factors[length, 1] != visit:
                wanted, grams = background[1] + statistics[1, start + i], 1.0
                for order in range(6, 10):
                    grams *= background[order] + statistics[order, start + i]
                brevity = np.exp(min(0.0, 1 - wanted / (background[0] + length)))
                factors[length, 0], factors[length, 1] = wanted * brevity / np.sqrt(np.sqrt(grams)), visit
            gain = gains[i] = gains[i] * factors[length, 0]
            if scores[i] + gain > hoped:
                hope, hoped = i, scores[i] + gain
            if scores[i] - gain > feared:
                fear, feared = i, scores[i] - gain
        if gains[hope] <= gains[fear]:
            continue
        loss, norm = gains[hope] - gains[fear] - (scores[hope] - scores[fear]), 0.0
        for feature in range(len(weights)):
            difference = features[feature, start + hope] - features[feature, start + fear]
            norm += difference * difference
        if loss > 0 and norm > 0:
            step = min(c, loss / norm)
            for feature in range(len(weights)):
                weights[feature] += step * (features[feature, start + hope] - features[feature, start + fear])
                total[feature] += weights[feature]
            updates += 1
        for column in range(len(background)):
            background[column] = DECAY * background[column] + statistics[column, start + hope]
    return updates
