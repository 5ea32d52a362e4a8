"""The resolved recipe: one file that gives a run's steps again, with no option and no other recipe."""

from pathlib import Path
from typing import Any

import yaml

from marian_wmt.recipe import catalog, extending
from marian_wmt.recipe.budget.sizes import sizes_of
from marian_wmt.recipe.corpora import Corpora
from marian_wmt.recipe.planning import suited_architecture
from marian_wmt.recipe.recipe import Recipe
from marian_wmt.recipe.tree import Tree
from marian_wmt.recipe.variables import Variables, variables_in
from marian_wmt.runners.run_folder import RECIPE_FILE
from marian_wmt.steps import kinds

_HEADER = f"""\
# The recipe of the latest run in this folder, with its preset, data and settings filled in.
# `marian-wmt recipe run {RECIPE_FILE} --out FOLDER` gives the same steps. Each run rewrites this file.
"""


def recipe_files(recipe: Recipe, corpora: Corpora) -> dict[str, bytes]:
    """Give the resolved recipe and the code of the user's own kinds of step, by their file names."""
    text = _HEADER + as_yaml(sections(recipe, corpora))
    files = {RECIPE_FILE: text.encode()}
    for _, steps in recipe.steps:
        for do in (step.get("do") for step in steps.entries().values()):
            if code := kinds.own_file(str(do.value), [f for f in (do.folder, recipe.path.parent) if f]):
                files[code.name] = code.read_bytes()
    return files


def sections(recipe: Recipe, corpora: Corpora) -> dict[str, Any]:
    """Give the sections of a planned recipe as plain values, with absolute paths.

    The preset stays by name, with nothing left to set, because a run folder remembers it.
    """
    tree = recipe.template
    steps = {name: _with_architecture(step) for name, step in tree.get("steps").entries().items()}
    data = tree.get("data").plain() or {}
    for name, part in corpora.from_data_option.items():
        corpus, _, side = name.partition(".")
        data[corpus] = data.get(corpus, {}) | {side: part} if side else part
    written = {
        "title": recipe.title,
        "source": recipe.pair[0],
        "target": recipe.pair[1],
        "presets": recipe.preset and {recipe.preset: {}},
        "settings": tree.get("settings").plain(),
        "data": _absolute(Tree.wrap(tree.place, data), "data"),
        "demo": tree.get("demo").plain(),
        "unused_steps": tree.get("unused_steps").plain(),
        "steps": _absolute(Tree.of(tree.place, steps), "steps"),
        "grid": {key: _absolute(axis, "steps", *key.split(".")) for key, axis in recipe.grid.axes.items()},
    }
    return {name: section for name, section in written.items() if section}


def _with_architecture(step: Tree) -> Tree:
    """Write out an architecture that is not built in, so that the recipe does not depend on its file."""
    if step.get("arch").plain() is None or variables_in(step.get("arch")):
        return step
    arch, *larger = [
        extending.architecture(size) if size.is_mapping or catalog.is_path(str(size.value)) else size
        for size in sizes_of(suited_architecture(step))
    ]
    if larger:
        arch = Tree(arch.place, [size.plain() for size in (arch, *larger)])
    return Tree.of(step.place, step.children | {"arch": arch})


def _absolute(tree: Tree, *keys: str) -> Any:
    """Make the paths absolute that were given on the command line. `tree` stands under `keys`."""
    variables = Variables(Tree(tree.place), catalog.SizeLimit("Use a smaller recipe."), variables_in(tree))
    return variables.fill(Tree.wrap(tree.place, tree.plain(), tree.folder or Path.cwd()), keys).plain()


class _RecipeDumper(yaml.SafeDumper):
    """Writes YAML that `catalog.read_file` reads back as it was."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quote a string that would be read as something else, such as the title `1e3`."""
        is_plain = text.isprintable() and catalog.plain_scalar(text) == text
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_RecipeDumper.add_representer(str, _RecipeDumper.represent_text)


def as_yaml(written: dict[str, Any]) -> str:
    """Write a recipe's sections as YAML."""
    text = yaml.dump(
        written, Dumper=_RecipeDumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )
    return text.replace("\xa0", r"\_")  # the reader would take some of them for indentation
