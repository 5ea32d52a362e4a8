"""Fit a recipe to `minutes`, and keep the result in the run folder so that its keys never change again."""

import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import xxhash

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, write_record
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.plan import Node
from marian_wmt.core.progress import duration
from marian_wmt.core.store import Store
from marian_wmt.recipe.budget import sizes
from marian_wmt.recipe.budget.costs import Costs, Timing
from marian_wmt.recipe.budget.machine import Machine
from marian_wmt.recipe.budget.scaling import Scaler, StepChanges, changed
from marian_wmt.recipe.budget.text import text_profile
from marian_wmt.recipe.corpora import Corpora
from marian_wmt.recipe.planning import RecipePlan, make_plan
from marian_wmt.recipe.recipe import Recipe
from marian_wmt.steps.data.read import ReadMtdata
from marian_wmt.steps.training.train import Train

FORMAT = 1
AIM = 0.93
"""The share of the budget that the estimate should fill. The rest is for its errors."""
TOLERANCE = 0.07
"""A stored fit is kept after a change of settings that moves its estimate by no more than this share."""
_SMALLEST_FACTOR, _LARGEST_FACTOR = 1e-6, 1e4
_PRECISION, _SECANT_STEPS = 1.01, 5
_LISTED_TRAININGS = 8


@dataclass(frozen=True)
class BudgetFit:
    """What one budget did to one recipe."""

    minutes: float
    machine: Machine
    usual: dict[str, str]
    """See `Scaler.usual`."""
    plan: str
    """A hash of the keys that the recipe has without a budget."""
    changes: StepChanges = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    """For a step whose `arch` is a list, the index of the chosen one."""
    seconds: float = 0
    """The estimate for the whole run."""


@dataclass(frozen=True)
class _BudgetRecord:
    """The content of `budget.json`: every fit that a run in the folder began with, oldest first."""

    fits: list[BudgetFit]


class Budget:
    """A recipe that is fitted to its `minutes`. Only `save` writes anything."""

    def __init__(
        self,
        recipe: Recipe,
        corpora: Corpora,
        machine: Machine,
        job_share: Callable[[Node], Hardware],
        record: Path,
    ) -> None:
        """Take the fit from the file `record`, or else find one. `machine` is this one, not yet measured."""
        self._usual, self._corpora, self._job_share, self._record = recipe, corpora, job_share, record
        way_out = "Restore it, or run resolved-recipe.yml in its folder, which has the fitted lengths."
        self._stored = read_record(record, FORMAT, _BudgetRecord, way_out).fits if record.exists() else []
        plan = self._planned(recipe)
        self._scaler = Scaler(recipe, plan)
        keys = xxhash.xxh3_64_hexdigest(" ".join(sorted(plan.nodes)).encode())
        assert recipe.minutes, "only a recipe with a budget is fitted"
        asked = BudgetFit(recipe.minutes, machine, self._scaler.usual, keys)
        recalled = self._recall(asked)
        self._is_recalled = bool(recalled)
        self._fit = recalled or self._search(replace(asked, machine=self._measured(machine, plan)))
        self.recipe = changed(recipe, self._fit.changes, self._fit.sizes)

    def save(self) -> None:
        """Record the fit. The run does so before its first step."""
        if self._fit not in self._stored:
            self._stored.append(self._fit)
            write_record(self._record, FORMAT, _BudgetRecord(self._stored))

    def _recall(self, asked: BudgetFit) -> BudgetFit | None:
        """Find a stored fit for this plan, or one that still suits it, so a small change retrains nothing."""
        alike = [fit for fit in self._stored if (fit.minutes, fit.usual) == (asked.minutes, asked.usual)]
        for fit in alike:
            if fit.plan == asked.plan:
                return fit
        for fit in reversed(alike):
            if abs(self._timing(fit).total - fit.seconds) <= TOLERANCE * 60 * fit.minutes:
                return replace(fit, plan=asked.plan)
        return None

    def _measured(self, machine: Machine, plan: RecipePlan) -> Machine:
        """Give `machine` its speeds. Those that the folder has for the same devices are kept."""
        earlier = next((fit.machine for fit in reversed(self._stored) if fit.machine.is_like(machine)), None)
        threads = sum(
            node.step.resources().cores
            for node in plan.nodes.values()
            if isinstance(node.step, Train) and node.step.training.is_builtin(self._job_share(node))
        )
        return machine.measured(threads, earlier)

    def _search(self, asked: BudgetFit) -> BudgetFit:
        """Find the most work that fits: first with the sizes that suit it, and then for those sizes."""
        least = replace(asked, machine=replace(asked.machine, compiling=0), changes=self._scaler.changes(0))
        _require_sizes(self._plan(least))
        if (seconds := self._timing(least).total) > 60 * asked.minutes:
            raise self._usual.tree.get("minutes").error(
                f"this recipe cannot be run on this data in {_spelt(asked.minutes)} on {asked.machine}. "
                f"With the least training that it allows, it takes about {duration(seconds)}. "
                f"Give it minutes={_rounded_up(1.1 * seconds / AIM / 60):g} or more."
            )
        fit = self._longest(asked)
        chosen = {
            name: min(numbers)
            for name, numbers in self._plan(fit).sizes.items()
            if len(numbers) == 1 and not self._scaler.is_varied(name, "arch")
        }
        if chosen:
            fit = self._longest(replace(asked, sizes=chosen))
        return replace(fit, seconds=round(self._timing(fit).total, 1))

    def _longest(self, asked: BudgetFit) -> BudgetFit:
        """Find the largest factor whose run ends in time.

        The time is nearly linear in the factor, so a few steps of the secant method mostly do. It jumps where
        the size changes and is flat where the epochs end the trainings, and there bisection takes over.
        """
        best, low, high = replace(asked, changes=self._scaler.changes(0)), _SMALLEST_FACTOR, _LARGEST_FACTOR
        allowed, last, factor = AIM * 60 * asked.minutes, (0.0, self._timing(best).total), 1.0
        for tries in count(1):
            fit = replace(asked, changes=self._scaler.changes(factor))
            if (seconds := self._timing(fit).total) <= allowed:
                best, low = fit, factor
            else:
                high = factor
            if allowed / _PRECISION <= seconds <= allowed or high <= low * _PRECISION:
                break
            slope, last = (seconds - last[1]) / (factor - last[0]), (factor, seconds)
            guess = factor + (allowed / math.sqrt(_PRECISION) - seconds) / slope if slope > 0 else 0
            factor = guess if tries <= _SECANT_STEPS and low < guess < high else math.sqrt(low * high)
        return best

    def _plan(self, fit: BudgetFit) -> RecipePlan:
        return self._planned(changed(self._usual, fit.changes, fit.sizes))

    def _planned(self, recipe: Recipe) -> RecipePlan:
        """Plan as for a new folder, since the budget is for the whole run."""
        with warnings.catch_warnings(action="ignore"):  # the final plan gives them
            return make_plan(recipe, self._corpora, Store(Path(os.devnull)))

    def _timing(self, fit: BudgetFit) -> Timing:
        return Costs(self._plan(fit), fit.machine).timing(self._job_share)

    @cached_property
    def note(self) -> str:
        """Tell the user what the budget gives."""
        fit, plan = self._fit, self._plan(self._fit)
        timing = Costs(plan, fit.machine).timing(self._job_share)
        opening = f"The budget is {_spelt(fit.minutes)} on {fit.machine}"
        if self._is_recalled:
            opening += ", as when the run began"
        lines = [f"{opening}. The whole run should take about {duration(fit.seconds)}."]
        if fit.machine.on_slurm or fit.machine.hardware.gpus:
            lines[0] += " That is a rough guess, since these devices were not measured."
        elif fit.machine.compiling and not self._is_recalled:
            lines[0] += " That includes compiling, which only the first run after installing does."
        if fit.seconds < 0.8 * AIM * 60 * fit.minutes:
            lines[0] += " More epochs would only overfit." if fit.usual else " It has no length to change."
        per_line = text_profile(plan).pieces_per_line
        trainings = [(node, node.step) for node in plan.nodes.values() if isinstance(node.step, Train)]
        for node, step in trainings[:_LISTED_TRAININGS]:
            lines.append(f"  {node.name}: {_described(step, per_line)}, {duration(timing.steps[node.key])}")
        if len(trainings) > _LISTED_TRAININGS:
            lines.append(f"  and {len(trainings) - _LISTED_TRAININGS} more trainings")
        lines += [f"  {name}: {to['lines']:,} lines" for name, to in fit.changes.items() if "lines" in to]
        return "\n".join(lines)


def _require_sizes(plan: RecipePlan) -> None:
    for node in plan.nodes.values():
        if isinstance(node.step, ReadMtdata) and not (node.step.expected_lines or node.step.strict):
            raise UserError(
                f"a time budget needs the size of {node.step.id}. Give that part `lines`, as in lines: 2M."
            )


def _described(step: Train, per_line: float) -> str:
    settings, lines = step.training, max(step.data.expected_lines, 1)
    width, _, encoders, decoders = settings.dimensions
    words = sizes.words_seen(settings, lines, per_line)
    updates = _rounded_up(words / sizes.words_per_update(settings, per_line))
    epochs = words / (lines * per_line)
    return f"{encoders}+{decoders} layers of {width}, about {updates:,.0f} updates ({epochs:.2g} epochs)"


def _spelt(minutes: float) -> str:
    return f"{minutes:g} minute{'' if minutes == 1 else 's'}"


def _rounded_up(number: float) -> float:
    """Round up to two digits."""
    unit = 10.0 ** (math.floor(math.log10(number)) - 1)
    return round(math.ceil(number / unit) * unit, 6)
