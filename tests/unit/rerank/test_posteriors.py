"""The n-gram posteriors, and tuning for chrF."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from sacrebleu import corpus_bleu, corpus_chrf
from spoilt_text import spoilt, text

from marian_wmt import UserError, apply_reranker, tune_reranker
from marian_wmt.core.arrays import TokenArray
from marian_wmt.rerank import posterior_fitting
from marian_wmt.rerank.objective import BleuObjective, ChrfObjective
from marian_wmt.rerank.posteriors import Ballot, PosteriorModel
from marian_wmt.rerank.weights import RerankerWeights
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.overlap import ngram_items


def test_items_are_the_occurrences_of_each_segments_ngrams():
    chance = np.random.default_rng(1)
    lengths, segments, weights = chance.integers(0, 9, 60), np.arange(60) // 4, chance.random((60, 2)) / 4
    texts, listed = (
        TokenArray.of(chance.integers(0, 3, lengths.sum(), np.int32), lengths),
        np.arange(60) % 4 < 3,
    )
    for n, table in enumerate(ngram_items(texts, segments, weights, listed, 3)):
        masses, places = {}, {}
        for number in range(60):
            seen = Counter()
            for place in range(texts.starts[number], texts.starts[number + 1] - n):
                seen[gram := tuple(texts.ids[place : place + n + 1])] += 1
                item = segments[number], gram, seen[gram]
                if listed[number] or item in masses:
                    masses[item], places[place] = masses.get(item, 0) + weights[number], item
        items = [places[place] for place in table.places]
        assert sorted(items) == sorted(masses)
        assert table.masses == pytest.approx(np.array([masses[item] for item in items]), abs=1e-6)
        assert {place: items[item] for place, item in enumerate(table.items) if item >= 0} == places
        assert all(items[table.firsts[place]] == (*item[:2], 1) for place, item in places.items())


def ballot(objective, systems):
    texts = objective.tokenize([line for lines in zip(*systems, strict=True) for line in lines])
    size = len(systems)
    return Ballot(texts, np.arange(texts.size) // size, np.tile(np.eye(size), (len(systems[0]), 1)))


@pytest.mark.parametrize("most_tokens", [10**9, 2500])
def test_expected_matches_are_right_on_average_on_dev_and_on_new_text(most_tokens, monkeypatch):
    monkeypatch.setattr(posterior_fitting, "MOST_TOKENS", most_tokens)
    monkeypatch.setattr(posterior_fitting, "PRIOR_SEGMENTS", 0)
    objective, sets = BleuObjective(Bleu("en")), []
    for seed in (1, 2):
        lines = text(seed)
        votes = ballot(objective, [spoilt(lines, 0.1 * n, 10 * seed + n) for n in (1, 2, 4)])
        sets.append((votes, [objective.tokenize(lines)]))
    learnt, held_out = posterior_fitting.fit_posteriors(*sets[0], objective, 0)
    new = PosteriorModel(learnt, objective).matches(sets[1][0])
    for (votes, references), expected in zip(sets, (held_out, new), strict=True):
        true = objective.statistics(votes.texts, votes.segments, references)[:, 2:6]
        assert expected.sum(axis=0) == pytest.approx(true.sum(axis=0), rel=0.05)
        assert np.corrcoef(expected[:, 0], true[:, 0])[0, 1] > 0.9


def test_a_segments_own_reference_does_not_reach_its_held_out_matches():
    """Each line has its own words twice, and a coin says which system is right, so nothing can be learnt."""
    chance, objective = random.Random(1), BleuObjective(Bleu("en"))
    systems = [[f"{name}{n}x {name}{n}y " * 2 for n in range(200)] for name in "ab"]
    right = [chance.randrange(2) for _ in range(200)]
    reference = objective.tokenize([systems[system][n] for n, system in enumerate(right)])
    learnt, matches = posterior_fitting.fit_posteriors(ballot(objective, systems), [reference], objective, 0)
    assert len(learnt.preferences[0]) == 800
    assert (matches[:, 0].reshape(-1, 2).argmax(axis=1) == right).mean() < 0.65


def test_copies_of_one_system_do_not_outvote_better_systems():
    def outputs(lines, seed):
        return [*(spoilt(lines, 0.2, seed + n) for n in range(3)), *[spoilt(lines, 0.3, seed + 3)] * 5]

    dev, test = text(1), text(2)
    weights = tune_reranker(outputs(dev, 10), dev, [dev], "cs-en", features=["posterior"])
    chosen = list(apply_reranker(outputs(test, 20), test, weights))
    assert corpus_bleu(chosen, [test]).score > corpus_bleu(outputs(test, 20)[0], [test]).score + 10


@pytest.mark.parametrize(("metric", "pair"), [("bleu", "cs-en"), ("chrf", "cs-en"), ("bleu", "en-zh")])
def test_the_references_typography_beats_the_majority_even_after_saving(metric, pair, tmp_path):
    """The systems take turns in having the references' quotation marks."""

    def outputs(lines):
        straight = str.maketrans("“”", '""')
        return [
            [line if n % 3 == turn else line.translate(straight) for n, line in enumerate(lines)]
            for turn in range(3)
        ]

    dev, test = ([f"{line} “ 好 ”" for line in text(seed, 90)] for seed in (1, 2))
    weights = tune_reranker(outputs(dev), dev, [dev], pair, metric=metric, features=["posterior"])
    weights.save(tmp_path / "weights")
    assert RerankerWeights.load(tmp_path / "weights") == weights
    assert list(apply_reranker(outputs(test), test, tmp_path / "weights")) == test


def test_a_spelling_is_learnt_from_the_references(tmp_path):
    """Two systems take turns in writing `grey`, so only the word itself tells them apart."""

    def outputs(lines):
        return [
            [line if n % 2 == turn else line.replace("grey", "gray") for n, line in enumerate(lines)]
            for turn in range(2)
        ]

    dev, test = ([f"grey {line}" for line in text(seed, 60)] for seed in (1, 2))
    weights = tune_reranker(outputs(dev), dev, [dev], "cs-en", ablate=True)
    assert weights.posteriors.preferences[0]["grey"] > 0 > weights.posteriors.preferences[0]["gray"]
    assert weights.tuning["adds"]["posterior"] > 2
    assert list(apply_reranker(outputs(test), test, weights)) == test
    weights.save(path := tmp_path / "weights")
    record = json.loads(path.read_text())
    for damage in (None, {"slopes": [1]}, {"metric": "ter"}, {"preferences": [{"a b": 1}, {}, {}, {}]}):
        path.write_text(json.dumps(record | {"posteriors": damage and record["posteriors"] | damage}))
        with pytest.raises(UserError, match="posteriors are missing or incomplete"):
            RerankerWeights.load(path)


def test_the_baseline_the_guard_and_the_figures_follow_the_metric():
    """One system gets a quarter of the words wholly wrong, and the other the last letter of half of them."""

    def outputs(lines, seed):
        chance = random.Random(seed)
        slips = [" ".join(w[:-1] + chance.choice("xy") for w in line.split()) for line in lines]
        return {"words": spoilt(lines, 0.35, seed), "letters": slips}

    dev, test = text(1), text(2)
    scorers, found = {"bleu": corpus_bleu, "chrf": corpus_chrf}, {}
    for metric, baseline in (("bleu", "words"), ("chrf", "letters")):
        weights = tune_reranker(outputs(dev, 3), dev, [dev], "cs-en", metric=metric.upper())
        assert (weights.baseline, weights.tuning["metric"]) == (baseline, metric)
        alone = scorers[metric](outputs(dev, 3)[baseline], [dev]).score
        assert weights.tuning["systems"][baseline] == pytest.approx(alone)
        chosen = list(apply_reranker(outputs(test, 4), test, weights))
        found[metric] = {name: score(chosen, [test]).score for name, score in scorers.items()}
    assert found["bleu"]["bleu"] > found["chrf"]["bleu"] and found["chrf"]["chrf"] > found["bleu"]["chrf"]


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
@pytest.mark.parametrize(
    "outputs", [[[""] * 30] * 2, [["a"] * 30], [["", "a", "a b"] * 10, ["a", "", "b"] * 10]]
)
def test_blank_and_short_outputs_give_a_line_for_each_line(metric, outputs):
    reference = ["a", "", "a b"] * 10
    weights = tune_reranker(outputs, reference, [reference, reference[::-1]], "cs-en", metric=metric)
    chosen = list(apply_reranker(outputs, reference, weights))
    assert all(line in offered for line, *offered in zip(chosen, *outputs, strict=True))


def test_slopes_predict_a_small_change_of_the_score():
    for objective in (BleuObjective(Bleu("en")), ChrfObjective()):
        lines = text(1, 400)
        first, second = (
            objective.metric.statistics(spoilt(lines, s, 1), range(400), [lines]) for s in (0.3, 0.1)
        )
        totals, change = first.sum(axis=0), (second - first)[:10].sum(axis=0)
        gain = objective.metric.score(totals + change) - objective.metric.score(totals)
        assert objective.slopes(totals) @ change == pytest.approx(gain, rel=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "ter"}, "cannot be tuned for 'ter'.*bleu, chrf"),
        ({"tuner": "mert"}, "no tuner 'mert'"),
        ({"tuner": "mira", "metric": "chrf"}, "MIRA tunes only for BLEU"),
        ({"tuner": "mira", "features": ["posterior"]}, "needs the tuner `regression`"),
    ],
)
def test_impossible_methods_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        tune_reranker([text(1)], text(1), [text(1)], "cs-en", **options)
