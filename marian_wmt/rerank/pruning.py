"""Add the models' features to a reranker's scores, without scoring the candidates that cannot win.

Scoring with a model costs far more than all other features. But these, with the scores from the members'
searches, already put most candidates too far behind. So the models score one after another, and before each,
the candidates are dropped that trail their segment's best by more than the missing scores could make up.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.rerank.pool import Pool
from marian_wmt.rerank.scoring_model import ScoringModel

TYPICAL_PIECES = 20
FORWARD_SURPRISE = 1.5
REVERSE_SURPRISE = 2.0
"""How much a candidate may gain on the best by a model's score, beyond the estimate of that score.

It is a log-probability, for each square root of the segment's length in pieces.
"""


def add_model_scores(
    pool: Pool, scores: Floats, models: Sequence[ScoringModel], weights: Mapping[str, float]
) -> Floats:
    """Add the weighted features of `models` to the candidates' `scores`. A dropped candidate gets -inf.

    A segment keeps all its candidates unless a search has scored each. Where one alone is left, its score
    may be an estimate.
    """
    models = [model for model in models if any(weights[feature] for feature in model.features)]
    known = {model: model.search_scores(pool) for model in models}
    typical = _mean_scores(pool, list(known.values()))
    pieces = _highest(pool, typical[:, 1])  # NaN, unless each of the segment's candidates has a score
    shares = {
        model: _weighted(model, _estimated(pool, known[model], typical, model), weights) for model in models
    }
    doubts = {model: _doubt(model, pieces, weights) for model in models}
    live = np.ones(len(scores), bool)
    waiting = sorted(models, key=lambda model: -_doubt(model, np.array([TYPICAL_PIECES]), weights)[0])
    while waiting:
        totals = np.where(live, sum(shares.values(), scores), -np.inf)
        slack = np.sqrt(sum(doubts[model] ** 2 * _is_open(pool, known[model], live) for model in waiting))
        live &= ~(totals < _highest(pool, totals) - slack)
        contested = live & (np.add.reduceat(live, pool.starts[:-1]) > 1)[pool.segments]
        model = waiting.pop(0)
        model.fill(pool, known[model], contested)
        shares[model] = np.where(contested, _weighted(model, known[model], weights), shares[model])
    return np.where(live, sum(map(np.nan_to_num, shares.values()), scores), -np.inf)


def _weighted(model: ScoringModel, scores: Floats, weights: Mapping[str, float]) -> Floats:
    columns = model.columns(scores)
    return sum((weights[name] * columns[name] for name in columns), np.zeros(len(scores)))


def _mean_scores(pool: Pool, known: Sequence[Floats]) -> Floats:
    """Average the scores that the searches gave each candidate. It is NaN for one that none has scored."""
    table = np.reshape(known, (len(known), len(pool.texts), 2))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(table, axis=0) / np.isfinite(table).sum(axis=0))


def _estimated(pool: Pool, known: Floats, typical: Floats, model: ScoringModel) -> Floats:
    """Complete a model's scores with estimates.

    A model is taken to agree with the searches, but to put what its own search has missed no higher than the
    end of its list. Of a reverse model nothing is known.
    """
    if model.reverse:
        return typical * [0, 1]
    lowest = np.fmin.reduceat(known[:, 0], pool.starts[:-1])[pool.segments]
    estimates = np.column_stack([np.fmin(typical[:, 0], lowest), typical[:, 1]])
    return np.where(np.isnan(known), estimates, known)


def _doubt(model: ScoringModel, pieces: Floats, weights: Mapping[str, float]) -> Floats:
    """Say by how much a model's features could change the lead of one candidate over another."""
    surprise = (REVERSE_SURPRISE if model.reverse else FORWARD_SURPRISE) * np.sqrt(pieces)
    return np.abs(_weighted(model, np.column_stack([surprise, pieces]), weights))


def _is_open(pool: Pool, known: Floats, live: Floats) -> Floats:
    """Mark the candidates of the segments in which a model has yet to score one of the `live` ones."""
    return _highest(pool, live & np.isnan(known[:, 0]))


def _highest(pool: Pool, values: Floats) -> Floats:
    """Give each candidate the highest value in its segment."""
    return np.maximum.reduceat(values, pool.starts[:-1])[pool.segments]
