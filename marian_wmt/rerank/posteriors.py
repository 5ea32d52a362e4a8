"""N-gram posteriors: the probability that the reference has an n-gram, given which systems offer it.

Their sum over a candidate's n-grams is its expected number of matches, and from those follows its expected
gain in the metric. Choosing by that is minimum Bayes risk (MBR) decoding with a linear metric. The posteriors
come from one logistic regression for each order, which `posterior_fitting` learns on the dev set.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Floats, Floats32, Ints, TokenArray
from marian_wmt.rerank.objective import Objective
from marian_wmt.rerank.weights import SHARED_INPUTS, NgramPosteriors
from marian_wmt.scoring.overlap import HASH_MULTIPLIER, ngram_items

NgramHashes = NDArray[np.uint64]


class Ballot(NamedTuple):
    """Texts, sorted by segment, and the systems' votes for them."""

    texts: TokenArray
    segments: Ints
    votes: Floats
    """By text and system. A system's votes add up to 1 in each segment."""
    references: Floats | None = None
    """The weight of each text as a reference. References have no votes, and come last in their segment."""


class Evidence(NamedTuple):
    """What is known of the n-grams of one order. An n-gram that a text repeats is listed again."""

    inputs: Floats32
    """By n-gram and input of the regression."""
    hashes: NgramHashes
    """Equal n-grams have one hash in all segments."""
    places: Ints
    """Where each n-gram starts among the ballot's tokens."""
    matched: Floats32
    """How far the references have each n-gram, from 0 to 1."""


def expected_matches(
    ballot: Ballot, order: int, shrinkage: Sequence[float], log_odds: Callable[[int, Evidence], Floats32]
) -> Floats:
    """Sum the posteriors by text and order. `log_odds` is asked for those of each order, counted from 0.

    The inputs for an n-gram are: 1; its share of all votes, the log of that, and whether it is all of them;
    whether it is a repetition; the lower and the higher of the log-odds and of the log-shares of the two
    shorter n-grams in it; and each system's vote.
    """
    texts, votes = ballot.texts, ballot.votes
    as_reference = np.zeros(texts.size) if ballot.references is None else ballot.references
    tables = ngram_items(
        texts, ballot.segments, np.column_stack([votes, as_reference]), as_reference == 0, order
    )
    matches, filled = np.zeros((texts.size, order)), texts.lengths > 0
    odds = log_shares = np.zeros(1, np.float32)
    hashes, shorter = np.zeros(1, np.uint64), np.zeros(len(texts.ids) + 1, np.int32)
    for n, table in enumerate(tables):
        if not len(places := table.places):
            break
        inputs = np.empty((SHARED_INPUTS + votes.shape[1], len(places)), np.float32)
        inputs[SHARED_INPUTS:] = table.masses[:, :-1].T
        shares = inputs[SHARED_INPUTS:].mean(axis=0)
        prefixes, suffixes = shorter[places], shorter[places + 1]
        inputs[0], inputs[1], inputs[2], inputs[3] = 1, shares, np.log(shares), shares > 0.9999
        inputs[4] = table.firsts[places] != table.items[places]
        for row, values in ((5, odds), (7, log_shares)):
            parts = values[prefixes], values[suffixes]
            inputs[row], inputs[row + 1] = np.minimum(*parts), np.maximum(*parts)
        hashes = _extended(hashes[prefixes], texts.ids[places + n])
        odds = log_odds(n, Evidence(inputs.T, hashes, places, table.masses[:, -1]))
        log_shares, shorter = inputs[2], table.firsts
        posteriors = (1 - sum(shrinkage)) * logistic(odds) + np.array(shrinkage, np.float32) @ inputs[
            SHARED_INPUTS:
        ]
        by_place = np.append(posteriors, 0)[table.items]
        matches[filled, n] = np.add.reduceat(by_place, texts.starts[:-1][filled])
    return matches


def logistic(log_odds: Floats32) -> Floats32:
    """Turn log-odds into probabilities, without overflow."""
    probabilities: Floats32 = (1 + np.tanh(log_odds / 2)) / 2
    return probabilities


class PosteriorModel:
    """Computes with stored `NgramPosteriors`."""

    def __init__(self, stored: NgramPosteriors, objective: Objective) -> None:
        self._stored, self.objective = stored, objective
        self._preferences = list(self._hashed_preferences())

    def matches(self, ballot: Ballot) -> Floats:
        """Give the expected matches, by text and order."""
        return expected_matches(ballot, self.objective.order, self._stored.shrinkage, self._log_odds)

    def gains(self, ballot: Ballot) -> Floats:
        """Give each text's expected gain in points of the metric, apart from a constant in each segment."""
        rows = self.objective.rows(ballot.texts.lengths, self.matches(ballot))
        gains: Floats = rows @ np.array(self._stored.slopes)
        return gains

    def _log_odds(self, n: int, evidence: Evidence) -> Floats32:
        known, preferences = self._preferences[n]
        places = np.searchsorted(known, evidence.hashes).clip(max=len(known) - 1)
        preferred = np.where(known[places] == evidence.hashes, preferences[places], 0)
        odds: Floats32 = evidence.inputs @ np.array(self._stored.coefficients[n], np.float32) + preferred
        return odds

    def _hashed_preferences(self) -> Iterator[tuple[NgramHashes, Floats32]]:
        """Yield each order's sorted hashes and their preferences, with an extra one so none is empty."""
        for size, preferences in enumerate(self._stored.preferences, 1):
            ids = self.objective.ids(" ".join(preferences).split()).reshape(-1, size)
            hashes = np.zeros(len(preferences), np.uint64)
            for tokens in ids.T:
                hashes = _extended(hashes, tokens)
            hashes, values = np.append(hashes, np.uint64(0)), np.array([*preferences.values(), 0], np.float32)
            order = hashes.argsort()
            yield hashes[order], values[order]


def _extended(hashes: NgramHashes, tokens: NDArray[np.integer]) -> NgramHashes:
    """Hash n-grams, given the hashes of their prefixes and their last tokens."""
    mixed: NgramHashes = (hashes + tokens.astype(np.uint64) + np.uint64(1)) * HASH_MULTIPLIER
    mixed ^= mixed >> np.uint64(29)
    return mixed
