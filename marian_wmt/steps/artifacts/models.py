"""Trainings, models and whole systems, as steps hand them to each other."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.step import AddStep, Step
from marian_wmt.steps.artifacts.text import Corpus, Text
from marian_wmt.steps.artifacts.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class System(Artifact):
    """Anything that translates. Its step's folder holds a model folder."""

    noun = "a model"

    source: str
    target: str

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
class Network(Artifact):
    """Weights for one direction, with the vocabulary and the options that shaped them."""

    source: str
    target: str
    vocabulary: Vocabulary
    shape: dict[str, Any]
    max_length: int


@dataclass(frozen=True, kw_only=True)
class Training(Network):
    noun = "a training's checkpoints (a `checkpoint` step makes a model of them)"

    keep: int

    @property
    def inventory(self) -> Path:
        """Lists the pieces that the weights have ever been taught to write."""
        return self.folder / "target.pieces"


@dataclass(frozen=True, kw_only=True)
class Model(Network, System):
    """One network's weights and nothing else."""

    noun = "a single model, as a `checkpoint` step makes it"
