"""Repair and judge the rows of a corpus, a batch at a time and on several cores."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice, pairwise
from math import inf
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from marian_wmt.cleaning.corpus_language_id import CorpusLanguageId
from marian_wmt.cleaning.fasttext_model import FastTextModel, load_model
from marian_wmt.cleaning.lines import Hashes, LineBatch, among
from marian_wmt.cleaning.repair import Codes, TextRepair
from marian_wmt.cleaning.rules import FILTERS, MOST_THREADS, REPAIRS, SAMPLE_ROWS, CleaningRules
from marian_wmt.core.arrays import Bools
from marian_wmt.core.errors import UserError
from marian_wmt.core.workers import looking_ahead
from marian_wmt.corpus.labels import SCORES
from marian_wmt.corpus.languages import length_weight, same_language
from marian_wmt.corpus.rows import Row, batches, sample
from marian_wmt.corpus.text import read_raw_lines

VERDICT = np.dtype([("code", "u1"), ("fingerprint", "<u8")])
"""A row's first fault and its repairs as one code, and a hash of its text. Shards store arrays of these."""
Verdicts = NDArray[np.void]
REPAIR_BITS = sum(REPAIRS.values())
FAULT_BITS = 0xFF - REPAIR_BITS

_RATIO_SMOOTHING = 8
"""Characters added to both sides, since a short phrase may well be thrice as long as its translation."""
_STRICT_PROBABILITY = 0.75


def draw_sample(files: Sequence[Path], total: int) -> Iterator[Row]:
    """Draw the rows that `sample` would from aligned files of `total` lines, without building the others."""
    chosen = list(sample(range(total), total, SAMPLE_ROWS, 1))
    gaps = [later - earlier - 1 for earlier, later in pairwise([-1, *chosen])]
    columns = [[next(islice(lines, gap, None), b"") for gap in gaps] for lines in map(read_raw_lines, files)]
    return zip(*columns, strict=True)


class CorpusText:
    """Gives the repaired text of rows that begin with a line for each of `languages`.

    `draw` gives a sample of the corpus's rows. It is called only if something needs to learn from them.
    """

    def __init__(self, languages: Sequence[str], repair: bool, draw: Callable[[], Iterable[Row]]) -> None:
        self.languages, self._repair, self._draw = languages, repair, draw
        self._drawn: list[Row] | None = None
        self._drawing = threading.Lock()

    def sides(self, rows: Sequence[Row]) -> tuple[list[list[bytes]], Codes]:
        """Give the lines of each side, and for each row the code of what was repaired or is beyond repair."""
        sides = [[row[side] for row in rows] for side in range(len(self.languages))]
        codes = np.zeros(len(rows), np.uint8)
        for side, repair in enumerate(self._repairs):
            codes |= repair.repair(sides[side], sides[1 - side] if len(sides) == 2 else ())
        return sides, codes

    def repaired_alone(self, lines: Sequence[bytes], side: int) -> list[bytes]:
        """Repair lines from elsewhere as those of one side would be."""
        repaired = list(lines)
        if self._repair:
            self._repairs[side].repair(repaired)
        return repaired

    def sample(self) -> list[list[bytes]]:
        """Give the distinct lines of each side of the sample, repaired."""
        return [list(dict.fromkeys(lines)) for lines in self.sides(self._sample_rows)[0]]

    @property
    def _sample_rows(self) -> list[Row]:
        """The sample, which is drawn once even if several threads ask for it at the same time."""
        with self._drawing:
            if self._drawn is None:
                self._drawn = list(self._draw())
            return self._drawn

    @cached_property
    def _repairs(self) -> list[TextRepair]:
        languages = self.languages if self._repair else ()
        return [TextRepair(code, partial(self._sample_lines, side)) for side, code in enumerate(languages)]

    def _sample_lines(self, side: int) -> list[bytes]:
        return list(dict.fromkeys(row[side] for row in self._sample_rows))


class RowFilters:
    """Applies the filters that look at one row at a time, which are all but that for duplicates.

    Args:
        text: The corpus's languages and text.
        labels: The names of the columns that follow the text in a row.
        held_out: By language, the dev and test lines that must not be trained on.
        model: A fastText model. Without one, language ID learns from the corpus alone.
    """

    def __init__(
        self,
        text: CorpusText,
        labels: Sequence[str],
        rules: CleaningRules,
        held_out: Mapping[str, Iterable[str]],
        model: Path | None,
    ) -> None:
        self._text, self._rules = text, rules
        self._weights = np.array([[length_weight(code)] for code in text.languages])
        self._scores = len(text.languages) + labels.index(SCORES) if SCORES in labels else None
        self._held_out = [self._outlines(held_out.get(code, ()), n) for n, code in enumerate(text.languages)]
        self._language_id = None
        self.notes: list[str] = []
        """What the user should know about how the rows are judged."""
        if rules.language_id != "off":
            self._language_id = RowLanguageId(
                text.languages, rules.language_id == "strict", model, text.sample
            )
            self.notes += self._language_id.notes
        if "scores" in rules.filters() and self._scores is None:
            self.notes.append("the corpus has no scores to filter by")

    def judge(self, rows: Iterable[Row], cores: int) -> Iterator[Verdicts]:
        """Yield the verdicts on `rows` in order, a batch at a time."""
        with ThreadPoolExecutor(cores := min(cores, MOST_THREADS)) as threads:
            futures = (threads.submit(self._verdicts, batch) for batch in batches(rows))
            yield from (future.result() for future in looking_ahead(futures, cores))

    def _verdicts(self, rows: Sequence[Row]) -> Verdicts:
        lines, codes = self._text.sides(rows)
        sides = [LineBatch(side) for side in lines]
        faults = self._faults(sides, rows) | {"mojibake": codes & FAULT_BITS != 0}
        names = [name for name in self._rules.filters() if name in faults]
        verdicts = np.zeros(len(rows), VERDICT)
        first = np.select([faults[name] for name in names], [FILTERS[name] for name in names], 0)
        verdicts["code"] = first | codes & REPAIR_BITS
        for side in sides:
            verdicts["fingerprint"] *= np.uint64(0xD1B54A32D192ED03)
            verdicts["fingerprint"] += side.fingerprints
        return verdicts

    def _faults(self, sides: Sequence[LineBatch], rows: Sequence[Row]) -> dict[str, Bools]:
        rules = self._rules
        words, characters = np.array([s.words for s in sides]), np.array([s.characters for s in sides])
        sizes = characters * self._weights + _RATIO_SMOOTHING
        faults = {
            "encoding": np.any([side.broken for side in sides], 0),
            "empty": np.any(words == 0, 0),
            "length": np.any((words > rules.max_words) | (characters + words - 1 > rules.max_characters), 0),
            "ratio": sizes.max(0) > rules.max_ratio * sizes.min(0),
            "overlap": np.any([among(s.outlines, h) for s, h in zip(sides, self._held_out, strict=True)], 0),
        }
        if self._scores is not None and "scores" in rules.filters():
            adequacy, *languages = np.array([_scores(row[self._scores]) for row in rows]).T
            is_foreign = np.min(languages, 0) < rules.min_language_score
            faults["scores"] = (adequacy < rules.min_adequacy) | is_foreign
        if len(sides) == 2:
            faults["copy"] = (sides[0].outlines == sides[1].outlines) & (sides[0].letters > 0)
        if self._language_id:
            faults["swapped"], faults["language"] = self._language_id.judge(sides)
        return faults

    def _outlines(self, lines: Iterable[str], side: int) -> Hashes:
        """Hash held-out lines both as they are and as repaired, since the corpus's copy will be repaired."""
        found = [np.zeros(0, np.uint64)]
        for batch in batches(line.replace("\0", " ").replace("\n", " ").encode() for line in lines):
            repaired = self._text.repaired_alone(batch, side)
            found.append(LineBatch(batch + repaired).outlines)
        return np.setdiff1d(np.concatenate(found), np.uint64(0))


def _scores(label: bytes) -> tuple[float, float, float]:
    """Read CzEng's three scores. A row without scores passes any minimum."""
    if not label:
        return inf, inf, inf
    with suppress(ValueError):
        adequacy, first, second = map(float, label.split())
        return adequacy, first, second
    raise UserError(f"{label.decode(errors='replace')[:80]!r} is not three CzEng scores. Check the file.")


class StrictLanguageId:
    """The rule of NICT's WMT20 system: fastText must give a side's language a probability over 0.75."""

    def __init__(self, code: str, model: FastTextModel, other_code: str | None) -> None:
        self._model = model
        self._expected = np.array([same_language(code, name) for name in model.languages])
        self._is_other_side = np.array([same_language(other_code or "und", name) for name in model.languages])
        self.is_well_known = bool(self._expected.any())
        """Whether the model has the language at all. Otherwise every line passes."""

    def judge(self, lines: LineBatch) -> tuple[Bools, Bools]:
        """Tell which lines are in a wrong language, and which fastText gives to the other side."""
        expected, label, _ = self._model.predict(lines.unchanged.encode(), self._expected)
        return (expected <= _STRICT_PROBABILITY) & self.is_well_known, self._is_other_side[label]


class RowLanguageId:
    """Checks the language of each side of a corpus, with the fastText model at `path` if there is one.

    `sample` gives distinct lines of each side. It is not called where the strict rule has a model.
    """

    def __init__(
        self, codes: Sequence[str], strict: bool, path: Path | None, sample: Callable[[], list[list[bytes]]]
    ) -> None:
        model = load_model(path) if path else None
        others: Sequence[str | None] = codes[::-1] if len(codes) == 2 else [None]
        self._can_swap = len(codes) == 2 and not same_language(*codes)
        self._strict = strict and model is not None
        self._sides: Sequence[StrictLanguageId | CorpusLanguageId]
        if strict and model:
            self._sides = [
                StrictLanguageId(code, model, other) for code, other in zip(codes, others, strict=True)
            ]
        else:
            lines = sample()
            self._sides = [
                CorpusLanguageId(code, lines[side], model, others[side], lines[-1 - side])
                for side, code in enumerate(codes)
            ]
        self.notes = [f"language ID by {path.name if path else 'a classifier trained on the corpus'}"]
        """What the user should know about how the languages are checked."""
        for code in codes:
            if model and not any(same_language(code, name) for name in model.languages):
                outcome = "unchecked" if strict else "learnt from the corpus"
                self.notes.append(f"that model does not know '{code}', which is {outcome}")

    def judge(self, sides: Sequence[LineBatch]) -> tuple[Bools, Bools]:
        """Tell which rows have their sides swapped, and which have any side in a wrong language."""
        verdicts = [check.judge(lines) for check, lines in zip(self._sides, sides, strict=True)]
        any_wrong = np.any([wrong for wrong, _ in verdicts], 0)
        swapped = any_wrong & self._can_swap
        for (wrong, in_other_language), other in zip(verdicts, self._sides[::-1], strict=True):
            if other.is_well_known:
                swapped &= in_other_language
            elif not self._strict:  # the model cannot name the other side's language
                swapped &= wrong
        return swapped, any_wrong
