"""Draw the next piece at random, with a temperature and within the top k or the top p.

No sorting is needed. A piece is drawn from all, and kept if few enough likelier ones stand before it.
If not, the next draw is from those likelier ones.
"""

from numpy import uint64

from marian_wmt.engine.builtin.kernel.pointers import Pointer, compiled
from marian_wmt.engine.builtin.kernel.rows import exp, greatest
from marian_wmt.engine.builtin.kernel.vectors import first, fold_sum, load, splat, store, where_above
from marian_wmt.engine.builtin.structs import LANES, NEVER

_IMPOSSIBLE = 1e-20
"""What `exp` gives for `NEVER` is less than this."""
_MULTIPLIER, _INCREMENT = uint64(6364136223846793005), uint64(1442695040888963407)
"""Knuth's linear congruential generator."""


@compiled
def sample(work: Pointer, logits: Pointer, may_end: bool) -> int:
    """Return the column of a piece, or -1 if the logits are not numbers."""
    logits[work.id_columns[work.unknown]] = NEVER
    if not may_end:
        logits[work.id_columns[work.end]] = NEVER
    highest, coldness, odds = greatest(logits, work.shortlisted), 1 / work.temperature, work.odds
    if not first(highest) > NEVER / 2:
        return -1
    for start in range(0, work.shortlisted, LANES):
        store(odds + start, exp((load(logits + start) - highest) * coldness))
    floor = _IMPOSSIBLE
    total = mass = _likelier(work, floor)[1]
    while True:
        column = _draw(work, floor, mass)
        if column < 0:
            return column
        floor = odds[column]
        count, mass = _likelier(work, floor)
        if not count or (count < work.top_k and mass < work.top_p * total):
            return column


@compiled
def _likelier(work: Pointer, floor: float) -> tuple[float, float]:
    """Count the pieces whose odds are above `floor`, and add those up."""
    count = mass = splat(0.0)
    for start in range(0, work.shortlisted, LANES):
        odds = load(work.odds + start)
        count, mass = count + where_above(odds, floor, splat(1.0)), mass + where_above(odds, floor, odds)
    return first(fold_sum(count, 7)), first(fold_sum(mass, 7))


@compiled
def _draw(work: Pointer, floor: float, mass: float) -> int:
    """Draw one of the pieces whose odds are above `floor`, and add up to `mass`."""
    work.random = work.random * _MULTIPLIER + _INCREMENT
    rest, block, chosen = mass * (work.random * 2.0**-64), 0, -1
    for start in range(0, work.shortlisted, LANES):
        odds = load(work.odds + start)
        share = first(fold_sum(where_above(odds, floor, odds), 7))
        if share > 0:
            block = start
            if rest < share:
                break
            rest -= share
    for column in range(block, block + LANES):
        if work.odds[column] > floor and (rest >= 0 or chosen < 0):
            chosen, rest = column, rest - work.odds[column]
    return chosen
