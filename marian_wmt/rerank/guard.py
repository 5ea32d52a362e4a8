"""Keep the best single system's translation unless held-out segments show that changing it pays."""

from dataclasses import dataclass

import numpy as np

from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.metric import Floats

BLOCKS = 25
"""Runs of consecutive segments are resampled whole, since a system does well or badly on whole documents."""
UNDONE = (0.25, 0.5, 0.75, 0.9)
"""The steps of shrinking: what share of the reranker's changes, the least confident, each takes back."""


@dataclass(frozen=True)
class Verdict:
    """A candidate must beat the best single system's by more than `margin`. None means that none can."""

    margin: float | None = None
    gain: float = 0.0
    """In BLEU, on held-out segments."""
    error: float = 0.0


def judge(bleu: Bleu, single: Floats, chosen: Floats, leads: Floats) -> Verdict:
    """Shrink towards the best single system until the held-out gain exceeds its standard error.

    `single` has the statistics of that system's choice for each segment. `chosen` has those of the
    reranker's while the segment was held out, and `leads` by how much the reranker preferred its own.
    """
    if not (leads > 0).any():
        return Verdict()
    margins = [0.0, *np.quantile(leads[leads > 0], UNDONE).tolist()]
    changes = leads[:, None] > [*margins, np.inf]
    mixed = np.where(changes[..., None], chosen[:, None], single[:, None])
    blocks = np.add.reduceat(mixed, np.unique(np.arange(BLOCKS) * len(leads) // BLOCKS))
    scores, samples = bleu.score(blocks.sum(axis=0)), bleu.score(bootstrap.resample([blocks])[0])
    gains, errors = (scores - scores[-1]).tolist(), (samples - samples[:, -1:]).std(axis=0).tolist()
    return next((step for step in map(Verdict, margins, gains, errors) if step.gain > step.error), Verdict())
