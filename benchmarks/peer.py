"""BLEU against CPU minutes on Multi30k, for JoeyNMT and for `recipe run parallel`, each on one core.

JoeyNMT's minutes are those of its updates alone. Ours are of whole runs, from the raw files to the report.
"""

import argparse
import json
import os
from collections.abc import Sequence
from pathlib import Path

from texts import DATA
from timing import MARIAN_WMT, measure

from marian_wmt.corpus.text import read_lines
from marian_wmt.scoring.comparison import compare

HERE = Path(__file__).resolve().parent
CORPUS = DATA / "multi30k"
JOEYNMT_SECONDS = [150, 300, 600, 900, 1200]
LENGTHS = ["300u", "2e"]
# PyTorch gets one thread, and glibc keeps its large tensors' memory instead of mapping it for each batch.
JOEYNMT_ENVIRONMENT = [
    "OMP_NUM_THREADS=1",
    "MKL_NUM_THREADS=1",
    f"MALLOC_MMAP_THRESHOLD_={2**30}",
    f"MALLOC_TRIM_THRESHOLD_={2**30}",
]


def print_row(system: str, seconds: float, dev: float, test: float | None) -> None:
    scores = " | ".join("" if bleu is None else f"{bleu:.2f}" for bleu in (dev, test))
    print(f"| {system} | {seconds / 60:.1f} | {scores} |", flush=True)


def run_joeynmt(folder: Path, python: Path) -> None:
    folder.mkdir(parents=True)
    for name in (f"{part}.{side}" for part in ("train", "dev", "test") for side in ("cs", "en")):
        (folder / name).write_text("\n".join(read_lines(CORPUS / f"{name}.gz")) + "\n", "utf-8")
    script = [HERE / "peer_joeynmt.py", HERE / "peer_joeynmt.yml", *map(str, JOEYNMT_SECONDS)]
    measure(["env", "-C", folder, *JOEYNMT_ENVIRONMENT, python.absolute(), *script])


def score_joeynmt(folder: Path) -> None:
    def bleu(part: str, seconds: int) -> float:
        output, reference = (list(read_lines(folder / f"{part}.{end}")) for end in (seconds, "en"))
        [system] = compare({"joeynmt": output}, [reference], ("cs", "en")).as_json()["systems"]
        return system["bleu"]

    for seconds in JOEYNMT_SECONDS:
        test = bleu("test", seconds) if seconds == JOEYNMT_SECONDS[-1] else None
        print_row("JoeyNMT", seconds, bleu("dev", seconds), test)


def run_parallel(folder: Path, lengths: Sequence[str]) -> None:
    for length in lengths:
        out = folder / length
        out.mkdir(parents=True)  # a folder that is already there would lend its finished steps
        options = ["--data", CORPUS, "--preset", "cpu", "--out", out]
        command = [MARIAN_WMT, "recipe", "run", "parallel", *options, f"--set=length={length}"]
        spent = measure(["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]).cpu
        scores = json.loads((out / "results.json").read_text())["systems"]["final"]
        print_row(f"`parallel`, `length={length}`", spent, scores["dev"]["bleu"], scores["test"]["bleu"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the runs")
    parser.add_argument(
        "--joeynmt", type=Path, help="the Python that has JoeyNMT; without it, only ours runs"
    )
    parser.add_argument("--lengths", nargs="*", default=LENGTHS, help="the lengths of our trainings")
    options = parser.parse_args()
    print("| System | CPU minutes | Dev BLEU | Test BLEU |\n|---|---|---|---|", flush=True)
    if options.joeynmt:
        run_joeynmt(options.folder / "joeynmt", options.joeynmt)
        score_joeynmt(options.folder / "joeynmt")
    run_parallel(options.folder / "parallel", options.lengths)


if __name__ == "__main__":
    main()
