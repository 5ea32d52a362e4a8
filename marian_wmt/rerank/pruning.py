"""Add the models' features to a reranker's scores, without scoring the candidates that are out of reach.

A model's score costs far more than all other features. But those, with the scores from the members' searches,
already put most candidates far behind. So the models score one after another, and before each, the candidates
are dropped that trail their segment's best by more than the missing scores are likely to make up.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from marian_wmt.core.arrays import Bools, Floats
from marian_wmt.rerank.pool import Pool
from marian_wmt.rerank.scoring_model import ScoringModel

SLACK = 1.5
"""How much log-probability a candidate is allowed to gain on the best, beyond what has been estimated.

It is multiplied by the square root of the segment's length in pieces.
"""
LEXICAL_SHARE = 0.7
"""The part of a difference in the lexicon's log-probability of the source that a reverse model repeats."""
TYPICAL_PIECES = 20.0


def add_model_scores(
    pool: Pool,
    scores: Floats,
    models: Sequence[ScoringModel],
    weights: Mapping[str, float],
    lexical: Floats | None = None,
) -> Floats:
    """Add the weighted features of `models` to the candidates' `scores`. A dropped candidate gets -inf.

    A segment keeps all its candidates unless a search has scored each. Where only one is left, its score may
    be an estimate. No segment's result depends on another. `lexical` is a lexicon's log-probability of the
    source given each candidate.
    """
    models = [model for model in models if any(weights[feature] for feature in model.features)]
    models.sort(key=lambda model: -_slack(model, np.array([TYPICAL_PIECES]), weights)[0])
    known = [model.search_scores(pool) for model in models]
    backward = np.zeros(len(scores)) if lexical is None else LEXICAL_SHARE * lexical
    estimates, pieces = _estimates(pool, models, known, backward)
    shares = [_weighted(model, rows, weights) for model, rows in zip(models, estimates, strict=True)]
    slacks = [_slack(model, pieces, weights) for model in models]
    live: Bools = np.ones(len(scores), bool)
    for turn, model in enumerate(models):
        totals = np.where(live, sum(shares, scores), -np.inf)
        unfinished = [_highest(pool, live & np.isnan(rows[:, 0])) for rows in known[turn:]]
        slack = np.linalg.norm(np.multiply(slacks[turn:], unfinished), axis=0)
        live &= ~(totals < _highest(pool, totals) - slack)  # NaN, where nothing is known, drops none
        contested = live & (np.add.reduceat(live, pool.starts[:-1]) > 1)[pool.segments]
        model.fill(pool, known[turn], contested)
        shares[turn] = np.where(contested, _weighted(model, known[turn], weights), shares[turn])
    return np.where(live, sum(map(np.nan_to_num, shares), scores), -np.inf)


def _estimates(
    pool: Pool, models: Sequence[ScoringModel], known: Sequence[Floats], backward: Floats
) -> tuple[list[Floats], Floats]:
    """Complete each model's `known` scores with estimates, and give each segment's greatest length.

    A model is taken to put a candidate as far behind its best as the searches do that found it, and no higher
    than the end of its own list. A reverse model gets `backward`. Without any search, the rest is NaN.
    """
    logs, lengths = np.reshape(known, (len(models), len(pool.texts), 2)).transpose(2, 0, 1)
    highest, lowest = (
        edge.reduceat(logs, pool.starts[:-1], 1)[:, pool.segments] for edge in (np.fmax, np.fmin)
    )
    behind, pieces = _mean(logs - highest), _mean(lengths)
    guesses = np.fmin(np.where(np.isnan(highest), _mean(highest), highest) + behind, lowest)
    estimates = [
        np.where(np.isnan(rows), np.column_stack([backward if model.reverse else guess, pieces]), rows)
        for model, rows, guess in zip(models, known, guesses, strict=True)
    ]
    return estimates, _highest(pool, pieces)


def _slack(model: ScoringModel, pieces: Floats, weights: Mapping[str, float]) -> Floats:
    """Say by how much a model's features may change one candidate's lead over another."""
    return np.abs(_weighted(model, np.column_stack([SLACK * np.sqrt(pieces), pieces]), weights))


def _weighted(model: ScoringModel, scores: Floats, weights: Mapping[str, float]) -> Floats:
    columns = model.columns(scores)
    return sum((weights[name] * columns[name] for name in columns), np.zeros(len(scores)))


def _mean(table: Floats) -> Floats:
    """Average each column's numbers. A column of NaNs gives NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(table, axis=0) / np.isfinite(table).sum(axis=0))


def _highest(pool: Pool, values: Floats | Bools) -> Floats:
    """Give each candidate the highest value in its segment."""
    return np.maximum.reduceat(values.astype(float), pool.starts[:-1])[pool.segments]
