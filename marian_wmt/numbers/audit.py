"""What the fixer finds: the faults of one line, and their totals over a text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NotRequired, TypedDict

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
    "approximate": "a conversion that is within the tolerance, but over 2% off",
    "missing": "not found in the translation",
    "crowded": "too many numbers to check",
    "converted": "the options ask for a conversion",
}
SAMPLES = 20
_SAMPLE_LENGTH = 400


class NumberFault(NamedTuple):
    """One fault: `found` is `translation[start:end]`, and `source` is what the source has.

    `replacement` takes the place of `found`. If it is None, the fault is only flagged.
    """

    kind: str
    source: str
    found: str = ""
    start: int = 0
    end: int = 0
    replacement: str | None = None

    @property
    def reason(self) -> str:
        """The kind of fault, in words."""
        return REASONS[self.kind]

    def __str__(self) -> str:
        if not self.found:
            return f"{self.source}: {self.reason}".removeprefix(": ")
        outcome = "(left)" if self.replacement is None else f"-> {self.replacement}"
        return f"{self.found} {outcome}: {self.reason}; the source has {self.source}"


class CheckedLine(NamedTuple):
    """A translation with its repairs, and all that was found in it."""

    text: str
    """The translation after the edits."""
    faults: tuple[NumberFault, ...] = ()
    classes: str = ""
    """A letter of `CLASSES` for each of the source's expressions with a unit, before the edits."""
    separated: int = 0
    """How many of the source's numbers have a separator."""

    @property
    def edits(self) -> list[NumberFault]:
        """The faults that were repaired."""
        return [fault for fault in self.faults if fault.replacement is not None]


class AuditRecord(TypedDict):
    """An audit as the facts of a step store it."""

    lines: int
    edited_lines: int
    classes: dict[str, int]
    separators: dict[str, int]
    edits: dict[str, int]
    flags: dict[str, int]
    samples: list[dict[str, Any]]
    audit_only: NotRequired[bool]


@dataclass
class NumberAudit:
    """Running totals of what the fixer finds, with the first edits, or else flags, as samples.

    The classes and the separators describe the text before any edit.
    """

    lines: int = 0
    audit_only: bool = False
    """Whether the pair lacks the rules for repairs."""
    edited_lines: int = 0
    separated: int = 0
    classes: Counter[str] = field(default_factory=Counter)
    edits: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    samples: list[dict[str, Any]] = field(default_factory=list)

    def add(self, line: int, source: str, translation: str, result: CheckedLine) -> None:
        """Count what was found in one line. The caller counts `lines`."""
        for letter in result.classes:  # several times faster than `update` for a letter or two
            self.classes[letter] += 1
        self.separated += result.separated
        self.edited_lines += result.text != translation
        for fault in result.faults:
            (self.flags if fault.replacement is None else self.edits)[fault.kind] += 1
            if (fault.replacement is not None or self.audit_only) and len(self.samples) < SAMPLES:
                lines = {"source_line": source[:_SAMPLE_LENGTH], "translation": translation[:_SAMPLE_LENGTH]}
                self.samples.append({**fault_as_json(line, fault), **lines})

    def totals(self) -> dict[str, Any]:
        """Return the counts as JSON data."""
        return {
            "lines": self.lines,
            "audit_only": self.audit_only,
            "edited_lines": self.edited_lines,
            "classes": {letter: self.classes[letter] for letter in CLASSES},
            "separators": {"numbers": self.separated, "unconverted": self._unconverted},
            "edits": dict(self.edits.most_common()),
            "flags": dict(self.flags.most_common()),
        }

    def as_json(self) -> dict[str, Any]:
        """Return the counts and the samples as JSON data."""
        return {**self.totals(), "samples": self.samples}

    def table(self) -> list[list[str]]:
        """Lay out the paper's Table 3 and the separator counts, under a header row."""
        total, separated = self.classes.total(), self.separated
        rows = [(letter, meaning, self.classes[letter], total) for letter, meaning in CLASSES.items()]
        rows += [
            ("", "all that were classed" if self.audit_only else "expressions with a unit", total, total),
            ("", "numbers with a separator", separated, separated),
            ("", "separators not converted", self._unconverted, separated),
        ]
        cells = [[letter, name, f"{n:,}", f"{100 * n / (whole or 1):.1f}"] for letter, name, n, whole in rows]
        return [["Class", "In the source", "Count", "%"], *cells]

    @property
    def _unconverted(self) -> int:
        return self.edits["separator"] + self.flags["separator"]

    @classmethod
    def total(cls, records: Iterable[AuditRecord]) -> "NumberAudit":
        """Add up what `as_json` gave for consecutive parts of a text."""
        tally = cls()
        for record in records:
            tally.samples += [{**s, "line": s["line"] + tally.lines} for s in record["samples"]]
            tally.audit_only = record.get("audit_only", False)
            tally.lines += record["lines"]
            tally.edited_lines += record["edited_lines"]
            tally.separated += record["separators"]["numbers"]
            tally.classes.update(record["classes"])
            tally.edits.update(record["edits"])
            tally.flags.update(record["flags"])
        del tally.samples[SAMPLES:]
        return tally

    def __str__(self) -> str:
        counts = self.flags if self.audit_only else self.edits
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
        if self.audit_only:
            flagged = f"Flagged in {self.lines:,} line{'' if self.lines == 1 else 's'}: {kinds or 'none'}"
            return f"Nothing was edited, as there are no number rules for repairs in this pair. {flagged}"
        lines = f"{self.edited_lines:,} of {self.lines:,} lines"
        return f"Edits: {kinds or 'none'}, in {lines}. Flagged and left: {self.flags.total():,}"


def fault_as_json(line: int, fault: NumberFault) -> dict[str, Any]:
    """Return a fault and its line number as JSON data."""
    names = ("kind", "reason", "source", "found", "start", "end", "replacement")
    return {"line": line, **{name: getattr(fault, name) for name in names}}
