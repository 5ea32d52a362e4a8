"""A table with its words, learnt from text and kept in one file."""

import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from marian_wmt.alignment.table import Table
from marian_wmt.alignment.training import MAX_WORDS, learn_table
from marian_wmt.alignment.words import Floats, Words
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.rows import read_rows, read_text_rows
from marian_wmt.corpus.sampling import sample

FORMAT = 1


def sampled_pairs(source: Path, target: Path, size: int, seed: int) -> list[tuple[str, ...]]:
    """At most `size` pairs from two aligned files."""
    total = sum(1 for _ in read_rows([source, target]))
    return list(sample(read_text_rows([source, target]), total, size, seed))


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
        return cls.learn(sampled_pairs(source, target, size, seed), languages)

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        try:
            with np.load(path) as stored:
                if (version := stored["format"]) > FORMAT:
                    raise UserError(f"{path} has format {version}, from a later release. Upgrade marian-wmt.")
                lists = (stored[side].tobytes().decode().split("\n") for side in ("source", "target"))
                source, target = (Words(language, known) for language, *known in lists)
                return cls(source, target, Table(*(stored[name] for name in Table._fields)))
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise UserError(f"{path} is damaged, or is no lexicon. Learn it again with `align`.") from error

    def save(self, path: Path) -> None:
        """Each side is stored as UTF-8 lines: its language, and then its words from number 1 on."""
        source, target = (
            np.frombuffer((side.language + "\n".join(side.numbers)).encode(), np.uint8)
            for side in (self.source, self.target)
        )
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, format=FORMAT, source=source, target=target, **self.table._asdict())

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
        each = np.arange(len(target.lengths))
        chosen = each if source_of is None else np.asarray(source_of, np.int64)
        if chosen.shape != each.shape or ((chosen < 0) | (chosen >= len(source.lengths))).any():
            raise ValueError("each target line needs one of the source lines")
        return self.table.scores(source, target, chosen, each)
