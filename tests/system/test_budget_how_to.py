"""A real run with a time budget works as its how-to page says."""

import json
import os
import re

import pytest
from manual import follow
from planned import experiment
from small_runs import step_folder, write_data

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.manifest import Manifest


def test_train_within_a_time_budget(tmp_path):
    corpus, run = write_data(tmp_path / "corpus"), tmp_path / "runs/lunch"
    options = {"recipe": "parallel", "preset": "demo", "data": corpus, "out": run}
    with pytest.raises(UserError) as refusal:
        experiment("minutes=0.01", hardware=Hardware(1), **options)
    minutes = round(1.2 * float(re.search(r"minutes=([\d.]+) or more", str(refusal.value))[1]), 3)
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]

    edits = {"minutes=45": f"minutes={minutes} --preset demo"}
    transcript = follow("train-within-a-time-budget", tmp_path, edits, one_core)

    announced = int(re.search(r"about (\d+) updates", transcript.of("recipe run").stderr)[1])
    made = Manifest.read(step_folder(run, "training")).facts["updates"]
    assert 0.6 * announced < made < min(1.4 * announced, 800)
    assert json.loads((run / "results.json").read_text())["systems"]["final"]["test"]["chrf"] > 0
    assert not experiment(f"minutes={minutes}", hardware=Hardware(32), **options).pending()
