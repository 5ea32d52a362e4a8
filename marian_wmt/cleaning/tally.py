"""What cleaning did to a corpus."""

from dataclasses import dataclass

_SHOWN_CHARACTERS = 70


@dataclass(frozen=True)
class Tally:
    """`read` is `lines` plus all that was `removed`. A row counts under the first filter that it fails."""

    read: int
    lines: int
    """How many were kept."""
    removed: dict[str, int]
    """By filter, for each one that was on."""
    examples: dict[str, list[list[str]]]
    """By filter, its first few rejects."""
    notes: list[str]

    def losses(self) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in self.removed.items() if count) or "none"

    def table(self) -> str:
        """The counts, each with its sample rejects beneath it."""
        lines = [self._count("read", self.read)]
        for name, count in self.removed.items():
            lines.append(self._count(name, count))
            lines += ["    " + " | ".join(map(_shown, row)) for row in self.examples.get(name, ())]
        return "\n".join([*lines, self._count("kept", self.lines)])

    def _count(self, name: str, count: int) -> str:
        return f"{name:10} {count:13,} {count / self.read:8.2%}"

    def __str__(self) -> str:
        return "; ".join([f"kept {self.lines:,} of {self.read:,}; removed: {self.losses()}", *self.notes])


def _shown(line: str) -> str:
    """Short, and without anything that would steer a terminal."""
    text = "".join(character if character.isprintable() else " " for character in line).strip()
    return (f"{text[:_SHOWN_CHARACTERS]}…" if len(text) > _SHOWN_CHARACTERS else text) or "(blank)"
