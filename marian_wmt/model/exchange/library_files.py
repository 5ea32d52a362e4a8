"""Find and read the files in a folder of transformers or CTranslate2."""

import json
from pathlib import Path
from typing import Any, TypeVar, overload

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import checked
from marian_wmt.model.config import LIBRARY_CONFIG
from marian_wmt.model.record import COPY_AGAIN, is_inner_path
from marian_wmt.model.record import FILE as RECORD_FILE

SUBWORD_FILES = ("source.spm", "target.spm")
EXPORT_FILE = "export.json"
GENERATION_FILE = "generation_config.json"
CTRANSLATE2_WEIGHTS = "model.bin"
_TRANSFORMERS_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_OTHER_FILES = (
    *("vocab.json", "target_vocab.json", "added_tokens.json", "tokenizer_config.json", GENERATION_FILE),
    *("*_vocabulary.json", "*.index.json", RECORD_FILE, EXPORT_FILE),
)

Fields = TypeVar("Fields")


def weight_files(folder: Path) -> list[Path]:
    """List the files that hold the tensors, and refuse any other kind of model than Marian's."""
    config = read_json(folder / LIBRARY_CONFIG)
    if "model_type" not in config and "decoder_start_token" in config:
        return [folder / CTRANSLATE2_WEIGHTS]
    if (kind := config.get("model_type", "unknown")) != "marian":
        raise UserError(
            f"{folder} holds a model of the type '{kind}'. Of Hugging Face's models, name a MarianMT one, "
            "such as OPUS-MT's."
        )
    for name in _TRANSFORMERS_WEIGHTS:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            shards = checked(read_json(index).get("weight_map"), dict[str, str], index, COPY_AGAIN).values()
            if not shards or not all(map(is_inner_path, shards)):
                raise UserError(f"{index} must name files in its own folder. {COPY_AGAIN}")
            return [folder / shard for shard in sorted(set(shards))]
    raise UserError(
        f"{folder} has no {' and no '.join(_TRANSFORMERS_WEIGHTS)}. Download one of them into it."
    )


def model_files(folder: Path) -> tuple[Path, ...]:
    """List every file that a reader looks at, and refuse a folder that lacks one that all models need."""
    needed = [folder / LIBRARY_CONFIG, *weight_files(folder), *(folder / name for name in SUBWORD_FILES)]
    return (*map(_present, needed), *(path for name in _OTHER_FILES for path in sorted(folder.glob(name))))


@overload
def read_json(path: Path) -> dict[str, Any]: ...
@overload
def read_json(path: Path, shape: type[Fields]) -> Fields: ...
def read_json(path: Path, shape: Any = dict[str, Any]) -> Any:
    """Read another library's JSON file as `shape`, checking the type of every field."""
    try:
        return checked(json.loads(_present(path).read_bytes()), shape, path, COPY_AGAIN)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}). {COPY_AGAIN}") from error


def _present(path: Path) -> Path:
    if not path.is_file():
        raise UserError(f"{path}: file not found. Copy or download the model's whole folder again.")
    return path
