"""Score several systems on one test set, and say which differences are real."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.text import unequal_lines
from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.chrf import Chrf
from marian_wmt.scoring.metric import Floats, Metric, References
from marian_wmt.scoring.ter import Ter

METRICS = ("bleu", "chrf", "ter")


@dataclass(frozen=True)
class Score:
    """A score, its 95% interval, and its p-value against the first system (which itself has none)."""

    value: float
    interval: tuple[float, float]
    p_value: float | None


@dataclass(frozen=True)
class Subset:
    """The scores on some of the segments, by system and metric."""

    size: int
    scores: dict[str, dict[str, Score]]

    def lead(self, metric: Metric, system: str, other: str) -> float:
        """By how much `system` is better than `other`."""
        return metric.sign * (self.scores[system][metric.key].value - self.scores[other][metric.key].value)

    def as_json(self, system: str) -> dict[str, Any]:
        """One system's scores. `p_value` is that of BLEU, or of the first metric if BLEU is left out."""
        scores = self.scores[system]
        return {
            **{key: score.value for key, score in scores.items()},
            "p_value": next(iter(scores.values())).p_value,
            "p_values": {key: score.p_value for key, score in scores.items()},
            "intervals": {key: list(score.interval) for key, score in scores.items()},
            "segments": self.size,
        }


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`, with the texts that it is about."""

    systems: Mapping[str, Sequence[str]]
    references: References
    reference_names: Sequence[str]
    pair: tuple[str, str]
    metrics: dict[str, Metric]
    statistics: dict[str, Floats]  # for each metric, by segment and system
    overall: Subset
    subsets: dict[str, Subset]  # "original" and "translationese", where there are such segments
    signatures: dict[str, str]
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        systems = [
            {
                "name": name,
                **self.overall.as_json(name),
                "subsets": {origin: subset.as_json(name) for origin, subset in self.subsets.items()},
            }
            for name in self.systems
        ]
        return {
            "systems": systems,
            "pair": "-".join(self.pair),
            "references": list(self.reference_names),
            "signatures": self.signatures,
            "bootstrap": {"resamples": bootstrap.RESAMPLES, "seed": bootstrap.SEED},
            "warnings": self.warnings,
        }


def compare(
    systems: Mapping[str, Sequence[str]],
    references: References,
    pair: tuple[str, str],
    origins: Sequence[str] | None = None,
    metrics: Sequence[str] = ("bleu", "chrf"),
    *,
    tokeniser: str | None = None,
    lowercase: bool = False,
    reference_names: Sequence[str] = (),
) -> Comparison:
    """Score `systems`, and test each against the first.

    `references` holds one list of lines for each translator. `origins` gives each segment's original
    language, or "" where it is unknown. `tokeniser` and `lowercase` are for BLEU.
    """
    size = _common_size(systems, references, origins)
    chosen = _choose(metrics, pair[1], tokeniser, lowercase)
    hypotheses = [line for lines in zip(*systems.values(), strict=True) for line in lines]
    segments = np.repeat(np.arange(size), len(systems))
    statistics = {
        key: metric.statistics(hypotheses, segments, references).reshape(size, len(systems), -1)
        for key, metric in chosen.items()
    }
    overall = _score(list(systems), chosen, statistics)
    subsets = {}
    for origin, members in by_origin(origins or (), pair[0]).items():
        if len(members) == size:
            subsets[origin] = overall
        elif members:
            subsets[origin] = _score(list(systems), chosen, {k: s[members] for k, s in statistics.items()})
    warnings = [*_ranking_warnings(chosen, overall, subsets.get("original", overall))]
    warnings += _text_warnings(systems, references)
    signatures = {key: metric.signature(references) for key, metric in chosen.items()}
    return Comparison(
        systems, references, reference_names, pair, chosen, statistics, overall, subsets, signatures, warnings
    )


def _common_size(
    systems: Mapping[str, Sequence[str]], references: References, origins: Sequence[str] | None
) -> int:
    if not systems or not references:
        raise UserError("Scoring needs at least one system and one reference.")
    sides = [*systems.items(), *((f"reference {n}", lines) for n, lines in enumerate(references, 1))]
    sides += [] if origins is None else [("the list of origins", origins)]
    for name, lines in sides:
        if isinstance(lines, str):
            raise UserError(f"{name} is one string. Give each system and each reference as a list of lines.")
    if len({len(lines) for _, lines in sides}) > 1:
        raise unequal_lines((name, len(lines)) for name, lines in sides)
    if not any(line and line.strip() for lines in references for line in lines):
        raise UserError("The references hold no text, so there is nothing to score against.")
    return len(references[0])


def _choose(names: Sequence[str], language: str, tokeniser: str | None, lowercase: bool) -> dict[str, Metric]:
    wanted = [name.strip().lower() for name in names]
    for name in wanted or [""]:
        if name not in METRICS:
            raise UserError(f"There is no metric '{name}'. {suggest('', METRICS)}")
    metrics: list[Metric] = [Bleu(language, tokeniser, lowercase)] if "bleu" in wanted else []
    metrics += [Chrf(), Ter(language)]
    return {metric.key: metric for metric in metrics if metric.key in wanted}


def by_origin(origins: Sequence[str], source: str) -> dict[str, list[int]]:
    """A segment is original if it was first written in the source language."""
    members: dict[str, list[int]] = {"original": [], "translationese": []}
    source = language_of(source)
    for index, language in enumerate(map(language_of, origins)):
        if language not in ("", "unk", "unknown", "und", "any"):
            members["original" if language == source else "translationese"].append(index)
    return members


def _score(names: list[str], metrics: dict[str, Metric], statistics: dict[str, Floats]) -> Subset:
    tables = list(statistics.values())
    scores: dict[str, dict[str, Score]] = {name: {} for name in names}
    for (key, metric), table, sums in zip(metrics.items(), tables, bootstrap.resample(tables), strict=True):
        values, samples = metric.score(table.sum(axis=0)).tolist(), metric.score(sums).T
        differing = (table != table[:, :1]).any(axis=2).sum(axis=0).tolist()
        for i, name in enumerate(names):
            p = bootstrap.p_value(values[i] - values[0], samples[i] - samples[0], differing[i]) if i else None
            scores[name][key] = Score(values[i], bootstrap.interval(samples[i]), p)
    return Subset(len(tables[0]), scores)


def _ranking_warnings(metrics: dict[str, Metric], overall: Subset, original: Subset) -> Iterator[str]:
    for metric in metrics.values():
        swaps = [
            f"{a} beats {b}"
            for a, b in permutations(overall.scores, 2)
            if original.lead(metric, a, b) > 0 > overall.lead(metric, a, b)
        ]
        if swaps:
            more = f" (and {len(swaps) - 3} more)" if len(swaps) > 3 else ""
            yield (
                f"The {metric.title} ranking on original text differs from the overall one: there "
                f"{', '.join(swaps[:3])}{more}. Choose by original text, which is what a system meets in use."
            )


def _text_warnings(systems: Mapping[str, Sequence[str]], references: References) -> Iterator[str]:
    """Point out forms of text that change scores, and that sacreBLEU scores as they are."""
    for name, given in [*systems.items(), *(("A reference", lines) for lines in references)]:
        lines = [line for line in given if line]
        if (count := sum(line.endswith(" .") for line in lines)) >= max(len(lines) / 4, 10):
            yield (
                f"{name} looks tokenised: {count:,} lines end in ' .'. "
                "Only scores of detokenised text can be compared with published ones."
            )
        count, composed = (
            sum(not unicodedata.is_normalized(form, line) for line in lines) for form in ("NFC", "NFD")
        )
        if count > (count + composed) / 10:  # of the lines with accents, which in English are few
            yield (
                f"{name} is not in Unicode form NFC on {count:,} of its lines, so letters that look alike "
                "may not match. Keep systems and references in one form."
            )
