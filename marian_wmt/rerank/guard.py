"""Keep the best single system's translation unless held-out segments show that changing it pays."""

from dataclasses import dataclass

import numpy as np

from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints

BLOCKS = 25
"""Runs of consecutive segments are resampled whole, since a system does well or badly on whole documents."""
CAUTION = 1.0
"""How many standard errors a gain is lessened by."""
_KEPT = (0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Verdict:
    """A candidate must beat the best single system's by more than `margin`. None means that none can."""

    margin: float | None = None
    held_out: float = 0.0
    """The gain in BLEU on held-out segments."""
    luck: float = 0.0
    """How much more that gain should be on new text, where that system's lead owes nothing to chance."""
    error: float = 0.0


def judge(bleu: Bleu, singles: Floats, best: int, chosen: Floats, leads: Floats) -> Verdict:
    """Find the margin whose gain is surest.

    `singles` has the statistics of each system's first choice, by segment and system. `chosen` has those of
    the reranker's choice while it was held out, and `leads` by how much it preferred that to the `best`'s.
    """
    if not (changed := leads[leads > 0]).size:
        return Verdict()
    margins = np.array([0, *np.quantile(changed, _KEPT)])
    changes = leads[:, None] > margins
    mixed = np.where(changes[..., None], chosen[:, None], singles[:, [best]])
    blocks = [np.add.reduceat(table, _block_starts(len(table))) for table in (singles, mixed)]
    single_scores, mixed_scores = (bleu.score(table.sum(axis=0)) for table in blocks)
    single_samples, mixed_samples = map(bleu.score, bootstrap.resample(blocks))
    gains = mixed_scores - single_scores[best]
    errors = (mixed_samples - single_samples[:, [best]]).std(axis=0)
    lucks = _luck(single_scores, single_samples) * changes.sum(axis=0) / len(changed)
    sure = gains + lucks - CAUTION * errors
    if sure.max() <= 0:
        return Verdict()
    return Verdict(*(float(values[sure.argmax()]) for values in (margins, gains, lucks, errors)))


def _block_starts(size: int) -> Ints:
    return np.unique(np.arange(BLOCKS) * size // BLOCKS)


def _luck(scores: Floats, samples: Floats) -> float:
    """Of systems that are nearly equal, the winner on one set was partly lucky: the bootstrap's optimism."""
    surplus = samples - scores
    surplus -= surplus.mean(axis=0)
    return max(0.0, float(surplus[np.arange(len(samples)), samples.argmax(axis=1)].mean()))
