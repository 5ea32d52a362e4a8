"""Read Marian's training log."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

_COUNT = r"(\d[\d,]*)"
_NUMBER = r"(-?(?:nan|inf|\d+(?:\.\d+)?(?:e[-+]\d+)?))"
_UPDATE = re.compile(
    rf"Ep\. {_COUNT}\S* : Up\. {_COUNT} : Sen\. {_COUNT} : Cost {_NUMBER} .* {_NUMBER} words/s"
    rf"(?:.* L\.r\. {_NUMBER})?"
)
_VALIDATION = re.compile(rf"\[valid\] Ep\. \S+ : Up\. {_COUNT} : (\S+) : {_NUMBER} ")
_EPOCH = re.compile(rf"\] Seen {_COUNT} samples")


@dataclass(frozen=True)
class Update:
    """A progress line of the log. Its count of `sentences` restarts with each epoch."""

    epoch: int
    update: int
    sentences: int
    cost: float
    words_per_second: float
    learning_rate: float | None = None


@dataclass(frozen=True)
class Validation:
    """A line of the log that gives one metric on the dev set."""

    update: int
    metric: str
    value: float


@dataclass(frozen=True)
class EpochEnd:
    """The line of the log that says how many pairs an epoch saw."""

    pairs: int


@dataclass(frozen=True)
class Finish:
    """The line of the log that says that the training has reached its end."""


@dataclass(frozen=True)
class LatestSave:
    """The line of the log that says that `model.npz` is being written, with its training state."""


def parse(line: str) -> Update | Validation | EpochEnd | Finish | LatestSave | None:
    """The event that `line` reports, if any."""
    if found := _VALIDATION.search(line):
        return Validation(_count(found[1]), found[2], float(found[3]))
    if found := _UPDATE.search(line):
        epoch, update, sentences = map(_count, found.group(1, 2, 3))
        rate = float(found[6]) if found[6] else None
        return Update(epoch, update, sentences, float(found[4]), float(found[5]), rate)
    if found := _EPOCH.search(line):
        return EpochEnd(_count(found[1]))
    if line.endswith("] Training finished"):
        return Finish()
    return LatestSave() if "Saving training checkpoint to model.npz " in line else None


def _count(text: str) -> int:
    return int(text.replace(",", ""))


def lines_seen(lines: Iterable[str], epoch: int) -> dict[int, int]:
    """Count the pairs that had been read by each logged update, given that an epoch has `epoch` pairs."""
    events = (event for event in map(parse, lines) if isinstance(event, Update))
    return {event.update: (event.epoch - 1) * epoch + event.sentences for event in events}


def curves(lines: Iterable[str]) -> dict[str, list[tuple[int, float]]]:
    """Collect the training cost and each dev metric by update, without NaN. A later try wins."""
    points: dict[str, dict[int, float]] = {}
    for event in map(parse, lines):
        if isinstance(event, Update) and math.isfinite(event.cost):
            points.setdefault("cost", {})[event.update] = event.cost
        elif isinstance(event, Validation) and math.isfinite(event.value):
            points.setdefault(event.metric, {})[event.update] = event.value
    return {name: sorted(values.items()) for name, values in points.items()}
