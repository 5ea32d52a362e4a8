"""Measure whether a sentence encoder's similarity to the source would pay as a feature of the reranker.

python benchmarks/rerank_encoder.py [ENCODER]

It needs the `encoder` extra. Encoding is slow, so each pair has its best three systems, and only the segments
where the reranker's choice is closest are encoded: elsewhere a weak feature would change nothing. The feature
is the cosine of their two leading candidates, less its mean, times the length. Other candidates get 0.
"""

import sys

import numpy as np
from rerank import Submissions

from marian_wmt import tune_reranker
from marian_wmt.mining.miner import load_encoder
from marian_wmt.rerank import groups
from marian_wmt.rerank.features import Features
from marian_wmt.rerank.pool import Pool, Ranking, SegmentLists

PAIRS = ("ja-en", "en-cs", "uk-en")
SYSTEMS, ENCODED, MOST_WORDS = 3, 200, 25


def close_calls(texts: Submissions, outputs: list[list[str]]) -> dict[str, list[str]]:
    """Find the short segments whose two best candidates are nearest in score. Give those two by source."""
    weights = tune_reranker(outputs, texts.source, texts.references[:1], texts.pair)
    # The preferences have seen these references, so they must not say which calls are close.
    for preferences in weights.posteriors.preferences:
        preferences.clear()
    rows = zip(texts.source, *outputs, strict=True)
    pool = Pool([SegmentLists(source, [Ranking([line]) for line in lines]) for source, *lines in rows])
    columns = Features(weights.pair, weights.systems, {}, posteriors=weights.posteriors)(pool)
    scores, calls = sum(weights.weights[name] * column for name, column in columns.items()), []
    for (source, candidates), own in zip(pool.lists(), np.split(scores, pool.starts[1:-1]), strict=True):
        if len(candidates) > 1 and len(candidates[0].split()) <= MOST_WORDS:
            second, first = own.argsort()[-2:]
            calls.append((own[first] - own[second], source, [candidates[first], candidates[second]]))
    return {source: two for _, source, two in sorted(calls)[:ENCODED]}


def main(name: str = "sentence-transformers/LaBSE") -> None:
    encode, right, decided = load_encoder(name), 0, 0
    for texts in map(Submissions, PAIRS):
        outputs = [texts.systems[system] for system in texts.ranking()[:SYSTEMS]]
        calls = close_calls(texts, outputs)
        vectors = encode([line for source, two in calls.items() for line in (source, *two)])
        vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).reshape(len(calls), 3, -1)
        cosines = np.einsum("sd,scd->sc", vectors[:, 0], vectors[:, 1:])
        known = {
            (source, text): (cosine - both.mean()) * len(two[0].split())
            for (source, two), both in zip(calls.items(), cosines, strict=True)
            for text, cosine in zip(two, both, strict=True)
        }

        def similarity(self, pool, words, known=known):
            yield (
                "cosine",
                np.array([known.get(row, 0.0) for row in zip(pool.each_source, pool.texts, strict=True)]),
            )

        Features._encoder, groups.GROUPS["encoder"] = similarity, ""
        gains = []
        for metric in ("bleu", "chrf"):
            tuned = tune_reranker(
                outputs, texts.source, texts.references[:1], texts.pair, metric=metric, ablate=True
            )
            gains.append(f"{tuned.tuning['adds']['encoder']:+.2f} {metric}")
        del groups.GROUPS["encoder"]
        bleu, segments = texts.metrics["bleu"], np.repeat([texts.source.index(source) for source in calls], 2)
        rows = bleu.statistics(
            [text for two in calls.values() for text in two], segments, texts.references[:1]
        )
        agreement = np.diff(bleu.sentence_score(rows).reshape(-1, 2)) * np.diff(cosines)
        right, decided = right + (agreement > 0).sum(), decided + (agreement != 0).sum()
        print(f"{texts.pair}: held out, the encoder adds {', '.join(gains)}", flush=True)
    print(f"It prefers the candidate with the higher sentence BLEU in {right} of {decided} close calls.")


if __name__ == "__main__":
    main(*sys.argv[1:])
