"""Read the scores in n-best lines: millions of numbers between names that must not change."""

import re
from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy.typing import NDArray

from marian_wmt.scoring.metric import Floats

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?|nan))"
TOTAL = "total"
_PART = re.compile(rf"([^\s=]+=|\S+:(?= ))|{NUMBER}(?!\S)", re.ASCII)
_POWERS = 10.0 ** np.arange(-300, 301)


class ScoreFields:
    """The layout of one file's scores, taken from its first line: `F0= -1.2 TM= 0 1 ||| -0.3`."""

    def __init__(self, first: str) -> None:
        labels: list[str] = []  # what stands before each number
        groups: list[str] = []
        self.valid = not _PART.sub("", first).replace("|||", "").strip()
        group, end = "score", 0
        for part in _PART.finditer(first):
            if part[1]:
                group = part[1][:-1]
            else:
                labels.append(first[end : part.start()].replace(" ", ""))
                groups.append(TOTAL if labels[-1] == "|||" else group)
                end = part.end()
        self.valid &= bool(labels) and not first[end:].strip()
        self.names = tuple(
            f"{group}.{groups[:index].count(group) + 1}" if groups.count(group) > 1 else group
            for index, group in enumerate(groups)
        )
        self._layout = np.frombuffer(" ".join([*labels, "\n"]).encode(), np.uint8)

    def read(self, lines: Sequence[str]) -> tuple[Floats, int]:
        """Return a row for each line, NaN where a score is not finite, and how many lines fit the layout."""
        scores = np.empty((len(lines), len(self.names)))
        raw = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
        return scores, _read(raw, self._layout, _POWERS, scores)


@njit(cache=True)
def _read(raw: NDArray[np.uint8], layout: NDArray[np.uint8], powers: Floats, scores: Floats) -> int:
    """Follow `layout`, in which a space stands for a number. Spaces in `raw` only end numbers."""
    at = 0
    for line in range(len(scores)):
        column = 0
        for wanted in layout:
            while raw[at] == 32:
                at += 1
            if wanted != 32:
                if raw[at] != wanted:
                    return line
                at += 1
                continue
            sign = -1.0 if raw[at] == ord("-") else 1.0
            at += raw[at] == ord("-") or raw[at] == ord("+")
            value, exponent, digits, fraction = 0.0, 0, 0, 0
            while ord("0") <= raw[at] <= ord("9") or (raw[at] == ord(".") and not fraction):
                if raw[at] == ord("."):
                    fraction = 1
                else:
                    value, exponent, digits = value * 10 + (raw[at] - ord("0")), exponent - fraction, 1
                at += 1
            if digits and raw[at] | 32 == ord("e"):
                direction, power = -1 if raw[at + 1] == ord("-") else 1, 0
                at += 1 + (raw[at + 1] == ord("-") or raw[at + 1] == ord("+"))
                while ord("0") <= raw[at] <= ord("9"):
                    power, at = min(power * 10 + (raw[at] - ord("0")), 999), at + 1
                exponent += direction * power
            elif not digits and raw[at] | 32 in (ord("i"), ord("n")):  # inf or nan
                value, digits = np.nan, 1
                while ord("a") <= raw[at] | 32 <= ord("z"):
                    at += 1
            if not digits or raw[at] > 32:
                return line
            value *= powers[300 + max(min(exponent, 300), -300)]
            scores[line, column] = sign * value if value < 1e30 else np.nan  # Marian's "impossible" is -3e38
            column += 1
    return len(scores)
