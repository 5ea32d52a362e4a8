"""Score a training's weights on the dev set, under the names of Marian's metrics."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from marian_wmt.engine.builtin import loading
from marian_wmt.engine.builtin.decoder import BuiltinDecoder
from marian_wmt.engine.decoding import Batch, PieceIds, Request
from marian_wmt.engine.trainer.corpus import SentencePairs

_BATCH_SIZE = 64
_GREEDY = Request(1, 0, 0, 2, None, (), False, _BATCH_SIZE)


def dev_scores(
    model: Path, dev: SentencePairs, vocabularies: Sequence[Sequence[str]], options: Mapping[str, Any]
) -> dict[str, float]:
    """Compute each of the `valid-metrics` with the built-in engine."""
    outputs = range(len(vocabularies[1]))
    models = loading.LoadedModels([model], [1], vocabularies, outputs, quantize=True, cached=False)
    engine = BuiltinDecoder(models, options["cpu-threads"], reverse=False)
    sources, targets = (
        [tuple(ids[:-1].tolist()) for ids in np.split(side.ids, side.starts[1:-1])] for side in dev
    )
    pairs = sorted(zip(sources, targets, strict=True), key=lambda pair: len(pair[0]))
    metrics = {
        "ce-mean-words": lambda: -sum(engine.score(pairs)) / len(dev.target.ids),
        "bleu": lambda: _bleu(engine, pairs, vocabularies[1]),
    }
    return {name: metrics[name]() for name in options["valid-metrics"]}


def _bleu(engine: BuiltinDecoder, pairs: Sequence[tuple[PieceIds, PieceIds]], tokens: Sequence[str]) -> float:
    """Translate greedily, and score the joined pieces. Like Marian's BLEU, it is only for the curve."""
    from sacrebleu.metrics.bleu import BLEU

    def text(ids: PieceIds) -> str:
        joined = " ".join(tokens[index] for index in ids)
        return joined.replace(" ", "").replace("▁", " ") if is_sentencepiece else joined.replace("@@ ", "")

    is_sentencepiece = any(token.startswith("▁") for token in tokens)
    sources = [source for source, _ in pairs]
    groups = (sources[start : start + _BATCH_SIZE] for start in range(0, len(sources), _BATCH_SIZE))
    with engine.running(_GREEDY) as submit:
        futures = [submit(Batch(group, len(group[-1]) + 4)) for group in groups]
        translations = [text(found[0].ids) for future in futures for found in future.result()]
    return BLEU(force=True).corpus_score(translations, [[text(target) for _, target in pairs]]).score
