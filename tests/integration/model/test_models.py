"""ModelFolder folders: ours, other people's, and damaged ones."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import tiny_models
from tiny_models import LOUD, as_opus_mt, sentences

import marian_wmt
from marian_wmt import Search, UserError
from marian_wmt.engine.marian.process import Marian
from marian_wmt.model.codec import Codec
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder
from marian_wmt.preprocessing.chain import Side

SOURCES, TARGETS = sentences(20)
ENGINES = ["builtin", "ctranslate2", "marian"]


@pytest.fixture
def folder(tmp_path):
    return tiny_models.copy(tiny_models.model(), tmp_path / "model")


@pytest.mark.parametrize("engine", ENGINES)
def test_an_opus_mt_folder(folder, engine):
    assert marian_wmt.load(as_opus_mt(folder), engine=engine).translate(SOURCES) == TARGETS


@pytest.mark.parametrize("engine", ENGINES)
def test_separate_sentencepiece_models(engine):
    assert marian_wmt.load(tiny_models.separate_vocabularies(), engine=engine).translate(SOURCES) == TARGETS


def test_the_shortlist_drops_source_words_only(folder):
    for path in (folder, as_opus_mt(folder)):
        ensemble = ModelEnsemble([ModelFolder.open(path)])
        kept = {ensemble.target.tokens[i] for i in ensemble.shortlist()}
        assert {"</s>", "<unk>", LOUD, "▁dog", "č", "<0xC4>"} <= kept
        assert "▁kočka" in set(ensemble.target.tokens) - kept


def test_the_shortlist_is_dropped_when_the_weights_are_replaced(folder):
    assert "▁dog" in ModelFolder.open(folder).target_pieces
    shutil.copy(tiny_models.model("highway") / "model.npz", folder)
    assert ModelFolder.open(folder).target_pieces is None


def test_a_multilingual_model_needs_its_language_tag_and_is_given_it(folder):
    translator = marian_wmt.load(as_opus_mt(folder, {"<BT>": ">>deu<<", "▁Pes": ">>eng<<"}))
    with pytest.raises(UserError, match=r"--source-tag.*>>deu<<, >>eng<<"):
        translator.translate(["ryba."])
    assert translator.translate(["ryba.", ""], Search(source_tags=">>eng<<")) == ["Dog fish.", ""]


@pytest.mark.parametrize(
    "options",
    [{}, {"byte_fallback": False}, {"control_symbols": "<c>", "user_defined_symbols": f"▁<BT>,{LOUD}"}],
)
def test_no_text_encodes_to_a_tag_and_no_tag_decodes_to_text(options):
    codec = Codec(Side.learnt(tiny_models.vocabulary(**options), "cs"))
    assert set(codec.tags) >= {"<BT>", LOUD}
    [ids] = codec.encode([f"<BT> Pes {LOUD} </s>."])
    assert not {0, *codec.tags.values()} & set(ids)
    assert codec.decode((*codec.tags.values(), *codec.encode(["Pes."])[0])) == "Pes."


def test_a_model_in_marians_binary_format(folder):
    files = ["-f", str(folder / "model.npz"), "-t", str(folder / "model.bin")]
    subprocess.run(
        Marian.locate().command("convert", *files, "-g", "float32"), check=True, capture_output=True
    )
    (folder / "decoder.yml").write_text((folder / "decoder.yml").read_text().replace(".npz", ".bin"))
    assert marian_wmt.load(folder).translate(SOURCES) == TARGETS
    (folder / "model.bin").write_bytes((folder / "model.bin").read_bytes()[:-9000])
    with pytest.raises(UserError, match=r"model\.bin is damaged"):
        marian_wmt.load(folder)


def test_a_run_folder_opens_once_it_is_finished(folder, tmp_path):
    (tmp_path / "run.json").write_text("{}")
    assert ModelFolder.open(tmp_path).languages == ("cs", "en")
    shutil.rmtree(folder)
    with pytest.raises(UserError, match="no model yet"):
        ModelFolder.open(tmp_path)


def test_a_config_that_names_paths_from_before_a_move(folder):
    (folder / "model.json").unlink()
    (folder / "decoder.yml").unlink()
    config = "\ufeffmodels: [/gone/model.npz]\r\nvocabs: [../x/vocab.spm, ../x/vocab.spm]\r\nbeam-size: 3"
    (folder / "model.npz.decoder.yml").write_text(config)
    assert ModelFolder.open(folder) == ModelFolder.open(folder / "model.npz")
    assert (ModelFolder.open(folder).checkpoints, ModelFolder.open(folder).beam) == (
        (folder / "model.npz",),
        3,
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.npz", None, r"model\.npz: file not found"),
        ("vocab.spm", None, r"vocab\.spm: file not found"),
        ("decoder.yml", None, r"has no decoder\.yml"),
        ("model.npz", "PK", r"model\.npz is damaged"),
        ("vocab.spm", "other", "not the vocabulary of this model"),
        ("model.json", json.dumps({"format": 99}), "later release"),
        ("model.json", json.dumps({"format": 1}), r"model\.json is damaged"),
        ("decoder.yml", "", "not a Marian decoder config"),
        ("decoder.yml", "models: [", "not a Marian decoder config"),
        ("decoder.yml", "models: [model.npz]", "no 'vocabs'"),
        ("decoder.yml", "models: [model.npz, model.npz]\nweights: [1]", "1 weights for 2 models"),
        ("decoder.yml", "models: [model.npz]\nvocabs: [vocab.spm, vocab.spm]\nbeam-size: 0", "beam-size"),
        ("decoder.yml", "models: [model.npz]\nvocabs: [model.json, model.json]", "not the vocabulary"),
        ("decoder.yml", "relative-paths: true\nmodels: [../gone/model.npz]", "gone/model.npz: file not"),
    ],
)
@pytest.mark.scenario("a mistyped path to weights or a vocabulary is named as not found")
def test_a_damaged_folder_gets_a_message(folder, name, content, message):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_text(content)
    with pytest.raises(UserError, match=message):
        marian_wmt.load(folder)


def test_a_yaml_vocabulary_needs_sentencepiece_models(folder):
    opus = as_opus_mt(folder)
    (opus / "source.spm").unlink()
    with pytest.raises(UserError, match=r"source\.spm: file not found"):
        marian_wmt.load(opus)


def test_a_foreign_model_with_a_vocabulary_of_another_size(folder):
    (folder / "model.json").unlink()
    shutil.copy(tiny_models.vocabulary("source"), folder / "vocab.spm")
    with pytest.raises(UserError, match="was trained with"):
        marian_wmt.load(folder)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors["decoder_l1_ffn_W1"].fill(np.nan), "diverged"),
        (lambda tensors: tensors.pop("decoder_l1_ffn_W1"), "lacks some of its tensors|decoder_l1_ffn_W1"),
    ],
)
def test_broken_weights_never_give_output(tmp_path, engine, change, message):
    broken = tiny_models.copy(tiny_models.model(), tmp_path / "broken", change)
    with pytest.raises(UserError, match=message):
        marian_wmt.load(broken, engine=engine).translate(SOURCES)
