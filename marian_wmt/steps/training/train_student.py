"""Train a small model that starts from as much of its teacher as it can hold."""

from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Job, Outcome, Step
from marian_wmt.engine import weights
from marian_wmt.engine.marian.process import Options
from marian_wmt.engine.marian.settings import TrainingSettings
from marian_wmt.model.folder import SUBFOLDER, WEIGHTS_FILE, ModelFolder, save_model
from marian_wmt.steps.artifacts import ImportedSystem, Model, Pair, Pairs, System, Training, Vocabulary
from marian_wmt.steps.training.train import MarianOptions, Train
from marian_wmt.training.augmentation import AugmentationSetting
from marian_wmt.training.shrinking import shrunk_shape, shrunk_weights, why_not_shrinkable

_SIZES = ("dim-emb", "enc-depth", "dec-depth", "transformer-dim-ffn")


class Shrink(Step[Model]):
    """A helper step that cuts a model down to `shape`. The result has no tags, and needs training."""

    teacher: Model
    shape: MarianOptions

    def output(self) -> Model:
        """Describe the smaller model, which has the teacher's vocabulary."""
        teacher = self.teacher
        return Model(
            source=teacher.source,
            target=teacher.target,
            vocabulary=teacher.vocabulary,
            shape=self.shape,
            max_length=teacher.max_length,
            parameters=TrainingSettings(self.shape).parameters(teacher.vocabulary.expected_pieces),
            augmented=teacher.augmented,
        )

    def run(self, job: Job) -> Outcome:
        """Write a model folder with the tensors that are kept."""
        teacher, folder = self.teacher, job.folder / SUBFOLDER
        whole = dict(weights.tensors(teacher.weights))
        kept = shrunk_weights(whole, teacher.shape, self.shape)
        folder.mkdir()
        weights.save_weights(folder / WEIGHTS_FILE, weights.architecture(teacher.weights) | self.shape, kept)
        save_model(folder, folder / WEIGHTS_FILE, teacher.vocabulary.path, *teacher.pair, 1, 1.0)
        before, after = (sum(tensor.size for tensor in named.values()) for named in (whole, kept))
        return Outcome(f"kept {after:,} of the teacher's {before:,} weights", {"weights": after})


class TrainStudent(Step[Training]):
    """Trains a model that is no larger than `arch`, starting from the teacher's weights where they fit.

    It then has the teacher's vocabulary and width. Otherwise it is an ordinary training with `vocab`.
    """

    pair: Pair
    teacher: System
    data: Pairs
    dev: Pairs = Field(default="dev", validate_default=True)
    arch: MarianOptions
    marian: MarianOptions = {}  # noqa: RUF012
    shrink: bool = True
    """False starts afresh even where the teacher's weights would fit."""
    vocab: Vocabulary | None = Field(default="vocab", validate_default=True)
    augment: AugmentationSetting = None

    @field_validator("vocab", mode="before")
    @classmethod
    def _unless_lent(cls, vocab: Any, info: ValidationInfo) -> Any:
        """Do not even plan the step that `vocab` names, if the student takes its teacher's vocabulary."""
        given = info.data
        if not given.keys() >= {"teacher", "arch", "marian", "shrink"}:
            return None  # their own mistakes are reported
        limits = given["arch"] | given["marian"]
        if missing := [name for name in _SIZES if not isinstance(limits.get(name), int) or limits[name] < 1]:
            raise ValueError(f"follows from the student's `{missing[0]}`, which `arch` lacks")
        return None if given["shrink"] and _lends_weights(given["teacher"], limits) else vocab

    @property
    def options(self) -> Options:
        """Marian's options as the recipe sets them."""
        return self._training(None).options if self.vocab else self.arch | self.marian

    def output(self) -> Training:
        """Describe the training, and check it as `train` does."""
        self.teacher.require(self.pair)
        return self._training(None if self.vocab else self._shrinking().output()).output()

    def expand(self, add: AddStep) -> Train:
        """Become a `train` step, after a helper step that shrinks the teacher."""
        return self._training(None if self.vocab else add("start", self._shrinking())).expand(add)

    def _shrinking(self) -> Shrink:
        limits = self.arch | self.marian
        if not (network := _network(self.teacher)) or why_not_shrinkable(network.shape, limits):
            raise UserError(f"the student cannot start from '{self.teacher.name}'. Name a `vocab` for it.")
        return Shrink(teacher=network, shape=shrunk_shape(network.shape, limits))

    def _training(self, start: Model | None) -> Train:
        arch = self.arch | self.marian
        if start:
            own_shape = TrainingSettings(arch).shape
            arch = {name: value for name, value in arch.items() if name not in own_shape} | start.shape
            arch |= {"prime": False}
        vocab = start.vocabulary if start else self.vocab
        return Train(
            pair=self.pair,
            data=self.data,
            dev=self.dev,
            vocab=vocab,
            arch=arch,
            init=start,
            augment=self.augment,
        )


def _network(teacher: System) -> Model | None:
    """Find the single network whose weights a system can lend."""
    if isinstance(teacher, ImportedSystem):
        return None if teacher.lent.quantized else teacher.network
    return teacher if isinstance(teacher, Model) else None


def _lends_weights(teacher: System, limits: Options) -> bool:
    """Tell whether a student can start from `teacher`, and still be exported with SentencePiece alone."""
    if not (network := _network(teacher)) or why_not_shrinkable(network.shape, limits):
        return False
    origin = teacher.origin if isinstance(teacher, ImportedSystem) else None
    return not (origin and any(side.moses or side.is_bpe for side in ModelFolder.open(origin).sides))
