"""What the steps hand to each other, and where each keeps its files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError
from marian_wmt.core.manifest import Manifest
from marian_wmt.corpus.rows import Row, read_rows


def _language(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}(_[A-Za-z]{2,4})?", code):
        raise ValueError(f"'{code}' is not a language code such as cs or pt_br")
    return code.lower()


Language = Annotated[str, AfterValidator(_language)]
Pair = tuple[Language, Language]
"""A step's field called `pair` defaults to the recipe's source and target."""


@dataclass(frozen=True, kw_only=True)
class Corpus(Artifact):
    """Aligned files, one per language. Its step records their length as the fact `lines`."""

    noun = "text"

    languages: tuple[str, ...]
    synthetic: str | None = None
    """The language of the side that a machine wrote."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.languages

    @property
    def lines(self) -> int:
        return int(Manifest.read(self.folder).facts["lines"])

    def file(self, column: str) -> Path:
        return self.folder / f"{column}.gz"

    def files(self, folder: Path) -> list[Path]:
        """Where a step that makes this corpus in `folder` writes it."""
        return [folder / self.file(column).name for column in self.columns]

    def rows(self, *columns: str) -> Iterator[Row]:
        return read_rows([self.file(column) for column in columns or self.columns])

    def require(self, *languages: str) -> None:
        for language in languages:
            if language not in self.languages:
                raise UserError(
                    f"needs {' and '.join(languages)} text, but '{self.name}' holds "
                    f"{' and '.join(self.languages)}. Check the direction."
                )


@dataclass(frozen=True, kw_only=True)
class Pairs(Corpus):
    """Something to train on."""

    noun = "parallel text"

    tags: tuple[str, ...] = ()
    """The tags in use. Each line's tag is kept in a column of its own, so that no text can pass for one."""
    tagged: str | None = None
    """The language whose lines the tags go before."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.languages, "tags") if self.tagged else self.languages


@dataclass(frozen=True, kw_only=True)
class Text(Corpus):
    """Plain text in one language or two."""

    noun = "untagged text"

    @staticmethod
    def of(languages: tuple[str, ...]) -> "Text":
        return Bitext(languages=languages) if len(languages) == 2 else Mono(languages=languages)


@dataclass(frozen=True, kw_only=True)
class Mono(Text):
    noun = "monolingual text"


@dataclass(frozen=True, kw_only=True)
class Bitext(Text, Pairs):
    noun = "untagged parallel text"


@dataclass(frozen=True, kw_only=True)
class Pieces(Corpus):
    noun = "text in subwords"

    def inventory(self, language: str) -> Path:
        """Lists the pieces that occur on one side."""
        return self.folder / f"{language}.pieces"


@dataclass(frozen=True, kw_only=True)
class Shards(Artifact):
    noun = "shards of text"

    def file(self, shard: int) -> Path:
        return self.folder / f"{shard}.gz"

    def lines(self, shard: int) -> int:
        return int(Manifest.read(self.folder).facts["sizes"][shard - 1])


@dataclass(frozen=True, kw_only=True)
class Vocabulary(Artifact):
    noun = "a vocabulary"

    languages: tuple[str, ...]
    tags: tuple[str, ...]

    @property
    def file(self) -> Path:
        return self.folder / "vocab.spm"


@dataclass(frozen=True, kw_only=True)
class Network(Artifact):
    """Weights for one direction, with the vocabulary and the options that shaped them."""

    source: str
    target: str
    vocabulary: Vocabulary
    shape: dict[str, Any]
    max_length: int


@dataclass(frozen=True, kw_only=True)
class Training(Network):
    noun = "a training's checkpoints (a `checkpoint` step makes a model of them)"

    keep: int

    @property
    def inventory(self) -> Path:
        """Lists the pieces that the weights have ever been taught to write."""
        return self.folder / "target.pieces"


@dataclass(frozen=True, kw_only=True)
class Model(Network):
    """Its step's folder holds a model folder."""

    noun = "a model"

    @property
    def path(self) -> Path:
        return self.folder / "model"
