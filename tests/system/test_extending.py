"""The manual's example of a new kind of step works as printed."""

import re
import subprocess
import sys
from pathlib import Path

from small_runs import step_folder

from marian_wmt.corpus.text import read_lines

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "architecture.md"
WITH_MORE_STEPS = "import marian_wmt.steps as s; s.__path__.append('.'); import marian_wmt.__main__"


def test_one_file_adds_a_kind_of_step(tmp_path):
    (tmp_path / "lower_case.py").write_text(
        re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    )
    (tmp_path / "r.yml").write_text("source: cs\ntarget: en\nsteps: {small: {do: lower_case, data: dev}}")
    subprocess.run(
        [sys.executable, "-c", WITH_MORE_STEPS, "recipe", "run", "r.yml"], cwd=tmp_path, check=True
    )
    before, after = (
        list(read_lines(step_folder(tmp_path / "runs/r", n) / "cs.gz")) for n in ("dev", "small")
    )
    assert after == [line.lower() for line in before] != before
