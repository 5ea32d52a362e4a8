"""The built-in trainer, alone and beside the real Marian."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.corpus.text import write_lines
from marian_wmt.demo.corpus import sentences
from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints, training_log
from marian_wmt.engine.marian.config import TrainingData
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.marian.settings import CorpusSize, TrainingSettings
from marian_wmt.engine.marian.training import train
from marian_wmt.engine.trainer import saves
from marian_wmt.engine.trainer.corpus import read_pairs, read_vocabulary
from marian_wmt.engine.trainer.network import BatchPass
from marian_wmt.engine.trainer.parameters import initial_parameters
from marian_wmt.engine.trainer.softmax import all_columns

PAIRS = 120
OPTIONS = {
    "trainer": "builtin",
    "dim-emb": 64,
    "transformer-dim-ffn": 128,
    "transformer-heads": 2,
    "enc-depth": 2,
    "dec-depth": 2,
    "transformer-dropout": 0.1,
    "learn-rate": 0.004,
    "lr-warmup": 10,
    "mini-batch-words": 450,
    "after": "60u",
    "disp-freq": "10u",
    "save-freq": "20u",
    "valid-freq": "20u",
}
BY_MARIAN = {"trainer": "marian", "after": "1u", "valid-freq": "1u", "workspace": 64}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    pairs = list(sentences("train", PAIRS, 1))
    pairs[0] = {side: " ".join(pair[side] for pair in pairs[:6]) for side in ("cs", "en")}  # over 32 words
    words = sorted({word for pair in pairs for line in pair.values() for word in line.split()})
    write_lines(folder / "vocab", ["</s>", "<unk>", *words])
    for side in ("cs", "en"):
        write_lines(folder / side, [pair[side] for pair in pairs])
    files = folder / "cs", folder / "en"
    return TrainingData(files, files, (folder / "vocab",) * 2, CorpusSize(PAIRS), len(words) + 2)


def run(data, folder, cores=1, changes=None, **callbacks):
    folder.mkdir(exist_ok=True)
    settings = TrainingSettings.parse(OPTIONS | (changes or {}))
    return train(Marian.locate(), settings, data, folder, Hardware(cores), **callbacks)


def curves(folder):
    return training_log.curves((folder / "marian.log").read_text().split("\n"))


def tensors(folder, update):
    return dict(weights.tensors(checkpoints.numbered_file(folder, update)))


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    run(data, folder)
    return folder


def random_model(data, changes):
    options = TrainingSettings.parse(OPTIONS | changes).options | {"dim-vocabs": [data.vocabulary_size] * 2}
    drawn, rng = initial_parameters(options, {}), np.random.default_rng(1)
    return options, {name: w + 0.03 * rng.standard_normal(w.shape, np.float32) for name, w in drawn.items()}


def cost_and_gradients(data, options, model):
    pairs = read_pairs(data.train, [read_vocabulary(path) for path in data.vocabularies])
    network = BatchPass(options, model, np.random.default_rng(1))
    cost, found = network.forward(*pairs, all_columns(data.vocabulary_size)), network.backward()
    gradients = {name: np.zeros_like(tensor) for name, tensor in model.items()} | found.dense
    for name, parts in found.sparse.items():
        for ids, rows in parts:
            np.add.at(gradients[name], ids, rows)
    return cost, gradients


@pytest.mark.parametrize("shared", [True, False])
def test_the_gradients_are_marians(data, tmp_path, shared):
    """Marian's gradient of a layer norm is exact only while all the norm's scales are equal."""
    exact = {"tied-embeddings-all": shared, "tied-embeddings": True, "transformer-dropout": 0}
    options, start = random_model(data, exact)
    start |= {name: np.full_like(tensor, 1.1) for name, tensor in start.items() if name.endswith("_scale")}
    saves.save_model(tmp_path / "start.npz", options, start)
    one_step = {"optimizer": "sgd", "optimizer-params": [], "learn-rate": 1, "lr-warmup": 0}
    one_batch = {"mini-batch-words": 100_000, "mini-batch": PAIRS, "valid-metrics": ["ce-mean-words"]}
    changes = exact | BY_MARIAN | one_step | one_batch
    run(replace(data, parent=tmp_path / "start.npz"), tmp_path / "out", changes=changes)

    _, ours = cost_and_gradients(data, options, start)
    for name, after in tensors(tmp_path / "out", 1).items():
        theirs = start[name] - after
        assert np.linalg.norm(ours[name] - theirs) < 0.002 * np.linalg.norm(theirs) + 0.001, name


@pytest.mark.parametrize("name", ["Wemb", "encoder_l1_self_Wo_ln_scale", "decoder_l1_context_Wk"])
def test_with_dropout_and_unequal_scales_the_gradient_is_the_slope_of_the_cost(data, name):
    options, model = random_model(data, {})
    model |= {key: tensor**10 for key, tensor in model.items() if key.endswith("_scale")}
    gradient = cost_and_gradients(data, options, model)[1][name]
    step = gradient / np.vdot(gradient, gradient)  # by the gradient, this raises the cost by 1
    above, below = (
        cost_and_gradients(data, options, model | {name: model[name] + s})[0] for s in (step, -step)
    )
    assert above - below == pytest.approx(2, rel=0.005)


def test_it_learns_and_marian_scores_its_model_as_it_does(data, trained, tmp_path):
    ours = curves(trained)
    costs = [cost for _, cost in ours["ce-mean-words"]]
    assert costs == sorted(costs, reverse=True)
    assert ours["bleu"][-1][1] > 10
    assert list(checkpoints.numbered(trained)) == [20, 40, 60]
    run(replace(data, parent=trained / "model.iter60.npz"), tmp_path, changes=BY_MARIAN | {"learn-rate": 0})
    theirs = curves(tmp_path)
    assert theirs["ce-mean-words"][-1][1] == pytest.approx(costs[-1], rel=0.02)
    assert theirs["bleu"][-1][1] == pytest.approx(ours["bleu"][-1][1], abs=4)


@pytest.fixture(scope="module")
def stopped(data, tmp_path_factory):
    def stop(state):
        if state.update >= 30:
            raise InterruptedError

    folder = tmp_path_factory.mktemp("stopped")
    with pytest.raises(InterruptedError):
        run(data, folder, on_progress=stop)
    return folder


def test_a_resumed_training_ends_with_the_same_weights(data, trained, stopped, tmp_path):
    run(data, resumed := shutil.copytree(stopped, tmp_path / "resumed"))
    assert "Resuming from update" in (resumed / "marian.log").read_text()
    expected = tensors(trained, 60)
    assert all((tensor == expected[name]).all() for name, tensor in tensors(resumed, 60).items())


def test_it_resumes_on_other_cores_and_is_not_handed_to_marian(data, trained, stopped, tmp_path):
    run(data, resumed := shutil.copytree(stopped, tmp_path / "resumed"), 7, {"trainer": "marian"})
    assert "built-in trainer makes 60 updates on 3 threads" in (resumed / "marian.log").read_text()
    theirs, ours = (curves(folder)["ce-mean-words"][-1][1] for folder in (trained, resumed))
    assert ours == pytest.approx(theirs, rel=0.1)


def test_a_save_of_a_later_format_is_refused(data, stopped, tmp_path):
    later = shutil.copytree(stopped, tmp_path / "later")
    for file in later.glob("model*.npz.yml"):
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {checkpoints.BUILTIN_FORMAT: 2}))
    with pytest.raises(UserError, match="saved by a later release"):
        run(data, later)


def test_it_stops_early_when_dev_stalls(data, tmp_path):
    still = {"learn-rate": 1e-30, "valid-freq": "2u", "valid-metrics": ["ce-mean-words", "chrf"]}
    state = run(data, tmp_path, changes=still | {"early-stopping": 2, "early-stopping-on": "all"})
    assert state.update == 6
    assert list(checkpoints.numbered(tmp_path)) == [6]


def test_of_a_large_corpus_it_reads_only_what_it_will_see(data, tmp_path):
    for file in data.train:
        (tmp_path / file.name).write_bytes(file.read_bytes() * 20 + b"\xff is never decoded\n")
    large = replace(data, train=(tmp_path / "cs", tmp_path / "en"), size=CorpusSize(6_000_000))
    state = run(large, tmp_path / "out", changes={"after": "4u"})
    assert (state.update, state.pairs_seen) == (4, None)


def test_a_divergence_is_reported(data, tmp_path):
    with pytest.raises(UserError, match="diverged"):
        run(data, tmp_path, changes={"learn-rate": 1e30})


def test_auto_leaves_gpus_to_marian():
    settings = TrainingSettings.parse(OPTIONS | {"trainer": "auto"})
    assert settings.is_builtin(Hardware(64))
    assert not settings.is_builtin(Hardware(2, (Gpu("0", "a card", memory_mb=16_000, capability=8.0),)))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"right-left": True}, "right-left"),
        ({"transformer-postprocess": "dh"}, "transformer-postprocess"),
        ({"transformer-heads": 4}, "heads whose width"),
        ({"valid-metrics": ["perplexity"]}, "perplexity"),
        ({"tied-embeddings-all": False}, "not tied"),
    ],
)
def test_what_it_cannot_train_goes_to_marian_or_is_refused(change, named):
    assert not TrainingSettings.parse(OPTIONS | change | {"trainer": "auto"}).is_builtin(Hardware(2))
    with pytest.raises(UserError, match=f"does not support .*{named}"):
        TrainingSettings.parse(OPTIONS | change)
