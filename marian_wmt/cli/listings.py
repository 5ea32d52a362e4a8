"""The text of `recipe list`, `show` and `plan`."""

import textwrap

import yaml

from marian_wmt.cli.layout import columns
from marian_wmt.recipe import catalog, recipe
from marian_wmt.recipe.experiment import Experiment


def heading(experiment: Experiment) -> str:
    preset = f", preset {experiment.recipe.preset}" if experiment.recipe.preset else ""
    return f"{experiment.recipe.name}{preset}, on {experiment.place}, in {experiment.folder.path}"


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
        if preview := node.step.preview(experiment.share(node)):
            configs.append(f"{node.name}, if it runs alone:\n{textwrap.indent(preview.rstrip(), '  ')}")
    verdict = [f"{len(pending)} of {len(nodes)} steps would run.", *experiment.problems()]
    return "\n\n".join([heading(experiment), *configs, columns(rows), "\nBut first: ".join(verdict)])
