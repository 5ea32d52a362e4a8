"""Judge a plan's text before any step has run, by the opening of its largest parallel corpus."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

from marian_wmt.core.errors import UserError
from marian_wmt.core.plan import Plan
from marian_wmt.corpus.rows import Row
from marian_wmt.recipe.corpora import Generate
from marian_wmt.steps.data.read import Read

BYTES_PER_PIECE = 3.9
_SAMPLED_ROWS = 10_000


class TextProfile(NamedTuple):
    """How long the lines are, and how many different words they have."""

    line_bytes: float
    lines: int
    word_bytes: int
    """The size of the distinct words in so many `lines`."""
    growth: float
    """That size grows with the number of lines to this power, by Heaps's law."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "TextProfile":
        """Measure some rows, which hold only text."""
        lines = list(chain.from_iterable(rows))
        half, whole = (
            1 + sum(map(len, set(b" ".join(part).split()))) for part in (lines[: len(lines) // 2], lines)
        )
        return cls(max(1, fmean(map(len, lines))), len(lines), whole, min(1, math.log2(whole / half)))

    @property
    def pieces_per_line(self) -> float:
        """About how many pieces a line has, with the end mark."""
        return self.line_bytes / BYTES_PER_PIECE + 1

    def distinct_megabytes(self, lines: float) -> float:
        """Estimate the size of the distinct words in `lines`."""
        return self.word_bytes * math.pow(lines / self.lines, self.growth) / 1e6


_NEWS, _DEMO = TextProfile(130, 20_000, 500_000, 0.6), TextProfile(42, 20_000, 10_000, 0)
_profiles: dict[str, TextProfile] = {}


def text_profile(plan: Plan) -> TextProfile:
    """Give the profile of the plan's text. A corpus that has yet to be downloaded is taken for news."""
    sources = [node for node in plan.nodes.values() if not node.needs and hasattr(node.step, "languages")]
    if not sources:
        return _NEWS
    corpora = {node.key: node.step.output() for node in sources}
    key = max(corpora, key=lambda key: (len(corpora[key].languages), corpora[key].expected_lines))
    step = plan.nodes[key].step
    if not (isinstance(step, Read) and step.parts):
        return _DEMO if isinstance(step, Generate) else _NEWS
    if key not in _profiles:
        rows: list[Row] = []
        with suppress(UserError):  # the reading step reports it
            for row in islice(step.open(step.parts[0]).rows(), _SAMPLED_ROWS):
                rows.append(row[: len(step.languages)])
        _profiles[key] = TextProfile.of(rows) if rows else _NEWS
    return _profiles[key]
