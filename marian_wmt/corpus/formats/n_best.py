"""n-best lists as Marian and Moses write them, with a line for each hypothesis.

A line reads `id ||| text [||| alignment] [||| word scores] ||| scores ||| total`. Marian escapes nothing, so
the id is taken from the left and a fixed number of fields from the right.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from marian_wmt.core.arrays import Floats, Ints
from marian_wmt.core.errors import UserError
from marian_wmt.core.kernels import kernel
from marian_wmt.corpus.rows import batches
from marian_wmt.corpus.text import decoded

_RawText = NDArray[np.uint8]

_ESCAPED = b"&#124;" * 3  # as `translate --n-best` writes the separator
_SEPARATOR = " ||| "
_NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?|nan))"
_PART = re.compile(rf"(?:(?<!\S)|(?<==))(?:([^\s=]+=|\S+:(?= ))|{_NUMBER}(?!\S))", re.ASCII)
_ALIGNMENTS = re.compile(r"(?=.*\d[,-]\d)[\d.e+, -]*$")  # hard or soft
_POWERS: Floats = np.array([10.0**power for power in range(-300, 301)])
_SPACE, _BAR, _END, _ZERO, _NINE, _MINUS, _PLUS, _POINT = b" |\n09-+."


class NBestLayout:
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

    def lists(self, lines: Iterable[bytes], label: str) -> Iterator[tuple[list[str], Floats]]:
        """Yield each segment's hypotheses, and a row of scores for each. Infinite scores are NaN."""
        texts: list[str] = []
        scores, last_id, first_line = np.empty((0, len(self.names))), -1, 1
        for batch in batches(lines):
            filled = list(map(bytes.strip, batch))
            numbers, first_line = list(compress(count(first_line), filled)), first_line + len(batch)
            ids, block, new_scores = self._parse(list(filter(None, filled)))
            steps = np.diff(ids, prepend=last_id)
            if len(jumps := np.flatnonzero((steps != 0) & (steps != 1))):
                raise _out_of_order(f"{label}, line {numbers[jumps[0]]}", ids[jumps[0]], steps[jumps[0]])
            if len(ids) < len(numbers):
                raise UserError(
                    f"{label}, line {numbers[len(ids)]}: not an entry like the list's first, which reads "
                    f"`id ||| text ||| scores` with numbers for {', '.join(self.names) or 'the scores'}. "
                    "Give every line the same fields. If the file is cut short, make it again."
                )
            starts = [0, *(np.flatnonzero(steps) + len(texts)).tolist()]
            texts += _texts(block, label, numbers)
            scores, last_id = np.concatenate([scores, new_scores]), last_id + steps.sum()
            yield from ((texts[a:b], scores[a:b]) for a, b in pairwise(starts) if b > a)
            texts, scores = texts[starts[-1] :], scores[starts[-1] :]  # the last list may go on
        yield texts, scores

    def _parse(self, lines: Sequence[bytes]) -> tuple[Ints, bytes, Floats]:
        """Return the ids, texts and scores of the lines before the first misfit. Each text ends in LF."""
        raw = np.frombuffer(b"\n".join([*lines, b""]), np.uint8)
        ends = (np.fromiter(map(len, lines), np.int64, len(lines)) + 1).cumsum() - 1
        ids, places, texts = np.empty_like(ends), np.empty_like(ends), np.empty_like(raw)
        scores = np.empty((len(lines), len(self.names)))
        done, size = _split(raw, ends, self._tail, self._scored, ids, places, texts)
        done = _read_scores(raw, places[:done], self._pattern, _POWERS, scores)
        return ids[:done], texts[:size].tobytes(), scores[:done]


def _texts(block: bytes, label: str, numbers: list[int]) -> list[str]:
    """Decode the hypotheses on the lines `numbers`. Marian may write stray bytes, which are repaired."""
    block = block.replace(_ESCAPED, b"|||") if b"&" in block else block
    try:
        return block.decode().split("\n")[:-1]
    except UnicodeDecodeError:
        return list(decoded(block.split(b"\n")[:-1], Path(label), repair=True, numbers=numbers))


def _out_of_order(place: str, given: int, step: int) -> UserError:
    last = given - step
    return UserError(
        f"{place}: the id is {given}, where {f'{last} or {last + 1}' if last >= 0 else 0} is due. Ids count "
        "the source's lines from 0, in order and without gaps. Give each system's list as a file of its own, "
        "or sort a joined one with `sort -s -n -k1,1`."
    )


@kernel()
def _split(
    raw: _RawText, ends: Ints, tail: int, scored: int, ids: Ints, places: Ints, texts: _RawText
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


@kernel()
def _read_scores(raw: _RawText, places: Ints, pattern: _RawText, powers: Floats, scores: Floats) -> int:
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
