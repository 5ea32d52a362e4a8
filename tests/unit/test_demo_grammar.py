from itertools import combinations
from random import Random

import pytest

from marian_wmt.demo import lexicon, phrases
from marian_wmt.demo.corpus import PARTS, sentences


def test_the_corpus_is_seeded_and_no_sentence_is_in_two_parts():
    parts = {part: list(sentences(part, 1500, 1)) for part in PARTS}
    assert parts["test"][:50] == list(sentences("test", 50, 1)) != list(sentences("test", 50, 2))
    for one, other in combinations(parts.values(), 2):
        for language in ("cs", "en"):
            assert not {pair[language] for pair in one} & {pair[language] for pair in other}


def test_czech_orders_its_words_freely():
    openings = {p["cs"].split()[0] for p in sentences("train", 3000, 1) if p["en"].startswith("The man ")}
    assert {"Muž", "Včera", "V"} <= openings
    assert openings & {thing.accusative.title() for thing in lexicon.THINGS}


@pytest.mark.parametrize(
    ("adjective", "gender", "case", "form"),
    [
        ("mladý", "f", "nominative", "mladá"),
        ("mladý", "m", "accusative", "mladého"),
        ("nový", "i", "accusative", "nový"),
        ("nový", "f", "accusative", "novou"),
        ("cizí", "m", "accusative", "cizího"),
        ("malý", "n", "instrumental", "malým"),
        ("místní", "f", "locative", "místní"),
    ],
)
def test_adjectives_agree(adjective, gender, case, form):
    assert phrases.inflect(adjective, gender, case) == form


def test_prepositions_are_vocalised():
    cases = [("v", "škole"), ("v", "parku"), ("s", "ženou"), ("s", "psem"), ("s", "mužem"), ("na", "vsi")]
    assert [phrases.after(*case).split()[0] for case in cases] == ["ve", "v", "se", "se", "s", "na"]


def test_units_agree_with_their_numbers():
    found = {phrases.quantity(Random(seed), lexicon.LITRE) for seed in range(1000)}
    expected = {"1 litr": "1 litre", "3 litry": "3 litres", "5 litrů": "5 litres", "2,5 litru": "2.5 litres"}
    assert expected.items() <= found
