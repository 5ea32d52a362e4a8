"""Time the number fixer on news, through each interface, on a test set and at two large sizes.

python benchmarks/number_fixer.py [LINES]

There is no peer to race: the paper's tool calls online services. The lines are newstest2008-2018, repeated.
"""

import json
import sys
import tempfile
from itertools import chain, cycle, islice
from pathlib import Path

from timing import Timing, measure

from marian_wmt.corpus.text import read_lines, write_lines

COMMAND = Path(sys.executable).with_name("marian-wmt")
NEWS = Path(__file__).resolve().parents[2] / "shared" / "data" / "newstest-cs-en"
PYTHON = """
import sys, marian_wmt
sides = [open(name, encoding="utf-8", newline="\\n").read().split("\\n") for name in sys.argv[1:]]
marian_wmt.fix_numbers(*sides, "cs-en")
"""
RECIPE = "{source: cs, target: en, steps: {repaired: {do: repair, data: train, synthetic: en}}}"


def write_news(folder: Path, lines: int) -> list[Path]:
    folder.mkdir()
    for language in ("cs", "en"):
        news = list(chain.from_iterable(map(read_lines, sorted(NEWS.glob(f"*.{language}.gz")))))
        write_lines(folder / f"train.{language}", islice(cycle(news), lines))
    return [folder / "train.cs", folder / "train.en"]


def show(name: str, lines: int, timing: Timing) -> None:
    print(f"{name:<24}{lines:>10,} lines {timing}  {lines / timing.wall:9,.0f} lines/s", flush=True)


def main(large: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for lines in (3_000, large // 10, large):
            cs, en = write_news(root / str(lines), lines)
            show("numbers fix", lines, measure([COMMAND, "numbers", "fix", cs, en, "--pair=cs-en"]))
            show(
                "numbers audit, en-cs", lines, measure([COMMAND, "numbers", "audit", en, cs, "--pair=en-cs"])
            )
            show("fix_numbers()", lines, measure([sys.executable, "-c", PYTHON, cs, en]))
        (root / "repair.yml").write_text(RECIPE)
        run = measure(
            [COMMAND, "recipe", "run", root / "repair.yml", "--data", cs.parent, "--out", root / "run"]
        )
        show("recipe: read and repair", large, run)
        [manifest] = root.glob("run/steps/repaired-*/manifest.json")
        seconds = json.loads(manifest.read_text())["seconds"]
        print(f"of which the repair step took {seconds:.2f} s: {large / seconds:,.0f} lines/s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
