"""Between a user's text and a model's ids. Tags go in by name only, and never come out."""

import re
from collections.abc import Sequence

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.engine.decoding import END, UNKNOWN, Ids
from marian_wmt.preprocessing.chain import Chain
from marian_wmt.preprocessing.side import Side
from marian_wmt.preprocessing.subwords import SPACE
from marian_wmt.preprocessing.vocabulary import read_tokens

_TAG = re.compile(r"▁?(<(?!0x..>)[^<>]*\w[^<>]*>|>>\w[\w-]*<<)")


class Codec:
    """One side of a model: its chain from text to pieces, and the vocabulary that numbers them."""

    def __init__(self, side: Side) -> None:
        self.vocabulary = vocabulary = side.vocabulary
        self.chain = Chain(side)
        has_tokens = side.is_bpe or vocabulary == side.subwords
        self.tokens = self.chain.subwords.pieces() if has_tokens else read_tokens(vocabulary)
        self._ids = {token: index for index, token in enumerate(self.tokens)}
        for required in (END, UNKNOWN):
            if required not in self._ids:
                raise UserError(f"{vocabulary} has no {required}, so it is not a Marian vocabulary.")
        self._unknown = self._ids[UNKNOWN]
        tags = filter(_TAG.fullmatch, self.tokens) if side.tags is None else side.tags
        self._marks = {token: self._ids.pop(token) for token in (END, UNKNOWN, *tags) if token in self._ids}
        self._hidden = frozenset(self._marks.values())
        self.tags = {
            token.lstrip(SPACE): index
            for token, index in self._marks.items()
            if token not in (END, UNKNOWN, "<s>", "<pad>")
        }

    def tag_ids(self, tags: Sequence[str], side: str) -> Ids:
        """Look up tags, with or without their angle brackets, or any other whole tokens of the vocabulary."""
        bare = {tag.removeprefix("<").removesuffix(">"): index for tag, index in self.tags.items()}
        known = self._ids | bare | self.tags if tags else {}
        for tag in tags:
            if tag not in known:
                raise UserError(f"{self.vocabulary} has no {side} tag '{tag}'. {suggest(tag, self.tags)}")
        return tuple(known[tag] for tag in tags)

    def encode(self, lines: Sequence[str]) -> list[Ids]:
        """The ids of each line, without an end mark."""
        encoded = []
        for pieces in self.chain.encode(lines):
            try:
                encoded.append(tuple(map(self._ids.__getitem__, pieces)))
            except KeyError:
                encoded.append(tuple(index for piece in pieces for index in self._as_text(piece)))
        return encoded

    def _as_text(self, piece: str) -> list[int]:
        """Spell out text that the subword model took for a tag."""
        parts = list(piece) if piece in self._marks else [piece]
        return [self._ids.get(part, self._unknown) for part in parts]

    def decode(self, ids: Ids) -> str:
        """One line of text."""
        return self.chain.decode([self.tokens[index] for index in ids if index not in self._hidden])
