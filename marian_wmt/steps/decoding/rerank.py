"""Combine models into one system, with a reranker that is tuned on dev.

The planner gives the costly work to helper steps: `NBest` makes a member's lists for a set, and `Rescore`
scores them all with one model. So they run side by side, and rerankers with the same members share them.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Count, FileArtifact, Job, Outcome, Resources, Step
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.model.folder import SUBFOLDER, ModelFolder
from marian_wmt.model.search import Search
from marian_wmt.rerank.groups import COMET, MIRA, POSTERIOR, REGRESSION, choose_groups, choose_method
from marian_wmt.scoring.tokens import tokenizer_key
from marian_wmt.steps.artifacts import ORIGINS, Bitext, Corpus, Model, Name, System, Text
from marian_wmt.steps.artifacts.comet import CometSetting
from marian_wmt.steps.data.align import Align, LexiconFile
from marian_wmt.steps.data.join import ShardCount
from marian_wmt.steps.decoding.language_model import ArpaFile, LanguageModel
from marian_wmt.steps.decoding.translate import Translate

if TYPE_CHECKING:
    from marian_wmt.rerank.pool import SegmentLists


@dataclass(frozen=True)
class _ListFacts:
    """What an `n_best` step records."""

    lines: int


@dataclass(frozen=True, kw_only=True)
class NBestLists(FileArtifact):
    """One member's lists, with a line of JSON for each source.

    In format 2, a line is an object with the `source`, its translations as `texts`, and their `scores` from
    the search. In format 1, it is an array of the source and its translations.
    """

    noun = "n-best lists"
    file_name = "lists.gz"

    source: str
    model: str
    """The key of the member."""

    @property
    def lines(self) -> int:
        """The number of sources."""
        return self.facts(_ListFacts).lines


class CandidateScores(FileArtifact):
    """One model's log-probability and number of pieces for each distinct candidate, one to a line."""

    noun = "a model's scores"
    file_name = "scores.gz"


ScoresByModel = dict[str, tuple[CandidateScores, ...]]
"""Each model's shards of scores, under the name of its feature: `models:NAME` or `reverse:NAME`."""


def _read_row(line: str) -> dict[str, Any]:
    row = json.loads(line)
    return row if isinstance(row, dict) else {"source": row[0], "texts": row[1:], "scores": ()}


def _read_lists(lists: Sequence[NBestLists], scores: ScoresByModel) -> Iterator["SegmentLists"]:
    """Yield each source with its ranking in each of `lists`, and the models' scores for its candidates."""
    import numpy as np

    from marian_wmt.rerank.pool import Ranking, SegmentLists

    columns = {
        name: chain.from_iterable(read_lines(s.path) for s in shards) for name, shards in scores.items()
    }
    for rows in zip(*(map(_read_row, read_lines(member.path)) for member in lists), strict=True):
        rankings = [Ranking(row["texts"], model_scores=row["scores"]) for row in rows]
        segment = SegmentLists(rows[0]["source"], rankings)
        count = len(segment.candidates())
        numbers = {name: " ".join(islice(lines, count)).split() for name, lines in columns.items()}
        yield segment._replace(
            model_scores={n: np.array(x, float).reshape(count, 2) for n, x in numbers.items()}
        )


class NBest(Step[NBestLists]):
    """A helper step that lists a member's translations: its ordinary beam, and then its `n` best."""

    model: Model
    data: Corpus
    n: Count = 100

    def output(self) -> NBestLists:
        """Describe the lists."""
        self.data.require(self.model.source)
        return NBestLists(source=self.model.source, model=self.model.key)

    def resources(self) -> Resources:
        """Ask for a whole machine."""
        return Resources(cores=64, gpus=8)

    def run(self, job: Job) -> Outcome:
        """Write the lists."""
        lines = write_lines(job.folder / self.output().file_name, self._rows(job))
        return Outcome(f"{self.n}-best lists for {lines:,} lines", _ListFacts(lines))

    def _rows(self, job: Job) -> Iterator[str]:
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.model.ensemble import ModelEnsemble
        from marian_wmt.model.network import Network
        from marian_wmt.rerank.members import Member

        ensemble = ModelEnsemble([ModelFolder.open(self.model.path)])
        member = Member(Network(ensemble, EngineOptions(job.hardware)), ensemble)
        sources, feed = tee(read_lines(self.data.file(self.model.source)))
        rankings = job.progress.track(member.rankings(feed, self.n, Search()), self.data.lines)
        for source, ranking in zip(sources, rankings, strict=True):
            row = {"source": source, "texts": ranking.texts, "scores": ranking.model_scores}
            yield json.dumps(row, ensure_ascii=False)


class Rescore(Step[CandidateScores]):
    """A helper step that scores the candidates of `lists`. A reverse model scores the source, given each."""

    model: Model
    lists: tuple[NBestLists, ...]
    shard: Count = 1
    shards: ShardCount = 1

    def output(self) -> CandidateScores:
        """Describe the scores."""
        return CandidateScores()

    def resources(self) -> Resources:
        """Ask for one GPU, or else every core."""
        return Resources(cores=64, gpus=1)

    def run(self, job: Job) -> Outcome:
        """Write the scores of this shard's sources."""
        count = write_lines(job.folder / self.output().file_name, self._rows(job))
        return Outcome(f"{count:,} candidates")

    def _rows(self, job: Job) -> Iterator[str]:
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.rerank.pool import pools
        from marian_wmt.rerank.scoring_model import ScoringModel

        name = "models:" if self.model.source == self.lists[0].source else "reverse:"
        system = next((n for n, lists in enumerate(self.lists) if lists.model == self.model.key), None)
        folder, options = ModelFolder.open(self.model.path), EngineOptions(job.hardware)
        model = ScoringModel(name + self.model.name, folder, system, options)
        first, end = (self.lists[0].lines * shard // self.shards for shard in (self.shard - 1, self.shard))
        done = 0
        for pool in pools(islice(_read_lists(self.lists, {}), first, end), models=[model.name]):
            for log_probability, pieces in model.scores(pool).tolist():
                yield f"{log_probability!r} {pieces:.0f}"
            done += len(pool.sources)
            job.progress.count(done, end - first)


class ApplyReranker(Translate):
    """A helper step that translates with a reranked model, and hands it the lists and scores of others."""

    lists: tuple[NBestLists, ...]
    scores: ScoresByModel

    def expand(self, add: AddStep) -> Step[Text]:
        """Add nothing: the lists and the scores are planned already."""
        return self

    def resources(self) -> Resources:
        """Ask for every core: sentences that a layer has split or changed are not in the stored lists."""
        return Resources(cores=64, gpus=int(isinstance(self.model, RerankedSystem) and self.model.has_comet))

    def layer_options(self) -> dict[str, Any]:
        """Hand the stored lists, with their scores, to the reranker's layer."""
        return super().layer_options() | {"stored_lists": _read_lists(self.lists, self.scores)}


@dataclass(frozen=True, kw_only=True)
class RerankedSystem(System):
    """A model folder with a reranker, and what planning needs to share out its work."""

    members: Mapping[str, Model]
    scorers: Mapping[str, Model]
    """The models that score, under the names of their features."""
    n_best: int
    shards: int
    has_comet: bool = False

    def translation(self, data: Corpus, add: AddStep) -> Step[Text]:
        """Plan the lists and the scores, and return the step that chooses from them."""
        lists, scores = self.plan_candidates(data, add)
        return ApplyReranker(model=self, data=data, lists=lists, scores=scores)

    def plan_candidates(self, data: Corpus, add: AddStep) -> tuple[tuple[NBestLists, ...], ScoresByModel]:
        """Plan each member's lists for `data`, and each scorer's scores for all of them."""
        lists = tuple(
            add(f"lists.{name}", NBest(model=model, data=data, n=self.n_best))
            for name, model in self.members.items()
        )
        scores = {
            name: tuple(
                add(
                    f"scores.{name.partition(':')[2]}" + (f".{shard}" if self.shards > 1 else ""),
                    Rescore(model=model, lists=lists, shard=shard, shards=self.shards),
                )
                for shard in range(1, self.shards + 1)
            )
            for name, model in self.scorers.items()
        }
        return lists, scores


class Rerank(Step[System]):
    """Tunes a reranker over `systems`, which offer candidates and score them, and makes one model of them.

    `scorers` only score, and may have the other direction. The `tuner` is MIRA, as in NICT's paper, unless
    the metric or the features call for regression.
    """

    systems: dict[Name, Model] = Field(min_length=1)
    scorers: dict[Name, Model] = {}  # noqa: RUF012
    parallel: Bitext | None = None
    mono: Corpus | None = None
    dev: Bitext = Field(default="dev", validate_default=True)
    n_best: Count = 100
    metric: Literal["bleu", "chrf"] = "bleu"
    tuner: Literal["regression", "mira"] | None = None
    features: tuple[str, ...] | None = None
    comet_model: CometSetting = None
    tune_on: Literal["original", "all", "translationese"] | None = None
    shards: ShardCount = 1
    # Filled in by `expand`, though a recipe may name the last two:
    lists: tuple[NBestLists, ...] = ()
    scores: ScoresByModel = {}  # noqa: RUF012
    lm: ArpaFile | None = None
    lexicon: LexiconFile | None = None

    @property
    def _first(self) -> Model:
        return next(iter(self.systems.values()))

    @property
    def _tuner(self) -> str:
        needs_regression = self.metric != "bleu" or POSTERIOR in map(str.lower, self.features or ())
        return choose_method(self.metric, self.tuner or (REGRESSION if needs_regression else MIRA))[1]

    def resources(self) -> Resources:
        """Ask for every core or a GPU if COMET has to score."""
        return Resources(cores=64, gpus=1) if self.comet_model else super().resources()

    def fetch(self) -> None:
        """Download a published COMET model."""
        if self.comet_model:
            self.comet_model.fetch()

    def check(self) -> None:
        """Refuse a COMET model that needs a reference, before any model trains."""
        if self.comet_model and Path(self.comet_model.name).is_absolute():
            from marian_wmt.scoring.comet_model import CometModel

            CometModel.open(self.comet_model.name).require_reference_free()

    def output(self) -> RerankedSystem:
        """Describe the reranked model, and check the directions of its models and corpora."""
        first = self._first
        pair = first.pair
        self.dev.require_dev()
        if both := sorted(self.systems.keys() & self.scorers.keys()):
            raise UserError(
                f"'{both[0]}' is among both systems and scorers. Every system scores: name it once."
            )
        for name, model in (self.systems | self.scorers).items():
            if model.pair not in ([pair] if name in self.systems else [pair, pair[::-1]]):
                raise UserError(
                    f"'{model.name}' translates {model.source}-{model.target}, unlike '{first.name}'. "
                    "Check the direction. A model for the other one goes under `scorers`."
                )
        for corpus, languages in ((self.dev, pair), (self.parallel, pair), (self.mono, pair[1:])):
            if corpus:
                corpus.require(*languages)
        if self.lm and self.lm.language != first.target:
            raise UserError(f"'{self.lm.name}' models {self.lm.language}. Give `lm` one of {first.target}.")
        groups = self._groups()
        return RerankedSystem(
            source=first.source,
            target=first.target,
            members=self.systems,
            scorers={
                name: model for name, model in self._models().items() if name.partition(":")[0] in groups
            },
            n_best=self.n_best,
            shards=self.shards,
            has_comet=COMET in groups,
        )

    def _models(self) -> dict[str, Model]:
        """Return every model that could score, under the name of its feature."""
        return {
            f"{'models' if model.source == self._first.source else 'reverse'}:{name}": model
            for name, model in (self.systems | self.scorers).items()
        }

    def _groups(self) -> tuple[str, ...]:
        available = {"rank", *(name.partition(":")[0] for name in self._models())}
        given: dict[str, object] = {"lm": self.mono or self.lm, "lex": self.parallel or self.lexicon}
        given |= {COMET: self.comet_model, POSTERIOR: self._tuner == REGRESSION}
        return choose_groups(self.features, available | {group for group in given if given[group]})

    def settings(self) -> dict[str, Any]:
        """Add the tokenisers, since the features count words with them."""
        return super().settings() | tokenizer_key(*self._first.pair)

    def neutral_settings(self) -> tuple[str, ...]:
        """The scores are the same in any number of shards."""
        return ("shards",)

    def expand(self, add: AddStep) -> "Rerank":
        """Plan the lists and the scores for dev, the language model and the lexicon."""
        output, groups = self.output(), self._groups()
        lists, scores = output.plan_candidates(self.dev, add)
        lm, lexicon = self.lm, self.lexicon
        if self.mono and "lm" in groups:
            lm = add("lm", LanguageModel(data=self.mono, language=output.target))
        if self.parallel and "lex" in groups:
            lexicon = add("lexicon", Align(data=self.parallel))
        return self.model_copy(update={"lists": lists, "scores": scores, "lm": lm, "lexicon": lexicon})

    def run(self, job: Job) -> Outcome:
        """Tune the weights, and assemble the model's folder."""
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.rerank.features import Features
        from marian_wmt.rerank.layer import RerankerLayer
        from marian_wmt.rerank.report import TuningFacts, verdict
        from marian_wmt.rerank.tuning import tune
        from marian_wmt.rerank.weights import FeatureResource, MemberSystem

        output = self.output()
        given = {"lm": self.lm, "lex": self.lexicon, **output.scorers}
        resources = {name: FeatureResource.of(name, made.path) for name, made in given.items() if made}
        if self.comet_model:
            resources[COMET] = FeatureResource.of(COMET, Path(self.comet_model.name))
        systems, options = [MemberSystem(name, ()) for name in self.systems], EngineOptions(job.hardware)
        weights = tune(
            job.progress.track(_read_lists(self.lists, self.scores), self.dev.lines),
            Features(output.pair, systems, resources, self._groups(), options, tuner=self._tuner),
            [[line] for line in self.dev.text(output.target)],
            self.dev.text(ORIGINS) if ORIGINS in self.dev.labels else None,
            self.tune_on,
            ablate=True,
            metric=self.metric,
        )
        members = {name: model.path for name, model in self.systems.items()}
        pruned = all(ranking.model_scores for ranking in next(_read_lists(self.lists, {})).rankings)
        weights = replace(weights, n_best=self.n_best, pruned=pruned)  # lists of format 1 were not
        RerankerLayer.assemble(job.folder / SUBFOLDER, weights, members)
        summary = verdict(weights.tuning, weights.baseline, weights.margin)
        if self.tune_on not in (None, weights.tuning["on"]):
            summary += f"; tuned on all of dev, since too little of it is known to be {self.tune_on}"
        return Outcome(summary, TuningFacts(weights.baseline, weights.margin, weights.tuning))
