"""Score systems with a paired bootstrap, beside sacreBLEU's command. The systems are spoilt references.

The `report` step calls the same function, but only on what a run's models wrote.
"""

import json
import sys
from collections.abc import Iterator

from jobs import Bench, Job, Size, script
from texts import grown, spoilt
from timing import MARIAN_WMT

from marian_wmt.corpus.text import write_lines

PYTHON = """
import sys
from marian_wmt.scoring.comparison import compare
reference, *systems = (open(name).read().splitlines() for name in sys.argv[2:])
compare(dict(zip(sys.argv[3:], systems)), [reference], ("en", "cs"), None, sys.argv[1].split(",")).as_json()
"""


def scoring(bench: Bench, name: str, metrics: list[str], systems: int, size: Size) -> Job:
    lines, chosen = [czech for czech, _ in grown(size.count)], ",".join(metrics)
    reference, *outputs = (bench.folder / f"text{number}" for number in range(systems + 1))
    write_lines(reference, lines)
    for seed, path in enumerate(outputs):
        write_lines(path, spoilt(lines, seed))
    theirs = ["chrf", "--chrf-word-order", "2"] if metrics == ["chrf++"] else metrics
    peer = [reference, "-i", *outputs, "-l", "en-cs", "-m", *theirs, "--paired-bs", "-f", "text", "-w", "2"]

    def agree() -> bool:
        ours, table = json.loads(bench.output("command").read_bytes()), bench.output("sacreBLEU").read_text()
        return all(f"{system[metric]:.2f}" in table for system in ours["systems"] for metric in metrics)

    return Job(
        name,
        f"{systems} systems of {size.count:,} lines",
        size,
        command=[
            MARIAN_WMT,
            "evaluate",
            *outputs,
            "--ref",
            reference,
            "--pair=en-cs",
            "-m",
            chosen,
            "--json",
        ],
        python=script(PYTHON, chosen, reference, *outputs),
        peers={"sacreBLEU": [sys.executable, "-m", "sacrebleu", *peer]},
        agree=agree,
    )


def jobs(bench: Bench) -> Iterator[Job]:
    for size in bench.sizes(500, 1000, slow_peer=True):
        yield scoring(bench, "BLEU and chrF", ["bleu", "chrf"], 2 if size.is_small else 10, size)
    for size in bench.sizes(500, 1000, slow_peer=True):
        yield scoring(bench, "chrF++", ["chrf++"], 2, size)
    for size in bench.sizes(100, 1000, slow_peer=True):
        yield scoring(bench, "TER", ["ter"], 2, size)
