"""Split words into subword-nmt's BPE pieces and join them again."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from subword_nmt import apply_bpe

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import read_lines
from marian_wmt.preprocessing.memo import Memo
from marian_wmt.preprocessing.subwords import tidy

JOINER = "@@"
"""Ends each piece of a word but the last."""
HEADER = "#version: 0.2"
BYTES = {byte: f"<0x{byte:02X}>" for byte in range(0x21, 0xF5)}
"""A piece for each byte that a word can hold."""
LONGEST_WORD = 1000
"""Merging takes time by the square of a word's length, so a longer one is spelt out."""


def marked(parts: Sequence[str]) -> tuple[str, ...]:
    """The pieces of one word."""
    return (*(part + JOINER for part in parts[:-1]), parts[-1])


class Bpe:
    """The merges in `path`. If `pieces` has bytes, they spell what it lacks. `symbols` are never split."""

    def __init__(self, path: Path, pieces: Sequence[str], symbols: Sequence[str] = ()) -> None:
        self._version, self._ranks = _read_merges(path)
        self._pieces, self._known = pieces, frozenset(pieces)
        self._byte_fallback = self._known.issuperset(BYTES.values())
        self._symbols = symbols
        self._memo = Memo(self._split)
        self._texts = Memo(_text)

    def pieces(self) -> list[str]:
        """The whole vocabulary, in the order of its ids."""
        return list(self._pieces)

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """Split each line into pieces, none of which holds a space or a line break."""
        split = self._memo.__getitem__
        return [list(chain.from_iterable(map(split, tidy(line).split()))) for line in lines]

    def decode(self, pieces: Sequence[str]) -> str:
        """Join pieces into one line, even if the last one asks for more."""
        return tidy(b"".join(map(self._texts.__getitem__, pieces)).decode(errors="replace"))

    def _split(self, word: str) -> tuple[str, ...]:
        if word in self._symbols:
            return (word,)
        parts = word
        if len(word) <= LONGEST_WORD:
            parts = apply_bpe.encode(word, self._ranks, None, None, JOINER, self._version, {})
        pieces = marked(parts)
        if not self._byte_fallback or self._known.issuperset(pieces):
            return pieces
        spelt: list[str] = []
        for part, piece in zip(parts, pieces, strict=True):
            spelt += [part] if piece in self._known else map(BYTES.__getitem__, part.encode())
        return marked(spelt)


def _text(piece: str) -> bytes:
    part = piece.removesuffix(JOINER)
    text = bytes.fromhex(part[3:5]) if part[:1] == "<" and part in BYTES.values() else part.encode()
    return text + b" " if part == piece else text


def _read_merges(path: Path) -> tuple[tuple[int, int], dict[tuple[str, ...], int]]:
    """The version of a codes file, and the rank of each pair. The library's reader exits on a mistake."""
    version, ranks = (0, 1), dict[tuple[str, ...], int]()
    for number, line in enumerate(read_lines(path), 1):
        pair = tuple(line.strip(" ").split(" "))
        if number == 1 and pair[0] == "#version:":
            version = (0, 2) if line.strip() == HEADER else version
        elif len(pair) == 2:
            ranks.setdefault(pair, number)
        elif line.strip():
            raise UserError(f"{path}, line {number}: not a BPE merge of two pieces. Copy the file again.")
    return version, ranks
