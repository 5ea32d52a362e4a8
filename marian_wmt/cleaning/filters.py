"""The filters that look at one row at a time, applied to batches of rows on several cores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import inf
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from marian_wmt.cleaning.language_id import choose_identifier
from marian_wmt.cleaning.lines import Lines
from marian_wmt.cleaning.rules import MOST_THREADS, Rules, character_weight
from marian_wmt.cleaning.trigrams import Flags
from marian_wmt.cleaning.verdicts import CODES, KEPT, VERDICT, Verdicts
from marian_wmt.core.errors import UserError
from marian_wmt.core.lookahead import looking_ahead
from marian_wmt.corpus.labels import SCORES
from marian_wmt.corpus.rows import Row, batches

_RATIO_SMOOTHING = 8
"""Characters added to both sides, since a short phrase may well be thrice as long as its translation."""


class Filters:
    """Judges rows that have a line for each of `languages` and then one for each of `labels`."""

    def __init__(
        self,
        languages: Sequence[str],
        labels: Sequence[str],
        rules: Rules,
        held_out: Mapping[str, Iterable[str]],
        model: Path | None,
        sample: Callable[[], Iterable[Row]],
    ) -> None:
        """`held_out` gives, by language, the dev and test lines that must not be trained on.

        Without a fastText `model`, language ID learns from the rows that `sample` gives.
        """
        self._languages, self._rules = languages, rules
        self._scores = len(languages) + labels.index(SCORES) if SCORES in labels else None
        self._held_out = [_outlines(held_out.get(language, ())) for language in languages]
        self._identifier = choose_identifier(languages, rules.language_id, model, sample)

    def notes(self) -> list[str]:
        """What the user should know about how the rows are judged."""
        notes = []
        if identifier := self._identifier:
            notes.append(f"language ID by {identifier.name}")
            notes += [f"that model does not know '{code}', which is unchecked" for code in identifier.unknown]
        if "scores" in self._rules.filters() and self._scores is None:
            notes.append("the corpus has no scores to filter by")
        return notes

    def judge(self, rows: Iterable[Row], cores: int) -> Iterator[Verdicts]:
        """Yield the verdicts on `rows` in order, a batch at a time."""
        with ThreadPoolExecutor(cores := min(cores, MOST_THREADS)) as threads:
            futures = (threads.submit(self._verdicts, batch) for batch in batches(rows))
            yield from (future.result() for future in looking_ahead(futures, cores))

    def _verdicts(self, rows: Sequence[Row]) -> Verdicts:
        sides = [Lines([row[side] for row in rows]) for side in range(len(self._languages))]
        faults = self._faults(sides, rows)
        names = [name for name in self._rules.filters() if name in faults]
        verdicts = np.zeros(len(rows), VERDICT)
        verdicts["fault"] = np.select([faults[name] for name in names], [CODES[name] for name in names], KEPT)
        for side in sides:
            verdicts["fingerprint"] = (
                verdicts["fingerprint"] * np.uint64(0xD1B54A32D192ED03) + side.fingerprints
            )
        return verdicts

    def _faults(self, sides: Sequence[Lines], rows: Sequence[Row]) -> dict[str, Flags]:
        rules = self._rules
        words, characters = np.array([s.words for s in sides]), np.array([s.characters for s in sides])
        sizes = characters * np.array([[character_weight(tag)] for tag in self._languages]) + _RATIO_SMOOTHING
        faults = {
            "encoding": np.any([side.broken for side in sides], 0),
            "empty": np.any(words == 0, 0),
            "length": np.any((words > rules.max_words) | (characters + words - 1 > rules.max_characters), 0),
            "ratio": sizes.max(0) > rules.max_ratio * sizes.min(0),
            "overlap": np.any([_among(s.outlines, h) for s, h in zip(sides, self._held_out, strict=True)], 0),
        }
        if self._scores is not None and "scores" in rules.filters():
            adequacy, *languages = np.array([_scores(row[self._scores]) for row in rows]).T
            faults["scores"] = (adequacy < rules.min_adequacy) | (
                np.min(languages, 0) < rules.min_language_score
            )
        if len(sides) == 2:
            faults["copy"] = (sides[0].outlines == sides[1].outlines) & (sides[0].letters > 0)
        if self._identifier:
            faults["swapped"], faults["language"] = self._identifier.judge(sides)
        return faults


def _outlines(lines: Iterable[str]) -> NDArray[np.uint64]:
    found = [Lines([line.replace("\0", " ").encode() for line in batch]).outlines for batch in batches(lines)]
    return np.setdiff1d(np.concatenate([np.zeros(0, np.uint64), *found]), np.uint64(0))


def _among(values: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> Flags:
    return np.asarray(ordered.searchsorted(values, "right") > ordered.searchsorted(values, "left"))


def _scores(label: bytes) -> tuple[float, float, float]:
    """A row without scores passes."""
    if not label:
        return inf, inf, inf
    with suppress(ValueError):
        adequacy, first, second = map(float, label.split())
        return adequacy, first, second
    raise UserError(f"{label.decode(errors='replace')[:80]!r} is not three CzEng scores. Check the file.")
