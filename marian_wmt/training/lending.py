"""Let a finished model lend its vocabulary, architecture, weights and layers to new ones."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from marian_wmt.corpus.text import write_lines
from marian_wmt.engine.marian.architecture import shape_of
from marian_wmt.engine.marian.settings import TrainingSettings
from marian_wmt.engine.weights import architecture, is_binary
from marian_wmt.model.folder import SUBFOLDER, WEIGHTS_FILE, ModelFolder, copy_model, link_model
from marian_wmt.model.record import MAX_LENGTH, ModelRecord
from marian_wmt.preprocessing.chain import SUFFIX

NETWORK = "network"
"""The subfolder of a step in which a lent model has no layers."""


@dataclass(frozen=True, kw_only=True)
class LentNetwork:
    """What planning knows of a finished model's network. An ensemble lends that of its first model."""

    shape: dict[str, Any]
    parameters: int
    max_length: int
    augmented: tuple[str, ...]
    prompt: tuple[str, str]
    """The tags that start each source and each target, as pieces with spaces between them."""
    tags: tuple[str, ...]
    pieces: int
    digest: str
    """Tells whether two models number the same pieces alike."""
    shared: bool
    chained: bool
    checkpoints: int
    quantized: bool

    @classmethod
    def of(cls, model: ModelFolder) -> "LentNetwork":
        """Describe `model`, refusing one whose weights are damaged or do not fit its vocabulary."""
        from marian_wmt.model.ensemble import ModelEnsemble

        ensemble, record = ModelEnsemble([model]), model.record
        source, target = ensemble.source, ensemble.target
        prompts = (source.tag_ids(record.source_tags, "source"), target.tag_ids(record.target_tags, "target"))
        shape, pieces = (
            shape_of(architecture(model.checkpoints[0])),
            max(map(len, (source.tokens, target.tokens))),
        )
        return cls(
            shape=shape,
            parameters=TrainingSettings(shape).parameters(pieces),
            max_length=record.max_length,
            augmented=record.augmented,
            prompt=(
                " ".join(source.tokens[index] for index in prompts[0]),
                " ".join(target.tokens[index] for index in prompts[1]),
            ),
            tags=tuple(tag for tag in source.tags if source.tokens[source.tags[tag]] == tag),
            pieces=pieces,
            digest=xxhash.xxh3_64_hexdigest(repr([source.tokens, target.tokens]).encode()),
            shared=source.tokens == target.tokens,
            chained=not _is_lone_sentencepiece(model),
            checkpoints=len(model.checkpoints),
            quantized=is_binary(model.checkpoints[0]),
        )


STAND_IN = LentNetwork(
    shape=shape_of({"type": "transformer", "enc-depth": 6, "dec-depth": 6, "tied-embeddings-all": True}),
    parameters=60_000_000,
    max_length=MAX_LENGTH,
    augmented=(),
    prompt=("", ""),
    tags=(),
    pieces=32_000,
    digest="none",
    shared=True,
    chained=False,
    checkpoints=1,
    quantized=False,
)
"""What a plan assumes until a model is given."""


def _is_lone_sentencepiece(model: ModelFolder) -> bool:
    source, target = model.sides
    return source == target and source.subwords == source.vocabulary and not source.moses


def lend(model: ModelFolder, folder: Path, pair: tuple[str, str]) -> Path:
    """Write a model without its layers into a step's `folder`, and return the copy to add layers to.

    The folder also gets the bare network, its weights, and its vocabulary as `subwords` lays one out.
    """
    network = copy_model(model, folder / NETWORK, pair)
    _link_parts(network, folder, pair)
    return link_model(network.path, folder / SUBFOLDER)


def _link_parts(model: ModelFolder, folder: Path, pair: tuple[str, str]) -> None:
    from marian_wmt.model.codec import Codec

    if not is_binary(model.checkpoints[0]):
        os.link(model.checkpoints[0], folder / WEIGHTS_FILE)
    if _is_lone_sentencepiece(model):
        os.link(model.sides[0].subwords, folder / "vocab.spm")
        return
    tokens = [Codec(side).tokens for side in model.sides]
    one_scheme = model.sides[0].subwords == model.sides[1].subwords
    for language, side, listed in zip(pair, model.sides, tokens, strict=True):
        lent = replace(
            side,
            vocabulary=folder / f"{'joint' if tokens[0] == tokens[1] else language}.vocab",
            subwords=folder / f"{'joint' if one_scheme else language}{'.bpe' if side.is_bpe else '.spm'}",
            truecaser=side.truecaser and folder / f"{language}.truecase",
        )
        write_lines(lent.vocabulary, listed)
        for original, copy in ((side.subwords, lent.subwords), (side.truecaser, lent.truecaser)):
            if original and copy and not copy.exists():
                os.link(original, copy)
        lent.write(folder / (language + SUFFIX))


def written_pieces(model: ModelFolder) -> Sequence[str]:
    """List the pieces that a model can write. The shortlist of a model that starts from it must keep them."""
    from marian_wmt.model.ensemble import ModelEnsemble

    if (learnt := model.target_pieces) is not None:
        return learnt
    ensemble = ModelEnsemble([model])
    return [ensemble.target.tokens[index] for index in ensemble.shortlist()]


def copy_layers(model: ModelFolder, folder: Path, layers: Iterable[str]) -> None:
    """Give the model in `folder` some of the layers of `model`."""
    listed = {layer: model.record.layers[layer] for layer in layers}
    places = [model.path / name for names in listed.values() for name in names]
    for file in model.files:
        if any(map(file.is_relative_to, places)):
            copy = folder / file.relative_to(model.path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    replace(ModelRecord.read(folder), layers=listed).write(folder)
