"""Time `marian-wmt rerank` beside sacreBLEU's statistics, and combine the WMT21 submissions.

python benchmarks/rerank.py [--data ../shared/data] [--runs 3] [tune] [wmt21] [lm] [large]

Moses' extractor and kbmira together take a sixth of the time of sacreBLEU's statistics, so twice their speed
is a ratio of 12. sacreBLEU is timed on a fifth of the lists, without its start-up, and its time multiplied.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evaluate import spoilt, submissions
from sacrebleu import corpus_bleu
from timing import Command, measure, race

from marian_wmt.corpus.text import read_lines, write_lines

COMMAND = [sys.executable, "-m", "marian_wmt", "rerank"]
LISTS, LENGTH, SCORES, SHARE = 1000, 400, 12, 5
PYTHON = (
    "import sys, marian_wmt\nlists, source, reference, weights = sys.argv[1:]\n"
    "marian_wmt.tune_reranker([lists], source, [reference], 'en-cs', features=['scores']).save(weights)"
)
PEER = f"""
import itertools, sys, time, sacrebleu
references = open(sys.argv[2]).read().split("\\n")[:{LISTS}:{SHARE}]
texts = [line.split(" ||| ")[1] for line in open(sys.argv[1]) if int(line.split(" ", 1)[0]) % {SHARE} == 0]
start = time.process_time()
bleu = sacrebleu.BLEU(references=[references])
for rank in range({LENGTH}):
    bleu._extract_corpus_statistics(texts[rank::{LENGTH}], None)
print((time.process_time() - start) * {SHARE})
"""


def write_lists(data: Path, folder: Path, copies: int) -> list[Path]:
    """Submissions with some words swapped. The first score knows a little of their quality."""
    reference, *systems = (lines[:LISTS] for lines in submissions(data, "en-cs", 10))
    source = list(read_lines(next((data / "wmt21").glob("*en-cs.src*"))))[:LISTS]
    generator = random.Random(1)
    noise = [f"{generator.gauss(-40, 9):.6g}" for _ in range(100_000)]

    def entries() -> Iterator[str]:
        for number in range(LISTS * copies):
            wanted = set(reference[number % LISTS].split())
            for text in spoilt((systems[n % 10][number % LISTS] for n in range(LENGTH)), number):
                known = generator.gauss(-len(wanted.symmetric_difference(text.split())), 3)
                values = [f"{known:.6g}", *generator.choices(noise, k=SCORES - 1)]
                scores = " ".join(f"F{n}= {value}" for n, value in enumerate(values))
                yield f"{number} ||| {text} ||| {scores} ||| {generator.choice(noise)}"

    paths = [folder / name for name in ("lists", "source", "reference")]
    for path, lines in zip(paths, (entries(), source * copies, reference * copies), strict=True):
        write_lines(path, lines)
    return paths


def tuning(outputs: list[Path], source: Path, reference: Path, pair: str, weights: Path) -> Command:
    return [*COMMAND, "tune", *outputs, "--src", source, "--ref", reference, "--pair", pair, "-o", weights]


def tune(data: Path, folder: Path, runs: int, copies: int = 1) -> None:
    lists, source, reference = write_lists(data, folder, copies)
    default = tuning([lists], source, reference, "en-cs", folder / "default.json")
    given = [*tuning([lists], source, reference, "en-cs", folder / "scores.json"), "--features", "scores"]
    commands = {
        "tune --features scores": given,
        "the same from Python": [sys.executable, "-c", PYTHON, lists, source, reference, folder / "api.json"],
        "apply": [*COMMAND, "apply", lists, "--src", source, "--weights", folder / "scores.json"],
    }
    print(f"{LISTS * copies:,} lists of {LENGTH} hypotheses with {SCORES} scores")
    if copies > 1:
        print(f"  {'tune --features scores':32}{measure(given)}")
        return
    first = measure(given, env={"NUMBA_CACHE_DIR": str(folder / "numba")})
    measure(given)
    peer = float(subprocess.check_output([sys.executable, "-c", PEER, lists, reference]))
    print(f"  {'the statistics by sacreBLEU':32}{peer:18.2f} CPU s")
    timings = {"the first call, which compiles": first, **race(commands, runs)}
    for name, timing in (timings | {"tune with default features": measure(default)}).items():
        print(f"  {name:32}{timing}  {peer / timing.cpu:5.1f}x")


def large(data: Path, folder: Path, runs: int) -> None:
    tune(data, folder, runs, copies=10)


def wmt21(data: Path, folder: Path, runs: int) -> None:
    """Tune on the first 500 lines, and score the rest on reference A."""
    for pair in ("ja-en", "en-cs", "cs-en"):
        parts: dict[str, list[Path]] = {"dev": [], "test": []}
        for kind in ("src", "ref.A", "hyp"):
            for file in sorted((data / "wmt21").glob(f"*.{pair}.{kind}.*")):
                lines = list(read_lines(file))
                for part, kept in (("dev", lines[:500]), ("test", lines[500:])):
                    parts[part].append(folder / f"{part}.{file.stem}")
                    write_lines(parts[part][-1], kept)
        (source, reference, *outputs), weights = parts["dev"], folder / "weights.json"
        tuned = measure(tuning(outputs, source, reference, pair, weights))
        (source, reference, *outputs), chosen = parts["test"], folder / "chosen"
        applied = measure([*COMMAND, "apply", *outputs, "--src", source, "--weights", weights], stdout=chosen)
        wanted = [list(read_lines(reference))]
        ours, *singles = (corpus_bleu(list(read_lines(path)), wanted).score for path in [chosen, *outputs])
        print(
            f"{pair}, {len(outputs)} systems: {ours:.2f} BLEU; the best single system has {max(singles):.2f}"
        )
        print(f"  {'tune':32}{tuned}\n  {'apply':32}{applied}")


def lm(data: Path, folder: Path, runs: int) -> None:
    text = data / "multi30k" / "mono.en.gz"
    print(f"{'The language model of Multi30k':34}", end="")
    print(measure([*COMMAND, "lm", text, "--pair", "cs-en", "-o", folder / "lm.arpa"]))


def main() -> None:
    jobs = {job.__name__: job for job in (tune, wmt21, lm, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["tune", "wmt21", "lm"], help=", ".join(jobs))
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](arguments.data, Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
