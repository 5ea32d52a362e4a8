"""Make one system of several models that decode together."""

from dataclasses import replace

from pydantic import Field, PositiveFloat

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.model import ensemble
from marian_wmt.model.folder import SUBFOLDER, ModelFolder, copy_model
from marian_wmt.steps.artifacts import Model, System


class Ensemble(Step[System]):
    """Writes a model folder that sums the log-probabilities of models with one vocabulary.

    It has the search settings of the first. Without `weights`, all count the same.
    """

    of: tuple[Model, ...] = Field(min_length=2)
    weights: tuple[PositiveFloat, ...] | None = None

    def output(self) -> System:
        """Describe the ensemble, and refuse models that cannot decode together."""
        first, *others = self.of
        if self.weights and len(self.weights) != len(self.of):
            raise UserError(
                f"there are {len(self.weights)} weights for {len(self.of)} models. Give one each."
            )
        for model in others:
            if model.pair != first.pair:
                raise UserError(
                    f"'{model.name}' translates {'-'.join(model.pair)}, unlike '{first.name}'. "
                    "An ensemble needs one direction."
                )
            if first.vocabulary.differs_from(model.vocabulary):
                raise UserError(
                    f"'{model.name}' and '{first.name}' have different vocabularies. "
                    "Train them with the same `vocab`, or combine them with `rerank`."
                )
        return System(source=first.source, target=first.target)

    def run(self, job: Job) -> Outcome:
        """Check the models against each other, and write their weights into one folder."""
        models = [ModelFolder.open(model.path) for model in self.of]
        checked = ensemble.ModelEnsemble(models, self.weights)
        checked.default_tags("source"), checked.default_tags("target")  # these refuse tags that disagree
        whole = replace(models[0], checkpoints=tuple(checked.checkpoints), weights=tuple(checked.weights))
        copy_model(whole, job.folder / SUBFOLDER)
        return Outcome(f"{len(checked.checkpoints)} models")
