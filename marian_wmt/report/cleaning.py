"""The report's section on what each filter removed."""

from collections.abc import Sequence

from marian_wmt.cleaning.rules import FILTERS
from marian_wmt.core.manifest import Manifest
from marian_wmt.report.page import Html, details, element, join, note, section, table


def cleaning_section(manifests: Sequence[Manifest]) -> Html:
    """A filter that was off in a step gets a dash."""
    steps = [step for step in manifests if step.kind == "clean"]
    if not steps:
        return Html()
    filters = [name for name in FILTERS if any(name in step.facts["removed"] for step in steps)]
    header = ["Step", "Read", *(name.title() for name in filters), "Kept"]
    counts = [
        [
            step.name,
            *map(_count, (step.facts["read"], *map(step.facts["removed"].get, filters), step.facts["lines"])),
        ]
        for step in steps
    ]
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
        *(
            note(f"{step.name}: {'; '.join(step.facts['notes'])}.")
            for step in steps
            if step.facts.get("notes")
        ),
        details("Sample rejects", table(["Step", "Filter", "Text"], rejects)) if rejects else "",
    )


def _count(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"
