"""Read a recipe file, laid over those that it extends."""

from dataclasses import replace
from pathlib import Path

from marian_wmt.core.errors import suggest
from marian_wmt.recipe import catalog, yaml_reader
from marian_wmt.recipe.tree import Tree
from marian_wmt.recipe.variables import variables_in

SECTIONS = (
    "title",
    "source",
    "target",
    "data",
    "demo",
    "settings",
    "presets",
    "steps",
    "unused_steps",
    "grid",
)
NOT_PATHS = ("czeng", "mtdata", "sacrebleu", "pair", "reference", "columns", "lines", "sample")
FILE_SETTINGS = ("lid_model", "udpipe")


def read(path: Path, children: tuple[Path, ...] = ()) -> Tree:
    tree = _anchored(yaml_reader.read_file(path), path.parent)
    for name, section in tree.entries().items():
        if name not in (*SECTIONS, "extends"):
            raise section.error(f"a recipe has no section '{name}'. {suggest(name, (*SECTIONS, 'extends'))}")
    if (extends := tree.get("extends")).plain() is None:
        return tree
    with extends.blamed():
        parent_path = catalog.locate(str(extends.plain()), catalog.RECIPES)
    if parent_path.resolve() in (*children, path.resolve()):
        raise extends.error(f"{parent_path} ends up extending itself. Remove one `extends`.")
    parent = read(parent_path, (*children, path.resolve()))
    for preset in parent.get("presets").entries().values():
        _overrule(preset.entries(), tree)
    merged = laid_over(
        parent, Tree.of(tree.place, {k: v for k, v in tree.children.items() if k != "extends"})
    )
    # A variable whose last use this file overwrites is no mistake of its parent's.
    for name in variables_in(parent) - variables_in(merged) - tree.get("settings").entries().keys():
        for section in (merged.get("settings"), *merged.get("presets").entries().values()):
            section.entries().pop(name, None)
    return merged


def _overrule(preset: dict[str, Tree], later: Tree) -> None:
    """Let what a file writes win over a preset of the file that it extends."""
    for key, value in list(preset.items()):
        head, corpus, *_ = [*key.split("."), ""]
        if key in later.get("settings").entries() or (
            head == "data" and corpus in later.get("data").entries()
        ):
            del preset[key]
        elif "." in key and (written := later.get("steps").at(key.removeprefix("steps.").split("."))):
            preset[key] = value.merged(written)


def laid_over(below: Tree, above: Tree) -> Tree:
    """A step that is given whole as another kind keeps none of its settings."""
    for name, step in above.get("steps").entries().items():
        kind = step.get("do").value
        if len(step.children) > 1 and kind not in (None, below.get("steps").get(name).get("do").value):
            below = below.merged(Tree(step.place).under("steps", name))
    return below.merged(above)


def _anchored(tree: Tree, folder: Path, keys: tuple[str, ...] = ()) -> Tree:
    """Make the paths in a recipe file relative to that file."""
    if tree.is_mapping:
        children = {
            key: _anchored(sub, folder, (*keys, *key.split("."))) for key, sub in tree.children.items()
        }
        return Tree.of(tree.place, children)
    if keys[:1] == ("presets",):
        keys = keys[2:]

    def anchor(value: object, key: str) -> object:
        if isinstance(value, list):
            return [anchor(item, key) for item in value]
        if isinstance(value, dict):
            return {name: anchor(item, name) for name, item in value.items()}
        if not isinstance(value, str):
            return value
        is_corpus = keys[0] == "data" and key not in NOT_PATHS
        if is_corpus or key in FILE_SETTINGS or (key in ("extends", "arch") and catalog.is_path(value)):
            return value if value.startswith("$") else str(folder.absolute() / Path(value).expanduser())
        return value

    return replace(tree, value=anchor(tree.value, keys[-1])) if keys else tree
