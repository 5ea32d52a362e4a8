"""Split words into subword-nmt's BPE pieces and join them again."""

import sys
from collections.abc import Sequence
from itertools import pairwise, repeat
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.memo import Memo
from marian_wmt.corpus.text import read_lines
from marian_wmt.preprocessing.subwords import tidy

JOINER = "@@"
"""Ends each piece of a word but the last."""
LAST = "</w>"
"""In merges, it marks the end of a word."""
HEADER = "#version: 0.2"
BYTES = {byte: f"<0x{byte:02X}>" for byte in range(0x21, 0xF5)}
"""A piece for each byte that a word can hold."""
LONGEST_WORD = 1000
"""Merging takes time by the square of a word's length, so a longer one is spelt out."""

_NEVER = sys.maxsize


class Bpe:
    """The merges in `path`. If `pieces` has bytes, they spell what it lacks. `symbols` are never split."""

    def __init__(self, path: Path, pieces: Sequence[str], symbols: Sequence[str] = ()) -> None:
        self._ranks = _read_merges(path)
        self._pieces, self._known = pieces, frozenset(pieces)
        self._byte_fallback = self._known.issuperset(BYTES.values())
        self._symbols = symbols
        self._words, self._texts = Memo(self._split), Memo(_text)

    def pieces(self) -> list[str]:
        """The whole vocabulary, in the order of its ids."""
        return list(self._pieces)

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """Split each line into pieces, none of which holds a space or a line break."""
        return [self.segment(tidy(line)).split() for line in lines]

    def segment(self, text: str) -> str:
        """The pieces of tidy text, with spaces between them."""
        return " ".join(map(self._words.__getitem__, text.split()))

    def decode(self, pieces: Sequence[str]) -> str:
        """Join pieces into one line, even if the last one asks for more."""
        return tidy(b"".join(map(self._texts.__getitem__, pieces)).decode(errors="replace"))

    def _split(self, word: str) -> str:
        if word in self._symbols:
            return word
        parts = self._merged(word) if len(word) <= LONGEST_WORD else list(word)
        text = f"{JOINER} ".join(parts)
        if not self._byte_fallback or self._known.issuperset(text.split()):
            return text
        spelt: list[str] = []
        for part, piece in zip(parts, text.split(), strict=True):
            spelt += [part] if piece in self._known else map(BYTES.__getitem__, part.encode())
        return f"{JOINER} ".join(spelt)

    def _merged(self, word: str) -> list[str]:
        """The library ranks all pairs again after each merge, and takes twice as long."""
        rank = self._ranks.get
        parts = ["", *word[:-1], word[-1] + LAST, ""]  # so that every pair has neighbours
        ranks = list(map(rank, pairwise(parts), repeat(_NEVER)))
        while (best := min(ranks)) < _NEVER:
            while best in ranks:
                at = ranks.index(best)
                parts[at] = both = parts[at] + parts.pop(at + 1)
                ranks[at - 1 : at + 2] = (
                    rank((parts[at - 1], both), _NEVER),
                    rank((both, parts[at + 1]), _NEVER),
                )
        return [*parts[1:-2], parts[-2].removesuffix(LAST)]


def _text(piece: str) -> bytes:
    part = piece.removesuffix(JOINER)
    text = bytes.fromhex(part[3:5]) if part[:1] == "<" and part in BYTES.values() else part.encode()
    return text + b" " if part == piece else text


def _read_merges(path: Path) -> dict[tuple[str, ...], int]:
    lines = (line.strip(" ") for line in read_lines(path))
    if next(lines, "") != HEADER:
        raise UserError(f"{path}, line 1: not `{HEADER}`. Name the codes file that subword-nmt wrote.")
    ranks: dict[tuple[str, ...], int] = {}
    for number, line in enumerate(lines, 2):
        if len(pair := tuple(line.split(" "))) == 2:
            ranks.setdefault(pair, number)
        elif line:
            raise UserError(f"{path}, line {number}: not a BPE merge of two pieces. Copy the file again.")
    return ranks
