"""What finished runs offer: their curves, their model card and `recipe compare`. The how-to makes them."""

import json
import shutil
from importlib.metadata import version

import pytest
import yaml
from commands import refuse, succeed
from events import read_curves
from huggingface_hub import ModelCard
from manual import follow
from markdown_it import MarkdownIt
from small_runs import step_folder, write_data
from stored_runs import FIRST, RELEASE, unpack

from marian_wmt.recipe.comparing import FinishedRun, differing_settings, matched_sets
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.runners.run_folder import RunFolder

TITLE = "<b>My</b> *own* [model](x) | `a` &amp; _b_: #1"
BRIEF = (
    f"--preset demo --set length=30u --set training.marian.disp-freq=10u --set 'title={TITLE}'"
    " --set report.perturbed_lines=0"
)


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_data(folder / "corpus")
    edits = {
        r"recipe run parallel .*": rf"\g<0> {BRIEF}",
        r"^tensorboard .*": r"\g<0> --inspect",
        r"^marian-wmt recipe compare .*": r"\g<0> && cp -r runs compared",
    }
    return folder, follow("watch-compare-and-prune-runs", folder, edits)


@pytest.fixture
def runs(followed):
    """The two runs as they were compared."""
    return followed[0] / "compared"


def test_tensorboard_finds_the_curves_that_the_report_has(followed, runs):
    assert "train/learning_rate" in followed[1].of("tensorboard").stdout
    training = step_folder(runs / "second", "training")
    curves, logged = (
        read_curves(training),
        json.loads((training / "manifest.json").read_text())["facts"]["curves"],
    )
    for name, points in logged.items():
        tag = "train/cost" if name == "cost" else f"dev/{name}"
        assert curves[tag] == [(update, pytest.approx(value)) for update, value in points]
    assert {"dev/bleu", "train/words_per_second"} < curves.keys()
    warm_up = yaml.safe_load((training / "config.yml").read_text())["lr-warmup"]
    assert curves["train/learning_rate"] == [
        (u, pytest.approx(0.001 * u / warm_up, 1e-3)) for u in (10, 20, 30)
    ]


def test_the_comparison_is_what_evaluate_gives_for_the_two_outputs(followed, runs):
    for name in ("first", "second"):
        shutil.copy(step_folder(runs / name, "report.final.test") / "en.gz", runs / f"{name}.gz")
    evaluated = succeed(
        "evaluate", "first.gz", "second.gz", "--ref=../corpus/test.en", "--pair=cs-en", cwd=runs
    )
    compared = followed[1].of("recipe compare").stdout
    on_test = compared.partition("Scores on test")[2].split("\n")[2:4]
    rows = [line.replace(".gz", "").split() for line in evaluated.stdout.splitlines() if ".gz " in line]
    assert [line.split() for line in on_test] == rows
    assert len(compared.partition("Settings that differ\n")[2].splitlines()) == 2


def test_the_resolved_recipe_gives_the_same_model_and_pruning_keeps_it(followed, runs):
    pruned = followed[0] / "runs/first"
    assert RunFolder(pruned).record()["steps"] == RunFolder(runs / "second").record()["steps"]
    assert (pruned / "model/model.npz").read_bytes() == (runs / "second/model/model.npz").read_bytes()
    assert not list(step_folder(pruned, "training").glob("*.npz"))
    assert read_curves(step_folder(pruned, "training"))


def test_a_hub_reads_the_card(runs):
    card = ModelCard.load(runs / "first/model/README.md")
    assert (card.data.language, card.data.pipeline_tag) == (["cs", "en"], "translation")
    assert card.data.model_name == f"{TITLE}, cs-en"
    scores = json.loads((runs / "first/results.json").read_text())["systems"]["final"]
    assert {
        (result.dataset_name, result.metric_type): result.metric_value for result in card.data.eval_results
    } == {(part, metric): round(scores[part][metric], 2) for part in scores for metric in ("bleu", "chrf")}


def test_the_card_has_the_runs_facts_as_text_and_no_path(followed, runs):
    text = ModelCard.load(runs / "first/model/README.md").text
    tokens = MarkdownIt().enable("table").parse(text)
    cells = [[(t.type, t.content) for t in token.children] for token in tokens if token.type == "inline"]
    for fact in (f"{TITLE}, cs-en", "Czech (cs)", "150 lines from train.cs, train.en", version("marian-wmt")):
        assert [("text", fact)] in cells
    assert "parallel, preset demo" in text and "30 updates" in text and "v1.12.42" in text
    assert str(followed[0]) not in text


def finished(*folders):
    return [FinishedRun(RunFolder(folder)) for folder in folders]


def test_runs_of_earlier_releases_are_compared_only_on_the_same_text(runs, tmp_path):
    first, release = (unpack(name, tmp_path / name) for name in (FIRST, RELEASE))
    output = succeed("recipe", "compare", first, release, runs / "first").stdout
    assert "not the same text" in output and "Scores on" not in output and "toy corpus" in output
    rows = {name: values for name, *values in differing_settings(finished(first, release))}
    assert rows["fit.marian.after"] == ["600u", "800u"] and rows["fit.data"] == ["train", "sequences"]
    assert rows["step reranker"] == ["-", "rerank"] and "fit.marian.dim-emb" not in rows

    copy = shutil.copytree(release, tmp_path / "copy")
    output = succeed("recipe", "compare", release, copy, "--metrics=chrf").stdout
    assert "Scores on test. 20 segments" in output and "1.000" in output and "BLEU" not in output
    assert output.endswith("No setting differs.\n")


@pytest.mark.parametrize("change", ["another reference", "deleted"])
def test_a_set_with_other_references_or_no_files_is_not_tested(runs, tmp_path, change):
    copy = shutil.copytree(runs / "second", tmp_path / "copy")
    (references := step_folder(copy, "test") / "en.gz").unlink()
    if change == "another reference":
        shutil.copy(step_folder(copy, "dev") / "en.gz", references)
    matched, unmatched = matched_sets(finished(runs / "first", copy))
    assert [[scored.name for scored in group] for group in (*matched, unmatched)] == [
        ["dev"] * 2,
        ["test"] * 2,
    ]


def test_what_cannot_be_compared_gets_one_message(runs, tmp_path):
    assert "two or more different" in refuse("recipe", "compare", runs / "first", f"{runs}/../compared/first")
    assert "missing is not a run folder" in refuse("recipe", "compare", runs / "first", tmp_path / "missing")
    copy = shutil.copytree(runs / "second", tmp_path / "copy")
    shutil.rmtree(step_folder(copy, "report"))
    assert "has no results yet" in refuse("recipe", "compare", runs / "first", copy)


def test_a_parent_is_named_in_the_card_and_found_again_by_the_resolved_recipe(runs, tmp_path):
    (tmp_path / "r.yml").write_text(
        "steps:\n  parent: {do: import_model, path: $model}\n"
        "  report: {do: report, systems: {final: parent}, sets: {dev: dev}, perturbed_lines: 0}\n"
    )
    out, own_card = tmp_path / "child", (runs / "first/model/README.md").read_text()
    succeed("recipe", "run", tmp_path / "r.yml", "--model=first", "--data=../corpus", "--out", out, cwd=runs)
    card = (out / "model/README.md").read_text()
    assert "| Parent | cs-en, from first |" in card and str(runs) not in card and "My" not in card
    assert (runs / "first/model/README.md").read_text() == own_card
    assert Experiment(str(out / "resolved-recipe.yml"), out=out).pending() == []
