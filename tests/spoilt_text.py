"""Lines of random words, and "translations" of them in which a known share of the words is wrong."""

import random


def text(seed, count=200):
    generator = random.Random(seed)
    return [" ".join(f"w{generator.randrange(500)}x" for _ in range(12)) for _ in range(count)]


def spoilt(lines, share, seed):
    """The lines with `share` of their words replaced. Only the wrong words have a `z`."""
    generator = random.Random(seed)
    return [
        " ".join(f"z{generator.randrange(9999)}x" if generator.random() < share else w for w in line.split())
        for line in lines
    ]
