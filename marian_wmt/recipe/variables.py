"""`$name` as a whole value."""

import re
from dataclasses import replace

from marian_wmt.recipe.tree import Tree


def _variable(tree: Tree) -> str | None:
    return tree.value[1:] if isinstance(tree.value, str) and re.fullmatch(r"\$\w+", tree.value) else None


def variables_in(tree: Tree) -> set[str]:
    name = _variable(tree)
    return {name} if name else set[str]().union(*map(variables_in, tree.children.values()))


def filled(tree: Tree, variables: Tree) -> Tree:
    if name := _variable(tree):
        if name not in variables.entries():
            raise tree.error(f"${name} has no value. Give it one under `settings:` or in the preset.")
        return variables.get(name)
    return replace(tree, children={key: filled(child, variables) for key, child in tree.children.items()})
