"""A run's `report.html`: the scores, each method's own section, sample translations and times."""

import json
from collections.abc import Callable, Mapping, Sequence

from marian_wmt.cleaning.report import cleaning_section
from marian_wmt.core.html import Html, element, join, note, page, section, table, warning
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.progress import duration
from marian_wmt.document.report import documents_section
from marian_wmt.numbers.report import numbers_section
from marian_wmt.report.adaptation import adaptation_section
from marian_wmt.report.results import FINAL, RunResults
from marian_wmt.report.robustness import robustness_section
from marian_wmt.report.score_text import Scores
from marian_wmt.report.scores import differing_sentences, score_tables
from marian_wmt.report.trainings import trainings_section
from marian_wmt.rerank.report import reranking_section
from marian_wmt.scoring.catalog import METRICS
from marian_wmt.scoring.comparison import Comparison

SAMPLES = 6
FEW_SYSTEMS = 6
"""A run with no more systems than this, no grid and no paper needs no table of all systems."""

SECTIONS: tuple[Callable[[Sequence[Manifest]], Html], ...] = (
    adaptation_section,
    trainings_section,
    reranking_section,
    documents_section,
    numbers_section,
    cleaning_section,
)
"""The methods' sections in their order. Each gets all steps, and is empty if none of them is its own."""


def run_page(
    title: str,
    comparisons: Mapping[str, Comparison],
    sources: Mapping[str, Sequence[str]],
    steps: Sequence[Manifest],
    results: RunResults,
) -> Html:
    """Make the page from the comparison and the source text of each set.

    The last set, which is usually the test set, is shown first and gives the sample translations.
    """
    names = list(comparisons)[::-1]
    last, source = comparisons[names[0]], sources[names[0]]
    parts = [warning(results.notice)] if results.notice else []
    if results.grid or results.paper or len(results.systems) > FEW_SYSTEMS:
        parts += [_overview(results)]
    parts += [section(f"Scores on {name}", score_tables(comparisons[name])) for name in names]
    parts += [robustness_section(results.perturbed)] if results.perturbed else []
    parts += [section_of(steps) for section_of in SECTIONS]
    parts += [section(f"Sample translations from {names[0]}", _samples(last, source))]
    if len(last.systems) > 1:
        parts += [section("Sentences that differ most", differing_sentences(last, source, 3))]
    return page(f"{title}, {'-'.join(last.pair)}", *parts, _times(steps))


def _overview(results: RunResults) -> Html:
    """Tabulate all systems on all sets, with a grid's settings and a paper's figures."""
    metric = "bleu" if "bleu" in results.signatures else next(iter(results.signatures))
    keys = list(dict.fromkeys(key for values in results.grid.values() for key in values))
    scores = {name: _by_part(sets, metric) for name, sets in results.systems.items()}
    in_paper = {part for figures in results.paper.values() for part in figures}
    parts = [part for part in next(iter(scores.values())) if part in in_paper or "/" not in part]
    rows = []
    for name, own in scores.items():
        point = results.grid.get(name, {})
        published = results.paper.get(name, {}) if metric == "bleu" else {}
        settings = [_setting(point[key]) if key in point else "" for key in keys]
        label = name.partition("+")[0] if point else name
        rows.append([label, *settings, *(_score(own[part], published.get(part)) for part in parts)])
    header = ["System", *keys, *parts]
    return section(
        f"{METRICS[metric].title} of all systems",
        table(header, rows, numeric=range(1 + len(keys), len(header))),
        note("The paper's figures are in brackets.") if results.paper else "",
    )


def _by_part(sets: Mapping[str, Scores], metric: str) -> dict[str, float]:
    """List one system's score on each set, such as `dev`, and each part of it, such as `dev/original`."""
    parts: dict[str, float] = {}
    for name, scores in sets.items():
        parts |= {f"{name}/{origin}": subset[metric] for origin, subset in scores["subsets"].items()}
        parts[name] = scores[metric]
    return parts


def _setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _score(own: float, published: float | None) -> Html:
    return join(f"{own:.2f}", element("span", f" ({published:g})", class_="faint") if published else "")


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
