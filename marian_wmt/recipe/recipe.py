"""A recipe with `extends`, its preset, its variables and every `--set` applied."""

from collections.abc import Sequence
from dataclasses import dataclass

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.recipe import catalog, yaml_reader
from marian_wmt.recipe.extending import SECTIONS, laid_over, read
from marian_wmt.recipe.grid import Grid, Point
from marian_wmt.recipe.tree import Tree
from marian_wmt.recipe.variables import filled, variables_in

DEMO = "demo"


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
        if key.partition(".")[0] in set(SECTIONS) - {"steps"} - variables_in(tree.get("steps")):
            raise value.error(f"a grid varies variables and settings of steps, not `{key}`. Remove it.")
    return Recipe(path.stem, preset, trees[0][1], grid, [(point, at.get("steps")) for point, at in trees])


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
    used = variables_in(steps).union(*(variables_in(value) for _, value in changes))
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
    tree = Tree.of(tree.place, tree.children | {"steps": filled(steps, variables)})
    for change in direct:
        tree = laid_over(tree, filled(change, variables))
    return tree
