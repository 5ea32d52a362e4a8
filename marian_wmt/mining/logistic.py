"""Logistic regression on a few features, by Newton's method."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from marian_wmt.alignment.words import Floats


def probability(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def fit(features: Floats, labels: NDArray[np.bool_]) -> Callable[[Floats], Floats]:
    """Return a function from rows of features to log-odds. Scaled weights have a unit Gaussian prior."""
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
    scaled = np.column_stack([(features - mean) / spread, np.ones(len(labels))])
    weights = np.zeros(scaled.shape[1])
    for _ in range(30):
        chance = probability(scaled @ weights)
        curvature = (scaled.T * (chance * (1 - chance))) @ scaled + np.eye(len(weights))
        step = np.linalg.solve(curvature, scaled.T @ (labels - chance) - weights)
        weights += step
        if abs(step).max() < 1e-3:
            break
    return lambda rows: ((rows - mean) / spread @ weights[:-1] + weights[-1]).astype(np.float32)
