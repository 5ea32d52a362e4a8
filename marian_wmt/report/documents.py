"""The report's section on windows and sentence splitting."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import sharded
from marian_wmt.report.page import Html, note, section, table

_COLUMNS = {
    "documents": "Documents",
    "segments": "Segments",
    "split_segments": "Of them split",
    "sentences": "Sentences",
    "windows": "Windows",
    "backed_off": "Of them backed off",
}


def documents_section(steps: Sequence[Manifest]) -> Html:
    """One row for each translation by a document-level system, summed over its shards."""
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for step in steps:
        if step.kind == "translate" and "documents" in step.facts:
            tallies[sharded(step.name) or step.name].update(step.facts["documents"])
    if not tallies:
        return Html()
    rows = [[name, *(f"{tally[key]:,}" for key in _COLUMNS)] for name, tally in tallies.items()]
    return section(
        "Documents",
        table(["Step", *_COLUMNS.values()], rows, numeric=range(1, len(_COLUMNS) + 1)),
        note(
            "A window holds two or more sentences. It backs off to translating them one by one if its "
            "translation has another number of separators, or leaves a sentence empty."
        ),
    )
