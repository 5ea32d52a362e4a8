"""MarianMT folders that transformers itself has saved: whole ones, and damaged ones."""

import json
import pickle
import random
import shutil
import zipfile
from collections import Counter

import new_domain
import numpy as np
import pytest
import tiny_models
from commands import refuse, succeed
from other_libraries import in_other_process, save_marian_mt
from planned import experiment
from small_runs import run_in_process, step_folder
from tiny_models import log_probabilities, sentences

import marian_wmt
from marian_wmt import UserError
from marian_wmt.corpus.text import write_lines
from marian_wmt.engine.weights import SINUSOIDS, architecture
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder, copy_model

SOURCES, TARGETS = sentences(20)
OPUS_MT = {"activation_function": "swish", "scale_embedding": True}
VARIANTS = {
    "trained": {"train": True},
    "opus-mt": {"config": OPUS_MT, "file": "older torch", "generation": {"num_beams": 6}},
    "multilingual": {"config": OPUS_MT, "file": "torch", "type": "float16", "tags": [">>eng<<", ">>deu<<"]},
    "separate": {"separate": True, "file": "shards", "config": {"activation_function": "relu"}},
    "untied": {"type": "bfloat16", "config": {"tie_word_embeddings": False, "decoder_start_token_id": 0}},
    "deep": {"type": "float16", "config": {"encoder_layers": 3, "decoder_layers": 2, "decoder_ffn_dim": 48}},
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder that holds the variants, and what transformers makes of each."""
    root = tmp_path_factory.mktemp("transformers")
    return root, in_other_process(
        save_marian_mt,
        root=root,
        subwords=[tiny_models.vocabulary("source"), tiny_models.vocabulary("target")],
        variants=VARIANTS,
        pairs=list(zip(*sentences(700, seed=1), strict=True)),
        sources=SOURCES,
        targets=TARGETS,
    )


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0] / "trained", tmp_path / "model")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_piece_gets_the_probability_that_it_has_in_transformers(saved, name):
    ours = log_probabilities(saved[0] / name, SOURCES, TARGETS, tags=VARIANTS[name].get("tags", [])[:1])
    assert ours == pytest.approx(np.concatenate(saved[1][name]["scores"]), abs=2e-3)


@pytest.mark.parametrize("engine", ["auto", "ctranslate2", "marian"])
def test_every_engine_translates_as_transformers_does(saved, folder, engine):
    theirs = saved[1]["trained"]["translations"]
    assert sum(map(str.__eq__, theirs, TARGETS)) >= 15
    assert marian_wmt.load(folder, engine=engine).translate(SOURCES) == theirs


def test_the_command_takes_the_folder_and_leaves_it_alone(saved, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = succeed("translate", folder, stdin="\n".join(SOURCES))
    assert result.stdout.splitlines() == saved[1]["trained"]["translations"]
    assert "cs-en" in refuse("translate", folder, "--pair", "de-en", stdin="Hund.")
    refuse("translate", folder, "-o", folder / "vocab.json", stdin="Pes.")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_marian_goes_on_training_a_copy(folder, tmp_path):
    model = copy_model(ModelFolder.open(folder), tmp_path / "copy")
    shutil.rmtree(folder)
    ensemble, (sources, targets) = ModelEnsemble([model]), sentences(640, seed=2)
    write_lines(tmp_path / "source", map(" ".join, ensemble.source.chain.encode(sources)))
    loud = ensemble.target.chain.encode([line.replace(".", "!") for line in targets])
    write_lines(tmp_path / "target", map(" ".join, loud))
    options = {key: value for key, value in architecture(model.checkpoints[0]).items() if key != SINUSOIDS}
    options |= {"pretrained-model": str(model.checkpoints[0]), "learn-rate": 0.003, "lr-warmup": 10}
    tiny_models.train_in(tmp_path, [side.vocabulary for side in model.sides], 100, options)
    shutil.copy(tmp_path / "weights.npz", model.checkpoints[0])
    translations = marian_wmt.load(model.path).translate(SOURCES)
    assert sum(ours == line.replace(".", "!") for ours, line in zip(translations, TARGETS, strict=True)) >= 15


def test_the_recipe_fine_tunes_it(folder, tmp_path):
    data, out = new_domain.write_corpus(tmp_path / "corpus"), tmp_path / "run"
    done = run_in_process(experiment(*new_domain.BRIEF, recipe="fine-tune", model=folder, data=data, out=out))
    assert new_domain.chrf(step_folder(out, "report")) > 55 > 30 > new_domain.chrf(folder)
    assert done["child"].facts["share"] > 0


def test_the_search_comes_from_the_generation_config_or_else_the_config(saved, folder):
    assert [ModelFolder.open(path).beam for path in (folder, saved[0] / "opus-mt")] == [1, 6]
    (folder / "generation_config.json").unlink()
    edit(folder / "config.json", num_beams=3, length_penalty=0.6)
    assert ModelFolder.open(folder).search[:2] == (3, 0.6)


def test_banned_tokens_are_not_written_and_other_settings_are_named(folder):
    stop = json.loads((folder / "vocab.json").read_text())["."]
    edit(folder / "generation_config.json", bad_words_ids=[[stop]], repetition_penalty=1.2)
    with pytest.warns(UserWarning, match="sets repetition_penalty, which only transformers"):
        assert "." not in "".join(marian_wmt.load(folder).translate(SOURCES))


@pytest.mark.parametrize(
    ("stated", "card", "languages"),
    [
        (("cs", "en"), "* source languages: de\n* target languages: fr", ("cs", "en")),
        ((None, None), "* source languages: cs\r\n* target languages: en\r\n", ("cs", "en")),
        ((None, None), "- Source Language(s): ces\n- Target Language(s): eng", ("cs", "en")),
        (("ces+slk", "en"), "* source language(s): ces slk\n* target language(s): eng", None),
        (("en", "ROMANCE"), "", None),
        (("mul", "en"), "", None),
    ],
)
def test_the_languages_come_from_the_tokenizer_or_else_the_card(folder, stated, card, languages):
    edit(folder / "tokenizer_config.json", source_lang=stated[0], target_lang=stated[1])
    (folder / "README.md").write_text(card)
    assert ModelFolder.open(folder).languages == languages


def test_a_multilingual_model_asks_for_its_tag(saved):
    with pytest.raises(UserError, match=r"multilingual translates into several languages.*>>deu<<"):
        marian_wmt.load(saved[0] / "multilingual").translate(SOURCES)


def test_a_damaged_conversion_is_made_again(folder):
    model = ModelFolder.open(folder)
    whole = model.checkpoints[0].read_bytes()
    model.checkpoints[0].write_bytes(whole[:1000])
    assert len(ModelFolder.open(folder).checkpoints[0].read_bytes()) == len(whole)


def test_a_cache_that_cannot_be_written_is_no_obstacle(saved, folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "config.json"))
    assert marian_wmt.load(folder).translate(SOURCES) == saved[1]["trained"]["translations"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("source.spm", None, r"source\.spm: file not found"),
        ("vocab.json", None, r"vocab\.json: file not found"),
        ("model.safetensors", None, r"no model\.safetensors and no pytorch_model\.bin"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("target.spm", "text", r"target\.spm is not a SentencePiece model"),
        ("config.json", "{", r"config\.json is damaged"),
        ("config.json", {"model_type": "t5"}, "of the type 't5'"),
        ("config.json", {"d_model": "32"}, "d_model"),
        ("config.json", {"d_model": 64}, "do not fit together.*shape"),
        ("config.json", {"encoder_layers": 10**9}, "do not fit together.*layers.1"),
        ("config.json", {"activation_function": "tanh"}, "tanh, which Marian cannot compute"),
        ("config.json", {"decoder_attention_heads": 4}, "2 attention heads in its encoder and 4"),
        ("vocab.json", {"more": 9999}, "ids up to 9,999"),
        ("generation_config.json", {"eos_token_id": 5}, "eos_token_id is 5"),
        ("generation_config.json", {"decoder_start_token_id": 9999}, "do not fit together"),
    ],
)
def test_a_faulty_folder_gets_one_message(folder, name, change, message):
    if isinstance(change, dict):
        edit(folder / name, **change)
    elif change:
        (folder / name).write_text(change)
    else:
        (folder / name).unlink()
    with pytest.raises(UserError, match=message):
        ModelFolder.open(folder)


def test_a_pickle_of_anything_but_tensors_is_refused(folder):
    (folder / "model.safetensors").unlink()
    with zipfile.ZipFile(folder / "pytorch_model.bin", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Counter("abc")))
    with pytest.raises(UserError, match=r"more than plain weights \(it calls collections\.Counter"):
        ModelFolder.open(folder)


@pytest.mark.parametrize("name", ["opus-mt", "multilingual", "deep"])
def test_weights_that_are_cut_off_anywhere_get_a_message(saved, tmp_path, name):
    folder = shutil.copytree(saved[0] / name, tmp_path / "model")
    [weights] = [*folder.glob("*.bin"), *folder.glob("*.safetensors")]
    whole, generator = weights.read_bytes(), random.Random(1)
    for size in (0, *generator.sample(range(5000), 8), *generator.sample(range(len(whole)), 8)):
        weights.write_bytes(whole[:size])
        with pytest.raises(UserError, match="is damaged"):
            ModelFolder.open(folder)
