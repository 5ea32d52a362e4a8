"""The built-in engine computes what Marian does, whatever the batch, and stays inside its memory."""

import ctypes
import math
import mmap
import random
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
import tiny_models
from tiny_models import sentences

import marian_wmt
from marian_wmt import Hardware, Sampling, Search, UserError
from marian_wmt.core.kernel_store import AVX2, cpu_level
from marian_wmt.engine.builtin import loading, workspace
from marian_wmt.engine.builtin.conversion import quantised
from marian_wmt.engine.builtin.structs import INPUT_NORM
from marian_wmt.engine.decoding import Batch, Request
from marian_wmt.engine.weights import architecture, save_weights, tensors
from marian_wmt.model import engines
from marian_wmt.model.engines import EngineOptions, load_decoder, load_scorer
from marian_wmt.model.ensemble import ModelEnsemble, transformer_shapes
from marian_wmt.model.folder import ModelFolder

pytestmark = pytest.mark.skipif(cpu_level() != AVX2, reason="the built-in engine needs AVX2")

SOURCES, TARGETS = sentences(60)
SHAPES = {
    "one head": {"transformer-heads": 1},
    "a student": {"dim-emb": 192, "transformer-heads": 6, "enc-depth": 2, "transformer-decoder-dim-ffn": 96},
    "three heads": {"dim-emb": 96, "transformer-heads": 3, "dec-depth": 2},
    "four heads, untied": {"dim-emb": 64, "transformer-heads": 4, "tied-embeddings-all": False},
    "sixteen heads": {"dim-emb": 256, "transformer-heads": 16},
}


def opened(*folders):
    return ModelEnsemble([ModelFolder.open(folder) for folder in folders])


def request(beam=4, **settings):
    return Request(
        beam, 1.0, 0.0, 3.0, **{"sampling": None, "prefix": (), "scored": True} | settings, batch_size=8
    )


def search(decoder, sources, wanted, width=12):
    with decoder.running(wanted) as submit:
        return submit(Batch(sources, width)).result()


def untrained(folder, changes):
    """A model of another shape, with random weights."""
    path = tiny_models.copy(tiny_models.model(), folder) / "model.npz"
    options, chance = architecture(path) | changes, np.random.default_rng(0)
    shapes = transformer_shapes(options, *options["dim-vocabs"])
    scale = options["dim-emb"] ** -0.5
    save_weights(
        path, options, {n: chance.normal("ln_scale" in n, scale, size) for n, size in shapes.items()}
    )
    return folder


def pairs_with_shared_prefixes(ensemble):
    sources, targets = ensemble.source.encode(SOURCES[:6]), ensemble.target.encode(TARGETS[:6])
    targets += [(), targets[0], targets[0][:2], targets[0] + targets[1], sources[0]]
    pairs = [(source, target) for source in (*sources, (), sources[0] * 20) for target in targets]
    return random.Random(0).sample(pairs, len(pairs))


@pytest.mark.parametrize("name", [None, "highway", "right-to-left", "swish, untied, no output bias", *SHAPES])
def test_scores_are_marians(tmp_path, name):
    ensemble = opened(untrained(tmp_path / "m", SHAPES[name]) if name in SHAPES else tiny_models.model(name))
    pairs, path = pairs_with_shared_prefixes(ensemble), ensemble.checkpoints[0]
    marian = load_scorer(ensemble, path, EngineOptions(Hardware(1), "marian")).score(pairs)
    exact = load_scorer(ensemble, path, EngineOptions(Hardware(2)))
    assert exact.name == "builtin"
    assert exact.score(pairs) == pytest.approx(marian, abs=0.002, rel=1e-4)
    vocabularies = ensemble.source.tokens, ensemble.target.tokens
    models = loading.LoadedModels([path], [1], vocabularies, range(len(vocabularies[1])), True, False)
    int8 = engines.BuiltinDecoder(models, 1, ensemble.right_to_left).score(pairs)
    assert np.median(abs(np.array(int8) / marian - 1)) < 0.01


@pytest.mark.parametrize("names", [[None], ["right-to-left"], ["highway", "swish, untied, no output bias"]])
def test_exact_n_best_lists_are_marians(names):
    ensemble = opened(*map(tiny_models.model, names))
    sources = ensemble.source.encode(SOURCES[:8])
    ours, marians = (
        search(load_decoder(ensemble, EngineOptions(Hardware(1), engine, exact=True)), sources, request())
        for engine in ("builtin", "marian")
    )
    compared = [pair for pair in zip(ours, marians, strict=True) if all(output.ids for output in pair[1])]
    assert len(compared) >= 4  # only Marian lists empty outputs
    for own, theirs in compared:
        assert [output.ids for output in own] == [output.ids for output in theirs]
        logs = [[log for output in outputs for log in output.log_probabilities] for outputs in (own, theirs)]
        assert logs[0] == pytest.approx(logs[1], abs=0.002)


@pytest.mark.parametrize("name", ["highway", "right-to-left"])
def test_the_search_and_the_scorer_give_the_same_int8_scores(name):
    ensemble, options = opened(tiny_models.model(name)), EngineOptions(Hardware(2))
    sources = ensemble.source.encode(SOURCES)
    lists = search(load_decoder(ensemble, options), sources, request(10))
    pairs = [
        (source, output.ids) for source, outputs in zip(sources, lists, strict=True) for output in outputs
    ]
    scores = load_scorer(ensemble, ensemble.checkpoints[0], options, quantize=True).score(pairs)
    assert scores == pytest.approx([output.log_probabilities[0] for own in lists for output in own], abs=1e-9)


def test_a_piece_outside_the_shortlist_gets_a_low_score():
    ensemble = opened(tiny_models.model())
    [source], czech = ensemble.source.encode(["Pes."]), ensemble.target.tokens.index("▁kočka")
    assert czech not in ensemble.shortlist()
    [[log, _]] = load_decoder(ensemble, EngineOptions(Hardware(1))).score_pieces([(source, (czech,))])
    assert -50 < log < -5


def test_no_result_depends_on_its_batch_or_on_the_cores(monkeypatch):
    def lists(lines, cores):
        return list(marian_wmt.load(tiny_models.model("highway"), hardware=Hardware(cores)).n_best(lines, 5))

    together = lists(SOURCES, 1)
    assert lists(SOURCES[::-1], 7)[::-1] == together
    assert [lists([line], 1)[0] for line in SOURCES[:5]] == together[:5]
    monkeypatch.setattr(workspace, "MEMORY_BYTES", 1)
    assert lists(SOURCES, 2) == together
    sampled = Search(sampling=Sampling(temperature=2, seed=3))
    one, many = (marian_wmt.load(tiny_models.model(), hardware=Hardware(cores)) for cores in (1, 7))
    assert one.translate(SOURCES * 10, sampled) == many.translate(SOURCES * 10, sampled)


def test_a_margin_shortens_lists_and_keeps_their_best():
    translator = marian_wmt.load(tiny_models.model())
    full, pruned = (list(translator.n_best(SOURCES, 8, Search(margin=margin))) for margin in (None, 3))
    assert [own[0] for own in pruned] == [own[0] for own in full]
    assert sum(map(len, pruned)) < sum(map(len, full)) / 2


@pytest.mark.parametrize("settings", [{}, {"top_k": 3}, {"top_p": 0.6}])
def test_samples_follow_the_models_distribution(settings):
    ensemble = opened(tiny_models.model("highway"))
    decoder, [source] = (
        load_decoder(ensemble, EngineOptions(Hardware(1))),
        ensemble.source.encode(SOURCES[:1]),
    )
    pieces = [
        piece for piece in ensemble.shortlist() if ensemble.target.tokens[piece] not in ("</s>", "<unk>")
    ]
    odds = np.exp([logs[0] / 3 for logs in decoder.score_pieces([(source, (piece,)) for piece in pieces])])
    order = np.argsort(-odds)[: settings.get("top_k")]
    order = order[odds[order].cumsum() - odds[order] < settings.get("top_p", 2) * odds.sum()]
    wanted = request(1, sampling=Sampling(temperature=3, seed=0, **settings))
    drawn = Counter(outputs[0].ids[0] for outputs in search(decoder, [source] * 8000, wanted, width=1))
    counts, expected = np.array([drawn[pieces[n]] for n in order]), 8000 * odds[order] / odds[order].sum()
    assert counts.sum() == 8000
    assert ((counts - expected) ** 2 / expected).sum() < len(order) + 5 * math.sqrt(2 * len(order))


def test_quantised_weights_cannot_overflow_sixteen_bits():
    chance = np.random.default_rng(0)
    matrix = np.hstack([chance.normal(size=(64, 200)), np.ones((64, 1)), np.eye(64), np.zeros((64, 1))])
    weights, scales = quantised(matrix.astype("float32"))
    weights = weights.astype(int)
    assert abs(weights.sum(axis=3)).max() * 255 < 2**15
    assert np.sqrt((weights**2).sum(axis=(1, 3))).max() * (INPUT_NORM + 2) < 2**15
    assert weights.reshape(64, -1) * scales == pytest.approx(matrix, abs=0.025)


class Fenced(workspace.Workspace):
    """Each buffer has just the size that is asked for, and ends at a page that cannot be touched."""

    def _reserve(self, **counts):
        for name, count in counts.items():
            pointer = type(getattr(self._work, name))
            size = count * ctypes.sizeof(pointer._type_)
            end = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
            memory = mmap.mmap(-1, end + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
            memory[:end] = b"\x7f" * end  # nor may anything rely on fresh memory
            fence = loading.address(memory) + end
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), mmap.PAGESIZE, 0) == 0
            self._buffers[name] = memoryview(memory)[end - size : end]
            setattr(self._work, name, ctypes.cast(fence - size, pointer))


@pytest.mark.parametrize("exact", [False, True])
def test_no_input_takes_the_engine_outside_its_memory(tmp_path, monkeypatch, exact):
    def never_end(named):
        named["decoder_ff_logit_out_b"][0, 0] = -1000

    monkeypatch.setattr("marian_wmt.engine.builtin.decoder.Workspace", Fenced)
    endless = tiny_models.copy(tiny_models.model("highway"), tmp_path / "endless", never_end)
    chance, ensemble = random.Random(0), opened(endless, untrained(tmp_path / "m", SHAPES["three heads"]))
    decoder, size = (
        load_decoder(ensemble, EngineOptions(Hardware(1), exact=exact)),
        len(ensemble.target.tokens),
    )

    def pieces(*lengths):
        return tuple(chance.randrange(2, size) for _ in range(chance.choice(lengths)))

    for beam in (1, 1, 1, 2, 3, 5, 63, 65, 2 * size):
        sources = [pieces(0, 1, 7, 63, 64, 130) for _ in range(chance.choice([1, 70]) if beam < 3 else 2)]
        sampling = Sampling(temperature=chance.choice([1e-300, 1, 1e300])) if beam == 1 else None
        wanted = request(beam, prefix=pieces(0, 0, 1, 9), scored=chance.random() < 0.5, sampling=sampling)
        lists = search(decoder, sources, wanted, width=chance.choice([1, 3]))
        assert all(outputs[0].ids[: len(wanted.prefix)] == wanted.prefix for outputs in lists)
        pairs = [(source, pieces(0, 1, 70)) for source in sources * 2]
        assert [len(logs) for logs in decoder.score_pieces(pairs)] == [len(pair[1]) + 1 for pair in pairs]
    assert math.isfinite(decoder.score([(pieces(4200), pieces(2))])[0])
    assert decoder.score([]) == search(decoder, [], request()) == []
    with pytest.raises(ValueError, match="outside the vocabulary"):
        decoder.score([((size,), ())])


@pytest.mark.parametrize("sampling", [None, Sampling()])
def test_weights_that_overflow_give_an_error(tmp_path, sampling):
    def explode(named):
        named["Wemb"] *= 1e38 / abs(named["Wemb"]).max()

    translator = marian_wmt.load(tiny_models.copy(tiny_models.model(), tmp_path / "m", explode), exact=True)
    with pytest.raises(UserError, match="not numbers"):
        translator.translate(SOURCES, Search(sampling=sampling))


def test_a_highway_model_with_a_tensor_of_the_wrong_shape_is_refused(tmp_path):
    folder = tiny_models.copy(tiny_models.model("highway"), tmp_path / "m")
    named = dict(tensors(path := folder / "model.npz"))
    save_weights(path, architecture(path), named | {"Wemb": named["Wemb"][:-5]})
    with pytest.raises(UserError, match="tensors"):
        marian_wmt.load(folder)


def test_leaving_stops_a_batch_that_is_under_way(tmp_path):
    ensemble = opened(untrained(tmp_path / "m", SHAPES["a student"]))
    with load_decoder(ensemble, EngineOptions(Hardware(1))).running(request(50)) as submit:
        future = submit(Batch([(5,) * 900] * 20, 900))  # minutes of work
        while not future.running():
            time.sleep(0.01)
    assert isinstance(future.exception(), UserError)


def test_what_it_cannot_run_goes_to_another_engine(tmp_path, monkeypatch):
    odd = untrained(tmp_path / "m", {"transformer-dim-ffn": 48})
    assert marian_wmt.load(odd).engine == "ctranslate2"
    with pytest.raises(UserError, match="multiples of 32"):
        marian_wmt.load(odd, engine="builtin")
    monkeypatch.setattr(engines, "WIDE", 32)
    monkeypatch.setattr(engines, "has_vnni", lambda: True)
    models = [tiny_models.model(), tiny_models.model("highway")]
    assert [marian_wmt.load(model).engine for model in models] == ["ctranslate2", "builtin"]
    monkeypatch.setattr(loading, "cpu_level", lambda: "generic")
    assert [marian_wmt.load(model).engine for model in models] == ["ctranslate2", "marian"]


def test_a_converted_model_translates_without_the_heavy_libraries():
    marian_wmt.load(tiny_models.model()).translate(SOURCES)
    script = "import sys, marian_wmt; print(*marian_wmt.load(sys.argv[1]).translate(['Pes.']), *sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script, tiny_models.model()], text=True).split()
    assert words[0] == "Dog."
    assert {"numpy", "numba", "ctranslate2"}.isdisjoint(words)
