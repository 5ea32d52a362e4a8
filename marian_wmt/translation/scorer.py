"""What a model thinks of translations that anyone made."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.ct2_conversion import obstacle
from marian_wmt.engine.decoding import Ids
from marian_wmt.engine.marian import Marian
from marian_wmt.engine.scoring import MAX_PIECES, CTranslate2Scorer, MarianScorer
from marian_wmt.engine.weights import architecture, is_binary
from marian_wmt.scoring.metric import Floats
from marian_wmt.translation.codec import Codec
from marian_wmt.translation.ensemble import Engine, Ensemble
from marian_wmt.translation.model import Model


class Scorer:
    """Scores raw text through the model's own preprocessing and tags, in full precision on any device."""

    def __init__(
        self,
        model: Model,
        hardware: Hardware | None = None,
        engine: Engine = "auto",
        marian: Marian | None = None,
    ) -> None:
        self._model, self._ensemble = model, Ensemble([model])
        self._engines = [
            self._load(checkpoint, hardware or Hardware.visible(), engine, marian)
            for checkpoint in model.checkpoints
        ]

    def _load(
        self, checkpoint: Path, hardware: Hardware, engine: Engine, marian: Marian | None
    ) -> CTranslate2Scorer | MarianScorer:
        vocabularies = (self._ensemble.source.tokens, self._ensemble.target.tokens)
        foreign = is_binary(checkpoint) or obstacle(architecture(checkpoint) | {"right-left": False})
        if foreign or engine == "marian" or (engine == "auto" and hardware.gpus):
            return MarianScorer(marian or Marian.locate(), checkpoint, vocabularies, hardware)
        return CTranslate2Scorer(checkpoint, vocabularies, hardware.cores, self._ensemble.right_to_left)

    def __call__(self, sources: Sequence[str], targets: Sequence[str]) -> Floats:
        """For each pair, the target's log-probability and its number of pieces, the end mark included."""
        source, target, model = self._ensemble.source, self._ensemble.target, self._model
        pairs = list(
            zip(
                _encode(source, source.tag_ids(model.source_tags, "source"), sources),
                _encode(target, target.tag_ids(model.target_tags, "target"), targets),
                strict=True,
            )
        )
        scores = np.dot(self._ensemble.weights, [engine.score(pairs) for engine in self._engines])
        return np.column_stack([scores, [len(ids) + 1 for _, ids in pairs]])


def _encode(codec: Codec, tags: Ids, lines: Sequence[str]) -> list[Ids]:
    distinct = list(dict.fromkeys(lines))
    encoded = {
        line: (tags + ids)[:MAX_PIECES] for line, ids in zip(distinct, codec.encode(distinct), strict=True)
    }
    return [encoded[line] for line in lines]
