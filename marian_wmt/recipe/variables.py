"""Fill in a recipe's `$variables`, and write out its `for_each` loops."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import suggest
from marian_wmt.recipe import catalog
from marian_wmt.recipe.catalog import MERGE, SizeLimit
from marian_wmt.recipe.tree import Tree
from marian_wmt.scoring import comet_files

_VARIABLE = re.compile(r"\$(\w+)")
_STEP_SETTING = re.compile(r"\$(\w[\w-]*)\.(\w+)")
_PLACEHOLDER = re.compile(r"<(\w+)>")

_NOT_PATHS = ("czeng", "mtdata", "sacrebleu", "pair", "reference", "columns", "lines", "sample")
"""The keys under `data:` whose values are not files."""
_FILE_SETTINGS = ("glossary", "lid_model", "udpipe")


def variables_in(value: object) -> set[str]:
    """Find the variables that a tree or a plain value uses."""
    if isinstance(value, Tree):
        value = value.children if value.is_mapping else value.value
    if isinstance(value, dict | list):
        return set[str]().union(*map(variables_in, value.values() if isinstance(value, dict) else value))
    return {used[1]} if isinstance(value, str) and (used := _VARIABLE.fullmatch(value)) else set()


def followers(settings: Tree, names: set[str]) -> set[str]:
    """Find the variables whose default is one of the variables `names`, as in `first_arch: $arch`."""
    uses = [f"${name}" for name in names]
    return {name for name, default in settings.entries().items() if default.value in uses} - names


class Variables:
    """The values of a recipe's variables. Those that are `kept` are left as they are written."""

    def __init__(self, values: Tree, limit: SizeLimit, kept: Collection[str] = ()) -> None:
        self._values, self._limit, self._kept = values.entries(), limit, kept

    def fill(self, tree: Tree, keys: tuple[str, ...] = (), open_names: tuple[str, ...] = ()) -> Tree:
        """Put the values into `tree`, which stands under `keys` in the recipe, and make its paths absolute.

        This is one pass, because only the place where a variable is used shows that its value is a path.
        """
        self._limit.count(tree.value, tree.place, len(keys) + len(open_names))
        if tree.is_mapping:
            self._limit.count("".join(tree.children), tree.place, 0)
            children = {key: self.fill(sub, (*keys, key), open_names) for key, sub in tree.children.items()}
            is_open = MERGE in children and any(children[MERGE].value == f"${name}" for name in self._kept)
            return Tree.of(tree.place, children) if is_open else _merged(tree.place, children)
        if isinstance(tree.value, list):
            items = (Tree.wrap(tree.place, item, tree.folder) for item in tree.value)
            return replace(tree, value=[self.fill(item, keys, open_names).plain() for item in items])
        if not isinstance(tree.value, str):
            return tree
        if used := _VARIABLE.fullmatch(tree.value):
            if (name := used[1]) in self._kept:
                return tree
            if name not in self._values:
                raise tree.error(f"${name} has no value. Give it one under `settings:` or in the preset.")
            if name in open_names:
                raise tree.error(f"${name} ends up as its own value. Give it another.")
            return self.fill(self._values[name], keys, (*open_names, name))
        if tree.folder and _is_path(keys, tree.value):
            return replace(tree, value=str(tree.folder / Path(tree.value).expanduser()))
        return tree


def _merged(place: str, children: dict[str, Tree]) -> Tree:
    """Make a mapping, and add to it the entries that `<<: $variable` brought. Its own entries win."""
    if (shared := children.pop(MERGE, None)) is None:
        return Tree.of(place, children)
    if not children:
        return shared
    for name, entry in shared.entries().items():
        children[name] = entry.merged(children[name]) if name in children else entry
    return Tree.of(place, children)


def _is_path(keys: tuple[str, ...], text: str) -> bool:
    if keys[0] == "data":
        return keys[-1] not in _NOT_PATHS
    if keys[-1] == "comet_model":
        return comet_files.published_name(text) is None
    return keys[-1] in _FILE_SETTINGS or (keys[-1] in ("arch", "extends") and catalog.is_path(text))


def with_shared_settings(steps: Tree) -> Tree:
    """Give each setting that is written as `$step.setting` the value that it has in that step."""

    def shared(setting: Tree) -> Tree:
        if not (isinstance(setting.value, str) and (named := _STEP_SETTING.fullmatch(setting.value))):
            return setting
        if named[1] not in steps.children:
            raise setting.error(f"{setting.value} names no step. {suggest(named[1], steps.children)}")
        return steps.get(named[1]).get(named[2])

    filled = {
        name: replace(step, children={key: shared(setting) for key, setting in step.children.items()})
        for name, step in steps.entries().items()
    }
    return Tree.of(steps.place, filled)


class Loops:
    """A file's `for_each:` section. A key or list item that holds `<name>` is repeated for each value."""

    def __init__(self, section: Tree) -> None:
        self._limit = SizeLimit("Give `for_each` fewer values.")
        self._values: dict[str, list[str]] = {}
        for name, values in section.entries().items():
            words = list(map(str, values.value)) if isinstance(values.value, list) else []
            if not words or not all(re.fullmatch(r"[\w.-]{1,40}", word) for word in words):
                raise values.error(f"the loop `{name}` needs a list of short words, such as [low, high].")
            self._values[name] = words

    def unroll(self, tree: Tree, bound: Mapping[str, str], depth: int = 0) -> Tree:
        """Write out the loops in `tree`, inside those whose values are `bound`.

        Entries that come to have the same key are merged, so a later one can amend a repeated one.
        """
        self._limit.count(tree.value, tree.place, depth)
        if tree.is_mapping:
            children: dict[str, Tree] = {}
            for key, child in tree.children.items():
                for inner in self._rounds(key, bound):
                    name, entry = _substituted(key, inner), self.unroll(child, inner, depth + 1)
                    self._limit.count(name, child.place, depth)
                    children[name] = children[name].merged(entry) if name in children else entry
            return Tree.of(tree.place, children)
        if isinstance(tree.value, list):
            items = [
                self.unroll(Tree.wrap(tree.place, item), inner, depth + 1).plain()
                for item in tree.value
                for inner in self._rounds(str(item), bound)
            ]
            return replace(tree, value=items)
        return replace(tree, value=_substituted(tree.value, bound)) if bound else tree

    def _rounds(self, text: str, bound: Mapping[str, str]) -> Iterator[dict[str, str]]:
        """Yield each combination of the loops that `text` opens. The first in `for_each` is the outermost."""
        names = [name for name in self._values if name not in bound and f"<{name}>" in text]
        for values in product(*(self._values[name] for name in names)):
            yield {**bound, **dict(zip(names, values, strict=True))}


def _substituted(value: Any, bound: Mapping[str, str]) -> Any:
    if not isinstance(value, str):
        return value
    return _PLACEHOLDER.sub(lambda found: bound.get(found[1], found[0]), value)
