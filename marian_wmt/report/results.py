"""A run's `results.json`: the scores by system and set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from marian_wmt.core.files import read_record, write_record

FILE = "results.json"
FORMAT = 1
FINAL = "final"
DEMO_NOTICE = (
    "These scores are on a generated toy corpus. They show only that the pipeline works, "
    "and say nothing about real Czech or English."
)

MetricName = Literal["bleu", "chrf", "ter"]
BySet = Mapping[str, dict[str, Any]]
"""For each set, what `evaluate --json` prints."""


def write(
    path: Path, sets: BySet, demo: bool, grid: Mapping[str, object], paper: Mapping[str, object]
) -> dict[str, Any]:
    """Return what was written. `grid` and `paper` hold, by system, its settings and its published BLEU."""
    systems: dict[str, dict[str, Any]] = {}
    for part, comparison in sets.items():
        for scores in comparison["systems"]:
            systems.setdefault(scores["name"], {})[part] = {k: v for k, v in scores.items() if k != "name"}
    about = {part: {k: v for k, v in found.items() if k != "systems"} for part, found in sets.items()}
    signatures = next(iter(sets.values()))["signatures"]
    notice = DEMO_NOTICE if demo else None
    record = {"notice": notice, "systems": systems, "signatures": signatures, "sets": about}
    record |= {"grid": grid, "paper": {name: paper[name] for name in systems if name in paper}}
    write_record(path, FORMAT, record)
    return record


def read(path: Path) -> tuple[BySet, str | None]:
    """The scores as they were given to `write`, and the notice that must go with them."""
    record = read_record(path, FORMAT)
    sets = {
        part: {
            **about,
            "systems": [{"name": name, **scores[part]} for name, scores in record["systems"].items()],
        }
        for part, about in record["sets"].items()
    }
    return sets, record["notice"]
