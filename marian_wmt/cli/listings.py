"""The text of `recipe list`, `show`, `plan`, `status` and `logs`."""

import textwrap
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from marian_wmt.cli.output import columns
from marian_wmt.core import store
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.plan import Node, sharded
from marian_wmt.core.progress import Progress, duration
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.status import StepStatus, statuses

if TYPE_CHECKING:  # `recipe status` and `recipe logs` plan nothing
    from marian_wmt.recipe.experiment import Experiment

LISTED_SHARDS = 8
"""More shards than this share one row, below which this many of the failed ones follow."""
_URGENCY = ("failed", "running", "queued", "stopped", "waiting", "done")


def heading(experiment: "Experiment") -> str:
    """Say in one line what runs, on what, and in which folder."""
    preset = f", preset {experiment.recipe.preset}" if experiment.recipe.preset else ""
    return f"{experiment.recipe.name}{preset}, on {experiment.place}, in {experiment.folder.path}"


def recipes() -> str:
    """List the built-in recipes with their presets."""
    from marian_wmt.recipe import catalog
    from marian_wmt.recipe.extending import RecipeFile

    rows = [("Recipe", "Presets", "Title")]
    for name in catalog.built_in(catalog.RECIPES):
        file = RecipeFile.read(name)
        rows.append((name, ", ".join(file.presets), file.tree.get("title").value))
    return columns(rows)


def resolved(experiment: "Experiment") -> str:
    """Write the recipe as YAML with all its values filled in, less the optional steps that it leaves out."""
    from marian_wmt.recipe.resolved import as_yaml

    sections = experiment.resolved()
    planned = {node.name.partition("+")[0] for node in experiment.plan.nodes.values()}
    needed = planned.union(*(_input_names(node) for node in experiment.plan.nodes.values()))
    steps = sections["steps"].items()
    sections["steps"] = {name: step for name, step in steps if name in needed or not step.get("optional")}
    return as_yaml(sections).rstrip()


def _input_names(node: Node) -> set[str]:
    return {artifact.name.partition("+")[0] for artifact in node.step.inputs()}


def plan(experiment: "Experiment") -> str:
    """Show each Marian config, and then each step with its share of the hardware and why it would run."""
    from rich.filesize import decimal

    nodes, pending = experiment.plan.nodes, experiment.plan.pending()
    opening = "\n".join([heading(experiment), *experiment.notes])
    configs = [
        f"{node.name}, on {share}:\n{textwrap.indent(preview.rstrip(), '  ')}"
        for node in nodes.values()
        if (preview := node.step.preview(share := experiment.share(node)))
    ]
    certain = [key for key, reason in pending.items() if not reason.startswith("if ")]
    disk = sum(nodes[key].step.output().expected_bytes for key in certain)
    verdict = f"{len(certain)} of {len(nodes)} steps would run"
    verdict += f", and take about {decimal(int(disk))} of disk." if disk >= 1 else "."
    if len(certain) < len(pending):
        verdict += f" {len(pending) - len(certain)} more would run only if their inputs come out differently."
    verdict = "\nBut first: ".join([verdict, *experiment.missing()])
    return "\n\n".join([opening, *configs, _step_table(experiment, pending), verdict])


def _step_table(experiment: "Experiment", pending: dict[str, str]) -> str:
    """List the steps. Shards that are alike share a row."""
    nodes = experiment.plan.nodes
    names = {key: f"{whole}.*" if (whole := sharded(node.name)) else node.name for key, node in nodes.items()}
    rows: Counter[tuple[str, ...]] = Counter()
    for key, node in nodes.items():
        inputs = list(dict.fromkeys(names[needed] for needed in node.needs))
        inputs = inputs if len(inputs) <= 5 else [*inputs[:3], "…", inputs[-1]]
        action, share = (
            (f"run: {pending[key]}", str(experiment.share(node))) if key in pending else ("done", "")
        )
        rows[names[key], node.step.kind, action, share, " ".join(inputs)] += 1
    table = [(f"{name} ({count})" if count > 1 else name, *rest) for (name, *rest), count in rows.items()]
    return columns([("Step", "Kind", "Action", "Share", "Inputs"), *table])


def news(progress: Progress) -> str:
    """Write a running step's note, with the time left where it is known."""
    if progress.seconds_left is None or progress.fraction is None:
        return progress.note
    return f"{progress.note}; {progress.fraction:.0%}, {duration(progress.seconds_left)} left"


def status(folder: RunFolder) -> str:
    """Tabulate the state of each step of the run's latest plan."""
    record, steps = folder.record(), statuses(folder)
    groups: dict[str, list[StepStatus]] = {}
    for step in steps:
        whole = sharded(step.name)
        groups.setdefault(f"{whole}.*" if whole else step.name, []).append(step)
    rows = [("Step", "State", "Time", "")]
    for name, group in groups.items():
        if len(group) > LISTED_SHARDS:
            rows.append(_summary(name, group))
            group = [step for step in group if step.state == "failed"][:LISTED_SHARDS]
        rows += map(_row, group)
    done = sum(step.state == "done" for step in steps)
    about = ", preset ".join(filter(None, (record["recipe"], record["preset"])))
    return f"{about}, in {folder.path}: {done:,} of {len(steps):,} steps done\n\n{columns(rows)}"


def _row(step: StepStatus) -> tuple[str, str, str, str]:
    spent = duration(step.progress.seconds) if step.progress.seconds or step.state == "done" else ""
    detail = news(step.progress) if step.state == "running" else step.progress.error or step.progress.note
    if step.job and step.job.state:
        detail = f"job {step.job.id}: {step.job.reason if step.state == 'queued' else detail or 'starting'}"
    return step.name, step.state, spent, detail


def _summary(name: str, shards: list[StepStatus]) -> tuple[str, str, str, str]:
    counts = Counter[str](step.state for step in shards)
    states = [state for state in _URGENCY if counts[state]]
    seconds = sum(step.progress.seconds for step in shards)
    detail = ", ".join(f"{counts[state]:,} {state}" for state in states)
    return name, states[0], duration(seconds) if seconds else "", f"{len(shards):,} shards: {detail}"


def logs(folder: RunFolder, name: str | None, last: int | None) -> Iterator[str]:
    """Yield the log lines of step `name`. The default is the unfinished steps, or all if there are none."""
    steps = statuses(folder)
    chosen = [s for s in steps if (s.name == name if name else s.state in ("running", "failed", "stopped"))]
    if name and not chosen:
        known = [step.name for step in steps if not sharded(step.name)]
        raise UserError(f"{folder.path} has no step '{name}'. {suggest(name, known)}")
    for step in chosen or [step for step in steps if step.state == "done"] or steps:
        yield f"==> {step.name} ({step.state}) <=="
        paths = sorted(
            (step.folder if step.state == "done" else store.work_folder(step.folder)).glob("*.log")
        )
        if step.job and step.job.log.exists():
            paths.append(step.job.log)
        for path in paths:
            with path.open(encoding="utf-8", errors="replace") as log:
                yield from (line.rstrip("\n") for line in (deque(log, last) if last else log))
