"""However a run is stopped, it fails, nothing half-written counts, and the same command resumes."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from commands import COMMAND, refuse, succeed
from long_runs import is_alive, wait_for
from small_runs import step_folder

RECIPE = """
source: cs
target: en
demo: {train: 150, dev: 5, test: 5}
steps:
  vocab: {do: subwords, data: train, byte_fallback: false}
  fit: {do: train, data: train, arch: tiny, marian: {after: 150u, mini-batch-words: 200}}
  final: {do: checkpoint, of: fit, average: 2}
"""


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Run:
    def __init__(self, folder):
        (folder / "one.yml").write_text(RECIPE)
        self.out = folder / "out"
        self.arguments = ["recipe", "run", str(folder / "one.yml"), "--out", str(self.out)]
        self.drivers = []

    def start(self):
        self.drivers.append(
            subprocess.Popen(
                [*COMMAND, *self.arguments],
                stderr=subprocess.PIPE,
                text=True,
                process_group=0,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return self.drivers[-1]

    def start_and_reach_a_checkpoint(self):
        self.driver = self.start()
        wait_for(lambda: list(self.out.glob("steps/fit-*/model.iter50.npz")))
        [self.worker] = children(self.driver.pid)
        [self.marian] = children(self.worker)

    def log(self):
        return (step_folder(self.out, "fit") / "marian.log").read_text()

    def assert_resumes(self):
        assert not (step_folder(self.out, "fit") / "manifest.json").exists()
        assert "updates 125 to 150" in succeed(*self.arguments).stderr
        assert int(re.search(r"Resuming from update (\d+)", self.log())[1]) >= 25
        assert self.log().count("Up. 25 : Sen.") == 1


@pytest.fixture
def run(tmp_path):
    run = Run(tmp_path)
    yield run
    for driver in run.drivers:
        driver.kill()
        driver.wait()
        driver.stderr.close()


STOPS = {
    "ctrl-c": (lambda run: os.killpg(run.driver.pid, signal.SIGINT), "The same command resumes"),
    "sigterm": (lambda run: run.driver.terminate(), "The same command resumes"),
    "driver killed": (lambda run: run.driver.kill(), ""),
    "group killed": (lambda run: os.killpg(run.driver.pid, signal.SIGKILL), ""),
    "worker killed": (lambda run: os.kill(run.worker, signal.SIGKILL), "its process was killed"),
    "marian killed": (lambda run: os.kill(run.marian, signal.SIGKILL), "Marian was killed"),
    "marian stopped": (lambda run: os.kill(run.marian, signal.SIGTERM), "Marian was stopped"),
}


@pytest.mark.parametrize("how", STOPS)
def test_a_stopped_run_fails_leaves_no_trainer_and_resumes(run, how):
    stop, message = STOPS[how]
    run.start_and_reach_a_checkpoint()
    stop(run)
    errors = run.driver.communicate()[1]
    assert run.driver.returncode != 0
    assert message in errors
    assert "Traceback" not in errors
    wait_for(lambda: not is_alive(run.marian) and not is_alive(run.worker))
    assert re.search(r"fit +(stopped|failed)", succeed("recipe", "status", run.out).stdout)
    run.assert_resumes()


def test_no_second_trainer_starts_while_the_first_lives(run):
    run.start_and_reach_a_checkpoint()
    os.kill(run.marian, signal.SIGSTOP)
    keeper = subprocess.Popen(["sleep", "600"], process_group=run.marian)  # or Linux wakes an orphaned group
    try:
        assert re.search(r"fit +running .* words/s", succeed("recipe", "status", run.out).stdout)
        assert "another `recipe run` is at work" in refuse(*run.arguments)
        os.killpg(run.driver.pid, signal.SIGKILL)
        second = run.start()
        next(line for line in second.stderr if "…  fit" in line)
        [worker] = children(second.pid)
        assert is_alive(run.marian)
        assert children(worker) == []
    finally:
        os.kill(run.marian, signal.SIGCONT)
        keeper.kill()
        keeper.wait()
    assert second.wait() == 0
    assert "Resuming from update" in run.log()


def test_a_full_disk_is_named_and_the_run_resumes_when_there_is_room(run):
    run.out.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", run.out]).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        run.start_and_reach_a_checkpoint()
        with pytest.raises(OSError), (run.out / "ballast").open("wb", buffering=0) as ballast:
            while run.driver.poll() is None:
                ballast.write(bytes(1 << 20))
        errors = run.driver.communicate()[1]
        assert run.driver.returncode != 0
        assert errors.count("Error: ") == 1
        assert "the disk is full" in errors
        (run.out / "ballast").unlink()
        run.assert_resumes()
    finally:
        subprocess.run(["umount", "--lazy", run.out], check=True)
