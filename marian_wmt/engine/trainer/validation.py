"""Score a training's weights on the dev set, under the names of Marian's metrics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from marian_wmt.engine.builtin import loading
from marian_wmt.engine.builtin.decoder import BuiltinDecoder
from marian_wmt.engine.decoding import Batch, PieceIds, Request
from marian_wmt.engine.trainer.corpus import SentencePairs

_BATCH_SIZE = 64
_GREEDY = Request(1, 0, 0, 2, None, (), False, _BATCH_SIZE)


@dataclass
class Stalls:
    """For each metric, its best dev score, and the number of validations since then."""

    best: dict[str, float] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    def add(self, metric: str, score: float) -> None:
        """Count a validation."""
        sign = -1 if metric == "ce-mean-words" else 1
        if metric not in self.best or sign * score > sign * self.best[metric]:
            self.best[metric], self.counts[metric] = float(score), 0
        else:
            self.counts[metric] += 1

    def end_training(self, options: Mapping[str, Any]) -> bool:
        """Tell whether the metrics that `early-stopping-on` means have stalled `early-stopping` times."""
        counts = [self.counts.get(metric, 0) for metric in options["valid-metrics"]] or [0]
        stalls = {"first": counts[0], "all": min(counts), "any": max(counts)}
        return bool(0 < options["early-stopping"] <= stalls[options.get("early-stopping-on", "first")])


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
    texts = cache(lambda: _translations(engine, pairs, vocabularies[1]))
    metrics: dict[str, Callable[[], float]] = {
        "ce-mean-words": lambda: -sum(engine.score(pairs)) / len(dev.target.ids),
        "bleu": lambda: BLEU(force=True).corpus_score(*texts()).score,
        "chrf": lambda: CHRF().corpus_score(*texts()).score,
    }
    return {name: round(metrics[name](), 5) for name in options["valid-metrics"]}


def _translations(
    engine: BuiltinDecoder, pairs: Sequence[tuple[PieceIds, PieceIds]], tokens: Sequence[str]
) -> tuple[list[str], list[list[str]]]:
    """Give greedy translations and their references as joined pieces, which is how Marian scores them."""

    def text(ids: PieceIds) -> str:
        joined = " ".join(tokens[index] for index in ids)
        return joined.replace(" ", "").replace("▁", " ") if is_sentencepiece else joined.replace("@@ ", "")

    is_sentencepiece = any(token.startswith("▁") for token in tokens)
    sources = [source for source, _ in pairs]
    groups = (sources[start : start + _BATCH_SIZE] for start in range(0, len(sources), _BATCH_SIZE))
    with engine.running(_GREEDY) as submit:
        futures = [submit(Batch(group, len(group[-1]) + 4)) for group in groups]
        translations = [text(found[0].ids) for future in futures for found in future.result()]
    return translations, [[text(target) for _, target in pairs]]
