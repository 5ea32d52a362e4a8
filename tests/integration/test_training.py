"""The engine's training side, against the real Marian."""

import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from events import read_curves
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.corpus.text import write_lines
from marian_wmt.demo.corpus import sentences
from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints
from marian_wmt.engine.marian.config import TrainingData, training_config
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.marian.settings import CorpusSize, TrainingSettings, check_with_marian
from marian_wmt.engine.marian.training import train
from marian_wmt.preprocessing.subwords import SentencePiece, learn_subwords
from marian_wmt.recipe import catalog, extending
from marian_wmt.recipe.tree import Tree

CORE = Hardware(1)
ARCHITECTURES = {
    name: extending.architecture(Tree("", name)).plain() for name in catalog.built_in(catalog.ARCHITECTURES)
}
QUICK = {
    "after": "30u",
    "save-freq": "10u",
    "disp-freq": "5u",
    "mini-batch-words": 200,
    "transformer-dropout": 0,
}
FEW_UPDATES = {"after": "3u", "workspace": 16, "valid-metrics": ["ce-mean-words"]}
OPTIONS = ARCHITECTURES["tiny"] | QUICK


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pieces")
    pairs = list(sentences("train", 200, 1))
    text = [line for pair in pairs for line in pair.values()]
    (folder / "vocab.spm").write_bytes(learn_subwords(text, 200, 200, [], False, 1))
    for language in ("cs", "en"):
        lines = [
            " ".join(pieces)
            for pieces in SentencePiece(folder / "vocab.spm").encode([p[language] for p in pairs])
        ]
        write_lines(folder / f"train.{language}.gz", lines)
        write_lines(folder / f"dev.{language}.gz", lines[:4])
    train_files, dev_files = ((folder / f"{n}.cs.gz", folder / f"{n}.en.gz") for n in ("train", "dev"))
    return TrainingData(train_files, dev_files, (folder / "vocab.spm",) * 2, CorpusSize(len(pairs)), 200)


def run(files, folder, hardware=CORE, keep=8, marian=None, **changes):
    options = OPTIONS | {name.replace("_", "-"): value for name, value in changes.items()}
    settings = TrainingSettings.parse(options)
    return train(marian or Marian.locate(), settings, files, folder, hardware, keep=lambda s: list(s)[-keep:])


def same_weights(one, other):
    first, second = dict(weights.tensors(one)), dict(weights.tensors(other))
    gaps = np.concatenate([np.abs(first[name] - second[name]).ravel() for name in first])
    return gaps.mean() < 1e-5  # one update moves them a hundred times as far; a resume only rounds


@pytest.fixture(scope="module")
def trained(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    run(files, folder)
    return folder


@pytest.fixture(scope="module")
def one_thread(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    run(files, folder, **FEW_UPDATES)
    return folder / "model.npz"


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def damage_nothing(folder):
    return 25


def cut_the_optimizer(folder):
    cut(folder / "model.npz.optimizer.npz")
    return 20


def empty_the_progress(folder):
    (folder / "model.npz.progress.yml").write_text("")
    return 20


def mix_two_saves(folder):
    shutil.copy2(folder / "model.iter20.npz.optimizer.npz", folder / "model.npz.optimizer.npz")
    return 20


def lose_every_state(folder):
    for path in folder.glob("*.optimizer.npz"):
        cut(path)
    return 0


@pytest.mark.parametrize(
    "damage", [damage_nothing, cut_the_optimizer, empty_the_progress, mix_two_saves, lose_every_state]
)
def test_a_resumed_training_ends_with_the_weights_of_an_unbroken_one(files, trained, tmp_path, damage):
    run(files, tmp_path, after="25u")
    (tmp_path / "model.iter25.npz").unlink()
    expected = damage(tmp_path)
    saved = checkpoints.restore(tmp_path)
    assert (saved.update if saved else 0) == expected
    state = run(files, tmp_path)
    assert (state.update, list(checkpoints.numbered(tmp_path))) == (30, [10, 20, 30])
    assert same_weights(tmp_path / "model.npz", trained / "model.npz")
    curves, unbroken = read_curves(tmp_path), read_curves(trained)
    assert curves["train/cost"] == [(u, pytest.approx(cost, 1e-3)) for u, cost in unbroken["train/cost"]]
    assert curves["train/learning_rate"] == unbroken["train/learning_rate"]
    assert [update for update, _ in curves["dev/bleu"]] == ([25, 30] if expected == 25 else [30])


def test_a_running_tensorboard_sees_the_curves_grow_and_forgets_repeated_updates(files, tmp_path):
    viewer, seen = EventAccumulator(str(tmp_path)), set()

    def look(state):
        if "train/cost" in viewer.Reload().Tags()["scalars"]:
            seen.add(viewer.Scalars("train/cost")[-1].step)

    train(
        Marian.locate(),
        TrainingSettings.parse(OPTIONS | {"after": "15u"}),
        files,
        tmp_path,
        CORE,
        on_progress=look,
    )
    assert seen == {5, 10, 15}
    (tmp_path / "model.iter15.npz").unlink()
    cut_the_optimizer(tmp_path)
    run(files, tmp_path, after="20u")
    assert [point.step for point in viewer.Reload().Scalars("train/cost")] == [5, 10, 15, 20]


def test_a_cut_checkpoint_before_a_whole_one_is_dropped(files, tmp_path):
    run(files, tmp_path, after="25u")
    (tmp_path / "model.iter25.npz").unlink()
    cut(tmp_path / "model.iter20.npz")
    run(files, tmp_path)
    assert list(checkpoints.numbered(tmp_path)) == [10, 30]


def test_every_pair_is_seen_on_two_threads_and_old_checkpoints_are_pruned(files, tmp_path):
    state = run(files, tmp_path, Hardware(2), keep=2, after="44u")
    assert state.pairs_seen == files.pairs
    assert list(checkpoints.numbered(tmp_path)) == [40, 44]
    assert len(list(tmp_path.glob("model.iter*.optimizer.npz"))) == 1


@pytest.mark.parametrize("cores", range(1, 13))
@pytest.mark.scenario("a training works on any number of cores, and uses them all")
def test_any_number_of_threads_gives_the_model_of_one(files, tmp_path, one_thread, cores):
    run(files, tmp_path, Hardware(cores), **FEW_UPDATES)
    assert yaml.safe_load((tmp_path / "config.yml").read_text())["cpu-threads"] == cores
    checkpoints.average([tmp_path / "model.iter3.npz"], tmp_path / "mean.npz")
    assert np.load(tmp_path / "mean.npz").files == np.load(one_thread).files
    assert same_weights(tmp_path / "mean.npz", one_thread)


@pytest.mark.parametrize(("first", "then"), [(3, 6), (3, 4), (1, 11)])
def test_a_training_resumes_on_as_many_threads_as_its_weights_divide_among(files, tmp_path, first, then):
    run(files, tmp_path, Hardware(first), after="2u")
    used = checkpoints.restore(tmp_path).usable_devices(then)
    assert run(files, tmp_path, Hardware(then), after="4u").update == 4
    assert yaml.safe_load((tmp_path / "config.yml").read_text())["cpu-threads"] == used
    assert used == then if first == 3 else used >= 8


def test_a_warm_start_works_on_an_odd_number_of_threads(files, trained, tmp_path):
    run(replace(files, parent=trained / "model.npz"), tmp_path, Hardware(7), after="1u", learn_rate=0)
    assert same_weights(tmp_path / "model.npz", trained / "model.npz")


@pytest.mark.scenario("an epoch that sees only some of the pairs does not pass in silence")
def test_pairs_that_marian_drops_silently_are_an_error(files, tmp_path):
    with pytest.raises(UserError, match=r"Marian saw \d+ of 200 pairs"):
        run(files, tmp_path, max_length=22)


def test_divergence_is_an_error_also_when_no_log_line_shows_it(files, tmp_path):
    for frequency in ("1u", "1000u"):
        with pytest.raises(UserError, match=r"diverged to NaN .* `learn-rate`"):
            run(files, tmp_path, learn_rate=1e30, disp_freq=frequency)


@pytest.mark.scenario("a model that stopped early really trains on")
def test_an_early_stopped_model_trains_on_with_fresh_counters(files, tmp_path):
    for name in ("stalled", "continued"):
        (tmp_path / name).mkdir()
    stalled = run(files, tmp_path / "stalled", learn_rate=0, early_stopping=1, valid_freq="5u")
    start = tmp_path / "stalled" / "model.npz"
    continued = run(replace(files, parent=start), tmp_path / "continued", early_stopping=1, valid_freq="10u")
    assert stalled.update < continued.update == 30
    assert not same_weights(start, tmp_path / "continued" / "model.npz")


def test_the_average_is_the_mean_and_keeps_the_architecture(trained, tmp_path):
    models = list(checkpoints.numbered(trained).values())
    checkpoints.average(models, tmp_path / "mean.npz")
    for name, tensor in weights.tensors(tmp_path / "mean.npz"):
        expected = np.mean([np.load(model)[name] for model in models], axis=0)
        np.testing.assert_allclose(tensor, expected, atol=1e-6)
    assert weights.architecture(tmp_path / "mean.npz") == weights.architecture(models[0])


@pytest.mark.scenario("an average of no checkpoints is a clear error")
def test_averaging_no_checkpoints_is_an_error(tmp_path):
    with pytest.raises(UserError, match="no checkpoint to average"):
        checkpoints.average(list(checkpoints.numbered(tmp_path).values()), tmp_path / "mean.npz")


def test_a_failure_shows_marians_first_error(files, tmp_path):
    with pytest.raises(UserError, match=r"`train` failed: .*gone") as error:
        run(replace(files, train=(tmp_path / "gone", tmp_path / "gone")), tmp_path)
    assert "Aborted from" not in str(error.value)


def test_a_named_program_is_used_in_place_of_the_wheel(files, trained, tmp_path):
    program = tmp_path / "build dir" / "marian"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\ntouch "$0.ran"\nexec {sys.executable} -m pymarian "$@"\n')
    with pytest.raises(UserError, match="no such program"):
        Marian.locate(program.parent)
    program.chmod(0o755)
    run(files, tmp_path, marian=Marian.locate(program.parent))
    assert os.access(f"{program}.ran", os.F_OK)
    assert same_weights(tmp_path / "model.npz", trained / "model.npz")


@pytest.mark.parametrize("mishap", ["exec sleep 600", "kill -SEGV $$"])
def test_a_finished_training_stands_if_marian_then_hangs_or_crashes(
    files, trained, tmp_path, monkeypatch, mishap
):
    monkeypatch.setattr("marian_wmt.engine.marian.training.EXIT_SECONDS", 0.2)
    program = tmp_path / "marian"
    program.write_text(f'#!/bin/sh\n{sys.executable} -m pymarian "$@"\n{mishap}\n')
    program.chmod(0o755)
    assert run(files, tmp_path, marian=Marian.locate(program)).update == 30
    assert same_weights(tmp_path / "model.iter30.npz", trained / "model.npz")


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize(
    "hardware", [Hardware(2), Hardware(8, (Gpu("0", "A100", 40_000, 8.0),) * 3)], ids=str
)
def test_marian_accepts_every_config(files, name, hardware):
    config = training_config(TrainingSettings.parse({"after": "9u"} | ARCHITECTURES[name]), files, hardware)
    check_with_marian(Marian.locate(), config)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"learn_rate": 1}, "Did you mean 'learn-rate'"), ({"dim-emb": "wide"}, "dim-emb")],
)
def test_a_wrong_option_is_named_before_training(options, message):
    with pytest.raises(UserError, match=message):
        check_with_marian(Marian.locate(), options)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_the_decoder_and_the_scorer_agree_on_every_architecture(files, tmp_path, name):
    """Pre-norm models fail this. The layers are the real ones, made narrow."""
    narrow = {"dim-emb": 48, "transformer-dim-ffn": 32, "mini-batch-fit": False, "after": "5u"}
    options = ARCHITECTURES[name] | QUICK | narrow | {"valid-freq": "9u"}
    marian = Marian.locate()
    train(marian, TrainingSettings.parse(options), files, tmp_path, CORE)
    write_lines(tmp_path / "pieces", SentencePiece(files.vocabularies[0]).pieces())
    source = " ".join(SentencePiece(files.vocabularies[0]).encode(["Muž vidí ženu."])[0])
    write_lines(tmp_path / "source", [source])
    write_lines(tmp_path / "target", [source])
    common = {"vocabs": ["pieces", "pieces"], "cpu-threads": 1, "workspace": 64, "word-scores": True}
    calls = {
        "decode": {
            "models": ["model.npz"],
            "input": ["source", "target"],
            "force-decode": True,
            "beam-size": 1,
        },
        "score": {"model": "model.npz", "train-sets": ["source", "target"]},
    }
    scores = []
    for tool, settings in calls.items():
        with marian.start(tool, common | settings, tmp_path / "call.yml", CORE) as process:
            words = process.stdout.read().decode().split("WordScores=")[1].split()
        scores.append([float(score) for score in words[: len(source.split())]])
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)
    assert (
        yaml.safe_load((tmp_path / "config.yml").read_text())["enc-depth"] == ARCHITECTURES[name]["enc-depth"]
    )


def test_highway_gates_start_at_the_carry_bias_and_no_layer_is_normalised(files, tmp_path):
    run(files, tmp_path, transformer_postprocess="dh", carry_bias=-2, after="1u", learn_rate=0)
    tensors = dict(weights.tensors(tmp_path / "model.npz"))
    biases = {name for name in tensors if name.endswith("_bh")}
    gates = {name.removesuffix("Wh") + "bh" for name in tensors if name.endswith("_Wh")}
    assert biases == gates  # Marian would keep a misspelt name as a stray tensor
    assert len(gates) == 2 * OPTIONS["enc-depth"] + 3 * OPTIONS["dec-depth"]
    assert all((tensors[name] == -2).all() for name in biases)
    assert not any("_ln_" in name for name in tensors)


@pytest.mark.parametrize("changes", [{}, {"tied-embeddings-all": False, "tied-embeddings": True}])
def test_the_estimate_of_a_models_size_is_near(files, tmp_path, changes):
    run(files, tmp_path, after="1u", **changes)
    actual = sum(tensor.size for _, tensor in weights.tensors(tmp_path / "model.npz"))
    pieces = len(SentencePiece(files.vocabularies[0]).pieces())
    assert TrainingSettings.parse(OPTIONS | changes).parameters(pieces) == pytest.approx(actual, rel=0.05)
