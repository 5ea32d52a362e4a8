"""Apply a reranker's weights, and combine systems' given outputs as `rerank tune` and `rerank apply` do."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from marian_wmt.core.arrays import Ints
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.inputs import GivenText, given_lines
from marian_wmt.corpus.labels import read_origins
from marian_wmt.corpus.languages import parse_pair
from marian_wmt.corpus.test_sets import Translations, open_translations
from marian_wmt.corpus.text import aligned
from marian_wmt.rerank.features import Features
from marian_wmt.rerank.groups import COMET, REGRESSION, choose_method
from marian_wmt.rerank.pool import Pool, SegmentLists, best_of, pools
from marian_wmt.rerank.pruning import add_model_scores
from marian_wmt.rerank.scoring_model import MODEL_GROUPS
from marian_wmt.rerank.systems import (
    Outputs,
    check_systems,
    named_outputs,
    names_of,
    open_outputs,
    segments_of,
)
from marian_wmt.rerank.weights import FeatureResource, RerankerWeights

if TYPE_CHECKING:
    from marian_wmt.model.engines import EngineOptions

_PathName = str | os.PathLike[str]


class Reranker:
    """Picks the candidate with the highest tuned score. Commands, models and steps all rerank with this."""

    def __init__(self, weights: RerankerWeights, engine_options: "EngineOptions | None" = None) -> None:
        self._weights, self._features = weights, None
        self._baseline = [system.name for system in weights.systems].index(weights.baseline)
        if weights.margin is not None:  # or else the baseline's choice always stands, and nothing is needed
            weights.check_resources()
            self._features = Features(
                weights.pair,
                weights.systems,
                weights.aids,
                weights.groups,
                engine_options,
                weights.tokenizers,
                posteriors=weights.posteriors,
            )

    def choose(self, segments: Iterable[SegmentLists]) -> Iterator[str]:
        """Yield one translation for each segment, in flat memory."""
        features = self._features
        for pool in pools(segments, features.models if features else ()):
            chosen = self._choose(pool, features) if features else pool.choices[:, self._baseline]
            yield from (pool.texts[candidate] for candidate in chosen.tolist())

    def _choose(self, pool: Pool, features: Features) -> Ints:
        """Add up the cheap features of all candidates, and then let the models score the contenders."""
        weights, models = self._weights.weights, list(features.models.values())
        columns = features(pool, without=MODEL_GROUPS)
        names = {*columns, *(feature for model in models for feature in model.features)}
        if odd := sorted(names ^ weights.keys()):
            raise UserError(f"The weights and the features differ in {', '.join(odd)}. Tune again.")
        scores = sum((weights[name] * column for name, column in columns.items()), np.zeros(len(pool.texts)))
        usual = pool.choices[:, self._baseline]
        scores[usual] += self._weights.margin or 0
        scores = add_model_scores(pool, scores, models, weights, columns.get("lex:mean_backward"))
        best = best_of(scores, pool.starts)
        return np.where(scores[best] > scores[usual], best, usual)


def tune_reranker(
    outputs: Outputs,
    source: GivenText,
    references: Sequence[GivenText],
    pair: str | tuple[str, str],
    *,
    metric: str = "bleu",
    tuner: str = REGRESSION,
    features: Iterable[str] | None = None,
    models: Sequence[_PathName] = (),
    reverse_models: Sequence[_PathName] = (),
    lm: _PathName | None = None,
    lexicon: _PathName | None = None,
    comet_model: _PathName | None = None,
    origins: GivenText | None = None,
    tune_on: str | None = None,
    ablate: bool = False,
    seed: int = 1,
) -> RerankerWeights:
    """Learn weights from the systems' outputs for a dev set. The keywords are the options of `rerank tune`.

    Each text is a path or a list of lines. `outputs` has one for each system, in a list or by name.
    """
    from marian_wmt.rerank.tuning import tune

    metric, tuner = choose_method(metric, tuner)
    languages = parse_pair(pair) if isinstance(pair, str) else pair
    if isinstance(references, str | os.PathLike):
        raise UserError("Give the references as a list, with a path or a list of lines for each translator.")
    texts = open_translations(source, named_outputs(outputs), references, pair=languages)
    if not texts.references:
        raise UserError(
            "There is no reference to tune on. Name one with --ref, or give the references as a list."
        )
    origins = texts.origins if origins is None else origins
    sides = [given_lines(texts.source, "the source")]
    sides += [given_lines(text, "a reference") for text in texts.references]
    sides += [] if origins is None else [_origins(origins, languages)]
    rows = list(aligned([lines for _, lines in sides], [name for name, _ in sides]))
    systems, opened = open_outputs(texts.outputs)
    paths = {"lm": lm, "lex": lexicon, COMET: comet_model}
    paths |= _by_name("models", models) | _by_name("reverse", reverse_models)
    resources = {name: FeatureResource.of(name, Path(path)) for name, path in paths.items() if path}
    return tune(
        segments_of((row[0] for row in rows), sides[0][0], opened),
        Features(languages, systems, resources, features, tuner=tuner),
        [row[1 : len(texts.references) + 1] for row in rows],
        None if origins is None else [row[-1] for row in rows],
        tune_on,
        ablate,
        seed,
        metric,
    )


def apply_reranker(
    outputs: Outputs, source: GivenText, weights: RerankerWeights | _PathName
) -> Iterator[str]:
    """Yield the best of the systems' translations for each line of `source`, in flat memory."""
    tuned = weights if isinstance(weights, RerankerWeights) else RerankerWeights.load(weights)
    return choose_among(
        open_translations(source, named_outputs(outputs), pair=tuned.pair, complete=True), tuned
    )


def choose_among(texts: Translations, tuned: RerankerWeights) -> Iterator[str]:
    """Do as `apply_reranker` does, for texts that are already open."""
    systems, opened = open_outputs(texts.outputs)
    if tuned.n_best:  # a recipe's weights use no scores from the lists
        systems = [replace(system, scores=system.scores and ()) for system in systems]
    labels = [texts.files.get(name, output.label) for name, output in zip(texts.outputs, opened, strict=True)]
    check_systems(systems, labels, tuned.systems)
    name, lines = given_lines(texts.source, "the source")
    return Reranker(tuned).choose(segments_of(lines, name, opened))


def _by_name(group: str, models: Sequence[_PathName]) -> dict[str, _PathName]:
    names = names_of([Path(model) for model in models]) if len(models) > 1 else ["model"]
    return {f"{group}:{name}": model for name, model in zip(names, models, strict=False)}


def _origins(origins: GivenText, pair: tuple[str, str]) -> tuple[str, Iterator[str]]:
    if isinstance(origins, str | os.PathLike):
        return str(origins), read_origins(Path(origins), pair)
    return given_lines(origins, "the origins")
