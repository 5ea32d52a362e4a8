"""A table with its words, learnt from text and kept in one file."""

import heapq
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from marian_wmt.alignment.storage import read_arrays, write_arrays
from marian_wmt.alignment.table import Table
from marian_wmt.alignment.training import MAX_WORDS, learn_table
from marian_wmt.alignment.words import Floats, Words
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.rows import read_text_rows

FORMAT = 1


def sampled(pairs: Iterable[Sequence[str]], size: int, seed: int) -> list[Sequence[str]]:
    """At most `size` of the pairs, in order. They are read once, so they may come from a pipe."""
    chance = random.Random(seed).random
    return [pair for _, pair in sorted(heapq.nsmallest(size, enumerate(pairs), key=lambda _: chance()))]


@dataclass(frozen=True)
class Lexicon:
    """Word translation probabilities in both directions."""

    source: Words
    target: Words
    table: Table

    @classmethod
    def learn(cls, pairs: Iterable[Sequence[str]], languages: Sequence[str]) -> "Lexicon":
        held = list(pairs)
        source, target = (Words(language) for language in languages)
        sides = source.sentences(pair[0] for pair in held), target.sentences(pair[1] for pair in held)
        del held
        table = learn_table(*sides, (len(source), len(target)))
        if not len(table.counts):
            raise UserError(
                f"The parallel text has no pair with 1 to {MAX_WORDS} words on both sides. "
                "Give one sentence per line."
            )
        source, target = (Words(side.language, list(side.numbers)[1:]) for side in (source, target))
        return cls(source, target, table)

    @classmethod
    def from_files(
        cls, source: Path, target: Path, languages: Sequence[str], size: int = 1_000_000, seed: int = 1
    ) -> "Lexicon":
        """Learn from a sample of at most `size` pairs."""
        return cls.learn(sampled(read_text_rows([source, target]), size, seed), languages)

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        source, target, arrays = read_arrays(path, FORMAT, Table._fields)
        return cls(source, target, Table(*arrays))

    def save(self, path: Path) -> None:
        write_arrays(path, FORMAT, (self.source, self.target), self.table._asdict())

    @property
    def languages(self) -> tuple[str, str]:
        return self.source.language, self.target.language

    def towards(self, source: str, target: str) -> "Lexicon":
        """This lexicon or its reverse, whichever has that direction."""
        wanted, own = ([language_of(code) for code in pair] for pair in ((source, target), self.languages))
        if wanted == own:
            return self
        if wanted == own[::-1]:
            return Lexicon(self.target, self.source, self.table.reversed())
        raise UserError(f"The lexicon is for {'-'.join(self.languages)}. Learn one for {source}-{target}.")

    def scores(
        self, sources: Iterable[str], targets: Iterable[str], source_of: ArrayLike | None = None
    ) -> Floats:
        """The four `SCORES` of each target line with the source line `source_of` it, by default its own."""
        source, target = self.source.sentences(sources), self.target.sentences(targets)
        each = np.arange(target.size)
        chosen = each if source_of is None else np.asarray(source_of, np.int64)
        if chosen.shape != each.shape or ((chosen < 0) | (chosen >= source.size)).any():
            raise ValueError("each target line needs one of the source lines")
        return self.table.scores(source, target, chosen, each)
