"""Word the result of a tuning for the command and the step, and make the report's section on rerankers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from marian_wmt.core.html import Html, details, element, join, note, section, table
from marian_wmt.core.manifest import Manifest
from marian_wmt.scoring.catalog import METRICS


@dataclass(frozen=True)
class TuningFacts:
    """What a `rerank` step records. These are the fields of the same names in `RerankerWeights`."""

    baseline: str
    margin: float | None
    tuning: Mapping[str, Any]


def metric_title(tuning: Mapping[str, Any]) -> str:
    """Name the metric that was tuned for. Tunings that do not say were for BLEU."""
    return METRICS[tuning.get("metric", "bleu")].title


def verdict(tuning: Mapping[str, Any], baseline: str, margin: float | None) -> str:
    """Say what gain to expect."""
    if margin is None:
        return f"no gain holds on held-out segments, so {baseline} translates alone"
    gain = f"{tuning['expected_gain']:+.2f} ± {tuning['standard_error']:.2f} {metric_title(tuning)}"
    if tuning["expected_gain"] <= 0:
        return f"expect about the score of {baseline}, since held-out segments show {gain}"
    return f"expect {gain} over {baseline}"


def scores(tuning: Mapping[str, Any], baseline: str) -> list[tuple[str, str]]:
    """List the scores on the tuning segments, from the best single system to the oracle."""
    rows = {
        f"Best single system, {baseline}": tuning["systems"][baseline],
        "Reranked, held out, without the guard": tuning.get("unguarded"),
        "Reranked, held out": tuning["held_out"],
        "Oracle, which sees the references": tuning["oracle"],
    }
    return [(name, f"{score:.2f}") for name, score in rows.items() if score is not None]


def basis(tuning: Mapping[str, Any]) -> str:
    """Say what the weights were tuned on."""
    part = "" if tuning["on"] == "all" else f"{tuning['on']} "
    return f"{tuning['candidates']:,} candidates for {tuning['segments']:,} {part}segments"


def reranking_section(steps: Sequence[Manifest]) -> Html:
    """Show each reranker's scores from best member to oracle, what each feature adds, and its weights."""
    if not (rerankers := [step for step in steps if step.kind == "rerank"]):
        return Html()
    about = (
        "Held-out scores come from cross-validation on dev. A reranker's dev score elsewhere on this page is "
        "on the text that it was tuned on. A feature adds what the held-out score loses without it, "
        "so features that can stand in for each other add little each. Weights are per standard deviation, "
        "but that of the posteriors is per point of expected gain."
    )
    return section("Reranking", *map(_reranker, rerankers), note(about))


def _reranker(step: Manifest) -> Html:
    facts = step.facts_as(TuningFacts)
    title = metric_title(facts.tuning)
    adds = [(group, f"{gain:+.2f}") for group, gain in facts.tuning.get("adds", {}).items()]
    weights = [(name, f"{weight:+.3f}") for name, weight in facts.tuning["scaled_weights"].items()]
    return join(
        element("h3", step.name),
        element("p", f"From {basis(facts.tuning)}: {step.summary}."),
        table(["Choice", title], scores(facts.tuning, facts.baseline), numeric=[1]),
        table(["Feature", f"Adds to {title}"], adds, numeric=[1]) if adds else "",
        details("Weights", table(["Feature", "Weight"], weights, numeric=[1])),
    )
