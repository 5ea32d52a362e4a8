"""Export a model's network to CTranslate2, transformers or plain Marian."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.weights import SINUSOIDS, is_binary, is_pre_norm
from marian_wmt.model.codec import Codec
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.exchange import ct2, hugging_face
from marian_wmt.model.exchange.card import write_card
from marian_wmt.model.exchange.library_files import SUBWORD_FILES
from marian_wmt.model.exchange.manifest import exporting
from marian_wmt.model.exchange.plain_marian import MarianExport
from marian_wmt.model.exchange.portable import PortableModel
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.record import ModelRecord

Library = Literal["ctranslate2", "transformers", "marian"]

_TAGS_ADDED = {"ctranslate2": (1, 0), "transformers": (0, 1), "marian": (0, 0)}
"""How many source tags and target tags each library can be told to add by itself."""
_LAYERS = {
    "reranker": "the reranker with its other models, so this is the best single model",
    "documents": "document-level decoding, so each sentence is translated without context",
    "numbers": "the number fixer",
}
_REAL_TEXT = "the handling of real text: sentence splitting, letter case, URLs, inline tags and glossaries"
_DISTILL = "train a student on it with `marian-wmt recipe run distill`, and export that"


class Exported(NamedTuple):
    """A finished export."""

    folder: Path
    size: int
    """The bytes of all its files together."""
    left_behind: list[str]
    """What `translate` does with the model, and the export does not."""


def export(
    model: ModelFolder | str | os.PathLike[str],
    to: Library,
    folder: str | os.PathLike[str],
    manual_tags: bool = False,
) -> Exported:
    """Write the network of `model` into `folder`, for use with the library `to` alone.

    `folder` must be new, empty or an earlier export. A model that the library cannot hold is refused before
    anything is written. So is one with tags that the library cannot add, unless `manual_tags` is set.
    """
    if to not in get_args(Library):
        raise UserError(f"There is no export to '{to}'. {suggest(to, get_args(Library))}")
    opened, out = model if isinstance(model, ModelFolder) else ModelFolder.open(model), Path(folder).resolve()
    if out == opened.path.resolve():
        raise UserError(f"{folder} is the model itself. Name a new folder for its export.")
    ensemble = ModelEnsemble([opened])
    record = _record(ensemble)
    _check(ensemble, record, to, manual_tags)
    left_behind, tokens = _left_behind(ensemble, to), (ensemble.source.tokens, ensemble.target.tokens)
    with exporting(out, to, opened.search) as partial:
        if to == "marian":
            record = MarianExport(ensemble, record).write(partial)
        else:
            if to == "ctranslate2":
                ct2.write(opened.checkpoints[0], tokens, record, partial)
            else:
                hugging_face.write(
                    PortableModel.load(opened.checkpoints[0], tokens), opened.search, record, partial
                )
            for side, name in zip(opened.sides, SUBWORD_FILES, strict=True):
                shutil.copyfile(side.subwords, partial / name)
        record.write(partial)
        write_card(ensemble, to, _manual_tags(record, to), left_behind, partial)
    return Exported(Path(folder), sum(path.stat().st_size for path in out.iterdir()), left_behind)


def _record(ensemble: ModelEnsemble) -> ModelRecord:
    """Keep what stays true of the network alone, with each tag spelt as in the vocabulary."""

    def spelt(codec: Codec, side: Literal["source", "target"]) -> tuple[str, ...]:
        return tuple(codec.tokens[index] for index in codec.tag_ids(ensemble.default_tags(side), side))

    source_tags, target_tags = spelt(ensemble.source, "source"), spelt(ensemble.target, "target")
    record = replace(ensemble.first.record, source_tags=source_tags, target_tags=target_tags)
    return replace(record, layers={}, vocabulary=None, files={}, weights=None, target_pieces=None)


def _manual_tags(record: ModelRecord, library: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the source tags and the target tags that whoever calls the library has to give."""
    source, target = _TAGS_ADDED[library]
    return (
        record.source_tags if len(record.source_tags) > source else (),
        record.target_tags if len(record.target_tags) > target else (),
    )


def _check(ensemble: ModelEnsemble, record: ModelRecord, library: str, manual_tags: bool) -> None:
    """Refuse a model that `library` cannot run, and name the libraries that can."""

    def obstacle(library: str, manual_tags: bool) -> str | None:
        source_tags, target_tags = _manual_tags(record, library)
        if found := _unsupported_feature(ensemble, record, library):
            return found
        if target_tags and not (manual_tags and library == "ctranslate2"):
            return f"needs each translation to start with {' '.join(target_tags)}"
        return (
            f"needs {' '.join(source_tags)} before each source" if source_tags and not manual_tags else None
        )

    if not (found := obstacle(library, manual_tags)):
        return
    ways = [f"use --to {other}" for other in get_args(Library) if not obstacle(other, manual_tags)]
    if not obstacle(library, True):
        ways.append("add --manual-tags and give the tags yourself")
    way_out = ", or ".join(ways or ["ship the folder as it is, for `marian-wmt translate`", _DISTILL])
    raise UserError(
        f"{ensemble.first.path} {found}, which an export to {library} cannot provide for. "
        f"{way_out[0].upper()}{way_out[1:]}."
    )


def _unsupported_feature(ensemble: ModelEnsemble, record: ModelRecord, library: str) -> str | None:
    model, shapes = ensemble.first, ensemble.architectures
    if any(side.moses or side.is_bpe for side in model.sides):
        return "needs a tokeniser or BPE and not SentencePiece alone"
    if library != "ctranslate2" and any(map(is_pre_norm, shapes.values())):
        return "is a pre-norm Transformer"
    if library == "marian":
        fixed = any(is_binary(path) or shape.get("type") != "transformer" for path, shape in shapes.items())
        renumbers = fixed and MarianExport(ensemble, record).renumbers
        return "has ids unlike its SentencePiece models', in a .bin or RNN model" if renumbers else None
    if len(model.checkpoints) > 1:
        return f"is an ensemble of {len(model.checkpoints)} models"
    if is_binary(model.checkpoints[0]):
        return "has its weights in a .bin file"
    option = unsupported_option(shapes[model.checkpoints[0]])
    return option and f"has Marian's `{option}`"


def _left_behind(ensemble: ModelEnsemble, library: str) -> list[str]:
    model = ensemble.first
    left = [*(_LAYERS.get(name, f"the layer '{name}'") for name in model.record.layers), _REAL_TEXT]
    if library != "marian" and model.word_penalty:
        left.append("the word penalty")
    if library == "marian" and any(SINUSOIDS in shape for shape in ensemble.architectures.values()):
        left.append("the positional encodings of transformers, from which Marian's differ a little")
    return left
