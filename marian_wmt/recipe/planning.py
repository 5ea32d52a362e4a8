"""Turn a recipe into a plan: check every step against its inputs and give it its key."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.plan import Plan
from marian_wmt.core.step import Artifact, Output, Step
from marian_wmt.core.store import Store
from marian_wmt.recipe import catalog, extending
from marian_wmt.recipe.budget.sizes import choose_size, sizes_of
from marian_wmt.recipe.conditions import applicable
from marian_wmt.recipe.corpora import Corpora, HeldOutSet
from marian_wmt.recipe.leaks import LeakGuard, refuse_leaks
from marian_wmt.recipe.migration import add_earlier_cleaning
from marian_wmt.recipe.recipe import Point, Recipe
from marian_wmt.recipe.tree import Tree, validate
from marian_wmt.steps import kinds
from marian_wmt.steps.artifacts import Corpus, ImportedSystem, Model

if TYPE_CHECKING:  # a recipe without a report starts faster without its code
    from marian_wmt.steps.decoding.report import Report

MAX_CHAIN = 100
MAX_STEPS = 50_000
_TOO_MANY_STEPS = f"the plan would have over {MAX_STEPS:,} steps. Use fewer `shards`, or a smaller grid."


def make_plan(recipe: Recipe, corpora: Corpora, store: Store) -> "RecipePlan":
    """Plan `recipe` for the run folder whose steps are in `store`. Nothing is written."""
    return _Planner(recipe, corpora, store).plan()


def kind_of(step: Tree, recipe: Path) -> type[Step[Any]]:
    """Find the class that a step's `do` names. A user's own lies beside that file or beside the `recipe`."""
    do = step.get("do")
    with do.blamed():
        return kinds.find(str(do.plain()), [folder for folder in (do.folder, recipe.parent) if folder])


class RecipePlan(Plan):
    """A plan that knows which of the recipe's steps each node is for, and refuses to grow past MAX_STEPS."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.written_steps: list[tuple[str, str]] = []
        """The name of each step of the recipe with its key, and with that of each of its helpers."""
        self.sizes: dict[str, set[int]] = {}
        """For each step whose `arch` is a list, the indices of those that were chosen."""

    def add(self, name: str, step: Step[Output], place: str) -> Output:
        if len(self.nodes) >= MAX_STEPS:
            raise UserError(_TOO_MANY_STEPS)
        output = super().add(name, step, place)
        self.written_steps.append((re.split(r"[+.]", name)[0], output.key))
        return output


class _Planner:
    """Plans the steps at each point of the grid. A step is named after the grid's values that reach it."""

    def __init__(self, recipe: Recipe, corpora: Corpora, store: Store) -> None:
        self._recipe, self._corpora = recipe, corpora
        self._defaults = {"pair": recipe.pair, "title": recipe.title, "demo": corpora.generated}
        self._defaults["built_by"] = ", preset ".join(filter(None, (recipe.name, recipe.preset)))
        self._plan = RecipePlan(store)
        self._varied = _varied(recipe.steps)
        self._planned: dict[str, Artifact] = {}
        self._read: dict[str, Artifact] = {}
        self._architectures: dict[str, Tree] = {}

    def plan(self) -> RecipePlan:
        """Plan every point of the grid, and then one report for them all."""
        unused = self._recipe.tree.get("unused_steps")
        if unused.plain() not in (None, "run", "skip"):
            raise unused.error("`unused_steps` is `run` or `skip`. Write one of them.")
        skips = unused.value == "skip"
        at_points = (self._point(point, steps, skips) for point, steps in self._recipe.steps)
        reports = list(filter(None, at_points))
        if reports:
            name, written, report = reports[0]
            with written.blamed(f"in step '{name}', "):
                self._plan.add(name, report.joined([other for *_, other in reports]), written.place)
        if (unread := self._corpora.unused()) and not skips:
            name = min(unread)
            raise self._corpora.written[name].error(f"no step uses the corpus '{name}'. Check its name.")
        return self._plan

    def _point(self, point: Point, steps: Tree, skips: bool) -> tuple[str, Tree, "Report"] | None:
        """Plan the steps at one point of the grid, and return the report there, if the recipe has one."""
        self._at = point
        written = {name: step for name, step in steps.entries().items() if step.plain()}
        self._steps = applicable(written, self._corpora)
        self._guard = LeakGuard(self._steps, self._corpora)
        self._outputs: dict[str, Artifact] = {}
        self._grid_values_used: dict[str, Point] = {}
        self._open: list[str] = []
        self._check_names()
        reporters = [name for name, step in self._steps.items() if step.get("do").value == "report"]
        if len(reporters) > 1:
            raise self._steps[reporters[1]].error(f"'{reporters[0]}' already reports. Keep one of them.")
        for name, step in self._steps.items():
            if not (name in reporters or (reporters and skips) or _is_optional(step)):
                self._resolve(name)
        if not reporters:
            return None
        return reporters[0], self._steps[reporters[0]], self._report(reporters[0])

    def _check_names(self) -> None:
        if not self._steps:
            raise self._recipe.tree.error("the recipe has no steps. Add `steps:`, or `extends: cs-en-tbt`.")
        for name, tree in self._steps.items():
            is_taken = name in self._corpora.names and not _is_optional(tree)
            if is_taken or not re.fullmatch(r"\w[\w-]{0,59}", name):
                raise tree.error(
                    f"a step cannot be called '{name}'. Use letters, digits, _ and -, and no corpus's name."
                )

    def _resolve(self, name: str) -> Artifact:
        """Return the output of the step or corpus `name`, planning it first if need be."""
        name = self._corpora.canonical(name)
        if name in self._corpora.names:
            return self._corpus(name)
        if name not in self._steps:
            known = [*self._steps, *self._corpora.names]
            raise ValueError(f"names no step or corpus: '{name}'. {suggest(name, known)}")
        if name in self._open or len(self._open) > MAX_CHAIN:
            start = self._open.index(name) if name in self._open else -2
            chain = " → ".join([*self._open[start:], name])
            raise ValueError(f"makes a circle, or a chain of over {MAX_CHAIN} steps: {chain}")
        if name not in self._outputs:
            self._outputs[name] = self._add(name)
        return self._outputs[name]

    def _corpus(self, name: str) -> Artifact:
        if name not in self._read:
            step = self._corpora.step(name)
            if isinstance(step, HeldOutSet):
                warnings.warn(
                    f"there is no {name} set, so one is held out of the training data.", stacklevel=1
                )
            corpus: Corpus = self._plan.add(name, step, self._recipe.name)
            self._read[name] = replace(corpus, is_test=self._guard.is_test_corpus(name))
        return self._read[name]

    def _add(self, name: str) -> Artifact:
        step, tree, grid = self._step(name), self._steps[name], self._recipe.grid
        used = {key: self._at[key] for key in self._varied.get(name, ())}
        for artifact in step.inputs():
            used |= self._grid_values_used.get(artifact.name, {})
        label = grid.label(name, used)
        self._grid_values_used[label] = used
        if (key := f"{label} {step.key()}") not in self._planned:
            checks = self._guard.checks(step, self._resolve)
            with tree.blamed(f"in step '{label}', "):
                shards = getattr(step, "shards", 1)
                if isinstance(shards, int) and shards * grid.count(used) > MAX_STEPS:
                    raise UserError(_TOO_MANY_STEPS)
                refuse_leaks(step)
                passed = [self._plan.add(f"{check.data.name}.overlap", check, tree.place) for check in checks]
                kept = add_earlier_cleaning(self._plan, label, step, tree.place)
                output = kept or self._plan.add(label, step, tree.place)
                self._plan.wait_for(output.key, passed)
                self._planned[key] = self._guard.marked(name, step, output)
        return self._planned[key]

    def _step(self, name: str) -> Step[Any]:
        tree = self._steps[name]
        if tree.get("do").plain() is None:
            raise tree.error(f"step '{name}' needs `do:` with its kind. {suggest('', kinds.names())}")
        kind, settings = kind_of(tree, self._recipe.path), tree.without("do", "optional")
        if tree.get("do").value == "clean":
            settings = self._guard.excluding_sets(name, settings)
        self._open.append(name)
        steps = [
            validate(kind, variant, f"step '{name}'", self._defaults, self._resolve)
            for variant in self._in_each_size(settings)
        ]
        self._open.pop()
        if len(steps) == 1:
            return steps[0]
        with tree.blamed(f"in step '{name}', "):
            chosen = choose_size(steps, self._plan)
        self._plan.sizes.setdefault(name, set()).add(chosen)
        return steps[chosen]

    def _in_each_size(self, settings: Tree) -> list[Tree]:
        """Give a step's settings once for each architecture that its `arch` lists."""
        if "arch" not in settings.children:
            return [settings]
        return [
            Tree.of(settings.place, settings.children | {"arch": self._architecture(size)})
            for size in sizes_of(suited_architecture(settings))
        ]

    def _architecture(self, arch: Tree) -> Tree:
        """Return Marian's options for an `arch`, which may also name a step whose model lends its own."""
        name = arch.value
        if (
            isinstance(name, str)
            and name in self._steps
            and name not in catalog.built_in(catalog.ARCHITECTURES)
        ):
            try:
                lender = self._resolve(name)
            except ValueError as error:
                raise arch.error(f"`arch` {error}.") from None
            model = lender.network if isinstance(lender, ImportedSystem) else lender
            if not isinstance(model, Model):
                raise arch.error(f"`arch` needs an architecture or a model, but '{name}' gives {model.noun}.")
            return Tree.wrap(arch.place, model.shape | {"max-length": model.max_length})
        if (written := repr(arch.plain())) not in self._architectures:
            self._architectures[written] = extending.architecture(arch)
        return self._architectures[written]

    def _report(self, name: str) -> "Report":
        """Make the report at this point, with the systems that the grid varies under their labels."""
        report, grid = cast("Report", self._step(name)), self._recipe.grid
        if name in self._varied:
            raise self._steps[name].error(
                f"a grid has one report, so it cannot vary '{name}'. Vary other steps."
            )
        used = {
            system: self._grid_values_used.get(model.name, {}) for system, model in report.systems.items()
        }
        systems = {grid.label(system, used[system]): model for system, model in report.systems.items()}
        values = {grid.label(system, point): grid.values(point) for system, point in used.items() if point}
        return report.model_copy(update={"systems": systems, "grid": values})


def suited_architecture(settings: Tree) -> Tree:
    """Return a step's `arch`, with `base` and `big` fitted if a built-in preset lets the data set the length.

    The papers' schedules count updates, so on a small corpus such a training would end during its warm-up.
    """
    arch, length = settings.get("arch"), settings.at(["marian", "after"])
    is_built_in = length and length.folder and length.folder.is_relative_to(catalog.RECIPES)
    if arch.value in ("base", "big") and length and is_built_in and "e," in str(length.value):
        return replace(arch, value=f"{arch.value}-fitted")
    return arch


def _is_optional(step: Tree) -> bool:
    optional = step.get("optional")
    if not isinstance(optional.plain(), bool | None):
        raise optional.error("`optional` is true or false. Write one of them.")
    return bool(optional.value)


def _varied(steps: list[tuple[Point, Tree]]) -> dict[str, set[str]]:
    """Find, for each step, the keys of the grid that change its own settings."""
    written = {tuple(point.items()): tree.plain() or {} for point, tree in steps}
    varied: dict[str, set[str]] = {}
    for point, _ in steps:
        here = written[tuple(point.items())]
        for key in point:
            first = written[tuple((point | {key: 0}).items())]
            for name, settings in here.items():
                if settings != first.get(name):
                    varied.setdefault(name, set()).add(key)
    return varied
