"""Adapt a model to a new domain or a related language."""

import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, NonNegativeFloat

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.languages import same_language
from marian_wmt.corpus.text import read_lines
from marian_wmt.engine.marian.checkpoints import numbered_file
from marian_wmt.engine.weights import fingerprint
from marian_wmt.model.folder import SUBFOLDER, WEIGHTS_FILE, ModelFolder, copy_model
from marian_wmt.steps.artifacts import Bitext, ImportedSystem, Model, Pair, System, Training
from marian_wmt.steps.training.extend_vocabulary import ExtendVocabulary
from marian_wmt.steps.training.replay import Replay
from marian_wmt.steps.training.train import MarianOptions, Train
from marian_wmt.training.adaptation import AdaptationFacts, Blend, choose_blend, fine_tuning_options
from marian_wmt.training.augmentation import USUAL_SHARES
from marian_wmt.training.lending import copy_layers
from marian_wmt.training.selection import TrainingFacts


class _Usual(NamedTuple):
    """The defaults of a fine-tuning, which depend on what changes."""

    epochs: int
    replay: float
    child_share: float


_NEW_DOMAIN, _NEW_SOURCE, _NEW_TARGET = _Usual(15, 3, 0.8), _Usual(6, 1, 1), _Usual(15, 0, 1)
"""With a new source language, replay keeps the decoder fluent. With a new target it would only mislead."""
_LONG_AVERAGE, _SHORT_AVERAGE = 11, 5
"""Of 15 checkpoints. The long one evens out the noise of sampled replay."""
_LEFT_BEHIND = {
    "reranker": "is reranked. Its best member is fine-tuned, and the child has no reranker",
    "documents": "translates in windows. The child learns from sentences, and translates them one by one",
}
"""The layers that would not fit the child, with what to tell the user."""


class FineTune(Step[System]):
    """Trains on from `model` with a larger vocabulary and replay, and interpolates the result with it."""

    learns = ("data", "old_data")

    model: System
    data: Bitext
    dev: Bitext = Field(default="dev", validate_default=True)
    old_data: Bitext | None = None
    """Pairs like those that the parent was trained on. They are replayed in place of invented ones."""
    parent_pair: Pair | None = None
    """The languages of a parent whose files do not name them, if they are not those of the data."""
    new_words: bool = True
    epochs: Count | None = None
    max_pairs: Count = 5_000_000
    replay: NonNegativeFloat | None = None
    """The old pairs to train on for each new one."""
    child_share: Annotated[float, Field(gt=0, le=1)] | None = None
    """The most that the trained weights count against the parent's."""
    average: Count | None = None
    marian: MarianOptions = {}  # noqa: RUF012

    @property
    def _network(self) -> Model:
        if isinstance(self.model, ImportedSystem):
            return self.model.network
        if not isinstance(self.model, Model):
            raise UserError(f"'{self.model.name}' has layers. Name the `checkpoint` step that is inside it.")
        return self.model

    @property
    def _changed_sides(self) -> list[bool]:
        """Whether the source, and whether the target, is another language than the parent's."""
        recorded = self.model.recorded_pair if isinstance(self.model, ImportedSystem) else None
        sides = zip(self.parent_pair or recorded or self.model.pair, self.model.pair, strict=True)
        return [not same_language(*side) for side in sides]

    def output(self) -> System:
        """Describe the child, and refuse a parent that cannot be trained."""
        network = self._network
        network.require_trainable()
        if (kind := network.shape["type"]) != "transformer":
            raise UserError(
                f"'{network.name}' is a model of type {kind}, and only a Transformer can be fine-tuned. "
                "Name one, or `distill` this one."
            )
        self.dev.require_dev()
        return System(source=network.source, target=network.target)

    def expand(self, add: AddStep) -> "Interpolate":
        """Plan the larger vocabulary, the data and the training, and become the choice among its results."""
        network, (new_source, new_target) = self._network, self._changed_sides
        usual = _NEW_TARGET if new_target else _NEW_SOURCE if new_source else _NEW_DOMAIN
        for note in (notes := self._notes()):
            warnings.warn(f"{note}.", stacklevel=1)
        pieces = {"words": self.new_words, "respell": new_source}
        start = add("vocab", ExtendVocabulary(model=network, data=self.data, **pieces)).network
        ratio = (usual.replay or float(bool(self.old_data))) if self.replay is None else self.replay
        sizes = {"epochs": self.epochs or usual.epochs, "max_pairs": self.max_pairs}
        mixed = add(
            "mix", Replay(model=network, data=self.data, old_data=self.old_data, ratio=ratio, **sizes)
        )
        training = Train(
            pair=network.pair,
            data=mixed,
            dev=self.dev,
            init=start,
            vocab=start.vocabulary,
            arch={},
            marian=fine_tuning_options(network.shape) | self.marian,
            augment={kind: share for kind, share in USUAL_SHARES.items() if kind in network.augmented},
        )
        return Interpolate(
            parent=self.model,
            start=start,
            untrained=network if usual is _NEW_DOMAIN else start,
            of=add("training", training),
            dev=self.dev,
            average=self.average or (_LONG_AVERAGE if ratio else _SHORT_AVERAGE),
            most_share=self.child_share or usual.child_share,
            notes=notes,
        )

    def _notes(self) -> tuple[str, ...]:
        """Say what the child does not inherit."""
        if not isinstance(parent := self.model, ImportedSystem):
            return ()
        notes = [_LEFT_BEHIND[layer] for layer in parent.layers if layer in _LEFT_BEHIND]
        if (count := parent.lent.checkpoints) > 1:
            notes.append(
                f"is an ensemble of {count} models. The first is fine-tuned, and the child is single"
            )
        return tuple(f"'{parent.name}' {note}" for note in notes)


class Interpolate(Step[System]):
    """A helper step that chooses on dev which checkpoints to average, and how far to go from `untrained`."""

    parent: System
    """It gives the child its layers."""
    start: Model
    """It gives the child its vocabulary and its search settings."""
    untrained: Model
    """The parent's network, or for another language `start`, which suits that better."""
    of: Training
    dev: Bitext
    average: Count
    most_share: float
    notes: tuple[str, ...] = ()

    def output(self) -> System:
        """Describe the child."""
        return System(source=self.of.source, target=self.of.target)

    def resources(self) -> Resources:
        """Ask for what decoding a dev set can use."""
        return Resources(cores=16, gpus=1)

    def run(self, job: Job) -> Outcome:
        """Try the blends, and write the best with the parent's search settings and layers."""
        trained, dev = self.of.facts(TrainingFacts), self.dev.dev_set(*self.of.pair)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=job.folder) as scratch:

            def score(blend: Blend) -> Sequence[float]:
                job.progress.update(f"trying {blend}")
                return dev.sentence_scores(replace(self._blended(blend, Path(scratch)), beam=1), job.hardware)

            chosen, trials = choose_blend(trained.checkpoints, self.average, self.most_share, score)
            child = copy_model(self._blended(chosen, Path(scratch)), job.folder / SUBFOLDER)
        self._add_layers(child.path)
        summary = str(chosen) if chosen.share else "the parent's weights, since training made dev worse"
        facts = AdaptationFacts(chosen.updates[-1], chosen.share, trials, self.notes)
        return Outcome("; ".join([summary, *self.notes]), facts)

    def _blended(self, blend: Blend, folder: Path) -> ModelFolder:
        if not blend.share:
            model = ModelFolder.open(self.untrained.path)
            return replace(model, checkpoints=model.checkpoints[:1], weights=(1.0,))
        start, path = ModelFolder.open(self.start.path), folder / WEIGHTS_FILE
        blend.write(
            self.untrained.weights, {u: numbered_file(self.of.folder, u) for u in blend.updates}, path
        )
        record = replace(
            start.record,
            max_length=self.of.max_length,
            weights=fingerprint(path),
            target_pieces=list(read_lines(self.of.inventory)),
        )
        return replace(start, checkpoints=(path,), record=record)

    def _add_layers(self, folder: Path) -> None:
        """Copy the parent's layers. The fixer is made anew for another language."""
        from marian_wmt.numbers.fixer import Fixer
        from marian_wmt.numbers.layer import NumbersLayer

        parent = ModelFolder.open(self.parent.path)
        copy_layers(parent, folder, [layer for layer in parent.record.layers if layer not in _LEFT_BEHIND])
        if NumbersLayer.name in parent.record.layers and parent.languages != self.of.pair:
            NumbersLayer.add_to(folder, Fixer(self.of.pair))
