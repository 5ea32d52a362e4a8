"""The parts of the demo corpus."""

import zlib
from collections.abc import Iterator
from random import Random

from marian_wmt.demo.grammar import sentence

PARTS = ("train", "dev", "test", "mono")


def sentences(part: str, count: int, seed: int) -> Iterator[dict[str, str]]:
    """Yield `count` different pairs. A hash of its English gives each sentence to one part alone."""
    random = Random(f"{part} {seed}")
    seen: set[str] = set()
    while len(seen) < count:
        czech, english = sentence(random)
        if english not in seen and PARTS[zlib.crc32(english.encode()) % len(PARTS)] == part:
            seen.add(english)
            yield {"cs": czech, "en": english}
