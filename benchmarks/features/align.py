"""Learn word translation tables in both directions, beside sil-thot's fast_align."""

from collections.abc import Iterator
from importlib.util import find_spec

from jobs import Bench, Job, script
from texts import grown, write_pairs
from timing import MARIAN_WMT

PYTHON = """
import sys
from pathlib import Path
from marian_wmt.alignment.lexicon import Lexicon
source, target, out = map(Path, sys.argv[1:])
Lexicon.from_files(source, target, ("cs", "en"), 1_000_000, 1).save(out)
"""
PEER = """
import sys
from thot.alignment import FastAlignModel
for paths in (sys.argv[1:], sys.argv[:0:-1]):
    model = FastAlignModel()
    for lines in zip(*map(open, paths)):
        model.add_sentence_pair(*(line.lower().split() for line in lines))
    model.start_training()
    for _ in range(5):
        model.train()
    model.end_training()
"""


def jobs(bench: Bench) -> Iterator[Job]:
    out = bench.folder / "lexicon.npz"
    for size in bench.sizes(1000, 7500, slow_peer=True):
        paths = write_pairs(bench.folder, "train", grown(size.count), suffix="")
        yield Job(
            "Align",
            f"{size.count:,} pairs",
            size,
            command=[MARIAN_WMT, "rerank", "lexicon", *paths, "--pair", "cs-en", "-o", out],
            step=bench.recipe(align={"do": "align", "data": "train"}),
            python=script(PYTHON, *paths, out),
            peers={"fast_align": script(PEER, *paths)} if find_spec("thot") else {},
        )
