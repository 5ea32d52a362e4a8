"""A model's `decoder.yml`: find it, read it and write it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing

CONFIG_FILE = "decoder.yml"
LIBRARY_CONFIG = "config.json"
"""What transformers and CTranslate2 have in its place."""
SUBFOLDER = "model"
"""What a run folder, or a step's folder, calls the model folder inside it."""


class DefaultSearch(NamedTuple):
    """The search settings that a model brings with it."""

    beam: int = 4
    normalize: float = 1.0
    word_penalty: float = 0.0
    length_factor: float = 3.0


_SEARCH_OPTIONS = ("beam-size", "normalize", "word-penalty", "max-length-factor")
"""Marian's names for the fields of `DefaultSearch`."""


class DecoderConfig(NamedTuple):
    """What we read of a `decoder.yml`."""

    checkpoints: tuple[Path, ...]
    weights: tuple[float, ...]
    vocabularies: tuple[Path, Path]
    search: DefaultSearch


def find_config(path: Path) -> Path:
    """Find the config of the model that a user has named."""
    if not path.exists():
        raise UserError(f"{path}: model not found. Name a run folder, or a model's folder on this machine.")
    if not path.is_dir():
        beside = path.with_name(f"{path.name}.{CONFIG_FILE}")  # Marian writes one for each checkpoint
        if path.suffix.lower() in (".yml", ".yaml"):
            return path
        if beside.is_file():
            return beside
        if path.suffix.lower() == ".zip":
            raise UserError(f"{path} is an archive. Unpack it, and name the folder.")
        raise UserError(f"{path} is not a model. Name the model's folder first, and then the input.")
    for config in (path / CONFIG_FILE, path / SUBFOLDER / CONFIG_FILE):
        if config.is_file():
            return config
    if (path / "run.json").is_file():
        raise UserError(f"{path} has no model yet. Finish the run with `marian-wmt recipe run` first.")
    others = sorted(path.glob("*decoder*.yml")) or list(path.glob(LIBRARY_CONFIG))
    if len(others) == 1:
        return others[0]
    way_out = f"Name one of its configs, such as {others[0]}" if others else "Name a run or model folder"
    raise UserError(f"{path} has no {CONFIG_FILE} and no {LIBRARY_CONFIG}. {way_out}.")


def read_config(config: Path) -> DecoderConfig:
    """Read and check a Marian decoder config, and find the files that it names."""
    try:
        return _parsed(config, yaml.load(config.read_bytes(), Loader=yaml.BaseLoader))
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise UserError(
            f"{config} is not a Marian decoder config ({cause}). "
            "It needs a list of `models` and two `vocabs`."
        ) from error


def write_config(
    folder: Path,
    models: Sequence[str],
    vocabularies: Sequence[str],
    search: DefaultSearch,
    weights: Sequence[float] = (),
    more: Mapping[str, Any] | None = None,
) -> None:
    """Write a folder's `decoder.yml`, with sorted batches and with `more` of Marian's options."""
    settings: dict[str, Any] = {"relative-paths": True, "models": list(models), "vocabs": list(vocabularies)}
    if len(weights) > 1:
        settings["weights"] = list(weights)
    for name, value, default in zip(_SEARCH_OPTIONS, search, DefaultSearch(), strict=True):
        if value != default or name in ("beam-size", "normalize"):  # Marian's defaults are 12 and 0
            settings[name] = value
    settings |= {"mini-batch": 32, "maxi-batch": 100, "maxi-batch-sort": "src", "max-length-crop": True}
    with replacing(folder / CONFIG_FILE) as partial:
        partial.write_text(
            yaml.safe_dump({**settings, **(more or {})}, sort_keys=False, default_flow_style=None)
        )


def _parsed(config: Path, settings: dict[str, Any]) -> DecoderConfig:
    relative = settings.get("relative-paths", "").lower() in ("true", "yes", "on")
    checkpoints = tuple(_locate(name, config, relative) for name in _listed(settings["models"]))
    weights = tuple(map(float, _listed(settings.get("weights", [])))) or (1.0,) * len(checkpoints)
    if not checkpoints or len(weights) != len(checkpoints):
        raise UserError(f"{config} has {len(weights)} weights for {len(checkpoints)} models. Give one each.")
    source, target = (_locate(name, config, relative) for name in _listed(settings["vocabs"]))
    beam, *numbers = map(settings.get, _SEARCH_OPTIONS, DefaultSearch())
    search = DefaultSearch(int(beam), *map(float, numbers))
    if search.beam < 1 or not 1 <= search.length_factor < math.inf:
        raise UserError(f"{config}: beam-size and max-length-factor must be 1 or more. Correct them.")
    if not math.isfinite(search.normalize + search.word_penalty):
        raise UserError(f"{config}: normalize and word-penalty must be numbers. Correct them.")
    return DecoderConfig(checkpoints, weights, (source, target), search)


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _locate(name: str, config: Path, relative: bool) -> Path:
    """Find a file that a config names. Unless its paths are relative, they may date from before a move."""
    folder = config.parent
    elsewhere = () if relative else (folder / Path(name).name, Path(name))
    for path in (folder / name, *elsewhere):
        if path.is_file():
            return path
    raise UserError(f"{folder / name}: file not found. Put it there, or correct its path in {config}.")
