"""Keep workers busy on a stream, in bounded memory and in order."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def looking_ahead(started: Iterable[Item], count: int) -> Iterator[Item]:
    """Yield each item only once `count` more have been drawn. Drawing one is what starts its work."""
    queued: deque[Item] = deque()
    for item in started:
        queued.append(item)
        if len(queued) > count:
            yield queued.popleft()
    while queued:
        yield queued.popleft()
