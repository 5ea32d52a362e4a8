"""`recipe prune` frees what is not needed, and never what a rerun, a resume or another run needs."""

import os
import pty
import shutil
import subprocess
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from commands import COMMAND, refuse, succeed
from small_runs import SMALL_RECIPE, step_folder, write_data
from stored_runs import RELEASE, recipe, unpack

import marian_wmt
from marian_wmt.core import store
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine import weights
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.runners.pruning import pruning
from marian_wmt.runners.run_folder import RunFolder


def plan(*settings, out="runs/a"):
    return Experiment("r.yml", data=Path("data"), out=Path(out), settings=settings, hardware=Hardware(1))


def pending(*settings, **options):
    return [node.name for node in plan(*settings, **options).pending()]


def run(*settings, out="runs/a"):
    options = (f"--set={setting}" for setting in settings)
    return succeed("recipe", "run", "r.yml", "--data=data", f"--out={out}", *options).stderr


def begin(*settings, **options):
    """Make a plan the folder's latest, as a run does that is stopped at once."""
    observer = Mock(**{"planned.side_effect": KeyboardInterrupt})
    with pytest.raises(KeyboardInterrupt):
        plan(*settings, **options).run(observer)


def prune(folder="runs/a", **options):
    with pruning(RunFolder(Path(folder)), **options) as found:
        found.delete()
    return found


def files(folder="runs/a"):
    return {path: path.stat() for path in Path(folder).rglob("*") if path.is_file()}


def disk(folder="runs/a"):
    return sum({status.st_ino: status.st_size for status in files(folder).values()}.values())


def checkpoints():
    return sorted(path.name for path in Path("runs/a").glob("steps/fit-*/model.iter*"))


def mean(name="final"):
    folder = Path("runs/a/steps", RunFolder(Path("runs/a")).record()["steps"][name])
    return dict(weights.tensors(folder / "model/model.npz"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_data(folder / "data")
    (folder / "r.yml").write_text(SMALL_RECIPE)
    succeed("recipe", "run", "r.yml", "--data=data", "--out=runs/a", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def working_folder(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "work"))


def test_earlier_checkpoints_are_kept_in_float16_and_averaged_in_float32():
    saves = [dict(weights.tensors(step_folder(Path("runs/a"), "fit") / name)) for name in checkpoints()]
    assert [save["Wemb"].dtype for save in saves] == [np.float16, np.float16, np.float32]
    expected = np.mean([save["Wemb"].astype(np.float64) for save in saves], axis=0)
    assert np.abs(mean()["Wemb"] - expected).max() < 1e-7


def test_it_says_what_it_frees_and_leaves_nothing_to_do():
    Path("runs/a/steps/my-notes").mkdir()
    before, size = files(), disk()
    listing = succeed("recipe", "prune", "a", "--dry-run").stdout
    assert "its checkpoints" in listing and "its encoded text" in listing and files().keys() == before.keys()
    assert prune(keep_checkpoints=True).size == size - disk() and len(checkpoints()) == 3
    size = disk()
    assert prune().size == size - disk() > 1_000_000 and checkpoints() == []
    assert pending() == [] and prune().surplus == []
    assert Path("runs/a/steps/my-notes").is_dir()


@pytest.mark.parametrize(("answer", "left"), [("n", 3), ("y", 0)])
def test_on_a_terminal_it_asks(answer, left):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    result = subprocess.run([*COMMAND, "recipe", "prune"], stdin=terminal, capture_output=True, text=True)
    os.close(keyboard), os.close(terminal)
    assert "Delete them?" in result.stderr and len(checkpoints()) == left


def test_another_beam_and_a_new_test_set_train_nothing():
    before = mean()
    prune()
    assert pending("final.beam=2") == ["final"]
    for language in ("cs", "en"):
        Path(f"data/test.{language}").write_text(f"Quite new {language}.\n")
    [line] = (line for line in run("final.beam=2").splitlines() if "6 updates" in line)
    assert line.endswith("(reused)") and checkpoints() == []
    assert all(np.array_equal(tensor, before[name]) for name, tensor in mean().items())

    prune()
    assert len(list(Path("runs/a/steps").glob("*-*"))) == len(plan().plan.nodes)
    assert pending("final.beam=2") == [] and pending("final.beam=3") == ["final"]


@pytest.mark.parametrize("test_line", [None, "Quite new."])
def test_another_average_repeats_the_training_and_says_so_first(test_line):
    fit = step_folder(Path("runs/a"), "fit")
    saves = [dict(weights.tensors(fit / f"model.iter{update}.npz"))["Wemb"] for update in (4, 6)]
    prune()
    for language in ("cs", "en") if test_line else ():
        Path(f"data/test.{language}").write_text(f"{test_line} {language}\n")
    output = run("final.average=2")
    if not test_line:
        assert output.index("fit runs again first, since its model.iter4.npz") < output.index("6 updates")
    assert np.abs(mean()["Wemb"] - np.mean(saves, axis=0)).max() < 1e-4


def test_text_that_is_encoded_again_on_other_cores_leaves_the_first_training_as_it_is():
    succeed("recipe", "prune", "--keep-checkpoints")
    second = "steps.second={do: train, data: clean, arch: tiny, marian: {after: 1u}}"
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    command = [
        *one_core,
        *COMMAND,
        "recipe",
        "run",
        "r.yml",
        "--data=data",
        "--out=runs/a",
        f"--set={second}",
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "fit.data runs again first" in output and "6 updates" not in output


def test_an_unfinished_plan_keeps_what_its_steps_will_read():
    begin("final.average=2")
    prune()
    assert pending("final.average=2") == ["final"]


def test_a_stopped_training_keeps_its_saves_and_its_data():
    begin("fit.marian.seed=2")
    stopped = plan("fit.marian.seed=2").pending()[0]
    with store.locked(stopped.folder):
        (store.begin(stopped.step, stopped.folder) / "model.npz").write_text("saved")
    prune()
    assert (stopped.folder / "model.npz").exists() and checkpoints() == []
    assert pending("fit.marian.seed=2") == ["fit", "final"]


def test_checkpoints_stay_while_the_model_that_they_gave_is_damaged():
    (step_folder(Path("runs/a"), "final") / "model/model.npz").unlink()
    prune()
    assert pending() == ["final"]


def test_a_driver_or_a_process_at_work_is_respected():
    with RunFolder(Path("runs/a")).held():
        assert "is at work in runs/a" in refuse("recipe", "prune", "runs/a")
    with store.locked(orphan := Path("runs/a/steps/fit-0123456789abcdef")):
        assert "still at work" in prune().notes[0]
    assert orphan.exists()


@pytest.mark.parametrize("link", ["steps", "each step", "release 0.3.0"])
def test_another_run_keeps_the_steps_that_it_shares(link):
    other = Path("runs/b" if link == "release 0.3.0" else "far/away/b")
    other.mkdir(parents=True)
    if link == "each step":
        (other / "steps").mkdir()
        for step in Path("runs/a/steps").glob("*-*"):
            (other / "steps" / step.name).symlink_to(step.absolute())
    else:
        (other / "steps").symlink_to(Path("runs/a/steps").absolute())
    begin("final.average=2", out=other)
    if link == "release 0.3.0":
        shutil.rmtree("runs/a/steps/.runs")
    prune(other)
    assert pending() == []
    begin("clean.max_ratio=5")
    assert "shares this store" in prune().notes[0]
    assert pending("final.average=2", out=other) == ["final"]
    if link == "steps":
        moved = other.rename("far/moved")
        assert "may have moved" in prune().notes[0]
        assert pending("final.average=2", out=moved) == ["final"]


def test_a_step_that_another_runs_recipe_names_is_kept():
    corpus = step_folder(Path("runs/a"), "clean")
    begin(f"data.train={{cs: {corpus}/cs.gz, en: {corpus}/en.gz}}", out="runs/b")
    begin("clean.max_ratio=5")
    prune()
    assert (corpus / "cs.gz").exists() and checkpoints() == []


def test_a_run_of_an_earlier_release_keeps_its_model_and_the_way_back_to_it(tmp_path):
    stored = unpack(RELEASE, tmp_path)
    before = [node.name for node in Experiment(recipe(RELEASE), out=stored).pending()]
    assert {part.what for part in prune(stored).surplus} == {"checkpoints"}
    assert [node.name for node in Experiment(recipe(RELEASE), out=stored).pending()] == before

    begin(out=stored)
    assert [part.folder.name.partition("-")[0] for part in prune(stored).surplus] == ["cleaned"]  # never read
    assert marian_wmt.load(stored).languages == ("cs", "en")


def test_a_folder_that_is_no_run_is_refused():
    assert "data is not a run folder" in refuse("recipe", "prune", "data")
    assert sorted(Path("data").glob(".*")) == []
