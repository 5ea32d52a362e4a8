"""Apply weights."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from marian_wmt.core.errors import UserError
from marian_wmt.rerank.features import Aids, Features
from marian_wmt.rerank.pool import Pool, best_of
from marian_wmt.rerank.weights import Weights


class Chooser:
    """Picks one candidate for each segment."""

    def __init__(self, weights: Weights, aids: Callable[[], Aids]) -> None:
        """`aids` are not loaded if the baseline's choice always stands."""
        self._weights = weights
        self._baseline = [system.name for system in weights.systems].index(weights.baseline)
        if weights.margin is not None:
            self._features = Features(weights.pair, weights.systems, aids(), weights.groups)

    def __call__(self, pools: Iterable[Pool]) -> Iterator[str]:
        for pool in pools:
            chosen = pool.choices[:, self._baseline]
            if (margin := self._weights.margin) is not None:
                columns, weights = self._features(pool), self._weights.weights
                if odd := sorted(columns.keys() ^ weights.keys()):
                    raise UserError(f"The weights and the features differ in {', '.join(odd)}. Tune again.")
                scores = sum((weights[name] * column for name, column in columns.items()), np.zeros(1))
                best = best_of(scores, pool.starts)
                chosen = np.where(scores[best] - scores[chosen] > margin, best, chosen)
            yield from map(pool.texts.__getitem__, chosen.tolist())
