"""What the fixer found in a line."""

from typing import NamedTuple

CLASSES = {
    "A": "number kept, unit kept",
    "B": "number kept, unit changed",
    "C": "number changed, unit kept",
    "D": "number changed, unit changed",
    "E": "not found in the translation",
}
"""Table 3 of Gebauer et al. (2021), for the source's expressions with a unit."""

REASONS = {
    "unit": "the unit changed without its number",
    "conversion": "a wrong conversion",
    "separator": "separators were not converted",
    "scale": "a wrong scale",
    "digits": "changed digits",
    "sign": "a lost minus sign",
    "invented": "a currency that the source does not name",
    "rough": "rounded by more than the tolerance",
    "missing": "not found in the translation",
    "crowded": "too many numbers to check",
    "converted": "the options ask for a conversion",
}


class Fault(NamedTuple):
    """`translation[start:end]` is `found`, and becomes `replacement`. With None it is only flagged."""

    kind: str
    source: str
    found: str = ""
    start: int = 0
    end: int = 0
    replacement: str | None = None

    @property
    def reason(self) -> str:
        return REASONS[self.kind]

    def __str__(self) -> str:
        if not self.found:
            return f"{self.source}: {self.reason}".removeprefix(": ")
        outcome = "(left)" if self.replacement is None else f"-> {self.replacement}"
        return f"{self.found} {outcome}: {self.reason}; the source has {self.source}"


class Result(NamedTuple):
    text: str
    """The translation after the edits."""
    faults: tuple[Fault, ...] = ()
    classes: str = ""
    """A letter of `CLASSES` for each of the source's expressions with a unit, before the edits."""
    separated: int = 0
    """How many of the source's numbers have a separator."""

    @property
    def edits(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.replacement is not None]
