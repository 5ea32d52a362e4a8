"""Leave out the steps whose `if_data` names a corpus that the user does not have."""

from collections.abc import Collection
from dataclasses import replace

from marian_wmt.core.errors import suggest
from marian_wmt.core.step import listed
from marian_wmt.recipe.corpora import Corpora
from marian_wmt.recipe.tree import Tree

SETTING = "if_data"


def applicable(steps: dict[str, Tree], corpora: Corpora) -> dict[str, Tree]:
    """Return the steps whose corpora exist. Their settings and lists no longer name the other steps."""
    absent = {name for name, step in steps.items() if not _has_data(step.get(SETTING), corpora)}
    return {
        name: _without(step.without(SETTING), absent) for name, step in steps.items() if name not in absent
    }


def _has_data(condition: Tree, corpora: Corpora) -> bool:
    names = listed(condition.plain() or [])
    if not isinstance(names, list):
        raise condition.error(f"`{SETTING}` names a corpus, or lists several, such as mono.source.")
    for name in map(corpora.canonical, map(str, names)):
        if name not in corpora.names:
            raise condition.error(f"`{SETTING}` names no corpus: '{name}'. {suggest(name, corpora.names)}")
        if not corpora.has(name):
            return False
    return True


def _without(tree: Tree, absent: Collection[str]) -> Tree:
    def is_absent(value: object) -> bool:
        return isinstance(value, str) and value in absent

    if isinstance(tree.value, list):
        return replace(tree, value=[item for item in tree.value if not is_absent(item)])
    kept = {key: sub for key, sub in tree.children.items() if key == "do" or not is_absent(sub.value)}
    return replace(tree, children={key: _without(sub, absent) for key, sub in kept.items()})
