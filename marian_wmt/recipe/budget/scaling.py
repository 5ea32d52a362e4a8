"""Make a recipe's work longer or shorter by one factor, so that its steps keep their proportions."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from marian_wmt.engine.marian.settings import limits
from marian_wmt.recipe.budget import sizes
from marian_wmt.recipe.budget.text import text_profile
from marian_wmt.recipe.planning import RecipePlan, suited_architecture
from marian_wmt.recipe.recipe import Recipe
from marian_wmt.recipe.tree import Tree
from marian_wmt.steps.data.sample import Sample
from marian_wmt.steps.training.replay import Replay
from marian_wmt.steps.training.train import Train

LEAST_UPDATES, LEAST_LINES = 100, 1000
MOST_EPOCHS, MOST_GROWTH = 40, 5
"""A training grows to at most 40 epochs, and to at most 5 times as many as its recipe allows."""
MOST_WARM_UP = 0.25
_LONGEST_SOURCE = 1.1
"""A training may read so many source pieces for each target piece of its length. Batches count the source."""
_WORDS_PER_DEV_WORD = 15
"""Between two validations a training sees so many times the dev set, but it validates at least twice."""
_INTERVALS = ("disp-freq", "save-freq", "valid-freq")
_COSTLY_READERS = ("translate", "teach", "mine_search")

StepChanges = dict[str, dict[str, Any]]
"""Settings by the name of their step, to be laid over the recipe's."""


class Scaler:
    """The settings of a recipe that a budget may change, with their usual values from its `plan`.

    A value that `--set` gives or that a grid varies is the user's own choice, and stays.
    """

    def __init__(self, recipe: Recipe, plan: RecipePlan) -> None:
        self._recipe, self._per_line = recipe, text_profile(plan).pieces_per_line
        self._trainings: defaultdict[str, list[Train]] = defaultdict(list)
        self._samples: dict[str, int] = {}
        self._replays: dict[str, int] = {}
        costly = _costly_text(plan)
        for name, key in plan.written_steps:
            step, kind = plan.nodes[key].step, self._written(name, "do").value
            if isinstance(step, Train) and kind in ("train", "train_student", "fine_tune"):
                if self._is_free(name, "marian", "after"):
                    self._trainings[name].append(step)
            elif isinstance(step, Sample) and kind == "sample" and self._is_free(name, "lines"):
                if key in costly or step.data.synthetic:
                    self._samples[name] = step.output().expected_lines
            elif isinstance(step, Replay) and kind == "fine_tune" and self._is_free(name, "max_pairs"):
                self._replays[name] = min(step.max_pairs, step.output().expected_lines)

    @property
    def usual(self) -> dict[str, str]:
        """What the recipe itself asks of each step that can be scaled. A stored fit holds only for that."""
        lengths = {
            name: f"{steps[0].options.get('after')}, {len(sizes.sizes_of(self._written(name, 'arch')))} sizes"
            for name, steps in self._trainings.items()
        }
        samples = {name: f"{self._written(name, 'lines').value} lines" for name in self._samples}
        pairs = {f"{name}.mix": f"{self._written(name, 'max_pairs').value} pairs" for name in self._replays}
        return lengths | samples | pairs

    def changes(self, factor: float) -> StepChanges:
        """Give the settings for `factor` times the usual work. 0 gives the least that is of any use."""
        changes: StepChanges = {}
        for name, steps in self._trainings.items():
            options = self._length(steps, factor, grows=name not in self._replays)
            changes[name] = {"marian": {k: v for k, v in options.items() if self._is_free(name, "marian", k)}}
        for name, lines in self._samples.items():
            if (fewer := _rounded(max(factor * lines, LEAST_LINES))) < lines:
                changes[name] = {"lines": fewer}
        for name, pairs in self._replays.items():
            changes.setdefault(name, {})["max_pairs"] = _rounded(max(factor * pairs, LEAST_LINES))
        return changes

    def _length(self, steps: list[Train], factor: float, grows: bool) -> dict[str, Any]:
        """Give Marian's options for a training, whose `steps` are its variants in a grid.

        The limits in target pieces and in updates bound the time, however long either side turns out. That in
        epochs bounds the overfitting, and stays unless it `grows`: a fine-tuning repeats its data itself.
        """
        usual, step = max(((self._words(step), step) for step in steps), key=lambda pair: pair[0])
        batch = sizes.words_per_update(step.training, self._per_line)
        words = _rounded(max(factor * usual, min(usual, LEAST_UPDATES * batch)))
        epoch = max(step.data.expected_lines, 1) * self._per_line
        if epochs := limits(step.options.get("after", 0)).get("e"):
            epochs = max(epochs, min(MOST_GROWTH * epochs, MOST_EPOCHS)) if grows else epochs
        else:
            epochs = max(MOST_EPOCHS, usual / epoch)
        options: dict[str, Any] = {"after": f"{math.ceil(epochs)}e,{words}t"}
        if step.options.get("mini-batch-words") and not step.options.get("mini-batch-fit"):
            options["after"] += f",{math.ceil(_LONGEST_SOURCE * words / batch)}u"
        return options | self._schedule(step, usual / batch, self._words(step, options), batch)

    def _schedule(self, step: Train, usual_updates: float, words: float, batch: float) -> dict[str, str]:
        """Give the options that must follow when a training's length becomes `words`."""
        shares = {
            name: updates / usual_updates
            for name in _INTERVALS
            if (updates := _updates(step.options.get(name)))
        }
        validating = str(step.options.get("valid-freq"))
        usual = float(validating[:-1]) / 100 if validating.endswith("%") else shares.get("valid-freq", 0)
        sparse = min(_WORDS_PER_DEV_WORD * step.dev.expected_lines * self._per_line / max(words, 1), 0.5)
        if 0 < usual < sparse:
            shares["valid-freq"] = 1 / math.floor(1 / sparse)
        options = {name: f"{min(max(100 * share, 0.01), 100):.2f}%" for name, share in shares.items()}
        if _updates(step.options.get("lr-warmup")) > MOST_WARM_UP * words / batch:
            options["lr-warmup"] = f"{MOST_WARM_UP:.0%}"
        return options

    def _words(self, step: Train, options: Mapping[str, Any] | None = None) -> float:
        settings = step.training.with_options(options or {})
        return sizes.words_seen(settings, step.data.expected_lines, self._per_line)

    def _written(self, name: str, *keys: str) -> Tree:
        return self._recipe.tree.get("steps").at([name, *keys]) or Tree("")

    def is_varied(self, name: str, *keys: str) -> bool:
        """Tell whether the grid varies a setting of the step `name`."""
        written = (steps.at([name, *keys]) for _, steps in self._recipe.steps)
        return len({repr(tree and tree.plain()) for tree in written}) > 1

    def _is_free(self, name: str, *keys: str) -> bool:
        written = self._written(name, *keys)
        is_given = written.plain() is not None and written.place.startswith("--set")
        return not (is_given or self.is_varied(name, *keys))


def changed(recipe: Recipe, changes: StepChanges, chosen_sizes: Mapping[str, int]) -> Recipe:
    """Lay `changes` over the recipe's steps, and let each step in `chosen_sizes` have that of its sizes."""

    def in_steps(steps: Tree) -> Tree:
        children = dict(steps.children)
        for name in children.keys() & {*changes, *chosen_sizes}:
            step = children[name]
            if "arch" in step.children:
                arch = suited_architecture(step)
                if name in chosen_sizes and len(listed := sizes.sizes_of(arch)) > 1:
                    arch = listed[chosen_sizes[name]]
                step = replace(step, children=step.children | {"arch": arch})
            children[name] = step.merged(Tree.wrap(step.place, changes.get(name, {})))
        return replace(steps, children=children)

    def in_recipe(tree: Tree) -> Tree:
        return replace(tree, children=tree.children | {"steps": in_steps(tree.get("steps"))})

    return replace(
        recipe,
        tree=in_recipe(recipe.tree),
        template=in_recipe(recipe.template),
        steps=[(point, in_steps(steps)) for point, steps in recipe.steps],
    )


def _costly_text(plan: RecipePlan) -> set[str]:
    """Find the keys of the corpora that are translated or mined, whole or in shards, but not for a report."""
    reported = {
        corpus.key for node in plan.nodes.values() for corpus in getattr(node.step, "sets", {}).values()
    }
    costly: set[str] = set()
    for key, node in reversed(plan.nodes.items()):
        if node.step.kind in _COSTLY_READERS or (key in costly and node.step.kind == "split"):
            costly.update(node.needs)
    return costly - reported


def _updates(interval: object) -> float:
    """Read an option that counts updates. One that is absent, a share or in other units gives 0."""
    return 0 if interval is None or str(interval).endswith("%") else limits(interval).get("u", 0)


def _rounded(count: float) -> int:
    """Round to three digits."""
    return round(float(f"{count:.3g}"))
