"""Learn n-gram posteriors on a dev set, and predict each segment's matches without its own reference."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from marian_wmt.core.arrays import Bools, Floats, Floats32, Ints, TokenArray
from marian_wmt.rerank.folds import FOLDS, fold_cuts
from marian_wmt.rerank.objective import Objective
from marian_wmt.rerank.posteriors import (
    Ballot,
    Evidence,
    PosteriorModel,
    expected_matches,
    logistic,
)
from marian_wmt.rerank.weights import SHARED_INPUTS, NgramPosteriors

NEWTON_STEPS = 5
SHARED_PENALTY, SYSTEM_PENALTY, PREFERENCE_PENALTY = 1.0, 30.0, 0.5
"""The L2 penalties. That on the systems' own votes holds them near to equal unless dev shows otherwise."""
LEAST_COUNT, LEAST_PREFERENCE = 2, 0.15
"""An n-gram that was offered less often, or whose log-odds would change by less, gets no preference."""
PRIOR_SEGMENTS = 5
"""Posteriors are shrunk as if dev had so many more segments, with the best system's output as reference."""
MOST_TOKENS = 2_000_000
"""A larger dev set is sampled, in runs of `RUN` segments, to keep time and memory down."""
RUN = 20


def fit_posteriors(
    ballot: Ballot, references: Sequence[TokenArray], objective: Objective, best_system: int
) -> tuple[NgramPosteriors, Floats]:
    """Return the posteriors, without their slopes, and each candidate's held-out matches by order."""
    size, shrinkage = references[0].size, [0.0] * ballot.votes.shape[1]
    shrinkage[best_system] = PRIOR_SEGMENTS / (size + PRIOR_SEGMENTS)
    parts = np.arange(size) // RUN % (len(ballot.texts.ids) // MOST_TOKENS + 1)
    sampled = [reference.take(np.flatnonzero(parts == 0)) for reference in references]
    sample = _with_references(_part(ballot, parts == 0), sampled, objective)
    learner = _PosteriorLearner(sample, objective)
    matches = np.empty((ballot.texts.size, objective.order))
    held_out = expected_matches(sample, objective.order, shrinkage, learner.log_odds)
    matches[parts[ballot.segments] == 0] = held_out[sample.references == 0]
    learnt = NgramPosteriors(
        objective.metric.key, tuple(learner.coefficients), tuple(learner.preferences), tuple(shrinkage)
    )
    if parts.any():
        model = PosteriorModel(learnt, objective)
        for part in range(1, parts.max() + 1):
            matches[parts[ballot.segments] == part] = model.matches(_part(ballot, parts == part))
    return learnt, matches


def _part(ballot: Ballot, segments: Bools) -> Ballot:
    """Keep the marked segments, and number them anew."""
    kept = np.flatnonzero(segments[ballot.segments])
    return Ballot(ballot.texts.take(kept), segments.cumsum()[ballot.segments[kept]] - 1, ballot.votes[kept])


def _with_references(ballot: Ballot, references: Sequence[TokenArray], objective: Objective) -> Ballot:
    """Put each segment's references after its candidates."""
    added = np.tile(np.arange(references[0].size), len(references))
    segments = np.append(ballot.segments, added)
    order = np.argsort(segments, kind="stable")
    votes = np.pad(ballot.votes, ((0, len(added)), (0, 0)))
    weights = (order >= ballot.texts.size) / (1 if objective.pools_references else len(references))
    texts = TokenArray.joined([ballot.texts, *references]).take(order)
    return Ballot(texts, segments[order], votes[order], weights)


class _PosteriorLearner:
    """Fits one order after another. It hands on held-out log-odds, so the next order trusts them no more."""

    def __init__(self, sample: Ballot, objective: Objective) -> None:
        self._tokens, self._objective = sample.texts.ids, objective
        cuts = np.searchsorted(sample.segments, fold_cuts(int(sample.segments[-1]) + 1))
        self._bounds = sample.texts.starts[cuts]
        systems = sample.votes.shape[1]
        self._penalties = np.repeat([SHARED_PENALTY, SYSTEM_PENALTY], [SHARED_INPUTS, systems])
        self.coefficients = [(0.0,) * len(self._penalties)] * objective.order
        self.preferences: list[dict[str, float]] = [{} for _ in range(objective.order)]

    def log_odds(self, n: int, evidence: Evidence) -> Floats32:
        """Learn the order `n`, and give each n-gram's log-odds by what the other folds show."""
        folds = np.searchsorted(self._bounds, evidence.places, "right") - 1
        parts = [slice(*ends) for ends in pairwise(np.searchsorted(folds, np.arange(FOLDS + 1)))]
        coefficients, by_fold = self._regress(evidence, parts)
        self.coefficients[n] = tuple(coefficients.tolist())
        odds = np.concatenate([evidence.inputs[part] @ own for part, own in zip(parts, by_fold, strict=True)])
        expected = logistic(evidence.inputs @ coefficients)
        return np.asarray(odds + self._prefer(n, evidence, expected, folds), np.float32)

    def _regress(self, evidence: Evidence, parts: Sequence[slice]) -> tuple[Floats32, Floats32]:
        """Fit by Newton's method. The last step is also taken without each fold, which all but refits."""
        coefficients = np.zeros(len(self._penalties))
        for _ in range(NEWTON_STEPS):
            gradients, hessians = [], []
            for part in parts:
                inputs = evidence.inputs[part].astype(float)
                expected = logistic(inputs @ coefficients)
                gradients.append((evidence.matched[part] - expected) @ inputs)
                inputs *= np.sqrt(expected * (1 - expected))[:, None]
                hessians.append(inputs.T @ inputs)
            gradient = sum(gradients) - self._penalties * coefficients
            hessian = sum(hessians) + np.diag(self._penalties)
            steps = np.linalg.solve(hessian - np.array(hessians), (gradient - np.array(gradients))[..., None])
            by_fold = coefficients + steps[..., 0]
            coefficients = coefficients + np.linalg.solve(hessian, gradient)
        return coefficients.astype(np.float32), by_fold.astype(np.float32)

    def _prefer(self, n: int, evidence: Evidence, expected: Floats32, folds: Ints) -> Floats:
        """Learn which n-grams the references have more or less often than `expected`, wherever they stand.

        This finds the translators' spelling, quotation marks and choice of words. A preference is one Newton
        step on the n-gram's own log-odds. Return each n-gram's preference by the other folds.
        """
        distinct, kinds = np.unique(evidence.hashes, return_inverse=True)
        terms = evidence.matched - expected, expected * (1 - expected), None
        cells = folds * len(distinct) + kinds
        sums = [np.bincount(cells, term, FOLDS * len(distinct)).reshape(FOLDS, -1) for term in terms]
        totals = [by_fold.sum(axis=0) for by_fold in sums]
        preferences, places = _preference(*totals), np.empty(len(distinct), np.int64)
        places[kinds] = evidence.places
        kept = np.argsort(-preferences, kind="stable")
        kept = kept[preferences[kept] != 0]
        tokens = self._objective.spell(self._tokens[places[kept, None] + np.arange(n + 1)].ravel().tolist())
        texts = (" ".join(tokens[start : start + n + 1]) for start in range(0, len(tokens), n + 1))
        self.preferences[n] = dict(zip(texts, preferences[kept].tolist(), strict=True))
        return _preference(*(all_[kinds] - own.take(cells) for all_, own in zip(totals, sums, strict=True)))


def _preference(surplus: Floats, variance: Floats, count: Floats) -> Floats:
    step = surplus / (variance + PREFERENCE_PENALTY)
    return np.where((count >= LEAST_COUNT) & (np.abs(step) > LEAST_PREFERENCE), step.round(2), 0)
