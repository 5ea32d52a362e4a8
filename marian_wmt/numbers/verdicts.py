"""Judge one quantity of a translation against one of its source."""

from collections.abc import Iterator
from enum import IntEnum
from math import copysign, inf

from marian_wmt.numbers.language import Language
from marian_wmt.numbers.numerals import digits_of, rounded, significand, tidy
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.units import MONEY, TEMPERATURE, WEIGHT, Unit

_RATE_DRIFT = 2
"""How far an exchange rate may be from the rough one in units.toml."""
_ROUGH = 2.5
"""How many tolerances a round number may be off, and only be flagged."""


class Verdict(IntEnum):
    """From the strongest sign that two quantities belong together to the weakest."""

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
        return self in _RIGHT


_RIGHT = {Verdict.SAME, Verdict.CONVERTED, Verdict.IMPLIED, Verdict.ROUNDED, Verdict.EXCHANGED}


class Judge:
    def __init__(self, source: Language, target: Language, options: Options) -> None:
        self._source, self._target, self._options = source, target, options

    def __call__(self, s: Quantity, t: Quantity) -> Verdict | None:
        """None if the two have nothing to do with each other."""
        agree = bool(s.units) and not set(s.meant).isdisjoint(t.units)
        clash = bool(s.units and t.units) and not agree
        if s.value == t.value:
            return self._swapped(s, t) if clash else self._same_number(s, t, agree)
        countable = not s.label and not t.label
        if countable and t.numeral and t.numeral.foreign and tidy(t.numeral.foreign * t.scale) == s.value:
            return self._swapped(s, t) if clash else Verdict.SEPARATOR
        if not clash and (s.value in t.readings or t.value in s.readings):
            return Verdict.IMPLIED
        if not countable:
            return None if set(s.readings).isdisjoint(t.readings) else Verdict.IMPLIED
        if s.units and t.units and (self._converts(s, t) or self._as_asked(s, t)):
            return Verdict.CONVERTED
        return self._other_unit(s, t) if clash else self._other_number(s, t, agree)

    def _same_number(self, s: Quantity, t: Quantity, agree: bool) -> Verdict:
        if s.negative and s.start < s.number_start and not t.negative and agree and s.is_a(TEMPERATURE):
            return Verdict.SAME if self._target.cued("frost", t.line) else Verdict.SIGN
        if t.numeral and not t.numeral.proper and not s.label and not t.label:
            return Verdict.SEPARATOR
        if agree or not (s.units or t.units):
            return Verdict.SAME
        home = self._source.home
        if home and t.prefixed and home not in t.units and s.value >= 1e6:
            return Verdict.INVENTED
        return Verdict.IMPLIED

    def _swapped(self, s: Quantity, t: Quantity) -> Verdict:
        """The same number with another unit. Across dimensions that is shorthand, as km are for km/h."""
        if _off(s, t) <= self._options.tolerance or self._as_asked(s, t):
            return Verdict.CONVERTED
        ours, theirs = _dimensions(s.meant), _dimensions(t.units)
        pounds = _dimensions(s.units) == {MONEY, WEIGHT} == ours | theirs
        return Verdict.UNIT if ours & theirs or pounds else Verdict.IMPLIED

    def _other_number(self, s: Quantity, t: Quantity, agree: bool) -> Verdict | None:
        low, high = sorted((s.value, t.value))
        if not low or (not agree and low < 100 and not (s.scale > 1 and t.scale > 1)):
            return None
        ours, theirs = significand(s.value), significand(t.value)
        off, tolerance = (high - low) / s.value, self._options.tolerance
        if off <= tolerance and (_rounds_to(s.value, t.value) or _rounds_to(t.value, s.value)):
            return Verdict.ROUNDED
        if ours == theirs or (len(_written(s)) > 3 and _written(s) == _written(t)):
            return Verdict.SCALE
        if (off <= _ROUGH * tolerance and _rounds_to(s.value, t.value)) or (agree and self._rough(s, t)):
            return Verdict.ROUGH
        return Verdict.DIGITS if agree or _slip(f"{s.value:.15g}", f"{t.value:.15g}") else None

    def _other_unit(self, s: Quantity, t: Quantity) -> Verdict | None:
        shared = _dimensions(s.meant) & _dimensions(t.units)
        given = s.twin and not set(s.twin.meant).isdisjoint(t.units)  # so there was nothing to exchange
        if MONEY in shared and not given and _exchanged(s, t):
            return Verdict.EXCHANGED
        if shared == {MONEY} and significand(s.value) == significand(t.value):
            return Verdict.SCALE
        if not shared:
            return None
        return Verdict.ROUGH if self._rough(s, t) else Verdict.CONVERSION

    def _converts(self, s: Quantity, t: Quantity) -> bool:
        """Near zero, a share of a temperature is too little: a degree is allowed there."""
        tolerance = self._options.tolerance
        near = tolerance and s.is_a(TEMPERATURE) and any(abs(v - t.signed) <= 1 for v in _conversions(s, t))
        return bool(near) or _off(s, t) <= tolerance

    def _rough(self, s: Quantity, t: Quantity) -> bool:
        """Whether round numbers explain a conversion, as in `a mile` for 2 km or `1,000 feet` for 330 m."""
        ours, theirs = len(significand(s.value)), len(significand(t.value))
        tolerance = self._options.tolerance
        if tolerance and ours <= theirs and any(rounded(v, theirs) == t.signed for v in _conversions(s, t)):
            return True
        spoken = 2 if not s.numeral and not t.numeral and not s.parts and ours == 1 else 1
        return (ours == 1 or (theirs == 1 and t.value >= 1000)) and _off(s, t) <= spoken * _ROUGH * tolerance

    def _as_asked(self, s: Quantity, t: Quantity) -> bool:
        asked = (self._options.converted(s, change=change) for change in (False, True))
        return any(abs(value) == t.value and unit in t.units for value, unit in filter(None, asked))


def _conversions(s: Quantity, t: Quantity) -> Iterator[float]:
    """The source's value in each other unit that the translation's may be."""
    for ours in s.units:
        for theirs in t.units:
            for change in (False, True) if ours.dimension == TEMPERATURE else (False,):
                if (
                    ours is not theirs
                    and (value := ours.in_units_of(theirs, s.signed, change=change)) is not None
                ):
                    yield value


def _exchanged(s: Quantity, t: Quantity) -> bool:
    ours, theirs = (next(u.size for u in units if u.dimension == MONEY) for units in (s.meant, t.units))
    worth = s.value * ours
    return not (ours and theirs) or worth / _RATE_DRIFT <= t.value * theirs <= worth * _RATE_DRIFT


def _off(s: Quantity, t: Quantity) -> float:
    """By what share the nearest conversion misses."""
    written = t.signed if s.is_a(TEMPERATURE) else copysign(t.value, s.signed)
    return min((round(abs(v - written) / (abs(v) or 1), 9) for v in _conversions(s, t)), default=inf)


def _dimensions(units: tuple[Unit, ...]) -> set[str]:
    return {unit.dimension for unit in units}


def _rounds_to(fine: float, coarse: float) -> bool:
    """Whether `coarse` is `fine` rounded, or cut off as in `more than 1,400`."""
    digits = significand(coarse)
    cut = significand(fine).startswith(digits) and coarse <= fine < 2 * coarse
    return cut or rounded(fine, len(digits)) == coarse


def _written(quantity: Quantity) -> str:
    return digits_of(quantity.line[quantity.number_start : quantity.number_end])


def _slip(a: str, b: str) -> bool:
    """Whether one digit was changed, added or lost, or some changed places."""
    if len(a) == len(b):
        return sorted(a) == sorted(b) or sum(x != y for x, y in zip(a, b, strict=True)) == 1
    short, long = sorted((a, b), key=len)
    return any(long[:at] + long[at + 1 :] == short for at in range(len(long)))
