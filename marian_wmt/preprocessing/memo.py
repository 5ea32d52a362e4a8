"""Remember what a slow function made of each word, in bounded memory."""

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

ENTRIES = 1 << 18
LONGEST_KEY = 60


class Memo(dict[str, Value]):
    """A hit costs one plain look-up. When it is full it starts again, and frequent words are soon back."""

    def __init__(self, compute: Callable[[str], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> Value:
        value = self._compute(key)
        if len(key) <= LONGEST_KEY:
            if len(self) >= ENTRIES:
                self.clear()
            self[key] = value
        return value
