"""Turn a dev set's candidates into the arrays that tuning needs, and let go of their texts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from marian_wmt.core.arrays import Floats, Floats32, Ints, TokenArray
from marian_wmt.rerank.features import Features
from marian_wmt.rerank.folds import CandidateArrays, centred
from marian_wmt.rerank.groups import POSTERIOR
from marian_wmt.rerank.objective import Objective
from marian_wmt.rerank.pool import SegmentLists, pools
from marian_wmt.rerank.posteriors import Ballot


@dataclass(frozen=True)
class TuningTable:
    """All that tuning keeps of the candidates. Features have mean 0 in each segment, and variance 1 or 0."""

    names: list[str]
    scales: Floats
    lists: CandidateArrays
    choices: Ints
    """Each system's first choice, by segment and system."""
    ballot: Ballot | None
    """The candidates' tokens and votes, if n-gram posteriors are to be learnt."""
    references: list[TokenArray]

    def without(self, group: str) -> "TuningTable":
        """Leave out a group of features."""
        kept = [row for row, name in enumerate(self.names) if not name.startswith(f"{group}:")]
        lists = self.lists._replace(features=self.lists.features[kept])
        return replace(self, names=[self.names[row] for row in kept], scales=self.scales[kept], lists=lists)


def tabulate(
    segments: Iterable[SegmentLists],
    features: Features,
    objective: Objective,
    references: Sequence[Sequence[str]],
    wanted: Ints,
) -> TuningTable:
    """Compute the features, but for the posteriors, and the statistics of the `wanted` segments."""
    filled = [[text if text.strip() else max(row, key=str.strip) for text in row] for row in references]
    sides = [objective.tokenize(side) for side in zip(*filled, strict=True)]
    names: list[str] = []
    columns, statistics, sizes, choices = list[Floats32](), list[Floats32](), [], []
    texts, votes, done = [], [], 0
    for pool in pools(segments, features.models):
        numbers = np.arange(done, done := done + len(pool.sources))
        kept = np.isin(numbers, wanted)
        candidates = np.flatnonzero(kept[pool.segments])
        words = features.words(pool.texts)
        tokens = words if objective.metric is features.bleu else objective.tokenize(pool.texts)
        found = features(pool, words, without=[POSTERIOR])
        names, values = list(found), np.reshape(list(found.values()), (len(found), len(pool.texts)))
        counted = objective.statistics(tokens, pool.segments, [side.take(numbers) for side in sides]).T
        for parts, table in ((columns, centred(values, pool.starts)), (statistics, counted)):
            parts.append(table.astype(np.float32, order="C").take(candidates, axis=1))
        sizes.append(np.diff(pool.starts)[kept])
        choices.append((pool.choices - pool.starts[:-1, None])[kept])
        if POSTERIOR in features.groups:
            texts.append(tokens.take(candidates))
            votes.append(pool.votes()[candidates])
    counts = np.concatenate(sizes)
    lists = CandidateArrays(np.hstack(columns), np.hstack(statistics), np.append(0, counts.cumsum()))
    scales = np.array([row.std(dtype=float) or 1.0 for row in lists.features])
    lists.features[:] /= scales[:, None].astype(np.float32)
    ballot = None
    if texts:
        ballot = Ballot(
            TokenArray.joined(texts), np.arange(len(counts)).repeat(counts), np.concatenate(votes)
        )
    first_choices = np.concatenate(choices) + lists.starts[:-1, None]
    return TuningTable(names, scales, lists, first_choices, ballot, [side.take(wanted) for side in sides])
