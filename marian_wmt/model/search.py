"""What goes into a translation and what comes out: lines, the settings of the search, and hypotheses."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from marian_wmt.core.errors import UserError
from marian_wmt.engine.decoding import Sampling as Sampling

MAX_SEED = 2**31 - 1
LENGTHS = range(8, 1001)

LinesDone = Callable[[float], None]
"""A progress callback. It is told how many more lines are done, which may be a fraction."""


@dataclass(frozen=True)
class Search:
    """How to search for a translation. What is left as None or empty is taken from the model."""

    beam: int | None = None
    normalize: float | None = None
    """Scores are divided by the length to this power."""
    sampling: Sampling | None = None
    """Sample instead of searching with a beam."""
    source_tags: Sequence[str] = ()
    """Put before every source, such as `<BT>` or `>>deu<<`."""
    target_tags: Sequence[str] = ()
    """Every translation is forced to start with these, which are then removed."""
    max_length: int | None = None
    """A line of more pieces is translated in parts."""
    margin: float | None = None
    """The built-in engine drops a hypothesis whose log-probability is this far behind the best, so an n-best
    list may be short. By default only a search for the best translation alone is pruned."""

    def __post_init__(self) -> None:
        for name in ("source_tags", "target_tags"):
            tags = getattr(self, name)
            object.__setattr__(self, name, (tags,) if isinstance(tags, str) else tuple(tags))
        _require(self.beam is None or self.beam >= 1, "The beam must be 1 or more")
        _require(0 <= (self.normalize or 0) <= 10, "normalize must be from 0 to 10")
        _require(
            self.max_length in (None, *LENGTHS), f"max-length must be from {LENGTHS[0]} to {LENGTHS[-1]}"
        )
        _require(self.margin is None or self.margin > 0, "The margin must be above 0")
        if sampling := self.sampling:
            _require(self.beam in (None, 1), "Sampling uses no beam. Leave the beam out")
            _require(None in (sampling.top_k, sampling.top_p), "Give top-k or top-p, not both")
            _require(sampling.top_k is None or sampling.top_k >= 1, "top-k must be 1 or more")
            _require(sampling.top_p is None or 0 < sampling.top_p <= 1, "top-p must be above 0 and at most 1")
            _require(0 < sampling.temperature < math.inf, "The temperature must be above 0")
            _require(0 <= (sampling.seed or 0) <= MAX_SEED, f"The seed must be from 0 to {MAX_SEED}")


@dataclass(frozen=True)
class Call:
    """One call of a translator, as it is handed down through the layers to the network."""

    search: Search = field(default_factory=Search)
    n_best: int | None = None
    """The length of each line's scored list. None asks for the best translation alone, without a score."""
    progress: LinesDone | None = None
    line_buffered: bool = False
    """Whether each line must be answered before the next is read."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The layers' own keywords: those of this call, and else those given when the model was loaded."""


class SourceLine(NamedTuple):
    """A line to translate. Consecutive lines with one `document` are context for each other."""

    text: str
    document: object = None
    """Any id. A line whose id is None or empty stands alone."""
    continued: bool = False
    """Whether the next line is another sentence of the same segment."""


@dataclass(frozen=True)
class Hypothesis:
    """One translation of a line. It has scores if it is an entry of an n-best list."""

    text: str
    score: float = 0.0
    """The weighted log-probability, normalised by length."""
    log_probabilities: tuple[float, ...] = ()
    """Each model's own log-probability, neither weighted nor normalised."""
    pieces: int = field(default=0, compare=False, repr=False)
    """The length by which the score is normalised."""

    @classmethod
    def joining(cls, parts: Sequence["Hypothesis"], text: str, normalize: float) -> "Hypothesis":
        """Make one hypothesis of the translations of a line's parts, and score the whole as Marian would."""
        pieces = sum(part.pieces for part in parts)
        total = sum(part.score * part.pieces**normalize for part in parts)
        logs = zip(*(part.log_probabilities for part in parts), strict=True)
        return cls(text, total / max(pieces, 1) ** normalize, tuple(map(sum, logs)), pieces)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(f"{message}.")
