"""Fit weights by ridge regression on each candidate's first-order gain in the metric.

Every candidate counts, where MIRA looks at two of each segment, so the weights vary less on a small dev set.
The n-gram posteriors already predict the gain. Given them, the regression only corrects that prediction.
"""

from collections.abc import Sequence

import numpy as np

from marian_wmt.core.arrays import Floats, Floats32, Ints
from marian_wmt.rerank.folds import CandidateArrays, FittedWeights, centred, ridge
from marian_wmt.rerank.objective import Objective
from marian_wmt.rerank.pool import best_of

PENALTY = 20.0
"""The L2 penalty on a scaled feature's weight. It halves the weight on a dev set of this many segments."""
REDUNDANT_PENALTY = 1500.0
REDUNDANT = ("consensus", "length", "numbers", "system")
"""Beside the posteriors, these groups say little that is new, and get the higher penalty."""
ROUNDS = 6


def regress(
    lists: CandidateArrays,
    names: Sequence[str],
    baseline: Ints,
    objective: Objective,
    predicted: Floats | None,
) -> tuple[FittedWeights, Floats]:
    """Return the cross-validated weights of the scaled features, and the slopes that define a gain.

    `predicted` has the statistics that the posteriors expect of each candidate. Their gain is then one more
    feature, whose weight comes last and is not scaled. Scores are in points of the metric: their mean over
    the segments is the change in the corpus's score.

    The slopes depend on the corpus that is chosen, above all on its length. So they are first those of the
    `baseline`'s choices, and move in each round halfway to those of the held-out choices.
    """
    importance, folds = _importance(lists), lists.folds()
    features = lists.features * importance
    redundant = [predicted is not None and name.partition(":")[0] in REDUNDANT for name in names]
    penalties = np.where(redundant, REDUNDANT_PENALTY, PENALTY)
    if predicted is not None:
        features, penalties = np.pad(features, ((0, 1), (0, 0))), np.append(penalties, PENALTY)
    totals, prior = lists.rows(baseline).sum(axis=0), np.zeros(len(features))
    for _ in range(ROUNDS):
        slopes = objective.slopes(totals) * len(baseline)
        gains = centred(lists.gains(slopes), lists.starts)
        if predicted is not None:
            expected = centred(predicted @ slopes, lists.starts)
            features[-1], prior[-1], penalties[-1] = expected * importance, 1, PENALTY * (expected.var() or 1)
            gains -= expected
        *by_fold, weights = (prior + own for own in ridge(features, gains * importance, penalties, folds))
        scores = [
            own.astype(np.float32) @ features[:, fold] for own, fold in zip(by_fold, folds, strict=True)
        ]
        held_out = np.concatenate(scores, dtype=float) / importance
        totals = (totals + lists.rows(best_of(held_out, lists.starts)).sum(axis=0)) / 2
    return FittedWeights(weights, held_out), slopes


def _importance(lists: CandidateArrays) -> Floats32:
    """Give the square root of each candidate's weight in the regression.

    A segment's candidates share its weight, which is about 1. It falls with length, as the noise grows.
    """
    counts = np.diff(lists.starts)
    lengths = np.add.reduceat(lists.statistics[0], lists.starts[:-1]) / counts + 1
    weights = 1.25 / (lengths / lengths.mean() + 0.25) / counts
    importance: Floats32 = np.sqrt(weights).astype(np.float32).repeat(counts)
    return importance
