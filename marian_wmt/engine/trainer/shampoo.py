"""Shampoo (Gupta et al., 2018): whiten a matrix's gradient along its rows and along its columns.

Adam scales each weight alone, so a few strong directions, such as the positions, take most of its step.
Whitening gives the others their share. Each side's covariance is estimated from gradients that are already
white on the other side, which is known as KL-Shampoo.
"""

from collections.abc import Callable

import numpy as np

from marian_wmt.core.arrays import Floats32

FLOOR = np.float32(1e-18)
"""This is added to running means, which would otherwise decay to slow denormal numbers."""
_MEMORY = 0.95
"""How much of a covariance is kept when a gradient is added to it."""
_DAMPING = 0.01
"""This share of the mean eigenvalue is added to each, so that no direction is stretched without limit."""
_LONGEST_PAUSE, _SAMPLES_PER_PAUSE = 128, 16
"""The whitening matrices serve for at most so many updates, of which so many add to the covariances."""


def new_whitener(*shape: int) -> Floats32:
    """Give a covariance and its inverse root, or two stacks of them, as they are before any update."""
    return np.stack(
        [np.zeros(shape, np.float32), np.broadcast_to(np.eye(shape[-1], dtype=np.float32), shape)]
    )


def study(whitener: Floats32, number: int, samples: Callable[[], Floats32]) -> None:
    """Add the rows of `samples` to the covariance, and renew its root, if update `number` is due for that."""
    covariance, root = whitener
    pause = min(1 << max(number.bit_length() - 2, 0), _LONGEST_PAUSE)
    if number % max(pause // _SAMPLES_PER_PAUSE, 1) == 0:
        rows = samples()
        covariance *= _MEMORY
        covariance += rows.mT @ rows + FLOOR
    if number % pause == 0 and np.isfinite(covariance).all():  # else the cost will show the divergence
        values, vectors = np.linalg.eigh(covariance)
        relative = np.maximum(values, 0) / values.mean(axis=-1, keepdims=True)
        root[:] = (vectors / np.sqrt(relative + _DAMPING + 1 / number)[..., None, :]) @ vectors.mT


def whitened(momentum: Floats32, gradient: Floats32, whitener: Floats32, number: int) -> Floats32:
    """Whiten the `blocks` of a matrix's momentum on both sides, and give each a root mean square of 1."""
    left, right = whitener[1]
    study(whitener, number, lambda: np.stack([(gradient @ right).mT, left @ gradient]))
    result: Floats32 = left @ momentum @ right
    for block in result:
        block *= len(block) / (np.linalg.norm(block) + 1e-9)
    return result


def blocks(matrix: Floats32) -> Floats32:
    """View a matrix as a stack of squares, which are much cheaper to whiten than a wide matrix."""
    rows, columns = matrix.shape
    if rows >= columns:
        return matrix.reshape(-1, columns, columns)
    return matrix.reshape(rows, -1, rows).swapaxes(0, 1)
