"""From a recipe to a plan."""

import re
from pathlib import Path

from pydantic import BaseModel

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.plan import Plan
from marian_wmt.core.source_files import Digests
from marian_wmt.core.store import Store
from marian_wmt.recipe import catalog, yaml_reader
from marian_wmt.recipe.corpora import Corpora
from marian_wmt.recipe.recipe import Recipe
from marian_wmt.recipe.tree import Tree
from marian_wmt.recipe.validation import validate
from marian_wmt.steps import kinds
from marian_wmt.steps.artifacts import Language

MAX_CHAIN = 100


class _Heading(BaseModel):
    source: Language
    target: Language
    title: str


def make_plan(recipe: Recipe, data: Path | None, store: Store, digests: Digests) -> Plan:
    """Check every step against its inputs and give it its key. Nothing is written."""
    return _Planner(recipe, data, store, digests).plan()


class _Planner:
    def __init__(self, recipe: Recipe, data: Path | None, store: Store, digests: Digests) -> None:
        tree = recipe.tree
        written = Tree.of(tree.place, {name: tree.get(name) for name in _Heading.model_fields})
        heading = validate(_Heading, written, "the recipe", {"title": recipe.name})
        if heading.source == heading.target:
            raise tree.get("target").error("source and target are the same language. Change one.")
        pair = (heading.source, heading.target)
        self._name, self._tree = recipe.name, tree
        self._steps = {name: step for name, step in tree.get("steps").entries().items() if step.plain()}
        self._corpora = Corpora(recipe, pair, data, digests)
        self._defaults = {
            "pair": pair,
            "title": heading.title,
            "demo": self._corpora.generated,
            "origins": self._corpora.origins(),
        }
        self._plan = Plan(store)
        self._outputs: dict[str, Artifact] = {}
        self._open: list[str] = []

    def plan(self) -> Plan:
        if not self._steps:
            raise self._tree.error("the recipe has no steps. Add `steps:`, or `extends: cs-en-tbt`.")
        for name, tree in self._steps.items():
            if name in self._corpora.names or not re.fullmatch(r"\w[\w-]{0,59}", name):
                raise tree.error(
                    f"a step cannot be called '{name}'. Use letters, digits, _ and -, and no corpus's name."
                )
        for name in self._steps:
            self._resolve(name)
        for name in sorted(self._corpora.unused):
            raise self._tree.get("data").get(name).error(f"no step uses the corpus '{name}'. Check its name.")
        publishers = [node for node in self._plan.nodes.values() if node.step.publishes]
        if len(publishers) > 1:
            raise UserError(
                f"{publishers[1].place}: '{publishers[0].name}' already reports. Keep one of them."
            )
        return self._plan

    def _resolve(self, name: str) -> Artifact:
        name = self._corpora.canonical(name)
        if name in self._outputs:
            return self._outputs[name]
        if name in self._corpora.names:
            output: Artifact = self._plan.add(name, self._corpora.step(name), self._name)
        elif name not in self._steps:
            known = [*self._steps, *self._corpora.names]
            raise ValueError(f"names no step or corpus: '{name}'. {suggest(name, known)}")
        elif name in self._open or len(self._open) > MAX_CHAIN:
            chain = " → ".join([*self._open[self._open.index(name) if name in self._open else -2 :], name])
            raise ValueError(f"makes a circle, or a chain of over {MAX_CHAIN} steps: {chain}")
        else:
            self._open.append(name)
            output = self._add(name, self._steps[name])
            self._open.pop()
        self._outputs[name] = output
        return output

    def _add(self, name: str, tree: Tree) -> Artifact:
        do, settings = tree.get("do"), {key: value for key, value in tree.entries().items() if key != "do"}
        if do.plain() is None:
            raise tree.error(f"step '{name}' needs `do:` with its kind. {suggest('', kinds.names())}")
        with do.blamed():
            kind = kinds.find(str(do.plain()))
        if isinstance((arch := tree.get("arch")).value, str):
            with arch.blamed():
                settings["arch"] = yaml_reader.read_file(catalog.locate(arch.value, catalog.ARCHITECTURES))
        step = validate(kind, Tree.of(tree.place, settings), f"step '{name}'", self._defaults, self._resolve)
        with tree.blamed(f"in step '{name}', "):
            output: Artifact = self._plan.add(name, step, tree.place)
        return output
