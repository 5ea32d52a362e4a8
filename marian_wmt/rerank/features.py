"""The features by which the reranker compares the candidates of a segment.

A feature is called `GROUP:DETAIL`. Only differences within a segment matter, and no segment affects another.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from marian_wmt.core.arrays import Floats, TokenArray
from marian_wmt.core.errors import UserError
from marian_wmt.rerank.groups import COMET, POSTERIOR, REGRESSION, choose_groups
from marian_wmt.rerank.objective import objective_for
from marian_wmt.rerank.pool import Pool
from marian_wmt.rerank.posteriors import Ballot, PosteriorModel
from marian_wmt.rerank.scoring_model import scoring_models
from marian_wmt.rerank.weights import FeatureResource, MemberSystem, NgramPosteriors, feature_tokenizers
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.chrf import Chrf
from marian_wmt.scoring.nbest import (
    character_array,
    expected_bleu_statistics,
    expected_chrf_statistics,
    tokenize_lines,
)
from marian_wmt.scoring.tokens import Tokenizer, default_tokenizer

if TYPE_CHECKING:
    from marian_wmt.alignment.lexicon import Lexicon
    from marian_wmt.model.engines import EngineOptions
    from marian_wmt.rerank.language_model import NgramModel
    from marian_wmt.scoring.comet_model import CometModel

FeatureColumns = Iterator[tuple[str, Floats]]


class Features:
    """Computes groups of features, by default all that the systems and the resources allow.

    Each group is the method of its name, after an underscore. A resource is loaded when it is first needed.
    Only the `tuner` of regression can learn `posteriors`.
    """

    def __init__(
        self,
        pair: tuple[str, str],
        systems: Sequence[MemberSystem],
        resources: Mapping[str, FeatureResource],
        groups: Iterable[str] | None = None,
        engine_options: "EngineOptions | None" = None,
        tokenizers: tuple[str, str] | None = None,
        *,
        tuner: str = REGRESSION,
        posteriors: NgramPosteriors | None = None,
    ) -> None:
        self.pair, self.systems, self._engine_options = pair, tuple(systems), engine_options
        self.tuner, self._posteriors = tuner, posteriors
        available = {name.partition(":")[0] for name in resources}
        if tuner == REGRESSION:
            available.add(POSTERIOR)
        if any(system.scores for system in systems):
            available.add("scores")
        if any(system.scores is not None for system in systems):
            available.add("rank")
        self.groups = choose_groups(groups, available)
        self.resources = {name: r for name, r in resources.items() if name.partition(":")[0] in self.groups}
        self.models = scoring_models(self.resources, pair, systems, engine_options)
        if COMET in self.groups:  # a wrong kind of model is refused before any work
            self._comet_model = self._open_comet()
        self.tokenizers = tokenizers or feature_tokenizers(pair, default_tokenizer)
        self.bleu = Bleu(pair[1], self.tokenizers[1])

    def words(self, texts: Sequence[str]) -> TokenArray:
        """Tokenise candidates as the features count their words."""
        return tokenize_lines(self.bleu.words, texts)

    def __call__(
        self, pool: Pool, words: TokenArray | None = None, without: Collection[str] = ()
    ) -> dict[str, Floats]:
        """Return a column for each feature, with a number for each candidate. `words` are their tokens.

        `without` names groups to leave out.
        """
        if words is None:
            words = self.words(pool.texts)
        columns = {
            f"{group}:{detail}": column
            for group in self.groups
            if group not in without
            for detail, column in getattr(self, f"_{group}")(pool, words)
        }
        for name, column in columns.items():
            if not np.isfinite(column).all():
                raise UserError(f"The feature {name} is not a number for some candidates. Leave it out.")
        return columns

    def _scores(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give the systems' own scores. An unlisted text or an infinite score gets the list's lowest."""
        for index, system in enumerate(self.systems):
            if system.scores:
                given = np.concatenate([np.asarray(rankings[index].scores) for rankings in pool.rows])
                scores = pool.spread(index, given)
                if (missing := np.isnan(scores)).any():
                    lowest = np.nan_to_num(np.fmin.reduceat(scores, pool.starts[:-1]))
                    scores = np.where(missing, lowest[pool.segments], scores)
                yield from zip((f"{system.name}:{name}" for name in system.scores), scores.T, strict=True)

    def _system(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Mark the candidates that each system offers."""
        for index, system in enumerate(self.systems):
            yield system.name, np.bincount(pool.candidate, pool.system == index).clip(max=1)

    def _rank(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give minus the log of the rank. What a system does not list comes right after its list."""
        for index, system in enumerate(self.systems):
            if system.scores is not None:
                ranks = pool.spread(index, pool.rank[pool.system == index].astype(float))
                yield system.name, -np.log1p(np.fmin(ranks, pool.sizes[pool.segments, index]))

    def _length(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give the difference in words from the source's length, with and without its sign."""
        sources = tokenize_lines(self._source_tokenizer, pool.sources)
        difference = (words.lengths - sources.lengths[pool.segments]).astype(float)
        yield "difference", difference
        yield "absolute", np.abs(difference)

    def _consensus(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give the expected BLEU and chrF against each system's list, as in minimum Bayes risk decoding.

        Both are multiplied by the segment's length, since long segments matter more to a corpus's score.
        """
        votes = pool.votes()
        size = words.lengths[pool.choices].mean(axis=1)[pool.segments] / 100
        letters = character_array(pool.texts)
        for metric, tables in (
            (self.bleu, expected_bleu_statistics(words, pool.segments, votes)),
            (Chrf(), expected_chrf_statistics(letters, pool.segments, votes)),
        ):
            for system, table in zip(self.systems, tables, strict=True):
                yield f"{system.name}:{metric.key}", size * metric.sentence_score(table)

    def _posterior(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give the gain in the tuned metric that the n-gram posteriors expect."""
        model = self._posterior_model
        tokens = words if model.objective.metric is self.bleu else model.objective.tokenize(pool.texts)
        yield "gain", model.gains(Ballot(tokens, pool.segments, pool.votes()))

    def _models(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give each model's log-probability of the candidate, whole and per piece."""
        return self._model_columns(pool, "models:")

    def _reverse(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give each reverse model's log-probability of the source."""
        return self._model_columns(pool, "reverse:")

    def _lm(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give the language model's score."""
        yield "log10", self._language_model.score(pool.texts)

    def _lex(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give the four LEX scores of the word translation tables."""
        from marian_wmt.alignment.table import SCORES

        scores = self._lexicon.scores(pool.sources, pool.texts, pool.segments).astype(float)
        yield from zip(SCORES, scores.T, strict=True)

    def _comet(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give a reference-free COMET model's score. A candidate without a rival is not scored."""
        contested = np.flatnonzero(np.diff(pool.starts)[pool.segments] > 1).tolist()
        scores, sources = np.zeros(len(pool.texts)), pool.each_source
        if contested:
            scores[contested] = self._comet_model.score(
                [sources[candidate] for candidate in contested],
                [pool.texts[candidate] for candidate in contested],
                hardware=self._engine_options.hardware if self._engine_options else None,
            )
        yield "score", scores

    def _numbers(self, pool: Pool, words: TokenArray) -> FeatureColumns:
        """Give minus the count of numbers that the candidate loses, invents or changes."""
        from marian_wmt.numbers.agreement import agreement

        yield "agreement", np.concatenate([agreement(*offered, self.pair) for offered in pool.lists()])

    def _model_columns(self, pool: Pool, prefix: str) -> FeatureColumns:
        """Yield the columns of each model in a group. The models score one after another."""
        for name, model in self.models.items():
            if name.startswith(prefix):
                for feature, column in model.columns(model.scores(pool)).items():
                    yield feature.removeprefix(prefix), column

    @cached_property
    def _source_tokenizer(self) -> Tokenizer:
        return Tokenizer(self.pair[0], self.tokenizers[0])

    @cached_property
    def _posterior_model(self) -> PosteriorModel:
        assert self._posteriors, "tuning leaves this group out until it has learnt the posteriors"
        return PosteriorModel(self._posteriors, objective_for(self._posteriors.metric, self.bleu))

    def _open_comet(self) -> "CometModel":
        from marian_wmt.scoring.comet_model import CometModel

        model = CometModel.open(self.resources[COMET].path)
        model.require_reference_free()
        return model

    @cached_property
    def _language_model(self) -> "NgramModel":
        from marian_wmt.rerank.language_model import NgramModel

        return NgramModel(Path(self.resources["lm"].path), Tokenizer(self.pair[1], self.tokenizers[1]))

    @cached_property
    def _lexicon(self) -> "Lexicon":
        from marian_wmt.alignment.lexicon import Lexicon

        return Lexicon.load(Path(self.resources["lex"].path)).towards(*self.pair)
