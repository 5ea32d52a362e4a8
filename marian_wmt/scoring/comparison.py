"""Score several systems on one test set, and say which differences are real."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of, same_language
from marian_wmt.corpus.text import unequal_lines
from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.catalog import DEFAULT_METRICS, METRICS, metric_name
from marian_wmt.scoring.metric import Metric, MetricOptions, References, SegmentTerms
from marian_wmt.scoring.tokens import SegmentTooLong

if TYPE_CHECKING:
    from marian_wmt.core.hardware import Hardware
    from marian_wmt.preprocessing.glossary import Terms


@dataclass(frozen=True)
class MetricScore:
    """A score, its 95% interval, and its p-value against the first system (which itself has none)."""

    value: float
    interval: tuple[float, float]
    p_value: float | None


@dataclass(frozen=True)
class SubsetScores:
    """The scores on some of the segments, by system and metric."""

    size: int
    scores: dict[str, dict[str, MetricScore]]

    def lead(self, metric: Metric, system: str, other: str) -> float:
        """Give the amount by which `system` is better than `other`."""
        return metric.sign * (self.scores[system][metric.key].value - self.scores[other][metric.key].value)

    def as_json(self, system: str) -> dict[str, Any]:
        """Give one system's scores. `p_value` is that of the first metric, which is BLEU if it was chosen."""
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
    overall: SubsetScores
    subsets: dict[str, SubsetScores]  # "original" and "translationese", where there are such segments
    signatures: dict[str, str]
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        """Give what `evaluate --json` prints."""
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
    metrics: Sequence[str] = DEFAULT_METRICS,
    *,
    tokeniser: str | None = None,
    lowercase: bool = False,
    reference_names: Sequence[str] = (),
    source: Sequence[str] | None = None,
    glossary: "Terms | None" = None,
    terms: SegmentTerms | None = None,
    comet_model: str | Path | None = None,
    hardware: "Hardware | None" = None,
) -> Comparison:
    """Score `systems`, and test each against the first.

    `references` holds one list of lines for each translator. `origins` gives each segment's original
    language, or "" where it is unknown. `tokeniser` and `lowercase` are for BLEU. A `glossary`, which needs
    the `source`, or each segment's `terms` adds term use to the metrics. A `comet_model` adds COMET, which
    runs on `hardware` or else on all GPUs or cores. `references` may be empty if no metric needs any.
    """
    names = dict(enumerate(reference_names))
    texts = [
        *systems.items(),
        *((names.get(n, f"reference {n + 1}"), lines) for n, lines in enumerate(references)),
    ]
    others = {"the list of origins": origins, "the source": source, "the list of terms": terms}
    _check_texts(systems, references, [*texts, *(side for side in others.items() if side[1] is not None)])
    options = MetricOptions(
        pair, tokeniser, lowercase, source is not None, glossary, terms, comet_model, hardware
    )
    size, chosen = len(texts[0][1]), {}
    for metric in _choose(metrics, options):
        metric.check_inputs(references, source)
        chosen[metric.key] = metric
    hypotheses = [line for lines in zip(*systems.values(), strict=True) for line in lines]
    segments = np.repeat(np.arange(size), len(systems))
    try:
        statistics = {
            key: metric.statistics(hypotheses, segments, references, source).reshape(size, len(systems), -1)
            for key, metric in chosen.items()
        }
    except SegmentTooLong as error:
        name, lines = next((name, lines) for name, lines in texts if error.segment in lines)
        raise UserError(f"{name}, line {list(lines).index(error.segment) + 1}: {error}") from error
    overall = _score(list(systems), chosen, statistics)
    subsets = {}
    for origin, members in by_origin(origins or (), pair[0]).items():
        if len(members) == size:
            subsets[origin] = overall
        elif members:
            subsets[origin] = _score(list(systems), chosen, {k: s[members] for k, s in statistics.items()})
    warnings = [*_ranking_warnings(chosen, overall, subsets.get("original", overall))]
    warnings += [warning for key, metric in chosen.items() for warning in metric.warnings(statistics[key])]
    warnings += _text_warnings(systems, references)
    signatures = {key: metric.signature(references) for key, metric in chosen.items()}
    return Comparison(
        systems, references, reference_names, pair, chosen, statistics, overall, subsets, signatures, warnings
    )


def _check_texts(
    systems: Mapping[str, Sequence[str]],
    references: References,
    sides: list[tuple[str, Any]],
) -> None:
    """Refuse input that is empty, or whose named `sides` are not lists of equally many lines."""
    if not systems:
        raise UserError("Scoring needs at least one system.")
    strings = [name for name, lines in sides if isinstance(lines, str)]
    if strings:
        raise UserError(
            f"{strings[0]} is one string. Give each system and each reference as a list of lines."
        )
    if len({len(lines) for _, lines in sides}) > 1:
        raise unequal_lines((name, len(lines)) for name, lines in sides)
    if references and not any(line and line.strip() for lines in references for line in lines):
        raise UserError("The references hold no text, so there is nothing to score against.")
    if not len(sides[0][1]):
        raise UserError(f"{sides[0][0]} has no lines, so there is nothing to score.")


def _choose(names: Sequence[str], options: MetricOptions) -> Iterator[Metric]:
    """Make the metrics that are named or that the options call for, one at a time."""
    wanted = set(map(metric_name, names or [""]))
    if options.glossary is not None or options.terms is not None:
        wanted.add("terms")
    if options.comet_model:
        wanted.add("comet")
    return (listed.load().from_options(options) for key, listed in METRICS.items() if key in wanted)


def by_origin(origins: Sequence[str], source: str) -> dict[str, list[int]]:
    """Sort segment indices into those first written in the source language, and translationese."""
    members: dict[str, list[int]] = {"original": [], "translationese": []}
    for index, language in enumerate(origins):
        if language_of(language) not in ("", "unk", "unknown", "und", "any"):
            members["original" if same_language(language, source) else "translationese"].append(index)
    return members


def _score(names: list[str], metrics: dict[str, Metric], statistics: dict[str, Floats]) -> SubsetScores:
    """Score each system on the given segments, and test it against the first."""
    tables = list(statistics.values())
    scores: dict[str, dict[str, MetricScore]] = {name: {} for name in names}
    for (key, metric), table, sums in zip(metrics.items(), tables, bootstrap.resample(tables), strict=True):
        values, samples = metric.score(table.sum(axis=0)).tolist(), metric.score(sums).T
        differing = (table != table[:, :1]).any(axis=2).sum(axis=0).tolist()
        for i, name in enumerate(names):
            p = bootstrap.p_value(values[i] - values[0], samples[i] - samples[0], differing[i]) if i else None
            scores[name][key] = MetricScore(values[i], bootstrap.interval(samples[i]), p)
    return SubsetScores(len(tables[0]), scores)


def _ranking_warnings(
    metrics: dict[str, Metric], overall: SubsetScores, original: SubsetScores
) -> Iterator[str]:
    """Point out systems that change places when only original text is scored."""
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
        count = sum(not unicodedata.is_normalized("NFC", line) for line in lines)
        composed = sum(not unicodedata.is_normalized("NFD", line) for line in lines)
        if count > (count + composed) / 10:  # a tenth of the lines with accents, which in English are few
            yield (
                f"{name} is not in Unicode form NFC on {count:,} of its lines, so letters that look alike "
                "may not match. Keep systems and references in one form."
            )
