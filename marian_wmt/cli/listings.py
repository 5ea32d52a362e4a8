"""The text of `recipe list`, `show`, `plan`, `status` and `logs`."""

import textwrap
from collections import deque
from collections.abc import Iterator

import yaml

from marian_wmt.cli.layout import columns
from marian_wmt.core.durations import duration
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.progress import Progress
from marian_wmt.recipe import catalog, recipe
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.runners.allocation import allocate
from marian_wmt.runners.run_folder import RunFolder


def news(progress: Progress) -> str:
    """A running step's note, with the time left where it is known."""
    if progress.seconds_left is None or progress.fraction is None:
        return progress.note
    return f"{progress.note}; {progress.fraction:.0%}, {duration(progress.seconds_left)} left"


def heading(experiment: Experiment) -> str:
    preset = f", preset {experiment.recipe.preset}" if experiment.recipe.preset else ""
    return f"{experiment.recipe.name}{preset}, on {experiment.hardware}, in {experiment.folder.path}"


def recipes() -> str:
    rows = [("Recipe", "Presets", "Title")]
    for name, path in catalog.built_in(catalog.RECIPES).items():
        tree = recipe.read(path)
        rows.append((name, ", ".join(tree.get("presets").entries()), tree.get("title").value))
    return columns(rows)


def resolved(experiment: Experiment) -> str:
    sections = {k: v for k, v in experiment.recipe.tree.plain().items() if k not in ("settings", "presets")}
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True, default_flow_style=None).rstrip()


def plan(experiment: Experiment) -> str:
    nodes, pending = experiment.plan.nodes, experiment.plan.pending()
    rows = [("Step", "Kind", "Action", "Inputs")]
    configs = []
    for key, node in nodes.items():
        inputs = [nodes[needed].name for needed in dict.fromkeys(node.needs)]
        inputs = inputs if len(inputs) <= 5 else [*inputs[:3], "…", inputs[-1]]
        rows.append(
            (
                node.name,
                node.step.kind,
                f"run: {pending[key]}" if key in pending else "done",
                " ".join(inputs),
            )
        )
        if preview := node.step.preview(allocate(experiment.hardware, {key: node.step.resources()}, [])[key]):
            configs.append(f"{node.name}, if it runs alone:\n{textwrap.indent(preview.rstrip(), '  ')}")
    verdict = [f"{len(pending)} of {len(nodes)} steps would run.", *experiment.problems()]
    return "\n\n".join([heading(experiment), *configs, columns(rows), "\nBut first: ".join(verdict)])


def status(folder: RunFolder) -> str:
    record, steps = folder.record(), folder.status()
    rows = [("Step", "State", "Time", "")]
    for step in steps:
        spent = duration(step.progress.seconds) if step.state != "waiting" else ""
        detail = news(step.progress) if step.state == "running" else step.progress.error or step.progress.note
        rows.append((step.name, step.state, spent, detail))
    done = sum(step.state == "done" for step in steps)
    about = ", preset ".join(filter(None, (record["recipe"], record["preset"])))
    return f"{about}, in {folder.path}: {done} of {len(steps)} steps done\n\n{columns(rows)}"


def logs(folder: RunFolder, name: str | None, last: int | None) -> Iterator[str]:
    """The logs of step `name`; or else of the steps that are under way, or of all if none is."""
    steps = folder.status()
    chosen = [s for s in steps if (s.name == name if name else s.state in ("running", "failed", "stopped"))]
    if name and not chosen:
        raise UserError(f"{folder.path} has no step '{name}'. {suggest(name, [step.name for step in steps])}")
    for step in chosen or steps:
        yield f"==> {step.name} ({step.state}) <=="
        for path in sorted(step.folder.glob("*.log")):
            with path.open(encoding="utf-8", errors="replace") as log:
                yield from (line.rstrip("\n") for line in (deque(log, last) if last else log))
