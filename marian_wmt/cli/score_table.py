"""Scores as a table for the terminal."""

from marian_wmt.cli import layout
from marian_wmt.report import score_text
from marian_wmt.report.score_text import TITLES, Scores


def score_table(result: Scores) -> str:
    """Lay out what `Comparison.as_json()` returns. Its warnings are left to the caller, for stderr."""
    names = score_text.short_names([system["name"] for system in result["systems"]])
    blocks = []
    for title, systems in score_text.parts(result):
        columns = [["System", *names]]
        for key in result["signatures"]:
            cells = [f"{scores[key]:.2f} {score_text.margin(scores, key)}" for scores in systems]
            point = max(cell.index(".") for cell in cells)
            columns.append([TITLES[key], *(" " * (point - cell.index(".")) + cell for cell in cells)])
            if len(systems) > 1:
                columns.append(["p", *(score_text.p_text(scores, key) for scores in systems)])
        blocks.append([title, layout.columns(list(zip(*columns, strict=True)))])
    signatures = [f"{TITLES[key]:<4}  {signature}" for key, signature in result["signatures"].items()]
    return "\n\n".join("\n".join(block) for block in [*blocks, score_text.legend(result) + signatures])
