"""A run's `report.html`."""

from collections.abc import Mapping, Sequence
from typing import Any

from marian_wmt.core.durations import duration
from marian_wmt.core.manifest import Manifest
from marian_wmt.report.cleaning import cleaning_section
from marian_wmt.report.documents import documents_section
from marian_wmt.report.numbers import numbers_section
from marian_wmt.report.overview import overview
from marian_wmt.report.page import Html, join, note, page, section, table, warning
from marian_wmt.report.reranking import reranking_section
from marian_wmt.report.results import FINAL
from marian_wmt.report.scores import differing_sentences, score_tables
from marian_wmt.report.trainings import trainings_section
from marian_wmt.scoring.comparison import Comparison

SAMPLES = 6
_SECTIONS = (trainings_section, reranking_section, documents_section, numbers_section, cleaning_section)


def run_page(
    title: str,
    comparisons: Mapping[str, Comparison],
    sources: Mapping[str, Sequence[str]],
    steps: Sequence[Manifest],
    results: Mapping[str, Any],
) -> Html:
    """The last set leads, and gives the sample translations."""
    names = list(comparisons)[::-1]
    part, last = names[0], comparisons[names[0]]
    parts = [warning(results["notice"])] if results["notice"] else []
    parts += [overview(results)]
    parts += [section(f"Scores on {name}", score_tables(comparisons[name])) for name in names]
    parts += [section_of(steps) for section_of in _SECTIONS]
    parts += [section(f"Sample translations from {part}", _samples(last, sources[part]))]
    if len(last.systems) > 1:
        parts += [section("Sentences that differ most", differing_sentences(last, sources[part], 3))]
    return page(f"{title}, {'-'.join(last.pair)}", *parts, _times(steps))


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
