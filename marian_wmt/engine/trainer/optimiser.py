"""The built-in trainer's optimiser: Shampoo for matrices, Adam for vectors, and RMSprop for embeddings.

Adam would rewrite every embedding in each update, and they are most of a small model. Here only the rows
that a batch used are changed. The steps are scaled so that a `learn-rate` that suits Marian suits this too.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from marian_wmt.core.arrays import Floats32
from marian_wmt.engine.trainer import shampoo
from marian_wmt.engine.trainer.kernels import add_rows
from marian_wmt.engine.trainer.network import Gradients, SparseRows, summed
from marian_wmt.engine.trainer.parameters import Parameters
from marian_wmt.engine.trainer.shampoo import FLOOR

MOMENTUM, MEMORY = 0.9, 0.98
"""How much of the running means of the gradient and of its square an update keeps."""
MATRIX_STEP, EMBEDDING_STEP = 0.6, 0.35
"""The root mean square of a change, as a share of the learning rate."""
WEIGHT_DECAY = 0.15
"""Matrices shrink by this share of the learning rate in each update."""
_LONGEST_MEMORY = 1000


class Optimiser:
    """Changes `weights` in place by their gradients. Its `state` is all that a checkpoint must keep."""

    def __init__(self, weights: Parameters) -> None:
        self._weights = weights
        self.state: Parameters = {}
        for name, tensor in weights.items():
            rows, columns = tensor.shape
            if name.endswith("Wemb"):
                means: tuple[int, ...] = (2, rows)
                self.state[f"{name}.whitener"] = shampoo.new_whitener(columns, columns)
            elif rows > 1:
                means = shampoo.blocks(tensor).shape
                self.state[f"{name}.whitener"] = shampoo.new_whitener(2, *means)
            else:
                means = (2, rows, columns)
            self.state[name] = np.zeros(means, np.float32)

    def tasks(self, parts: Sequence[Gradients], number: int, rate: float) -> list[Callable[[], None]]:
        """Divide update `number` into tasks that can run at once. `parts` are the threads' gradients."""

        def dense(names: Sequence[str]) -> None:
            for name in names:
                change = self._matrix if len(self._weights[name]) > 1 else self._vector
                change(name, summed([part.dense[name] for part in parts]), number, rate)

        def sparse(name: str) -> None:
            self._table(name, _merged([rows for part in parts for rows in part.sparse[name]]), number, rate)

        names, groups = sorted(parts[0].dense, key=lambda name: -self._weights[name].size), 3 * len(parts)
        return [
            *(partial(sparse, name) for name in parts[0].sparse),
            *(partial(dense, names[first::groups]) for first in range(groups)),
        ]

    def _matrix(self, name: str, gradient: Floats32, number: int, rate: float) -> None:
        weights, gradient = shampoo.blocks(self._weights[name]), shampoo.blocks(gradient)
        momentum = self.state[name]
        momentum *= MOMENTUM
        momentum += gradient
        momentum += FLOOR
        change = shampoo.whitened(momentum, gradient, self.state[f"{name}.whitener"], number)
        change *= MATRIX_STEP * rate
        weights *= 1 - WEIGHT_DECAY * rate
        weights -= change

    def _vector(self, name: str, gradient: Floats32, number: int, rate: float) -> None:
        state = self.state[name]
        mean = state[0] = MOMENTUM * state[0] + ((1 - MOMENTUM) * gradient + FLOOR)
        square = state[1] = MEMORY * state[1] + ((1 - MEMORY) * gradient * gradient + FLOOR)
        step = rate * math.sqrt(1 - MEMORY**number) / (1 - MOMENTUM**number)
        self._weights[name] -= step * mean / np.sqrt(square)

    def _table(self, name: str, gradient: SparseRows, number: int, rate: float) -> None:
        """Change embeddings. A row's mean square decays while it is unused, so rare ones move further."""
        (ids, rows), (squares, last_used) = gradient, self.state[name]
        whitener = self.state[f"{name}.whitener"]
        shampoo.study(whitener, number, lambda: rows / np.sqrt(np.linalg.norm(rows, axis=1)[:, None] + 1e-4))
        change = rows @ whitener[1]
        latest = np.vecdot(change, change) / change.shape[1] + FLOOR
        kept = MEMORY ** np.clip(number - last_used[ids], 1, _LONGEST_MEMORY)
        squares[ids], last_used[ids] = kept * squares[ids] + (1 - MEMORY) * latest, number
        change *= (-EMBEDDING_STEP * rate * math.sqrt(1 - MEMORY**number) / np.sqrt(squares[ids]))[:, None]
        add_rows(self._weights[name], ids, change)


def _merged(gradients: Sequence[SparseRows]) -> SparseRows:
    """Add up the rows that have the same id."""
    ids = np.unique(np.concatenate([gradient.ids for gradient in gradients]))
    sums = np.zeros((len(ids), gradients[0].rows.shape[1]), np.float32)
    for gradient in gradients:
        add_rows(sums, ids.searchsorted(gradient.ids).astype(np.int32), gradient.rows)
    return SparseRows(ids, sums)
