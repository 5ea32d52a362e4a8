"""Score given translations with a model, in the engine that suits it."""

from collections.abc import Sequence

from marian_wmt.engine.decoding import MAX_SCORED_PIECES, PieceIds
from marian_wmt.model.codec import Codec
from marian_wmt.model.engines import EngineOptions, load_scorer
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder


class ModelScorer:
    """Scores given translations with a model, through its own preprocessing and tags.

    It works in full precision or, with `quantize`, with the int8 weights and the shortlist of its search.
    """

    def __init__(self, model: ModelFolder, options: EngineOptions, quantize: bool = False) -> None:
        self._ensemble = ModelEnsemble([model])
        self._scorers = [load_scorer(self._ensemble, path, options, quantize) for path in model.checkpoints]

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[tuple[float, int]]:
        """Return each target's log-probability given its source, and its pieces with the end mark."""
        ensemble, record = self._ensemble, self._ensemble.first.record
        source_ids = _encode(ensemble.source, ensemble.source.tag_ids(record.source_tags, "source"), sources)
        target_ids = _encode(ensemble.target, ensemble.target.tag_ids(record.target_tags, "target"), targets)
        pairs, totals = list(zip(source_ids, target_ids, strict=True)), [0.0] * len(targets)
        for weight, scorer in zip(ensemble.weights, self._scorers, strict=True):
            totals = [total + weight * log for total, log in zip(totals, scorer.score(pairs), strict=True)]
        return [(total, len(ids) + 1) for total, ids in zip(totals, target_ids, strict=True)]


def _encode(codec: Codec, tags: PieceIds, lines: Sequence[str]) -> list[PieceIds]:
    """Encode each distinct line once: a source comes again for each of its candidates."""
    distinct = list(dict.fromkeys(lines))
    encoded = dict(zip(distinct, codec.encode(distinct), strict=True))
    return [(tags + encoded[line])[:MAX_SCORED_PIECES] for line in lines]
