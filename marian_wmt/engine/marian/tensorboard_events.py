"""Write a training's curves as TensorBoard events, while it runs."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from marian_wmt.engine.marian import training_log
from marian_wmt.engine.marian.training_log import Update, Validation

_PREFIX = "events.out.tfevents."

CurvePoint = tuple[int, str]
"""An update, and the tag of a curve."""


class EventFile:
    """The event file of a training, in its folder.

    A resumed training repeats the updates since its last save. So it empties the earlier file, and begins a
    new one with what Marian's log has up to that save. No curve then has two values for one update. Nothing
    is written or imported until Marian reports its first update, so Marian starts no later.
    """

    def __init__(self, folder: Path, earlier_log: Iterable[str], resumed: int) -> None:
        self._folder, self._path = folder, folder / f"{_PREFIX}{time.time():.6f}"
        self._written: set[CurvePoint] = set()
        self._waiting = {
            point: (value, _logged_at(line))
            for line in (earlier_log if resumed else ())
            for point, value in _points(training_log.parse(line))
            if point[0] <= resumed
        }

    def add(self, event: Update | Validation) -> None:
        """Append what one line of the log reports, where TensorBoard sees it at once."""
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        now, records = time.time(), []
        if not self._path.exists():
            for earlier in self._folder.glob(f"{_PREFIX}*"):
                earlier.write_bytes(b"")  # a running TensorBoard would wait for a deleted one for ever
            restart = SessionLog(status=SessionLog.START)  # a running TensorBoard forgets the earlier file
            began = min((at for _, at in self._waiting.values()), default=now)
            records += [Event(wall_time=began, file_version="brain.Event:2")]
            records += [Event(wall_time=began, step=0, session_log=restart)]
        self._waiting |= {point: (value, now) for point, value in _points(event)}
        for update, tag in sorted(self._waiting.keys() - self._written):
            value, logged_at = self._waiting[update, tag]
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
            records.append(Event(wall_time=logged_at, step=update, summary=summary))
        with self._path.open("ab") as file:
            writer = RecordWriter(file)
            for record in records:
                writer.write(record.SerializeToString())
        self._written |= self._waiting.keys()
        self._waiting.clear()


def _points(event: object) -> Iterator[tuple[CurvePoint, float]]:
    """Yield the values that a line of the log gives. The NaN of an overflow in fp16 is left out."""
    values: dict[str, float | None]
    if isinstance(event, Update):
        values = {
            "train/cost": event.cost,
            "train/learning_rate": event.learning_rate,
            "train/words_per_second": event.words_per_second,
        }
    elif isinstance(event, Validation):
        values = {f"dev/{event.metric}": event.value}
    else:
        return
    for tag, value in values.items():
        if value is not None and math.isfinite(value):
            yield (event.update, tag), value


def _logged_at(line: str) -> float:
    """Read the time at the start of a line, such as `[2027-01-01 22:45:14]`."""
    with suppress(ValueError):  # a full disk may have cut the line
        return datetime.fromisoformat(line[1:20]).timestamp()
    return time.time()
