"""Between ordinary text and the pieces of one language."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from marian_wmt.corpus.languages import language_of
from marian_wmt.preprocessing.bpe import Bpe
from marian_wmt.preprocessing.side import Side
from marian_wmt.preprocessing.subwords import Subwords
from marian_wmt.preprocessing.vocabulary import read_tokens


class Chain:
    """Moses's tools if the side has them, and then subwords. Only the direction that is used is loaded."""

    def __init__(self, side: Side, threads: int = 1) -> None:
        self.side = side
        self.subwords = (
            Bpe(side.subwords, read_tokens(side.vocabulary), side.symbols)
            if side.is_bpe
            else Subwords(side.subwords, threads)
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
        """With BPE, it gives the pieces at once."""
        if not (side := self.side).moses:
            return None
        from marian_wmt.preprocessing.moses import Moses

        then = self.subwords.segment if isinstance(self.subwords, Bpe) else str
        return Moses(language_of(side.moses), side.truecaser, side.symbols, then).tokenize

    @cached_property
    def _detokenize(self) -> Callable[[str], str] | None:
        if not (side := self.side).moses:
            return None
        from marian_wmt.preprocessing.detokenizing import Detokenizer

        truecased = side.truecaser is not None
        return Detokenizer(language_of(side.moses), truecased, side.quotes, side.symbols).detokenize
