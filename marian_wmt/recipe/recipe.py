"""Choose a recipe's preset, and apply it with the variables and every `--set` at each point of the grid."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.recipe import catalog
from marian_wmt.recipe.extending import SECTIONS, RecipeFile, laid_over
from marian_wmt.recipe.given_models import default_pair, with_model_paths
from marian_wmt.recipe.tree import Tree, validate
from marian_wmt.recipe.variables import Variables, followers, variables_in, with_shared_settings
from marian_wmt.steps.artifacts import Language

MAX_POINTS = 1000
MAX_MINUTES = 1_000_000
MAX_GRID_VALUES = 3_000_000
"""The values of a recipe at all the points of its grid together."""

Change = tuple[str, Tree]
"""A key such as `final.average` with its value, from a preset, the grid or `--set`."""
Point = dict[str, int]
"""For each key of the grid, the index of its value."""
DEMO = "demo"
MEDIUM_FROM_PAIRS, GPU_FROM_PAIRS = 100_000, 3_000_000
_SIZES = {"cpu", "medium", "gpu"}


class Grid:
    """The settings that a recipe varies, with keys as for `--set`. An empty grid has one point."""

    def __init__(self, tree: Tree, fixed: set[str]) -> None:
        """Read the `grid:` section. The `fixed` keys were given one value with `--set`, which wins."""
        self._axes = {key: axis for key, axis in dict(_flat(tree)).items() if axis.value and key not in fixed}
        for key, axis in self._axes.items():
            if not isinstance(axis.value, list) or len(set(map(repr, axis.value))) < len(axis.value):
                raise axis.error(f"the grid's `{key}` needs a list of different values, such as [1, 8].")
        if (count := self.count(self._axes)) > MAX_POINTS:
            raise tree.error(
                f"the grid has {count:,} combinations, over the limit of {MAX_POINTS:,}. Split it."
            )

    @property
    def axes(self) -> dict[str, Tree]:
        """The list of values for each key."""
        return self._axes

    def points(self) -> list[Point]:
        """List every combination of values."""
        choices = product(*(range(len(axis.value)) for axis in self._axes.values()))
        return [dict(zip(self._axes, choice, strict=True)) for choice in choices]

    def values(self, point: Point) -> dict[str, Any]:
        """Return the values at `point` in the grid's own order, which enters the report's key."""
        return {key: axis.value[point[key]] for key, axis in self._axes.items() if key in point}

    def changes(self, point: Point) -> list[tuple[str, Tree]]:
        """Return the values at `point` as if they had been given with `--set`."""
        axes, values = self._axes, self.values(point)
        return [(key, Tree.wrap(axes[key].place, value, axes[key].folder)) for key, value in values.items()]

    def count(self, keys: Iterable[str]) -> int:
        """Count the combinations of the values of `keys`."""
        return math.prod(len(self._axes[key].value) for key in keys)

    def label(self, name: str, point: Mapping[str, int]) -> str:
        """Name a step or system after its values, as in `final+no-tag_target+blocks+average8`."""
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


class _Heading(BaseModel):
    """The settings at the top of a recipe."""

    source: Language
    target: Language
    title: str


@dataclass(frozen=True)
class Recipe:
    """A recipe that is ready to be planned."""

    path: Path
    preset: str | None
    title: str
    pair: tuple[str, str]
    tree: Tree
    """The sections with all variables filled in, at the grid's first point."""
    grid: Grid
    steps: list[tuple[Point, Tree]]
    """The steps at each point of the grid."""
    set_data: Tree
    """What `--set` changed under `data:`. It wins over `--data`."""
    template: Tree
    """Like `tree`, but before the grid is applied: what that varies is still a variable under `settings`."""
    minutes: float | None = None
    """The time budget of the whole run."""

    @property
    def name(self) -> str:
        """The file's name without its extension."""
        return self.path.stem


def parse_setting(text: str) -> Change:
    """Read the KEY=VALUE of one `--set`."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip() or key.count(".") > catalog.MAX_DEPTH:
        raise UserError(f"--set {text}: write it as KEY=VALUE, such as --set final.average=4.")
    return key.strip(), catalog.read_value(value.strip(), f"--set {text}")


def resolve(file: RecipeFile, preset: str | None, settings: Sequence[Change]) -> Recipe:
    """Apply to `file` its preset, then the `settings` from `--set`, then each point of its grid."""
    presets = list(file.tree.get("presets").get(preset or "").entries().items())
    written_grid = _section("grid", [*presets, *settings], file.tree)
    grid = Grid(written_grid, fixed={key for key, _ in settings})
    points = grid.points()
    changer = _Changer(file, presets, [*settings, *grid.changes(points[0])], len(points))
    trees = [(point, changer.apply([*settings, *grid.changes(point)])) for point in points]
    for key, value in grid.changes(points[0]):
        if key.partition(".")[0] in set(SECTIONS) - {"steps"} - file.variables:
            raise value.error(f"a grid varies variables and settings of steps, not `{key}`. Remove it.")
    tree = trees[0][1]
    if absent := [side for side in ("source", "target") if tree.get(side).plain() is None]:
        pair = default_pair(tree.get("steps"))
        tree = tree.merged(Tree.wrap(tree.place, {side: pair[side] for side in absent if pair}))
    written = Tree.of(tree.place, {name: tree.get(name) for name in _Heading.model_fields})
    heading = validate(_Heading, written, "the recipe", {"title": file.path.stem})
    if heading.source == heading.target:
        raise tree.get("target").error("source and target are the same language. Change one.")
    return Recipe(
        path=file.path,
        preset=preset,
        title=heading.title,
        pair=(heading.source, heading.target),
        tree=tree,
        grid=grid,
        steps=[(point, at_point.get("steps")) for point, at_point in trees],
        set_data=_section("data", settings, Tree(tree.place)),
        template=changer.apply([*settings], {key.partition(".")[0] for key in grid.axes})
        if grid.axes
        else tree,
        minutes=_minutes(tree.get("minutes")),
    )


def _minutes(written: Tree) -> float | None:
    if (minutes := written.plain()) is None:
        return None
    if type(minutes) not in (int, float) or not 0 < minutes <= MAX_MINUTES:
        raise written.error(
            f"`minutes` is a number above 0 and at most {MAX_MINUTES:,}, not {minutes!r}. "
            "Write it without a unit, such as 120 for two hours."
        )
    return float(minutes)


def _section(name: str, changes: Sequence[Change], tree: Tree) -> Tree:
    """Return one section of `tree` as the `changes` leave it."""
    changed = Tree.of(tree.place, {name: tree.get(name)})
    for key, value in changes:
        if key.partition(".")[0] == name:
            changed = changed.merged(value.under(*key.split(".")))
    return changed.get(name)


class _Changer:
    """Makes the changes of a preset, and then those of the user, at each of the grid's `points`."""

    def __init__(self, file: RecipeFile, preset: list[Change], settings: list[Change], points: int) -> None:
        self._tree, self._defaults = file.tree, file.tree.get("settings")
        self._max_values = min(catalog.MAX_VALUES, MAX_GRID_VALUES // points)
        added = {key.split(".")[1] for key, _ in (*preset, *settings) if key.startswith("steps.")}
        self._steps = {*file.tree.get("steps").entries(), *added}
        self._used = variables_in([file.tree, *(value for _, value in settings)])
        self._known = self._used | file.variables
        for name, value in self._defaults.entries().items():
            if name not in self._known:
                raise value.error(f"no step uses ${name}. {suggest(name, self._used)}")
        overruled = followers(self._defaults, {key for key, _ in settings})
        self._preset = [
            self._placed(key, value, self._known) for key, value in preset if key not in overruled
        ]

    def apply(self, settings: list[Change], varied: Collection[str] = ()) -> Tree:
        """Set the variables, fill them in, and then make the changes that name a step or a section.

        With the `varied` variables and steps of a grid, these and each `$step.setting` are not filled in.
        """
        changes = [*self._preset, *(self._placed(key, value, self._used) for key, value in settings)]
        values = self._defaults
        for change in changes:
            if "settings" in change.children:
                values = values.merged(change.get("settings"))
        limit = catalog.SizeLimit("Use fewer variables, or a smaller grid.", self._max_values)
        variables = Variables(values, limit, varied)
        sections = self._tree.without("settings", "presets").children
        filled = {
            name: variables.fill(sections[name], (name,)) for name in sections.keys() & {"steps", "data"}
        }
        tree = Tree.of(self._tree.place, sections | filled)
        for change in changes:
            if "settings" not in change.children:
                tree = laid_over(tree, change if "grid" in change.children else variables.fill(change))
        if varied:
            kept = {name: value for name, value in values.entries().items() if name in varied}
            tree = tree.merged(variables.fill(Tree.of(tree.place, kept).under("settings")))
        steps = tree.get("steps") if varied else with_shared_settings(tree.get("steps"))
        return Tree.of(tree.place, tree.children | {"steps": with_model_paths(steps)})

    def _placed(self, key: str, value: Tree, variables: set[str]) -> Tree:
        """Nest a change where it belongs: under `settings`, under `steps`, or in its own section."""
        head, *rest = keys = key.split(".")
        if head in variables and not (rest and head in self._steps):
            return value.under("settings", *keys)
        if head in self._steps and (rest or value.is_mapping):
            return value.under("steps", *keys)
        if head in SECTIONS:
            return value.under(*keys)
        if head in self._steps:
            raise value.error(f"'{key}' is a step. Name one of its settings, as {key}.SETTING.")
        known = {*self._used, *self._steps, "source", "target", "minutes"}
        raise value.error(f"the recipe has no variable or step '{head}'. {suggest(head, known)}")


class PresetChoice(NamedTuple):
    """A preset, and the reason for it if the user did not name it."""

    name: str | None
    reason: str = ""

    def __str__(self) -> str:
        return f"The preset is `{self.name}`, because {self.reason}. --preset chooses another."


def named_preset(presets: Collection[str], name: str, reason: str = "") -> PresetChoice:
    """Find the preset `name`, in any letter case."""
    for preset in presets:
        if preset.lower() == name.lower():
            return PresetChoice(preset, reason)
    raise UserError(f"--preset: this recipe has no preset '{name}'. {suggest(name, presets)}")


def default_preset(
    presets: Collection[str],
    stored: str | None,
    has_data: bool,
    has_gpu: bool,
    count_pairs: Callable[[], int],
) -> PresetChoice:
    """Choose among `presets` when `--preset` is left out.

    `stored` is the preset of the run folder, and `count_pairs` estimates the training data, or gives 0.
    """
    if len(presets) <= 1:
        return PresetChoice(next(iter(presets), None))
    if stored in presets and stored != DEMO and (has_data or stored not in _SIZES):
        return PresetChoice(stored, "the run folder was started with it")
    if not has_data:
        return named_preset(presets, DEMO, "there is no --data")
    if not has_gpu:
        return named_preset(presets, "cpu", "there is no GPU")
    if not _SIZES.issubset(presets) or not (pairs := count_pairs()):
        return named_preset(presets, "gpu", "there is a GPU")
    corpus = f"the training data has about {round(pairs, 2 - len(str(pairs))):,} pairs"
    if pairs < MEDIUM_FROM_PAIRS:
        return PresetChoice(
            "cpu", f"{corpus}, and small models suit fewer than {MEDIUM_FROM_PAIRS:,}, on a GPU too"
        )
    if pairs < GPU_FROM_PAIRS:
        return PresetChoice(
            "medium", f"there is a GPU, and {corpus}, fewer than the {GPU_FROM_PAIRS:,} for `gpu`"
        )
    return PresetChoice("gpu", f"there is a GPU, and {corpus}")
