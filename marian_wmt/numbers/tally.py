"""Add up what the fixer finds, in flat memory."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from marian_wmt.numbers.findings import CLASSES, Fault, Result

SAMPLES = 20
_SAMPLE_LENGTH = 400


@dataclass
class Tally:
    """The classes and the separators describe the text before any edit."""

    lines: int = 0
    edited_lines: int = 0
    separated: int = 0
    classes: Counter[str] = field(default_factory=Counter)
    edits: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    samples: list[dict[str, Any]] = field(default_factory=list)

    def add(self, line: int, source: str, translation: str, result: Result) -> None:
        for letter in result.classes:
            self.classes[letter] += 1
        self.separated += result.separated
        self.edited_lines += result.text != translation
        for fault in result.faults:
            (self.flags if fault.replacement is None else self.edits)[fault.kind] += 1
            if fault.replacement is not None and len(self.samples) < SAMPLES:
                lines = {"source_line": source[:_SAMPLE_LENGTH], "translation": translation[:_SAMPLE_LENGTH]}
                self.samples.append({**fault_as_json(line, fault), **lines})

    def totals(self) -> dict[str, Any]:
        return {
            "lines": self.lines,
            "edited_lines": self.edited_lines,
            "classes": {letter: self.classes[letter] for letter in CLASSES},
            "separators": {"numbers": self.separated, "unconverted": self._unconverted},
            "edits": dict(self.edits.most_common()),
            "flags": dict(self.flags.most_common()),
        }

    def as_json(self) -> dict[str, Any]:
        return {**self.totals(), "samples": self.samples}

    def table(self) -> list[list[str]]:
        """The paper's Table 3 and the separator counts, under a header."""
        total, separated = self.classes.total(), self.separated
        rows = [(letter, meaning, self.classes[letter], total) for letter, meaning in CLASSES.items()]
        rows += [
            ("", "expressions with a unit", total, total),
            ("", "numbers with a separator", separated, separated),
            ("", "separators not converted", self._unconverted, separated),
        ]
        cells = [[letter, name, f"{n:,}", f"{100 * n / (whole or 1):.1f}"] for letter, name, n, whole in rows]
        return [["Class", "In the source", "Count", "%"], *cells]

    @property
    def _unconverted(self) -> int:
        return self.edits["separator"] + self.flags["separator"]

    @classmethod
    def total(cls, records: Iterable[Mapping[str, Any]]) -> "Tally":
        """Add up what `as_json` gave for consecutive parts of a text."""
        tally = cls()
        for record in records:
            tally.samples += [{**s, "line": s["line"] + tally.lines} for s in record["samples"]]
            tally.lines += record["lines"]
            tally.edited_lines += record["edited_lines"]
            tally.separated += record["separators"]["numbers"]
            for name in ("classes", "edits", "flags"):
                getattr(tally, name).update(record[name])
        del tally.samples[SAMPLES:]
        return tally

    def __str__(self) -> str:
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in self.edits.most_common())
        lines = f"{self.edited_lines:,} of {self.lines:,} lines"
        return f"Edits: {kinds or 'none'}, in {lines}. Flagged and left: {self.flags.total():,}"


def fault_as_json(line: int, fault: Fault) -> dict[str, Any]:
    names = ("kind", "reason", "source", "found", "start", "end", "replacement")
    return {"line": line, **{name: getattr(fault, name) for name in names}}
