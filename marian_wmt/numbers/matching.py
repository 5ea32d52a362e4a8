"""Pair a source's quantities with a translation's: by value and dimension, then alignment, then order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.verdicts import Judge, Verdict

Affinity = Callable[[Quantity, Quantity], float]
"""How well the words around two quantities translate each other."""


class Match(NamedTuple):
    source: Quantity
    target: Quantity
    verdict: Verdict


def candidates(sources: Sequence[Quantity], targets: Sequence[Quantity], judge: Judge) -> list[Match]:
    """Every pair that could belong together, in the order of the source."""
    if len(sources) == len(targets) and all(
        judge(*pair) is Verdict.SAME for pair in zip(sources, targets, strict=True)
    ):
        return [Match(s, t, Verdict.SAME) for s, t in zip(sources, targets, strict=True)]  # the usual case
    return [Match(s, t, verdict) for s in sources for t in targets if (verdict := judge(s, t)) is not None]


def choose(possible: list[Match], affinity: Affinity | None = None) -> list[Match]:
    """Use each quantity once at most.

    `10 km, 16 km` may have become `10 miles, 16 miles` or `6 miles, 10 miles`. So swapped units are tried
    both after and before conversions, and the reading with fewer and milder faults wins.
    """
    chosen = _greedy(sorted(possible, key=lambda match: match.verdict))
    if all(match.verdict.right for match in chosen):
        return chosen
    if affinity and len(possible) > len(chosen):
        possible = sorted(possible, key=lambda match: -affinity(match.source, match.target))
    orders = (lambda m: m.verdict, lambda m: Verdict.SEPARATOR if m.verdict is Verdict.UNIT else m.verdict)
    return min((_greedy(sorted(possible, key=order)) for order in orders), key=_cost)


def _greedy(ranked: list[Match]) -> list[Match]:
    used: set[Quantity] = set()
    chosen = []
    for match in ranked:
        if match.source not in used and match.target not in used:
            used.update((match.source, match.target))
            chosen.append(match)
    return chosen


def _cost(chosen: list[Match]) -> int:
    return sum(-4 if m.verdict.right else -3 if m.verdict < Verdict.SCALE else -1 for m in chosen)
