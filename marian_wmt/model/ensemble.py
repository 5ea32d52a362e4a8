"""One or more models that decode together, checked against each other and against their weights.

Marian checks neither the number of ensemble weights nor that a vocabulary belongs to a model, and
CTranslate2 does without a missing bias. Both would translate wrongly without an error.
"""

import math
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest
from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.decoding import END, UNKNOWN
from marian_wmt.engine.weights import architecture, is_binary, is_pre_norm, tensor_shape
from marian_wmt.model.codec import Codec
from marian_wmt.model.folder import ModelFolder
from marian_wmt.preprocessing.bpe import JOINER

TensorShapes = dict[str, tuple[int, ...]]


class ModelEnsemble:
    """Models with one direction and one vocabulary. A single model is an ensemble of one."""

    def __init__(self, models: Sequence[ModelFolder], weights: Sequence[float] | None = None) -> None:
        if not models:
            raise UserError("No model was given. Name at least one.")
        self.first, self.models = models[0], models
        self.source, self.target = _codecs(self.first)
        self.languages = next((model.languages for model in models if model.languages), None)
        self.checkpoints = [path for model in models for path in model.checkpoints]
        self.weights = _checkpoint_weights(models, weights)
        self.architectures = {path: architecture(path) for path in self.checkpoints}
        self.right_to_left = bool(self.architectures[self.checkpoints[0]].get("right-left"))
        for model in models[1:]:
            self._check_member(model)
        for path, options in self.architectures.items():
            self._check_checkpoint(path, options)

    def default_tags(self, side: Literal["source", "target"]) -> Sequence[str]:
        """Return the tags that the models were saved with. All get the same input, so they must agree."""
        if side == "target" and self.right_to_left:  # it writes them last, unasked, and they are removed
            return ()
        records = [model.record for model in self.models]
        tags = {tuple(record.source_tags if side == "source" else record.target_tags) for record in records}
        if len(tags) > 1:
            kinds = " and ".join(sorted(" ".join(kind) or "none" for kind in tags))
            raise UserError(
                f"The models of this ensemble expect different {side} tags: {kinds}. "
                f"Choose with --{side}-tag, or leave one kind out."
            )
        return tags.pop()

    @property
    def vocabularies(self) -> tuple[Sequence[str], Sequence[str]]:
        """The source's and the target's tokens, by id."""
        return self.source.tokens, self.target.tokens

    def shortlist(self) -> list[int]:
        """Return the target ids that are worth a score: all but the pieces of the source language alone.

        Single characters and bytes stay, for names that are copied. The list is the same for every line. A
        lexical shortlist is made for each batch, and so would let a line change its neighbours.
        """
        source, target, unused = self.source, self.target, set[str]()
        if (learnt := self.first.target_pieces) is not None:
            unused = set(target.tokens).difference(learnt)
        elif source is not target:
            unused = set(source.chain.subwords.pieces()).difference(target.chain.subwords.pieces())
        always = {*target.tags.values(), target.tokens.index(END), target.tokens.index(UNKNOWN)}
        return [
            index
            for index, token in enumerate(target.tokens)
            if token not in unused
            or len(token.removesuffix(JOINER)) == 1
            or token.startswith("<0x")
            or index in always
        ]

    def is_plain_transformer(self, checkpoint: Path) -> bool:
        """Tell whether CTranslate2 could compute a checkpoint, were it given both sides in its order."""
        left_to_right = self.architectures[checkpoint] | {"right-left": False}
        return not is_binary(checkpoint) and not unsupported_option(left_to_right)

    def _check_member(self, model: ModelFolder) -> None:
        if model.languages and model.languages != self.languages:
            raise UserError(
                f"{model.path} translates {'-'.join(model.languages)}, unlike the models before it. "
                "An ensemble needs one direction."
            )
        same_tokens = [codec.tokens for codec in _codecs(model)] == [self.source.tokens, self.target.tokens]
        if not same_tokens or _moses_settings(model) != _moses_settings(self.first):
            raise UserError(
                f"{model.path} and {self.first.path} have different vocabularies. "
                "An ensemble needs models that were trained with the same one."
            )

    def _check_checkpoint(self, path: Path, options: Mapping[str, Any]) -> None:
        for codec, size in zip((self.source, self.target), options.get("dim-vocabs", ()), strict=False):
            if size != len(codec.tokens):
                raise UserError(
                    f"{codec.vocabulary} has {len(codec.tokens):,} pieces, but {path} was trained with "
                    f"{size:,}. Name the vocabulary that it was trained with."
                )
        if bool(options.get("right-left")) != self.right_to_left:
            raise UserError("Left-to-right and right-to-left models cannot be ensembled. Leave one kind out.")
        if self.is_plain_transformer(path):  # any other goes to Marian, which checks its tensors itself
            _check_tensors(path, options, len(self.source.tokens), len(self.target.tokens))


def _codecs(model: ModelFolder) -> tuple[Codec, Codec]:
    source, target = model.sides
    codec = Codec(source)
    return codec, codec if target == source else Codec(target)


def _moses_settings(model: ModelFolder) -> list[tuple[str | None, str | None]]:
    return [(side.moses, digest(side.truecaser) if side.truecaser else None) for side in model.sides]


def _checkpoint_weights(models: Sequence[ModelFolder], given: Sequence[float] | None) -> list[float]:
    """Return a weight for each checkpoint, scaled to a sum of 1 so that scores stay log-probabilities."""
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


def _check_tensors(path: Path, options: Mapping[str, Any], source_size: int, target_size: int) -> None:
    """Refuse a Transformer that lacks a tensor, or has one of the wrong shape. Only headers are read."""
    damaged, way_out = f"{path} is damaged", "Copy or download it again."
    for name in ("dim-emb", "enc-depth", "dec-depth", "transformer-heads"):
        if type(options.get(name)) is not int:
            raise UserError(f"{damaged}: its settings have no number for {name}. {way_out}")
    expected = transformer_shapes(options, source_size, target_size)
    with zipfile.ZipFile(path) as archive:
        if "decoder_ff_logit_out_W.npy" in archive.namelist():  # older Marians stored it transposed
            expected["decoder_ff_logit_out_W"] = (options["dim-emb"], target_size)
            expected.pop("decoder_ff_logit_out_Wt", None)
        for name, shape in expected.items():
            try:
                with archive.open(f"{name}.npy") as file:
                    found = tensor_shape(file)
            except (KeyError, ValueError, zipfile.BadZipFile) as error:
                raise UserError(
                    f"{damaged}: the tensor {name} is missing or unreadable. {way_out}"
                ) from error
            if shape not in (found, (1, *found)):
                raise UserError(f"{damaged}: the tensor {name} has the shape {found}, not {shape}. {way_out}")


def transformer_shapes(options: Mapping[str, Any], source_size: int, target_size: int) -> TensorShapes:
    """List the tensors that Marian gives a plain Transformer with these options."""
    width, all_tied = options["dim-emb"], options.get("tied-embeddings-all")
    shapes: TensorShapes = {"encoder_Wemb": (source_size, width), "decoder_Wemb": (target_size, width)}
    if all_tied or options.get("tied-embeddings-src"):
        shapes = {"Wemb": (target_size, width)}
    if not (all_tied or options.get("tied-embeddings")):
        shapes["decoder_ff_logit_out_Wt"] = (target_size, width)
    if not options.get("output-omit-bias"):
        shapes["decoder_ff_logit_out_b"] = (1, target_size)

    def add_linear(scope: str, part: str, inputs: int, outputs: int) -> None:
        shapes.update({f"{scope}_W{part}": (inputs, outputs), f"{scope}_b{part}": (1, outputs)})

    def add_norm(scope: str, suffix: str = "_pre" if is_pre_norm(options) else "") -> None:
        shapes.update({f"{scope}_ln_scale{suffix}": (1, width), f"{scope}_ln_bias{suffix}": (1, width)})

    encoder_hidden = options.get("transformer-dim-ffn", 2048)
    decoder_hidden = options.get("transformer-decoder-dim-ffn") or encoder_hidden
    for side, depth, hidden, attentions in (
        ("encoder", options["enc-depth"], encoder_hidden, ["self"]),
        ("decoder", options["dec-depth"], decoder_hidden, ["self", "context"]),
    ):
        for layer in (f"{side}_l{number}" for number in range(1, depth + 1)):
            for attention in attentions:
                for part in "qkvo":
                    add_linear(f"{layer}_{attention}", part, width, width)
                add_norm(f"{layer}_{attention}_Wo")
            add_linear(f"{layer}_ffn", "1", width, hidden)
            add_linear(f"{layer}_ffn", "2", hidden, width)
            add_norm(f"{layer}_ffn_ffn")
        if "n" in options.get("transformer-postprocess-top", ""):
            add_norm(f"{side}_top", suffix="")
    return shapes
