"""Combine models into one system, with a reranker that is tuned on dev.

The planner gives the costly work to the helper steps of `candidates.py`. So they run side by side, and
rerankers with the same members share them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.step import AddStep, Count, Job, Outcome, Resources, Step
from marian_wmt.model.folder import SUBFOLDER
from marian_wmt.rerank.groups import COMET, MIRA, POSTERIOR, REGRESSION, choose_groups, choose_method
from marian_wmt.scoring.tokens import tokenizer_key
from marian_wmt.steps.artifacts import ORIGINS, Bitext, Corpus, Model, Name, System, Text
from marian_wmt.steps.artifacts.comet import CometSetting
from marian_wmt.steps.data.align import Align, LexiconFile
from marian_wmt.steps.data.join import ShardCount
from marian_wmt.steps.decoding.candidates import NBest, NBestLists, Rescore, ScoresByModel, read_lists
from marian_wmt.steps.decoding.language_model import ArpaFile, LanguageModel
from marian_wmt.steps.decoding.translate import Translate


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
        return super().layer_options() | {"stored_lists": read_lists(self.lists, self.scores)}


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
            job.progress.track(read_lists(self.lists, self.scores), self.dev.lines),
            Features(output.pair, systems, resources, self._groups(), options, tuner=self._tuner),
            [[line] for line in self.dev.text(output.target)],
            self.dev.text(ORIGINS) if ORIGINS in self.dev.labels else None,
            self.tune_on,
            ablate=True,
            metric=self.metric,
        )
        members = {name: model.path for name, model in self.systems.items()}
        pruned = all(ranking.model_scores for ranking in next(read_lists(self.lists, {})).rankings)
        weights = replace(weights, n_best=self.n_best, pruned=pruned)  # lists of format 1 were not
        RerankerLayer.assemble(job.folder / SUBFOLDER, weights, members)
        summary = verdict(weights.tuning, weights.baseline, weights.margin)
        if self.tune_on not in (None, weights.tuning["on"]):
            summary += f"; tuned on all of dev, since too little of it is known to be {self.tune_on}"
        return Outcome(summary, TuningFacts(weights.baseline, weights.margin, weights.tuning))
