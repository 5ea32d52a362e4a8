"""Sampled softmax (Jean et al., 2015): choose the target pieces that a batch's output layer scores.

In a small model, the full output layer costs more than all other layers together. So a batch scores its own
labels and a random sample of the other pieces. Each logit is lowered by the log of its piece's chance to be
there, which leaves the model's probabilities over the whole vocabulary right.
"""

from typing import NamedTuple

import numpy as np

from marian_wmt.core.arrays import Floats, Floats32, Ids
from marian_wmt.engine.builtin.structs import LANES, NEVER

SAMPLED_PIECES = 1200
"""About how many pieces are drawn for a batch, beside its labels."""
_FLATTENING = 0.5
"""A piece is drawn in proportion to its count to this power."""


class OutputColumns(NamedTuple):
    """The pieces that an output layer scores, padded to a multiple of `LANES` columns."""

    ids: Ids
    corrections: Floats32
    """What is added to each column's logit."""
    uniform: Floats32
    """The uniform distribution over the columns that are not padding."""
    places: Ids
    """The column of each piece of the vocabulary that has one."""


def all_columns(size: int) -> OutputColumns:
    """The columns of the full softmax."""
    return _columns(np.ones(size, bool), np.ones(size))


class ColumnSampler:
    """Draws the columns for batches of a corpus, in which the target pieces have these `counts`."""

    def __init__(self, counts: Floats) -> None:
        weights = (counts + 1) ** _FLATTENING
        self._drawn = np.minimum(1, SAMPLED_PIECES * weights / weights.sum())
        self._log_missed = np.log1p(-counts / (counts.sum() + 1))

    def draw(self, labels: Ids, rng: np.random.Generator) -> OutputColumns:
        """Choose the columns for a batch with these `labels`."""
        if len(self._drawn) <= 2 * SAMPLED_PIECES:
            return all_columns(len(self._drawn))
        chosen = rng.random(len(self._drawn)) < self._drawn
        chosen[labels] = True
        return _columns(chosen, 1 - (1 - self._drawn) * np.exp(len(labels) * self._log_missed))


def _columns(chosen: np.typing.NDArray[np.bool_], chances: Floats) -> OutputColumns:
    ids = np.flatnonzero(chosen).astype(np.int32)
    padding = (0, -len(ids) % LANES)
    return OutputColumns(
        np.pad(ids, padding),
        np.pad(-np.log(chances[ids]), padding, constant_values=NEVER).astype(np.float32),
        np.pad(np.full(len(ids), 1 / len(ids), np.float32), padding),
        np.cumsum(chosen, dtype=np.int32) - 1,
    )
