"""One or more models that are checked to fit together, and the engine that suits them."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.files import digest
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.ct2_conversion import obstacle
from marian_wmt.engine.ct2_decoder import CTranslate2Decoder
from marian_wmt.engine.decoding import Decoder
from marian_wmt.engine.marian import Marian
from marian_wmt.engine.marian_decoder import MarianDecoder
from marian_wmt.engine.weights import architecture, is_binary, is_pre_norm
from marian_wmt.translation.codec import Codec
from marian_wmt.translation.model import Model
from marian_wmt.translation.shortlist import shortlist

Engine = Literal["auto", "ctranslate2", "marian"]


class Ensemble:
    """Marian checks neither the number of weights nor that a vocabulary belongs to a model, so this does."""

    def __init__(self, models: Sequence[Model], weights: Sequence[float] | None = None) -> None:
        if not models:
            raise UserError("No model was given. Name at least one.")
        self.first, self._models = models[0], models
        self.source, self.target = _codecs(self.first)
        self.languages = next((model.languages for model in models if model.languages), None)
        self.checkpoints = [path for model in models for path in model.checkpoints]
        self.weights = _weights(models, weights)
        self._architectures = [architecture(path) for path in self.checkpoints]
        self.right_to_left = bool(self._architectures[0].get("right-left"))
        for model in models[1:]:
            self._check_member(model)
        self._check_shapes()

    def _check_member(self, model: Model) -> None:
        if model.languages and model.languages != self.languages:
            raise UserError(
                f"{model.config.parent} translates {'-'.join(model.languages)}, unlike the models before it. "
                "An ensemble needs one direction."
            )
        tokens = [codec.tokens for codec in _codecs(model)]
        if tokens != [self.source.tokens, self.target.tokens] or _preparation(model) != _preparation(
            self.first
        ):
            raise UserError(
                f"{model.config.parent} and {self.first.config.parent} have different vocabularies. "
                "An ensemble needs models that were trained with the same one."
            )

    def _check_shapes(self) -> None:
        for path, options in zip(self.checkpoints, self._architectures, strict=True):
            for codec, size in zip((self.source, self.target), options.get("dim-vocabs", ()), strict=False):
                if size != len(codec.tokens):
                    raise UserError(
                        f"{codec.vocabulary} has {len(codec.tokens):,} pieces, but {path} was trained with "
                        f"{size:,}. Name the vocabulary that it was trained with."
                    )
        if any(bool(options.get("right-left")) != self.right_to_left for options in self._architectures):
            raise UserError("Left-to-right and right-to-left models cannot be ensembled. Leave one kind out.")

    def default_tags(self, side: Literal["source", "target"]) -> tuple[str, ...]:
        """The tags that the models were saved with. All get the same input, so they must agree."""
        if side == "target" and self.right_to_left:  # it writes them last, unasked, and they are removed
            return ()
        tags = {model.source_tags if side == "source" else model.target_tags for model in self._models}
        if len(tags) > 1:
            kinds = " and ".join(sorted(" ".join(kind) or "none" for kind in tags))
            raise UserError(
                f"The models of this ensemble expect different {side} tags: {kinds}. "
                f"Choose with --{side}-tag, or leave one kind out."
            )
        return tags.pop()

    def decoder(self, engine: Engine, hardware: Hardware, marian: Marian | None, exact: bool) -> Decoder:
        """Load the models into `engine`. Left to choose, take Marian on GPUs and CTranslate2 on cores."""
        if engine not in get_args(Engine):
            raise UserError(f"There is no engine '{engine}'. {suggest(engine, get_args(Engine))}")
        members = zip(self.checkpoints, self._architectures, strict=True)
        pre_norm = next((path for path, options in members if is_pre_norm(options)), None)
        unconvertible = self._obstacle()
        if engine == "auto":
            engine = "marian" if unconvertible or (hardware.gpus and not pre_norm) else "ctranslate2"
        vocabularies = (self.source.tokens, self.target.tokens)
        if engine == "ctranslate2":
            if unconvertible:
                raise UserError(f"CTranslate2 cannot decode {unconvertible}. Use --engine marian.")
            outputs = (
                range(len(self.target.tokens)) if exact else shortlist(self.first, self.source, self.target)
            )
            return CTranslate2Decoder(
                self.checkpoints[0], vocabularies, outputs, hardware.cores, not exact, self.first.cached
            )
        if pre_norm:
            way_out = f"CTranslate2 cannot decode {unconvertible}" if unconvertible else "Leave --engine out"
            raise UserError(f"{pre_norm} is a pre-norm model, which Marian decodes to garbage. {way_out}.")
        return MarianDecoder(
            marian or Marian.locate(), self.checkpoints, self.weights, vocabularies, hardware
        )

    def _obstacle(self) -> str | None:
        if len(self.checkpoints) > 1:
            return "an ensemble"
        if is_binary(self.checkpoints[0]):
            return "a .bin model"
        option = "a word-penalty" if self.first.word_penalty else obstacle(self._architectures[0])
        return option and f"a model with {option}"


def _codecs(model: Model) -> tuple[Codec, Codec]:
    source, target = model.sides
    codec = Codec(source)
    return codec, codec if target == source else Codec(target)


def _preparation(model: Model) -> list[tuple[str | None, str | None]]:
    """What happens to each side's text before it is split into subwords."""
    return [(side.moses, digest(side.truecaser) if side.truecaser else None) for side in model.sides]


def _weights(models: Sequence[Model], given: Sequence[float] | None) -> list[float]:
    """One weight per checkpoint, scaled to a sum of 1 so that scores stay log-probabilities."""
    if given is None:
        given = [1.0] * len(models)
    if len(given) != len(models):
        raise UserError(f"Got {len(given)} weights for {len(models)} models. Give one for each model.")
    if not all(0 < sum(weights) < math.inf for weights in (given, *(model.weights for model in models))):
        raise UserError("The weights of an ensemble must be numbers with a sum above 0.")
    return [
        share / sum(given) * weight / sum(model.weights)
        for model, share in zip(models, given, strict=True)
        for weight in model.weights
    ]
