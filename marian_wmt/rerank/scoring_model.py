"""The translation models whose log-probabilities are features of a reranker."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from marian_wmt.core.arrays import Bools, Floats
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import same_language
from marian_wmt.model.folder import ModelFolder
from marian_wmt.rerank.pool import Pool
from marian_wmt.rerank.weights import FeatureResource, MemberSystem, is_model_feature

if TYPE_CHECKING:
    from marian_wmt.model.engines import EngineOptions
    from marian_wmt.model.scorer import ModelScorer

MODEL_GROUPS = ("models", "reverse")
"""The groups of features that come from translation models."""


class ScoringModel:
    """Scores candidates given their source or, if its `name` is `reverse:...`, the source given each.

    `system` is the model's number among the systems, if it is a member. The scores of its own search are then
    used. Scores have a row for each candidate: its log-probability, and its pieces with the end mark.
    """

    def __init__(
        self, name: str, model: ModelFolder, system: int | None, options: "EngineOptions | None"
    ) -> None:
        self.name, self.reverse = name, name.startswith("reverse:")
        self.features = [name] if self.reverse else [name, f"{name}:per-piece"]
        self._model, self._system, self._options = model, system, options

    def search_scores(self, pool: Pool) -> Floats:
        """Give the scores that cost nothing, since the model's search has found them. The rest are NaN."""
        if self._system is None:
            return np.full((len(pool.texts), 2), np.nan)
        return pool.search_scores(self._system)

    def scores(self, pool: Pool) -> Floats:
        """Give the scores of all candidates."""
        scores = self.search_scores(pool)
        self.fill(pool, scores, np.ones(len(scores), bool))
        return scores

    def fill(self, pool: Pool, scores: Floats, wanted: Bools) -> None:
        """Fill in the `wanted` rows of `scores` that are NaN. The model is loaded only if it must be."""
        unknown = wanted & np.isnan(scores[:, 0])
        scores[unknown] = pool.stored_scores(self.name)[unknown]
        if (missing := np.flatnonzero(wanted & np.isnan(scores[:, 0]))).size:
            sources = [pool.sources[segment] for segment in pool.segments[missing].tolist()]
            texts = [pool.texts[candidate] for candidate in missing.tolist()]
            scores[missing] = self._scorer.score(*((texts, sources) if self.reverse else (sources, texts)))
        if not np.isfinite(scores[wanted]).all():
            raise UserError(f"The feature {self.name} is not a number for some candidates. Leave it out.")

    def columns(self, scores: Floats) -> dict[str, Floats]:
        """Turn scores into the model's features."""
        return dict(zip(self.features, (scores[:, 0], scores[:, 0] / scores[:, 1]), strict=False))

    @cached_property
    def _scorer(self) -> "ModelScorer":
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.model.scorer import ModelScorer

        return ModelScorer(self._model, self._options or EngineOptions(), quantize=True)


def scoring_models(
    resources: Mapping[str, FeatureResource],
    pair: tuple[str, str],
    systems: Sequence[MemberSystem],
    options: "EngineOptions | None",
) -> dict[str, ScoringModel]:
    """Open the models among a reranker's resources, and check their directions."""
    members = {f"models:{system.name}": number for number, system in enumerate(systems)}
    models = {}
    for name in filter(is_model_feature, resources):
        model = ModelFolder.open(resources[name].path)
        wanted = pair[::-1] if name.startswith("reverse:") else pair
        if model.languages and not all(map(same_language, model.languages, wanted)):
            raise UserError(
                f"{model.path} translates {'-'.join(model.languages)}, not {'-'.join(wanted)}. Give models "
                f"for {'-'.join(pair)} with --model, and the others with --reverse-model."
            )
        models[name] = ScoringModel(name, model, members.get(name), options)
    return models
