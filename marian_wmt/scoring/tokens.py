"""Turn lines into texts for `ngrams`: 32-bit token numbers in a `bytes`."""

import re
import sys
from collections.abc import Callable

from marian_wmt.core.memo import Memo

_IDEOGRAPH_OR_OTHERS = re.compile("[\u4e00-\u9fa5]|[^\u4e00-\u9fa5]+")


def characters(line: str) -> bytes:
    """The line's characters without its white space."""
    return "".join(line.split()).encode("utf-32-le", "surrogatepass")


class Words:
    """Numbers the tokens that one of sacreBLEU's tokenisers finds.

    Its 13a and zh rules never look past a space or an ideograph, so they run once for each distinct piece
    between those and not on every line.
    """

    def __init__(self, tokenise: Callable[[str], str], name: str = "") -> None:
        self._tokenise, self._name = tokenise, name
        self.stops_at_spaces = name in ("13a", "none")
        self._numbers: Memo[bytes] = Memo(
            lambda _: len(self._numbers).to_bytes(4, sys.byteorder), bounded=False
        )
        self._pieces = Memo(self._piece)

    def __call__(self, line: str) -> bytes:
        if self._name == "13a" and "\n" not in line:
            return b"".join(map(self._pieces.__getitem__, line.split()))
        if self._name == "zh" and (line := line.strip()) == line.strip(".,"):  # these differ at a line's ends
            return b"".join(map(self._pieces.__getitem__, _IDEOGRAPH_OR_OTHERS.findall(line)))
        return self._number(self._tokenise(line.rstrip()).split())

    def vocabulary(self) -> list[str]:
        """The tokens met so far, by number."""
        return list(self._numbers)

    def _piece(self, piece: str) -> bytes:
        if self._name == "zh":
            return self._number(self._tokenise(f"中{piece}中").split()[1:-1])
        if piece.isalnum():
            return self._numbers[piece]
        if piece[-1] in ".," and piece[:-1].isalnum():
            return self._numbers[piece[:-1]] + self._numbers[piece[-1]]
        return self._number(self._tokenise(piece).split())

    def _number(self, tokens: list[str]) -> bytes:
        return b"".join(map(self._numbers.__getitem__, tokens))
