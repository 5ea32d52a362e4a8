"""Plan the smallest recipe, and the largest with ten times its shards. There is no peer."""

from collections.abc import Iterator

from jobs import Bench, Job, script
from timing import MARIAN_WMT

PYTHON = """
import sys
from pathlib import Path
from marian_wmt.recipe.experiment import Experiment
Experiment(sys.argv[1], preset=sys.argv[2], out=Path(sys.argv[3]), settings=sys.argv[4:]).pending()
"""


def jobs(bench: Bench) -> Iterator[Job]:
    for size in bench.sizes(2, 50):
        recipe, preset = ("cs-en-tbt", "demo") if size.is_small else ("en-pl-nict", "wmt")
        shards = f"shards={size.count}"
        yield Job(
            "Plan",
            f"`{recipe}`, `{preset}`, {size.count:,} shards",
            size,
            command=[
                MARIAN_WMT,
                "recipe",
                "plan",
                recipe,
                "--preset",
                preset,
                "--out",
                bench.out,
                "--set",
                shards,
            ],
            python=script(PYTHON, recipe, preset, bench.out, shards),
        )
