"""Turn the scores of candidates into probabilities, with held-out pairs hidden among the lines."""

import numpy as np
from numpy.typing import NDArray

from marian_wmt.alignment.words import Floats, Ints
from marian_wmt.core.errors import UserError
from marian_wmt.mining import logistic
from marian_wmt.mining.pairs import Candidates

RIVALRY = 0.5
"""How much of the runners-up's score is taken off a pair's."""


class HeldOut:
    """The line numbers of pairs that are known to be translations, and were not learnt from."""

    def __init__(self, sources: Ints, targets: Ints) -> None:
        self.size = len(sources)
        self._partners = np.full(sources.max() + 2, -1)
        self._partners[sources] = targets
        self._targets = targets

    def confirms(self, pairs: Candidates) -> NDArray[np.bool_]:
        confirmed: NDArray[np.bool_] = self._partners.take(pairs.sources, mode="clip") == pairs.targets
        return confirmed

    def judges(self, pairs: Candidates) -> NDArray[np.bool_]:
        """Which pairs have a held-out line, and so are known to be right or wrong."""
        return (self._partners.take(pairs.sources, mode="clip") >= 0) | np.isin(pairs.targets, self._targets)


def mutual_best(pairs: Candidates) -> Candidates:
    """The pairs whose lines prefer each other, scored by how far they stand out."""
    floor = float(np.quantile(pairs.scores, 0.2))  # stands in where a line has no runner-up
    (for_source, source_rival), (for_target, target_rival) = (
        _standing(lines, pairs.scores, floor) for lines in (pairs.sources, pairs.targets)
    )
    margins = pairs.scores - np.float32(RIVALRY / 2) * (source_rival + target_rival)
    return pairs._replace(scores=margins).where(for_source & for_target)


def _standing(lines: Ints, scores: Floats, floor: float) -> tuple[NDArray[np.bool_], Floats]:
    """Whether each pair is its line's best, and the score of that line's runner-up."""
    best, second = np.full((2, lines.max() + 1), floor, np.float32)
    np.maximum.at(best, lines, scores)
    is_best = scores == best[lines]
    np.maximum.at(second, lines[~is_best], scores[~is_best])
    return is_best, second[lines]


def probabilities(margins: Floats, pairs: Candidates, held: HeldOut) -> Floats:
    """For pairs with these margins, the chance of being a translation.

    The held-out pairs among `pairs` show the margins of translations. With those pairs forbidden, the same
    lines show what a line without a translation gets. EM then finds the share of each kind in `margins`.
    """
    winners, decoys = mutual_best(pairs), mutual_best(pairs.where(~held.confirms(pairs)))
    right, wrong = winners.scores[held.confirms(winners)], decoys.scores[held.judges(decoys)]
    if len(right) < held.size / 10:
        raise UserError(
            f"Only {len(right)} of {held.size} pairs held out of the parallel text were found again. "
            "Check that its sides are aligned, or give more of it."
        )
    known = np.concatenate([right, wrong])
    odds = logistic.fit(known[:, None], np.arange(len(known)) < len(right))(margins[:, None])
    ratios = odds - np.log(len(right) / max(len(wrong), 1))
    share = 0.1
    for _ in range(200):
        chances = logistic.probability(ratios + np.log(share / (1 - share)))
        share = (chances.sum() + 0.01) / (len(chances) + 1)
    return chances
