"""Recipes on a real Slurm."""

import json
import os
import re
import subprocess
import sys
import time
from shutil import which

import pytest
from commands import COMMAND
from events import read_curves
from long_runs import TRAINING, wait_for
from private_slurm import is_available, running_slurm
from small_runs import BRIEF, step_folder, write_data
from stand_in_gpus import card, write_nvidia_smi

from marian_wmt.core.store import locked
from marian_wmt.recipe.catalog import RECIPES


@pytest.fixture(scope="module")
def slurm():
    if not is_available():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs root and .ci/install-slurm")
    with running_slurm(array_size=200) as slurm:
        yield slurm


class Run:
    """A recipe, a profile and a run folder. Each command is a new process, as from a new shell."""

    def __init__(self, slurm, folder):
        self.slurm, self.folder, self.out = slurm, folder, folder / "my run"

    def write(self, recipe, profile, *options):
        (self.folder / "recipe.yml").write_text(recipe)
        (self.folder / "profile.yml").write_text(profile)
        self.local = ["recipe", "run", self.folder / "recipe.yml", *options]
        self.arguments = [*self.local, "--out", self.out, "--on", self.folder / "profile.yml"]

    def succeed(self, *arguments):
        result = self.slurm(*COMMAND, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    def refuse(self, *arguments):
        result = self.slurm(*COMMAND, *arguments)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr and result.stderr.count("Error: ") == 1, result.stderr
        return result.stderr.split("Error: ")[1]

    def submit(self, *more):
        return self.succeed(*self.arguments, "--detach", *more)

    def follow(self):
        command = [*self.slurm.prefix, *COMMAND, *self.arguments]
        driver = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        next(line for line in driver.stderr if line.startswith("Submitted"))
        return driver

    def status(self):
        return self.succeed("recipe", "status", self.out)

    def wait(self):
        wait_for(lambda: not self.slurm.queue(), 900, 0.3)

    def blocked(self, step):
        """Keep `step` waiting for the lock on its folder."""
        return locked(self.out / "steps" / json.loads((self.out / "run.json").read_text())["steps"][step])

    def log(self):
        return "".join(path.read_text() for path in self.out.glob("steps/fit-*/marian.log"))

    def trainer(self, resumed):
        """Wait until the training has made updates after its last resumption, and return its job."""

        def is_training():
            attempts = self.log().split("Resuming from update")
            return len(attempts) == resumed + 1 and ": Sen." in attempts[-1]

        wait_for(is_training)
        [job] = [row.split()[0] for row in self.slurm.queue("%i %j") if " fit-" in row]
        return job

    def assert_lost_nothing(self):
        """No save is due, so each resumption comes from the save at a stop."""
        updates = [int(update) for update in re.findall(r"Up\. (\d+) : Sen\.", self.log())]
        assert updates == sorted(set(updates))
        drawn = [update for update, _ in read_curves(step_folder(self.out, "fit"))["train/cost"]]
        assert drawn and drawn == sorted(set(drawn)) and drawn[0] == updates[0]


@pytest.fixture
def run(slurm, tmp_path):
    yield Run(slurm, tmp_path)
    slurm.clear()


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_the_demo_outlives_its_driver_and_a_failed_shard_and_scores_as_it_does_locally(run, tmp_path):
    (poison := tmp_path / "poison").touch()
    fail_shard = f'case "$SLURM_JOB_NAME/$SLURM_ARRAY_TASK_ID" in back-*/1) [ ! -e {poison} ] || exit 1; esac'
    recipe = (RECIPES / "cs-en-tbt.yml").read_text()
    options = [*BRIEF, "--data", write_data(tmp_path / "data"), "--set=back.shards=3"]
    run.write(recipe, json.dumps({"slurm": {"cores": 1, "setup": fail_shard}}), *options)
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*one_core, *COMMAND, *run.local, "--out", tmp_path / "local"]) as local:
        with run.follow() as driver:
            driver.kill()
        assert "Submitted 0 steps" in run.submit()
    assert local.returncode == 0

    run.wait()
    status = run.status()
    for step, state in {"back.1": "done", "back.2": "failed", "back.3": "done", "tbt": "waiting"}.items():
        assert re.search(rf"^{step} +{state}", status, re.MULTILINE), status
    finished = {path: path.read_bytes() for path in run.out.glob("steps/*/manifest.json")}

    poison.unlink()
    run.submit()
    assert not [job for job in run.slurm.queue() if "_" in job]  # one shard is no array
    (tmp_path / "recipe.yml").write_text("edited while the jobs wait")
    run.wait()
    assert {path: path.read_bytes() for path in finished} == finished
    for result in ("results.json", "model/model.npz"):
        assert (run.out / result).read_bytes() == (tmp_path / "local" / result).read_bytes()
    assert json.loads((run.out / "results.json").read_text())["systems"]["final"]["test"]["chrf"] > 0
    assert (run.out / "report.html").exists()

    (tmp_path / "recipe.yml").write_text(recipe)
    assert "Scores on test" in run.succeed(*run.arguments)


def test_a_training_is_never_doubled_and_saves_when_cancelled_or_requeued(run):
    run.write(TRAINING, "slurm: {cores: 1}")
    with run.follow() as driver:
        job = run.trainer(resumed=0)
        assert "Submitted 0 steps; 2 were in the queue already" in run.submit()
        assert "Slurm has jobs for" in run.refuse(*run.local, "--out", run.out)
        assert "Slurm has jobs for" in run.refuse("recipe", "prune", run.out)
        assert f"job {job} is running fit-" in run.refuse(*run.arguments, "--set=fit.marian.seed=2")
        assert re.search(rf"fit +running .* job {job}: update", run.status())
        assert "Cancelled 2 jobs" in run.succeed("recipe", "cancel", run.out)
        assert run.slurm.queue() == []
        assert "'fit' was cancelled" in driver.stderr.read()
    assert driver.returncode == 1
    assert re.search(r"fit +stopped", run.status())
    assert "Training interrupted" in run.succeed("recipe", "logs", run.out, "fit")

    assert "nothing to prune" in run.succeed("recipe", "prune", run.out)
    assert "Submitted 2 steps" in run.submit()
    job = run.trainer(resumed=1)
    run.slurm("scancel", "--signal=URG", job)  # as ahead of the time limit
    wait_for(lambda: run.slurm.queue("%T", f"--jobs={job}") == ["PENDING"], pause=0.3)
    assert run.trainer(resumed=2) == job
    assert len(run.slurm.queue()) == 2
    run.assert_lost_nothing()


def test_a_training_whose_blocks_outlast_the_time_limit_fails_and_is_not_requeued(run, tmp_path):
    """Fitted batches are measured by a trial in a folder of its own, and here that never ends."""
    marian = f"""
        case "$PWD" in */.partial-*) touch {tmp_path}/trial; exec sleep 600; esac
        exec {sys.executable} -m pymarian "$@"
    """
    recipe = TRAINING.replace("data: train, arch", "data: mix, arch").replace(
        "mini-batch-words: 100", "mini-batch-fit: true"
    )
    recipe += "  mix: {do: mix, authentic: train, back_translated: train, order: blocks, tag_source: false}"
    run.write(recipe, json.dumps({"marian": script(tmp_path / "marian", marian).name, "slurm": {"cores": 1}}))
    run.submit()
    wait_for((tmp_path / "trial").exists, pause=0.3)
    [job] = [row.split()[0] for row in run.slurm.queue("%i %j") if " fit-" in row]
    run.slurm("scancel", "--signal=URG", job)  # as ahead of the time limit
    wait_for(lambda: run.slurm.queue("%T", f"--jobs={job}") in ([], ["PENDING"]), pause=0.3)
    assert re.search(r"fit +failed .* did not fit into its time limit. Give `train` more", run.status())


def test_two_gpu_jobs_get_different_devices(run, tmp_path):
    """The cards are stand-ins, so Marian is told to use a core after the two have met."""
    write_nvidia_smi(tmp_path, [card(capability=6.1)] * 2)
    marian = f"""
        case "$*" in "train --config"*)
            touch {tmp_path}/card-$CUDA_VISIBLE_DEVICES
            until [ $(ls {tmp_path} | grep -c card-) = 2 ]; do sleep 0.1; done
            set -- "$@" --cpu-threads 1
        esac
        exec {sys.executable} -m pymarian "$@"
    """
    profile = {
        "marian": script(tmp_path / "marian", marian).name,
        "slurm": {"cores": 1, "gpu": {"gpus": 1, "time": "2m", "setup": f"PATH={tmp_path}:$PATH"}},
    }
    recipe = TRAINING.replace("9000u", "5u").replace(
        "final: {do: checkpoint, of: fit}",
        "other: {do: train, data: train, arch: tiny, marian: {after: 5u}, direction: reverse}",
    )
    run.write(recipe, json.dumps(profile))
    assert "Finished in" in run.succeed(*run.arguments)
    assert {path.name for path in tmp_path.glob("card-*")} == {"card-GPU-aaa", "card-GPU-bbb"}
    assert "devices: [0]" in (step_folder(run.out, "fit") / "config.yml").read_text()


def test_many_shards_are_arrays_and_only_what_is_missing_is_submitted_again(run):
    run.write(
        "extends: cs-en-tbt", "slurm: {partition: closed, account: a, parallel: 50}", "--set=back.shards=500"
    )
    run.submit()
    before = set(run.slurm.queue())
    shards = sorted(job for job in before if "_" in job)
    assert len(shards) == 500
    assert len({job.partition("_")[0] for job in shards}) == 3  # MaxArraySize is 200
    assert re.search(r"back\.\* +queued +500 shards: 500 queued", run.status())

    run.slurm("scancel", shards[7])
    run.submit()
    after = dict(row.split() for row in run.slurm.queue("%i %j"))
    assert len(after) == len(before)
    assert after.keys() & shards == set(shards) - {shards[7]}
    renewed = {name.partition("-")[0] for job, name in after.items() if job not in before}
    assert {"back", "tbt", "report"} <= renewed
    assert not renewed & {"baseline", "reverse", "back.split"}

    run.submit("--set=back.shards=2")
    assert len(run.slurm.queue()) == len(before) - 498


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("slurm: {partition: mian}", "partition 'mian' does not exist. Did you mean 'main'?"),
        ("slurm: {sbatch: {constraint: none}}", "Slurm refused 'train' (Batch job submission failed"),
    ],
)
def test_a_profile_that_does_not_fit_the_cluster_gets_one_message(run, profile, message):
    run.write(TRAINING, profile)
    assert message in run.refuse(*run.arguments)
    assert run.slurm.queue() == []


def test_the_profile_holds_whatever_the_environment_says(run, monkeypatch):
    run.write(TRAINING, "slurm: {partition: closed, time: 1h, memory: 1G}")
    variables = {"SBATCH_PARTITION": "main", "SBATCH_TIMELIMIT": "5", "SBATCH_JOB_NAME": "other"}
    variables |= {
        "SBATCH_MEM_PER_CPU": "10",
        "SBATCH_WAIT": "1",
        "SQUEUE_STATES": "R",
        "SCANCEL_NAME": "other",
    }
    with monkeypatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        run.submit()
        assert "Submitted 0 steps" in run.submit()
        patch.delenv("SQUEUE_STATES")
        assert set(run.slurm.queue("%P %l %m")) == {"closed 1:00:00 1G"}
        run.succeed("recipe", "cancel", run.out)
    assert run.slurm.queue() == []


def test_an_array_over_the_limit_on_queued_jobs_is_split(run, tmp_path, monkeypatch):
    """The limit itself needs accounting, so a wrapper refuses in Slurm's words."""
    refusal = "echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1"
    script(
        tmp_path / "sbatch", f'if grep -q "array=0-[2-9]" "$1"; then {refusal}; fi; {which("sbatch")} "$@"'
    )
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    recipe = (
        TRAINING.partition("  vocab")[0] + "  tidy: {do: clean, data: train, language_id: off, shards: 4}"
    )
    run.write(recipe, "slurm: {partition: closed}")
    run.submit()
    assert sorted(job.partition("_")[2] for job in run.slurm.queue() if "_" in job) == ["0", "0", "1", "1"]
    assert len(list(run.out.glob("slurm/*.pkl"))) == len(run.slurm.queue())


OWN_STEP = """
import os
from marian_wmt.core.step import Outcome, Step
from marian_wmt.corpus.rows import write_rows
from marian_wmt.steps.artifacts import Text

class Copy(Step[Text]):
    data: Text

    def output(self):
        return self.data

    def run(self, job):
        lines = write_rows(self.data.files(job.folder), self.data.rows())
        return Outcome(f"{lines} lines in {os.environ['SLURM_JOB_PARTITION']}", {"lines": lines})
"""


def test_a_users_own_kind_of_step_runs_in_a_job_as_it_was_planned(run, tmp_path):
    (tmp_path / "copy.py").write_text(OWN_STEP)
    recipe = TRAINING.partition("  vocab")[0] + "  own: {do: copy, data: train}"
    run.write(recipe, "slurm: {cores: 1, kinds: {copy: {partition: urgent}}}")
    run.submit()
    (tmp_path / "copy.py").write_text("edited while the job waits")
    run.wait()
    assert re.search(r"own +done .*150 lines in urgent", run.status())


@pytest.mark.slow
def test_a_gpu_job_that_sees_no_card_does_not_train_on_cores(run):
    run.write(TRAINING, "slurm: {gpus: 1, setup: CUDA_VISIBLE_DEVICES=}")
    assert "step 'fit': the job asked for 1 GPUs, but `nvidia-smi`" in run.refuse(*run.arguments)


@pytest.mark.slow
def test_a_training_is_requeued_at_its_real_time_limit_and_on_preemption(run):
    run.write(TRAINING, "slurm: {cores: 1, kinds: {train: {time: 1m}}}")
    run.submit()
    job = run.trainer(resumed=0)
    assert run.trainer(resumed=1) == job
    run.slurm("sbatch", "--partition=urgent", "--cpus-per-task=4", "--output=/dev/null", "--wrap=true")
    assert run.trainer(resumed=2) == job
    assert run.log().count("Training interrupted") == 2
    run.assert_lost_nothing()


@pytest.mark.slow
def test_a_step_that_cannot_resume_fails_at_its_time_limit_and_says_what_to_change(run):
    run.write(TRAINING, "slurm: {cores: 1, setup: sleep 3, kinds: {subwords: {time: 1m}}}")
    run.submit()
    with run.blocked("vocab"):
        run.wait()
    assert re.search(r"vocab +failed .* did not fit into its time limit. Give `subwords` more", run.status())


@pytest.mark.slow
def test_a_stopped_shard_is_requeued_without_its_array(run):
    """Slurm gives the last shard the array's own id."""
    recipe = (
        TRAINING.partition("  vocab")[0] + "  tidy: {do: clean, data: train, language_id: off, shards: 2}"
    )
    run.write(recipe, "slurm: {cores: 1, setup: sleep 2}")
    run.submit()
    with run.blocked("tidy.1"), run.blocked("tidy.2"):
        logs = wait_for(lambda: list(run.out.glob("slurm/*_1_0_log.out")))
        wait_for(lambda: "Loading pickle" in logs[0].read_text())
        time.sleep(5)
        array = logs[0].name.partition("_")[0]
        run.slurm("scancel", "--signal=TERM", f"{array}_1")
        wait_for(
            lambda: sorted(run.slurm.queue("%K %T", f"--jobs={array}")) == ["0 RUNNING", "1 PENDING"], 60, 0.3
        )
    run.wait()
    assert re.search(r"tidy +done", run.status())
