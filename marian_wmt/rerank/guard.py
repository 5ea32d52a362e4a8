"""Keep the best single system's translation unless held-out segments show that changing it pays."""

from dataclasses import dataclass

import numpy as np

from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints

BLOCKS = 25
"""Runs of consecutive segments are resampled whole, since a system does well or badly on whole documents."""
CLEAR = 0.9
"""A system is clearly the best if its chance of coming first on another test set is this high."""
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
    """Find how far to shrink towards the `best` single system.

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
    stays, luck = _standing(single_scores, single_samples)
    lucks = luck * changes.sum(axis=0) / len(changed)
    if stays >= CLEAR:  # a safe choice, given up only for a gain above its standard error
        step = (gains - errors).argmax()
        holds = gains[step] > errors[step]
    else:  # retreating to it is a gamble too, so go only as far as it takes to expect a gain
        step = (gains + lucks > 0).argmax()
        holds = gains[step] + lucks[step] > 0
    return (
        Verdict(*(float(values[step]) for values in (margins, gains, lucks, errors))) if holds else Verdict()
    )


def _block_starts(size: int) -> Ints:
    return np.unique(np.arange(BLOCKS) * size // BLOCKS)


def _standing(scores: Floats, samples: Floats) -> tuple[float, float]:
    """The chance that the best system stays first on another set, and how much of its score is luck.

    Two sets differ by √2 times as much as a set and its resamples. The luck is the bootstrap's optimism.
    """
    surplus = (samples - samples.mean(axis=0)) * np.sqrt(2)
    winners = (scores + surplus).argmax(axis=1)
    luck = surplus[np.arange(len(samples)), winners].mean()
    return float(np.mean(winners == scores.argmax())), max(0.0, float(luck))
