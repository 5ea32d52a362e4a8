"""A model folder's `model.json`: its format, and the migration of older folders."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Annotated, Any, TypedDict

from msgspec import Meta

from marian_wmt.core.files import checked, digest, read_record, write_record

FILE = "model.json"
FORMAT = 3
MAX_LENGTH = 128
"""The most pieces that a model is given at once, unless its record says otherwise."""
COPY_AGAIN = "Correct it, or copy the model's folder again."
"""The way out when one of a model's settings files is damaged."""

_LAYER_FILES_BEFORE_FORMAT_3 = {
    "reranker": ("reranker.json", "members", "lm.arpa", "lexicon.npz"),
    "documents": ("document.json", "sentences.udpipe"),
    "numbers": ("numbers.json", "numbers.lexicon.npz"),
}
"""Before `model.json` listed the layers, a folder had a layer if it held the first of these files."""

_Word = Annotated[str, Meta(min_length=1)]


class _BeforeFormat3(TypedDict):
    """What every record of format 1 or 2 has."""

    source: str
    target: str
    vocabulary: str


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """What we know of a model beyond Marian's `decoder.yml`. Someone else's model has these defaults."""

    source: _Word | None = None
    target: _Word | None = None
    max_length: Annotated[int, Meta(ge=1)] = MAX_LENGTH
    """The most pieces that the model is given at once: about what it was trained on."""
    source_tags: tuple[_Word, ...] = ()
    """Supplied, like `target_tags`, whenever a search names none of its own."""
    target_tags: tuple[_Word, ...] = ()
    augmented: tuple[_Word, ...] = ()
    """The kinds of augmentation in its training data, such as `placeholders`."""
    layers: Mapping[_Word, tuple[_Word, ...]]
    """The files and subfolders of each layer, by the layer's name."""
    vocabulary: _Word | None = None
    """The hash of the source vocabulary. Weights do not know their vocabulary."""
    files: Mapping[_Word, _Word] = field(default_factory=dict)
    """The hash of each other file that preprocessing reads, by name."""
    weights: _Word | None = None
    """The fingerprint of the weights for which `target_pieces` holds."""
    target_pieces: Annotated[list[str], Meta(min_length=1)] | None = field(default=None, repr=False)
    """All the pieces on the target side of what the model was ever trained on. They are its shortlist."""

    def __post_init__(self) -> None:
        if bool(self.source) != bool(self.target):
            raise ValueError("`source` and `target` go together")
        for names in (self.files, *self.layers.values()):
            if outside := [name for name in names if not is_inner_path(name)]:
                raise ValueError(f"{outside[0]} lies outside the model's folder")

    def with_hashes(self, vocabulary: Path, files: Iterable[Path]) -> "ModelRecord":
        """The same record with the hashes of the source vocabulary and of the other preprocessing files."""
        others = {path.name: digest(path) for path in files if path != vocabulary}
        return replace(self, vocabulary=digest(vocabulary), files=others)

    def with_languages(self, source: str | None, target: str | None) -> "ModelRecord":
        """The same record with the languages that another tool names, unless one is a list or a family."""
        if not source or not target:
            return self
        from marian_wmt.corpus.languages import has_locale, is_code, language_of, parse_code

        codes = [parse_code(name) for name in (source, target) if is_code(name.strip())]
        if len(codes) < 2 or not all(has_locale(language_of(code)) for code in codes):
            return self
        source, target = (code if "_" in code else language_of(code) for code in codes)
        return replace(self, source=source, target=target)

    def write(self, folder: Path) -> None:
        """Write the record into `folder`, in today's format."""
        write_record(folder / FILE, FORMAT, self)

    @classmethod
    def read(cls, folder: Path) -> "ModelRecord":
        """Read and validate the record of `folder`, in any format. Nothing on disk is changed."""
        path = folder / FILE
        stored = read_record(path, FORMAT, way_out=COPY_AGAIN) if _is_ours(path) else {}
        return checked(
            stored if stored.get("format") == FORMAT else _migrated(stored, path), cls, path, COPY_AGAIN
        )


def is_inner_path(name: str) -> bool:
    """Tell whether the relative path `name` stays inside the folder that it starts from."""
    return not PurePath(name).is_absolute() and ".." not in PurePath(name).parts


def _is_ours(path: Path) -> bool:
    """Tell our `model.json` from another tool's: ours lies beside our files, or starts with its format."""
    if not path.is_file():
        return False
    if path.with_name("vocab.spm").exists() or path.with_name("source.chain.json").exists():
        return True
    return bool(re.match(rb'\s*\{\s*"format"\s*:\s*\d', path.read_bytes()))


def _migrated(stored: dict[str, Any], path: Path) -> dict[str, Any]:
    """Bring a record of format 1 or 2, or the empty one of someone else's model, to today's format.

    The fields that format 1 lacks have defaults, so all that is missing is the list of layers.
    """
    if stored:
        checked(stored, _BeforeFormat3, path, COPY_AGAIN)
    layers = {
        layer: [name for name in names if path.with_name(name).exists()]
        for layer, names in _LAYER_FILES_BEFORE_FORMAT_3.items()
        if path.with_name(names[0]).exists()
    }
    return stored | {"layers": layers}
