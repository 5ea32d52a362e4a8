import json
import random

import pytest
from sacrebleu import corpus_bleu
from spoilt_text import spoilt, text

from marian_wmt import UserError, apply_reranker, tune_reranker
from marian_wmt.corpus.text import read_lines
from marian_wmt.rerank.groups import TUNERS
from marian_wmt.rerank.weights import RerankerWeights


def listed(lines, knows=lambda number: 1):
    """Five entries for each line. The score F1 counts their mistakes, in small units, and F0 is noise."""
    generator, versions = random.Random(1), [spoilt(lines, 0.3, seed) for seed in range(5)]
    return [
        f"{n} ||| {entry} ||| F0= {generator.gauss(0, 1e4)} F1= {-1e-4 * knows(n) * entry.count('z')} ||| 0"
        for n, entries in enumerate(zip(*versions, strict=True))
        for entry in entries
    ]


def tune(outputs, lines, **options):
    return tune_reranker(outputs, lines, [lines], "cs-en", **options)


def bleu(lines, reference):
    return corpus_bleu(list(lines), [reference]).score


@pytest.mark.parametrize("tuner", TUNERS)
def test_equal_systems_gain_about_as_much_as_expected(tuner):
    dev, test = text(1), text(2)
    weights = tune([spoilt(dev, 0.3, seed) for seed in range(4)], dev, tuner=tuner)
    outputs = [spoilt(test, 0.3, seed) for seed in range(4, 8)]
    alone = outputs[[system.name for system in weights.systems].index(weights.baseline)]
    gain = bleu(apply_reranker(outputs, test, weights), test) - bleu(alone, test)
    assert gain > 10
    assert gain == pytest.approx(weights.tuning["expected_gain"], abs=3 * weights.tuning["standard_error"])
    assert weights.tuning["oracle"] > weights.tuning["held_out"]


@pytest.mark.parametrize("tuner", TUNERS)
def test_a_score_that_knows_is_found_at_any_scale(tuner):
    dev, test = text(1), text(2)
    weights = tune({"a": listed(dev)}, dev, features=["scores"], tuner=tuner)
    assert list(weights.weights) == ["scores:a:F0", "scores:a:F1", "scores:a:total"]
    fewest = [min(line.count("z") for line in listed(test)[start:][:5]) for start in range(0, 1000, 5)]
    assert [line.count("z") for line in apply_reranker([listed(test)], test, weights)] == fewest
    assert tune({"a": listed(dev)}, dev, features=["scores"], tuner=tuner) == weights
    reseeded = tune({"a": listed(dev)}, dev, features=["scores"], tuner=tuner, seed=2)
    assert (reseeded != weights) == (tuner == "mira")


@pytest.mark.parametrize("tuner", TUNERS)
def test_the_guard_keeps_a_system_that_nothing_improves(tuner):
    """Forty scores of noise fit the dev set, and hurt elsewhere."""
    dev, test, generator = text(1, 60), text(2, 60), random.Random(1)

    def outputs(lines):
        rows = enumerate(zip(*(spoilt(lines, 0.25 + 0.1 * (n > 0), n) for n in range(8)), strict=True))
        noise = lambda: " ".join(f"F{n}= {generator.random()}" for n in range(40))  # noqa: E731
        return [[f"{n} ||| {entry} ||| {noise()} ||| 0" for n, entries in rows for entry in entries]]

    weights = tune(outputs(dev), dev, features=["scores"], tuner=tuner)
    assert weights.tuning["unguarded"] < weights.tuning["held_out"] - 3
    assert (weights.margin, weights.tuning["expected_gain"]) == (None, 0)
    assert list(apply_reranker(outputs(test), test, weights)) == spoilt(test, 0.25, 0)


def test_the_original_segments_decide_by_default():
    dev, origins = text(1), ["cs", "en"] * 100
    lists = {"a": listed(dev, knows=lambda number: -1 if number % 2 else 1)}
    for part, on, sign in ((None, "original", 1), ("translationese", "translationese", -1)):
        weights = tune(lists, dev, features=["scores"], origins=origins, tune_on=part)
        assert (weights.tuning["on"], weights.tuning["segments"]) == (on, 100)
        assert sign * weights.weights["scores:a:F1"] > 0
    assert tune(lists, dev, features=["scores"], origins=origins, tune_on="all").tuning["segments"] == 200
    with pytest.warns(UserWarning, match="0 segments are known to be original"):
        assert tune(lists, dev, features=["scores"], tune_on="original").tuning["on"] == "all"


def test_ablation_names_the_feature_that_helps():
    dev = text(1)
    adds = tune([listed(dev)], dev, features=["scores", "rank", "system"], ablate=True).tuning["adds"]
    assert adds["scores"] > 10 > 1 > max(abs(adds["rank"]), abs(adds["system"]))


def test_too_few_segments_and_blank_lines_give_the_best_system():
    dev = [*text(1, 5), ""]
    outputs = [[""] * 6, spoilt(dev, 0.1, 1)]
    with pytest.warns(UserWarning, match="needs 10 segments"):
        assert list(apply_reranker(outputs, dev, tune(outputs, dev))) == outputs[1]


@pytest.mark.parametrize(
    ("features", "message"),
    [(["consensu"], "Did you mean 'consensus'"), (["scores"], "needs an n-best list"), (["lm"], "--lm")],
)
def test_impossible_features_are_refused(features, message):
    with pytest.raises(UserError, match=message):
        tune([text(1)], text(1), features=features)


def test_weights_of_format_1_are_applied_as_written(tmp_path):
    record = {
        "format": 1,
        "pair": ["cs", "en"],
        "systems": [{"name": "a", "scores": None}, {"name": "b", "scores": None}],
        "baseline": "a",
        "margin": 1.5,
        "weights": {"length:difference": 1, "length:absolute": 0},
        "aids": {},
        "n_best": None,
        "tuning": {},
    }
    path, outputs = tmp_path / "weights", {"a": ["x", "x"], "b": ["y y", "y y y"]}
    path.write_text(json.dumps(record))
    assert list(apply_reranker(outputs, ["s", "s"], path)) == ["x", "y y y"]
    RerankerWeights.load(path).save(path)
    assert json.loads(path.read_text()) == record | {
        "format": 3,
        "tokenizers": ["13a", "13a"],
        "posteriors": None,
        "pruned": False,
    }
    for change, message in (
        ({"format": 4}, "later release"),
        ({"baseline": "c"}, "not a reranker's weights"),
        ({"weights": {"length:difference": "nan"}}, "not a reranker's weights"),
        ({"margin": float("nan")}, "at `margin`"),
        ({"margin": float("inf")}, "not a finite number"),
        ({"margin": -1}, "at `margin`"),
        ({"n_best": 0}, "n_best"),
        ({"pair": "cs"}, "pair"),
        ({"aids": {"lm": {"path": None, "digest": "0"}}}, "aids"),
        ({"weights": {"length:difference": 1}}, "differ in length:absolute"),
    ):
        path.write_text(json.dumps(record | change))
        with pytest.raises(UserError, match=message):
            list(apply_reranker(outputs, ["s", "s"], path))


def test_weights_keep_counting_words_with_the_tokeniser_that_they_were_tuned_with(tmp_path):
    record = {
        "pair": ["en", "th"],
        "systems": [{"name": "a", "scores": None}, {"name": "b", "scores": None}],
        "baseline": "a",
        "margin": 0,
        "weights": {"length:difference": 1, "length:absolute": 0},
        "aids": {},
        "n_best": None,
        "tuning": {},
    }
    path, outputs = tmp_path / "weights", {"a": ["ก ข"], "b": ["กขคง"]}
    for stored, longer in (({"format": 1}, "a"), ({"format": 2, "tokenizers": ["13a", "char"]}, "b")):
        path.write_text(json.dumps(stored | record))
        assert list(apply_reranker(outputs, ["s"], path)) == outputs[longer]


@pytest.mark.parametrize(
    ("tuner", "pair", "least"),
    [
        ("mira", "ja-en", 30.3),
        ("mira", "en-cs", 24.39),
        ("mira", "cs-en", 31.21),
        ("regression", "ja-en", 30.2),
        ("regression", "en-cs", 24.39),
        ("regression", "cs-en", 32.0),
    ],
)
def test_wmt21_submissions(shared_data, tuner, pair, least):
    source, reference, *systems = (
        list(read_lines(path))
        for kind in ("src", "ref.A", "hyp")
        for path in sorted((shared_data / "wmt21").glob(f"*.{pair}.{kind}.*"))
    )
    weights = tune_reranker(
        [lines[:500] for lines in systems], source[:500], [reference[:500]], pair, tuner=tuner
    )
    chosen = apply_reranker([lines[500:] for lines in systems], source[500:], weights)
    assert bleu(chosen, reference[500:]) >= least
