import json
import random

import pytest
from lxml import html
from sacrebleu import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from marian_wmt.cli.output import score_table
from marian_wmt.core.errors import UserError
from marian_wmt.report.scores import comparison_page
from marian_wmt.scoring.comparison import compare

PAIR = ("en", "cs")
WORDS = [f"w{n}" for n in range(50)]
REFERENCE = [" ".join(random.Random(n).choices(WORDS, k=5 + n % 9)) for n in range(120)]


def spoil(lines, rate, seed=0):
    rng = random.Random(seed)
    return [" ".join("x" if rng.random() < rate else word for word in line.split()) for line in lines]


def test_intervals_and_p_values_equal_sacrebleus(monkeypatch):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    systems = {f"s{seed}": spoil(REFERENCE, 0.3 + seed / 100, seed) for seed in range(3)}
    ours = compare(systems, [REFERENCE], PAIR, metrics=["ter", "BLEU", "chrf"]).as_json()["systems"]
    peers = {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}
    _, theirs = PairedTest(list(systems.items()), peers, [REFERENCE], test_type="bs")()
    for key, title in zip(peers, ["BLEU", "chrF2", "TER"], strict=True):
        for system, result in zip(ours, theirs[title], strict=True):
            low, high = system["intervals"][key]
            assert system[key] == pytest.approx(result.score)
            assert (high - low) / 2 == pytest.approx(result.ci, abs=1e-4)
            assert system["p_values"][key] == result.p_value
    assert [system["p_value"] for system in ours] == [result.p_value for result in theirs["BLEU"]]


def test_equal_and_nearly_equal_systems_do_not_differ():
    first = spoil(REFERENCE, 0.3)
    systems = {"first": first, "same": list(first), "nearly": REFERENCE[:3] + first[3:], "better": REFERENCE}
    _, same, nearly, better = compare(systems, [REFERENCE], PAIR).as_json()["systems"]
    assert same["p_values"] == {"bleu": 1, "chrf": 1}
    assert nearly["p_value"] >= 0.25
    assert better["p_value"] == 1 / 1001


def test_one_segment_proves_nothing():
    result = compare({"a": ["a b c d e"], "b": ["a b c d x"]}, [["a b c d e"]], PAIR).as_json()
    assert result["systems"][1]["p_value"] == 1
    json.dumps(result, allow_nan=False)


def test_subsets_score_as_if_they_were_alone():
    systems = {"a": spoil(REFERENCE, 0.3), "b": spoil(REFERENCE, 0.2)}
    origins = ["CZ"] * 50 + ["en"] * 30 + ["de"] * 20 + [""] * 20
    result = compare(systems, [REFERENCE], ("cs", "en"), origins).as_json()
    for origin, part in [("original", slice(50)), ("translationese", slice(50, 100))]:
        alone = compare({k: v[part] for k, v in systems.items()}, [REFERENCE[part]], PAIR).as_json()
        assert result["systems"][1]["subsets"][origin].items() <= alone["systems"][1].items()
    assert result["warnings"] == []
    assert "Original text: 50 segments" in score_table(result)


@pytest.mark.parametrize("metric", ["bleu", "chrf", "ter"])
def test_a_ranking_that_turns_on_original_text_is_flagged(metric):
    systems = {
        "plain": spoil(REFERENCE[:60], 0.2) + spoil(REFERENCE[60:], 0.6),
        "back-translated": spoil(REFERENCE[:60], 0.3) + REFERENCE[60:],
    }
    (warning,) = compare(systems, [REFERENCE], PAIR, ["en"] * 60 + ["cs"] * 60, [metric]).warnings
    assert "plain beats back-translated" in warning


def test_decomposed_accents_are_flagged():
    (warning,) = compare({"mac": ["z\u030cena"]}, [["\u017eena"]], PAIR).warnings
    assert warning.startswith("mac is not in Unicode form NFC")


def test_decomposed_accents_are_flagged_in_a_language_that_has_few():
    (warning,) = compare({"mac": [*["tea"] * 30, "cafe\u0301"]}, [[*["tea"] * 30, "café"]], PAIR).warnings
    assert "NFC on 1 of its lines" in warning
    assert not compare({"stray": [*["café"] * 30, "cafe\u0301"]}, [["café"] * 31], PAIR).warnings


def test_tokenised_output_is_flagged():
    (warning,) = compare({"moses": [f"{line} ." for line in REFERENCE]}, [REFERENCE], PAIR).warnings
    assert warning.startswith("moses looks tokenised")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"a": ["x"]}, [["x", "y"]], PAIR), "a has 1, reference 1 has 2"),
        (({"a": ["x"]}, [["x"]], PAIR, ["en", "cs"]), "origins has 2"),
        (({"a": ["x"]}, ["x"], PAIR), "list of lines"),
        (({"a": []}, [[]], PAIR), "no text"),
        (({}, [["x"]], PAIR), "at least one system"),
        (({"a": ["x"]}, [["x"]], PAIR, None, ["meteor"]), "Choose from: bleu, chrf, chrf"),
    ],
)
def test_bad_arguments_get_no_score(arguments, message):
    with pytest.raises(UserError, match=message):
        compare(*arguments)


def test_the_page_shows_the_largest_changes_and_keeps_text_as_text():
    tag = '<script src="//x">&amp;</script>'
    first, second = list(REFERENCE), list(REFERENCE)
    first[7], second[9] = tag, f"{REFERENCE[9]} extra"
    comparison = compare({f"a{tag}": first, f"b{tag}": second}, [REFERENCE], PAIR, reference_names=[tag])
    page = html.fromstring(comparison_page(comparison, [f"source {n} {tag}" for n in range(120)]))
    assert not page.xpath("//script | //*[@src] | //*[@href]")
    gain, loss = page.find_class("example")
    assert [dd.text_content() for dd in gain.iter("dd")] == [
        f"source 7 {tag}",
        REFERENCE[7],
        tag,
        REFERENCE[7],
    ]
    assert [mark.text for mark in loss.iter("mark")] == ["extra"]
    assert page.findtext(".//td") == f"a{tag}"
