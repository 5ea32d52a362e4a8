"""Tune a reranker on a dev set, with a guard that keeps the best single system unless reranking pays."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from marian_wmt.core.arrays import Floats, Ints
from marian_wmt.core.errors import UserError, suggest
from marian_wmt.rerank import guard, mira
from marian_wmt.rerank.features import Features
from marian_wmt.rerank.folds import FOLDS, FittedWeights
from marian_wmt.rerank.groups import MIRA, POSTERIOR
from marian_wmt.rerank.objective import Objective, objective_for
from marian_wmt.rerank.pool import SegmentLists, best_of
from marian_wmt.rerank.posterior_fitting import fit_posteriors
from marian_wmt.rerank.regression import regress
from marian_wmt.rerank.tabulation import TuningTable, tabulate
from marian_wmt.rerank.weights import RerankerWeights
from marian_wmt.scoring.comparison import by_origin

PARTS = ("original", "all", "translationese")
MIN_SEGMENTS = 2 * FOLDS


def tune(
    segments: Iterable[SegmentLists],
    features: Features,
    references: Sequence[Sequence[str]],
    origins: Sequence[str] | None = None,
    tune_on: str | None = None,
    ablate: bool = False,
    seed: int = 1,
    metric: str = "bleu",
) -> RerankerWeights:
    """Learn the weights of `features`. The command, Python and the `rerank` step all tune through this.

    `references` has a row for each segment. `ablate` also measures what each group of features adds.
    """
    part, wanted = _tuning_segments(references, origins, tune_on, features.pair[0])
    objective = objective_for(metric, features.bleu)
    table = tabulate(segments, features, objective, references, wanted)
    tuning = _Tuning(table, objective, features.tuner, seed)
    names = [system.name for system in features.systems]
    facts: dict[str, Any] = {
        "metric": metric,
        "tuner": features.tuner,
        "on": part,
        "segments": len(table.choices),
        "candidates": int(table.lists.starts[-1]),
        "systems": dict(zip(names, tuning.singles.tolist(), strict=True)),
        "oracle": tuning.oracle(),
    }
    scales = dict(zip(table.names, table.scales.tolist(), strict=True))
    scaled, settled, posteriors = np.zeros(len(scales)), guard.Guard(), None
    if len(table.choices) < MIN_SEGMENTS:
        warnings.warn(f"Tuning needs {MIN_SEGMENTS} segments or more, and works well from 500.", stacklevel=1)
    else:
        predicted = None
        if table.ballot:
            posteriors, matches = fit_posteriors(table.ballot, table.references, objective, tuning.best)
            predicted, scales[f"{POSTERIOR}:gain"] = objective.rows(table.ballot.texts.lengths, matches), 1.0
        fit, slopes = tuning.fit(table, predicted)
        posteriors = posteriors and replace(posteriors, slopes=tuple(slopes.tolist()))
        scaled, settled = fit.weights, tuning.settle(fit.held_out, bool(posteriors))
        facts["unguarded"] = tuning.score(fit.held_out)
        if ablate and len(features.groups) > 1:
            facts["adds"] = {
                group: facts["unguarded"] - tuning.without(group, predicted) for group in features.groups
            }
    facts |= {
        "held_out": float(tuning.singles.max()) + settled.gain,
        "expected_gain": settled.gain,
        "standard_error": settled.error,
        "scaled_weights": dict(zip(scales, scaled.tolist(), strict=True)),
    }
    return RerankerWeights(
        features.pair,
        features.systems,
        names[tuning.best],
        settled.margin,
        {name: weight / scales[name] for name, weight in facts["scaled_weights"].items()},
        facts,
        features.resources,
        features.tokenizers,
        posteriors=posteriors,
    )


class _Tuning:
    """Fits weights to a table with one tuner, and measures the choices that they make."""

    def __init__(self, table: TuningTable, objective: Objective, tuner: str, seed: int) -> None:
        self._table, self._lists, self._objective = table, table.lists, objective
        self._tuner, self._seed = tuner, seed
        self.singles = objective.metric.score(table.lists.rows(table.choices).sum(axis=0))
        """Each system's own score."""
        self.best = int(self.singles.argmax())
        self._baseline = table.choices[:, self.best]

    def fit(self, table: TuningTable, predicted: Floats | None) -> tuple[FittedWeights, Floats]:
        """Return the weights, and the slopes that make their scores points of the metric. MIRA has none."""
        if self._tuner == MIRA:
            return mira.cross_validate(table.lists, self._seed), np.zeros(len(table.lists.statistics))
        return regress(table.lists, table.names, self._baseline, self._objective, predicted)

    def settle(self, held_out: Floats, has_posteriors: bool) -> guard.Guard:
        """Let the guard find the margin."""
        best = best_of(held_out, self._lists.starts)
        single, chosen = self._lists.rows(self._baseline), self._lists.rows(best)
        leads = held_out[best] - held_out[self._baseline]
        errors = guard.errors_required(len(self.singles), has_posteriors)
        return guard.settle(self._objective.metric, single, chosen, leads, errors)

    def score(self, preferences: Floats) -> float:
        """Score the corpus of the candidates that are preferred most in their segments."""
        chosen = self._lists.rows(best_of(preferences, self._lists.starts))
        return float(self._objective.metric.score(chosen.sum(axis=0)))

    def without(self, group: str, predicted: Floats | None) -> float:
        """Give the held-out score without a group of features."""
        fit, _ = self.fit(self._table.without(group), None if group == POSTERIOR else predicted)
        return self.score(fit.held_out)

    def oracle(self) -> float:
        """Score the candidates that the references would choose, by their first-order gains."""
        slopes = self._objective.slopes(self._lists.rows(self._baseline).sum(axis=0))
        return max(self.score(self._lists.gains(slopes)), float(self.singles.max()))


def _tuning_segments(
    references: Sequence[Sequence[str]], origins: Sequence[str] | None, tune_on: str | None, language: str
) -> tuple[str, Ints]:
    """Return the part to tune on, and its segments that have a reference."""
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
