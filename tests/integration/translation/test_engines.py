"""Each architecture reaches an engine that decodes it correctly."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tiny_models
import yaml
from tiny_models import sentences

import marian_wmt
from marian_wmt import Hardware, Sampling, UserError
from marian_wmt.core.hardware import Gpu
from marian_wmt.corpus.text import write_lines
from marian_wmt.engine.cache import conversions_folder
from marian_wmt.engine.ct2 import conversion
from marian_wmt.engine.decoding import Batch, Request
from marian_wmt.engine.marian.process import Marian, config_text, single_devices
from marian_wmt.model.engines import EngineOptions, load_decoder
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder

SOURCES, TARGETS = sentences(20)
GPUS = Hardware(2, (Gpu("a", "card", 16000, 8.0), Gpu("b", "card", 16000, 8.0)))
REAL_MARIAN = f"{sys.executable} -c 'import sys, _pymarian; sys.exit(_pymarian.main(sys.argv[1:]))'"
SCORED = Request(4, 1.0, 0.0, 3.0, sampling=None, prefix=(), scored=True, batch_size=8)


@pytest.mark.parametrize(
    ("variant", "engine", "chosen"),
    [
        (None, "marian", "marian"),
        (None, "ctranslate2", "ctranslate2"),
        (None, "auto", "builtin"),
        ("pre-norm", "auto", "ctranslate2"),
        ("swish, untied, no output bias", "ctranslate2", "ctranslate2"),
        ("swish, untied, no output bias", "auto", "builtin"),
        ("gelu, deep", "auto", "ctranslate2"),
        ("highway", "marian", "marian"),
        ("highway", "auto", "builtin"),
        ("right-to-left", "marian", "marian"),
        ("right-to-left", "auto", "builtin"),
    ],
)
def test_the_decoders_score_is_marians_scorers(tmp_path, variant, engine, chosen):
    ensemble = ModelEnsemble([ModelFolder.open(tiny_models.model(variant))])
    decoder = load_decoder(ensemble, EngineOptions(Hardware(1), engine, exact=True))
    assert decoder.name == chosen
    sources = ensemble.source.encode(SOURCES[:8])
    with decoder.running(SCORED) as submit:
        best = [outputs[0] for outputs in submit(Batch(sources, 12)).result()]
    tokens = ensemble.source.tokens
    write_lines(tmp_path / "vocabulary", tokens)
    for name, rows in (("source", sources), ("target", [output.ids for output in best])):
        write_lines(tmp_path / name, (" ".join(tokens[index] for index in row) for row in rows))
    options = {"model": str(ensemble.checkpoints[0]), "vocabs": ["vocabulary"] * 2, "workspace": 32}
    scores = tiny_models.run_marian(
        "score", options | {"train-sets": ["source", "target"], "cpu-threads": 1}, tmp_path
    )
    # CTranslate2 shares out the little probability of <unk> and of an empty output.
    assert [output.log_probabilities[0] for output in best] == pytest.approx(
        [*map(float, scores.split())], abs=0.002
    )


def test_quantised_weights_cannot_overflow_sixteen_bits():
    layer = type("Layer", (), {})()
    matrix = np.random.default_rng(0).normal(size=(200, 64)).astype("float32")
    conversion._quantize(layer, "decoder/projection/weight", matrix, None)
    pairs = layer.weight.astype(int).reshape(200, 32, 2).sum(axis=2)
    assert abs(pairs).max() * 255 < 2**15
    assert layer.weight / layer.weight_scale[:, None] == pytest.approx(matrix, abs=0.03)


def test_a_pre_norm_model_never_reaches_marians_decoder():
    folder = tiny_models.model("pre-norm")
    assert marian_wmt.load(folder, hardware=GPUS).engine == "ctranslate2"
    for models, engine in (([folder], "marian"), ([tiny_models.model(), folder], "auto")):
        with pytest.raises(UserError, match="pre-norm"):
            marian_wmt.load(*models, engine=engine)


def test_ctranslate2_names_what_it_cannot_decode():
    with pytest.raises(UserError, match="transformer-postprocess: dh"):
        marian_wmt.load(tiny_models.model("highway"), engine="ctranslate2")


@pytest.mark.parametrize("seed", [None, 1])
def test_marian_accepts_the_config_for_gpus(tmp_path, seed):
    decoder = load_decoder(ModelEnsemble([ModelFolder.open(tiny_models.model())]), EngineOptions(GPUS))
    request = Request(1, 1.0, 0.0, 3.0, Sampling(top_k=10, seed=seed), (2,), False, decoder.batch_size)
    (tmp_path / "decode.yml").write_text(config_text(decoder.options(request, single_devices(GPUS)[1])))
    for name in ("source.txt", "target.txt"):
        (tmp_path / name).touch()
    command = Marian.locate().command("decode", "--config", "decode.yml", "--dump-config", "expand")
    config = yaml.safe_load(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert config["devices"] == [0]
    assert config["precision"] == ["float16"]
    assert not config.get("cpu-threads")


def test_each_core_gets_a_marian_of_its_own(monkeypatch):
    """Two threads of one Marian may pick the same graph, which crashed one start in ten on busy cores."""
    translator = marian_wmt.load(tiny_models.model(), engine="marian", hardware=Hardware(2))
    started, start = [], Marian.start
    monkeypatch.setattr(Marian, "start", lambda *call: started.append(call[2]) or start(*call))
    sources, targets = tiny_models.sentences(150)
    assert (translator.translate(sources[:1]), len(started)) == (targets[:1], 1)
    assert translator.translate(sources) == targets
    assert [options["cpu-threads"] for options in started] == [1, 1]


def test_an_ensemble_weighs_its_members():
    good, poor = tiny_models.model(), tiny_models.model("highway")
    translator = marian_wmt.load(good, poor, weights=[9, 1])
    best = [hypotheses[0] for hypotheses in translator.n_best(SOURCES, 1, marian_wmt.Search(normalize=0))]
    assert [hypothesis.text for hypothesis in best] == TARGETS
    assert best[0].score == pytest.approx(np.dot([0.9, 0.1], best[0].log_probabilities))
    assert marian_wmt.load(good, poor, weights=[0, 1]).translate(SOURCES) == marian_wmt.load(poor).translate(
        SOURCES
    )


def test_models_that_do_not_fit_together_are_refused(tmp_path):
    good = tiny_models.model()
    reverse = tiny_models.copy(good, tmp_path / "reverse")
    (reverse / "model.json").write_text((good / "model.json").read_text().replace('"cs"', '"de"'))
    for other, weights, message in [
        (good, [1], "1 weights for 2 models"),
        (good, [1, -1], "sum above 0"),
        (reverse, None, "one direction"),
        (tiny_models.separate_vocabularies(), None, "different vocabularies"),
        (tiny_models.model("right-to-left"), None, "right-to-left"),
    ]:
        with pytest.raises(UserError, match=message):
            marian_wmt.load(good, other, weights=weights)


def test_the_cache_follows_the_content_not_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    moved = tiny_models.copy(tiny_models.model(), tmp_path / "moved")
    marian_wmt.load(tiny_models.model())
    [entry] = conversions_folder().iterdir()
    (entry / "tensors.bin").write_bytes((entry / "tensors.bin").read_bytes()[:5000])
    assert marian_wmt.load(moved).translate(SOURCES) == TARGETS
    assert list(conversions_folder().iterdir()) == [entry]
    (moved / "model.npz").write_bytes((tiny_models.model("gelu, deep") / "model.npz").read_bytes())
    assert marian_wmt.load(moved).translate(SOURCES) != TARGETS


@pytest.mark.parametrize(
    ("script", "message"),
    [("head -n 3", "without translating every line"), ("echo 'Error: No room' >&2; exit 1", "No room")],
)
def test_a_binary_that_stops_early_gives_an_error_not_fewer_lines(tmp_path, script, message):
    (tmp_path / "marian").write_text(f'#!/bin/sh\n{script} >input\n{REAL_MARIAN} "$@" <input\n')
    (tmp_path / "marian").chmod(0o755)
    translator = marian_wmt.load(tiny_models.model(), engine="marian", marian=Marian.locate(tmp_path))
    with pytest.raises(UserError, match=message):
        translator.translate(SOURCES)


def test_one_marian_serves_many_calls_and_ends_with_its_translator(tmp_path):
    (tmp_path / "marian").write_text(f'#!/bin/sh\necho $$ >>{tmp_path}/started\nexec {REAL_MARIAN} "$@"\n')
    (tmp_path / "marian").chmod(0o755)
    translator = marian_wmt.load(tiny_models.model(), engine="marian", marian=Marian.locate(tmp_path))
    for _ in range(3):
        with ThreadPoolExecutor(1) as short_lived:
            assert short_lived.submit(translator.translate, SOURCES).result() == TARGETS
    [process] = (tmp_path / "started").read_text().split()
    assert Path("/proc", process).exists()
    del translator
    assert not Path("/proc", process).exists()


def test_plain_marian_can_use_a_model_folder(tmp_path):
    folder = tiny_models.copy(tiny_models.model(), tmp_path / "moved")
    command = Marian.locate().command("decode", "-c", str(folder / "decoder.yml"), "--cpu-threads", "1")
    result = subprocess.run(
        command, input="\n".join(SOURCES) + "\n", capture_output=True, text=True, check=True
    )
    assert result.stdout.splitlines() == TARGETS
