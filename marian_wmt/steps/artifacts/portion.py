"""The lines that a step works on, when it can take either a corpus or one shard of it."""

from dataclasses import dataclass
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.steps.artifacts.text import Corpus, Shards


@dataclass(frozen=True)
class Portion:
    """Shard number `shard` of `data`, or with 0 all of a corpus."""

    data: Corpus | Shards
    shard: int

    def __post_init__(self) -> None:
        if isinstance(self.data, Shards) != bool(self.shard):
            raise UserError("`shard` picks one output of a `split` step. Did you mean `shards`?")
        if self.shard > self._count:
            raise UserError(
                f"'{self.data.name}' has no shard {self.shard}. Pick one from 1 to {self._count}."
            )

    @property
    def whole(self) -> Corpus:
        return self.data.whole if isinstance(self.data, Shards) else self.data

    @property
    def expected_lines(self) -> int:
        """The shards' estimates add up to the whole's."""
        return (self.whole.expected_lines + max(self.shard - 1, 0)) // self._count

    @property
    def lines(self) -> int:
        return self.data.lines(self.shard) if isinstance(self.data, Shards) else self.data.lines

    def file(self, column: str) -> Path:
        return self.data.file(self.shard, column) if isinstance(self.data, Shards) else self.data.file(column)

    @property
    def _count(self) -> int:
        return self.data.count if isinstance(self.data, Shards) else 1
