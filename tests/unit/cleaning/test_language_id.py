import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from lid_model import lid_model

from marian_wmt.cleaning import model_file
from marian_wmt.cleaning.filters import Filters
from marian_wmt.cleaning.rules import Rules
from marian_wmt.cleaning.verdicts import CODES
from marian_wmt.corpus.rows import read_rows
from marian_wmt.demo.corpus import sentences


@pytest.fixture(scope="module")
def pairs(shared_data):
    def read(stem, language="cs"):
        return list(read_rows([shared_data / f"{stem}.{side}.gz" for side in (language, "en")]))

    return read


def faults(rows, model, languages=("cs", "en"), **settings):
    filters = Filters(languages, (), Rules(**settings), {}, model, lambda: rows)
    return np.concatenate(list(filters.judge(rows, 1)))["fault"]


@pytest.mark.parametrize(
    ("stem", "language"),
    [
        ("tatoeba/tatoeba.cs-en", "cs"),
        ("newstest-cs-en/newstest2016", "cs"),
        ("multi30k/dev", "cs"),
        ("pud/pud", "pl"),
        ("ntrex/ntrex", "ja"),
    ],
)
def test_the_default_rule_loses_under_one_percent_of_clean_pairs(pairs, stem, language):
    assert (faults(pairs(stem, language), lid_model(), (language, "en")) > 0).mean() < 0.01


@pytest.mark.parametrize("stem", ["tatoeba/tatoeba.pl-en", "ntrex/ntrex", "pud/pud"])
def test_the_default_rule_keeps_under_five_percent_of_polish_in_place_of_czech(pairs, stem):
    assert (faults(pairs(stem, "pl"), lid_model()) == 0).mean() < 0.05


def test_the_strict_rule_is_a_probability_over_three_quarters_on_unchanged_text(pairs):
    import fasttext

    rows, library = pairs("tatoeba/tatoeba.cs-en")[:1000], fasttext.load_model(str(lid_model()))
    sides = [library.predict([row[side].decode() for row in rows], threshold=0.75)[0] for side in (0, 1)]
    expected = [
        [*first, *second] == ["__label__cs", "__label__en"] for first, second in zip(*sides, strict=True)
    ]
    assert 0.1 < np.mean(expected) < 0.9
    assert (faults(rows, lid_model(), language_id="strict", max_ratio=99) == 0).tolist() == expected


@pytest.mark.parametrize("rule", ["default", "strict"])
def test_a_language_that_the_model_lacks_is_unchecked_and_named(pairs, rule):
    rows = pairs("ntrex/ntrex")[:200]
    assert (faults(rows, lid_model(), ("ha", "en"), language_id=rule) > 0).mean() < 0.1
    assert "does not know 'ha'" in Filters(("ha", "en"), (), Rules(), {}, lid_model(), list).notes()[1]


@pytest.mark.parametrize("size", [1, 3, 30, 300, 3000])
@pytest.mark.parametrize("languages", [("cs", "en"), ("cs",), ("xx", "en")])
def test_without_a_model_clean_text_of_any_size_is_kept(pairs, size, languages):
    assert np.count_nonzero(faults(pairs("tatoeba/tatoeba.cs-en")[:size], None, languages)) <= size / 500


def test_without_a_model_another_topic_is_not_taken_for_another_language(pairs):
    toy = [(pair["cs"].encode(), pair["en"].encode()) for pair in sentences("train", 1500, 1)]
    assert not faults(toy + pairs("pud/pud")[:200], None).any()
    japanese = pairs("tanaka-ja-en/train", "ja")[:3000] + pairs("ntrex/ntrex", "ja")[:300]
    assert CODES["language"] not in faults(japanese, None, ("ja", "en"))


def test_without_a_model_swapped_sides_and_a_third_language_are_caught(pairs):
    czech, others = pairs("newstest-cs-en/newstest2016"), pairs("pud/pud")
    swapped = [row[::-1] for row in others[:50]]
    english = [(first[1], second[1]) for first, second in zip(others[50:100], others[100:150], strict=True)]
    found = faults(swapped + english + pairs("pud/pud", "pl")[:300] + czech, None, max_ratio=99)
    assert (found[:50] == CODES["swapped"]).mean() > 0.95
    assert (found[50:400] == CODES["language"]).mean() > 0.95
    assert (found[400:] > 0).mean() < 0.005
    assert (faults([row[1:] for row in others[:200]] + czech, None, ("cs",))[:200] > 0).mean() > 0.95


def test_the_model_is_downloaded_once_and_only_with_the_right_hash(tmp_path, monkeypatch):
    content = lid_model().read_bytes()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=lid_model().parent))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("MARIAN_WMT_LID_URL", f"http://127.0.0.1:{server.server_port}/lid.176.ftz")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "first"))
    with server:
        with pytest.warns(UserWarning, match="trained on the corpus.*wrong sha256"):
            assert model_file.fetch_model() is None
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "second"))
        monkeypatch.setattr(model_file, "CHECKSUM", f"sha256:{hashlib.sha256(content).hexdigest()}")
        assert model_file.fetch_model().read_bytes() == content
        server.shutdown()
    monkeypatch.setenv("MARIAN_WMT_LID_URL", "http://127.0.0.1:9/")
    assert model_file.fetch_model() == model_file.downloaded_model() is not None
