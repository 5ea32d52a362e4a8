"""Keep a command from writing over what it reads."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import STDIN, label

STDOUT = Path("-")


def protect(originals: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse an output that is one of `originals`, under any name or through a redirection."""
    known = {_identity(path, standard=0): path for path in originals}
    for output in outputs:
        identity = _identity(output, standard=1)
        if identity and identity in known:
            name = "The output" if output == STDOUT else output
            raise UserError(f"{name} would overwrite {label(known[identity])}. Write it somewhere else.")


def _identity(path: Path, standard: int) -> tuple[int, int] | None:
    try:
        status = os.fstat(standard) if path == STDIN else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
