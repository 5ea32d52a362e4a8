"""Seeded samples and shuffles of streams that need not fit in memory."""

import heapq
import random
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

Row = TypeVar("Row")

SHUFFLE_BYTES = 256 << 20
_KEY_DIGITS = 12


def sample(rows: Iterable[Row], total: int, size: int, seed: int) -> Iterator[Row]:
    """Yield `size` of the `total` rows, in order. With one seed, a smaller sample lies inside a larger."""
    chance = random.Random(seed).random
    for passed, row in enumerate(rows):
        if chance() * (total - passed) < size:
            size -= 1
            yield row


def shuffled(
    lines: Iterable[bytes], seed: int, scratch: Path, memory: int = SHUFFLE_BYTES
) -> Iterator[bytes]:
    """Yield `lines` in random order, by sorting on random keys. Past `memory` bytes, runs go to `scratch`."""
    bits = random.Random(seed).getrandbits
    with ExitStack() as files:
        runs: list[Iterable[bytes]] = []
        run: list[bytes] = []
        held = 0
        for line in lines:
            run.append(b"%0*x%b\n" % (_KEY_DIGITS, bits(4 * _KEY_DIGITS), line))
            held += len(line)
            if held > memory:
                file = files.enter_context(tempfile.TemporaryFile(dir=scratch))
                file.writelines(sorted(run))
                file.seek(0)
                runs.append(file)
                run, held = [], 0
        for keyed in heapq.merge(*runs, sorted(run)):
            yield keyed[_KEY_DIGITS:-1]
