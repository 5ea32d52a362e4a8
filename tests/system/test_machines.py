"""The main recipe on machines that are larger than this one, simulated by what the system reports."""

import json
import subprocess
import sys
from itertools import islice

import pytest
import yaml
from lid_model import lid_model
from small_runs import step_folder

from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.recipe.experiment import Experiment

EIGHT_CORES = "import os; os.sched_getaffinity = lambda pid: range(8); import marian_wmt.__main__"


def training_shares(tmp_path, preset, machine):
    experiment = Experiment("cs-en-tbt", preset=preset, hardware=machine, out=tmp_path)
    shares = {node.name: experiment.share(node) for node in experiment.pending() if node.step.kind == "train"}
    return {name: len(share.gpus) or share.cores for name, share in shares.items()}


@pytest.mark.parametrize(("cores", "first", "final"), [(4, 4, 4), (8, 8, 6), (16, 12, 6), (64, 12, 6)])
def test_the_trainings_fill_the_cores_as_far_as_their_batches_divide(tmp_path, cores, first, final):
    shares = training_shares(tmp_path, "cpu", Hardware(cores))
    assert (shares["baseline"] + shares["reverse"], shares["tbt"]) == (first, final)


@pytest.mark.parametrize("preset", ["medium", "gpu", "wmt"])
@pytest.mark.parametrize("count", [1, 3, 4, 8])
def test_the_trainings_fill_the_gpus(tmp_path, preset, count):
    cards = tuple(Gpu(str(number), "A100", 40_000, 8.0) for number in range(count))
    shares = training_shares(tmp_path, preset, Hardware(32, cards))
    assert (shares["baseline"] + shares["reverse"], shares["tbt"]) == (max(count, 2), count)


@pytest.mark.scenario("the main recipe runs on a laptop with eight cores")
def test_multi30k_goes_from_raw_files_to_its_report_on_eight_cores(tmp_path, shared_data):
    data = tmp_path / "data"
    data.mkdir()
    for file in (shared_data / "multi30k").glob("*.gz"):
        lines = {"train": 4000, "mono": 300}.get(file.name.split(".")[0], 30)
        write_lines(data / file.name, islice(read_lines(file), lines))
    lengths = [f"--set={name}_length=100u" for name in ("baseline", "reverse", "final")]
    brief = [*lengths, "--set=polish.marian.after=10u", "--set=partner_polish.marian.after=10u"]
    small = ["--set=arch=primed-small", "--set=max_vocab_size=1500"]
    command = [
        sys.executable,
        "-c",
        EIGHT_CORES,
        "recipe",
        "run",
        "cs-en-tbt",
        "--data",
        data,
        *brief,
        *small,
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARIAN_WMT_LID_MODEL", str(lid_model()))
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    out = tmp_path / "runs" / "cs-en-tbt"
    assert yaml.safe_load((step_folder(out, "baseline") / "config.yml").read_text())["cpu-threads"] > 2
    assert json.loads((out / "results.json").read_text())["systems"]["final"]["test"]["bleu"] > 3
    assert "Learning curves" in (out / "report.html").read_text()
