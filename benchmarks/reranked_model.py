"""Time a reranked model beside its single model, and score both on Multi30k.

MODEL is what `marian-wmt recipe run cs-en-tbt --data ../shared/data/multi30k` leaves. Each time is of a whole
`translate` process, and the median of the runs. The larger input is spliced from the lines of the smaller.
"""

import argparse
import random
import tempfile
from pathlib import Path

from sacrebleu import corpus_bleu
from texts import DATA, spliced
from timing import MARIAN_WMT, Timing, measure, median

from marian_wmt.corpus.text import read_lines, write_lines

WAYS = {"single": ["--no-rerank"], "reranked": []}


def timed(model: Path, source: Path, runs: int) -> dict[str, Timing]:
    """The ways take turns. Each leaves its translation beside `source`."""
    timings: dict[str, list[Timing]] = {way: [] for way in WAYS}
    for _ in range(runs):
        for way in WAYS:
            command = [MARIAN_WMT, "translate", model, source, *WAYS[way]]
            timings[way].append(measure(command, source.with_name(way)))
    return {way: median(timings[way]) for way in WAYS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--set", choices=["dev", "test"], default="test")
    parser.add_argument("--lines", type=int, default=10_000, help="of the larger input; 0 leaves it out")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    sources, references = (
        list(read_lines(DATA / "multi30k" / f"{options.set}.{side}.gz")) for side in ("cs", "en")
    )
    larger = spliced(sources, options.lines, random.Random(1))
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        write_lines(source, sources[:10])
        timed(options.model, source, 1)  # compiles the kernels, and converts the models
        for lines in filter(None, (sources, larger)):
            write_lines(source, lines)
            timings = timed(options.model, source, options.runs)
            for way, timing in timings.items():
                wall, cpu = timing.wall / timings["single"].wall, timing.cpu / timings["single"].cpu
                row = f"{len(lines):6,} lines  {way:8}  {timing}  {wall:4.1f}x the time, {cpu:4.1f}x the CPU"
                if lines is sources:
                    bleu = corpus_bleu(list(read_lines(source.with_name(way))), [references])
                    row += f"  {bleu.score:.2f} BLEU"
                print(row, flush=True)


if __name__ == "__main__":
    main()
