"""Work through many rows in blocks, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def in_blocks(work: Callable[[slice], Result], rows: int, size: int, cores: int) -> list[Result]:
    """The results in order. Blocks are the same on any number of cores, so the results are too."""
    blocks = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    with ThreadPoolExecutor(cores) as threads:
        return list(threads.map(work, blocks))
