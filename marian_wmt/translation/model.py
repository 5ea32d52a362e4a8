"""Model folders: write ours, and open ours or anyone else's."""

import math
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, replacing, write_record
from marian_wmt.engine.weights import fingerprint, is_binary

FORMAT = 2
MAX_LENGTH = 128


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

    `max_length` is the most pieces that the model is given at once: about what it was trained on.
    `target_pieces` are all the pieces on the target side of what it was ever trained on. Given these, it
    decodes faster on the CPU, since the other pieces need no scores.
    The tags are supplied whenever a search names none of its own.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for original, copy in ((weights, folder / "model.npz"), (vocabulary, folder / "vocab.spm")):
        if not (copy.exists() and copy.samefile(original)):
            with replacing(copy) as partial:
                shutil.copyfile(original, partial)
    settings = {
        "relative-paths": True,
        "models": ["model.npz"],
        "vocabs": ["vocab.spm", "vocab.spm"],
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
        "vocabulary": digest(vocabulary),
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
    vocabularies: tuple[Path, Path]
    subwords: tuple[Path, Path]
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
        return [self.config, *self.checkpoints, *self.vocabularies, *self.subwords]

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
            vocabularies=(source, target),
            subwords=(_subwords(source, config, "source.spm"), _subwords(target, config, "target.spm")),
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


def _subwords(vocabulary: Path, config: Path, name: str) -> Path:
    if vocabulary.suffix == ".spm":
        return vocabulary
    if (path := config.with_name(name)).is_file():
        return path
    raise UserError(
        f"{path}: file not found. A model whose vocabulary is not an .spm file needs "
        "its SentencePiece models, source.spm and target.spm, beside its decoder.yml."
    )


def _own_record(config: Path, vocabulary: Path) -> dict[str, Any]:
    """Our model.json, if there is one. Weights do not know their vocabulary, so it keeps the hash."""
    path = config.with_name("model.json")
    if not (path.is_file() and path.with_name("vocab.spm").is_file()):
        return {}
    record = read_record(path, FORMAT)
    if not record.keys() >= {"source", "target", "vocabulary"}:
        raise UserError(f"{path} is damaged. Copy the model's folder again.")
    if record["vocabulary"] != digest(vocabulary):
        raise UserError(f"{vocabulary} is not the vocabulary of this model. Copy the model's folder again.")
    return record


def _target_pieces(record: dict[str, Any], checkpoint: Path) -> list[str] | None:
    """They hold only for the weights that they were saved with: others may have learnt more pieces."""
    pieces: list[str] | None = record.get("target_pieces")
    if pieces is None or is_binary(checkpoint) or record.get("weights") != fingerprint(checkpoint):
        return None
    return pieces
