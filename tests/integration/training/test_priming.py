"""Primed weights, against the real Marian."""

import random

import numpy as np
import pytest
from small_runs import run_in_process, step_folder

from marian_wmt.core.arrays import TokenArray
from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine import weights
from marian_wmt.engine.marian.settings import DEFAULTS
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.training.priming import bilingual_vectors, primed_weights

RECIPE = """
source: cs
target: en
demo: {train: 600, dev: 40}
steps:
  vocab: {do: subwords, data: train, byte_fallback: false}
  fit:
    do: train
    data: train
    arch: {extends: primed-small, dim-emb: 64, transformer-dim-ffn: 64, mini-batch-words: 200, lr-warmup: 10,
           learn-rate: 0.004, save-freq: 100%, valid-freq: 100%, valid-metrics: [ce-mean-words], after: 80u}
"""


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "r.yml").write_text(RECIPE)
    return lambda out, *settings: Experiment(
        str(tmp_path / "r.yml"), settings=settings, out=tmp_path / out, hardware=Hardware(1)
    )


@pytest.mark.parametrize(
    "setting",
    ["vocab.joint=true", "vocab.joint=false", "fit.marian={transformer-postprocess: dh, carry-bias: -2}"],
)
def test_a_primed_model_learns_sooner_and_has_just_the_tensors_of_a_drawn_one(experiment, tmp_path, setting):
    costs, shapes = {}, {}
    for name, prime in (("primed", True), ("drawn", False)):
        done = run_in_process(experiment(name, setting, f"fit.arch.prime={prime}"))
        [[_, costs[name]]] = done["fit"].facts["curves"]["ce-mean-words"]
        folder = step_folder(tmp_path / name, "fit")
        shapes[name] = {key: tensor.shape for key, tensor in weights.tensors(folder / "model.iter80.npz")}
        assert not list(folder.glob("model.npz*"))
    assert costs["primed"] < 0.8 * costs["drawn"]
    assert shapes["primed"] == shapes["drawn"]  # Marian would keep a misspelt name as a stray tensor


def test_epochs_of_little_data_last_for_the_least_updates(experiment):
    done = run_in_process(experiment("out", "fit.marian={after: 0.1e, min-updates: 12, save-freq: 25%}"))
    assert done["fit"].facts["checkpoints"] == [3, 6, 9, 12]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("transformer-decoder-autoreg=rnn", "plain and Highway Transformers"),
        ("transformer-heads=64", "twice the number of heads"),
        ("prime=letters", "true, false or spelling"),
        ("enc-depth=many", "needs the model's `enc-depth`"),
    ],
)
def test_what_cannot_be_primed_is_refused_at_planning(experiment, setting, message):
    with pytest.raises(UserError, match=message):
        experiment("out", f"fit.marian.{setting}")


def test_a_source_piece_lies_nearest_to_its_translation():
    chance = random.Random(1)
    translation = np.array(chance.sample(range(60), 60), np.int32)
    source = TokenArray.of(np.array(chance.choices(range(60), k=8000), np.int32), np.full(1000, 8))
    rng = np.random.default_rng(1)
    sources, targets = bilingual_vectors(source, source.renumbered(translation), (60, 61), 32, rng)
    assert ((sources @ targets.T).argmax(axis=1) == translation).all()
    assert np.isfinite(targets).all()  # the last piece never occurs


def test_with_spelling_a_form_that_never_occurs_lies_nearest_to_its_stem():
    chance, rng = random.Random(1), np.random.default_rng(1)
    stems = ["".join(chance.choices("abcdefghijklmnop", k=7)) for _ in range(20)]
    tokens = [*stems, *(f"{stem}s" for stem in stems)]
    text = TokenArray.of(np.array(chance.choices(range(20), k=4000), np.int32), np.full(500, 8))
    for vectors in bilingual_vectors(text, text, (40, 40), 24, rng, [tokens, tokens]):
        assert (vectors[20:] @ vectors[:20].T).argmax(axis=1).tolist() == list(range(20))


def test_the_first_heads_look_at_their_neighbours_even_with_one_pair_to_learn_from(tmp_path):
    shape = {"dim-emb": 128, "transformer-heads": 4, "transformer-dim-ffn": 8, "enc-depth": 1, "dec-depth": 1}
    tensors = primed_weights(DEFAULTS | shape, [("a", "b")], [["</s>", "<unk>", "a", "b"]] * 2)
    inputs = weights.position_encodings(128, 20) + 128**0.5 * tensors["Wemb"][2]
    queries, keys = ((inputs @ tensors[f"encoder_l1_self_W{part}"]).reshape(20, 4, 32) for part in "qk")
    assert (np.einsum("hd,khd->hk", queries[10], keys).argmax(axis=1) - 10).tolist() == [-1, 1, -2, 2]
