"""Judge one quantity of a translation against one of its source."""

from collections.abc import Iterator
from enum import IntEnum

from marian_wmt.numbers.language import Language
from marian_wmt.numbers.numerals import digits_of, rounded, significand, tidy
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.units import MONEY, TEMPERATURE, WEIGHT

_RATE_DRIFT = 2
"""How far an exchange rate may be from the rough one in units.toml."""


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
    DIGITS = 10
    ROUGH = 11
    """Outside the tolerance, but no more than a round number explains."""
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
        agree = not set(s.meant).isdisjoint(t.units)
        clash = bool(s.units and t.units) and not agree
        countable = not s.label and not t.label
        if s.value == t.value:
            return self._same_number(s, t, agree, clash)
        if countable and t.numeral and t.numeral.foreign and tidy(t.numeral.foreign * t.scale) == s.value:
            return self._other_unit(s, t, same=True) if clash else Verdict.SEPARATOR
        if not clash and (
            s.value in t.readings or t.value in s.readings or set(s.readings) & set(t.readings)
        ):
            return Verdict.IMPLIED
        if not countable:
            return None
        if clash:
            return self._other_unit(s, t, same=False)
        if agree and self._converts(s, t, self._options.tolerance):  # degrees, pounds or tons of another kind
            return Verdict.CONVERTED
        return self._other_number(s, t, agree)

    def _same_number(self, s: Quantity, t: Quantity, agree: bool, clash: bool) -> Verdict | None:
        if clash:
            return self._other_unit(s, t, same=True)
        if s.negative and not t.negative and s.is_a(TEMPERATURE) and t.is_a(TEMPERATURE):
            return Verdict.SAME if self._target.cued("frost", t.line) else Verdict.SIGN
        if t.numeral and not t.numeral.proper and not s.label and not t.label:
            return Verdict.SEPARATOR
        if agree or not (s.units or t.units):
            return Verdict.SAME
        home = self._source.home
        if home and t.prefixed and t.is_a(MONEY) and home not in t.units and s.value >= 1e6:
            return Verdict.INVENTED
        return Verdict.IMPLIED

    def _other_number(self, s: Quantity, t: Quantity, agree: bool) -> Verdict | None:
        if not s.value or not t.value:
            return None
        ours, theirs = significand(s.value), significand(t.value)
        if len(ours) != len(theirs) and abs(t.value - s.value) <= self._options.tolerance * s.value:
            fine, coarse = (s, t) if len(ours) > len(theirs) else (t, s)
            if rounds_to(fine.value, coarse.value):
                return Verdict.ROUNDED
        if not agree and min(s.value, t.value) < 100 and not (s.scale > 1 and t.scale > 1):
            return None
        if ours == theirs or (len(_written(s)) > 3 and _written(s) == _written(t)):
            return Verdict.SCALE
        if agree or _slip(f"{s.value:.15g}", f"{t.value:.15g}"):
            return (
                Verdict.ROUGH if self._options.tolerance and rounds_to(s.value, t.value) else Verdict.DIGITS
            )
        return None

    def _other_unit(self, s: Quantity, t: Quantity, *, same: bool) -> Verdict | None:
        tolerance = self._options.tolerance
        if self._converts(s, t, tolerance) or self._as_asked(s, t):
            return Verdict.CONVERTED
        ours, theirs = ({unit.dimension for unit in units} for units in (s.meant, t.units))
        if same:
            return Verdict.UNIT if ours & theirs or ours | theirs == {MONEY, WEIGHT} else Verdict.IMPLIED
        if not ours & theirs:
            return None
        given = s.twin and not set(s.twin.meant).isdisjoint(t.units)  # so there was nothing to exchange
        if MONEY in ours & theirs and not given and _exchanged(s, t):
            return Verdict.EXCHANGED
        if ours & theirs == {MONEY}:
            return Verdict.SCALE if significand(s.value) == significand(t.value) else Verdict.CONVERSION
        if tolerance and len(significand(s.value)) <= len(significand(t.value)):
            rough = any(rounds_to(abs(value), t.value) for value in _conversions(s, t))
            if rough or (len(significand(s.value)) == 1 and self._converts(s, t, 2.5 * tolerance)):
                return Verdict.ROUGH
        return Verdict.CONVERSION

    def _converts(self, s: Quantity, t: Quantity, tolerance: float) -> bool:
        floor = 1 if tolerance and s.is_a(TEMPERATURE) else 1e-9
        return any(
            abs(abs(value) - t.value) <= max(tolerance * abs(value), floor) for value in _conversions(s, t)
        )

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


def rounds_to(fine: float, coarse: float) -> bool:
    """Whether `coarse` is `fine` rounded, or cut off as in `more than 1,400`."""
    digits = len(significand(coarse))
    cut = (
        significand(fine).ljust(digits, "0")[:digits] == significand(coarse)
        and coarse <= fine < 1.25 * coarse
    )
    return cut or rounded(fine, digits) == coarse


def _written(quantity: Quantity) -> str:
    return digits_of(quantity.line[quantity.number_start : quantity.number_end])


def _slip(a: str, b: str) -> bool:
    """Whether one digit was changed, added or lost, or some changed places."""
    if len(a) == len(b):
        return sorted(a) == sorted(b) or sum(x != y for x, y in zip(a, b, strict=True)) == 1
    short, long = sorted((a, b), key=len)
    return any(long[:at] + long[at + 1 :] == short for at in range(len(long)))
