"""The guard, which keeps the best single system's translation unless another leads it by a margin."""

import math
from dataclasses import dataclass

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.metric import Metric

BLOCKS = 25
"""Runs of consecutive segments are resampled whole, since a system does well or badly on whole documents."""
UNDONE = (0.25, 0.5, 0.75, 0.9)
"""The shares of the reranker's changes, the least confident first, that the guard takes back in turn."""


@dataclass(frozen=True)
class Guard:
    """The margin that the guard has settled on, and the held-out gain with it."""

    margin: float | None = None
    gain: float = 0.0
    error: float = 0.0


def errors_required(systems: int, has_posteriors: bool) -> float:
    """Say how many standard errors the held-out gain must exceed. With n-gram posteriors, it may be below 0.

    They are already shrunk towards the best single system, and nearly always gain on new text. The held-out
    gain understates that, since that system was picked partly for its luck on these very segments. The more
    systems it was picked from, the more luck it had.
    """
    return -math.log2(systems) / 4 if has_posteriors else 1.0


def settle(metric: Metric, single: Floats, chosen: Floats, leads: Floats, errors: float) -> Guard:
    """Raise the margin until the held-out gain exceeds so many standard `errors`.

    `single` has the statistics of that system's choice for each segment. `chosen` has those of the
    reranker's while the segment was held out, and `leads` by how much the reranker preferred its own.
    """
    if not (leads > 0).any():
        return Guard()
    margins = [0.0, *np.quantile(leads[leads > 0], UNDONE).tolist()]
    changes = leads[:, None] > [*margins, np.inf]
    mixed = np.where(changes[..., None], chosen[:, None], single[:, None])
    blocks = np.add.reduceat(mixed, np.unique(np.arange(BLOCKS) * len(leads) // BLOCKS))
    scores, samples = metric.score(blocks.sum(axis=0)), metric.score(bootstrap.resample([blocks])[0])
    gains, spreads = (scores - scores[-1]).tolist(), (samples - samples[:, -1:]).std(axis=0).tolist()
    guards = map(Guard, margins, gains, spreads)
    return next((guard for guard in guards if guard.gain > errors * guard.error), Guard())
