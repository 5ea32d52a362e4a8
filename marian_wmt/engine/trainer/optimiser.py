"""The built-in trainer's optimiser: Adam for the layers, and a sparse RMSprop for the embeddings.

Adam would rewrite every embedding in each update, and they are most of a small model. Here only the rows
that a batch used are changed, by as much as Adam would move them over the following updates.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from marian_wmt.core.arrays import Floats32, Ids
from marian_wmt.core.kernels import kernel
from marian_wmt.engine.trainer.kernels import add_rows
from marian_wmt.engine.trainer.network import Gradients, SparseRows, summed
from marian_wmt.engine.trainer.parameters import Parameters

MOMENTUM, MEMORY = 0.9, 0.98
"""How much of the running means of the gradient and of its square an update keeps."""
ROW_MEMORY, ROW_RATE = 0.98, 1.0
_FLOOR = 1e-18
"""This is added to the running means, which would otherwise decay to slow denormal numbers."""


class Optimiser:
    """Changes `weights` in place by their gradients. Its `state` is all that a checkpoint must keep."""

    def __init__(self, weights: Parameters) -> None:
        self._weights = weights
        self.state: Parameters = {
            name: np.zeros((2, len(tensor) if name.endswith("Wemb") else tensor.size), np.float32)
            for name, tensor in weights.items()
        }

    def tasks(self, parts: Sequence[Gradients], number: int, rate: float) -> list[Callable[[], None]]:
        """Divide update `number` into tasks that can run at once. `parts` are the threads' gradients."""
        names = sorted(parts[0].dense, key=lambda name: self._weights[name].size)
        return [
            *(partial(self._embeddings, name, parts, number, rate) for name in parts[0].sparse),
            *(partial(self._layers, names[n :: len(parts)], parts, number, rate) for n in range(len(parts))),
        ]

    def _layers(self, names: Sequence[str], parts: Sequence[Gradients], number: int, rate: float) -> None:
        step = np.float32(rate * math.sqrt(1 - MEMORY**number) / (1 - MOMENTUM**number))
        for name in names:
            gradient = summed([part.dense[name] for part in parts])
            _adam(
                self._weights[name].ravel(),
                gradient.ravel(),
                self.state[name],
                step,
                np.float32(MOMENTUM),
                np.float32(MEMORY),
            )

    def _embeddings(self, name: str, parts: Sequence[Gradients], number: int, rate: float) -> None:
        table, (squares, last_used) = self._weights[name], self.state[name]
        ids, rows = _merged([rows for part in parts for rows in part.sparse[name]])
        latest = np.einsum("ij,ij->i", rows, rows) / table.shape[1] + _FLOOR
        kept = ROW_MEMORY ** np.minimum(number - last_used[ids], 1000)
        squares[ids], last_used[ids] = kept * squares[ids] + (1 - ROW_MEMORY) * latest, number
        rows *= (-ROW_RATE * rate * math.sqrt(1 - ROW_MEMORY**number) / np.sqrt(squares[ids]))[:, None]
        add_rows(table, ids, rows)


def _merged(gradients: Sequence[SparseRows]) -> SparseRows:
    """Add up the rows that have the same id."""
    ids: Ids = np.unique(np.concatenate([gradient.ids for gradient in gradients]))
    sums = np.zeros((len(ids), gradients[0].rows.shape[1]), np.float32)
    for gradient in gradients:
        add_rows(sums, ids.searchsorted(gradient.ids).astype(np.int32), gradient.rows)
    return SparseRows(ids, sums)


@kernel(fastmath=True)
def _adam(weights: Floats32, gradient: Floats32, state: Floats32, step: np.float32, momentum, memory) -> None:
    """Make Adam's update. The rows of `state` are the running means of the gradient and of its square."""
    means, squares, floor, one = state[0], state[1], np.float32(_FLOOR), np.float32(1)
    for index in range(len(weights)):
        value = gradient[index]
        mean = means[index] = momentum * means[index] + (one - momentum) * value + floor
        square = squares[index] = memory * squares[index] + (one - memory) * value * value + floor
        weights[index] -= step * mean / np.sqrt(square)
