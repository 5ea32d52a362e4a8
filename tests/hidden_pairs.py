"""Comparable text for mining."""

import random

from marian_wmt.demo.corpus import sentences


def toy(part, count, language="cs"):
    return [(pair[language], pair["en"]) for pair in sentences(part, count, 1, language)]


def hide(pairs, true):
    """Two sorted sides that share `true` of the pairs and none of the others, and those pairs."""
    pairs = random.Random(1).sample(pairs, len(pairs))
    hidden, rest = pairs[:true], pairs[true:]
    return *(sorted(pair[side] for pair in hidden + rest[side::2]) for side in (0, 1)), set(hidden)


def f1(found, true):
    return 2 * len(true.intersection(found)) / (len(found) + len(true))
