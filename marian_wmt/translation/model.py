"""Model folders: write ours, and open ours or anyone else's."""

import math
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, replacing, write_record
from marian_wmt.engine.weights import fingerprint, is_binary
from marian_wmt.preprocessing.side import SUFFIX, Side

FORMAT = 2
MAX_LENGTH = 128
ROLES = ("source", "target")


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
) -> None:
    """Write a folder that holds all that translating needs and works wherever it is copied.

    `vocabulary` is a SentencePiece model, or a folder with a chain for each language.
    `max_length` is the most pieces that the model is given at once: about what it was trained on.
    `target_pieces` are all the pieces on the target side of what it was ever trained on. Given these, it
    decodes faster on the CPU, since the other pieces need no scores.
    The tags are supplied whenever a search names none of its own.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sides = [Side.learnt(vocabulary, language) for language in (source, target)]
    if vocabulary.is_dir():
        copies = {path.name: path for side in sides for path in side.files}
        names = [side.vocabulary.name for side in sides]
        for role, side in zip(ROLES, sides, strict=True):
            side.write(folder / (role + SUFFIX))
    else:
        copies, names = {"vocab.spm": vocabulary}, ["vocab.spm"] * 2
    for name, original in (copies | {"model.npz": weights}).items():
        if not ((copy := folder / name).exists() and copy.samefile(original)):
            with replacing(copy) as partial:
                shutil.copyfile(original, partial)
    settings = {
        "relative-paths": True,
        "models": ["model.npz"],
        "vocabs": names,
        "beam-size": beam,
        "normalize": normalize,
        "mini-batch": 32,
        "maxi-batch": 100,
        "maxi-batch-sort": "src",
        "max-length-crop": True,
    }
    with replacing(folder / "decoder.yml") as partial:
        partial.write_text(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None))
    record = {
        "source": source,
        "target": target,
        "max_length": max_length,
        "source_tags": list(source_tags),
        "target_tags": list(target_tags),
        "vocabulary": digest(sides[0].vocabulary),
        "files": {name: digest(path) for name, path in copies.items() if name != names[0]},
        "weights": fingerprint(weights),
        "target_pieces": None if target_pieces is None else sorted(set(target_pieces)),
    }
    write_record(folder / "model.json", FORMAT, record)


@dataclass(frozen=True)
class Model:
    """The files and settings that a `decoder.yml` names. Pairs are (source, target)."""

    config: Path
    checkpoints: tuple[Path, ...]
    """More than one make an ensemble."""
    weights: tuple[float, ...]
    sides: tuple[Side, Side]
    beam: int
    normalize: float
    word_penalty: float
    length_factor: float
    max_length: int
    languages: tuple[str, str] | None
    target_pieces: list[str] | None = field(repr=False)
    source_tags: tuple[str, ...] = ()
    """Supplied, like `target_tags`, whenever a search names none of its own."""
    target_tags: tuple[str, ...] = ()
    cached: bool = True
    """Whether to keep its conversion for CTranslate2. A checkpoint that is scored once needs none kept."""

    @property
    def files(self) -> list[Path]:
        """All that translating reads."""
        return [self.config, *self.checkpoints, *self.sides[0].files, *self.sides[1].files]

    @classmethod
    def open(cls, path: Path) -> "Model":
        """Open a run folder, a model folder, someone else's Marian folder, or a decoder config itself."""
        config = _find_config(path)
        try:
            return cls._read(config, yaml.load(config.read_bytes(), Loader=yaml.BaseLoader))
        except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
            raise UserError(
                f"{config} is not a Marian decoder config ({cause}). "
                "It needs a list of `models` and two `vocabs`."
            ) from error

    @classmethod
    def _read(cls, config: Path, settings: dict[str, Any]) -> "Model":
        relative = settings.get("relative-paths", "").lower() in ("true", "yes", "on")
        checkpoints = tuple(_locate(name, config, relative) for name in _listed(settings["models"]))
        weights = tuple(map(float, _listed(settings.get("weights", [])))) or (1.0,) * len(checkpoints)
        if not checkpoints or len(weights) != len(checkpoints):
            raise UserError(
                f"{config} has {len(weights)} weights for {len(checkpoints)} models. Give one each."
            )
        source, target = (_locate(name, config, relative) for name in _listed(settings["vocabs"]))
        record = _own_record(config, source)
        model = cls(
            config=config,
            checkpoints=checkpoints,
            weights=weights,
            sides=(_side(source, config, "source"), _side(target, config, "target")),
            beam=int(settings.get("beam-size", 4)),
            normalize=float(settings.get("normalize", 1)),
            word_penalty=float(settings.get("word-penalty", 0)),
            length_factor=float(settings.get("max-length-factor", 3)),
            max_length=record.get("max_length", MAX_LENGTH),
            languages=(record["source"], record["target"]) if record else None,
            target_pieces=_target_pieces(record, checkpoints[0]),
            source_tags=tuple(record.get("source_tags", ())),
            target_tags=tuple(record.get("target_tags", ())),
        )
        if model.beam < 1 or not 1 <= model.length_factor < math.inf:
            raise UserError(f"{config}: beam-size and max-length-factor must be 1 or more. Correct them.")
        return model


def _find_config(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path}: model not found. Name a run folder, or a folder with a decoder.yml.")
    if not path.is_dir():
        beside = path.with_name(f"{path.name}.decoder.yml")  # Marian writes one for each checkpoint
        if path.suffix.lower() in (".yml", ".yaml"):
            return path
        if beside.is_file():
            return beside
        raise UserError(f"{path} is not a model. Name the model's folder first, and then the input.")
    for config in (path / "decoder.yml", path / "model" / "decoder.yml"):
        if config.is_file():
            return config
    if (path / "run.json").is_file():
        raise UserError(f"{path} has no model yet. Finish the run with `marian-wmt recipe run` first.")
    others = sorted(path.glob("*decoder*.yml"))
    if len(others) == 1:
        return others[0]
    way_out = f"Name one of its configs, such as {others[0]}" if others else "Name a run or model folder"
    raise UserError(f"{path} has no decoder.yml. {way_out}.")


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _locate(name: str, config: Path, relative: bool) -> Path:
    """Unless paths are relative to the config, Marian wrote them as it was given them, perhaps elsewhere."""
    folder = config.parent
    elsewhere = () if relative else (folder / Path(name).name, Path(name))
    for path in (folder / name, *elsewhere):
        if path.is_file():
            return path
    raise UserError(f"{folder / name}: file not found. Put it there, or correct its path in {config}.")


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


def _own_record(config: Path, vocabulary: Path) -> dict[str, Any]:
    """Our model.json, if there is one. Weights do not know their vocabulary, so it keeps the hashes."""
    path = config.with_name("model.json")
    if not (
        path.is_file() and any(path.with_name(name).is_file() for name in ("vocab.spm", f"source{SUFFIX}"))
    ):
        return {}
    record = read_record(path, FORMAT)
    if not record.keys() >= {"source", "target", "vocabulary"}:
        raise UserError(f"{path} is damaged. Copy the model's folder again.")
    if record["vocabulary"] != digest(vocabulary):
        raise UserError(f"{vocabulary} is not the vocabulary of this model. Copy the model's folder again.")
    for name, expected in record.get("files", {}).items():
        if not (file := path.with_name(name)).is_file() or digest(file) != expected:
            raise UserError(f"{file} is missing or is not this model's. Copy the model's folder again.")
    return record


def _target_pieces(record: dict[str, Any], checkpoint: Path) -> list[str] | None:
    """They hold only for the weights that they were saved with: others may have learnt more pieces."""
    pieces: list[str] | None = record.get("target_pieces")
    if pieces is None or is_binary(checkpoint) or record.get("weights") != fingerprint(checkpoint):
        return None
    return pieces
