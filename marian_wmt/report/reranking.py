"""The report's section on rerankers."""

from collections.abc import Sequence

from marian_wmt.core.manifest import Manifest
from marian_wmt.report.page import Html, details, element, join, note, section, table
from marian_wmt.rerank import summary


def reranking_section(steps: Sequence[Manifest]) -> Html:
    """For each reranker, its scores from best member to oracle, what each feature adds, and its weights."""
    if not (rerankers := [step for step in steps if step.kind == "rerank"]):
        return Html()
    about = (
        "Held-out scores come from cross-validation on dev. A reranker's dev score elsewhere on this page is "
        "on the text that it was tuned on. A feature adds what the held-out BLEU loses without it, so "
        "features that can stand in for each other add little each. Weights are per standard deviation."
    )
    return section("Reranking", *map(_reranker, rerankers), note(about))


def _reranker(step: Manifest) -> Html:
    tuning, baseline = step.facts["tuning"], step.facts["baseline"]
    adds = [(group, f"{gain:+.2f}") for group, gain in tuning.get("adds", {}).items()]
    weights = [(name, f"{weight:+.3f}") for name, weight in tuning["scaled_weights"].items()]
    return join(
        element("h3", step.name),
        element("p", f"From {summary.basis(tuning)}: {step.summary}."),
        table(["Choice", "BLEU"], summary.scores(tuning, baseline), numeric=[1]),
        table(["Feature", "Adds to BLEU"], adds, numeric=[1]) if adds else "",
        details("Weights", table(["Feature", "Weight"], weights, numeric=[1])),
    )
