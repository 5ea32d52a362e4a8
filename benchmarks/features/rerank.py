"""Tune on n-best lists with 12 scores, and apply the weights.

The peer is only the first part of any tuning: sacreBLEU's statistics for each hypothesis. Moses's extractor
and kbmira together take a sixth of that time, so twice their speed is a ratio of 12. The steps call the same
functions, but only on what a run's models wrote.
"""

import random
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from jobs import Bench, Job, script
from texts import spoilt, submissions
from timing import MARIAN_WMT

from marian_wmt.corpus.text import write_lines

SCORES = 12
TUNE = """
import sys, marian_wmt
lists, source, reference, weights = sys.argv[1:]
marian_wmt.tune_reranker([lists], source, [reference], "en-cs", features=["scores"]).save(weights)
"""
APPLY = "import sys, marian_wmt; print(*marian_wmt.apply_reranker(sys.argv[1:2], *sys.argv[2:]), sep='\\n')"
PEER = """
import sys, sacrebleu
references = open(sys.argv[2]).read().splitlines()
texts = [line.split(" ||| ")[1] for line in open(sys.argv[1])]
bleu, length = sacrebleu.BLEU(references=[references]), len(texts) // len(references)
for rank in range(length):
    bleu._extract_corpus_statistics(texts[rank::length], None)
"""


def write_lists(folder: Path, lists: int, length: int) -> list[Path]:
    """WMT21 submissions with some words swapped. The first score knows a little of their quality."""
    source, reference, *systems = (list(islice(cycle(lines), lists)) for lines in submissions("en-cs", 10))
    chance = random.Random(1)
    noise = [" ".join(f"F{n}= {chance.gauss(-40, 9):.6g}" for n in range(1, SCORES)) for _ in range(10_000)]

    def entries() -> Iterator[str]:
        for number, line in enumerate(reference):
            wanted = set(line.split())
            for text in spoilt((systems[n % 10][number] for n in range(length)), number):
                known = chance.gauss(-len(wanted.symmetric_difference(text.split())), 3)
                yield f"{number} ||| {text} ||| F0= {known:.6g} {chance.choice(noise)} ||| {known:.6g}"

    paths = [folder / name for name in ("lists", "source", "reference")]
    for path, lines in zip(paths, (entries(), source, reference), strict=True):
        write_lines(path, lines)
    return paths


def jobs(bench: Bench) -> Iterator[Job]:
    weights = bench.folder / "weights.json"
    for size in bench.sizes(100, 400):
        count, length = max(size.count, 20), 20 if size.is_small else 100
        lists, source, reference = write_lists(bench.folder, count, length)
        text, given = f"{count:,} lists of {length}", [lists, "--src", source]
        tune = ["--ref", reference, "--pair", "en-cs", "--features", "scores", "-o", weights]
        yield Job(
            "Tune the reranker",
            text,
            size,
            command=[MARIAN_WMT, "rerank", "tune", *given, *tune],
            python=script(TUNE, lists, source, reference, weights),
            peers={"sacreBLEU's statistics": script(PEER, lists, reference)},
        )
        command = [MARIAN_WMT, "rerank", "apply", *given, "--weights", weights]
        yield Job("Apply the reranker", text, size, command, python=script(APPLY, lists, source, weights))
