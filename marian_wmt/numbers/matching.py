"""Pair the quantities of a source with those of its translation, and say how each pair differs."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import product, repeat
from math import copysign, inf
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from marian_wmt.numbers.numerals import denoised, digits_of, rounded, significand
from marian_wmt.numbers.options import FixerOptions
from marian_wmt.numbers.quantities import Quantity
from marian_wmt.numbers.rules import MONEY, TEMPERATURE, WEIGHT, Unit

if TYPE_CHECKING:
    from marian_wmt.alignment.lexicon import WordIds
    from marian_wmt.core.arrays import Ids

_RATE_DRIFT = 2
"""How far an exchange rate may be from the rough one in units.toml."""
_ROUGH = 2.5
"""How many tolerances a round number may be off, and only be flagged."""


class MatchKind(IntEnum):
    """How two quantities relate, from the strongest sign that they belong together to the weakest."""

    SAME = 0
    SIGN = 1
    SEPARATOR = 2
    CONVERTED = 3
    UNIT = 4
    INVENTED = 5
    IMPLIED = 6
    """The same number, with a unit on one side only, or under another reading."""
    ROUNDED = 7
    SCALE = 8
    EXCHANGED = 9
    """Another currency, at a rate that could be right."""
    ROUGH = 10
    """Outside the tolerance, but no more than a round number explains."""
    DIGITS = 11
    CONVERSION = 12

    @property
    def right(self) -> bool:
        """Whether the translation's quantity is acceptable as it is."""
        return self in _RIGHT


_RIGHT = {MatchKind.SAME, MatchKind.CONVERTED, MatchKind.IMPLIED, MatchKind.ROUNDED, MatchKind.EXCHANGED}


class QuantityJudge:
    """Compares one quantity of a source, `s`, with one of its translation, `t`."""

    def __init__(self, options: FixerOptions) -> None:
        self._options = options

    def __call__(self, s: Quantity, t: Quantity) -> MatchKind | None:
        """Say how the two relate, or return None if they have nothing to do with each other."""
        agree = bool(s.units) and not set(s.meant).isdisjoint(t.units)
        clash = bool(s.units and t.units) and not agree
        if s.value == t.value:
            return self._swapped(s, t) if clash else self._same_number(s, t, agree)
        countable = not s.label and not t.label
        if countable and t.numeral and t.numeral.foreign and denoised(t.numeral.foreign * t.scale) == s.value:
            return self._swapped(s, t) if clash else MatchKind.SEPARATOR
        if not clash and (s.value in t.readings or t.value in s.readings):
            return MatchKind.IMPLIED
        if not countable:
            return None if set(s.readings).isdisjoint(t.readings) else MatchKind.IMPLIED
        if s.units and t.units and (self._converts(s, t) or self._as_asked(s, t)):
            return MatchKind.CONVERTED
        return self._other_unit(s, t) if clash else self._other_number(s, t, agree)

    def _same_number(self, s: Quantity, t: Quantity, agree: bool) -> MatchKind:
        if s.negative and s.start < s.number_start and not t.negative and agree and s.is_a(TEMPERATURE):
            return MatchKind.SAME if t.rules.cued("frost", t.line) else MatchKind.SIGN
        if t.numeral and not t.numeral.proper and not s.label and not t.label:
            return MatchKind.SEPARATOR
        if agree and t.negative and not s.negative:  # a negative source is a better counterpart
            return MatchKind.IMPLIED
        if agree or not (s.units or t.units):
            return MatchKind.SAME
        home = s.rules.home
        if home and t.prefixed and home not in t.units and s.value >= 1e6:
            return MatchKind.INVENTED
        return MatchKind.IMPLIED

    def _swapped(self, s: Quantity, t: Quantity) -> MatchKind:
        """Judge the same number with another unit. Across dimensions it is shorthand: km for km/h."""
        if conversion_error(s, t) <= self._options.tolerance or self._as_asked(s, t):
            return MatchKind.CONVERTED
        ours, theirs = _dimensions(s.meant), _dimensions(t.units)
        pounds = _dimensions(s.units) == {MONEY, WEIGHT} == ours | theirs
        return MatchKind.UNIT if ours & theirs or pounds else MatchKind.IMPLIED

    def _other_number(self, s: Quantity, t: Quantity, agree: bool) -> MatchKind | None:
        low, high = sorted((s.value, t.value))
        both_scaled = s.scale > 1 and t.scale > 1
        scale_lost = s.scale >= 1000 and s.numeral and t.numeral and s.numeral.value == t.value
        if not low or (low < 100 and not (agree or both_scaled or scale_lost)):
            return None  # small bare numbers are alike by chance
        ours, theirs = significand(s.value), significand(t.value)
        off, tolerance = (high - low) / s.value, self._options.tolerance
        if off <= tolerance and (_rounds_to(s.value, t.value) or _rounds_to(t.value, s.value)):
            return MatchKind.ROUNDED
        if ours == theirs or (len(_written(s)) > 3 and _written(s) == _written(t)):
            return MatchKind.SCALE
        if (off <= _ROUGH * tolerance and _rounds_to(s.value, t.value)) or (agree and self._rough(s, t)):
            return MatchKind.ROUGH
        return MatchKind.DIGITS if agree or is_slip(f"{s.value:.15g}", f"{t.value:.15g}") else None

    def _other_unit(self, s: Quantity, t: Quantity) -> MatchKind | None:
        shared = _dimensions(s.meant) & _dimensions(t.units)
        given = s.twin and not set(s.twin.meant).isdisjoint(t.units)  # so there was nothing to exchange
        if MONEY in shared and not given and _exchanged(s, t):
            return MatchKind.EXCHANGED
        if shared == {MONEY} and significand(s.value) == significand(t.value):
            return MatchKind.SCALE
        if not shared:
            return None
        return MatchKind.ROUGH if self._rough(s, t) else MatchKind.CONVERSION

    def _converts(self, s: Quantity, t: Quantity) -> bool:
        """Tell whether `t` converts `s` within the tolerance. A temperature may always be a degree off."""
        tolerance = self._options.tolerance
        near = tolerance and s.is_a(TEMPERATURE) and any(abs(v - t.signed) <= 1 for v in conversions(s, t))
        return bool(near) or conversion_error(s, t) <= tolerance

    def _rough(self, s: Quantity, t: Quantity) -> bool:
        """Whether round numbers explain a conversion, as in `a mile` for 2 km or `1,000 feet` for 330 m."""
        ours, theirs = len(significand(s.value)), len(significand(t.value))
        tolerance = self._options.tolerance
        if tolerance and ours <= theirs and any(rounded(v, theirs) == t.signed for v in conversions(s, t)):
            return True
        is_round = ours == 1 or (theirs == 1 and t.value >= 1000)
        in_words = ours == 1 and not (s.numeral or t.numeral or s.parts)
        return is_round and conversion_error(s, t) <= (2 if in_words else 1) * _ROUGH * tolerance

    def _as_asked(self, s: Quantity, t: Quantity) -> bool:
        asked = (self._options.converted(s, change=change) for change in (False, True))
        return any(abs(value) == t.value and unit in t.units for value, unit in filter(None, asked))


def conversions(s: Quantity, t: Quantity) -> Iterator[float]:
    """Yield the source's value in each other unit that the translation's may be."""
    for ours, theirs in product(s.units, t.units):
        for change in (False, True) if ours.dimension == TEMPERATURE else (False,):
            value = None if ours is theirs else ours.in_units_of(theirs, s.signed, change=change)
            if value is not None:
                yield value


def _exchanged(s: Quantity, t: Quantity) -> bool:
    ours, theirs = (next(u.size for u in units if u.dimension == MONEY) for units in (s.meant, t.units))
    worth = s.value * ours
    return not (ours and theirs) or worth / _RATE_DRIFT <= t.value * theirs <= worth * _RATE_DRIFT


def conversion_error(s: Quantity, t: Quantity) -> float:
    """Return the relative error of the nearest conversion."""
    written = t.signed if s.is_a(TEMPERATURE) else copysign(t.value, s.signed)
    return min((round(abs(v - written) / (abs(v) or 1), 9) for v in conversions(s, t)), default=inf)


def _dimensions(units: tuple[Unit, ...]) -> set[str]:
    return {unit.dimension for unit in units}


def _rounds_to(fine: float, coarse: float) -> bool:
    """Whether `coarse` is `fine` rounded, or cut off as in `more than 1,400`."""
    digits = significand(coarse)
    cut = significand(fine).startswith(digits) and coarse <= fine < 2 * coarse
    return cut or rounded(fine, len(digits)) == coarse


def _written(quantity: Quantity) -> str:
    return digits_of(quantity.line[quantity.number_start : quantity.number_end])


def is_slip(a: str, b: str) -> bool:
    """Tell whether one digit was changed, added or lost, or some digits changed places."""
    if len(a) == len(b):
        return sorted(a) == sorted(b) or sum(x != y for x, y in zip(a, b, strict=True)) == 1
    short, long = sorted((a, b), key=len)
    return any(long[:at] + long[at + 1 :] == short for at in range(len(long)))


class QuantityMatch(NamedTuple):
    """A quantity of the source, its counterpart in the translation, and how they relate."""

    source: Quantity
    target: Quantity
    kind: MatchKind


def candidates(
    sources: Sequence[Quantity], targets: Sequence[Quantity], judge: QuantityJudge
) -> list[QuantityMatch]:
    """List every pair that could belong together, in the order of the source."""
    if len(sources) == len(targets):  # usually all are kept, and in order
        in_order = list(map(QuantityMatch, sources, targets, repeat(MatchKind.SAME)))
        if all(judge(s, t) is kind for s, t, kind in in_order):
            return in_order
    return [QuantityMatch(s, t, kind) for s in sources for t in targets if (kind := judge(s, t)) is not None]


class AlignmentAffinity:
    """Scores how well the words around two quantities translate each other, by word alignment tables."""

    def __init__(self, path: Path, pair: tuple[str, str]) -> None:
        from marian_wmt.alignment.lexicon import Lexicon  # it loads NumPy

        self._lexicon = Lexicon.load(path).towards(*pair)

    def __call__(self, source: Quantity, target: Quantity) -> float:
        """Sum, over the target's neighbours, the best link to one of the source's."""
        ours, theirs = _neighbours(source, self._lexicon.source), _neighbours(target, self._lexicon.target)
        forward, backward = self._lexicon.table.probabilities(ours[:, None], theirs[None, :])
        return float((forward * backward).max(axis=0, initial=0).sum())


def _neighbours(q: Quantity, known: "WordIds") -> "Ids":
    """Return the ids of the three words on either side of a quantity."""
    sides = (q.line[max(0, q.start - 80) : q.start], q.line[q.end : q.end + 80])
    before, after = ([word for word in known.split(text) if word[0].isalpha()] for text in sides)
    return known.ids(before[-3:] + after[:3])


def choose(possible: list[QuantityMatch], affinity: AlignmentAffinity | None = None) -> list[QuantityMatch]:
    """Pick the best matches, using each quantity at most once.

    `10 km, 16 km` may have become `10 miles, 16 miles` or `6 miles, 10 miles`. So swapped units are
    tried both after and before conversions, and the reading with fewer and milder faults wins.
    """
    chosen = _greedy(sorted(possible, key=lambda match: match.kind))
    if all(match.kind.right for match in chosen):
        return chosen
    if affinity and len(possible) > len(chosen):
        possible = sorted(possible, key=lambda match: -affinity(match.source, match.target))
    orders = (lambda m: m.kind, lambda m: MatchKind.SEPARATOR if m.kind is MatchKind.UNIT else m.kind)
    return min((_greedy(sorted(possible, key=order)) for order in orders), key=_cost)


def _greedy(ranked: list[QuantityMatch]) -> list[QuantityMatch]:
    used: set[Quantity] = set()
    chosen = []
    for match in ranked:
        if match.source not in used and match.target not in used:
            used.update((match.source, match.target))
            chosen.append(match)
    return chosen


def _cost(chosen: list[QuantityMatch]) -> int:
    """Rate a set of matches, lower being better: each one helps, and a right one helps most."""
    right = sum(match.kind.right for match in chosen)
    mild = sum(not match.kind.right and match.kind < MatchKind.SCALE for match in chosen)
    return -(len(chosen) + 3 * right + 2 * mild)
