"""Find pairs hidden among ten times as many spliced lines, learning included. There is no peer."""

from collections.abc import Iterator

from jobs import Bench, Job, script
from texts import hidden, news, untuned, write_pairs
from timing import MARIAN_WMT

PYTHON = "import marian_wmt, sys; marian_wmt.mine(*sys.argv[1:3], pair='cs-en', parallel=sys.argv[3:])"


def jobs(bench: Bench) -> Iterator[Job]:
    for size in bench.sizes(200, 2000):
        parallel, true = max(1000, size.count // 2), size.count // 11
        *sides, _ = hidden(untuned()[:true], untuned()[true:], size.count)
        mono = write_pairs(bench.folder, "mono", zip(*sides, strict=True))
        train = write_pairs(bench.folder, "train", news(*range(2008, 2019))[:parallel])
        yield Job(
            "Mine",
            f"{size.count:,} lines a side, {parallel:,} pairs",
            size,
            command=[MARIAN_WMT, "mine", *mono, "--pair", "cs-en", "--parallel", *train],
            step=bench.recipe(
                mine={"do": "mine", "parallel": "train", "source": "mono.cs", "target": "mono.en"}
            ),
            python=script(PYTHON, *mono, *train),
        )
