import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from marian_wmt.cleaning import selection
from marian_wmt.cleaning.filters import VERDICT, CorpusText, RowFilters
from marian_wmt.cleaning.lines import LineBatch
from marian_wmt.cleaning.rules import FILTERS, CleaningRules
from marian_wmt.preprocessing.subwords import tidy

GOOD = ("Pes  spí.".encode(), b"The dog sleeps. ")
HELD_OUT = {"cs": ["Kočka sedí."], "en": ["The cat sits, too!", "..."]}


def faults(rows, scratch, languages=("cs", "en"), labels=(), **settings):
    rules = CleaningRules(language_id="off", **settings)
    judged = RowFilters(CorpusText(languages, True, list), labels, rules, HELD_OUT, None).judge(rows, 2)
    names = {code: name for name, code in FILTERS.items()}
    return [names.get(code & 15) for code in selection.final_codes(judged, rules.duplicates, scratch)]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ((b"k\xf9\xf2", b"horse"), "encoding"),
        ((b"p\0e\0s\0", b"dog"), "encoding"),
        (("k\ufffd\ufffd".encode(), b"horse"), "mojibake"),
        (("KoÄ\x8dka sedÃ\xad".encode(), b"Something else."), "overlap"),
        ((b"Pes sp&iacute;.", b"The dog sleeps."), "duplicate"),
        ((b"pes", b" \t"), "empty"),
        (("\u00a0".encode(), b"dog"), "empty"),
        ((b"a " * 201, b"b " * 200), "length"),
        ((b"a " * 200, b"b " * 200), None),
        ((b"a" * 1601, b"b" * 1600), "length"),
        ((b" " + b"a" * 1600, b"b" * 1600), None),
        ((b"Ano.", b"Yes, and here is a whole lot more that nobody ever said."), "ratio"),
        ((b"Jina veta.", b"the cat sits , too"), "overlap"),
        (("Kočka sedí".encode(), b"Something else."), "overlap"),
        ((b"Click here!", b"click  here"), "copy"),
        ((b"3:1", b"3-1"), None),
        (("Pes spi\u0301.".encode(), b"The dog sleeps."), "duplicate"),
        ((GOOD[1], GOOD[0]), None),
    ],
)
def test_each_filter_takes_the_whole_pair(row, fault, tmp_path):
    kept = [(b"Ne.", b"No, I do not."), ("Pes spí.".encode(), b"A dog is asleep."), (b"?", b"?")]
    assert faults([GOOD, row, *kept], tmp_path, copies=True) == [None, fault, None, None, None]


def test_copies_stay_without_language_id_and_duplicates_on_request(tmp_path):
    rows = [(b"Click here", b"Click here")] * 2
    assert faults(rows, tmp_path) == [None, "duplicate"]
    assert faults(rows, tmp_path, duplicates=False) == [None, None]


@pytest.mark.parametrize(
    ("tag", "fault"), [("ja", None), ("jpn", None), ("zh_cn", None), ("yue", None), ("cs", "ratio")]
)
def test_characters_are_weighted_however_the_language_is_spelt(tag, fault, tmp_path):
    row = (
        "国際連合安全保障理事会".encode(),
        b"The Security Council of the United Nations Organization, New York",
    )
    assert faults([row], tmp_path, (tag, "en")) == [fault]


def test_czeng_scores_have_minimums_and_a_row_without_scores_passes(tmp_path):
    scores = [b"0.5\t0.9\t1.0", b"0.49\t1\t1", b"1\t0.8\t1", b"1\t1\t0.8", b""]
    rows = [(b"Pes %d" % n, b"Dog", b"doc", score) for n, score in enumerate(scores)]
    found = faults(rows, tmp_path, labels=("documents", "scores"), min_adequacy=0.5, min_language_score=0.9)
    assert found == [None, "scores", "scores", "scores", None]


def classes(values):
    first = {}
    return [first.setdefault(value, place) for place, value in enumerate(values)]


def test_batches_measure_and_match_lines_as_tidy_does():
    chance = random.Random(1)
    alphabet = (
        "aAsSßẞﬁfiİe\u0301é\u0345ιΣς1²_.  \t\r\x1c\x7f\x85\xa0\u2000\u200b\u2028\u3000\ufeff犬😀\U000e0041"
    )
    lines = ["".join(chance.choices(alphabet, k=chance.randrange(6))) for _ in range(20_000)]
    cased = (chr(point) for point in range(sys.maxunicode) if chr(point).casefold() != chr(point))
    lines += [form for character in cased for form in (character, character.casefold())]
    measured, tidied = LineBatch([line.encode() for line in lines]), [tidy(line) for line in lines]
    assert measured.words.tolist() == [len(line.split()) for line in tidied]
    assert measured.characters.tolist() == [len(line.replace(" ", "")) for line in tidied]
    assert measured.lower_case().decode() == "".join(letter.lower()[0] for letter in measured.text)
    assert classes(measured.fingerprints.tolist()) == classes(tidied)
    outlines = [re.sub(r"[\W_]+", "", line.casefold()) for line in tidied]
    assert classes(measured.outlines.tolist()) == classes(outlines)


def test_duplicates_are_found_through_the_disk_and_first_occurrences_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "CHUNK_ROWS", 700)
    chance = np.random.default_rng(1)
    judged = np.zeros(5000, VERDICT)
    pool = np.append(chance.integers(0, 2**64, 1500, np.uint64), np.array([0, 2**56, 2**64 - 1], np.uint64))
    judged["fingerprint"], judged["code"] = chance.choice(pool, 5000), chance.random(5000) < 0.2
    seen, expected = set(), []
    for fault, fingerprint in judged.tolist():
        expected.append(fault or (FILTERS["duplicate"] if fingerprint in seen else 0))
        seen |= set() if fault else {fingerprint}
    assert selection.final_codes(np.array_split(judged, 17), True, tmp_path).tolist() == expected
    assert list(tmp_path.iterdir()) == []


def test_threads_share_one_draw_of_the_sample():
    draws = []

    def draw():
        draws.append(GOOD)
        time.sleep(0.05)
        return [GOOD]

    text = CorpusText(("cs", "en"), False, draw)
    with ThreadPoolExecutor(4) as pool:
        samples = list(pool.map(lambda _: text.sample(), range(4)))
    assert draws == [GOOD]
    assert samples == [[[GOOD[0]], [GOOD[1]]]] * 4
