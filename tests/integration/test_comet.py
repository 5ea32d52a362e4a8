"""COMET on the real Marian, with tiny models. The peer is `pymarian-eval`."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from commands import refuse, succeed
from loopback import serving
from tiny_comet import KINDS, tiny_comet, vocabulary

from marian_wmt.core import hardware
from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.corpus.text import write_lines
from marian_wmt.engine.marian import evaluator
from marian_wmt.engine.marian.evaluator import MarianEvaluator
from marian_wmt.engine.marian.process import Marian
from marian_wmt.scoring import comet_files
from marian_wmt.scoring.comet_model import CometModel
from marian_wmt.scoring.comparison import compare

PAIR = ("cs", "en")
SOURCE = ["Pes běží.", "Muž a žena vidí psa.", "", "Dítě čte.", "kůň " * 80, "Kočka ☃ spí."]
FIRST = ["A dog runs.", "A man and a woman see a dog.", "", "a dog " * 80, "A horse.", "A cat </s> sat."]
SECOND = ["A dog runs.", "A man sees a dog.", "Hello", "The child reads.", "", "The cat sat."]
REFERENCE = ["The dog runs.", "A man and a woman see the dog.", "", "A child reads.", "Horses", "A cat."]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {kind: tiny_comet(tmp_path_factory.mktemp(kind), kind) for kind in KINDS}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    origins = ["cs", "cs", "en", "cs", "en", "en"]
    for name, lines in {"src": SOURCE, "a": FIRST, "b": SECOND, "ref": REFERENCE, "origins": origins}.items():
        write_lines(tmp_path / name, lines)
    return tmp_path


def marians_scores(folder, *fields, batch=1):
    like = "comet" if len(fields) == 3 else "comet-qe"
    options = f"--like {like} --stdin --cpu-threads 1 --workspace 64 --width 7 --mini-batch {batch}"
    command = [sys.executable, "-m", "pymarian.eval", "-m", folder / "model.npz", *options.split()]
    rows = "".join("\t".join(row) + "\n" for row in zip(*fields, strict=True))
    result = subprocess.run(command, input=rows, capture_output=True, encoding="utf-8", check=True)
    return np.array(result.stdout.split(), float)


def convert(folder, binary):
    Marian.locate().ask("convert", "--from", str(folder / "model.npz"), "--to", str(binary))


@pytest.mark.parametrize("kind", KINDS)
def test_scores_equal_those_of_pymarian_eval_on_any_number_of_cores(models, kind, monkeypatch):
    monkeypatch.setattr(evaluator, "WORK_PER_PROCESS", 1)
    model, cores = CometModel.open(models[kind]), KINDS.index(kind) + 1
    fields = [SOURCE * 2, FIRST + SECOND, REFERENCE * 2]
    expected = marians_scores(models[kind], *fields[: 3 if kind == "comet" else 2])
    assert model.needs_reference == (kind == "comet")
    assert len(set(expected)) == 11
    assert model.score(*fields, hardware=Hardware(cores)) == pytest.approx(expected, abs=1e-6)


def test_a_score_does_not_depend_on_longer_lines_as_it_does_in_marians_batches(models):
    folder, texts = models["comet-qe"], (["Pes.", "kůň " * 80], ["A dog.", "A horse."])
    model = CometModel.open(folder)
    [alone] = model.score(["Pes."], ["A dog."])
    assert model.score(*texts)[0] == alone
    assert marians_scores(folder, *texts, batch=2)[0] != pytest.approx(alone, abs=1e-3)


def test_a_unified_model_reads_the_translation_first_even_if_its_file_does_not_say_so(models, tmp_path):
    early = CometModel.open(tiny_comet(tmp_path, "comet-unified", options={"input-reorder": None}))
    recorded = CometModel.open(models["comet-unified"])
    assert early.score(SOURCE, SECOND).tolist() == recorded.score(SOURCE, SECOND).tolist()


def test_breaks_in_a_text_are_spaces_and_equal_rows_are_scored_once(models, monkeypatch):
    given, scores = [], MarianEvaluator.scores
    monkeypatch.setattr(
        MarianEvaluator, "scores", lambda self, rows: given.append(rows) or scores(self, rows)
    )
    hypotheses = ["a dog", "a\tdog", "a\ndog\r", "\ufeffa\0dog", "a cat"]
    found = CometModel.open(models["comet-qe"]).score(["pes"] * 5, hypotheses)
    assert given == [[("pes", "a dog"), ("pes", "a cat")]]
    assert len(set(found[:4])) == 1 and found[4] != found[0]


def test_references_are_averaged_where_they_exist(models):
    model, other = CometModel.open(models["comet"]), ["A dog.", None, None, "He reads.", None, "Cats."]
    scores = model.score(SOURCE * 2, SECOND * 2, REFERENCE + [text or "" for text in other]).reshape(2, -1)
    expected = np.where([text is None for text in other], scores[0], scores.mean(axis=0))
    result = compare({"b": SECOND}, [REFERENCE, other], PAIR, source=SOURCE, comet_model=models["comet"])
    assert result.statistics["comet"][:, 0, 0] == pytest.approx(expected)
    assert result.as_json()["systems"][0]["comet"] == pytest.approx(100 * expected.mean())
    assert result.signatures["comet"].startswith(f"nrefs:var|type:comet|model:{model.fingerprint}|")


def test_the_command_gives_comet_all_that_other_metrics_get(models, files, monkeypatch):
    monkeypatch.setenv("MARIAN_WMT_COMET_MODEL", str(models["comet"]))
    options = ["--ref=ref", "--src=src", "--pair=cs-en", "--origins=origins", "--json", "--html=page.html"]
    result = json.loads(
        succeed("evaluate", "a", "b", *options, "--metrics=bleu,chrf,chrf++,ter,comet").stdout
    )
    expected = 100 * CometModel.open(None).score(SOURCE, SECOND, REFERENCE)
    second = result["systems"][1]
    assert list(result["signatures"]) == ["bleu", "chrf", "chrf++", "ter", "comet"]
    assert second["comet"] == pytest.approx(expected.mean())
    assert second["subsets"]["original"]["comet"] == pytest.approx(expected[[0, 1, 3]].mean())
    assert second["intervals"]["comet"][0] < second["comet"] < second["intervals"]["comet"][1]
    assert 0 < second["p_values"]["comet"] <= 1
    assert any("2 of the segments. The first is segment 4." in warning for warning in result["warnings"])
    assert result["signatures"]["comet"] in (files / "page.html").read_text()


def test_what_is_missing_is_named_before_any_work(models, files):
    command = ["evaluate", "a", "--ref", "ref", "--pair", "cs-en", "--metrics", "bleu,comet"]
    assert "needs a model" in refuse(*command, "--src", "no such file")
    for references, options, message in [
        ([REFERENCE], {"comet_model": "wmt22-comet-da"}, "needs the source text"),
        ([], {"source": SOURCE, "comet_model": models["comet"], "metrics": ["comet"]}, "'comet' needs one"),
        ([], {"source": SOURCE, "comet_model": models["comet-qe"]}, "'bleu' needs one"),
    ]:
        with pytest.raises(UserError, match=message):
            compare({"a": FIRST}, references, PAIR, **options)
    with pytest.raises(UserError, match="reference-free"):
        CometModel.open(models["comet"]).score(SOURCE, FIRST)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.spm", None, r"no vocab\.spm beside it"),
        ("vocab.spm", vocabulary(65), "has 65 pieces, but .* 70"),
        ("model.npz", b"PK", "is damaged"),
        ("model.npz", None, "is no COMET model"),
    ],
    ids=range(4),
)
def test_a_broken_folder_is_refused(tmp_path, name, content, message):
    (tiny_comet(tmp_path) / name).unlink()
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        CometModel.open(tmp_path)


def test_other_kinds_of_model_are_refused(tmp_path):
    (checkpoint := tmp_path / "unbabel/checkpoints/model.ckpt").parent.mkdir(parents=True)
    checkpoint.touch()
    for model, message in [
        (checkpoint, r"comet2marian\.py"),
        (tmp_path / "unbabel", r"comet2marian\.py"),
        (tiny_comet(tmp_path / "mt", "transformer"), "of type transformer"),
        ("wmt22-comet", "Did you mean 'wmt22-comet-da'"),
    ]:
        with pytest.raises(UserError, match=message):
            CometModel.open(model)


@pytest.mark.parametrize(
    ("name", "values", "file", "message"),
    [
        ("CometEncoder->encoder->gamma", [np.nan], "model.npz", "not numbers"),
        ("CometEncoder->encoder->gamma", [np.nan], "model.bin", "every line the same score"),
        (
            "CometQEPooler->layers->at(6)->as<marian::nn::Linear>()->bias",
            [np.nan],
            "model.bin",
            "not numbers",
        ),
        ("CometEncoder->encoder->gamma", [1, 2], "model.npz", "`evaluate` failed"),
    ],
)
def test_bad_weights_give_an_error_and_no_score(tmp_path, name, values, file, message):
    tiny_comet(tmp_path, tensors={name: np.float32(values)})
    if file == "model.bin":
        convert(tmp_path, tmp_path / file)
    with pytest.raises(UserError, match=message):
        CometModel.open(tmp_path / file).score(SOURCE, FIRST)


def test_a_published_model_is_downloaded_once_and_its_token_goes_nowhere_else(models, tmp_path, monkeypatch):
    folder, binary = models["comet-unified"], tmp_path / "marian.model.bin"
    convert(folder, binary)
    with serving() as server:
        for name, value in {"HF_ENDPOINT": server.url, "HF_TOKEN": "key", "XDG_CACHE_HOME": tmp_path}.items():
            monkeypatch.setenv(name, str(value))
        server.failures = [(401,), (302, {"Location": "/storage"})]
        server.files["storage"] = binary.read_bytes()
        server.files["microsoft/infoxlm-large/resolve/main/sentencepiece.bpe.model"] = vocabulary()
        with pytest.raises(UserError, match="accept the model's licence"):
            CometModel.open("wmt22-cometkiwi-da")
        CometModel.open("Unbabel/wmt22-cometkiwi-da")
    assert server.requests[0][0].startswith("/Unbabel/wmt22-cometkiwi-da-marian/resolve/main/checkpoints/")
    assert server.logins == ["Bearer key", "Bearer key", None, None]
    expected = CometModel.open(folder).score(SOURCE, FIRST)
    assert CometModel.open("wmt22-cometkiwi-da").score(SOURCE, FIRST) == pytest.approx(expected, abs=1e-6)


def test_a_models_key_is_its_content_in_any_layout(models, tmp_path):
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    (tmp_path / "hub/checkpoints/marian.model.npz").symlink_to(models["comet-qe"] / "model.npz")
    (tmp_path / "hub/sentencepiece.bpe.model").write_bytes(vocabulary())
    paths = [models["comet-qe"], models["comet-qe"] / "model.npz", tmp_path / "hub"]
    keys = {comet_files.content_key(comet_files.chosen(path)) for path in paths}
    assert len(keys) == 1
    assert comet_files.content_key(str(tiny_comet(tmp_path / "other", seed=1))) not in keys


@pytest.mark.parametrize(("name", "count"), [("model.bin", 16), ("model.npz", 2)])
def test_memory_limits_the_processes_of_a_large_model(tmp_path, monkeypatch, name, count):
    with (tmp_path / name).open("wb") as file:
        file.truncate(2200 << 20)
    (tmp_path / "meminfo").write_text("MemAvailable:   99000000 kB\n")
    (tmp_path / "cgroup").write_text("0::/job\n")
    (tmp_path / "memory.max").write_text(f"{16 << 30}\n")
    for constant, path in {"_MEMORY_INFO": "meminfo", "_OWN_CGROUPS": "cgroup", "_CGROUP_ROOT": ""}.items():
        monkeypatch.setattr(hardware, constant, tmp_path / path)
    large = MarianEvaluator(tmp_path / name, tmp_path / "vocab.spm", 512, {}, Hardware(16))
    assert large.devices(1000) == [Hardware(1)] * count
    assert len(large.devices(1)) == 1
    cards = tuple(Gpu(f"GPU-{n}", "A100", 40_000, 8.0) for n in range(2))
    devices = replace(large, hardware=Hardware(16, cards)).devices(1000)
    assert [device.gpus for device in devices] == [cards[:1], cards[1:]]
    assert large.options(["a", "b"], devices[0])["mini-batch"] == 32
    assert replace(large, allows_padding=False).options(["a", "b"], devices[0])["mini-batch"] == 1
