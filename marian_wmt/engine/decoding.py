"""What the two decoders have in common. They see ids only, so no text can be mistaken for their syntax."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

END, UNKNOWN = "</s>", "<unk>"

Ids = tuple[int, ...]


def symbols(tokens: Sequence[str]) -> list[str]:
    """The vocabulary that an engine is given: each token's id, apart from the two that it finds by name."""
    return [token if token in (END, UNKNOWN) else str(index) for index, token in enumerate(tokens)]


@dataclass(frozen=True)
class Sampling:
    """Draw each piece at random from the likeliest ones."""

    top_k: int | None = None
    """Keep this many pieces at each step."""
    top_p: float | None = None
    """Keep the fewest pieces that hold this much probability. With neither limit, keep all."""
    temperature: float = 1.0
    seed: int | None = None
    """Makes the output repeatable. Both engines then need a single worker."""


@dataclass(frozen=True)
class Request:
    """How to search, with nothing left to defaults."""

    beam: int
    normalize: float
    word_penalty: float
    length_factor: float
    sampling: Sampling | None
    prefix: Ids
    """Every output starts with these."""
    scored: bool
    """Return the whole beam with its scores, instead of the best output alone."""
    batch_size: int

    @property
    def seed(self) -> int | None:
        return self.sampling.seed if self.sampling else None


class Batch(NamedTuple):
    """Sources shorter than `width`. Outputs end at `length_factor * width`, whatever else is in the batch."""

    sources: list[Ids]
    width: int


class Output(NamedTuple):
    """Target ids without the end mark, and each model's log-probability of them if scores were asked for."""

    ids: Ids
    log_probabilities: tuple[float, ...] = ()


Submit = Callable[[Batch], Future[list[list[Output]]]]
"""Queue a batch. The result lists each source's outputs, best first."""


class Decoder(Protocol):
    """An engine with its models."""

    name: str
    batch_size: int
    """How many sources it decodes best at once, with a beam of 4."""

    def running(self, request: Request) -> AbstractContextManager[Submit]:
        """Decode batches until the block ends; those still queued then are dropped."""
