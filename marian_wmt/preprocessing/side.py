"""Which files and settings turn one language's text into pieces, and the record that names them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, write_record

FORMAT = 1
SUFFIX = ".chain.json"


@dataclass(frozen=True, kw_only=True)
class Side:
    """One language's chain, in the order in which text passes through it."""

    moses: str | None = None
    """The language whose rules normalise and tokenise the text, if any do."""
    truecaser: Path | None = None
    subwords: Path
    vocabulary: Path
    tags: tuple[str, ...] | None = None
    """None takes all pieces that look like tags."""
    symbols: tuple[str, ...] = ()
    quotes: str = '""'
    """The opening and the closing quotation mark of detokenised text."""

    @property
    def is_bpe(self) -> bool:
        return self.subwords.suffix != ".spm"

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.truecaser, self.subwords, self.vocabulary) if path]

    def write(self, path: Path) -> None:
        """The record names its files as they are called beside it."""
        record = {key: value.name if isinstance(value, Path) else value for key, value in vars(self).items()}
        write_record(path, FORMAT, record)

    @classmethod
    def learnt(cls, path: Path, language: str) -> "Side":
        """`language`'s side in a folder of chains, or in a lone SentencePiece model."""
        return cls.read(path / (language + SUFFIX)) if path.is_dir() else cls(subwords=path, vocabulary=path)

    @classmethod
    def read(cls, path: Path) -> "Side":
        record = read_record(path, FORMAT)
        del record["format"]
        try:
            side = cls(
                **{key: _setting(key, value, path) for key, value in record.items() if value is not None}
            )
        except (TypeError, ValueError) as error:
            raise UserError(f"{path} does not describe a chain ({error}). Correct it.") from error
        if side.truecaser and not side.moses:
            raise UserError(f"{path}: a truecaser needs tokens. Name the language under `moses`.")
        for file in side.files:
            if not file.is_file():
                raise UserError(f"{file}: file not found. Put it there, or correct its name in {path}.")
        return side


def _setting(key: str, value: object, record: Path) -> Any:
    if key in ("tags", "symbols"):
        if isinstance(value, list) and all(isinstance(item, str) and item for item in value):
            return tuple(value)
    elif isinstance(value, str) and (key != "quotes" or len(value) == 2):
        return record.parent / value if key in ("truecaser", "subwords", "vocabulary") else value
    raise ValueError(f"`{key}` cannot be {value!r}")
