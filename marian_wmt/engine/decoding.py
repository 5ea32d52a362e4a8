"""The interface of the engines. They see only token ids, so no text can be mistaken for their syntax."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

END, UNKNOWN = "</s>", "<unk>"
MAX_SCORED_PIECES = 1000
"""Callers crop each side of a pair to this, so that all engines score the same pieces."""

PieceIds = tuple[int, ...]
IdPairs = Sequence[tuple[PieceIds, PieceIds]]


def symbols(tokens: Sequence[str]) -> list[str]:
    """The vocabulary that an engine is given: each token's id, apart from the two that it finds by name."""
    return [token if token in (END, UNKNOWN) else str(index) for index, token in enumerate(tokens)]


@dataclass(frozen=True)
class Sampling:
    """The settings of sampling, which draws each piece at random from the likeliest ones."""

    top_k: int | None = None
    """Keep this many pieces at each step."""
    top_p: float | None = None
    """Keep the fewest pieces that hold this much probability. With neither limit, keep all."""
    temperature: float = 1.0
    seed: int | None = None
    """Makes the output repeatable. Marian and CTranslate2 then need a single worker."""


@dataclass(frozen=True)
class Request:
    """The search settings that an engine is given, with nothing left to defaults."""

    beam: int
    normalize: float
    word_penalty: float
    length_factor: float
    sampling: Sampling | None
    prefix: PieceIds
    """The forced prefix: every output starts with these ids."""
    scored: bool
    """Return the whole beam with its scores, instead of the best output alone."""
    batch_size: int
    margin: float | None = None
    """Threshold pruning: how far a hypothesis's log-probability may fall behind the best. Only the built-in
    engine prunes, and None leaves the margin to it."""

    @property
    def seed(self) -> int | None:
        """The seed of the sampling, if there is one."""
        return self.sampling.seed if self.sampling else None


class Batch(NamedTuple):
    """A batch of sources shorter than `width`. Outputs are cut at `length_factor * width` pieces."""

    sources: list[PieceIds]
    width: int


class Output(NamedTuple):
    """One hypothesis: its ids without the end mark, and each model's log-probability if asked for."""

    ids: PieceIds
    log_probabilities: tuple[float, ...] = ()


Submit = Callable[[Batch], Future[list[list[Output]]]]
"""Queue a batch. The result lists each source's outputs, best first."""


class Decoder(Protocol):
    """Translates batches of ids with the models that it has loaded."""

    name: str
    batch_size: int
    """How many sources it decodes best at once, with a beam of 4."""
    maxi_batch: int
    """How many lines to sort into batches at a time. With fewer, it starts sooner, but has more padding."""

    def running(self, request: Request) -> AbstractContextManager[Submit]:
        """Decode batches until the block ends; those still queued then are dropped."""

    def score_pieces(self, pairs: IdPairs) -> list[list[float]]:
        """The log-probability of each target piece, and then of the end mark, under the first model."""


class Scorer(Protocol):
    """Scores given translations with the model that it has loaded."""

    def score(self, pairs: IdPairs) -> list[float]:
        """The log-probability of each target with its end mark, given its source."""
