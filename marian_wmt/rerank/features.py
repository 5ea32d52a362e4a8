"""What the reranker knows about each candidate.

A feature is called `GROUP:DETAIL`. Only differences within a segment matter, and no segment affects another.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from marian_wmt.core.errors import UserError
from marian_wmt.rerank.groups import choose_groups
from marian_wmt.rerank.pool import Pool
from marian_wmt.rerank.systems import System
from marian_wmt.rerank.weights import Aid
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.chrf import Chrf
from marian_wmt.scoring.lists import expected_bleu_statistics, expected_chrf_statistics
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.overlap import Texts
from marian_wmt.scoring.tokens import characters
from marian_wmt.scoring.word_arrays import word_arrays

if TYPE_CHECKING:
    from marian_wmt.alignment.lexicon import Lexicon
    from marian_wmt.rerank.language_model import LanguageModel

Score = Callable[[Sequence[str], Sequence[str]], Floats]
"""From sources and their translations to a row for each: its log-probability and its number of pieces."""

Columns = Iterator[tuple[str, Floats]]


@dataclass(frozen=True)
class Aids:
    """What some groups need besides the candidates. The `reverse` models translate target to source."""

    models: Mapping[str, Score] = field(default_factory=dict)
    reverse: Mapping[str, Score] = field(default_factory=dict)
    lm: Path | None = None
    lex: Path | None = None

    @classmethod
    def of(cls, files: Mapping[str, Aid], scores: Mapping[str, Score]) -> "Aids":
        """Sort out what is keyed as `Weights.aids` is."""
        models, reverse = (
            {name.removeprefix(group): score for name, score in scores.items() if name.startswith(group)}
            for group in ("models:", "reverse:")
        )
        lm, lex = (files[name].path if name in files else None for name in ("lm", "lex"))
        return cls(models, reverse, lm, lex)


class Features:
    """Computes the chosen groups, by default all that the systems and `aids` allow."""

    def __init__(
        self,
        pair: tuple[str, str],
        systems: Sequence[System],
        aids: Aids,
        groups: Iterable[str] | None = None,
    ) -> None:
        self.pair, self.systems, self._aids = pair, tuple(systems), aids
        means = {group for group, aid in vars(aids).items() if aid}
        means |= {"scores"} if any(system.scores for system in systems) else set()
        means |= {"rank"} if any(system.scores is not None for system in systems) else set()
        self.groups = choose_groups(groups, means)
        self.bleu = Bleu(pair[1])

    def __call__(self, pool: Pool, words: Texts | None = None) -> dict[str, Floats]:
        """A column for each feature. `words` are the candidates' tokens, if they are at hand."""
        words = words or word_arrays(self.bleu.words, pool.texts)
        columns = {
            f"{group}:{detail}": column
            for group in self.groups
            for detail, column in getattr(self, f"_{group}")(pool, words)
        }
        for name, column in columns.items():
            if not np.isfinite(column).all():
                raise UserError(f"The feature {name} is not a number for some candidates. Leave it out.")
        return columns

    def _scores(self, pool: Pool, words: Texts) -> Columns:
        """What a system does not list gets that list's lowest score, as does a score that is not finite."""
        for index, system in enumerate(self.systems):
            if system.scores:
                given = np.concatenate([np.asarray(rankings[index].scores) for rankings in pool.rows])
                scores = pool.spread(index, given)
                if (missing := np.isnan(scores)).any():
                    lowest = np.nan_to_num(np.fmin.reduceat(scores, pool.starts[:-1]))
                    scores = np.where(missing, lowest[pool.segments], scores)
                yield from zip((f"{system.name}:{name}" for name in system.scores), scores.T, strict=True)

    def _system(self, pool: Pool, words: Texts) -> Columns:
        for index, system in enumerate(self.systems):
            yield system.name, np.bincount(pool.candidate, pool.system == index).clip(max=1)

    def _rank(self, pool: Pool, words: Texts) -> Columns:
        """Minus the log of the rank. What a system does not list comes right after its list."""
        for index, system in enumerate(self.systems):
            if system.scores is not None:
                ranks = pool.spread(index, pool.rank[pool.system == index].astype(float))
                yield system.name, -np.log1p(np.fmin(ranks, pool.sizes[pool.segments, index]))

    def _length(self, pool: Pool, words: Texts) -> Columns:
        sources = word_arrays(self._source_bleu.words, pool.sources)
        difference = (words.sizes - sources.sizes[pool.segments]).astype(float)
        yield "difference", difference
        yield "absolute", np.abs(difference)

    def _consensus(self, pool: Pool, words: Texts) -> Columns:
        """Expected BLEU and chrF against each system's list, in which an entry counts 1 / its rank.

        They are multiplied by the segment's length, since long segments matter more to corpus BLEU.
        """
        votes = np.zeros((len(pool.texts), len(self.systems)))
        np.add.at(votes, (pool.candidate, pool.system), 1 / (1 + pool.rank))
        votes /= np.add.reduceat(votes, pool.starts[:-1])[pool.segments]
        size = words.sizes[pool.choices].mean(axis=1)[pool.segments] / 100
        letters = Texts.of(list(map(characters, pool.texts)))
        for metric, tables in (
            (self.bleu, expected_bleu_statistics(words, pool.segments, votes)),
            (Chrf(), expected_chrf_statistics(letters, pool.segments, votes)),
        ):
            for system, table in zip(self.systems, tables, strict=True):
                yield f"{system.name}:{metric.key}", size * metric.sentence_score(table)

    def _models(self, pool: Pool, words: Texts) -> Columns:
        for name, score in self._aids.models.items():
            logs, pieces = score(pool.each_source, pool.texts).T
            yield name, logs
            yield f"{name}:per-piece", logs / pieces

    def _reverse(self, pool: Pool, words: Texts) -> Columns:
        for name, score in self._aids.reverse.items():
            yield name, score(pool.texts, pool.each_source)[:, 0]

    def _lm(self, pool: Pool, words: Texts) -> Columns:
        yield "log10", self._language_model.score(pool.texts)

    def _lex(self, pool: Pool, words: Texts) -> Columns:
        from marian_wmt.alignment.table import SCORES

        scores = self._lexicon.scores(pool.sources, pool.texts, pool.segments).astype(float)
        yield from zip(SCORES, scores.T, strict=True)

    def _numbers(self, pool: Pool, words: Texts) -> Columns:
        from marian_wmt.numbers.agreement import agreement

        yield "agreement", np.concatenate([agreement(*offered, self.pair) for offered in pool.lists()])

    @cached_property
    def _source_bleu(self) -> Bleu:
        return Bleu(self.pair[0], "13a" if self.pair[0].startswith("ko") else None)  # its own is an extra

    @cached_property
    def _language_model(self) -> "LanguageModel":
        from marian_wmt.rerank.language_model import LanguageModel

        assert self._aids.lm
        return LanguageModel(self._aids.lm, self.pair[1])

    @cached_property
    def _lexicon(self) -> "Lexicon":
        from marian_wmt.alignment.lexicon import Lexicon

        assert self._aids.lex
        return Lexicon.load(self._aids.lex).towards(*self.pair)
