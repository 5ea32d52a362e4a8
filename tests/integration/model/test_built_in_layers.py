import document_models
import pytest
import tiny_models

import marian_wmt
from marian_wmt import Hardware, Sampling, Search, UserError
from marian_wmt.model.folder import add_layer
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.layer import NumbersLayer
from marian_wmt.rerank.combining import Reranker
from marian_wmt.rerank.pool import Ranking, SegmentLists
from marian_wmt.rerank.weights import MemberSystem, RerankerWeights

LINES, RIGHT = ["Pes.  Muž.", "", "Voda."], ["Dog. Man.", "", "Water."]


def load(*folders, **options):
    return marian_wmt.load(*folders, hardware=Hardware(1), **options)


@pytest.fixture
def fixed(monkeypatch):
    """What the real fixer is given. Its answer is put in capitals, since this model makes no numbers."""
    calls, fix = [], Fixer.fix

    def noted(self, source, translation, tally=None):
        calls.append((source, translation))
        return fix(self, source, translation, tally).upper()

    monkeypatch.setattr(Fixer, "fix", noted)
    return calls


@pytest.fixture
def folder(tmp_path):
    """All three layers."""
    folder = tiny_models.copy(document_models.system(), tmp_path / "model")
    NumbersLayer.add_to(folder, Fixer(("cs", "en")))
    weights = RerankerWeights(
        ("cs", "en"), (MemberSystem("own", ()),), "own", 9.0, {"rank:own": 1.0}, {}, n_best=2
    )
    weights.save(folder / "reranker.json")
    add_layer(folder, "reranker", ["reranker.json"])
    return folder


def test_the_reranker_gets_windows_and_the_fixer_raw_lines(folder, fixed, monkeypatch):
    reranked, choose = [], Reranker.choose
    monkeypatch.setattr(
        Reranker,
        "choose",
        lambda self, lists: choose(self, reranked.extend(s.source for s in lists) or lists),
    )
    translator = load(folder)
    assert translator.translate(LINES) == [line.upper() for line in RIGHT]
    assert (reranked, fixed) == (["Pes. ¬ Muž.", "Voda."], list(zip(LINES, RIGHT, strict=True)))
    assert (translator.tallies["numbers"]["lines"], translator.tallies["documents"]["windows"]) == (3, 1)


def test_lists_samples_and_ensembles_keep_the_fixer_and_skip_the_reranker(folder, fixed, monkeypatch):
    monkeypatch.delattr(Reranker, "choose")
    translator = load(folder)
    [[best, second]] = translator.n_best(["Voda."], 2)
    assert best.text == "WATER." and second.text.isupper() and best.score > second.score
    assert translator.translate(["Voda."], Search(sampling=Sampling(top_k=1))) == ["WATER."]
    assert load(folder, document_models.network()).translate(["Voda."]) == ["WATER."]
    assert load(folder, rerank=False).translate(["Voda."]) == ["WATER."]


def test_stored_lists_serve_the_lines_that_they_hold_and_load_no_network(folder, monkeypatch):
    stored = [SegmentLists("Voda.", [Ranking(["Stored."])]), SegmentLists("Pes.", [Ranking(["Unused."])])]
    assert load(folder, stored_lists=iter(stored)).translate(["Ryba.", "Voda."], documents="ab") == [
        "Fish.",
        "Stored.",
    ]
    monkeypatch.delattr("marian_wmt.model.network.load_decoder")
    assert load(folder, stored_lists=iter(stored)).translate(["Voda."]) == ["Stored."]


def test_the_fixer_can_be_switched_off_and_on(folder, fixed):
    assert load(folder, fix_numbers=False).translate(["Voda."]) == ["Water."]
    plain = tiny_models.copy(document_models.network(), folder.with_name("plain"))
    assert load(plain, fix_numbers=True).translate(["Voda."]) == ["WATER."]
    (plain / "model.json").unlink()
    assert load(plain, fix_numbers=True, pair=("cs", "en")).translate(["Voda."]) == ["WATER."]
    with pytest.raises(UserError, match="Add --pair"):
        load(plain, fix_numbers=True)
