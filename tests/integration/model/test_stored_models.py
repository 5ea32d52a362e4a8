"""Older model folders open unchanged, and no bad value in a stored file gives a traceback or garbage."""

import json
import shutil

import document_models
import numpy as np
import pytest
import tiny_models

import marian_wmt
from marian_wmt import Hardware, UserError
from marian_wmt.core.files import digest
from marian_wmt.document.layer import DocumentLayer
from marian_wmt.document.windows import WindowSizes
from marian_wmt.model.folder import ModelFolder, add_layer, link_model
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.layer import NumbersLayer
from marian_wmt.rerank.layer import RerankerLayer
from marian_wmt.rerank.weights import FeatureResource, MemberSystem, RerankerWeights

FORMAT_1_FIELDS = ("source", "target", "max_length", "vocabulary", "weights", "target_pieces")
FORMAT_2_FIELDS = (*FORMAT_1_FIELDS, "source_tags", "target_tags", "files")
BAD_VALUES = [0, -1, 1.5, float("nan"), None, True, "", "text", "../x", [], [None], {}, {"a": 0}]


def load(folder, **options):
    return marian_wmt.load(folder, hardware=Hardware(1), **options)


def contents(folder):
    return {path: digest(path) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def assembled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assembled") / "model"
    members = {"own": document_models.network(), "other": tiny_models.model()}
    weights = RerankerWeights(
        ("cs", "en"),
        tuple(MemberSystem(name, ()) for name in members),
        baseline="own",
        margin=1e9,
        weights={"models:other": 0.0, "models:other:per-piece": 0.0},
        tuning={},
        aids={"models:other": FeatureResource.of("models:other", members["other"])},
        n_best=2,
    )
    RerankerLayer.assemble(folder, weights, members)
    NumbersLayer.add_to(folder, Fixer(("cs", "en")))
    DocumentLayer.add_to(folder, WindowSizes(), split=True)
    return folder


@pytest.fixture
def layered(assembled, tmp_path):
    """A model with all three layers."""
    return shutil.copytree(assembled, tmp_path / "model")


def rewrite_as(folder, version):
    """Give the folder the `model.json` of an older format, or none for 0."""
    path = folder / "model.json"
    record = json.loads(path.read_text())
    path.unlink()
    if version:
        fields = FORMAT_1_FIELDS if version == 1 else FORMAT_2_FIELDS
        path.write_text(json.dumps({"format": version} | {name: record[name] for name in fields}))


@pytest.mark.parametrize("version", [0, 1, 2])
def test_an_older_folder_keeps_its_layers_and_is_not_changed(layered, version):
    today = ModelFolder.open(layered).record.layers
    rewrite_as(layered, version)
    before = contents(layered)
    assert ModelFolder.open(layered).record.layers == today
    translator = load(layered)
    assert translator.translate(["Pes. Muž."]) == ["Dog. Man."]
    assert list(translator.tallies) == ["documents", "numbers"]
    assert contents(layered) == before


def test_the_model_of_release_0_3_translates(shared_data):
    folder = shared_data.parent / "models" / "multi30k-baseline"
    assert json.loads((folder / "model.json").read_text())["format"] == 2
    assert load(folder).translate(["Žena čte knihu."]) == ["A woman is reading a book."]
    assert set(ModelFolder.open(folder).files) == set(folder.iterdir())


@pytest.mark.parametrize("version", [2, 3])
def test_every_file_of_a_model_is_known_and_no_other(layered, version):
    if version < 3:
        rewrite_as(layered, version)
    own = set(contents(layered))
    (layered / "NOTES.txt").write_text("mine")
    assert set(ModelFolder.open(layered).files) == own


def test_only_listed_layers_apply_and_their_files_must_be_there(layered, tmp_path):
    plain = tiny_models.copy(tiny_models.model(), tmp_path / "plain")
    shutil.copy(layered / "numbers.json", plain)
    assert load(plain).tallies == {}
    shutil.rmtree(layered / "members")
    with pytest.raises(UserError, match=r"members: file not found.*layer 'reranker'"):
        load(layered)
    assert load(layered, rerank=False).translate(["Pes."]) == ["Dog."]


@pytest.mark.parametrize("version", [0, 2])
def test_adding_a_layer_to_a_linked_copy_leaves_the_original_alone(tmp_path, version):
    original = tiny_models.copy(tiny_models.model(), tmp_path / "original")
    rewrite_as(original, version)
    before = contents(original)
    NumbersLayer.add_to(link_model(original, tmp_path / "copy"), Fixer(("cs", "en")))
    assert list(load(tmp_path / "copy").tallies) == ["numbers"]
    assert contents(original) == before
    with pytest.raises(UserError, match="is no file inside"):
        add_layer(tmp_path / "copy", "numbers", ["../original/model.npz"])


def places(record, path=()):
    """The path of every value in a JSON record, but only of the first entry of each list."""
    entries = record.items() if isinstance(record, dict) else enumerate(record[:1])
    for key, value in entries:
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


@pytest.mark.parametrize("name", ["model.json", "document.json", "numbers.json", "reranker.json"])
def test_any_bad_value_in_a_stored_file_gives_one_message_or_does_no_harm(layered, name):
    path, refused = layered / name, 0
    original = path.read_text()
    for *parents, last in places(json.loads(original)):
        for value in BAD_VALUES:
            holder = record = json.loads(original)
            for key in parents:
                holder = holder[key]
            holder[last] = value
            path.write_text(json.dumps(record))
            try:
                [translation] = load(layered, rerank=name == "reranker.json").translate(["Pes."])
            except UserError:
                refused += 1
            else:
                assert translation == "Dog.", (parents, last, value)
    assert refused > 50


@pytest.mark.parametrize("value", [0, None, "long", 1.5])
def test_a_bad_max_length_is_named(layered, value):
    path = layered / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"max_length": value}))
    with pytest.raises(UserError, match=r"model\.json is damaged.*max_length"):
        load(layered)


def without(name):
    return lambda tensors: tensors.pop(name)


def cropped(name):
    return lambda tensors: tensors.update({name: np.ascontiguousarray(tensors[name][:, :-1])})


@pytest.mark.parametrize(
    ("variant", "engine"), [(None, "marian"), ("pre-norm", "auto"), ("swish, untied, no output bias", "auto")]
)
def test_each_tensor_is_missed_and_measured(tmp_path, variant, engine):
    folder = tiny_models.copy(tiny_models.model(variant), tmp_path / "model")
    tensors = dict(np.load(folder / "model.npz"))
    for name in (name for name in tensors if not name.startswith("special:")):
        for change in (without(name), cropped(name)):
            changed = dict(tensors)
            change(changed)
            np.savez(folder / "model.npz", **changed)
            with pytest.raises(UserError, match=rf"model\.npz is damaged: the tensor {name} "):
                load(folder, engine=engine)


@pytest.mark.parametrize("engine", ["builtin", "marian"])
@pytest.mark.parametrize("change", [without, cropped])
def test_the_engine_names_the_bad_tensor_of_another_architecture(tmp_path, change, engine):
    folder = tiny_models.copy(tiny_models.model("highway"), tmp_path / "model", change("decoder_l1_ffn_b1"))
    with pytest.raises(UserError, match="decoder_l1_ffn_b1"):
        load(folder, engine=engine).translate(["Pes."])
