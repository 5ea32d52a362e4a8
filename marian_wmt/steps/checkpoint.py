"""Make a model of a training's last checkpoints."""

from pydantic import NonNegativeFloat

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError
from marian_wmt.core.step import Count, Job, Outcome, Step
from marian_wmt.corpus.text import read_lines
from marian_wmt.engine import checkpoints
from marian_wmt.engine.training_options import MODEL
from marian_wmt.steps.artifacts import Model, Training


class Checkpoint(Step[Model]):
    """Average the last `average` checkpoints. `beam` and `normalize` become the model's defaults."""

    of: Training
    average: Count = 1
    beam: Count = 4
    normalize: NonNegativeFloat = 1.0

    def output(self) -> Model:
        of = self.of
        if self.average > of.keep:
            raise UserError(
                f"cannot average {self.average} checkpoints, since '{of.name}' keeps {of.keep}. "
                "Raise its `keep_checkpoints`."
            )
        return Model(
            source=of.source,
            target=of.target,
            vocabulary=of.vocabulary,
            shape=of.shape,
            max_length=of.max_length,
        )

    def inputs(self) -> list[Artifact]:
        return [self.of, self.of.vocabulary]

    def run(self, job: Job) -> Outcome:
        from marian_wmt.translation.model import save_model

        of = self.of
        chosen = dict(list(checkpoints.numbered(of.folder).items())[-self.average :])
        folder = job.folder / self.output().path.name
        folder.mkdir()
        checkpoints.average(list(chosen.values()), folder / MODEL)
        save_model(
            folder,
            folder / MODEL,
            of.vocabulary.path,
            of.source,
            of.target,
            self.beam,
            self.normalize,
            max_length=of.max_length,
            target_pieces=read_lines(of.inventory),
        )
        first, last = min(chosen), max(chosen)
        summary = f"mean of {len(chosen)} checkpoints, updates {first:,} to {last:,}"
        if first == last:
            summary = f"the checkpoint at update {last:,}"
        if len(chosen) < self.average:
            summary += f"; only {len(chosen)} of the {self.average} asked for exist"
        return Outcome(summary, {"updates": list(chosen)})
