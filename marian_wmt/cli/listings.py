"""The text of `recipe list`, `show` and `plan`."""

import textwrap
from collections import Counter

import yaml
from rich.filesize import decimal

from marian_wmt.cli.layout import columns
from marian_wmt.core.plan import sharded
from marian_wmt.recipe import catalog, extending
from marian_wmt.recipe.experiment import Experiment


def heading(experiment: Experiment) -> str:
    preset = f", preset {experiment.recipe.preset}" if experiment.recipe.preset else ""
    return f"{experiment.recipe.name}{preset}, on {experiment.place}, in {experiment.folder.path}"


def recipes() -> str:
    rows = [("Recipe", "Presets", "Title")]
    for name, path in catalog.built_in(catalog.RECIPES).items():
        tree = extending.read(path)
        rows.append((name, ", ".join(tree.get("presets").entries()), tree.get("title").value))
    return columns(rows)


def resolved(experiment: Experiment) -> str:
    sections = {k: v for k, v in experiment.recipe.tree.plain().items() if k not in ("settings", "presets")}
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True, default_flow_style=None).rstrip()


def plan(experiment: Experiment) -> str:
    nodes, pending = experiment.plan.nodes, experiment.plan.pending()
    names = {key: f"{whole}.*" if (whole := sharded(node.name)) else node.name for key, node in nodes.items()}
    rows: Counter[tuple[str, ...]] = Counter()
    configs = []
    for key, node in nodes.items():
        inputs = list(dict.fromkeys(names[needed] for needed in node.needs))
        inputs = inputs if len(inputs) <= 5 else [*inputs[:3], "…", inputs[-1]]
        action = f"run: {pending[key]}" if key in pending else "done"
        rows[names[key], node.step.kind, action, " ".join(inputs)] += 1
        if preview := node.step.preview(experiment.share(node)):
            configs.append(f"{node.name}, if it runs alone:\n{textwrap.indent(preview.rstrip(), '  ')}")
    table = [(f"{name} ({count})" if count > 1 else name, *rest) for (name, *rest), count in rows.items()]
    disk = sum(nodes[key].step.output().expected_bytes for key in pending)
    verdict = f"{len(pending)} of {len(nodes)} steps would run"
    verdict += f", and take about {decimal(int(disk))} of disk." if disk >= 1 else "."
    return "\n\n".join(
        [
            heading(experiment),
            *configs,
            columns([("Step", "Kind", "Action", "Inputs"), *table]),
            "\nBut first: ".join([verdict, *experiment.problems()]),
        ]
    )
