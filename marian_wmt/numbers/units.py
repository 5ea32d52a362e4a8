"""Units, and how values pass between them. The units themselves are in data/units.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

DATA = Path(__file__).with_name("data")
MONEY, SHARE, TEMPERATURE, WEIGHT = "money", "share", "temperature", "weight"
CENT = "cent"


@dataclass(frozen=True, eq=False)
class Unit:
    name: str
    dimension: str
    size: float = 0
    """In its dimension's base unit. A currency's is only a rough guide, or 0 for none."""
    zero: float = 0
    system: str = ""
    counterpart: str = ""
    """What it becomes in the other system."""
    minor: str = ""
    """What may follow it, as inches follow feet."""

    def in_units_of(self, other: "Unit", value: float, *, change: bool = False) -> float | None:
        """`value` of this unit in `other`, if the ratio is fixed. A `change` of temperature has no zero."""
        if self is other:
            return value
        if self.dimension != other.dimension:
            return None
        if self.dimension == MONEY:
            return value / 100 if self.name == CENT else value * 100 if other.name == CENT else None
        if change:
            return value * self.size / other.size
        return (value - self.zero) * self.size / other.size + other.zero


@cache
def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def all_units() -> dict[str, Unit]:
    return {
        name: Unit(name, dimension, **fields)
        for dimension, table in read_data("units").items()
        if dimension != "symbols"
        for name, fields in table.items()
    }
