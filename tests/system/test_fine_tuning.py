"""The recipe `fine-tune`: what a child learns and keeps, and what is planned for each parent and machine."""

import json
from dataclasses import replace

import new_domain
import pytest
import tiny_models
import yaml
from commands import refuse
from manual import follow
from new_domain import BRIEF, PARTS, SOURCES, TARGETS, right, write_corpus
from planned import experiment
from small_runs import run_in_process, step_folder

import marian_wmt
from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine.weights import architecture, save_weights, tensors
from marian_wmt.model.folder import ModelFolder, add_layer, copy_model
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.layer import NumbersLayer

OLD_SOURCES, OLD_TARGETS = tiny_models.sentences(60, seed=3)


def planned(tmp_path, model, *settings, pair=("cs", "en"), parts=PARTS, **options):
    data, out = write_corpus(tmp_path / "corpus", pair, parts), tmp_path / "run"
    settings = (*BRIEF, f"source={pair[0]}", f"target={pair[1]}", *settings)
    return experiment(*settings, recipe="fine-tune", model=model, data=data, out=out, **options)


def child_of(run):
    """Run all but the report, and return the child's folder and the steps' manifests."""
    run.plan.nodes = {key: node for key, node in run.plan.nodes.items() if not node.name.startswith("report")}
    return run_in_process(run), step_folder(run.folder.path, "child")


def test_fine_tune_a_model(tmp_path):
    parent = tiny_models.copy(tiny_models.model(), tmp_path / "runs/mine/model")
    NumbersLayer.add_to(parent, Fixer(("cs", "en")))
    write_lines(tmp_path / "clinic.tsv", map("\t".join, new_domain.pairs()))
    write_lines(tmp_path / "letter.cs", SOURCES)
    unseen = [pair for pair in zip(OLD_SOURCES, OLD_TARGETS, strict=True) if pair not in new_domain.pairs()]
    write_corpus(tmp_path, parts={"news": unseen[:40], "old": unseen[40:]})
    write_corpus(tmp_path / "slovak", ("sk", "en"))
    brief = " ".join(f"--set {setting}" for setting in BRIEF)
    edits = {r"recipe run(.*(old_data|slovak))": r"recipe plan\1", r"recipe (run|plan) .*": rf"\g<0> {brief}"}

    transcript = follow("fine-tune-a-model", tmp_path, edits)

    run = tmp_path / "runs/clinic"
    systems = json.loads((run / "results.json").read_text())["systems"]
    assert list(systems) == ["parent", "final"]
    assert systems["final"]["test"]["chrf"] > 85 > 50 > systems["parent"]["test"]["chrf"]
    assert systems["final"]["news"]["chrf"] > 90
    assert right(read_lines(tmp_path / "letter.en"), TARGETS) > 0.7
    child = ModelFolder.open(run)
    assert set(child.target_pieces) > set(ModelFolder.open(parent).target_pieces)
    assert list(child.record.layers) == ["numbers"] and child.search == ModelFolder.open(parent).search
    assert "Share of the trained weights" in (run / "report.html").read_text()
    assert "child.mix" in transcript.of("old_data").stdout


def test_a_related_language_keeps_the_tags_and_a_fixer(tmp_path):
    parent = tiny_models.copy(tiny_models.source_tagged(), tmp_path / "parent")
    NumbersLayer.add_to(parent, Fixer(("cs", "en")))
    done, child = child_of(planned(tmp_path, parent, pair=("pl", "en")))
    opened = ModelFolder.open(child)
    assert done["child.vocab"].facts["added"][0] >= 6  # three words, with and without a capital
    assert (opened.languages, opened.record.source_tags) == (("pl", "en"), ("<BT>",))
    assert Fixer.load(opened.path).pair == ("pl", "en")
    encoded = read_lines(step_folder(tmp_path / "run", "child.training.data") / "pl.gz")
    assert all(line.startswith("<BT> ") for line in encoded)
    assert new_domain.chrf(child) > 65 > 40 > new_domain.chrf(parent)


def test_nothing_is_replayed_in_a_target_language_that_is_replaced(tmp_path):
    nodes = planned(tmp_path, tiny_models.model(), pair=("cs", "de")).plan.nodes.values()
    steps = {node.name: node.step for node in nodes}
    assert (steps["child.mix"].ratio, steps["child.vocab"].respell, steps["child"].most_share) == (
        0,
        False,
        1,
    )


def test_a_checkpoint_of_the_same_run_lends_its_tags_too(tmp_path):
    step = "steps.adapted={do: fine_tune, model: final, data: clean}"
    tagged = ["mix.tags=authenticity", "vocab.tags=[<auth+auth>, <synth+auth>]"]
    nodes = experiment(step, *tagged, "unused_steps=run", out=tmp_path).plan.nodes.values()
    [encoding] = (node.step for node in nodes if node.name == "adapted.training.data")
    assert encoding.prompt == {"cs": "<auth+auth>"}


def test_an_opus_mt_model_learns_and_replays_the_users_old_data(tmp_path):
    parent = tiny_models.as_opus_mt(tiny_models.copy(tiny_models.model(), tmp_path / "ours"))
    old = [pair for pair in zip(*tiny_models.sentences(300), strict=True) if pair not in new_domain.pairs()]
    files = write_corpus(tmp_path, parts={"old": old})
    settings = [f"data.old={{cs: {files}/old.cs, en: {files}/old.en}}", "child.old_data=old"]
    done, child = child_of(planned(tmp_path, parent, *settings))
    assert done["child.mix"].summary.endswith("of 'old'") and ModelFolder.open(child).beam == 6
    assert right(marian_wmt.load(child).translate(SOURCES), TARGETS) > 0.7
    assert right(marian_wmt.load(child).translate(OLD_SOURCES), OLD_TARGETS) > 0.8


def test_data_that_does_harm_leaves_the_first_model_of_a_reranked_ensemble_as_it_was(tmp_path):
    single = ModelFolder.open(tiny_models.model())
    parent = copy_model(
        replace(single, checkpoints=single.checkpoints * 2, weights=(1, 1)), tmp_path / "parent"
    )
    (parent.path / "reranker.json").write_text("{}")
    add_layer(parent.path, "reranker", ["reranker.json"])
    sources, targets = tiny_models.sentences(300, seed=4)
    good = list(zip(OLD_SOURCES, OLD_TARGETS, strict=True))
    parts = {"train": list(zip(sources, reversed(targets), strict=True)), "dev": good[1:], "test": good[:1]}
    with pytest.warns(UserWarning, match="best member is fine-tuned"), pytest.warns(match="ensemble of 2"):
        run = planned(tmp_path, parent.path, "replay=0", "epochs=12", "child_share=1", parts=parts)
    done, child = child_of(run)
    assert done["child"].facts["share"] <= 0.25 and "has no reranker" in done["child"].summary
    assert len(ModelFolder.open(child).checkpoints) == 1 and not ModelFolder.open(child).record.layers
    assert right(marian_wmt.load(child).translate(OLD_SOURCES), OLD_TARGETS) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (tiny_models.VARIANTS["pre-norm"], "is a pre-norm model"),
        ({"type": "s2s"}, "type s2s, and only a Transformer can be fine-tuned"),
    ],
)
def test_a_parent_that_cannot_be_trained_is_refused_by_the_plan(options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        planned(tmp_path, tiny_models.untrained(tmp_path / "parent", options))


def test_a_diverged_parent_is_refused_by_the_plan(tmp_path):
    path = tiny_models.untrained(tmp_path / "parent") / "model.npz"
    save_weights(path, architecture(path), {name: tensor * float("nan") for name, tensor in tensors(path)})
    [mistake] = planned(tmp_path, path.parent).mistakes()
    assert "are not numbers" in mistake


def test_the_command_says_what_is_wrong_before_it_writes_anything(tmp_path):
    data = write_corpus(tmp_path / "corpus", ("en", "pl"))
    command = ["recipe", "run", "fine-tune", "--data", data, "--out", tmp_path / "run"]
    assert "Give --model MODEL" in refuse(*command)
    assert "translates cs-en, not en-pl" in refuse(
        *command, "--model", tiny_models.model(), "--pair", "en-pl"
    )
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("cores", "gpus"), [(1, 0), (3, 0), (64, 0), (16, 1), (32, 3), (64, 8)])
@pytest.mark.parametrize("preset", ["cpu", "gpu"])
def test_the_training_is_the_same_on_any_machine(cores, gpus, preset, tmp_path):
    hardware = Hardware(cores, tuple(Gpu(str(n), "A100", 40_000, 8.0) for n in range(gpus)))
    configs = []
    for machine in (Hardware(2), hardware):
        run = experiment(
            recipe="fine-tune", model=tiny_models.model(), preset=preset, hardware=machine, out=tmp_path
        )
        [node] = (node for node in run.plan.nodes.values() if node.step.kind == "train")
        assert run.mistakes() == []
        configs.append(yaml.safe_load(node.step.preview(run.share(node))) | {"key": node.key})
    same = ("key", "after", "learn-rate", "mini-batch-words", "dim-emb")
    assert [configs[0][name] for name in same] == [configs[1][name] for name in same]
    assert configs[1]["dim-emb"] == 32 and ("devices" in configs[1]) == bool(gpus)
