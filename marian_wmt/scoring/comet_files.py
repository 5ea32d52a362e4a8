"""Find a COMET model's weights and vocabulary, on disk or by a published name. Planning can import it."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import xxhash

from marian_wmt.core.downloads import cache_folder, download
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.source_files import SourceFile

MODEL_VARIABLE = "MARIAN_WMT_COMET_MODEL"
PUBLISHED = (
    "wmt20-comet-da", "wmt20-comet-qe-da", "wmt20-comet-qe-da-v2", "wmt21-comet-da", "wmt21-comet-qe-da",
    "wmt21-comet-qe-mqm", "wmt22-comet-da", "wmt22-cometkiwi-da", "wmt23-cometkiwi-da-xl",
    "wmt23-cometkiwi-da-xxl",
)  # fmt: skip
"""The models that Unbabel publishes in Marian's format, under the names that `pymarian-eval` gives them."""

_XLM_VOCABULARY = "sentencepiece.bpe.model"
_FOREIGN_SUFFIXES = (".ckpt", ".pt", ".safetensors")


class CometFiles(NamedTuple):
    """The two files of a COMET model."""

    weights: Path
    vocabulary: Path

    def fingerprint(self) -> str:
        """Hash the content of both files."""
        digests = "".join(SourceFile.of(path).digest for path in self)
        return xxhash.xxh3_64_hexdigest(digests.encode())[:12]

    def copied_to(self, folder: Path) -> "CometFiles":
        """Copy both files into a new folder, under their usual names."""
        copy = CometFiles(folder / f"model{self.weights.suffix}", folder / "vocab.spm")
        folder.mkdir()
        for original, path in zip(self, copy, strict=True):
            shutil.copyfile(original, path)
        return copy


def chosen(model: str | Path | None) -> str:
    """Give the absolute path or the published name of `model`, or else of the one in the environment.

    It raises if there is no such model, and downloads nothing. A path wins over a name.
    """
    if not (written := str(model or os.environ.get(MODEL_VARIABLE, ""))):
        raise UserError(
            "The metric 'comet' needs a model. Give its folder, or a published name such as wmt22-comet-da, "
            f"with --comet-model (in a recipe, the report's `comet_model`) or {MODEL_VARIABLE}."
        )
    if (path := Path(written).expanduser().absolute()).exists():
        _on_disk(path)
        return str(path)
    if not (name := published_name(written)):
        hint = suggest(path.name.lower(), PUBLISHED)
        raise UserError(f"{written} is neither a file, a folder nor a published COMET model. {hint}")
    return name


def published_name(written: str) -> str | None:
    """Give the published model that a name means, as in `Unbabel/wmt22-comet-da`, if it means one."""
    name = written.lower().removeprefix("unbabel/").removesuffix("-marian")
    return name if name in PUBLISHED else None


def content_key(model: str) -> str:
    """Identify a `chosen` model in a step's key: by its content, or by its name if it is a published one."""
    return model if model in PUBLISHED else _on_disk(Path(model)).fingerprint()


def find(model: str | Path | None) -> CometFiles:
    """Give the files of the `chosen` model. A published one is downloaded once, into the cache."""
    name = chosen(model)
    return _downloaded(name) if name in PUBLISHED else _on_disk(Path(name))


def _downloaded(name: str) -> CometFiles:
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    folder, page = cache_folder() / "comet" / name, f"{hub}/Unbabel/{name}-marian"
    try:
        weights = download(
            f"{page}/resolve/main/checkpoints/marian.model.bin",
            folder / "model.bin",
            token=os.environ.get("HF_TOKEN"),
        )
    except UserError as error:
        raise UserError(
            f"{error} If access was refused, accept the model's licence on its page at Hugging Face, "
            "and put your access token in HF_TOKEN."
        ) from error
    vocabulary = f"{hub}/microsoft/infoxlm-large/resolve/main/{_XLM_VOCABULARY}"
    return CometFiles(weights, download(vocabulary, folder / "vocab.spm"))


def _on_disk(path: Path) -> CometFiles:
    """Find the files of a folder or a model file. Links stay as named, since Marian goes by extensions."""
    files = [*path.glob("*"), *path.glob("checkpoints/*")] if path.is_dir() else [path]
    models = [file for file in files if file.suffix in (".bin", ".npz") and file.name != "pytorch_model.bin"]
    if not models and any(file.suffix in _FOREIGN_SUFFIXES for file in files):
        raise UserError(
            f"{path} is a PyTorch checkpoint, which Marian cannot read. Convert it with Marian's script "
            "`scripts/comet/comet2marian.py --comet CHECKPOINT --marian DIR/model.npz --spm DIR/vocab.spm`, "
            "or name a model that is published in Marian's format, such as wmt22-comet-da."
        )
    if not (weights := _preferred(models, ("model.bin", "model.npz"), "model file")):
        raise UserError(f"{path} is no COMET model. Name a .bin or .npz file of Marian's, or its folder.")
    home = weights.parent
    for folder in (home, home.parent) if home.name == "checkpoints" else (home,):
        found = [*folder.glob("*.spm"), *folder.glob(_XLM_VOCABULARY)]
        if vocabulary := _preferred(found, ("vocab.spm", _XLM_VOCABULARY), "vocabulary"):
            return CometFiles(weights, vocabulary)
    raise UserError(
        f"{weights} has no vocab.spm beside it. Put the model's SentencePiece file there. For Unbabel's "
        f"models that is {_XLM_VOCABULARY} of microsoft/infoxlm-large at Hugging Face."
    )


def _preferred(files: list[Path], usual_names: tuple[str, ...], noun: str) -> Path | None:
    """Choose the file with the first of the usual names, or else the only one."""
    usual = [file for name in usual_names for file in files if file.name == name]
    if not usual and len(files) > 1:
        raise UserError(
            f"{files[0].parent} holds more than one {noun}: {', '.join(sorted(f.name for f in files))}. "
            f"Keep one, or call the right one {' or '.join(usual_names)}."
        )
    return next(iter(usual or files), None)
