"""A number with its scale and unit, and where each stands in the line."""

from dataclasses import dataclass

from marian_wmt.numbers.numerals import Numeral
from marian_wmt.numbers.phrases import NumberWord, UnitWord
from marian_wmt.numbers.units import Unit


@dataclass(slots=True, eq=False)
class Quantity:
    """`line[start:end]` runs: sign or currency, `number_start`, multiplier, `multiplier_end`, scale,
    `number_end`, unit."""

    line: str
    start: int
    number_start: int
    multiplier_end: int = 0
    number_end: int = 0
    end: int = 0

    value: float = 0
    """Without its sign, and with its scale."""
    readings: tuple[float, ...] = ()
    """What else it could say, such as the parts of a date. They clear a number, and never convict one."""
    negative: bool = False
    numeral: Numeral | None = None
    """None for words and for numbers in several parts."""
    scale: float = 1
    scale_word: NumberWord | None = None
    """None where the scale is another's, as for the first in `2-3 million`."""

    units: tuple[Unit, ...] = ()
    """All that its unit can mean."""
    meant: tuple[Unit, ...] = ()
    """Those of `units` that the context leaves."""
    unit_word: UnitWord | None = None
    """None where the unit is another's."""
    unit_start: int = 0
    parts: tuple["Quantity", ...] = ()
    """Those of `6 ft 3 in`."""
    twin: "Quantity | None" = None
    """The same amount in another unit, as in `100 km (62 miles)`."""

    before: str = ""
    """The token before it, in lower case."""
    heads_range: bool = False
    label: bool = False
    """A date, score, ordinal, version or the like: it counts nothing."""
    unsure: bool = False
    """It may have been misread, so no edit rests on it."""

    @property
    def text(self) -> str:
        return self.line[self.start : self.end]

    @property
    def prefixed(self) -> bool:
        return self.unit_word is not None and self.unit_start < self.number_start

    @property
    def signed(self) -> float:
        return -self.value if self.negative else self.value

    @property
    def context(self) -> str:
        """The few words around it."""
        return self.line[max(0, self.start - 24) : self.end + 14]

    @property
    def sequel(self) -> str:
        """The word or two after it."""
        return self.line[self.end : self.end + 20]

    def measure_in(self, word: UnitWord, start: int) -> None:
        """A word without units, such as the ending of `tisícový`, leaves it open what is counted."""
        self.units = self.meant = word.units
        self.unit_word, self.unit_start = word if word.units else None, start
        self.unsure |= not word.units

    def is_a(self, dimension: str) -> bool:
        return any(unit.dimension == dimension for unit in self.meant)
