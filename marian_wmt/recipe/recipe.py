"""A recipe with `extends`, its preset, its variables and every `--set` applied."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.recipe import catalog, yaml_reader
from marian_wmt.recipe.grid import Grid, Point
from marian_wmt.recipe.tree import Tree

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
DEMO = "demo"
NOT_PATHS = ("czeng", "mtdata", "sacrebleu", "pair", "reference", "columns", "lines", "sample")
FILE_SETTINGS = ("lid_model", "udpipe")


@dataclass(frozen=True)
class Recipe:
    """`tree` holds the sections as written, with no variable left in the steps, at the grid's first point."""

    name: str
    preset: str | None
    tree: Tree
    grid: Grid
    steps: list[tuple[Point, Tree]]
    """The steps at each point of the grid."""


def load(name: str, preset: str | None, settings: Sequence[str], has_data: bool, has_gpu: bool) -> Recipe:
    """Without `preset`, take `demo` if there is no data, and otherwise `gpu` or `cpu`."""
    path = catalog.locate(name, catalog.RECIPES)
    tree = read(path)
    changes = [_parse_setting(text) for text in settings]
    has_data = (
        has_data or bool(tree.get("data").plain()) or any(key.startswith("data.") for key, _ in changes)
    )
    preset = _choose_preset(tree, preset, ("gpu" if has_gpu else "cpu") if has_data else DEMO)
    fixed = {key for key, _ in changes}
    changes = [*tree.get("presets").get(preset or "").entries().items(), *changes]
    grid_tree = Tree.of(tree.place, {"grid": tree.get("grid")})
    for key, value in changes:
        grid_tree = grid_tree.merged(value.under(*key.split("."))) if key.startswith("grid") else grid_tree
    grid = Grid(grid_tree.get("grid"), fixed)
    trees = [(point, _apply(tree, [*changes, *grid.changes(point)])) for point in grid.points()]
    for key, value in grid.changes(trees[0][0]):
        if key.partition(".")[0] in set(SECTIONS) - {"steps"} - _variables_in(tree.get("steps")):
            raise value.error(f"a grid varies variables and settings of steps, not `{key}`. Remove it.")
    return Recipe(path.stem, preset, trees[0][1], grid, [(point, at.get("steps")) for point, at in trees])


def read(path: Path, children: tuple[Path, ...] = ()) -> Tree:
    """Read a recipe file, laid over the one that it extends."""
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
    merged = _laid_over(
        parent, Tree.of(tree.place, {k: v for k, v in tree.children.items() if k != "extends"})
    )
    # A variable whose last use this file overwrites is no mistake of its parent's.
    for name in _variables_in(parent) - _variables_in(merged) - tree.get("settings").entries().keys():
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


def _laid_over(below: Tree, above: Tree) -> Tree:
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


def _parse_setting(text: str) -> tuple[str, Tree]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip() or key.count(".") > yaml_reader.MAX_DEPTH:
        raise UserError(f"--set {text}: write it as KEY=VALUE, such as --set final.average=4.")
    return key.strip(), yaml_reader.read_value(value.strip(), f"--set {text}")


def _choose_preset(tree: Tree, asked: str | None, default: str) -> str | None:
    presets = tree.get("presets").entries()
    if asked is None and (not presets or (len(presets) == 1 and default not in presets)):
        return next(iter(presets), None)
    for name in presets:
        if name.lower() == (asked or default).lower():
            return name
    raise UserError(
        f"--preset: this recipe has no preset '{asked or default}'. {suggest(asked or '', presets)}"
    )


def _apply(tree: Tree, changes: list[tuple[str, Tree]]) -> Tree:
    """Set the variables, put them into the steps, and then make the changes that name a step or a section."""
    steps = tree.get("steps")
    used = _variables_in(steps).union(*(_variables_in(value) for _, value in changes))
    names = {*steps.entries(), *(key.split(".")[1] for key, _ in changes if key.startswith("steps."))}
    variables = tree.get("settings")
    direct = []
    for name, value in variables.entries().items():
        if name not in used:
            raise value.error(f"no step uses ${name}. {suggest(name, used)}")
    for key, value in changes:
        keys = key.split(".")
        if keys[0] in used and (len(keys) == 1 or keys[0] not in names):
            variables = variables.merged(value.under(*keys))
        elif keys[0] in names and (len(keys) > 1 or value.is_mapping):
            direct.append(value.under("steps", *keys))
        elif keys[0] in set(SECTIONS) - {"settings", "presets"}:
            direct.append(value.under(*keys))
        elif keys[0] in names:
            raise value.error(f"'{key}' is a step. Name one of its settings, as {key}.SETTING.")
        else:
            known = {*used, *names, "source", "target"}
            raise value.error(f"the recipe has no variable or step '{keys[0]}'. {suggest(keys[0], known)}")
    tree = Tree.of(tree.place, tree.children | {"steps": _filled(steps, variables)})
    for change in direct:
        tree = _laid_over(tree, _filled(change, variables))
    return tree


def _variable(tree: Tree) -> str | None:
    return tree.value[1:] if isinstance(tree.value, str) and re.fullmatch(r"\$\w+", tree.value) else None


def _variables_in(tree: Tree) -> set[str]:
    name = _variable(tree)
    return {name} if name else set[str]().union(*map(_variables_in, tree.children.values()))


def _filled(tree: Tree, variables: Tree) -> Tree:
    if name := _variable(tree):
        if name not in variables.entries():
            raise tree.error(f"${name} has no value. Give it one under `settings:` or in the preset.")
        return variables.get(name)
    return replace(tree, children={key: _filled(child, variables) for key, child in tree.children.items()})
