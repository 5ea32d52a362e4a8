"""Score two systems with COMET, beside Marian's evaluator alone in sorted batches of 16.

The model is the tests' random one, with 2 layers of 128 dimensions. The peer computes no significance.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from jobs import CORES, Bench, Job
from texts import grown, spoilt
from timing import MARIAN_WMT

from marian_wmt.corpus.text import write_lines

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from tiny_comet import MAX_LENGTH, tiny_comet


def jobs(bench: Bench) -> Iterator[Job]:
    folder = bench.folder
    model = tiny_comet(folder / "comet", width=128, depth=2)
    for size in bench.sizes(100, 100):
        czech, english = zip(*grown(size.count), strict=True)
        systems = {f"system{seed}": spoilt(czech, seed) for seed in range(2)}
        rows = ("\t".join(row) for lines in systems.values() for row in zip(english, lines, strict=True))
        texts = {"source": english, "rows.tsv": rows, **systems}
        for name, lines in texts.items():
            write_lines(folder / name, lines)
        ours = [*(folder / name for name in systems), "--src", folder / "source", "--pair=en-cs"]
        peer = [
            *("--model", model / "model.npz", "--vocabs", *[model / "vocab.spm"] * 2),
            *("--train-sets", folder / "rows.tsv", "--like", "comet-qe"),
            *("--max-length", MAX_LENGTH, "--max-length-crop", "--mini-batch", 16, "--maxi-batch", 256),
            *("--cpu-threads", CORES, "--workspace", 128),
        ]
        yield Job(
            "COMET",
            f"2 systems of {size.count:,} lines",
            size,
            command=[MARIAN_WMT, "evaluate", *ours, "-m", "comet", "--comet-model", model],
            peers={"Marian": [Path(sys.executable).with_name("pymarian"), "evaluate", *map(str, peer)]},
        )
