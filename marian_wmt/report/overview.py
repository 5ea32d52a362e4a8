"""All systems on all sets in one table, with a grid's settings and a paper's figures."""

import json
from collections.abc import Mapping
from typing import Any

from marian_wmt.report.page import Html, element, join, note, section, table
from marian_wmt.report.score_text import TITLES

FEW_SYSTEMS = 6


def overview(results: Mapping[str, Any]) -> Html:
    """`results` is the content of results.json."""
    grid, paper = results["grid"], results["paper"]
    if not grid and not paper and len(results["systems"]) <= FEW_SYSTEMS:
        return Html()
    metric = "bleu" if "bleu" in results["signatures"] else next(iter(results["signatures"]))
    keys = list(dict.fromkeys(key for values in grid.values() for key in values))
    scores = {name: _by_part(sets, metric) for name, sets in results["systems"].items()}
    published = {part for figures in paper.values() for part in figures}
    parts = [part for part in next(iter(scores.values())) if part in published or "/" not in part]
    rows = [
        [
            name.partition("+")[0] if name in grid else name,
            *(_setting(grid[name][key]) if key in grid.get(name, ()) else "" for key in keys),
            *(
                _score(own[part], paper.get(name, {}).get(part) if metric == "bleu" else None)
                for part in parts
            ),
        ]
        for name, own in scores.items()
    ]
    header = ["System", *keys, *parts]
    return section(
        f"{TITLES[metric]} of all systems",
        table(header, rows, numeric=range(1 + len(keys), len(header))),
        note("The paper's figures are in brackets.") if paper else "",
    )


def _by_part(sets: Mapping[str, Any], metric: str) -> dict[str, float]:
    parts: dict[str, float] = {}
    for name, scores in sets.items():
        parts |= {f"{name}/{origin}": subset[metric] for origin, subset in scores["subsets"].items()}
        parts[name] = scores[metric]
    return parts


def _setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _score(own: float, published: float | None) -> Html:
    return join(f"{own:.2f}", element("span", f" ({published:g})", class_="faint") if published else "")
