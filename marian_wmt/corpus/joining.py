"""Make one line of sentences, in any script."""

import re
from collections.abc import Sequence

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")


def join(parts: Sequence[str]) -> str:
    """Put a space between the parts, except within a script that is written without spaces."""
    if len(parts) == 1:
        return parts[0]
    joined: list[str] = []
    for part in filter(None, parts):
        if joined and not (_UNSPACED.match(joined[-1][-1]) and _UNSPACED.match(part)):
            joined.append(" ")
        joined.append(part)
    return "".join(joined)
