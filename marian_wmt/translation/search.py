"""How to search for a translation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from marian_wmt.core.errors import UserError
from marian_wmt.engine.decoding import Sampling

__all__ = ["Sampling", "Search"]

MAX_SEED = 2**31 - 1
LENGTHS = range(8, 1001)


@dataclass(frozen=True)
class Search:
    """Settings for one call. What is left as None or empty is taken from the model."""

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

    def __post_init__(self) -> None:
        for name in ("source_tags", "target_tags"):
            tags = getattr(self, name)
            object.__setattr__(self, name, (tags,) if isinstance(tags, str) else tuple(tags))
        _require(self.beam is None or self.beam >= 1, "The beam must be 1 or more")
        _require(0 <= (self.normalize or 0) <= 10, "normalize must be from 0 to 10")
        _require(
            self.max_length in (None, *LENGTHS), f"max-length must be from {LENGTHS[0]} to {LENGTHS[-1]}"
        )
        if sampling := self.sampling:
            _require(self.beam in (None, 1), "Sampling uses no beam. Leave the beam out")
            _require(None in (sampling.top_k, sampling.top_p), "Give top-k or top-p, not both")
            _require(sampling.top_k is None or sampling.top_k >= 1, "top-k must be 1 or more")
            _require(sampling.top_p is None or 0 < sampling.top_p <= 1, "top-p must be above 0 and at most 1")
            _require(0 < sampling.temperature < math.inf, "The temperature must be above 0")
            _require(0 <= (sampling.seed or 0) <= MAX_SEED, f"The seed must be from 0 to {MAX_SEED}")


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(f"{message}.")
