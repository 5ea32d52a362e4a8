"""`grid:` gives settings several values each, and the recipe is planned for every combination."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from marian_wmt.recipe.tree import Tree

MAX_POINTS = 1000

Point = dict[str, int]
"""For each key of the grid, which of its values."""


class Grid:
    """Its keys are those of `--set`. Without any, it has one point."""

    def __init__(self, tree: Tree, fixed: set[str]) -> None:
        """The `fixed` keys were given a value with `--set`, which wins."""
        self._axes = {key: axis for key, axis in dict(_flat(tree)).items() if axis.value and key not in fixed}
        for key, axis in self._axes.items():
            if not isinstance(axis.value, list) or len(set(map(repr, axis.value))) < len(axis.value):
                raise axis.error(f"the grid's `{key}` needs a list of different values, such as [1, 8].")
        if (count := math.prod(len(axis.value) for axis in self._axes.values())) > MAX_POINTS:
            raise tree.error(
                f"the grid has {count:,} combinations, over the limit of {MAX_POINTS:,}. Split it."
            )

    def points(self) -> list[Point]:
        choices = product(*(range(len(axis.value)) for axis in self._axes.values()))
        return [dict(zip(self._axes, choice, strict=True)) for choice in choices]

    def values(self, point: Point) -> dict[str, Any]:
        """In the order in which the grid is written, since the order enters the report's key."""
        return {key: axis.value[point[key]] for key, axis in self._axes.items() if key in point}

    def changes(self, point: Point) -> list[tuple[str, Tree]]:
        return [(key, Tree.wrap(self._axes[key].place, value)) for key, value in self.values(point).items()]

    def label(self, name: str, point: Mapping[str, int]) -> str:
        """A name such as `final+no-tag_target+blocks+average8`."""
        return "+".join([name, *(self._words(key)[point[key]] for key in self._axes if key in point)])

    def _words(self, key: str) -> list[str]:
        setting, values = key.rpartition(".")[2], self._axes[key].value
        words = [_word(setting, value) for value in values]
        if len(set(words)) == len(words) and all(re.fullmatch(r"[\w.-]{1,30}", word) for word in words):
            return words
        return [f"{setting}-{number}" for number in range(1, len(values) + 1)]


def _word(setting: str, value: object) -> str:
    if value is None or isinstance(value, bool):
        return setting if value else f"no-{setting}"
    return value if isinstance(value, str) else f"{setting}{value}"


def _flat(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Tree]]:
    for key, child in tree.entries().items():
        yield from _flat(child, f"{prefix}{key}.") if child.is_mapping else [(prefix + key, child)]
