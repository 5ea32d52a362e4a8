"""Model folders: write ours, add layers to them, and open ours or anyone else's."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, replacing
from marian_wmt.engine.weights import fingerprint, is_binary
from marian_wmt.model.config import LIBRARY_CONFIG, DefaultSearch, find_config, read_config, write_config
from marian_wmt.model.config import SUBFOLDER as SUBFOLDER
from marian_wmt.model.record import FILE as RECORD_FILE
from marian_wmt.model.record import MAX_LENGTH, ModelRecord, is_inner_path
from marian_wmt.preprocessing.chain import MAPS, SUFFIX, Side, read_tokens, write_tokens

WEIGHTS_FILE = "model.npz"
CARD_FILE = "README.md"
_ROLES = ("source", "target")


@dataclass(frozen=True)
class ModelFolder:
    """An opened model: the files and settings of its `decoder.yml`, and what `model.json` adds to them."""

    config: Path
    checkpoints: tuple[Path, ...]
    """More than one make an ensemble."""
    weights: tuple[float, ...]
    """The weight of each checkpoint in that ensemble."""
    sides: tuple[Side, Side]
    """The preprocessing and the vocabulary of the source and of the target."""
    beam: int
    normalize: float
    word_penalty: float
    length_factor: float
    record: ModelRecord
    cached: bool = True
    """Whether to keep its conversion for the engine. A checkpoint that is scored once needs none kept."""
    originals: tuple[Path, ...] = ()
    """Another library's files, if `checkpoints` and `sides` are their conversion in the user's cache."""

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "ModelFolder":
        """Open a run folder, a model folder, a decoder config, or someone else's folder.

        That may be in the layout of Marian, OPUS-MT, transformers or CTranslate2.
        """
        config = find_config(Path(path))
        if config.name == LIBRARY_CONFIG:
            from marian_wmt.model.exchange.importing import open_converted

            converted, originals = open_converted(config.parent, cls._read)
            model = replace(converted, config=config, originals=originals)
        else:
            model = cls._read(config)
        if model.languages:
            return model
        return replace(model, record=model.record.with_languages(*_opus_mt_languages(model.path / CARD_FILE)))

    @classmethod
    def _read(cls, config: Path) -> "ModelFolder":
        checkpoints, weights, (source, target), search = read_config(config)
        record = ModelRecord.read(config.parent)
        _check_hashes(record, config.parent, source)
        sides = _side(source, config, "source"), _side(target, config, "target")
        return cls(config, checkpoints, weights, sides, *search, record)

    @property
    def search(self) -> DefaultSearch:
        """The model's own search settings."""
        return DefaultSearch(self.beam, self.normalize, self.word_penalty, self.length_factor)

    @property
    def path(self) -> Path:
        """The folder itself."""
        return self.config.parent

    @property
    def languages(self) -> tuple[str, str] | None:
        """The source and the target language, if the model records them."""
        source, target = self.record.source, self.record.target
        return (source, target) if source and target else None

    @property
    def target_pieces(self) -> Sequence[str] | None:
        """The pieces that the model has learnt to write, unless its weights have since been replaced."""
        checkpoint = self.checkpoints[0]
        if not self.record.weights or is_binary(checkpoint) or self.record.weights != fingerprint(checkpoint):
            return None
        return self.record.target_pieces

    @property
    def files(self) -> list[Path]:
        """Every file that belongs to the model, its layers' included. No output may overwrite one."""
        names = [RECORD_FILE, *(role + SUFFIX for role in _ROLES)]
        names += [name for layer_files in self.record.layers.values() for name in layer_files]
        named = [self.path / name for name in names]
        nested = [path for folder in named if folder.is_dir() for path in sorted(folder.rglob("*"))]
        network = self.originals or (*self.checkpoints, *self.sides[0].files, *self.sides[1].files)
        paths = [self.config, *network, *named, *nested]
        return [path for path in dict.fromkeys(paths) if path.is_file()]

    def check_layer(self, name: str) -> None:
        """Refuse to apply the layer `name` if a file that `model.json` lists for it is missing."""
        for file in self.record.layers.get(name, ()):
            if not (self.path / file).exists():
                raise UserError(
                    f"{self.path / file}: file not found. Put it back, "
                    f"or take the layer '{name}' out of {self.path / RECORD_FILE}."
                )


def save_model(
    folder: Path,
    weights: Path,
    vocabulary: Path,
    source: str,
    target: str,
    beam: int,
    normalize: float,
    max_length: int = MAX_LENGTH,
    target_pieces: Iterable[str] | None = None,
    source_tags: Sequence[str] = (),
    target_tags: Sequence[str] = (),
    augmented: Sequence[str] = (),
) -> None:
    """Write a model folder that holds all that translating needs, and works wherever it is copied.

    `vocabulary` is a SentencePiece model, or a folder with a preprocessing chain for each language.
    `beam` and `normalize` become the default search. `ModelRecord` describes the other settings.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sides = [Side.learnt(vocabulary, language) for language in (source, target)]
    if vocabulary.is_dir():
        copies = {path.name: path for side in sides for path in side.files}
        names = [side.vocabulary.name for side in sides]
        for role, side in zip(_ROLES, sides, strict=True):
            side.write(folder / (role + SUFFIX))
    else:
        copies, names = {"vocab.spm": vocabulary}, ["vocab.spm"] * 2
    for name, original in (copies | {WEIGHTS_FILE: weights}).items():
        _copy(original, folder / name)
    write_config(folder, [WEIGHTS_FILE], names, DefaultSearch(beam, normalize))
    ModelRecord(
        source=source,
        target=target,
        max_length=max_length,
        source_tags=tuple(source_tags),
        target_tags=tuple(target_tags),
        augmented=tuple(augmented),
        layers={},
        weights=fingerprint(weights),
        target_pieces=None if target_pieces is None else sorted(set(target_pieces)),
    ).with_hashes(folder / names[0], [folder / name for name in copies]).write(folder)


def copy_model(model: ModelFolder, folder: Path, pair: tuple[str, str] | None = None) -> ModelFolder:
    """Write the network of any opened model, without its layers, as a model folder of ours, and open that.

    Each vocabulary becomes a SentencePiece model or a plain list. `pair` overrides the model's languages.
    """
    folder.mkdir(parents=True, exist_ok=True)
    copies: dict[Path, Path] = {}
    for role, side in zip(_ROLES, model.sides, strict=True):
        for original in (path for path in side.files if path not in copies):
            is_map = original == side.vocabulary and original.suffix in MAPS
            name = f"{original.stem}.vocab" if is_map else original.name
            copies[original] = folder / (f"{role}.{name}" if folder / name in copies.values() else name)
            if is_map:
                write_tokens(copies[original], read_tokens(original))
            else:
                _copy(original, copies[original])
        paths: dict[str, Any] = {key: copies[file] for key, file in vars(side).items() if file in copies}
        replace(side, **paths).write(folder / (role + SUFFIX))
    names = checkpoint_names(model)
    for original, name in zip(model.checkpoints, names, strict=True):
        _copy(original, folder / name)
    source, target = (copies[side.vocabulary] for side in model.sides)
    write_config(folder, names, [source.name, target.name], model.search, model.weights)
    record = replace(model.record, source=pair[0], target=pair[1]) if pair else model.record
    replace(record, layers={}).with_hashes(source, copies.values()).write(folder)
    return ModelFolder.open(folder)


def checkpoint_names(model: ModelFolder) -> list[str]:
    """Name a model's checkpoints as a folder of ours does: `model.npz`, `model.2.npz` and so on."""
    return [
        f"model{f'.{number}' if number > 1 else ''}{path.suffix}"
        for number, path in enumerate(model.checkpoints, 1)
    ]


def link_model(original: Path, folder: Path) -> Path:
    """Copy a model folder as hard links, and return the copy. Replace its files; never write into them."""
    return shutil.copytree(original, folder, copy_function=os.link)


def add_layer(model: str | os.PathLike[str], name: str, files: Iterable[str] = ()) -> None:
    """List a layer in a model's `model.json`, so that everyone who translates with the model applies it.

    `files` are the layer's own files and subfolders, which must already be in the model's folder.
    """
    opened, names = ModelFolder.open(model), tuple(files)
    for file in names:
        if not is_inner_path(file) or not (opened.path / file).exists():
            raise UserError(f"'{file}' is no file inside {opened.path}. Put the layer's files there first.")
    replace(opened.record, layers={**opened.record.layers, name: names}).write(opened.path)


def _copy(original: Path, copy: Path) -> None:
    if not (copy.exists() and copy.samefile(original)):
        with replacing(copy) as partial:
            shutil.copyfile(original, partial)


def _side(vocabulary: Path, config: Path, role: str) -> Side:
    if (chain := config.with_name(role + SUFFIX)).is_file():
        return replace(Side.read(chain), vocabulary=vocabulary)
    subwords = vocabulary if vocabulary.suffix == ".spm" else config.with_name(f"{role}.spm")
    if not subwords.is_file():
        raise UserError(
            f"{subwords}: file not found. A model whose vocabulary is not an .spm file needs either "
            f"that SentencePiece model or a {chain.name} beside its decoder.yml."
        )
    return Side(subwords=subwords, vocabulary=vocabulary)


def _opus_mt_languages(readme: Path) -> Sequence[str | None]:
    """Read the languages that an OPUS-MT README lists. The older ones have them only in a link."""
    text = readme.read_text("utf-8-sig", "replace") if readme.is_file() else ""
    listed = re.search(r"(?i)source language\(?s\)?:(.*)\n.*target language\(?s\)?:(.*)", text)
    found = listed or re.search(r"/(?:OPUS|Tatoeba)-MT-models/(\w+)-(\w+)/", text)
    return found.groups() if found else (None, None)


def _check_hashes(record: ModelRecord, folder: Path, vocabulary: Path) -> None:
    """Refuse preprocessing files that are not the model's. Marian would decode with them, to wrong words."""
    if record.vocabulary and record.vocabulary != digest(vocabulary):
        raise UserError(f"{vocabulary} is not the vocabulary of this model. Copy the model's folder again.")
    for name, expected in record.files.items():
        if not (file := folder / name).is_file() or digest(file) != expected:
            raise UserError(f"{file} is missing or is not this model's. Copy the model's folder again.")
