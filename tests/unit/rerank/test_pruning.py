"""The models' scores are stored here, as a recipe's steps store them, so that no model is loaded."""

import numpy as np
import pytest

from marian_wmt import UserError
from marian_wmt.rerank.pool import Pool, Ranking, SegmentLists, best_of
from marian_wmt.rerank.pruning import add_model_scores
from marian_wmt.rerank.scoring_model import ScoringModel

SYSTEMS = {"models:a": 0, "models:b": 1, "models:judge": None, "reverse:back": None}
MODELS = [ScoringModel(name, None, system, None) for name, system in SYSTEMS.items()]
WEIGHTS = {feature: 1.0 if "per-piece" in feature else 0.1 for model in MODELS for feature in model.features}


def segments(count, searched=True, offset=0.0):
    """Each member lists its best 6 of 10 candidates, on which the models roughly agree."""
    chance = np.random.default_rng(1)
    for number in range(count):
        pieces, shared = chance.integers(10, 14, 10), chance.normal(-15, 2, 10)
        rows = {name: np.column_stack([shared + chance.normal(0, 1.5, 10), pieces]) for name in SYSTEMS}
        rows["models:b"][:, 0] += offset
        lists = {name: np.argsort(-rows[name][:, 0])[:6] for name in ("models:a", "models:b")}
        rankings = [
            Ranking(list(map(str, best)), model_scores=rows[name][best].tolist() if searched else ())
            for name, best in lists.items()
        ]
        order = list(map(int, SegmentLists("", rankings).candidates()))
        yield SegmentLists(f"source {number}", rankings, {name: rows[name][order] for name in rows})


def cheap_scores(pool):
    return np.random.default_rng(2).normal(0, 2, len(pool.texts))


def in_full(pool, cheap, weights=WEIGHTS):
    columns = {k: v for model in MODELS for k, v in model.columns(pool.stored_scores(model.name)).items()}
    return cheap + sum(weights[name] * column for name, column in columns.items())


@pytest.mark.parametrize("offset", [0, -40])
def test_most_candidates_are_dropped_and_the_best_still_wins(offset):
    pool = Pool(list(segments(300, offset=offset)))
    cheap = cheap_scores(pool)
    pruned, full = add_model_scores(pool, cheap, MODELS, WEIGHTS), in_full(pool, cheap)
    assert (best_of(pruned, pool.starts) == best_of(full, pool.starts)).mean() > 0.98
    kept = np.isfinite(pruned)
    assert kept.mean() < 0.3
    contested = kept & (np.add.reduceat(kept, pool.starts[:-1]) > 1)[pool.segments]
    assert contested.any() and pruned[contested] == pytest.approx(full[contested])


def test_lists_without_scores_from_a_search_are_scored_in_full():
    pool = Pool(list(segments(50, searched=False)))
    cheap = cheap_scores(pool)
    assert add_model_scores(pool, cheap, MODELS, WEIGHTS) == pytest.approx(in_full(pool, cheap))


def test_a_segment_is_pruned_alike_among_any_others():
    given = [*segments(20), *segments(5, searched=False)]
    pool = Pool(given)
    cheap = cheap_scores(pool)
    alone = [
        add_model_scores(Pool([segment]), cheap[start:end], MODELS, WEIGHTS)
        for segment, start, end in zip(given, pool.starts, pool.starts[1:], strict=False)
    ]
    assert add_model_scores(pool, cheap, MODELS, WEIGHTS) == pytest.approx(np.concatenate(alone))


def test_a_model_without_weight_and_a_line_without_doubt_need_no_scores():
    given = list(segments(20))
    for segment in given:
        segment.model_scores["reverse:back"][:] = -np.inf
    pool = Pool(given)
    cheap = cheap_scores(pool)
    with pytest.raises(UserError, match="reverse:back is not a number"):
        add_model_scores(pool, cheap, MODELS, WEIGHTS)
    assert np.isfinite(add_model_scores(pool, cheap, MODELS, WEIGHTS | {"reverse:back": 0})).any()
    assert add_model_scores(pool, cheap, MODELS, dict.fromkeys(WEIGHTS, 0)) == pytest.approx(cheap)
    cheap[pool.starts[1:] - 1] += 100
    assert list(best_of(add_model_scores(pool, cheap, MODELS, WEIGHTS), pool.starts)) == list(
        pool.starts[1:] - 1
    )


def test_the_lexicon_keeps_a_candidate_that_the_reverse_model_will_lift():
    [segment] = segments(1)
    segment.model_scores["reverse:back"][3, 0] += 100
    pool = Pool([segment])
    lifted = np.arange(len(pool.texts)) == 3
    cheap = -6.0 * lifted
    assert add_model_scores(pool, cheap, MODELS, WEIGHTS)[3] == -np.inf
    assert add_model_scores(pool, cheap, MODELS, WEIGHTS, lexical=100.0 * lifted).argmax() == 3
