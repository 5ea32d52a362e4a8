"""Time `marian-wmt evaluate` and its Python interface beside sacreBLEU's, as whole processes.

python benchmarks/evaluate.py [--data ../shared/data] [--runs 3] [JOB ...]
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from timing import Command, Timing, measure

from marian_wmt.corpus.text import read_lines, write_lines

Texts = list[list[str]]  # the reference, then each system

READ = "import sys\nreference, *systems = (open(name).read().split('\\n')[:-1] for name in sys.argv[1:])\n"
PYTHON = {
    "python": (
        "from marian_wmt.scoring.comparison import compare\n"
        "result = compare({str(n): lines for n, lines in enumerate(systems)}, [reference], ('en', 'cs'))\n"
        "print([round(system['bleu'], 2) for system in result.as_json()['systems']])",
        "from sacrebleu import BLEU, CHRF\nfrom sacrebleu.significance import PairedTest\n"
        "metrics = {'bleu': BLEU(references=[reference]), 'chrf': CHRF(references=[reference])}\n"
        "_, result = PairedTest(list(enumerate(systems)), metrics, None, test_type='bs')()\n"
        "print([round(system.score, 2) for system in result['BLEU']])",
    ),
    "nbest": (
        "from marian_wmt.scoring.bleu import Bleu\n"
        "segments = list(range(len(reference))) * len(systems)\n"
        "rows = Bleu('cs').statistics([line for lines in systems for line in lines], segments, [reference])\n"
        "print(rows.sum(axis=0).astype(int).tolist())",
        "from sacrebleu import BLEU\nimport numpy\nbleu = BLEU(references=[reference])\n"
        "print(sum(numpy.sum(bleu._extract_corpus_statistics(s, None), axis=0) for s in systems).tolist())",
    ),
}


def submissions(data: Path, pair: str, count: int) -> Texts:
    folder = data / "wmt21"
    files = [*folder.glob(f"*.{pair}.ref.A.*"), *sorted(folder.glob(f"*.{pair}.hyp.*"))[:count]]
    return [list(read_lines(file)) for file in files]


def spoilt(lines: Iterable[str], seed: int, separator: str = " ") -> list[str]:
    """Swap some words or characters, to stand in for a system. Repeated lines would hit sacreBLEU's cache."""
    rng, result = random.Random(seed), []
    for line in lines:
        units = line.split(separator) if separator else list(line)
        for _ in range(len(units) // 8 + 1 if units else 0):
            a, b = rng.randrange(len(units)), rng.randrange(len(units))
            units[a], units[b] = units[b], units[a]
        result.append(separator.join(units))
    return result


def texts_for(job: str, data: Path) -> tuple[Texts, str]:
    if job == "large":
        files = sorted((data / "newstest-cs-en").glob("*.cs.gz"))
        reference = [line for file in files for line in read_lines(file)][:10_000]
        return [reference, *(spoilt(reference, seed) for seed in range(10))], "en-cs"
    if job == "japanese":
        reference = list(read_lines(data / "wmt20/newstest2020.en-ja.ja.gz"))
        return [reference, *(spoilt(reference, seed, "") for seed in range(10))], "en-ja"
    if job == "nbest":
        reference, *systems = submissions(data, "en-cs", 10)
        return [reference, *(spoilt(systems[seed % 10], seed) for seed in range(400))], "en-cs"
    pair = "ja-en" if job == "ten-english" else "en-cs"
    return submissions(data, pair, {"one": 1, "ter": 2}.get(job, 10)), pair


def commands(job: str, files: list[Path], pair: str) -> list[Command]:
    if job in PYTHON:
        return [[sys.executable, "-X", "utf8", "-c", READ + script, *files] for script in PYTHON[job]]
    reference, *systems = files
    metrics = ["ter"] if job == "ter" else ["bleu", "chrf"]
    ours = ["marian_wmt", "evaluate", *systems, "--ref", reference, "--pair", pair, "-m", ",".join(metrics)]
    test = ["--paired-bs", "-f", "text"] if len(systems) > 1 else ["--confidence", "-f", "text"]
    theirs = ["sacrebleu", reference, "-i", *systems, "-l", pair, "-m", *metrics, *test, "-w", "2"]
    return [[sys.executable, "-m", *ours, "--json"], [sys.executable, "-m", *theirs]]


def check_agreement(job: str, ours: str, theirs: str) -> None:
    if job in PYTHON:
        agree = ours == theirs
    else:
        result = json.loads(ours)
        agree = all(f"{s[key]:.2f}" in theirs for s in result["systems"] for key in result["signatures"])
    if not agree:
        sys.exit(f"{job}: the scores differ.\n{ours}\n{theirs}")


def run(job: str, data: Path, runs: int, folder: Path) -> None:
    texts, pair = texts_for(job, data)
    files = [folder / f"text{n}" for n in range(len(texts))]
    for file, lines in zip(files, texts, strict=True):
        write_lines(file, lines)
    sides = dict(zip((folder / "ours", folder / "theirs"), commands(job, files, pair), strict=True))
    repeats = 1 if job in ("large", "nbest") else runs
    rounds = [[measure(command, stdout=out) for out, command in sides.items()] for _ in range(repeats)]
    check_agreement(job, *(out.read_text(encoding="utf-8") for out in sides))
    ours, theirs = (median(timings) for timings in zip(*rounds, strict=True))
    print(f"{job}: {len(texts) - 1} x {len(texts[0]):,} lines, {pair}")
    print(f"  marian-wmt {ours}\n  sacreBLEU  {theirs}")
    print(
        f"  {theirs.wall / ours.wall:.1f}x on the clock, {theirs.cpu / ours.cpu:.1f}x in CPU time", flush=True
    )


def median(timings: tuple[Timing, ...]) -> Timing:
    return sorted(timings, key=lambda timing: timing.wall)[len(timings) // 2]


def main() -> None:
    usual = ["one", "ten", "ten-english", "japanese", "ter", "python"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"default: {' '.join(usual)}; also: large nbest (run once)")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--runs", type=int, default=3, help="the median run is reported")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - {*usual, "large", "nbest"}:
        parser.error(f"no such job: {', '.join(unknown)}")
    for job in arguments.jobs or usual:
        with tempfile.TemporaryDirectory() as folder:
            run(job, arguments.data, arguments.runs, Path(folder))


if __name__ == "__main__":
    main()
