"""Batch k-best MIRA (Cherry and Foster, 2012), with the update rule of Moses' `kbmira`."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints

Singles = NDArray[np.float32]

C = 0.003
DECAY = 0.999


class Lists(NamedTuple):
    """Candidates lie along the last axis. Segment `s` has those from `starts[s]` up to `starts[s + 1]`."""

    features: Singles
    statistics: Singles
    """As `Bleu` lays them out."""
    starts: Ints


def mira(lists: Lists, visits: Ints, initial: Floats, c: float = C) -> Floats:
    """Visit the segments in the given order, and return the mean of the weights after each update."""
    weights, total = initial.copy(), np.zeros_like(initial)
    room = int(np.diff(lists.starts).max())
    factors = np.zeros((int(lists.statistics[0].max()) + 1, 2))
    background = np.ones(len(lists.statistics))
    updates = _mira(
        *lists, visits, c, weights, total, background, np.empty(room, np.float32), np.empty(room), factors
    )
    return total / updates if updates else weights


@njit(cache=True, fastmath=True, error_model="numpy")
def _mira(
    features: Singles,
    statistics: Singles,
    starts: Ints,
    visits: Ints,
    c: float,
    weights: Floats,
    total: Floats,
    background: Floats,
    scores: Singles,
    gains: Floats,
    factors: Floats,
) -> int:
    """A gain is the BLEU of a candidate together with the background, times their references' length.

    All of it but the matches follows from the candidate's length, so `factors` keeps that part by length,
    beside the visit for which it holds.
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
