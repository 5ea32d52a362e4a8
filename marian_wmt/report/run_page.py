"""A run's `report.html`."""

from collections.abc import Mapping, Sequence
from typing import Any

from marian_wmt.core.durations import duration
from marian_wmt.core.manifest import Manifest
from marian_wmt.report.overview import overview
from marian_wmt.report.page import Html, details, element, join, note, page, section, table, warning
from marian_wmt.report.results import FINAL
from marian_wmt.report.scores import differing_sentences, score_tables
from marian_wmt.report.trainings import trainings_section
from marian_wmt.scoring.comparison import Comparison

SAMPLES = 6


def run_page(
    title: str,
    comparisons: Mapping[str, Comparison],
    sources: Mapping[str, Sequence[str]],
    steps: Sequence[Manifest],
    results: Mapping[str, Any],
) -> Html:
    """The last set leads, and gives the sample translations."""
    part, last = list(comparisons.items())[-1]
    parts = [warning(results["notice"])] if results["notice"] else []
    parts += [overview(results)]
    parts += [
        section(f"Scores on {name}", score_tables(c)) for name, c in reversed(list(comparisons.items()))
    ]
    parts += [trainings_section(steps)]
    parts += [_cleaning([step for step in steps if step.kind == "clean"])]
    parts += [section(f"Sample translations from {part}", _samples(last, sources[part]))]
    if len(last.systems) > 1:
        parts += [section("Sentences that differ most", differing_sentences(last, sources[part], 3))]
    return page(f"{title}, {'-'.join(last.pair)}", *parts, _times(steps))


def _cleaning(steps: Sequence[Manifest]) -> Html:
    if not steps:
        return Html()
    filters = list(steps[0].facts["removed"])
    counts = [
        [
            step.name,
            *(f"{n:,}" for n in (step.facts["read"], *step.facts["removed"].values(), step.facts["lines"])),
        ]
        for step in steps
    ]
    header = ["Step", "Read", *(name.title() for name in filters), "Kept"]
    rejects = [
        [step.name, name, join(*(element("div", side or "(blank)") for side in row))]
        for step in steps
        for name, rows in step.facts["examples"].items()
        for row in rows
    ]
    return section(
        "What each filter removed",
        table(header, counts, numeric=range(1, len(header))),
        note("A line counts under the first filter that it fails. Overlap is with the dev and test sets."),
        details("Sample rejects", table(["Step", "Filter", "Text"], rejects)) if rejects else "",
    )


def _samples(comparison: Comparison, source: Sequence[str]) -> Html:
    output = comparison.systems[FINAL]
    lines = range(0, len(source), max(1, len(source) // SAMPLES))[:SAMPLES]
    rows = [[line + 1, source[line], comparison.references[0][line], output[line]] for line in lines]
    return join(
        table(["Line", "Source", "Reference", "Final system"], rows, numeric=[0]),
        note("Evenly spaced lines."),
    )


def _times(steps: Sequence[Manifest]) -> Html:
    rows = [[step.name, step.kind, step.hardware, duration(step.seconds), step.summary] for step in steps]
    total = duration(sum(step.seconds for step in steps))
    return section(
        "Time per step",
        table(["Step", "Kind", "On", "Time", "Result"], rows, numeric=[3]),
        note(f"{total} in all. Steps ran side by side where they could."),
    )
