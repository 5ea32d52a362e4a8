"""Take n-best lines apart: `id ||| text [||| alignment] [||| word scores] ||| scores ||| total`.

Marian escapes nothing, so the id is taken from the left and a fixed number of fields from the right.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints

Bytes = NDArray[np.uint8]

_SEPARATOR = " ||| "
_NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?|nan))"
_PART = re.compile(rf"(?:(?<!\S)|(?<==))(?:([^\s=]+=|\S+:(?= ))|{_NUMBER}(?!\S))", re.ASCII)
_ALIGNMENTS = re.compile(r"(?=.*\d[,-]\d)[\d.e+, -]*$")  # hard or soft
_POWERS: Floats = np.array([10.0**power for power in range(-300, 301)])
_SPACE, _BAR, _END, _ZERO, _NINE, _MINUS, _PLUS, _POINT = b" |\n09-+."


class Entries(NamedTuple):
    """The lines before the first misfit. Each text ends in LF. A score that is not finite is NaN."""

    ids: Ints
    texts: bytes
    scores: Floats


class Layout:
    """The fields of one list and the `names` of its scores, as its first entries show them."""

    def __init__(self, sample: Sequence[str]) -> None:
        rows = [line.partition(" |||")[2].rsplit(_SEPARATOR, 4) for line in sample]
        self._scored = self._tail = 1 if 2 * sum(len(row) == 2 for row in rows) > len(rows) else 2
        shortest = min(map(len, rows))
        if shortest > 3 and rows[0][-3].startswith("WordScores="):
            self._tail += 1
        if shortest > self._tail + 1:
            fields = " ".join(row[-self._tail - 1] for row in rows)
            self._tail += bool(_ALIGNMENTS.match(fields))
        first = _SEPARATOR.join(rows[0][-self._scored :])
        if _PART.sub("", first).strip(" |"):
            first = ""  # they are no scores, so no line will fit
        labels, groups, group, end = [], [], "score", 0
        for part in _PART.finditer(first):
            if part[1]:
                group = part[1][:-1]
            else:
                labels.append(first[end : part.start()].replace(" ", ""))
                groups.append("total" if labels[-1] == "|||" else group)
                end = part.end()
        self._pattern = np.frombuffer(" ".join([*labels, "\n"]).encode(), np.uint8)
        self.names = tuple(
            f"{group}.{groups[:index].count(group) + 1}" if groups.count(group) > 1 else group
            for index, group in enumerate(groups)
        )

    def read(self, lines: Sequence[bytes]) -> Entries:
        raw = np.frombuffer(b"\n".join([*lines, b""]), np.uint8)
        ends = (np.fromiter(map(len, lines), np.int64, len(lines)) + 1).cumsum() - 1
        ids, places, texts = np.empty_like(ends), np.empty_like(ends), np.empty_like(raw)
        scores = np.empty((len(lines), len(self.names)))
        count, size = _split(raw, ends, self._tail, self._scored, ids, places, texts)
        count = _read_scores(raw, places[:count], self._pattern, _POWERS, scores)
        return Entries(ids[:count], texts[:size].tobytes(), scores[:count])


@njit(cache=True)
def _split(
    raw: Bytes, ends: Ints, tail: int, scored: int, ids: Ints, places: Ints, texts: Bytes
) -> tuple[int, int]:
    """Note each line's id and the place of its scores, and copy its text. Return the lines and bytes done."""
    size = at = 0
    for line in range(len(ends)):
        while raw[at] == _SPACE:
            at += 1
        first, ids[line] = at, 0
        while _ZERO <= raw[at] <= _NINE and at < first + 18:
            ids[line], at = ids[line] * 10 + (raw[at] - _ZERO), at + 1
        found, end = 0, ends[line] - 5
        while end >= at:
            if raw[end + 1] == _BAR == raw[end + 2] == raw[end + 3] and raw[end] == _SPACE == raw[end + 4]:
                found += 1
                if found == scored:
                    places[line] = end + 5
                if found == tail:
                    break
                end -= 3
            end -= 1
        if at == first or end < at + 4 or not (raw[at] == _SPACE and raw[at + 1] == _BAR == raw[at + 3]):
            return line, size
        at += 4
        while at < end and raw[at] == _SPACE:
            at += 1
        while at < end and raw[end - 1] == _SPACE:
            end -= 1
        text, copy = raw[at:end], texts[size:]
        for place in range(len(text)):
            copy[place] = _SPACE if text[place] == _END else text[place]
        copy[len(text)] = _END
        size, at = size + len(text) + 1, ends[line] + 1
    return len(ends), size


@njit(cache=True)
def _read_scores(raw: Bytes, places: Ints, pattern: Bytes, powers: Floats, scores: Floats) -> int:
    """Follow `pattern`, in which a space stands for a number. Return how many lines fit it."""
    for line in range(len(places)):
        at, column = places[line], 0
        for wanted in pattern:
            while raw[at] == _SPACE:
                at += 1
            if wanted != _SPACE:
                if raw[at] != wanted:
                    return line
                at += 1
                continue
            sign = -1.0 if raw[at] == _MINUS else 1.0
            at += raw[at] == _MINUS or raw[at] == _PLUS
            value, exponent, digits, fraction = 0.0, 0, 0, 0
            while _ZERO <= raw[at] <= _NINE or (raw[at] == _POINT and not fraction):
                if raw[at] == _POINT:
                    fraction = 1
                else:
                    value, exponent, digits = value * 10 + (raw[at] - _ZERO), exponent - fraction, 1
                at += 1
            letter = raw[at] | 32  # in lower case
            if digits and letter == 101:  # e
                direction, power = -1 if raw[at + 1] == _MINUS else 1, 0
                at += 1 + (raw[at + 1] == _MINUS or raw[at + 1] == _PLUS)
                while _ZERO <= raw[at] <= _NINE:
                    power, at = min(power * 10 + (raw[at] - _ZERO), 999), at + 1
                exponent += direction * power
            elif not digits and (letter == 105 or letter == 110):  # inf or nan
                value, digits = np.nan, 1
                while raw[at] > _NINE:
                    at += 1
            if not digits or raw[at] > _SPACE:
                return line
            value *= powers[300 + max(min(exponent, 300), -300)]
            scores[line, column] = sign * value if value < 1e30 else np.nan  # Marian's "impossible" is -3e38
            column += 1
    return len(places)
