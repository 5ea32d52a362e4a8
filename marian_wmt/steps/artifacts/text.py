"""Corpora, as steps hand them to each other."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError
from marian_wmt.core.manifest import Manifest
from marian_wmt.corpus.labels import ORIGINS
from marian_wmt.corpus.rows import Row, read_rows

if TYPE_CHECKING:
    from marian_wmt.training.dev_set import DevSet

BYTES_PER_LINE = 60
"""A news sentence in the store: about 130 bytes, which quick compression takes to 45%."""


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
    labels: tuple[str, ...] = ()
    """Further columns that travel with the text. A line whose label is not known has it empty."""
    expected_lines: int = 0
    """About how long it will be, for estimates at planning. 0 is unknown."""
    is_test: bool = False
    """A test set, or made of one, and so not to choose anything by."""

    @property
    def expected_bytes(self) -> float:
        return self.expected_lines * len(self.languages) * BYTES_PER_LINE

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.languages, *self.labels)

    @property
    def lines(self) -> int:
        return int(Manifest.read(self.folder).facts["lines"])

    def file(self, column: str) -> Path:
        return self.folder / f"{column}.gz"

    def files(self, folder: Path) -> list[Path]:
        """Where a step that makes this corpus in `folder` writes it."""
        return [folder / self.file(column).name for column in self.columns]

    def rows(self, *columns: str) -> Iterator[Row]:
        """The given columns, or else all of them."""
        return read_rows([self.file(column) for column in columns or self.columns])

    def text(self, column: str) -> list[str]:
        """A whole column of a corpus as small as a test set."""
        return [line.decode() for (line,) in self.rows(column)]

    def require(self, *languages: str) -> None:
        for language in languages:
            if language not in self.languages:
                raise UserError(
                    f"needs {' and '.join(languages)} text, but '{self.name}' holds "
                    f"{' and '.join(self.languages)}. Check the direction."
                )


@dataclass(frozen=True, kw_only=True)
class Blocks:
    """Train on the kinds of data in turns."""

    checkpoints: int | None
    """In each block. None derives it from what is averaged."""


@dataclass(frozen=True, kw_only=True)
class Trainable(Corpus):
    """Something to train on."""

    prompt: dict[str, str] = field(default_factory=dict)
    """By language, the tag that a model of this data is given when it translates."""
    blocks: Blocks | None = None
    """If set, the kinds of data follow each other, and the step's fact `parts` gives their sizes."""


@dataclass(frozen=True, kw_only=True)
class Pairs(Trainable):
    noun = "parallel text"

    tags: tuple[str, ...] = ()
    """The tags in use. Each line's tag is kept in a column of its own, so that no text can pass for one."""
    tagged: tuple[str, ...] = ()
    """The languages whose lines the tags go before."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (*super().columns, "tags") if self.tagged else super().columns


@dataclass(frozen=True, kw_only=True)
class Text(Corpus):
    """Plain text in one language or two."""

    noun = "untagged text"

    @staticmethod
    def of(languages: tuple[str, ...], labels: tuple[str, ...] = (), expected_lines: int = 0) -> "Text":
        kind = Bitext if len(languages) == 2 else Mono
        return kind(languages=languages, labels=labels, expected_lines=expected_lines)


@dataclass(frozen=True, kw_only=True)
class Mono(Text):
    noun = "monolingual text"


@dataclass(frozen=True, kw_only=True)
class Bitext(Text, Pairs):
    noun = "untagged parallel text"

    def require_dev(self) -> None:
        if self.is_test:
            raise UserError(f"'{self.name}' is a test set, which may choose nothing. Name a dev set.")

    def dev_set(self, source: str, target: str) -> "DevSet":
        from marian_wmt.training.dev_set import DevSet

        origins = self.text(ORIGINS) if ORIGINS in self.labels else None
        return DevSet(self.text(source), self.text(target), origins, (source, target))


@dataclass(frozen=True, kw_only=True)
class Pieces(Trainable):
    noun = "text in subwords"

    def inventory(self, language: str) -> Path:
        """Lists the pieces that occur on one side."""
        return self.folder / f"{language}.pieces"


@dataclass(frozen=True, kw_only=True)
class Shards(Artifact):
    """Some columns of `whole`, cut into consecutive parts that are numbered from 1."""

    noun = "shards of text"

    whole: Corpus
    columns: tuple[str, ...]
    count: int

    @property
    def expected_bytes(self) -> float:
        return (
            self.whole.expected_bytes
            * len(set(self.columns) & set(self.whole.languages))
            / len(self.whole.languages)
        )

    def file(self, shard: int, column: str) -> Path:
        return self.folder / (f"{shard}.gz" if column == self.columns[0] else f"{shard}.{column}.gz")

    def lines(self, shard: int) -> int:
        return int(Manifest.read(self.folder).facts["sizes"][shard - 1])

    def rows(self, shard: int, *columns: str) -> Iterator[Row]:
        return read_rows([self.file(shard, column) for column in columns or self.columns])
