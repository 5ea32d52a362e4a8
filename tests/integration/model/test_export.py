"""Exports work with their library alone, and read back in."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import tiny_models
import yaml
from commands import refuse, succeed
from other_libraries import follow_readmes, in_other_process
from tiny_models import LOUD, log_probabilities, sentences, untrained

import marian_wmt
from marian_wmt import UserError
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.weights import architecture
from marian_wmt.model.folder import ModelFolder, copy_model

SOURCES, TARGETS = sentences(20)
SCORED = [*SOURCES, "Pes ☃."], [*TARGETS, "Dog ☃."]
"""The snowman is spelt with byte pieces."""
LIBRARIES = ["ctranslate2", "transformers", "marian"]
TRAINED = ["joint", "separate", "opus-mt", "source tag"]
SHAPES = {
    "student": {"enc-depth": 4, "dec-depth": 1, "transformer-decoder-dim-ffn": 48},
    "untied": tiny_models.VARIANTS["swish, untied, no output bias"],
    "gelu": {"transformer-ffn-activation": "gelu", "tied-embeddings-all": False, "tied-embeddings-src": True},
}


def with_record(folder, **changes):
    record = folder / "model.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | changes))
    return folder


@pytest.fixture
def folder(tmp_path):
    return tiny_models.copy(tiny_models.model(), tmp_path / "model")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root, joint = tmp_path_factory.mktemp("models"), tiny_models.model()
    opus = tiny_models.as_opus_mt(tiny_models.copy(joint, root / "joint"))
    loud = with_record(tiny_models.copy(joint, root / "target tag"), target_tags=[LOUD])
    found = {"joint": joint, "separate": tiny_models.separate_vocabularies(), "opus-mt": opus}
    found |= {"source tag": tiny_models.source_tagged(), "target tag": loud}
    return found | {name: untrained(root / name, options) for name, options in SHAPES.items()}


@pytest.fixture(scope="module")
def exports(models, tmp_path_factory):
    root = tmp_path_factory.mktemp("exports")
    return {
        (name, library): marian_wmt.export(model, library, root / name / library, manual_tags=True).folder
        for name, model in models.items()
        for library in LIBRARIES
        if (name, library) != ("target tag", "marian")
    }


@pytest.fixture(scope="module")
def outside(exports):
    """What CTranslate2 and transformers make of each of their exports."""
    folders = {key: str(folder) for key, folder in exports.items() if key[1] != "marian"}
    results = in_other_process(
        follow_readmes, folders=[*folders.values()], sources=SCORED[0], targets=SCORED[1]
    )
    return {key: results[folder] for key, folder in folders.items()}


def plain_marian(folder, lines):
    command = [
        *Marian.locate().command("decode"),
        "-c",
        folder / "decoder.yml",
        "--workspace",
        "32",
        "--quiet",
    ]
    text = "".join(f"{line}\n" for line in lines)
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize("library", LIBRARIES[:2])
@pytest.mark.parametrize("name", [*TRAINED, "target tag"])
def test_the_example_in_the_readme_translates_as_we_do(models, outside, name, library):
    assert outside[name, library]["translations"][:-1] == marian_wmt.load(models[name]).translate(SOURCES)


@pytest.mark.parametrize("name", TRAINED)
def test_plain_marian_translates_raw_text_as_we_do(models, exports, name):
    lines = [f"<BT> {line}" for line in SOURCES] if name == "source tag" else SOURCES
    assert plain_marian(exports[name, "marian"], lines) == marian_wmt.load(models[name]).translate(SOURCES)


@pytest.mark.parametrize("name", SHAPES)
def test_the_libraries_give_each_piece_marians_probability(models, outside, name):
    marians = log_probabilities(models[name], *SCORED, engine="marian")
    for library, tolerance in (("transformers", 1e-3), ("ctranslate2", 0.15)):
        assert np.concatenate(outside[name, library]["scores"]) == pytest.approx(marians, abs=tolerance)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", ["separate", "source tag", *SHAPES])
def test_an_export_reads_back_in(models, exports, tmp_path, name, library):
    original = ModelFolder.open(models[name])
    back = copy_model(ModelFolder.open(exports[name, library]), tmp_path)
    assert (back.languages, back.search) == (original.languages, original.search)
    assert back.record.source_tags == original.record.source_tags
    ours, theirs = (
        log_probabilities(path, SOURCES, TARGETS, tags=back.record.source_tags)
        for path in (models[name], back.path)
    )
    assert theirs == pytest.approx(ours, abs=0.15 if library == "ctranslate2" else 1e-3)


def test_a_multilingual_model_takes_its_tag_in_the_text(tmp_path):
    folder = tiny_models.copy(tiny_models.source_tagged(), tmp_path / "model")
    opus = tiny_models.as_opus_mt(folder, {"<BT>": ">>eng<<", LOUD: ">>deu<<"})
    ours = marian_wmt.load(opus, engine="marian").translate(
        SOURCES, marian_wmt.Search(source_tags=[">>eng<<"])
    )
    export = marian_wmt.export(opus, "marian", tmp_path / "export").folder
    assert plain_marian(export, [f">>eng<< {line}" for line in SOURCES]) == ours
    assert all(line.endswith("!") for line in ours)
    assert "must start with its target language" in (export / "README.md").read_text()


def test_tied_embeddings_are_stored_once(tmp_path):
    wide = {"dim-emb": 128, "transformer-dim-ffn": 16}
    models = [untrained(tmp_path / str(tied), wide | {"tied-embeddings-all": tied}) for tied in (True, False)]
    tied, untied = (marian_wmt.export(model, "ctranslate2", model / "export") for model in models)
    pieces = architecture(models[0] / "model.npz")["dim-vocabs"][0]
    assert untied.size - tied.size >= 2 * pieces * 128
    assert architecture(ModelFolder.open(tied.folder).checkpoints[0])["tied-embeddings-all"]


def test_what_is_left_behind_is_said_and_the_card_is_carried_over(folder, tmp_path):
    with_record(folder, layers={"reranker": [], "numbers": [], "mine": []})
    (folder / "README.md").write_text("---\nlicense: mit\nmodel-index: [{name: x}]\n---\n# Můj model\n")
    printed = succeed("export", folder, "--to", "transformers", "-o", tmp_path / "export").stdout
    _, header, card = (tmp_path / "export" / "README.md").read_text().split("---\n")
    for part in ("the reranker with its other models", "the number fixer", "'mine'", "sentence splitting"):
        assert part in printed and part in card
    assert yaml.safe_load(header) == {"license": "mit", "library_name": "transformers"}
    assert card.startswith("# Můj model")
    assert ModelFolder.open(tmp_path / "export").record.layers == {}


@pytest.mark.parametrize(
    ("options", "library", "message"),
    [
        (tiny_models.VARIANTS["highway"], "ctranslate2", "transformer-postprocess: dh.*Use --to marian"),
        (tiny_models.VARIANTS["pre-norm"], "transformers", "pre-norm.*Use --to ctranslate2"),
        (tiny_models.VARIANTS["pre-norm"], "marian", "pre-norm.*Use --to ctranslate2"),
        (tiny_models.VARIANTS["right-to-left"], "transformers", "right-left.*Use --to marian"),
        ({"transformer-decoder-autoreg": "rnn"}, "ctranslate2", "autoreg: rnn.*Use --to marian"),
        ({}, "onnx", "no export to 'onnx'"),
    ],
)
def test_an_architecture_that_the_library_lacks_is_refused(tmp_path, options, library, message):
    with pytest.raises(UserError, match=message):
        marian_wmt.export(untrained(tmp_path / "model", options), library, tmp_path / "new" / "export")
    assert not (tmp_path / "new").exists()


def test_a_pre_norm_model_goes_to_ctranslate2_and_back(tmp_path):
    model = untrained(tmp_path / "model", tiny_models.VARIANTS["pre-norm"])
    export = marian_wmt.export(model, "ctranslate2", tmp_path / "export").folder
    assert log_probabilities(export, *SCORED) == pytest.approx(log_probabilities(model, *SCORED), abs=0.15)


def test_only_marian_takes_an_ensemble(folder, tmp_path):
    config = folder / "decoder.yml"
    config.write_text(config.read_text().replace("[model.npz]", "[model.npz, model.npz]"))
    with pytest.raises(UserError, match=r"ensemble of 2 models.*Use --to marian"):
        marian_wmt.export(folder, "ctranslate2", tmp_path / "export")
    assert plain_marian(marian_wmt.export(folder, "marian", tmp_path / "export").folder, SOURCES) == TARGETS


def test_a_tokeniser_a_tag_or_a_missing_file_is_refused(models, folder, tmp_path):
    options = ["--to", "marian", "-o", tmp_path / "export"]
    assert "--manual-tags" in refuse("export", models["source tag"], *options)
    chain = {"format": 1, "moses": "cs", "subwords": "vocab.spm", "vocabulary": "vocab.spm"}
    (folder / "source.chain.json").write_text(json.dumps(chain))
    assert "needs a tokeniser or BPE" in refuse("export", folder, *options)
    (folder / "model.npz").unlink()
    assert "model.npz: file not found" in refuse("export", folder, *options)
    assert not (tmp_path / "export").exists()


def test_only_an_untouched_export_is_replaced(folder, exports, tmp_path):
    out = shutil.copytree(exports["joint", "transformers"], tmp_path / "export")
    marian_wmt.export(folder, "marian", out)
    assert {path.name for path in out.iterdir()} == {
        path.name for path in exports["joint", "marian"].iterdir()
    }
    (out / "README.md").write_text("My notes")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for taken, message in (
        (out, "README.md is new or changed"),
        (out / "README.md", "is a file"),
        (folder, "the model itself"),
        (tmp_path, "is not empty"),
    ):
        with pytest.raises(UserError, match=message):
            marian_wmt.export(folder, "marian", taken)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_failed_export_leaves_the_earlier_one_and_nothing_else(exports, tmp_path, library):
    diverged = tiny_models.copy(tiny_models.model(), tmp_path / "model", lambda all: all["Wemb"].fill(np.nan))
    out = shutil.copytree(exports["joint", library], tmp_path / "earlier")
    before = set(tmp_path.rglob("*"))
    for folder in (out, tmp_path / "new"):
        with pytest.raises(UserError, match="diverged"):
            marian_wmt.export(diverged, library, folder)
    assert set(tmp_path.rglob("*")) == before
    assert marian_wmt.load(out).translate(SOURCES) == TARGETS


def test_a_ctranslate2_model_that_is_cut_off_gets_a_message(exports, tmp_path):
    folder = shutil.copytree(exports["joint", "ctranslate2"], tmp_path / "export")
    whole = (folder / "model.bin").read_bytes()
    for size in (0, 10, *np.random.default_rng(1).integers(len(whole), size=12), len(whole) - 5):
        (folder / "model.bin").write_bytes(whole[:size])
        with pytest.raises(UserError, match=r"model\.bin is damaged"):
            ModelFolder.open(folder)
