"""Fix numbers and units. There is no peer: the paper's tool calls online services."""

from collections.abc import Iterator

from jobs import Bench, Job, script
from texts import grown, write_pairs
from timing import MARIAN_WMT

PYTHON = """
import sys, marian_wmt
marian_wmt.fix_numbers(*(open(name).read().splitlines() for name in sys.argv[1:]), "cs-en")
"""


def jobs(bench: Bench) -> Iterator[Job]:
    for size in bench.sizes(1000, 20_000):
        paths = write_pairs(bench.folder, "train", grown(size.count), suffix="")
        yield Job(
            "Fix numbers",
            f"{size.count:,} pairs",
            size,
            command=[MARIAN_WMT, "numbers", "fix", *paths, "--pair", "cs-en"],
            step=bench.recipe(repaired={"do": "repair", "data": "train", "synthetic": "en"}),
            python=script(PYTHON, *paths),
        )
