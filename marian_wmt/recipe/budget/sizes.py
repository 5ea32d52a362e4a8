"""Estimate at planning how much text a training sees, and choose by that among the sizes of its model."""

from collections.abc import Sequence
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.plan import Plan
from marian_wmt.core.step import Step
from marian_wmt.engine.marian.architecture import differing_option
from marian_wmt.engine.marian.settings import TrainingSettings, limits
from marian_wmt.recipe.budget.text import text_profile
from marian_wmt.recipe.tree import Tree

WORDS_PER_WEIGHT = 4
"""A size is worth its cost if its training sees this many target pieces for each weight of its layers."""
_FITTED_BATCH_WORDS = 6000
"""About what `mini-batch-fit` puts into one pass on a GPU."""
_OPEN_ENDED = "30e,100000u"
"""How long a training is taken to be if only early stopping ends it."""


def sizes_of(arch: Tree) -> list[Tree]:
    """List the architectures among which an `arch` leaves the choice. It may be a list, or extend one."""
    if arch.is_mapping:
        if "extends" not in arch.children:
            return [arch]
        return [arch.merged(size.under("extends")) for size in sizes_of(arch.get("extends"))]
    if not isinstance(arch.value, list):
        return [arch]
    if not arch.value or not all(isinstance(item, str | dict) for item in arch.value):
        raise arch.error("a list of sizes names architectures, such as [primed-small, primed-medium].")
    return [Tree.wrap(arch.place, item, arch.folder) for item in arch.value]


def choose_size(steps: Sequence[Step[Any]], plan: Plan) -> int:
    """Choose among steps that differ only in `arch`, and return the index.

    That is the largest whose training is long enough for it, or the one that fits the model it starts from.
    """
    options = [dict(step) for step in steps]
    if not options[0].keys() >= {"data", "marian"}:
        raise UserError("`arch` can list sizes only in a step that trains. Name one architecture.")
    settings = [TrainingSettings.parse(given["arch"] | given["marian"]) for given in options]
    numbers = sorted(range(len(steps)), key=lambda number: layer_weights(settings[number]))
    if init := options[0].get("init"):
        shapes = [init.shape | {name: size.shape[name] for name in _own_shape(size)} for size in settings]
        return next((n for n in numbers if not differing_option(init.shape, shapes[n])), numbers[0])
    lines, per_line = options[0]["data"].expected_lines, text_profile(plan).pieces_per_line
    suitable = [
        number
        for number in numbers
        if words_seen(settings[number], lines, per_line) >= WORDS_PER_WEIGHT * layer_weights(settings[number])
    ]
    return suitable[-1] if suitable else numbers[0]


def _own_shape(settings: TrainingSettings) -> list[str]:
    """The options of the shape that the architecture decides. The vocabulary decides what is tied."""
    return [name for name in settings.shape if not name.startswith("tied-")]


def layer_weights(settings: TrainingSettings) -> int:
    """Count a model's weights without its embeddings."""
    return settings.parameters(0)


def words_per_update(settings: TrainingSettings, per_line: float) -> float:
    """About how many target pieces an update learns from, if a line has `per_line`."""
    options = settings.options
    if options.get("mini-batch-fit"):
        return float(_FITTED_BATCH_WORDS * options.get("optimizer-delay", 1))
    if words := options.get("mini-batch-words"):
        return float(words + per_line / 2)
    return float(options.get("mini-batch", 64) * per_line)


def words_seen(settings: TrainingSettings, lines: int, per_line: float) -> float:
    """About how many target pieces a training sees before `after` ends it, on a corpus of `lines`."""
    update = words_per_update(settings, per_line)
    ends = limits(settings.options.get("after", 0)) or limits(_OPEN_ENDED)
    words = {unit: count * {"e": lines * per_line, "u": update, "t": 1}[unit] for unit, count in ends.items()}
    if "e" in words:
        words["e"] = max(words["e"], (settings.min_updates or 1) * update)
    return min(words.values())
