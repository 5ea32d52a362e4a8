"""Decide what should stand in a quantity's place, and have it written."""

from marian_wmt.numbers.language import Language
from marian_wmt.numbers.matching import Match
from marian_wmt.numbers.numerals import rounded, significand
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.units import TEMPERATURE, Unit
from marian_wmt.numbers.verdicts import Verdict
from marian_wmt.numbers.writing import Writer


def asked_for(match: Match, options: Options, source: Language) -> tuple[float, Unit] | None:
    """The conversion that the options want in the translation, unless it is there already."""
    s, t = match.source, match.target
    if not (options.convert or options.currency) or not t.units or not s.meant:
        return None

    def fits(unit: Unit) -> bool:
        return unit.system == options.convert or unit.name == options.currency

    if match.verdict.right and any(fits(stated.meant[0]) for stated in (t, t.twin) if stated):
        return None
    if len(s.meant) == 1 and fits(s.meant[0]):
        return (s.signed, s.meant[0]) if s.meant[0] not in t.units else None
    return options.converted(s, change=s.is_a(TEMPERATURE) and source.cued("change", s.context))


def replacement(match: Match, asked: tuple[float, Unit] | None, target: Language) -> str | None:
    """The text for what was `asked`, or else for the source's value and unit. None if it cannot be said."""
    writer = Writer(target, match.target)
    return writer.write(*(asked or _restored(match, writer)), match.source)


def _restored(match: Match, writer: Writer) -> tuple[float, Unit | None]:
    """A unit that the target has no word for is converted to the translation's."""
    s, t = match.source, match.target
    scale_for_unit = s.units and t.scale > 1 and t.value == s.value * t.scale  # korun as crore
    if match.verdict is Verdict.INVENTED or not (t.units or scale_for_unit):
        return s.signed, None
    dimensions = {unit.dimension for unit in t.meant}
    unit = min(s.meant or t.meant, key=lambda unit: (unit not in t.meant, unit.dimension not in dimensions))
    if not writer.knows(unit) and t.meant and (value := unit.in_units_of(t.meant[0], s.signed)):
        return rounded(value, max(3, len(significand(s.value)))), t.meant[0]
    return s.signed, unit
