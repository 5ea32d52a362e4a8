"""Time `recipe run`: the demo, and the steps before training on a corpus and on one ten times its size.

python benchmarks/recipe.py [demo] [scale]
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

from timing import measure, race

from marian_wmt.corpus.text import read_lines, write_lines

COMMAND = Path(sys.executable).with_name("marian-wmt")
MULTI30K = Path(__file__).resolve().parents[2] / "shared" / "data" / "multi30k"
PREPARATION = """
source: cs
target: en
steps:
  clean: {do: clean, data: train, exclude: [], language_id: off}
  vocab: {do: subwords, data: clean, size: 4k, sample: 30k}
  encode: {do: encode, data: clean, vocab: vocab, max_length: 100}
"""


def resident_mb(pid: int) -> float:
    """The memory of a process and all its descendants. Shared pages count once for each."""
    with suppress(OSError):
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages / 256 + sum(resident_mb(int(child)) for child in children.split())
    return 0


def demo(folder: Path) -> None:
    run = [COMMAND, "recipe", "run", "cs-en-tbt", "--out", folder / "demo"]
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(run, stderr=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            peak = max(peak, resident_mb(driver.pid))
            time.sleep(0.1)
    if driver.returncode:
        sys.exit("The demo failed.")
    print(f"demo: {time.perf_counter() - began:.1f} s, {peak:.0f} MB in all processes together")
    for name, timing in race({"demo again": run, "--help": [COMMAND, "--help"]}, runs=7).items():
        print(f"{name}: {timing}")


def scale(folder: Path) -> None:
    """Multi30k is repeated, with each line numbered so that none is a duplicate."""
    (folder / "prepare.yml").write_text(PREPARATION)
    for size in (150_000, 1_500_000):
        for language in ("cs", "en"):
            lines = islice(cycle(read_lines(MULTI30K / f"train.{language}.gz")), size)
            write_lines(folder / f"train.{language}.gz", (f"{line} {n}" for n, line in enumerate(lines)))
        out = folder / str(size)
        timing = measure([COMMAND, "recipe", "run", folder / "prepare.yml", "--data", folder, "--out", out])
        steps = [json.loads(path.read_text()) for path in sorted(out.glob("steps/*/manifest.json"))]
        print(f"{size:,} pairs: {timing} ", *(f"{step['kind']} {step['seconds']:.1f} s" for step in steps))


if __name__ == "__main__":
    for job in sys.argv[1:] or ["demo", "scale"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"demo": demo, "scale": scale}[job](Path(scratch))
