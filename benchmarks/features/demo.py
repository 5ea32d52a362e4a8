"""Run the README's demo."""

from collections.abc import Iterator

from jobs import Bench, Job, Size
from timing import MARIAN_WMT


def jobs(bench: Bench) -> Iterator[Job]:
    command = [MARIAN_WMT, "recipe", "run", "cs-en-tbt", "--out", bench.out]
    yield Job("The demo", "`cs-en-tbt`", Size(1, is_small=False, with_peer=False), command)
