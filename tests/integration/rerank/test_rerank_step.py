"""The steps run in this process, on half-trained models, since it is the planning that is in question."""

import json
import shutil
from collections import Counter

import pytest
import tiny_models
from sacrebleu import corpus_bleu, corpus_chrf
from tiny_comet import tiny_comet

import marian_wmt
from marian_wmt import Hardware, UserError
from marian_wmt.core.files import as_json
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Plan
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job
from marian_wmt.core.store import Store
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.rerank.report import reranking_section
from marian_wmt.rerank.weights import RerankerWeights
from marian_wmt.scoring.comet_model import CometModel
from marian_wmt.steps.artifacts import ORIGINS, Bitext, Model
from marian_wmt.steps.decoding.report import Report
from marian_wmt.steps.decoding.rerank import Rerank
from marian_wmt.steps.decoding.translate import Translate


def finish(folder, name, kind="", summary="", facts=None):
    manifest = Manifest(name, kind, {}, "", {}, {}, 0, 0, "", summary, json.loads(as_json(facts)))
    manifest.write(folder)
    return manifest


def run_all(plan):
    done = []
    for node in plan.nodes.values():
        node.folder.mkdir(parents=True)
        outcome = node.step.run(Job(node.folder, Hardware(1), ProgressWriter(node.folder)))
        done.append(finish(node.folder, node.name, node.step.kind, outcome.summary, outcome.facts))
    return done


def corpus(root, name, size, seed):
    made = Bitext(name=name, key=name, folder=root / name, languages=("cs", "en"), labels=(ORIGINS,))
    made.folder.mkdir()
    sources, targets = tiny_models.sentences(size, seed)
    sources[3] = targets[3] = ""
    for path, lines in zip(
        made.files(made.folder), (sources, targets, ["cs", "en"] * (size // 2)), strict=True
    ):
        write_lines(path, lines)
    finish(made.folder, name, facts={"lines": size})
    return made


def model(root, name, variant, pair=("cs", "en")):
    folder = tiny_models.copy(tiny_models.model(variant), root / name / "model")
    languages = dict(zip(("source", "target"), pair, strict=True))
    (folder / "model.json").write_text(
        json.dumps(json.loads((folder / "model.json").read_text()) | languages)
    )
    return Model(
        name=name,
        key=name,
        folder=root / name,
        vocabulary=None,
        shape={},
        parameters=0,
        max_length=12,
        **languages,
    )


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    root = tmp_path_factory.mktemp("inputs")
    train = corpus(root, "train", 400, 3)
    return {
        "systems": {"r2l": model(root, "r2l", "right-to-left"), "deep": model(root, "deep", "gelu, deep")},
        "scorers": {"judge": model(root, "judge", None), "back": model(root, "back", None, ("en", "cs"))},
        "parallel": train,
        "mono": train,
        "dev": corpus(root, "dev", 160, 4),
        "n_best": 6,
        "shards": 2,
    }


def test_rerankers_share_their_work_and_the_folder_translates_alike(given, tmp_path):
    plan, test = Plan(Store(tmp_path / "steps")), corpus(tmp_path, "test", 160, 5)
    for part in ("translationese", "all", None):
        reranker = plan.add(f"on_{part}", Rerank(**given, tune_on=part), "")
        plan.add(f"{part}.dev", Translate(model=reranker, data=given["dev"]), "")
        translated = plan.add(f"{part}.test", Translate(model=reranker, data=test), "")
    assert Counter(node.step.kind for node in plan.nodes.values()) == {
        "n_best": 2 * 2,
        "rescore": 2 * 4 * 2,
        "language_model": 1,
        "align": 1,
        "rerank": 3,
        "apply_reranker": 6,
    }
    done = run_all(plan)
    tunings = [step.facts["tuning"] for step in done if step.kind == "rerank"]
    assert [(t["on"], t["segments"]) for t in tunings] == [
        ("translationese", 79),
        ("all", 159),
        ("original", 80),
    ]
    assert list(tunings[0]["adds"]) == [
        "rank",
        "length",
        "consensus",
        "numbers",
        "models",
        "reverse",
        "lm",
        "lex",
    ]
    page = reranking_section(done)
    assert all(part in page for part in ("on_all", "Oracle", "models:judge", f"{tunings[1]['oracle']:.2f}"))

    sources, references, lines = (
        list(read_lines(c.file(k))) for c, k in ((test, "cs"), (test, "en"), (translated, "en"))
    )
    assert list(read_lines(translated.file(ORIGINS))) == ["cs", "en"] * 80
    for member in given["systems"].values():
        alone = marian_wmt.load(member.path, hardware=Hardware(1)).translate(sources)
        assert corpus_bleu(lines, [references]).score > corpus_bleu(alone, [references]).score
    copied = shutil.copytree(reranker.path, tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / "steps")
    assert "inputs" not in (copied / "reranker.json").read_text()
    translator = marian_wmt.load(copied, hardware=Hardware(1))
    assert translator.translate(sources) == lines
    assert lines[3] == ""
    for options in ({"exact": True}, {"engine": "marian"}):  # their lists are pruned as in tuning
        others = marian_wmt.load(copied, hardware=Hardware(1), **options).translate(sources)
        assert corpus_bleu(others, [lines]).score > 90
    assert next(translator.stream(iter(sources[:1]), line_buffered=True)) == lines[0]

    record = json.loads((copied / "reranker.json").read_text())
    (copied / "reranker.json").write_text(json.dumps(record | {"margin": None}))
    best = marian_wmt.load(given["systems"][record["baseline"]].path, hardware=Hardware(1))
    assert marian_wmt.load(copied, hardware=Hardware(1)).translate(sources) == best.translate(sources)


def test_a_reranker_for_chrf_takes_its_comet_model_along_and_is_reported_with_comet(given, tmp_path):
    comet, test = tiny_comet(tmp_path / "comet"), corpus(tmp_path, "test", 20, 5)
    plan, features = Plan(Store(tmp_path / "steps")), ["posterior", "rank", "comet"]
    settings = {"metric": "chrf", "features": features, "comet_model": str(comet), "tune_on": "all"}
    reranker = plan.add("r", Rerank(systems=given["systems"], dev=given["dev"], n_best=3, **settings), "")
    report = {"pair": ("cs", "en"), "title": "t", "systems": {"final": reranker}, "sets": {"test": test}}
    folder = plan.add("report", Report(**report, comet_model=str(comet), perturbed_lines=0), "").folder
    done = run_all(plan)

    weights = RerankerWeights.load(folder / "model" / "reranker.json")
    assert weights.margin is not None and weights.weights["comet:score"] != 0
    assert (weights.tuning["metric"], list(weights.tuning["adds"])) == (
        "chrf",
        ["rank", "posterior", "comet"],
    )
    assert "Adds to chrF" in reranking_section(done) and "BLEU" not in reranking_section(done)
    scores = json.loads((folder / "results.json").read_text())["systems"]["final"]["test"]
    assert "comet" in scores["intervals"] and "comet" in scores["subsets"]["original"]
    assert "COMET" in (folder / "report.html").read_text()

    moved, scorer = (
        (folder / "model").rename(tmp_path / "moved"),
        CometModel.open(comet.rename(tmp_path / "gone")),
    )
    shutil.rmtree(tmp_path / "steps")
    chosen = list(marian_wmt.load(moved, split=False).translate(test.text("cs")))
    assert scores["chrf"] == pytest.approx(corpus_chrf(chosen, [test.text("en")]).score)
    assert scores["comet"] == pytest.approx(100 * scorer.score(test.text("cs"), chosen).mean(), abs=1e-3)


def test_comet_models_are_checked_before_a_run_and_enter_keys_by_content(given, tmp_path, monkeypatch):
    def rerank(name, **made):
        return Rerank(**given, comet_model=str(tiny_comet(tmp_path / name, **made)))

    assert rerank("a").key() == rerank("b").key() != rerank("c", seed=1).key()
    with pytest.raises(UserError, match="needs a reference"):
        rerank("d", kind="comet").check()
    with pytest.raises(ValueError, match="names no COMET model"):
        Rerank(**given, comet_model=str(tmp_path / "none"))
    final = {"final": given["systems"]["deep"]}
    report = Report(
        pair=("cs", "en"), title="t", systems=final, sets={"dev": given["dev"]}, metrics=["comet"]
    )
    with pytest.raises(UserError, match="needs a model"):
        Plan(Store(tmp_path / "steps")).add("report", report, "")
    keys = set()
    for name in "abc":
        monkeypatch.setenv("MARIAN_WMT_COMET_MODEL", str(tmp_path / name))
        keys.add(Plan(Store(tmp_path / "steps")).add("report", report, "").key)
    assert len(keys) == 2


def test_features_that_are_left_out_cost_no_steps(given, tmp_path):
    plan = Plan(Store(tmp_path))
    plan.add("combined", Rerank(**given, features=["consensus"]), "")
    assert [node.step.kind for node in plan.nodes.values()] == ["n_best", "n_best", "rerank"]


def test_mistakes_are_found_at_planning(given):
    for change, message in (
        ({"systems": given["systems"] | {"x": given["scorers"]["back"]}}, "goes under `scorers`"),
        ({"scorers": given["systems"]}, "name it once"),
        ({"mono": None, "features": ["lm"]}, "`mono` in a recipe"),
    ):
        with pytest.raises(UserError, match=message):
            Rerank(**given | change).output()
