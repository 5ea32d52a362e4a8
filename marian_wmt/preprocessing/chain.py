"""The chain that turns one language's text into pieces and back, and the files that describe it."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, write_record
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.text import read_raw_lines, write_lines
from marian_wmt.preprocessing.bpe import Bpe
from marian_wmt.preprocessing.subwords import SentencePiece

FORMAT = 2
"""Format 2 adds `reversible`. A record without it is still written as format 1."""
SUFFIX = ".chain.json"
FILLER = "<unused{}>"
"""The name of a vocabulary's entry that no text is split into, by its id."""
MAPS = (".yml", ".yaml", ".json")
"""The suffixes of vocabularies that map each token to its id."""
_ENTRY = re.compile(r"(.*?) *: +([0-9]+) *", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Side:
    """The files and settings of one language's chain, in the order in which text passes through them."""

    moses: str | None = None
    """The language whose rules normalise and tokenise the text, if any do."""
    reversible: bool = False
    """Whether the reversible tokeniser stands in for Moses's rules, which do not fit every script."""
    truecaser: Path | None = None
    subwords: Path
    vocabulary: Path
    tags: tuple[str, ...] | None = None
    """The control pieces. With None, every piece that looks like a tag is one."""
    symbols: tuple[str, ...] = ()
    quotes: str = '""'
    """The opening and the closing quotation mark of detokenised text."""

    @property
    def is_bpe(self) -> bool:
        """Whether `subwords` holds BPE merges and not a SentencePiece model."""
        return self.subwords.suffix != ".spm"

    @property
    def files(self) -> list[Path]:
        """Every file that the chain reads."""
        return [path for path in (self.truecaser, self.subwords, self.vocabulary) if path]

    def tokenizer(self, then: Callable[[str], str] = str) -> Callable[[str], str]:
        """Load the tokeniser and truecaser. `then` is applied to the tokens, and cached with them."""
        if self.reversible:
            from marian_wmt.preprocessing.reversible import ReversibleTokenizer

            return ReversibleTokenizer(self.truecaser, self.symbols, then).tokenize
        from marian_wmt.preprocessing.moses import Moses

        return Moses(language_of(self.moses or ""), self.truecaser, self.symbols, then).tokenize

    def write(self, path: Path) -> None:
        """Write the record, which names its files without their folder."""
        record = {key: value.name if isinstance(value, Path) else value for key, value in vars(self).items()}
        if not self.reversible:
            del record["reversible"]
        write_record(path, FORMAT if self.reversible else 1, record)

    @classmethod
    def learnt(cls, path: Path, language: str) -> "Side":
        """Find a language's side in a folder of chains, or in a lone SentencePiece model."""
        return cls.read(path / (language + SUFFIX)) if path.is_dir() else cls(subwords=path, vocabulary=path)

    @classmethod
    def read(cls, path: Path) -> "Side":
        """Read a record, and check that its files are there."""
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
        missing = [file for file in side.files if not file.is_file()]
        if missing:
            raise UserError(f"{missing[0]}: file not found. Put it there, or correct its name in {path}.")
        return side


class Chain:
    """Tokenises and truecases if the side says so, and then splits into subwords; and the reverse.

    Each direction is loaded when it is first used, since sacremoses is slow to load.
    """

    def __init__(self, side: Side, threads: int = 1) -> None:
        self.side = side
        self.subwords = (
            Bpe(side.subwords, read_tokens(side.vocabulary), side.symbols)
            if side.is_bpe
            else SentencePiece(side.subwords, threads)
        )

    @staticmethod
    def open(record: str | os.PathLike[str]) -> "Chain":
        """Load what a `.chain.json` describes."""
        return Chain(Side.read(Path(record)))

    def loaded(self) -> "Chain":
        """Load now what encoding needs, so that forked workers share it."""
        self.encode([])
        return self

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """Split each line into pieces, none of which holds a space or a line break."""
        if not self._tokenize:
            return self.subwords.encode(lines)
        texts = list(map(self._tokenize, lines))
        return list(map(str.split, texts)) if self.side.is_bpe else self.subwords.encode(texts)

    def decode(self, pieces: Sequence[str]) -> str:
        """Join pieces into one line of ordinary text."""
        text = self.subwords.decode(pieces)
        return self._detokenize(text) if self._detokenize else text

    @cached_property
    def _tokenize(self) -> Callable[[str], str] | None:
        """The tokeniser, if there is one. With BPE it also splits the tokens into pieces."""
        then = self.subwords.segment if isinstance(self.subwords, Bpe) else str
        return self.side.tokenizer(then) if self.side.moses else None

    @cached_property
    def _detokenize(self) -> Callable[[str], str] | None:
        if not (side := self.side).moses:
            return None
        if side.reversible:
            from marian_wmt.preprocessing.reversible import ReversibleTokenizer

            return ReversibleTokenizer(side.truecaser, side.symbols).detokenize
        from marian_wmt.preprocessing.moses import Detokenizer

        truecased = side.truecaser is not None
        return Detokenizer(language_of(side.moses), truecased, side.quotes, side.symbols).detokenize


def _setting(key: str, value: object, record: Path) -> Any:
    """Check one value of a record, and convert it into the type that `Side` has for it."""
    if key == "reversible":
        if isinstance(value, bool):
            return value
    elif key in ("tags", "symbols"):
        if isinstance(value, list) and all(isinstance(item, str) and item for item in value):
            return tuple(value)
    elif isinstance(value, str) and (key != "quotes" or len(value) == 2):
        return record.parent / value if key in ("truecaser", "subwords", "vocabulary") else value
    raise ValueError(f"`{key}` cannot be {value!r}")


def read_tokens(path: Path) -> list[str]:
    """Read the tokens of a Marian vocabulary, in the order of their ids: YAML, JSON, or one token a line."""
    lines = [line.decode(errors="replace") for line in read_raw_lines(path)]  # Marian mangles U+007F
    if path.suffix not in MAPS:
        return "\n".join(lines).rstrip("\n").split("\n")
    try:
        is_json = "".join(lines[:1]).startswith("{")
        entries = json.loads("\n".join(lines)).items() if is_json else _yaml_entries(lines)
        tokens = {index: token for token, index in entries}
        return [tokens[index] for index in range(len(tokens))]
    except KeyError as error:
        raise UserError(f"{path}: no token has the id {error}. Copy or download it again.") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"{path} is not a Marian vocabulary ({error}). Copy or download it again.") from error


def write_tokens(path: Path, tokens: Sequence[str]) -> None:
    """Write a vocabulary with one token a line. White space, which no chain emits, gets a filler's name."""
    named = (
        token if token.split() == [token] and "\ufeff" not in token else FILLER.format(index)
        for index, token in enumerate(tokens)
    )
    write_lines(path, named)


def _yaml_entries(lines: list[str]) -> Iterator[tuple[str, int]]:
    """Split the map by hand: PyYAML takes seconds, and refuses characters that Marian leaves unquoted."""
    key = ""
    for number, line in enumerate(lines, 1):
        if line.startswith("? "):  # a long key stands on a line of its own
            key = line[2:]
        elif entry := _ENTRY.fullmatch(key + line):
            yield _unquoted(entry[1], number), int(entry[2])
            key = ""
        elif line.strip() not in ("", "---", "...") and not line.startswith("#"):
            raise ValueError(f"line {number} is not `token: id`")


def _unquoted(key: str, number: int) -> str:
    if not key.startswith(('"', "'")):
        return key
    if key[0] == "'":
        return key[1:-1].replace("''", "'")
    if "\\" not in key:
        return key[1:-1]
    import yaml

    try:
        return str(yaml.load(key, Loader=yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(f"line {number} has a broken escape") from error
