"""The report's section on fine-tuning: what was tried on dev, and what the child does not inherit."""

from collections.abc import Sequence

from marian_wmt.core.html import Html, element, join, note, section, table, warning
from marian_wmt.core.manifest import Manifest
from marian_wmt.training.adaptation import AdaptationFacts


def adaptation_section(steps: Sequence[Manifest]) -> Html:
    """Show each fine-tuning's trials, with the chosen one in bold."""
    found = {step.name: step.facts_as(AdaptationFacts) for step in steps if step.kind == "interpolate"}
    if not found:
        return Html()
    about = (
        "Each row is a mean of checkpoints, interpolated with the parent's weights. The score is the mean "
        "chrF of the dev sentences, decoded greedily. The first row stands unless another beats it by more "
        "than the standard error of the difference."
    )
    return section("Fine-tuning", *(_trials(name, facts) for name, facts in found.items()), note(about))


def _trials(name: str, facts: AdaptationFacts) -> Html:
    rows = []
    for trial in facts.trials:
        is_chosen = (trial.update, trial.share) == (facts.update, facts.share)
        score = element("strong" if is_chosen else "span", f"{trial.chrf:.2f}")
        rows.append([f"{trial.update:,}", f"{trial.share:.0%}", score])
    trials = table(["Up to update", "Share of the trained weights", "Dev chrF"], rows, numeric=[0, 1, 2])
    return join(element("h3", name), *(warning(f"{text}.") for text in facts.notes), trials)
