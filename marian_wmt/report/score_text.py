"""The wording of scores that the terminal and the HTML page share. It works on `Comparison.as_json()`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from marian_wmt.scoring.catalog import METRICS

Scores = Mapping[str, Any]
"""What `Comparison.as_json()` returns, or one system's entry in that."""


SIGNIFICANT = 0.05
_ORIGINS = {"original": "Original text", "translationese": "Translationese"}


def short_names(names: Sequence[str]) -> list[str]:
    """Shorten the paths that name systems, by leaving out the folder that all of them share."""
    folders = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, folders))) if len(names) > 1 else 0
    return [name.split("/", shared)[-1] for name in names]


def parts(result: Scores) -> Iterator[tuple[str, list[Scores]]]:
    """Yield a title and each system's scores: for all segments, then for each origin that is only a part."""
    systems = result["systems"]
    size, subsets = systems[0]["segments"], systems[0]["subsets"]
    only = [f"all {_ORIGINS[origin].lower()}" for origin in subsets if subsets[origin]["segments"] == size]
    yield ", ".join([_segments(size), *only]), systems
    for origin, subset in subsets.items():
        if subset["segments"] < size:
            title = f"{_ORIGINS[origin]}: {_segments(subset['segments'])}"
            yield title, [system["subsets"][origin] for system in systems]


def _segments(count: int) -> str:
    return f"{count:,} segment{'' if count == 1 else 's'}"


def margin(scores: Scores, key: str) -> str:
    """Write half the width of the interval, as sacreBLEU gives it."""
    low, high = scores["intervals"][key]
    return f"± {(high - low) / 2:.2f}"


def is_significant(scores: Scores, key: str) -> bool:
    """Tell whether the system differs significantly from the first one in the metric `key`."""
    return scores["p_values"][key] is not None and scores["p_values"][key] < SIGNIFICANT


def p_text(scores: Scores, key: str) -> str:
    """Write the p-value, with a star if it is significant."""
    p = scores["p_values"][key]
    return "" if p is None else f"{p:.3f}{'*' if is_significant(scores, key) else ''}"


def legend(result: Scores) -> list[str]:
    """Explain how to read the tables, and say what they were scored against."""
    lines = [f"± 95% interval from {result['bootstrap']['resamples']:,} resamples."]
    if len(result["systems"]) > 1:
        lines[0] += f" p: paired bootstrap against the first system; * p < {SIGNIFICANT}."
    for metric in map(METRICS.__getitem__, result["signatures"]):
        if metric.lower_is_better:
            lines[0] += f" Lower {metric.title} is better."
    if references := result["references"]:
        lines.append(f"Reference{'s' if len(references) > 1 else ''}: {', '.join(references)}")
    return lines
