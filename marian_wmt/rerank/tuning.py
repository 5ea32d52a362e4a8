"""From candidates and references to weights."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.rerank.features import Features
from marian_wmt.rerank.fitting import FOLDS, cross_validate, oracle
from marian_wmt.rerank.guard import Verdict, judge
from marian_wmt.rerank.mira import Lists, Singles
from marian_wmt.rerank.pool import Pool, best_of
from marian_wmt.rerank.weights import Weights
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.comparison import by_origin
from marian_wmt.scoring.lists import bleu_statistics
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints
from marian_wmt.scoring.word_arrays import word_arrays

PARTS = ("original", "all", "translationese")
MIN_SEGMENTS = 2 * FOLDS


@dataclass(frozen=True)
class Table:
    """All that tuning keeps of the candidates. Features have mean 0 in each segment, and variance 1 or 0."""

    names: list[str]
    scales: Floats
    lists: Lists
    choices: Ints
    """Each system's first choice, by segment and system."""


def tune(
    pools: Iterable[Pool],
    features: Features,
    references: Sequence[Sequence[str]],
    origins: Sequence[str] | None = None,
    tune_on: str | None = None,
    ablate: bool = False,
    seed: int = 1,
) -> Weights:
    """`references` has a row for each segment. `ablate` also measures what each group of features adds."""
    part, wanted = _segments(references, origins, tune_on, features.pair[0])
    table, bleu = _tabulate(pools, features, references, wanted), features.bleu
    lists = table.lists
    singles = bleu.score(_statistics(lists, table.choices).sum(axis=0))
    best = int(singles.argmax())
    scaled, verdict = np.zeros(len(table.names)), Verdict()
    facts: dict[str, Any] = {
        "on": part,
        "segments": len(table.choices),
        "candidates": int(lists.starts[-1]),
        "systems": {
            system.name: score for system, score in zip(features.systems, singles.tolist(), strict=True)
        },
        "oracle": max(_bleu(bleu, lists, oracle(lists)), float(singles[best])),
    }
    if len(table.choices) < MIN_SEGMENTS:
        warnings.warn(f"Tuning needs {MIN_SEGMENTS} segments or more, and works well from 500.", stacklevel=1)
    else:
        fit = cross_validate(lists, seed)
        scaled, chosen = fit.weights, best_of(fit.held_out, lists.starts)
        leads = fit.held_out[chosen] - fit.held_out[table.choices[:, best]]
        verdict = judge(bleu, _statistics(lists, table.choices[:, best]), _statistics(lists, chosen), leads)
        facts["unguarded"] = _bleu(bleu, lists, chosen)
        if ablate and len(features.groups) > 1:
            facts["adds"] = {g: facts["unguarded"] - score for g, score in _without(table, features, seed)}
    facts |= {
        "held_out": float(singles[best]) + verdict.gain,
        "expected_gain": verdict.gain,
        "standard_error": verdict.error,
        "scaled_weights": dict(zip(table.names, scaled.tolist(), strict=True)),
    }
    weights = dict(zip(table.names, (scaled / table.scales).tolist(), strict=True))
    return Weights(
        features.pair, features.systems, features.systems[best].name, verdict.margin, weights, facts
    )


def _segments(
    references: Sequence[Sequence[str]], origins: Sequence[str] | None, tune_on: str | None, language: str
) -> tuple[str, Ints]:
    """The part to tune on, and its segments that have a reference."""
    part = (tune_on or ("original" if origins else "all")).lower()
    if part not in PARTS:
        raise UserError(f"There is no part '{part}' to tune on. {suggest(part, PARTS)}")
    known = np.flatnonzero([any(map(str.strip, row)) for row in references])
    if not known.size:
        raise UserError("The references hold no text, so there is nothing to tune on.")
    if part == "all":
        return part, known
    members = np.intersect1d(known, np.array(by_origin(origins or (), language)[part], np.int64))
    if len(members) >= MIN_SEGMENTS:
        return part, members
    warnings.warn(f"{len(members)} segments are known to be {part}, so tuning is on all.", stacklevel=1)
    return "all", known


def _tabulate(
    pools: Iterable[Pool], features: Features, references: Sequence[Sequence[str]], wanted: Ints
) -> Table:
    """Compute the features and statistics of the `wanted` segments, and let go of their texts."""
    names: list[str] = []
    columns, statistics, sizes, choices = list[Singles](), list[Singles](), [], []
    done, bleu = 0, features.bleu
    for pool in pools:
        rows = references[done : done + len(pool.sources)]
        kept = np.isin(np.arange(done, done + len(rows)), wanted)
        done += len(rows)
        words = word_arrays(bleu.words, pool.texts)
        found = features(pool, words)
        names, counts, values = list(found), np.diff(pool.starts), np.array(list(found.values()))
        values -= values[:, pool.starts[:-1]].repeat(counts, axis=1)  # a constant becomes exactly 0
        values -= (np.add.reduceat(values, pool.starts[:-1], axis=1) / counts).repeat(counts, axis=1)
        filled = [[text if text.strip() else max(row, key=str.strip) for text in row] for row in rows]
        sides = [word_arrays(bleu.words, side) for side in zip(*filled, strict=True)]
        counted = bleu_statistics(words, pool.segments, sides).T
        for parts, table in ((columns, values), (statistics, counted)):
            parts.append(table.astype(np.float32, order="C").compress(kept[pool.segments], axis=1))
        sizes.append(counts[kept])
        choices.append((pool.choices - pool.starts[:-1, None])[kept])
    lists = Lists(np.hstack(columns), np.hstack(statistics), np.append(0, np.concatenate(sizes).cumsum()))
    scales = np.array([row.std(dtype=float) or 1.0 for row in lists.features])
    lists.features[:] /= scales[:, None].astype(np.float32)
    return Table(names, scales, lists, np.concatenate(choices) + lists.starts[:-1, None])


def _without(table: Table, features: Features, seed: int) -> Iterator[tuple[str, float]]:
    """The held-out BLEU without each group in turn."""
    for group in features.groups:
        others = [not name.startswith(f"{group}:") for name in table.names]
        lists = table.lists._replace(features=table.lists.features[others])
        yield group, _bleu(features.bleu, lists, best_of(cross_validate(lists, seed).held_out, lists.starts))


def _statistics(lists: Lists, candidates: Ints) -> Floats:
    return lists.statistics.T[candidates].astype(float)


def _bleu(bleu: Bleu, lists: Lists, chosen: Ints) -> float:
    return float(bleu.score(_statistics(lists, chosen).sum(axis=0)))
