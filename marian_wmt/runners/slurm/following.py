"""Watch submitted steps. Nothing depends on the watcher, which may end at any time."""

import time
from collections.abc import Sequence

from marian_wmt.core.errors import UserError
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node, Plan
from marian_wmt.runners.observer import Observer
from marian_wmt.runners.run_folder import RunFolder
from marian_wmt.runners.status import StepStatus, statuses

SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
"""Slurm is asked less often as the wait goes on."""


def follow(plan: Plan, nodes: Sequence[Node], folder: RunFolder, observer: Observer) -> None:
    """Return when `nodes` are done. Raise once they have all left the queue and some are not."""
    steps = {node.name: node.folder.name for node in plan.nodes.values()}
    states = {node.name: "queued" for node in nodes}
    began = time.monotonic()
    while True:
        now = {step.name: step for step in statuses(folder, steps)}
        for node in nodes:
            if (step := now[node.name]).state != states[node.name]:
                states[node.name] = step.state
                _tell(observer, node, step)
        observer.running([node for node in nodes if states[node.name] == "running"])
        if not {"queued", "running"} & set(states.values()):
            break
        time.sleep(min(max(SHORTEST_PAUSE, (time.monotonic() - began) / 50), LONGEST_PAUSE))
    for step in (now[name] for name, state in states.items() if state == "failed"):
        raise UserError(f"step '{step.name}': {step.progress.error}")
    for name in (name for name, state in states.items() if state != "done"):
        raise UserError(
            f"the job of step '{name}' was cancelled or killed; see `recipe logs`. The same command resumes."
        )


def _tell(observer: Observer, node: Node, step: StepStatus) -> None:
    if step.state == "running":
        observer.started(node, f"job {step.job.id}" if step.job else "running")
    elif step.state == "done":
        observer.finished(node, Manifest.read(node.folder))
    elif step.state == "queued":
        observer.note(f"{node.name} is back in the queue.")
    elif step.state == "failed":
        observer.note(f"{node.name} failed; steps that do not need it go on.")
