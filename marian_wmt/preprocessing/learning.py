"""Learn the chains of languages that share one vocabulary."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.text import write_lines
from marian_wmt.preprocessing import bpe_training
from marian_wmt.preprocessing.bpe import HEADER
from marian_wmt.preprocessing.side import SUFFIX, Side
from marian_wmt.preprocessing.subword_training import learn_subwords
from marian_wmt.preprocessing.subwords import Subwords, tidy

_QUOTES = {"„“": "bg cs de et is lt sk sl", "„”": "hr hu pl ro", "«»": "el ru uk", "””": "fi sv"}
"""Other languages keep straight marks."""


@dataclass(frozen=True, kw_only=True)
class Learner:
    """How to learn one vocabulary. Without a `size`, it takes `scale` times what suits, up to `most`."""

    bpe: bool
    size: int | None = None
    most: int = 32_000
    scale: float = 1
    moses: Collection[str] = ()
    tags: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    byte_fallback: bool = True
    threads: int = 1

    def learn(self, texts: Mapping[str, Sequence[str]], vocabulary: Path) -> int:
        """Write `vocabulary`, and beside it the chain of each language. Return the number of pieces."""
        subwords = vocabulary.with_suffix(".bpe" if self.bpe else ".spm")
        plain = Side(subwords=subwords, vocabulary=vocabulary, tags=self.tags, symbols=self.symbols)
        prepared = []
        for language, lines in texts.items():
            side, text = _with_moses(plain, language, lines) if language in self.moses else (plain, lines)
            side.write(vocabulary.with_name(language + SUFFIX))
            prepared.append(text)
        learn = self._bpe if self.bpe else self.sentencepiece
        return write_lines(vocabulary, learn(chain.from_iterable(prepared), subwords))

    def sentencepiece(self, lines: Iterable[str], path: Path) -> list[str]:
        """Write a SentencePiece model, and return its pieces."""
        path.write_bytes(
            learn_subwords(
                lines,
                self.size,
                self.most,
                self.tags,
                self.byte_fallback,
                self.threads,
                self.symbols,
                self.scale,
            )
        )
        return Subwords(path).pieces()

    def _bpe(self, lines: Iterable[str], path: Path) -> list[str]:
        words = Counter(chain.from_iterable(tidy(line).split() for line in lines))
        merges = bpe_training.learn_merges(words, self.size, self.most, self.tags, self.scale)
        write_lines(path, [HEADER, *map(" ".join, merges)])
        return bpe_training.vocabulary(words, merges, self.tags + self.symbols, self.byte_fallback)


def _with_moses(side: Side, language: str, lines: Sequence[str]) -> tuple[Side, Iterable[str]]:
    """Learn a truecaser, and return the side that has it with the lines as that side tokenises them."""
    from marian_wmt.preprocessing.moses import Moses
    from marian_wmt.preprocessing.truecasing import learn_truecaser

    code, truecaser = language_of(language), side.vocabulary.with_name(f"{language}.truecase")
    moses = Moses(code, symbols=side.symbols)
    units = Counter(chain.from_iterable(map(moses.units, lines)))
    write_lines(truecaser, learn_truecaser((moses.in_context(unit), count) for unit, count in units.items()))
    quotes = next((marks for marks, codes in _QUOTES.items() if code in codes.split()), side.quotes)
    tokenised = map(Moses(code, truecaser, side.symbols).tokenize, lines)
    return replace(side, moses=code, truecaser=truecaser, quotes=quotes), tokenised
