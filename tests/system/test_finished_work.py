"""A rerun neither repeats finished work nor loses what the user put into the run folder."""

import gzip
import json
import shutil

import pytest
from commands import refuse, succeed
from small_runs import SMALL_RECIPE, run_in_process, step_folder, write_data
from stored_runs import FIRST, RELEASE, recipe, unpack

from marian_wmt.core.errors import UserError
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.report.results import RunResults
from marian_wmt.runners.run_folder import RunFolder


def pending(run, *settings):
    return {node.name for node in Experiment(recipe(RELEASE), out=run, settings=settings).pending()}


def test_a_deleted_checkpoint_that_no_average_uses_retrains_nothing(tmp_path):
    run = unpack(RELEASE, tmp_path)
    (step_folder(run, "fit") / "model.iter600.npz").unlink()
    assert {"plain", "fit"} & pending(run, "plain.beam=3") == {"plain"}
    assert "fit" in pending(run, "plain.average=2")


def test_another_beam_keeps_the_warm_started_training(tmp_path):
    assert {"plain", "fit_tagged", "tagged"} & pending(unpack(RELEASE, tmp_path), "beam=8") == {"plain"}


@pytest.mark.parametrize("shards", [1, 8])
def test_another_number_of_shards_reruns_nothing(tmp_path, shards):
    run = unpack(RELEASE, tmp_path)
    assert pending(run, f"shards={shards}") == pending(run)
    assert "fit_tagged" in pending(run, f"shards={shards}", "back.beam=2")


def test_a_real_training_is_reused_for_the_same_text_and_redone_only_for_a_lost_checkpoint(tmp_path):
    data, out = write_data(tmp_path / "data"), tmp_path / "out"
    (tmp_path / "r.yml").write_text(SMALL_RECIPE)
    command = ["recipe", "run", tmp_path / "r.yml", "--data", data, "--out", out, "--set=final.average=1"]
    succeed(*command)
    (data / "test.cs").write_text("Úplně jiná věta.\n")
    (data / "test.en").write_text("Quite another sentence.\n")
    (data / "train.cs.gz").write_bytes(gzip.compress((data / "train.cs").read_bytes()))
    (data / "train.cs").unlink()
    succeed(*command)
    first, second = out.glob("steps/fit-*/model.iter6.npz")
    assert first.samefile(second)

    folder = out / "steps" / RunFolder(out).record()["steps"]["fit"]
    (folder / "model.iter4.npz").unlink()
    assert "updates 4 to 6" in succeed(*command, "--set", "final.average=2").stderr
    assert not first.samefile(second)
    assert "Training finished" in succeed("recipe", "logs", out, "fit").stdout
    assert list((out / "steps" / ".redo").iterdir()) == []


@pytest.fixture(scope="module")
def fresh_run(tmp_path_factory):
    """The stored run after a run of today's code, with a third set."""
    run = unpack(FIRST, tmp_path_factory.mktemp("fresh"))
    sets = "report.sets={dev: dev, test: test, again: test}"
    return run, sets, succeed("recipe", "run", recipe(FIRST), "--out", run, "--set", sets)


@pytest.fixture
def run(fresh_run, tmp_path):
    return shutil.copytree(fresh_run[0], tmp_path / "run")


@pytest.fixture
def rerun(fresh_run, run):
    def again(*settings):
        experiment = Experiment(recipe(FIRST), out=run, settings=[fresh_run[1], *settings])
        experiment.folder.adopt(experiment.plan, FIRST, None)
        run_in_process(experiment)
        experiment.folder.publish(experiment.plan.nodes.values())

    return again


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_terminal_shows_every_set(fresh_run):
    assert all(f"Scores on {name}." in fresh_run[2].stdout for name in ("dev", "test", "again"))


def test_the_users_files_in_the_model_survive_a_new_model(run, rerun):
    (run / "model" / "NOTES.txt").write_text("mine")
    (run / "model" / "logs" / "empty").mkdir(parents=True)
    (run / "model" / "latest").symlink_to("model.npz")
    rerun("final.beam=2")
    assert "beam-size: 2" in (run / "model" / "decoder.yml").read_text()
    assert (run / "model" / "NOTES.txt").read_text() == "mine"
    assert (run / "model" / "logs" / "empty").is_dir() and (run / "model" / "latest").is_symlink()
    assert not (run / "replaced").exists()


def test_a_deleted_file_of_the_model_is_restored(run, rerun):
    before = files(run / "model")
    (run / "model" / "model.npz").unlink()
    rerun()
    assert files(run / "model") == before
    assert not (run / "replaced").exists()


@pytest.mark.parametrize("name", ["model/model.npz", "model/decoder.yml", "report.html"])
def test_an_edited_or_damaged_file_is_restored_and_the_edit_is_kept(run, rerun, name):
    original = (run / name).read_bytes()
    (run / name).write_bytes(original[::-1])
    with pytest.warns(UserWarning, match=f"edited or damaged: {name}"):
        rerun()
    [kept] = (run / "replaced").iterdir()
    assert (run / name).read_bytes() == original
    assert files(kept) == {name: original[::-1]}


def test_a_damaged_run_record_has_a_way_out_that_works(run, rerun):
    (run / "run.json").write_text('{"format": 1}')
    assert "run.json is damaged (Object missing required field `recipe`). Delete it" in refuse(
        "recipe", "status", run
    )
    (run / "run.json").unlink()
    (run / "model" / "NOTES.txt").write_text("mine")
    rerun()
    assert RunFolder(run).record()["recipe"] == FIRST
    assert (run / "model" / "NOTES.txt").exists()


@pytest.mark.parametrize("pattern", ["run.json", "steps/fit-*/manifest.json", "results.json", "sources.json"])
def test_each_wrong_field_of_a_stored_record_gives_one_message(run, pattern):
    (run / "sources.json").write_text('{"format": 1, "digests": {}}')
    [path] = run.glob(pattern)
    record = json.loads(path.read_text())
    for field in record:
        path.write_text(json.dumps(record | {field: [[0]]}))
        with pytest.raises(UserError, match=rf"{path.name} is damaged .*`{field}`"):
            RunFolder(run).record()
            RunResults.read(run / "results.json")
            Experiment(recipe(FIRST), out=run).pending()
