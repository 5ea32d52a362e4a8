"""Make a model of some of a training's checkpoints."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeFloat, ValidationInfo, field_validator

from marian_wmt.core.errors import UserError
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.step import Artifact, Count, Job, Outcome, Resources, Step
from marian_wmt.core.store import Store
from marian_wmt.engine.marian.checkpoints import numbered_file
from marian_wmt.scoring.tokens import tokenizer_key
from marian_wmt.steps.artifacts import Model, Training
from marian_wmt.training import blocks
from marian_wmt.training.selection import WINDOWS_FILE, TrainingFacts, WindowSearch, best_window

NORMALIZATIONS = (1.0, 0.5, 0.0, 1.5)
"""On a tie, the first wins."""
_TUNED = "; normalize "


class Checkpoint(Step[Model]):
    """Averages consecutive checkpoints into a model, whose search defaults are `beam` and `normalize`."""

    leftovers = (WINDOWS_FILE,)

    of: Training
    average: Count = 1
    beam: Count = 4
    normalize: NonNegativeFloat | Literal["auto"] = 1.0
    """`auto` takes the one of `NORMALIZATIONS` with the highest dev BLEU."""
    point: Literal["last", "best", "auto"] = "last"

    @field_validator("point")
    @classmethod
    def _settle_auto(cls, point: str, info: ValidationInfo) -> str:
        """Read `auto` as `best` if the training stops early, and else as `last`."""
        if point != "auto":
            return point
        return "best" if (of := info.data.get("of")) and of.stops_early else "last"

    def output(self) -> Model:
        of = self.of
        if self.average > of.keep:
            raise UserError(
                f"cannot average {self.average} checkpoints, since '{of.name}' keeps {of.keep}. "
                "Raise its `keep_checkpoints`."
            )
        if self.average > (of.longest_average or self.average):
            raise UserError(
                f"the blocks of '{of.name}' hold {of.longest_average} checkpoints, fewer than the "
                f"{self.average} to average. Add {self.average} to its `windows`, or set `block_checkpoints` "
                "in its mix to have smaller blocks on purpose."
            )
        if self._is_tuned:
            of.require_dev()
        return Model(
            source=of.source,
            target=of.target,
            vocabulary=of.vocabulary,
            shape=of.shape,
            max_length=of.max_length,
            parameters=of.parameters,
            augmented=of.augmented,
            prompt=of.prompt,
        )

    @property
    def _searches(self) -> bool:
        """Whether the best window has yet to be found, since the training did not watch this size."""
        return self.point == "best" and self.average not in self.of.windows

    @property
    def _is_tuned(self) -> bool:
        """Whether anything about the model is chosen on dev."""
        return self.point == "best" or self.normalize == "auto"

    @property
    def _decodes(self) -> bool:
        return self._searches or self.normalize == "auto"

    def inputs(self) -> list[Artifact]:
        dev = [self.of.dev] if self._decodes and self.of.dev else []
        return [self.of, self.of.vocabulary, *dev]

    def resources(self) -> Resources:
        return Resources(cores=16, gpus=1) if self._decodes else Resources()

    def needed_files(self, source: Artifact) -> list[str] | None:
        if source.key != self.of.key:
            return None
        updates = [] if self._stored_mean(source) else self._candidates(source.facts(TrainingFacts))
        return [self.of.inventory.name, *(self._file(update).name for update in updates)]

    def _stored_mean(self, training: Artifact) -> Path | None:
        """Where checkpoints were pruned, find a finished step that differs from this only in its search."""
        trained = Manifest.read(training.folder)
        if not trained.lost_files(training.folder):
            return None
        free = dict.fromkeys(("of", "beam", "normalize", "tokenizers"))
        for folder, done in Store(training.folder.parent).finished.items():
            is_alike = done.kind == self.kind and done.settings | free == self.settings() | free
            if is_alike and trained.stamp in done.inputs.values() and not done.lost_files(folder):
                return folder
        return None

    def _candidates(self, trained: TrainingFacts) -> list[int]:
        """The updates of the checkpoints to average, or of those among which to search."""
        if self._searches:
            return trained.checkpoints[-self.of.keep :]
        best = best_window(trained.windows, self.average) if self.point == "best" else None
        return best.updates if best else trained.checkpoints[-self.average :]

    def _file(self, update: int) -> Path:
        return numbered_file(self.of.folder, update)

    def settings(self) -> dict[str, Any]:
        return super().settings() | (tokenizer_key(self.of.target) if self._is_tuned else {})

    def run(self, job: Job) -> Outcome:
        of, trained = self.of, self.of.facts(TrainingFacts)
        if stored := self._stored_mean(of):
            model, done = replace(self.output(), folder=stored), Manifest.read(stored)
            return Outcome(done.summary.partition(_TUNED)[0] + self._save([model.weights], job), done.facts)
        updates, scored = self._candidates(trained), trained.windows
        if self._searches:
            search = WindowSearch([self.average], of.scorer(job), job.folder)
            search.advance({update: self._file(update) for update in updates})
            scored = search.scored
        if best := best_window(scored, self.average) if self.point == "best" else None:
            updates = best.updates
        tuned = self._save(list(map(self._file, updates)), job)
        mix = blocks.mix(updates, trained.blocks)
        summary = f"mean of {len(updates)} checkpoints, updates {updates[0]:,} to {updates[-1]:,}"
        if len(updates) == 1:
            summary = f"the checkpoint at update {updates[0]:,}"
        if mix:
            summary += f" ({blocks.describe(mix)})"
        if best and of.dev:
            summary += f"; best on {of.dev.dev_set(*of.pair)} with BLEU {best.bleu:.1f}"
        if len(updates) < self.average:
            summary += f"; only {len(updates)} of the {self.average} asked for exist"
        return Outcome(summary + tuned, {"updates": updates, "mix": mix})

    def _save(self, saves: list[Path], job: Job) -> str:
        """Write the mean of `saves` as the model. Return what to say of `normalize`, if dev chose it."""
        of, folder = self.of, job.folder / self.output().path.name
        if self.normalize != "auto":
            of.save(saves, folder, self.beam, self.normalize)
            return ""
        assert of.dev, "`output` requires it"
        dev, scores = of.dev.dev_set(*of.pair), {}
        for normalize in NORMALIZATIONS:
            job.progress.update(f"trying normalize {normalize:g}")
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=job.folder) as scratch:
                of.save(saves, trial := Path(scratch, folder.name), self.beam, normalize)
                scores[normalize] = dev.bleu_of(trial, job.hardware)
        best = max(scores, key=scores.__getitem__)
        of.save(saves, folder, self.beam, best)
        return f"{_TUNED}{best:g}, with BLEU {scores[best]:.1f} on {dev}"
