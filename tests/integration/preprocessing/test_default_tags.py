"""What a model folder supplies by itself when it is decoded."""

import dataclasses
import json

import pytest
import tiny_models
from tiny_models import LOUD, sentences

import marian_wmt
from marian_wmt import Search, UserError
from marian_wmt.engine.cache import conversions_folder
from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.weights import is_pre_norm
from marian_wmt.model.folder import ModelFolder, save_model

SOURCES, TARGETS = sentences(10)
SHOUTED = [line.replace(".", "!") for line in TARGETS]


def saved(folder, variant=None, **tags):
    weights = tiny_models.model(variant) / "model.npz"
    save_model(folder, weights, tiny_models.vocabulary(), "cs", "en", 4, 1.0, **tags)
    return folder


def score(folder, **search):
    [[best]] = marian_wmt.load(folder).n_best(SOURCES[:1], 1, Search(**search))
    return best.score


@pytest.mark.parametrize("members", [1, 2])
def test_a_default_target_tag_is_forced_and_never_shows(tmp_path, members):
    translator = marian_wmt.load(*[saved(tmp_path, target_tags=[LOUD])] * members)
    assert translator.translate([*SOURCES, ""]) == [*SHOUTED, ""]
    assert [best.text for best, _ in translator.n_best(SOURCES, 2)] == SHOUTED


def test_a_default_source_tag_is_supplied_unless_the_search_names_another(tmp_path):
    plain, tagged = saved(tmp_path / "plain"), saved(tmp_path / "tagged", source_tags=["<BT>"])
    assert score(tagged) == score(plain, source_tags="<BT>") == score(plain, source_tags="BT") != score(plain)
    assert score(tagged, source_tags=LOUD) == score(plain, source_tags=LOUD) != score(tagged)


def test_an_ensemble_whose_tags_differ_needs_a_choice(tmp_path):
    translator = marian_wmt.load(saved(tmp_path, target_tags=[LOUD]), tiny_models.model())
    with pytest.raises(UserError, match=r"different target tags: <LOUD> and none.*--target-tag"):
        translator.translate(SOURCES)
    assert translator.translate(SOURCES, Search(target_tags="LOUD")) == SHOUTED


def test_a_right_to_left_model_is_left_to_write_its_tag_last(tmp_path):
    output = marian_wmt.load(saved(tmp_path, "right-to-left", target_tags=[LOUD])).translate(SOURCES)
    assert output == marian_wmt.load(tiny_models.model("right-to-left")).translate(SOURCES)


def test_a_folder_of_format_1_opens_unchanged(tmp_path):
    path = saved(tmp_path) / "model.json"
    record = json.loads(path.read_text())
    released = ("source", "target", "max_length", "vocabulary", "weights", "target_pieces")
    path.write_text(before := json.dumps({"format": 1} | {key: record[key] for key in released}))
    assert marian_wmt.load(tmp_path).translate(SOURCES) == TARGETS
    assert path.read_text() == before


def test_a_model_that_is_scored_once_stays_out_of_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model = dataclasses.replace(ModelFolder.open(tiny_models.model()), cached=False)
    assert marian_wmt.load(model).translate(SOURCES) == TARGETS
    assert not conversions_folder().exists()


def test_rms_norm_before_a_layer_is_pre_norm_and_is_not_converted():
    options = {"type": "transformer", "transformer-preprocess": "r", "transformer-postprocess": "da"}
    assert is_pre_norm(options)
    assert unsupported_option(options) == "transformer-preprocess: r"
