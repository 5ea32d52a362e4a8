"""The report on a run's trainings: their curves, their blocks and their windows of checkpoints."""

from collections.abc import Sequence

from marian_wmt.core.manifest import Manifest
from marian_wmt.report.curves import block_curves, learning_curves
from marian_wmt.report.page import Html, details, element, join, note, section, table
from marian_wmt.training import blocks, windows


def trainings_section(steps: Sequence[Manifest]) -> Html:
    trainings = [step for step in steps if step.kind == "train"]
    curves = {f"{step.name} ({step.facts['direction']})": step.facts["curves"] for step in trainings}
    about = (
        "Marian's own measures of single checkpoints, with greedy decoding by default, and in pieces where "
        "the vocabulary is not SentencePiece. A training in the other direction is scored on the other "
        "language."
    )
    in_blocks = [_blocks(step) for step in trainings if step.facts.get("blocks")]
    averaged = [_windows(step) for step in trainings if step.facts.get("windows")]
    return join(
        section("Learning curves", learning_curves(curves), note(about)),
        section("Blocks", *in_blocks) if in_blocks else "",
        section("Windows of checkpoints", *averaged, note("Greedy decoding of dev.")) if averaged else "",
    )


def _blocks(step: Manifest) -> Html:
    curves: dict[str, list[tuple[int, float]]] = {}
    for window in step.facts["windows"]:
        size = len(window["updates"])
        name = f"mean of the last {size} checkpoints" if size > 1 else "single checkpoints"
        curves.setdefault(name, []).append((window["updates"][-1], window["bleu"]))
    curves = curves or {"single checkpoints": step.facts["curves"].get("bleu", [])}
    return join(element("h3", step.name), block_curves(curves, step.facts["blocks"]))


def _windows(step: Manifest) -> Html:
    scored = sorted(step.facts["windows"], key=lambda window: len(window["updates"]))
    best = {size: windows.best(scored, size) for size in {len(window["updates"]) for window in scored}}
    rows = [
        [
            len(updates := window["updates"]),
            " to ".join(f"{update:,}" for update in dict.fromkeys([updates[0], updates[-1]])),
            element("strong" if window is best[len(updates)] else "span", f"{window['bleu']:.2f}"),
            blocks.describe(blocks.mix(updates, step.facts["blocks"])),
        ]
        for window in scored
    ]
    header = ["Checkpoints", "Updates", "BLEU", "Saved in blocks of" if step.facts["blocks"] else ""]
    return details(step.name, table(header, rows, numeric=[0, 1, 2]))
