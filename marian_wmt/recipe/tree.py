"""Nested settings that remember where each was written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from marian_wmt.core.errors import UserError

Keys = tuple[Any, ...]


@dataclass(frozen=True)
class Tree:
    """A value, or a mapping of further trees, with its place, such as `my.yml, line 7`."""

    place: str
    value: Any = None
    children: dict[str, "Tree"] = field(default_factory=dict)
    is_mapping: bool = False

    @classmethod
    def of(cls, place: str, children: dict[str, "Tree"]) -> "Tree":
        return cls(place, children=children, is_mapping=True)

    @classmethod
    def wrap(cls, place: str, value: Any) -> "Tree":
        """The inverse of `plain`, all at one place."""
        if not isinstance(value, dict):
            return cls(place, value)
        return cls.of(place, {name: cls.wrap(place, child) for name, child in value.items()})

    def plain(self) -> Any:
        """As ordinary Python values. A null entry counts as not written."""
        if not self.is_mapping:
            return self.value
        return {name: value for name, tree in self.children.items() if (value := tree.plain()) is not None}

    def entries(self) -> dict[str, "Tree"]:
        """The entries of what must be a mapping, or null."""
        if not self.is_mapping and self.value is not None:
            raise self.error(f"expected `name: value` entries here, not {self.value!r}.")
        return self.children

    def get(self, name: str) -> "Tree":
        return self.entries().get(name, Tree(self.place))

    def at(self, keys: Sequence[str]) -> "Tree | None":
        """What is written under `keys`, if anything is."""
        if not keys:
            return self
        return self.children[keys[0]].at(keys[1:]) if keys[0] in self.children else None

    def nearest(self, keys: Keys) -> "Tree":
        """The deepest tree along `keys`."""
        return self.children[keys[0]].nearest(keys[1:]) if keys and keys[0] in self.children else self

    def merged(self, other: "Tree") -> "Tree":
        """Lay `other` over this tree: mappings merge, and anything else replaces."""
        if not (self.is_mapping and other.is_mapping):
            return other
        laid = {name: self.get(name).merged(tree) for name, tree in other.children.items()}
        return Tree.of(other.place, self.children | laid)

    def under(self, *keys: str) -> "Tree":
        """This tree nested below `keys`."""
        return Tree.of(self.place, {keys[0]: self.under(*keys[1:])}) if keys else self

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.place}: {problem}")

    @contextmanager
    def blamed(self, opening: str = "") -> Iterator[None]:
        """Put this tree's place before any UserError that the block raises."""
        try:
            yield
        except UserError as error:
            raise self.error(f"{opening}{error}") from None
