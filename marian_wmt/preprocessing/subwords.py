"""Split text into SentencePiece pieces and join them again."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import sentencepiece

from marian_wmt.core.errors import UserError

BACK_TRANSLATION_TAG = "<BT>"
"""A control piece: no text encodes to it and it decodes to nothing, so a user's `<BT>` is only text."""

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")


def tidy(line: str) -> str:
    """Compose accents, and make one plain space of any run of spaces and control characters."""
    if not line.isprintable():
        line = _BREAKS.sub(" ", line)
    return unicodedata.normalize("NFC", " ".join(line.split()))


class Subwords:
    """A SentencePiece model."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self.path = path
        self._threads = threads
        try:
            self._model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        except RuntimeError as error:
            raise UserError(f"{path} is not a SentencePiece model. Copy it again.") from error

    def pieces(self) -> list[str]:
        """The whole vocabulary, in the order of its ids."""
        return list(self._model.id_to_piece(list(range(self._model.get_piece_size()))))

    def encode(self, lines: Sequence[str]) -> list[list[str]]:
        """Split each line into pieces, none of which holds a space or a line break."""
        tidied = [tidy(line) for line in lines]
        return list(self._model.encode(tidied, out_type=str, num_threads=self._threads))

    def decode(self, pieces: Sequence[str]) -> str:
        """Join pieces into one line, even if byte pieces spell a line break."""
        return tidy(self._model.decode_pieces(list(pieces))) if pieces else ""
