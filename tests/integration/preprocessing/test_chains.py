"""A real model with Japanese SentencePiece and English Moses and BPE, from its recipe to a copied folder."""

import json
import random
import shutil

import pytest
import yaml
from commands import succeed
from tiny_models import SHAPE

import marian_wmt
from marian_wmt import UserError
from marian_wmt.corpus.text import write_lines
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder

WORDS = {
    "犬": "dog",
    "猫": "cat's",
    "東京": "Tokyo",
    "水": "water",
    "魚": "fish & chips",
    "ウイルス": "COVID-19",
}
TRAINING = {"after": "600u", "save-freq": "600u", "mini-batch": 32, "learn-rate": 0.01, "lr-warmup": 50}
STEPS = {
    "vocab": {
        "do": "subwords",
        "data": ["train", "mono.en"],
        "scheme": {"ja": "sentencepiece", "en": "bpe"},
        "size": {"ja": "auto", "en": 20},
        "moses": ["en"],
        "byte_fallback": False,
    },
    "training": {
        "do": "train",
        "data": "train",
        "arch": {name: value for name, value in SHAPE.items() if name != "tied-embeddings-all"},
        "marian": TRAINING | {"lr-decay-inv-sqrt": [50], "maxi-batch": 1},
    },
    "final": {"do": "checkpoint", "of": "training"},
}


def pairs(count, seed):
    generator = random.Random(seed)
    for _ in range(count):
        words = generator.sample(sorted(WORDS), generator.randint(1, 2))
        japanese, english = "と".join(words), ", ".join(map(WORDS.get, words))
        english = f"{english[0].upper()}{english[1:]}."
        yield (f"「{japanese}」", f'"{english}"') if generator.random() < 0.3 else (f"{japanese}。", english)


SOURCES, TARGETS = map(list, zip(*pairs(30, 0), strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The run itself is gone when the tests begin."""
    run, copy = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("copy") / "model"
    for part, count in (("train", 2000), ("dev", 5)):
        for language, lines in zip(("ja", "en"), zip(*pairs(count, part), strict=True), strict=True):
            write_lines(run / f"{part}.{language}", lines)
    write_lines(run / "mono.en", ["The news is that the news is new."] * 50)
    (run / "recipe.yml").write_text(yaml.safe_dump({"source": "ja", "target": "en", "steps": STEPS}))
    succeed("recipe", "run", run / "recipe.yml", "--data", run, "--out", run / "out")
    shutil.copytree(next((run / "out" / "steps").glob("final-*")) / "model", copy)
    shutil.rmtree(run)
    return copy


def test_the_command_takes_and_gives_ordinary_text(folder):
    output = succeed("translate", folder, stdin="".join(f"{line}\n" for line in ["", *SOURCES])).stdout
    assert output.splitlines() == ["", *TARGETS]


@pytest.mark.parametrize("members", [1, 2])
def test_marian_decodes_it_alone_and_in_an_ensemble(folder, members):
    assert marian_wmt.load(*[folder] * members, engine="marian").translate(SOURCES) == TARGETS


def test_the_shortlist_drops_what_only_monolingual_text_had_but_keeps_its_letters(folder):
    ensemble = ModelEnsemble([ModelFolder.open(folder)])
    tokens = ensemble.target.tokens
    kept = {tokens[index] for index in ensemble.shortlist()}
    assert {"n@@", "n", "<BT>"} <= kept < set(tokens)
    assert "犬" not in "".join(tokens)


@pytest.mark.parametrize("name", ["en.truecase", "en.bpe", "en.vocab", "ja.spm", "ja.vocab"])
def test_a_changed_or_missing_part_of_the_chain_is_refused(folder, tmp_path, name):
    path = shutil.copytree(folder, tmp_path / "model") / name
    path.write_text("a b\n")
    with pytest.raises(UserError, match=f"{name} .*Copy the model's folder again"):
        marian_wmt.load(path.parent)
    path.unlink()
    with pytest.raises(UserError, match=name):
        marian_wmt.load(path.parent)


def test_someone_elses_bpe_model_needs_only_the_records_of_its_chains(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "model")
    (other / "model.json").unlink()
    record = {"format": 1, "moses": "en", "subwords": "en.bpe", "vocabulary": "en.vocab"}
    (other / "target.chain.json").write_text(json.dumps(record))
    assert marian_wmt.load(other).translate(["「犬と東京」"]) == ['"dog, Tokyo."']
    with pytest.raises(UserError, match="different vocabularies"):
        marian_wmt.load(folder, other)
