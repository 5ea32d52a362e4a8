"""What a line's quantities owe to each other and to the words around them."""

from itertools import pairwise

from marian_wmt.numbers.language import Language
from marian_wmt.numbers.numerals import tidy
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.units import CENT, MONEY, TEMPERATURE, Unit, all_units

MAX_QUANTITIES = 64
"""A line with more is a table, and is not checked: matching takes the square of their number."""
_REACH = 20
_DASHES = ("-", "–", "—", "~", "～", "〜", "－", "/")


def in_context(found: list[Quantity], language: Language) -> list[Quantity]:
    """Join compounds, share scales and units across ranges, and narrow ambiguous units."""
    if len(found) > 2 * MAX_QUANTITIES:
        return found
    quantities: list[Quantity] = []
    for quantity in found:
        if not (quantities and _joined(quantities[-1], quantity, language)):
            quantities.append(quantity)
    for q in quantities:
        if q.unit_word and q.unit_word.doubtful and not q.parts:
            q.units, q.meant, q.unit_word, q.end = (), (), None, q.number_end
    for first, second in reversed(list(pairwise(quantities))):  # so that `2 x 3 x 4 m` shares one unit
        gap = first.line[first.end : second.start].strip()
        if _may_be_one(first, second, gap, language):
            first.unsure = second.unsure = True
        elif gap in _DASHES or language.plays("range", gap.strip("-")):
            _share(first, second, gap)
        elif _bracketed(first, second, gap):
            first.twin, second.twin = second, first
    for quantity in quantities:
        if quantity.units:
            _narrow(quantity, quantities, language)
    return quantities


def _joined(major: Quantity, minor: Quantity, language: Language) -> bool:
    """Make one quantity of `6 ft 3 in` or `2 dollars and 50 cents`."""
    if not major.units or major.prefixed or major.parts or minor.prefixed or major.value % 1:
        return False
    gap = major.line[major.end : minor.start].strip()
    if gap not in ("", "-", ",") and not language.plays("and", gap):
        return False
    for unit in major.units:
        small = all_units().get(CENT if unit.dimension == MONEY else unit.minor)
        if not small or small is unit or (share := small.in_units_of(unit, minor.value) or 1) >= 1:
            continue
        named = small in minor.units and (gap != "," or unit.system == "imperial")
        implied = not minor.units and (gap == "-" or not (gap or minor.label)) and small.name != CENT
        if named or (implied and major.value < 20):  # six foot three
            major.parts = (_part(major, unit), _part(minor, small))
            major.readings += (major.value, minor.value)
            major.units = major.meant = (unit,)
            major.value, major.numeral, major.end = tidy(major.value + share), None, minor.end
            return True
    return False


def _bracketed(first: Quantity, second: Quantity, gap: str) -> bool:
    """Whether the second restates the first in brackets, after a word or two at most."""
    alike = {unit.dimension for unit in first.units} & {unit.dimension for unit in second.units}
    return bool(alike) and first.units != second.units and len(gap) < 24 and ("(" in gap or "（" in gap)


def _may_be_one(first: Quantity, second: Quantity, gap: str, language: Language) -> bool:
    """A compound of an unknown kind, or a number in a form that was read as two."""
    if gap in (",", ".") and first.numeral and first.end == first.multiplier_end:  # 140. 000
        return second.multiplier_end - second.start == 3 and first.value < 1000
    if first.label or second.label:
        return False
    if language.plays("and", gap):
        return first.scale > second.scale > 1 and not first.units
    return not gap and (first.end > first.number_end or not second.numeral)


def _part(whole: Quantity, unit: Unit) -> Quantity:
    return Quantity(whole.line, whole.start, whole.number_start, value=whole.value, meant=(unit,))


def _share(first: Quantity, second: Quantity, gap: str) -> None:
    """In `600 to 700 thousand crowns` and `$2-3 million`, one scale and one unit serve both numbers."""
    if first.label or second.label or first.parts or second.parts:
        second.label |= first.label and gap == "-" and not second.units  # 03-6677-6030
        return
    open_ended = first.end == first.number_end
    if open_ended and first.scale == 1 < second.scale:
        scaled = tidy(first.value * second.scale)
        if 1 / 50 <= scaled / (second.value or 1) <= 5:
            first.readings += (first.value,)
            first.value, first.scale = scaled, second.scale
        else:
            first.readings += (scaled,)
    if open_ended and not first.units and not second.prefixed:
        first.units = first.meant = second.units
    elif first.prefixed and not second.units and (gap in _DASHES or second.scale == first.scale > 1):
        second.units = second.meant = first.units
        first.heads_range = True


def _narrow(quantity: Quantity, quantities: list[Quantity], language: Language) -> None:
    """Pounds that one pays are money, unless the line has another price. Czech crowns need no name."""
    if quantity.is_a(TEMPERATURE) and language.cued("frost", quantity.sequel):
        quantity.negative = True
    units = quantity.units
    if units[0].dimension != units[-1].dimension:
        taken = {other.units[0].dimension for other in quantities if other.units and other.units != units}
        lead = quantity.line[max(0, quantity.start - _REACH) : quantity.start]
        cued = (unit for unit in units if unit.dimension not in taken and language.cued(unit.dimension, lead))
        quantity.meant = tuple(cued) or units
    elif units[0] in language.assumed and not any(language.cued(u.name, quantity.line) for u in units[1:]):
        quantity.meant = units[:1]
