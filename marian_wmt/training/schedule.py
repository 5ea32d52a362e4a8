"""Fit a training's length, and the options that are written as shares of it, to its data."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from marian_wmt.core.errors import UserError
from marian_wmt.engine.marian import Options
from marian_wmt.engine.training_options import MIN_UPDATES, limits

_SHARE = re.compile(r"(\d+(?:\.\d+)?) ?%")
_USUAL_PIECES = 20
_LISTS = ("lr-decay-inv-sqrt", "lr-decay-start")
_IN_UPDATES = (*_LISTS, "lr-warmup", "lr-decay-freq", "disp-freq", "save-freq", "valid-freq")


class Epoch(NamedTuple):
    """The size of the data. Pieces include the end marks."""

    lines: float
    source_pieces: float
    target_pieces: float

    @classmethod
    def like(cls, pairs: Sequence[Sequence[str]], lines: int) -> "Epoch":
        """Estimate it from some of its `lines` pairs."""
        means = (sum(line.count(" ") + 2 for line in side) / len(pairs) for side in zip(*pairs, strict=True))
        return cls(lines, *(lines * mean for mean in means))

    @classmethod
    def guessed(cls, lines: int) -> "Epoch":
        """Before the data is encoded, for a plan."""
        lines = max(lines, 1)
        return cls(lines, lines * _USUAL_PIECES, lines * _USUAL_PIECES)


def fitted(options: Options, epoch: Callable[[], Epoch]) -> Options:
    """Turn `after` into updates and each `N%` into that share of them. Epochs last `min-updates` at least."""
    shares = {name: share for name, value in options.items() if (share := _share(name, value)) is not None}
    if not shares and MIN_UPDATES not in options:
        return options
    ends = limits(options.get("after", 0))
    if options.get("mini-batch-fit") and "u" in ends:  # its batches, and so its epochs, depend on the device
        updates = round(ends["u"])
    elif ends and not options.get("mini-batch-fit"):
        updates = _updates(options, ends, epoch())
        options = options | {"after": f"{updates}u"}
    else:
        raise UserError(
            "shares such as 10% and `min-updates` need a known length. "
            "Set Marian's `after`, and with `mini-batch-fit` give it in updates, as 5000u."
        )
    counts = {name: max(1, round(share * updates)) for name, share in shares.items()}
    return options | {name: [count] if name in _LISTS else count for name, count in counts.items()}


def _share(name: str, value: object) -> float | None:
    alone = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not (percent := _SHARE.fullmatch(str(alone))):
        return None
    if name not in _IN_UPDATES:
        raise UserError(f"`{name}` does not count updates, so it cannot be {alone}. Give it a number.")
    return float(percent[1]) / 100


def _updates(options: Mapping[str, Any], ends: Mapping[str, float], epoch: Epoch) -> int:
    if words := options.get("mini-batch-words"):  # a batch ends with the line that passes the limit
        per_epoch = epoch.source_pieces / (words + epoch.source_pieces / epoch.lines / 2)
    else:
        per_epoch = epoch.lines / options.get("mini-batch", 64)
    per_unit = {"u": 1, "e": per_epoch, "t": per_epoch / epoch.target_pieces}
    least = math.ceil(options.get(MIN_UPDATES, 1))
    return min(max(math.ceil(n * per_unit[unit]), least if unit == "e" else 1) for unit, n in ends.items())
