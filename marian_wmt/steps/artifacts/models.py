"""Vocabularies, trainings, models and whole systems, as steps hand them to each other."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, ValidationInfo

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Artifact, Job, Step
from marian_wmt.corpus.text import read_lines
from marian_wmt.engine.marian import checkpoints
from marian_wmt.engine.weights import is_pre_norm
from marian_wmt.model.folder import SUBFOLDER, WEIGHTS_FILE, link_model, save_model
from marian_wmt.steps.artifacts.text import Bitext, Corpus, Text
from marian_wmt.training.lending import NETWORK, LentNetwork

if TYPE_CHECKING:
    from marian_wmt.preprocessing.encoder import Encoder


Name = Annotated[str, Field(pattern=r"^\w[\w.+-]{0,159}$")]
"""What a recipe calls a system or a set."""

_WORKING_COPIES = 12
"""While it trains: three saves with the optimiser's state, each four times the weights."""


@dataclass(frozen=True, kw_only=True)
class Vocabulary(Artifact):
    """Everything that turns the text of some languages into Marian's pieces."""

    noun = "a vocabulary"

    languages: tuple[str, ...]
    tags: tuple[str, ...]
    shared: bool = True
    """Whether all its languages have one list of pieces, so that embeddings can be tied across them."""
    expected_pieces: int = 32_000
    """About how many pieces a language has, for estimates at planning."""
    chained: bool = False
    """Whether each language has a chain of its own files. Otherwise one SentencePiece model is all."""
    digest: str = ""
    """A hash of its pieces, if they are known at planning, as an imported model's are."""

    @classmethod
    def _resolve(cls, value: object, info: ValidationInfo) -> Self:
        """Let a model stand for its vocabulary."""
        given = _network(value, info)
        return super()._resolve(given.vocabulary if isinstance(given, TrainedNetwork) else given, info)

    def differs_from(self, other: "Vocabulary") -> bool:
        """Tell whether planning can see that two vocabularies are not the same."""
        if self.digest and other.digest:
            return self.digest != other.digest
        return not (self.digest or other.digest) and self.key != other.key

    @property
    def path(self) -> Path:
        """The folder of chains, or the lone SentencePiece model, from which a model folder takes its copy."""
        return self.folder if self.chained else self.folder / "vocab.spm"

    def file(self, language: str) -> Path:
        """Give the vocabulary file that Marian is given for `language`."""
        return self.folder / f"{'joint' if self.shared else language}.vocab" if self.chained else self.path

    def encoder(self, language: str, cores: int) -> "Encoder":
        """Make a context manager whose `encode` turns a batch of raw lines into pieces."""
        from marian_wmt.preprocessing.chain import Side
        from marian_wmt.preprocessing.encoder import Encoder

        return Encoder(Side.learnt(self.path, language), cores)


@dataclass(frozen=True, kw_only=True)
class Direction(Artifact):
    """Something that belongs to one direction of translation."""

    source: str
    target: str

    @property
    def pair(self) -> tuple[str, str]:
        """The source and the target language."""
        return self.source, self.target

    def require(self, pair: tuple[str, str]) -> None:
        """Refuse any direction but `pair`."""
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
        """The model folder."""
        return self.folder / SUBFOLDER

    def link_into(self, folder: Path) -> Path:
        """Give the step in `folder` a copy of this model folder, made of hard links, and return it."""
        return link_model(self.path, folder / SUBFOLDER)

    def translation(self, data: Corpus, add: AddStep) -> Step[Text] | None:
        """Plan the steps that translate `data`, if others can share them. None means one `translate` step."""
        return None


@dataclass(frozen=True, kw_only=True)
class TrainedNetwork(Direction):
    """Weights for one direction, with the vocabulary and the options that shaped them."""

    vocabulary: Vocabulary
    shape: dict[str, Any]
    """The options of Marian that fix the architecture."""
    max_length: int
    parameters: int
    augmented: tuple[str, ...] = ()
    """The kinds of augmentation that the weights have ever been trained on."""
    prompt: dict[str, str] = field(default_factory=dict)
    """By language, the tag that it is given when it translates."""

    @property
    def expected_bytes(self) -> float:
        """The size of the weights in float32."""
        return 4 * self.parameters


@dataclass(frozen=True, kw_only=True)
class Training(TrainedNetwork):
    """The checkpoints that a training has kept."""

    noun = "a training's checkpoints (a `checkpoint` step makes a model of them)"

    keep: int
    """The last checkpoints that it keeps, besides the best window of each size in `windows`."""
    windows: tuple[int, ...]
    dev: Bitext | None
    longest_average: int | None
    """The most checkpoints that an average may span, if its blocks were sized for that."""
    stops_early: bool = False
    """Whether it ends once its dev score has stalled, so that its last checkpoints are past its best."""

    @property
    def expected_bytes(self) -> float:
        """The size of the checkpoints, with what the training needs while it runs."""
        return super().expected_bytes * (self.keep + sum(self.windows) + _WORKING_COPIES)

    @property
    def inventory(self) -> Path:
        """The file that lists the pieces that the weights have ever been taught to write."""
        return self.folder / "target.pieces"

    def require_dev(self) -> None:
        """Refuse to choose checkpoints without a dev set that may choose."""
        if not self.dev:
            raise UserError(
                "choosing checkpoints needs the training's `dev` as plain parallel text. Name it."
            )
        self.dev.require_dev()

    def save(self, saves: Sequence[Path], folder: Path, beam: int, normalize: float) -> None:
        """Make a model folder of the mean of some of its checkpoints."""
        folder.mkdir(exist_ok=True)
        checkpoints.average(saves, folder / WEIGHTS_FILE)
        source_tags, target_tags = (self.prompt.get(side, "").split() for side in self.pair)
        save_model(
            folder,
            folder / WEIGHTS_FILE,
            self.vocabulary.path,
            *self.pair,
            beam,
            normalize,
            max_length=self.max_length,
            target_pieces=read_lines(self.inventory),
            source_tags=source_tags,
            target_tags=target_tags,
            augmented=self.augmented,
        )

    def scorer(self, job: Job) -> Callable[[Sequence[Path]], float]:
        """Return a function that gives the dev BLEU of the mean of some checkpoints, decoding greedily."""

        def score(saves: Sequence[Path]) -> float:
            assert self.dev, "planning refuses windows without a dev set"
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=job.folder) as folder:
                self.save(saves, Path(folder), 1, 1.0)
                return self.dev.dev_set(*self.pair).bleu_of(Path(folder), job.hardware)

        return score


@dataclass(frozen=True, kw_only=True)
class Model(TrainedNetwork, System):
    """A model folder with one network and no layers."""

    noun = "a single model, as a `checkpoint` step makes it"

    @classmethod
    def _resolve(cls, value: object, info: ValidationInfo) -> Self:
        """Let an imported model stand for its network."""
        return super()._resolve(_network(value, info), info)

    def require_trainable(self) -> None:
        """Refuse a model that no training can start from."""

    @property
    def weights(self) -> Path:
        """The file of the network's weights."""
        return self.path / WEIGHTS_FILE


@dataclass(frozen=True, kw_only=True)
class ImportedNetwork(Model):
    """A model from outside the run, without its layers."""

    quantized: bool = False

    @property
    def path(self) -> Path:
        """The model folder."""
        return self.folder / NETWORK

    @property
    def weights(self) -> Path:
        """The file of the network's weights. An ensemble gives those of its first model."""
        return self.folder / WEIGHTS_FILE

    def require_trainable(self) -> None:
        """Refuse the output of `marian convert`, and a model that Marian could not score on dev."""
        if is_pre_norm(self.shape):
            raise UserError(
                f"'{self.name}' is a pre-norm model, which Marian decodes to garbage, so no training can "
                "start from it. Name a post-norm model, or `distill` this one."
            )
        if self.quantized:
            raise UserError(
                f"'{self.name}' is a .bin model, which Marian cannot train. "
                "Name the .npz model that it was converted from, or `distill` it."
            )


@dataclass(frozen=True, kw_only=True)
class ImportedSystem(System):
    """A model from outside the run, with its layers. Where a step needs one, it gives its bare network."""

    origin: Path | None = None
    """The original, which planning can open."""
    recorded_pair: tuple[str, str] | None = None
    """The languages that the original names. They differ from `pair` if it is to be adapted to others."""
    layers: tuple[str, ...] = ()
    lent: LentNetwork

    @property
    def expected_bytes(self) -> float:
        """The size of the weights in float32."""
        return 4 * self.lent.parameters * self.lent.checkpoints

    @property
    def network(self) -> ImportedNetwork:
        """The same step's model without its layers: of a reranked model, that is its best member."""
        lent, place = self.lent, dict[str, Any](name=self.name, key=self.key, folder=self.folder)
        vocabulary = Vocabulary(
            **place,
            languages=self.pair,
            tags=lent.tags,
            shared=lent.shared,
            expected_pieces=lent.pieces,
            chained=lent.chained,
            digest=lent.digest,
        )
        return ImportedNetwork(
            **place,
            source=self.source,
            target=self.target,
            vocabulary=vocabulary,
            shape=lent.shape,
            max_length=lent.max_length,
            parameters=lent.parameters,
            augmented=lent.augmented,
            prompt={language: tag for language, tag in zip(self.pair, lent.prompt, strict=True) if tag},
            quantized=lent.quantized,
        )


def _network(value: object, info: ValidationInfo) -> object:
    """Look up the step that `value` names, and give an imported model as its bare network."""
    given = info.context["resolve"](value) if isinstance(value, str) and info.context else value
    return given.network if isinstance(given, ImportedSystem) else given
