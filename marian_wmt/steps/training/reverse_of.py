"""Find a model of the other direction inside a reranked system, so that none need be trained."""

from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.model.folder import SUBFOLDER, ModelFolder, link_model
from marian_wmt.steps.artifacts import ImportedSystem, System


class ReverseOf(Step[System]):
    """Gives the reverse model that an imported system's reranker scores with, or else `otherwise`."""

    model: System
    otherwise: System | None = None

    @field_validator("otherwise", mode="before")
    @classmethod
    def _unless_lent(cls, otherwise: Any, info: ValidationInfo) -> Any:
        """Do not even plan the step that `otherwise` names, if the system has a reverse model."""
        return None if "model" in info.data and _reverse_member(info.data["model"]) else otherwise

    def output(self) -> System:
        """Describe the reverse model."""
        source, target = self.model.pair[::-1]
        if self.otherwise:
            self.otherwise.require((source, target))
        elif not _reverse_member(self.model):
            raise UserError(f"'{self.model.name}' holds no {source}-{target} model. Name one as `otherwise`.")
        return System(source=source, target=target)

    def run(self, job: Job) -> Outcome:
        """Link the model into this step's folder."""
        if self.otherwise:
            self.otherwise.link_into(job.folder)
            return Outcome(f"{self.otherwise.name}, since {self.model.name} holds none")
        member = _reverse_member(self.model, self.model.path)
        assert member, "planning has found it in the original"
        link_model(member, job.folder / SUBFOLDER)
        return Outcome(f"the scorer '{member.name}' of {self.model.name}")


def _reverse_member(system: System, copy: Path | None = None) -> Path | None:
    """Find the folder of a reverse model in an imported system's original, or in the run's `copy` of it."""
    if not (isinstance(system, ImportedSystem) and system.origin and system.recorded_pair):
        return None
    model, wanted = ModelFolder.open(copy or system.origin), system.recorded_pair[::-1]
    folders = [file.parent for file in model.files if file.name == model.config.name and file != model.config]
    return next((folder for folder in folders if ModelFolder.open(folder).languages == wanted), None)
