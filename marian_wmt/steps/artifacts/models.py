"""Trainings, models and whole systems, as steps hand them to each other."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Job, Step
from marian_wmt.corpus.text import read_lines
from marian_wmt.engine import checkpoints
from marian_wmt.engine.training_options import MODEL
from marian_wmt.steps.artifacts.text import Bitext, Corpus, Text
from marian_wmt.steps.artifacts.vocabulary import Vocabulary

Name = Annotated[str, Field(pattern=r"^\w[\w.+-]{0,159}$")]
"""What a recipe calls a system or a set."""

_WORKING_COPIES = 12
"""While it trains: three saves with the optimiser's state, each four times the weights."""


@dataclass(frozen=True, kw_only=True)
class Direction(Artifact):
    source: str
    target: str

    @property
    def pair(self) -> tuple[str, str]:
        return self.source, self.target

    def require(self, pair: tuple[str, str]) -> None:
        if self.pair != pair:
            raise UserError(
                f"'{self.name}' translates {'-'.join(self.pair)}, but the recipe is {'-'.join(pair)}. "
                "Check the direction."
            )


@dataclass(frozen=True, kw_only=True)
class System(Direction):
    """Anything that translates. Its step's folder holds a model folder."""

    noun = "a model"

    @property
    def path(self) -> Path:
        return self.folder / "model"

    def link_into(self, folder: Path) -> Path:
        """Start the model folder of the step in `folder` as this one. Add files to it, but change none."""
        return shutil.copytree(self.path, folder / self.path.name, copy_function=os.link)

    def translation(self, data: Corpus, add: AddStep) -> Step[Text] | None:
        """A system that translates in several steps, which others may share, plans them here."""
        return None


@dataclass(frozen=True, kw_only=True)
class Network(Direction):
    """Weights for one direction, with the vocabulary and the options that shaped them."""

    vocabulary: Vocabulary
    shape: dict[str, Any]
    max_length: int
    parameters: int

    @property
    def expected_bytes(self) -> float:
        return 4 * self.parameters


@dataclass(frozen=True, kw_only=True)
class Training(Network):
    noun = "a training's checkpoints (a `checkpoint` step makes a model of them)"

    keep: int
    """The last checkpoints that it keeps, besides the best window of each size in `windows`."""
    windows: tuple[int, ...]
    dev: Bitext | None
    prompt: dict[str, str]
    longest_average: int | None
    """What its blocks were sized for, unless the recipe sized them itself."""

    @property
    def expected_bytes(self) -> float:
        return super().expected_bytes * (self.keep + sum(self.windows) + _WORKING_COPIES)

    @property
    def inventory(self) -> Path:
        """Lists the pieces that the weights have ever been taught to write."""
        return self.folder / "target.pieces"

    def require_dev(self) -> None:
        if not self.dev:
            raise UserError(
                "choosing checkpoints needs the training's `dev` as plain parallel text. Name it."
            )
        self.dev.require_dev()

    def save(self, saves: Sequence[Path], folder: Path, beam: int, normalize: float) -> None:
        """Make a model folder of the mean of some of its checkpoints."""
        from marian_wmt.translation.model import save_model

        folder.mkdir(exist_ok=True)
        checkpoints.average(saves, folder / MODEL)
        source_tags, target_tags = ([tag] if (tag := self.prompt.get(side)) else [] for side in self.pair)
        save_model(
            folder,
            folder / MODEL,
            self.vocabulary.path,
            *self.pair,
            beam,
            normalize,
            max_length=self.max_length,
            target_pieces=read_lines(self.inventory),
            source_tags=source_tags,
            target_tags=target_tags,
        )

    def scorer(self, job: Job) -> Callable[[Sequence[Path]], float]:
        """Gives the dev BLEU of the mean of some checkpoints, decoding greedily."""

        def score(saves: Sequence[Path]) -> float:
            assert self.dev, "planning refuses windows without a dev set"
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=job.folder) as folder:
                self.save(saves, Path(folder), 1, 1.0)
                return self.dev.dev_set(*self.pair).bleu_of(Path(folder), job.hardware)

        return score


@dataclass(frozen=True, kw_only=True)
class Model(Network, System):
    """One network's weights and nothing else."""

    noun = "a single model, as a `checkpoint` step makes it"
