"""What users stored with an earlier release opens whole, and gives what it gave then."""

import json

import pytest
from commands import succeed
from small_runs import step_folder
from stored_runs import FIRST, RELEASE, recipe, unpack

import marian_wmt
from marian_wmt.alignment.lexicon import Lexicon
from marian_wmt.cli.listings import status
from marian_wmt.corpus.text import read_lines
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.report.results import RunResults
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.segment.switches import BEHAVIOURS

SYSTEMS = ["plain", "moses", "tagged", "numbers", "document", "reranker", "reranked_document"]
STORED_ENGINE = "ctranslate2"
"""The engine that wrote the expected outputs. The built-in one ends a beam search as Marian does instead."""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {name: unpack(name, tmp_path_factory.mktemp(name)) for name in (FIRST, RELEASE)}


def expected(run, name):
    return list(read_lines(run.with_name("expected") / f"{name}.txt"))


@pytest.mark.parametrize(("name", "system"), [(FIRST, "final"), *((RELEASE, system) for system in SYSTEMS)])
def test_a_stored_model_translates_as_it_did(runs, name, system):
    run = runs[name]
    model = run if system == "final" else step_folder(run, system) / "model"
    newer = {*BEHAVIOURS} - {
        "all",
        *(["splitting"] if "document" in system else []),
    }  # than the stored output
    translator = marian_wmt.load(model, engine=STORED_ENGINE, exact=True, without=newer)
    assert translator.translate(expected(run, "source")) == expected(run, system)


def test_a_stored_model_with_all_layers_repairs_what_its_inner_layers_gave(runs):
    """The fixer's rules have become more careful since, so its edits are those of today."""
    run, fixer = runs[RELEASE], Fixer(("cs", "en"))
    source, translator = expected(run, "source"), marian_wmt.load(run, engine=STORED_ENGINE, exact=True)
    assert translator.translate(source) == list(map(fixer.fix, source, expected(run, "reranked_document")))
    assert "numbers" in translator.tallies


@pytest.mark.parametrize("name", [FIRST, RELEASE])
def test_a_stored_run_has_the_status_that_it_had(runs, name, monkeypatch):
    monkeypatch.chdir(runs[name].parent)
    assert status(RunFolder.find("run")).split() == " ".join(expected(runs[name], "status")).split()


@pytest.mark.parametrize("name", [FIRST, RELEASE])
def test_stored_results_open_with_their_scores(runs, name):
    path = runs[name] / "results.json"
    final = RunResults.read(path).on("test")["systems"][-1]
    assert final == {"name": "final", **json.loads(path.read_text())["systems"]["final"]["test"]}


def test_a_stored_lexicon_opens_and_knows_its_words(runs):
    lexicon = Lexicon.load(step_folder(runs[RELEASE], "lexicon") / "lexicon.npz")
    right, wrong = lexicon.scores(["žena", "žena"], ["woman", "dog"])
    assert lexicon.languages == ("cs", "en")
    assert right.sum() > wrong.sum()


@pytest.mark.parametrize("name", [FIRST, RELEASE])
def test_a_stored_run_trains_nothing_again(runs, name):
    pending = Experiment(recipe(name), out=runs[name]).pending()
    assert {node.step.kind for node in pending} <= {
        "clean",
        "numbers",
        "repair",
        "translate",
        "robustness",
        "report",
    }


@pytest.mark.parametrize("name", [FIRST, RELEASE])
def test_a_stored_run_goes_on_to_a_new_model_and_report(name, tmp_path):
    run = unpack(name, tmp_path)
    (run / "model" / "NOTES.txt").write_text("mine")
    trainings = {path: path.read_bytes() for path in run.glob("steps/fit*/manifest.json")}
    systems = "{final: final}" if name == FIRST else "{final: moses}"
    changes = ["final.beam=2"] if name == FIRST else ["moses.beam=2", f"report.systems={systems}"]
    result = succeed("recipe", "run", recipe(name), "--out", run, *(f"--set={change}" for change in changes))
    assert {path: path.read_bytes() for path in run.glob("steps/fit*/manifest.json")} == trainings
    assert "beam-size: 2" in (run / "model" / "decoder.yml").read_text()
    assert (run / "model" / "NOTES.txt").read_text() == "mine"
    assert not (run / "model" / "reranker.json").exists(), "the old model's layers are gone"
    assert "Warning" not in result.stderr
    assert "Learning curves" in (run / "report.html").read_text()
    assert "Scores on dev." in result.stdout and "Scores on test." in result.stdout
