"""The manual's examples of a new kind of step and a new reranker feature work as printed."""

import re
import subprocess
import sys
from pathlib import Path

from small_runs import step_folder

from marian_wmt import apply_reranker, tune_reranker
from marian_wmt.corpus.text import read_lines
from marian_wmt.rerank import features, groups

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "architecture.md"
STEP, FEATURE = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
WITH_MORE_STEPS = "import marian_wmt.steps as s; s.__path__.append('.'); import marian_wmt.__main__"


def test_one_file_adds_a_kind_of_step(tmp_path):
    (tmp_path / "lower_case.py").write_text(STEP)
    (tmp_path / "r.yml").write_text("source: cs\ntarget: en\nsteps: {small: {do: lower_case, data: dev}}")
    subprocess.run(
        [sys.executable, "-c", WITH_MORE_STEPS, "recipe", "run", "r.yml"], cwd=tmp_path, check=True
    )
    before, after = (
        list(read_lines(step_folder(tmp_path / "runs/r", n) / "cs.gz")) for n in ("dev", "small")
    )
    assert after == [line.lower() for line in before] != before


def test_a_method_and_a_name_add_a_reranker_feature(monkeypatch):
    names = dict(vars(features))
    exec(FEATURE, names)
    monkeypatch.setattr(features.Features, "_question", names["_question"], raising=False)
    monkeypatch.setitem(groups.GROUPS, "question", "")
    right = [f"It is number {n}{'?' if n % 2 else '.'}" for n in range(100)]
    outputs = [[line[:-1] + mark for line in right] for mark in ".?"]
    weights = tune_reranker(outputs, right, [right], "cs-en", features=["question"])
    assert weights.weights["question:kept"] > 0
    assert list(apply_reranker(outputs, right, weights)) == right
