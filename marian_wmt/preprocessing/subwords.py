"""Split text into SentencePiece pieces and join them again."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import sentencepiece

from marian_wmt.core.errors import UserError

BACK_TRANSLATION_TAG = "<BT>"
"""A control piece: no text encodes to it and it decodes to nothing, so a user's `<BT>` is only text."""

SPACE = "▁"
"""How SentencePiece writes a space."""

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")


def tidy(line: str) -> str:
    """Compose accents, and make one plain space of any run of spaces and control characters."""
    if not line.isprintable():
        line = _BREAKS.sub(" ", line)
    return unicodedata.normalize("NFC", " ".join(line.split()))


class Subwords:
    """A SentencePiece model."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._threads = threads
        try:
            self._model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        except RuntimeError as error:
            raise UserError(f"{path} is not a SentencePiece model. Copy it again.") from error
        self._has_bytes = self._model.is_byte(self._model.piece_to_id("<0x00>"))

    def pieces(self) -> list[str]:
        """The whole vocabulary, in the order of its ids."""
        return list(self._model.id_to_piece(list(range(self._model.get_piece_size()))))

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """Split each line into pieces, none of which holds a space or a line break."""
        tidied = [tidy(line) for line in lines]
        if not self._has_bytes:  # unknown characters have no id of their own
            encoded = self._model.encode(tidied, out_type=str, num_threads=self._threads)
            return list(map(self._without_controls, encoded))
        piece = self._pieces.__getitem__  # quicker than the new strings that the library would make
        return [list(map(piece, ids)) for ids in self._model.encode(tidied, num_threads=self._threads)]

    def _without_controls(self, pieces: list[str]) -> list[str]:
        """A run of unknown characters is one piece, and so could spell a tag or `</s>`."""
        if self._controls.isdisjoint(pieces):
            return pieces
        return [part for piece in pieces for part in (piece if piece in self._controls else [piece])]

    @cached_property
    def _pieces(self) -> list[str]:
        return self.pieces()

    @cached_property
    def _controls(self) -> frozenset[str]:
        return frozenset(piece for index, piece in enumerate(self.pieces()) if self._model.is_control(index))

    def decode(self, pieces: Sequence[str]) -> str:
        """Join pieces into one line, even if byte pieces spell a line break."""
        text = self._model.decode_pieces(list(pieces)) if pieces else ""
        return tidy(text.replace(SPACE, " "))  # it leaves pieces as they are that only a joint vocabulary has
